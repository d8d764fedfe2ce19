/* mivox_write: options, choice of writer, and the file that appears only when whole. */
#include <mivox/io.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/transaction.h"
#include "io/formats.h"

enum { COMPRESSION, OVERWRITE };

static const mv_param write_params[] = {
    [COMPRESSION] = {"compression", MV_PARAM_INTEGER, "the compression level", .low = 0, .high = 9},
    [OVERWRITE] = MV_OVERWRITE_PARAM,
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
    return mv_check_writable(path);
}

mivox_status mv_partner_path(char partner[static MV_PATH_SIZE], const char *path, int compression) {
    static const char *const endings[][3] = {{".hdr", ".img", ".img"},
                                             {".img", ".hdr", ".hdr"},
                                             {".mhd", ".raw", ".zraw"},
                                             {".nhdr", ".raw", ".raw.gz"}};
    *partner = '\0';
    for (size_t i = 0; i < MV_COUNT(endings); i++)
        if (mv_ends_with(path, endings[i][0]))
            return mv_sibling_path(partner, path, strlen(endings[i][0]), endings[i][1 + (compression > 0)]);
    return MIVOX_OK;
}

bool mv_image_has_part(const mivox_context *context, const char *path, const char *partner) {
    struct stat found;
    mivox_context *quiet;
    if (stat(partner, &found) != 0 || !mv_is_file(path) || mv_context_create_child(context, &quiet))
        return false;
    mv_sources parts = {0}, *before = mv_sources_use(&parts);
    const bool consists = !mv_survey(quiet, path, NULL) && mv_sources_hold(&parts, &found);
    mv_sources_use(before);
    mv_sources_clear(&parts);
    mivox_context_destroy(quiet);
    return consists;
}

/* Who names an image names both its files, but not a stranger that happens to have the second one's name. */
static mivox_status declare(const mivox_context *context, const char *path, int compression, unsigned how) {
    char partner[MV_PATH_SIZE];
    MV_TRY(mv_declare_file(path, how));
    MV_TRY(mv_partner_path(partner, path, compression));
    if (!*partner)
        return MIVOX_OK;
    char other[MV_PATH_SIZE]; /* a.mhd and a.nhdr both keep their voxels in a.raw */
    const bool is_mhd = mv_ends_with(path, ".mhd");
    MV_TRY(mv_sibling_path(other, path, mv_format_ending_length(path), is_mhd ? ".nhdr" : ".mhd"));
    const bool shared = mv_image_has_part(context, other, partner);
    const bool own = !shared && mv_image_has_part(context, path, partner);
    const mivox_status status = mv_declare_file(partner, own ? how : how & MV_ONCE);
    return status && shared
               ? mv_fail_within(status, "%s would take the data file of %s", path, mv_base_name(other))
               : status;
}

static mivox_status prepare(mv_writing *writing, const mivox_options *options,
                            const mv_file_format **format) {
    int ending;
    mv_value values[MV_COUNT(write_params)];
    MV_TRY(find_writer(writing->path, format, &ending));
    MV_TRY(mv_params_parse(write_params, options, values));
    writing->ending = (*format)->endings[ending];
    writing->compression = values[COMPRESSION].given ? (int)values[COMPRESSION].integer : -1;
    return mv_transaction_begin(values[OVERWRITE].integer);
}

mivox_status mivox_declare_image(mivox_context *context, const char *path, const mivox_options *options,
                                 const char *input) {
    MV_REQUIRE(context);
    MV_REQUIRE(path);
    if (input)
        MV_TRY(mivox_declare_input(input));
    const unsigned how = MV_NAMED | MV_ONCE | (input && mv_same_place(input, path) ? MV_IN_PLACE : 0);
    const mv_file_format *format;
    mv_writing writing = {.path = path};
    MV_TRY(prepare(&writing, options, &format));
    return mivox_transaction_end(declare(context, path, writing.compression, how));
}

static mivox_status write_image(mv_writing *writing, const mv_file_format *format, mivox_image *image) {
    const void *voxels;
    MV_TRY(declare(writing->context, writing->path, writing->compression, MV_NAMED));
    MV_TRY(mv_progress(writing->context, "writing", 0));
    MV_TRY(mivox_image_voxels(image, &voxels));
    writing->voxels = voxels;
    MV_TRY(mv_output_open(&writing->output, writing->path));
    mivox_status status = format->write(writing);
    mv_free(writing->copy);
    if (status && status != MIVOX_ERROR_FILE && status != MIVOX_CANCELLED)
        mv_prefix_message("cannot write %s", writing->path);
    if (!status)
        status = mv_progress(writing->context, "writing", 1);
    return mv_output_close(&writing->output, mv_output_close(&writing->partner, status));
}

mivox_status mivox_write(mivox_context *context, mivox_image *image, const char *path,
                         const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    MV_REQUIRE(path);
    const mv_file_format *format;
    mv_writing writing = {.context = context,
                          .image = image,
                          .path = path,
                          .type = image->type,
                          .geometry = &image->geometry,
                          .partner.descriptor = -1,
                          .bytes = (i64)image->buffer.bytes};
    MV_TRY(prepare(&writing, options, &format));
    return mivox_transaction_end(write_image(&writing, format, image));
}
