/* The descriptors of erode, dilate, open and close. */
#include "ops/morphology/morphology.h"

#include <math.h>
#include <string.h>

#include "core/content.h"
#include "ops/common/convert.h"
#include "ops/morphology/each_label.h"
#include "ops/parts/parts.h"
#include "ops/registry.h"

enum { RADIUS, SHAPE, BORDER, PER_LABEL = BORDER + 2 };

const char *const mv_element_names[] = {[MV_BALL] = "ball", [MV_BOX] = "box", NULL};

/* clang-format off */
#define SHAPE_PARAMS \
    {"radius", MV_PARAM_LENGTHS, "how far the shape reaches from its centre", .required = true, .high = INFINITY}, \
    {"shape", MV_PARAM_CHOICE, "the neighbourhood", "ball", .choices = mv_element_names}, \
    MV_BORDER_PARAMS
/* clang-format on */

static const mv_param params[] = {SHAPE_PARAMS, {0}};
static const mv_param label_params[] = {SHAPE_PARAMS, MV_PER_LABEL_PARAM, {0}};

typedef struct morphology {
    mv_element element;
    bool clears_nan;
    mv_each_label each_label;
} morphology;

static mv_morphology operation_of(const mv_stage *stage) {
    const mv_op *op = stage->op;
    return op == &mv_erode_op    ? MV_ERODE
           : op == &mv_dilate_op ? MV_DILATE
           : op == &mv_open_op   ? MV_OPEN
                                 : MV_CLOSE;
}

static mivox_status plan(mv_stage *stage) {
    morphology *self = stage->state;
    if (stage->op->params == label_params && stage->args[PER_LABEL].integer)
        return mv_plan_each_label(stage, RADIUS, stage->args[SHAPE].integer == MV_BOX,
                                  operation_of(stage) == MV_CLOSE, &self->each_label);
    mv_border border;
    MV_TRY(mv_stage_exact_border(stage, BORDER, &border));
    MV_TRY(mv_plan_morphology(stage, RADIUS, stage->args[SHAPE].integer == MV_BOX, border,
                              operation_of(stage), &self->element));
    /* A chunk of a scan may look like a mask. */
    if (memcmp(stage->place.whole, stage->in.geometry.size, sizeof stage->place.whole) == 0)
        MV_TRY(mv_is_mask_with_nan(&stage->in, &self->clears_nan));
    if (self->clears_nan) {
        stage->scratch += (double)(sizeof(i32) + mivox_type_size(stage->in.type));
        return MIVOX_OK;
    }
    stage->fusion.maps_output = mv_erosion_maps_output(&self->element, stage->in.type);
    stage->fusion.maps_to_mask = mv_bits_suit_device(&self->element, stage->in.type, stage->in.geometry.size);
    if (stage->fusion.maps_output && border.rule != MV_BORDER_CONSTANT)
        stage->fusion.ranks_types = 1 << MIVOX_I16 | 1 << MIVOX_U16 | 1 << MIVOX_F32;
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const morphology *self = task->stage->state;
    if (self->each_label.erode)
        return mv_run_each_label(task, &self->each_label);
    mv_task cleared = *task;
    if (self->clears_nan) {
        const mv_volume whole_numbers = mv_converted(task->scope, &task->in, MIVOX_I32);
        cleared.in = mv_converted(task->scope, &whole_numbers, task->in.type);
        MV_TRY(mv_scope_status(task->scope));
    }
    return mv_run_morphology(&cleared, &self->element, operation_of(task->stage));
}

#define DESCRIBE(op, reference, what, table, more)                                                           \
    const mv_op mv_##op##_op = {                                                                             \
        .name = #op,                                                                                         \
        .summary = (what),                                                                                   \
        .details = "As scipy.ndimage.grey_" reference ". The ball holds the offsets d for which the sum of " \
                   "(d/radius)^2 over the axes is at most 1, and its radius may be a fraction of a voxel. "  \
                   "Keeps the type and the exact values, so a mask stays a mask. NaN ranks above infinity, " \
                   "except in a mask or label map, where it becomes 0." more,                                \
        .example = #op ":radius=2",                                                                          \
        .params = (table),                                                                                   \
        .gives = MV_GIVES_OWN_VOXELS,                                                                        \
        .state_size = sizeof(morphology),                                                                    \
        .plan = plan,                                                                                        \
        .run = run,                                                                                          \
    }

DESCRIBE(erode, "erosion", "Take the minimum of a ball or box, which shrinks bright objects", params, "");
DESCRIBE(dilate, "dilation", "Take the maximum of a ball or box, which grows bright objects", params, "");
DESCRIBE(open, "opening", "Erode and then dilate, which removes small bright objects", label_params,
         " With per-label, each label is opened as a mask of its own.");
DESCRIBE(close, "closing", "Dilate and then erode, which fills small dark gaps", label_params,
         " With per-label, each label is closed as a mask of its own, and takes only zero voxels; the lowest "
         "label comes first.");
