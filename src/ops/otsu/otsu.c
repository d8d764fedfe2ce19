#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/text.h"
#include "ops/common/interval.h"
#include "ops/common/lookup/lookup.h"
#include "ops/common/pointwise.h"
#include "ops/common/statistics/range.h"
#include "ops/common/statistics/tally.h"
#include "ops/common/workers.h"
#include "ops/otsu/classes.h"
#include "ops/registry.h"

enum { BINS, CLASSES };
enum { USUAL_BINS = 256, MOST_BINS = 65536 };
enum { HIGHEST_PADDING = -1500, LOWEST_AIR = -1150, HIGHEST_AIR = -800 }; /* in Hounsfield units */

static const mv_param params[] = {
    {"bins", MV_PARAM_INTEGER, "of the histogram; by default one for each integer, or else 256", .low = 2,
     .high = MOST_BINS},
    {"classes", MV_PARAM_INTEGER, "how many to part the values into", "2", .low = 2, .high = MV_MOST_CLASSES},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    stage->out.type = MIVOX_U8;
    stage->cost = 1.2;
    const bool is_narrow = mivox_type_size(stage->in.type) == 1;
    const int64_t bins = !is_narrow ? MOST_BINS : stage->args->given ? stage->args->integer : USUAL_BINS;
    stage->tables = (size_t)bins * sizeof(u32);
    if (stage->args[CLASSES].integer > 2) {
        stage->gives = MV_GIVES_LABELS;
        stage->tables += mv_lookup_bytes(MV_MOST_CLASSES);
    }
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

typedef struct histogram {
    double low, width; /* of a bin */
    bool by_value;
    int bins;
    u64 *counts; /* with room for MOST_BINS */
} histogram;

static mivox_status count_voxels(const mv_task *task, const double ends[2], int bins, histogram *all) {
    const mv_population population = mv_population_of(task);
    const double width = ends[1] - ends[0];
    all->by_value = !task->stage->args->given && !mv_type_is_float(task->in.type) && width < MOST_BINS;
    all->bins = all->by_value ? (int)width + 1 : bins;
    all->low = ends[0];
    all->width = all->by_value ? 1 : width / bins;
    return mv_histogram(&population, all->low, all->by_value ? 1 : bins / width, all->bins, all->counts);
}

static int bin_of(const histogram *all, double value) {
    return (int)fmin(fmax(floor((value - all->low) / all->width), -1), all->bins);
}

static u64 count_between(const histogram *all, double low, double high) {
    u64 count = 0;
    for (int bin = bin_of(all, low) + 1; bin <= bin_of(all, high) && bin < all->bins; bin++)
        count += all->counts[bin];
    return count;
}

/* Much air, and next to nothing between that and the padding. */
static bool shows_padded_ct(const histogram *all) {
    const u64 air = count_between(all, LOWEST_AIR, HIGHEST_AIR);
    return air > count_between(all, HIGHEST_PADDING, INFINITY) / 200 &&
           air > 10 * count_between(all, HIGHEST_PADDING, LOWEST_AIR);
}

/* Keeps the bins between two values, merged into at most `bins` unless they go by value. */
static void keep_between(histogram *all, const double kept[2], int bins) {
    int first = bin_of(all, kept[0]) + 1, last = (int)mv_min(bin_of(all, kept[1]), all->bins) - 1;
    while (first <= last && !all->counts[first])
        first++;
    while (first <= last && !all->counts[last])
        last--;
    const int count = last - first + 1;
    if (count < 2)
        return;
    all->bins = all->by_value ? count : (int)mv_min(bins, count);
    for (int i = 0; i < count; i++) {
        const u64 voxels = all->counts[first + i];
        all->counts[i] = 0;
        all->counts[(int64_t)i * all->bins / count] += voxels;
    }
    all->low += first * all->width;
    all->width *= (double)count / all->bins;
}

/* What fills a CT outside its field of view would be a class of its own. `kept` gets what lies within it. */
static mivox_status count_unpadded(const mv_task *task, const double ends[2], int bins, histogram *all,
                                   double kept[2]) {
    const mv_layout *in = &task->stage->in;
    const char *stated = mv_layout_property(in, "padding"), *modality = mv_layout_property(in, "modality");
    const bool may_be_ct = !(in->changed & MV_CHANGED_SCALE) && (!modality || strcmp(modality, "CT") == 0);
    double padding;
    if (stated && mv_parse_number(stated, &padding))
        kept[padding > 0] = padding;
    const bool is_known = ends[0] <= kept[0] || ends[1] >= kept[1];
    if (!is_known && !(may_be_ct && ends[0] <= HIGHEST_PADDING && ends[1] > HIGHEST_AIR))
        return count_voxels(task, ends, bins, all);
    MV_TRY(count_voxels(task, ends, MOST_BINS, all));
    if (!is_known && !modality && !shows_padded_ct(all))
        return all->by_value ? MIVOX_OK : count_voxels(task, ends, bins, all);
    kept[0] = fmax(kept[0], HIGHEST_PADDING);
    keep_between(all, kept, bins);
    return MIVOX_OK;
}

/* Each class but the first lies above its level, and all below `ceiling`. */
static mivox_status find_levels(const mv_task *task, double *levels, double *ceiling) {
    const mv_value *asked = task->stage->args;
    double ends[2], kept[2] = {-INFINITY, INFINITY};
    MV_TRY(mv_find_range(task->scope, &task->in, ends));
    int classes = (int)task->stage->args[CLASSES].integer, last_bins[MV_MOST_CLASSES];
    for (int i = 0; i + 1 < classes; i++)
        levels[i] = i ? INFINITY : ends[0] <= ends[1] ? ends[0] : 0;
    if (!(ends[1] - ends[0] > 0))
        return MIVOX_OK;
    histogram all = {.counts = mv_alloc(MOST_BINS * sizeof(u64))};
    if (!all.counts)
        return MIVOX_ERROR_MEMORY;
    mivox_status status =
        count_unpadded(task, ends, asked->given ? (int)asked->integer : USUAL_BINS, &all, kept);
    if (!status && classes > 2)
        status = mv_split_classes(all.counts, all.bins, &classes, last_bins);
    else if (!status)
        last_bins[0] = best_split(all.counts, all.bins);
    for (int i = 0; !status && i + 1 < classes; i++)
        levels[i] = all.low + (last_bins[i] + (all.by_value ? 0 : 0.5)) * all.width;
    if (isfinite(kept[1]))
        *ceiling = nextafter(kept[1], 0);
    mv_free(all.counts);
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

static mivox_status paint_classes(const mv_task *task, const double *levels, double ceiling) {
    mv_piece pieces[MV_MOST_CLASSES + 1] = {0};
    int count = 1;
    for (; count < task->stage->args[CLASSES].integer && isfinite(levels[count - 1]); count++)
        pieces[count] = (mv_piece){.from = nextafter(levels[count - 1], INFINITY), .value = count};
    if (isfinite(ceiling))
        pieces[count++] = (mv_piece){.from = nextafter(ceiling, INFINITY)};
    return mv_look_up(task->scope, &task->in, &task->out, pieces, count, 0);
}

static mivox_status run(const mv_task *task) {
    double levels[MV_MOST_CLASSES] = {0}, ceiling = INFINITY;
    MV_TRY(find_levels(task, levels, &ceiling));
    const double level = levels[0];
    mv_task_give(task, 0, level);
    if (task->stage->args[CLASSES].integer > 2)
        return paint_classes(task, levels, ceiling);
    const masking job = {task, mv_interval_of(task->in.type, nextafter(level, INFINITY), ceiling)};
    if (!task->scope->device)
        return mv_for_ranges(task->context, mv_voxel_count(&task->in), 1 << 16, 0, mask_range, &job);
    mv_threshold_on_device(task, job.passed);
    return mv_scope_status(task->scope);
}

const mv_op mv_otsu_op = {
    .name = "otsu",
    .summary = "Make a mask of the voxels above Otsu's threshold, or several classes",
    .details =
        "Gives u8: 1 above skimage.filters.threshold_otsu of a volume's finite voxels. Integers that span "
        "more than 65536 values are binned like floats. A constant image gives an empty mask. A CT's padding "
        "outside its field of view, which its file states or which lies at -1500 or below, is left out. "
        "More classes are labels from 0, parted by threshold_multiotsu in double precision; a voxel at a "
        "threshold goes below it.",
    .example = "otsu",
    .params = params,
    .gives = MV_GIVES_MASK,
    .outputs = {{"threshold", "the level that the mask, or class 1, lies above", .is_number = true}},
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};
