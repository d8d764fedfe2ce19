#include <inttypes.h>

#include "ops/registry.h"

enum { FIRST, COUNT };

static const mv_param params[] = {
    [FIRST] = {"first", MV_PARAM_INTEGER, "the first volume to keep, from 0", "0", .high = MV_MAX_AXIS},
    [COUNT] = {"count", MV_PARAM_INTEGER, "how many to keep; by default all that follow", .low = 1,
               .high = MV_MAX_AXIS},
    {0},
};

/* A lone vector image is a series of its components. */
static int64_t runs_of(const mv_layout *layout) {
    return mv_series_length(layout) > 1 ? layout->meaning.components : 1;
}

static mivox_status plan(mv_stage *stage) {
    const mv_value *args = stage->args;
    const int64_t runs = runs_of(&stage->in), length = stage->in.geometry.size[3] / runs,
                  first = args[FIRST].integer;
    const int64_t count = args[COUNT].given ? args[COUNT].integer : mv_max(length - first, 1);
    if (first + count > length)
        return mv_fail(MIVOX_ERROR_DATA, "that needs %" PRId64 " volumes, and the image has %" PRId64,
                       first + count, length);
    mivox_geometry *out = &stage->out.geometry;
    out->size[3] = runs * count;
    if (out->size[3] == 1 && out->dimensions == 4) {
        out->dimensions = 3;
        out->spacing[3] = 1;
        stage->out.meaning.series = MIVOX_SERIES_TIME;
    }
    stage->cost = 0.1;
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const mv_stage *stage = task->stage;
    const size_t runs = (size_t)runs_of(&stage->in);
    const size_t from = mv_layout_bytes(&stage->in) / runs, to = mv_layout_bytes(&stage->out) / runs;
    for (size_t i = 0; i < runs; i++)
        mv_copy(task->scope, mv_array_of(&task->out), i * to, mv_array_of(&task->in),
                i * from + (size_t)stage->args[FIRST].integer * mv_volume_bytes(&task->in), to);
    return mv_scope_status(task->scope);
}

const mv_op mv_volumes_op = {
    .name = "volumes",
    .summary = "Keep part of a series",
    .details =
        "The volumes keep their values and their type, and a single one becomes a 3D image. Of one image "
        "of vectors, it keeps those components.",
    .example = "volumes:first=0,count=1",
    .params = params,
    .gives = MV_GIVES_OWN_VOXELS,
    .consumes = MV_SERIES,
    .plan = plan,
    .run = run,
};
