/* The shape of a ball or a box, and running an operation with it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ops/common/bits/bits.h"
#include "ops/common/tiles/tile.h"
#include "ops/morphology/morphology.h"

#define BALL_SLACK 1e-6
/* What a GPU loads in about a second. */
#define MOST_LOADS_IN_A_PASS 2e12
enum { MOST_CHORDS = 1 << 21 };

static double share(int64_t offset, double radius) {
    const double ratio = offset ? (double)offset / radius : 0;
    return ratio * ratio;
}

/* The farthest offset along an axis that is in the ball, when the other axes have used `taken`; or -1. */
static int64_t farthest(double radius, double taken) {
    int64_t offset = (int64_t)(radius * sqrt(fmax(1 + BALL_SLACK - taken, 0))) + (radius > 0);
    while (offset >= 0 && taken + share(offset, radius) > 1 + BALL_SLACK)
        offset--;
    return offset;
}

static int widest_first(const void *a, const void *b) {
    const mv_chord *one = a, *other = b;
    return one->half_width != other->half_width ? other->half_width - one->half_width
           : one->dz != other->dz               ? one->dz - other->dz
                                                : one->dy - other->dy;
}

static mivox_status list_chords(mv_stage *stage, const double radius[3], mv_element *element) {
    const int64_t *reach = element->reach, most = (2 * reach[1] + 1) * (2 * reach[2] + 1);
    if (most > MOST_CHORDS)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the ball spans %lld rows, beyond the limit of %d",
                       (long long)most, MOST_CHORDS);
    element->chords = mv_stage_alloc(stage, (size_t)most * sizeof *element->chords);
    if (!element->chords)
        return MIVOX_ERROR_MEMORY;
    for (int64_t dz = -reach[2]; dz <= reach[2]; dz++)
        for (int64_t dy = -reach[1]; dy <= reach[1]; dy++) {
            const int64_t half =
                element->is_box ? reach[0] : farthest(radius[0], share(dz, radius[2]) + share(dy, radius[1]));
            if (half >= 0)
                element->chords[element->chord_count++] =
                    (mv_chord){(int)dy, (int)dz, (int)mv_min(half, reach[0])};
        }
    qsort(element->chords, (size_t)element->chord_count, sizeof *element->chords, widest_first);
    return MIVOX_OK;
}

/* A device takes all chords of one width in one pass, over the planes of the halo too. */
static double longest_pass_loads(const mv_stage *stage, const mv_element *element) {
    const int64_t *size = stage->in.geometry.size;
    int64_t most = 0;
    for (int64_t i = 0, first = 0; i < element->chord_count; i++) {
        first = element->chords[i].half_width == element->chords[first].half_width ? first : i;
        most = mv_max(most, i + 1 - first);
    }
    return (double)most * (double)(size[0] * size[1] * mv_min(2 * stage->halo[2] + 1, size[2]));
}

