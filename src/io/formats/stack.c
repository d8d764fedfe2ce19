/* A folder of pictures, each one slice. */
#include <stdlib.h>
#include <string.h>

#include "core/parallel.h"
#include "core/sources.h"
#include "io/admission.h"
#include "io/folder.h"

typedef struct stack {
    const mv_reading *reading;
    mivox_context *quiet; /* without callbacks, as hundreds of slices would repeat each warning */
    const mv_file_format *format;
    const char **paths;
    i64 count;
    mivox_image *image;
} stack;

const mv_file_format *mv_picture_format(const mv_reading *file) {
    int ending;
    const mv_file_format *format = file->gzipped ? NULL : mv_format_of_content(file);
    if (!format)
        format = mv_format_of_name(file->input.path, &ending);
    return format && format->is_picture ? format : NULL;
}

static mivox_status pick_pictures(stack *work, char *const *paths, i64 count) {
    for (i64 i = 0; i < count; i++) {
        mv_reading file;
        MV_TRY(mv_reading_open(&file, work->quiet, work->reading->options, paths[i]));
        const mv_file_format *format = mv_picture_format(&file);
        mv_input_close(&file.input);
        if (!format)
            continue;
        if (work->count && format != work->format)
            return mv_fail(MIVOX_ERROR_DATA, "%s is %s but %s is %s: keep only the slices in the folder",
                           mv_base_name(work->paths[0]), work->format->name, mv_base_name(paths[i]),
                           format->name);
        work->format = format;
        work->paths[work->count++] = paths[i];
    }
    return MIVOX_OK;
}

static mivox_status read_picture(const stack *work, i64 index, mivox_image **picture) {
    mv_reading file;
    MV_TRY(mv_reading_open(&file, work->quiet, work->reading->options, work->paths[index]));
    mivox_status status = work->format->recognise(&file)
                              ? work->format->read(&file, picture)
                              : mv_fail(MIVOX_ERROR_DATA, "the content is not %s", work->format->name);
    mv_input_close(&file.input);
    if (!status && (*picture)->geometry.size[2] * (*picture)->geometry.size[3] > 1)
        status = mv_fail(MIVOX_ERROR_DATA, "it has several pages, so it is not one slice of a stack");
    return status ? mv_fail_within(status, "%s", mv_base_name(work->paths[index])) : MIVOX_OK;
}

static mivox_status copy_slice(const stack *work, i64 index, const mivox_image *picture) {
    const i64 *size = picture->geometry.size, *wanted = work->image->geometry.size;
    if (size[0] != wanted[0] || size[1] != wanted[1] || picture->type != work->image->type)
        return mv_fail(MIVOX_ERROR_DATA, "%s is %lldx%lld %s, but %s is %lldx%lld %s",
                       mv_base_name(work->paths[index]), (long long)size[0], (long long)size[1],
                       mivox_type_name(picture->type), mv_base_name(work->paths[0]), (long long)wanted[0],
                       (long long)wanted[1], mivox_type_name(work->image->type));
    memcpy((u8 *)work->image->buffer.host + (size_t)index * picture->buffer.bytes, picture->buffer.host,
           picture->buffer.bytes);
    return MIVOX_OK;
}

static mivox_status add_later_slice(void *shared, int64_t item, int worker) {
    (void)worker;
    mivox_image *picture = NULL;
    mivox_status status = read_picture(shared, item + 1, &picture);
    if (!status)
        status = copy_slice(shared, item + 1, picture);
    mivox_image_release(picture);
    return status;
}

/* The last number in a file's name, or -1. */
static long long number_in(const char *path) {
    long long number = -1;
    const char *name = mv_base_name(path), *end = name + strlen(name) - mv_format_ending_length(name);
    for (char *at = (char *)name; (at = strpbrk(at, "0123456789")) && at < end;)
        number = strtoll(at, &at, 10);
    return number;
}

static void warn_of_gap(const stack *work) {
    for (i64 i = 2; i < work->count; i++) {
        const long long a = number_in(work->paths[i - 2]), b = number_in(work->paths[i - 1]),
                        c = number_in(work->paths[i]);
        if (a >= 0 && b > a && c > b && b - a != c - b) {
            const i64 after = b - a > c - b ? i - 1 : i;
            mv_warn(work->reading->context, "%s: a slice may be missing between %s and %s",
                    work->reading->input.path, mv_base_name(work->paths[after - 1]),
                    mv_base_name(work->paths[after]));
            return;
        }
    }
}

static mivox_status read_pictures(stack *work) {
    mivox_image *first = NULL;
    mivox_status status = read_picture(work, 0, &first);
    if (!status) {
        mivox_geometry geometry = first->geometry;
        geometry.dimensions = 3;
        geometry.size[2] = work->count;
        geometry.spacing_known &= work->count == 1;
        void *voxels;
        status = mv_admit(mv_total_voxels(&geometry), work->count * (i64)first->buffer.bytes);
        if (!status)
            status = mv_image_allocate(first->type, &geometry, &work->image, &voxels);
    }
    if (!status)
        status = copy_slice(work, 0, first);
    mivox_image_release(first);
    MV_TRY(status);
    MV_TRY(mv_parallel_reporting(work->reading->context, "reading", 0, 1, work->count - 1, add_later_slice,
                                 work));
    warn_of_gap(work);
    return MIVOX_OK;
}

mivox_status mv_read_stack(const mv_reading *reading, char *const *paths, i64 count, mivox_image **image) {
    stack work = {.reading = reading, .paths = calloc((size_t)count, sizeof *work.paths)};
    mivox_status status =
        work.paths ? mv_context_create_child(reading->context, &work.quiet) : mv_fail_memory();
    if (!status) {
        work.quiet->threads = 1;
        mv_sources *sources = mv_sources_use(NULL); /* other files in the folder are no inputs */
        status = pick_pictures(&work, paths, count);
        mv_sources_use(sources);
    }
    for (i64 i = 0; !status && i < work.count; i++)
        status = mv_note_source(work.paths[i], NULL);
    if (!status && work.count)
        status = read_pictures(&work);
    *image = work.image;
    mivox_context_destroy(work.quiet);
    free(work.paths);
    return status;
}
