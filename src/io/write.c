/* mivox_write: options, choice of writer, and the file that appears only when whole. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <mivox/io.h>

#include "io/formats.h"

static const mv_param write_params[] = {
    {"compression", MV_PARAM_INTEGER, "the compression level", .low = 0, .high = 9},
    {0},
};

static mivox_status find_writer(const char *path, const mv_file_format **format, int *ending) {
    *format = mv_format_of_name(path, ending);
    if (*format && *ending < (*format)->written_endings)
        return MIVOX_OK;
    mv_text endings = {0};
    for (const mv_file_format *const *known = mv_formats; *known; known++)
        for (int i = 0; i < (*known)->written_endings; i++)
            mv_text_printf(&endings, " %s", (*known)->endings[i]);
    mv_set_message("cannot write %s: the name must end in one of%s", path,
                   endings.failed ? "" : endings.data);
    mv_text_discard(&endings);
    return MIVOX_ERROR_ARGUMENT;
}

mivox_status mivox_check_output(const char *path) {
    MV_REQUIRE(path);
    const mv_file_format *format;
    int ending;
    MV_TRY(find_writer(path, &format, &ending));
    if (mv_is_folder(path))
        return mv_fail(MIVOX_ERROR_FILE, "cannot write %s: it is a folder", path);
    char folder[MV_PATH_SIZE];
    mv_format(folder, sizeof folder, "%.*s.", (int)(mv_base_name(path) - path), path);
    if (access(access(path, F_OK) == 0 ? path : folder, W_OK) != 0)
        return mv_fail(MIVOX_ERROR_FILE, "cannot write %s: %s", path,
                       errno == ENOENT ? "its folder does not exist" : strerror(errno));
    return MIVOX_OK;
}

mivox_status mivox_write(mivox_context *context, mivox_image *image, const char *path,
                         const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    MV_REQUIRE(path);
    const mv_file_format *format;
    int ending;
    mv_value compression;
    const void *voxels;
    MV_TRY(find_writer(path, &format, &ending));
    MV_TRY(mv_params_parse(write_params, options, &compression));
    MV_TRY(mv_progress(context, "writing", 0));
    MV_TRY(mivox_image_voxels(image, &voxels));
    mv_writing writing = {.context = context,
                          .path = path,
                          .ending = format->endings[ending],
                          .type = image->type,
                          .geometry = &image->geometry,
                          .voxels = voxels,
                          .partner.descriptor = -1,
                          .bytes = (i64)image->buffer.bytes,
                          .compression = compression.given ? (int)compression.integer : -1};
    MV_TRY(mv_output_open(&writing.output, path));
    mivox_status status = format->write(&writing);
    if (status && status != MIVOX_ERROR_FILE && status != MIVOX_CANCELLED)
        mv_prefix_message("cannot write %s", path);
    if (!status)
        status = mv_progress(context, "writing", 1);
    return mv_output_close(&writing.output, mv_output_close(&writing.partner, status));
}
