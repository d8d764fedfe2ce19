#include <math.h>

#include "core/memory.h"
#include "ops/common/interval.h"
#include "ops/common/pointwise.h"
#include "ops/common/statistics/range.h"
#include "ops/common/statistics/tally.h"
#include "ops/common/workers.h"
#include "ops/registry.h"

enum { USUAL_BINS = 256, MOST_BINS = 65536 };

static const mv_param params[] = {
    {"bins", MV_PARAM_INTEGER, "of the histogram; by default one for each integer, or else 256", .low = 2,
     .high = MOST_BINS},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    stage->out.type = MIVOX_U8;
    stage->cost = 1.2;
    const bool is_wide_integer = !mv_type_is_float(stage->in.type) && mivox_type_size(stage->in.type) > 1;
    const int64_t bins = stage->args->given ? stage->args->integer : is_wide_integer ? MOST_BINS : USUAL_BINS;
    stage->tables = (size_t)bins * sizeof(u32);
    mv_stage_counts_in_32_bits(stage);
    return MIVOX_OK;
}

/* The last bin of the lower class, in the split with the most variance between the classes. */
static int best_split(const u64 *counts, int bins) {
    double total = 0, total_moment = 0, below = 0, moment = 0, most = -1;
    for (int i = 0; i < bins; i++) {
        total += (double)counts[i];
        total_moment += (double)counts[i] * i;
    }
    int best = 0;
    for (int i = 0; i < bins; i++) {
        below += (double)counts[i];
        moment += (double)counts[i] * i;
        if (!counts[i] || below == total)
            continue;
        const double gap = (total_moment - moment) / (total - below) - moment / below;
        const double variance = below * (total - below) * gap * gap;
        if (variance > most) {
            most = variance;
            best = i;
        }
    }
    return best;
}

static mivox_status find_level(const mv_task *task, double *level) {
    const mv_population all = mv_population_of(task);
    const mv_value *asked = task->stage->args;
    double ends[2];
    MV_TRY(mv_find_range(task->scope, &task->in, ends));
    const double low = ends[0], width = ends[1] - low;
    *level = low <= ends[1] ? low : 0;
    if (!(width > 0))
        return MIVOX_OK;
    const bool by_value = !asked->given && !mv_type_is_float(task->in.type) && width < MOST_BINS;
    const int bins = by_value ? (int)width + 1 : asked->given ? (int)asked->integer : USUAL_BINS;
    u64 *counts = mv_alloc((size_t)bins * sizeof *counts);
    if (!counts)
        return MIVOX_ERROR_MEMORY;
    const mivox_status status = mv_histogram(&all, low, by_value ? 1 : bins / width, bins, counts);
    if (!status)
        *level += by_value ? best_split(counts, bins) : (best_split(counts, bins) + 0.5) * (width / bins);
    mv_free(counts);
    return status;
}

typedef struct masking {
    const mv_task *task;
    mv_interval passed;
} masking;

static void mask_range(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const masking *job = shared;
    const mv_volume *in = &job->task->in;
    MV_SIMD_PICK(mv_threshold)
    (mv_voxel_at(&job->task->out, first), in->type, mv_voxel_at(in, first), end - first, job->passed);
}

static mivox_status run(const mv_task *task) {
    double level;
    MV_TRY(find_level(task, &level));
    mv_task_give(task, 0, level);
    const masking job = {task, mv_interval_of(task->in.type, nextafter(level, INFINITY), INFINITY)};
    if (!task->scope->device)
        return mv_for_ranges(task->context, mv_voxel_count(&task->in), 1 << 16, 0, mask_range, &job);
    mv_threshold_on_device(task, job.passed);
    return mv_scope_status(task->scope);
}

const mv_op mv_otsu_op = {
    .name = "otsu",
    .summary = "Make a mask of the voxels above Otsu's threshold",
    .details =
        "Gives u8: 1 above skimage.filters.threshold_otsu of a volume's finite voxels. Integers that span "
        "more than 65536 values are binned like floats. A constant image gives an empty mask.",
    .example = "otsu",
    .params = params,
    .gives = MV_GIVES_MASK,
    .outputs = {{"threshold", "the level that the mask lies above", .is_number = true}},
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};
