/* A folder of pictures, each one slice. */
#include <stdlib.h>
#include <string.h>

#include "core/parallel.h"
#include "core/sources.h"
#include "io/admission.h"
#include "io/folder.h"
#include "io/numbering.h"

typedef struct stack {
    const mv_reading *reading;
    mivox_context *quiet; /* without callbacks, as hundreds of slices would repeat each warning */
    const mv_file_format *format;
    const char **paths;
    i64 count;
    mivox_image *image;
    pthread_mutex_t lock; /* of its labels */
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
    return status ? mv_fail_within(status, "%s", mv_base_name(work->paths[index])) : MIVOX_OK;
}

static mivox_status copy_slice(stack *work, i64 index, const mivox_image *picture) {
    const i64 *size = picture->geometry.size, *wanted = work->image->geometry.size;
    if (size[2] * size[3] > 1)
        return mv_fail(MIVOX_ERROR_DATA, "%s: it has several pages, so it is not one slice of a stack",
                       mv_base_name(work->paths[index]));
    if (size[0] != wanted[0] || size[1] != wanted[1] || picture->type != work->image->type)
        return mv_fail(MIVOX_ERROR_DATA, "%s is %lldx%lld %s, but %s is %lldx%lld %s",
                       mv_base_name(work->paths[index]), (long long)size[0], (long long)size[1],
                       mivox_type_name(picture->type), mv_base_name(work->paths[0]), (long long)wanted[0],
                       (long long)wanted[1], mivox_type_name(work->image->type));
    memcpy((u8 *)work->image->buffer.host + (size_t)index * picture->buffer.bytes, picture->buffer.host,
           picture->buffer.bytes);
    mivox_status status = MIVOX_OK;
    const mivox_label *label;
    pthread_mutex_lock(&work->lock);
    for (size_t i = 0; !status && (label = mivox_image_label(picture, i)); i++)
        status = mivox_image_set_label(work->image, label->value, label->name, label->colour);
    pthread_mutex_unlock(&work->lock);
    return status;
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

/* An OME file may be one of a set, which its reader has then taken whole. */
static mivox_status read_first(const stack *work, mivox_image **first, bool *is_whole) {
    mv_sources parts = {0}, *before = mv_sources_use(&parts);
    mivox_status status = read_picture(work, 0, first);
    const mivox_status noted = mv_sources_return(before, status);
    status = status ? status : noted;
    *is_whole = !status && work->count > 1;
    struct stat found;
    for (i64 i = 0; *is_whole && i < work->count; i++)
        *is_whole = stat(work->paths[i], &found) == 0 && mv_sources_hold(&parts, &found);
    mv_sources_clear(&parts);
    return status;
}

static mivox_status read_pictures(stack *work) {
    mivox_image *first = NULL;
    bool is_whole;
    mivox_status status = read_first(work, &first, &is_whole);
    if (is_whole) {
        work->image = first;
        return MIVOX_OK;
    }
    if (!status)
        status = mv_check_numbering(work->paths, work->count);
    if (!status) {
        mivox_geometry geometry = first->geometry;
        geometry.dimensions = 3;
        geometry.size[2] = work->count;
        geometry.size[3] = 1;
        geometry.spacing_known &= work->count == 1;
        void *voxels;
        status = mv_admit(mv_total_voxels(&geometry), work->count * (i64)first->buffer.bytes);
        if (!status)
            status = mv_image_allocate(first->type, &geometry, &work->image, &voxels);
    }
    if (!status) {
        work->image->meaning.space = MIVOX_SPACE_UNKNOWN;
        status = copy_slice(work, 0, first);
    }
    mivox_image_release(first);
    MV_TRY(status);
    return mv_parallel_reporting(work->reading->context, "reading", 0, 1, work->count - 1, add_later_slice,
                                 work);
}

mivox_status mv_read_stack(const mv_reading *reading, char *const *paths, i64 count, mivox_image **image) {
    stack work = {.reading = reading,
                  .paths = calloc((size_t)count, sizeof *work.paths),
                  .lock = PTHREAD_MUTEX_INITIALIZER};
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