mivox_status mv_plan_morphology(mv_stage *stage, int radius_param, bool is_box, mv_border border,
                                mv_morphology operation, mv_element *element) {
    const int64_t halves = operation == MV_OPEN || operation == MV_CLOSE ? 2 : 1;
    int64_t *reach = element->reach;
    double radius[3] = {0};
    element->is_box = is_box;
    element->border = border;
    if (border.rule != MV_BORDER_CONSTANT)
        element->border.rule = MV_BORDER_NEAREST;
    MV_TRY(is_box ? mv_stage_radii(stage, radius_param, reach)
                  : mv_stage_lengths(stage, radius_param, MV_MAX_RADIUS, radius));
    for (int axis = 0; axis < 3; axis++) {
        reach[axis] = mv_min(is_box ? reach[axis] : farthest(radius[axis], 0), stage->in.geometry.size[axis]);
        stage->halo[axis] = halves * reach[axis];
    }
    if (reach[0] == reach[1] && reach[1] == reach[2] &&
        fmax(fmax(radius[0], radius[1]), radius[2]) < (double)reach[0] + 0.01)
        element->shape = is_box ? MV_CUBE : MV_ROUND_BALL;
    if (!is_box || mv_max(mv_max(reach[0], reach[1]), reach[2]) <= MV_TILED_BOX_REACH)
        MV_TRY(list_chords(stage, radius, element));
    const double bytes = (double)mivox_type_size(stage->in.type);
    const int64_t rows = is_box ? mv_min((2 * reach[1] + 1) * (2 * reach[2] + 1), 100) : element->chord_count;
    stage->cost = (double)halves * bytes * (0.1 + 0.007 * (double)(rows + 3 * reach[0]));
    stage->scratch = (double)(halves - 1) * bytes + mv_erosion_scratch(element, stage->in.type);
    if (stage->in.type == MIVOX_U8) /* three packed copies, two of whose rows are whole words */
        stage->scratch += 0.375 + 32.0 / (double)stage->in.geometry.size[0];
    /* The path for masks and the grey one may each hold the chords. */
    stage->tables = (size_t)element->chord_count * sizeof(mv_chord) * (stage->in.type == MIVOX_U8 ? 2 : 1);
    if (!is_box && !mv_bits_suit_device(element, stage->in.type, stage->in.geometry.size) &&
        longest_pass_loads(stage, element) > MOST_LOADS_IN_A_PASS)
        mv_stage_refuse_devices(stage, "with so large a ball, a device could not be stopped");
    mv_stage_limit_planes(stage);
    return MIVOX_OK;
}

/* The planes of task->in that the second half of an opening or closing reads. */
static mv_volume between_halves(const mv_task *task, const mv_element *element, int64_t *shift) {
    mv_volume between = {.type = task->in.type, .nx = task->in.nx, .ny = task->in.ny};
    *shift = mv_max(task->shift - element->reach[2], 0);
    between.nz = mv_min(task->shift + task->out.nz + element->reach[2], task->in.nz) - *shift;
    return between;
}

static mivox_status run_on_cpu(mivox_context *context, const mv_erosion *halves, int count) {
    bool is_mask = false;
    if (halves->threshold || mv_bits_suit(halves->element, halves->in.type))
        MV_TRY(MV_SIMD_PICK(mv_erode_mask_cpu)(context, halves, count, &is_mask));
    for (int i = 0; i < count && !is_mask; i++)
        MV_TRY(MV_SIMD_PICK(mv_erode_cpu)(context, &halves[i]));
    return MIVOX_OK;
}

static mivox_status run_on_device(const mv_task *task, const mv_erosion *halves, int count) {
    mv_scope *scope = task->scope;
    if (halves->threshold) {
        mv_erode_thresholded(scope, halves, count);
        return mv_scope_status(scope);
    }
    mv_mem *levels = mv_try_bits(scope, halves, count);
    for (int i = 0; i < count; i++)
        MV_TRY(mv_erode_on_device(task, &halves[i], levels));
    return mv_scope_status(scope);
}

mivox_status mv_run_morphology(const mv_task *task, const mv_element *element, mv_morphology operation) {
    mv_erosion halves[2] = {{element, operation == MV_DILATE || operation == MV_CLOSE, task->in, task->out,
                             .shift = task->shift, .threshold = mv_mask_of(task).maps}};
    const int count = operation == MV_OPEN || operation == MV_CLOSE ? 2 : 1;
    if (count == 2) {
        mv_volume between = between_halves(task, element, &halves[0].shift);
        if (!halves->threshold) /* bits alone pass between the halves of a mask */
            MV_TRY(mv_volume_alloc(task->scope, &between));
        halves[0].out = between;
        halves[1] = (mv_erosion){element, !halves[0].dilates, between, task->out,
                                 .shift = task->shift - halves[0].shift};
    }
    halves[count - 1].task = task;
    return task->scope->device ? run_on_device(task, halves, count)
                               : run_on_cpu(task->context, halves, count);
}
