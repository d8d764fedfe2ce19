#include "engine/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/contours.h"
#include "core/lattice.h"
#include "core/patterns.h"
#include "core/segments.h"
#include "engine/call.h"

typedef struct mv_stage_block {
    struct mv_stage_block *next;
    max_align_t bytes[];
} mv_stage_block;

void *mv_stage_alloc(mv_stage *stage, size_t bytes) {
    mv_stage_block *block = calloc(1, sizeof *block + bytes);
    if (!block) {
        (void)mv_fail_memory();
        return NULL;
    }
    block->next = stage->blocks;
    stage->blocks = block;
    return block->bytes;
}

static mivox_status lengths_along_axes(mv_stage *stage, int param, double limit, double voxels[3]) {
    const mv_lengths *lengths = &stage->args[param].lengths;
    const mivox_geometry *geometry = &stage->in.geometry;
    const char *name = stage->op->params[param].name;
    if (lengths->count == 2 && geometry->dimensions > 2 && geometry->size[2] > 1)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "%s needs one length, or three for x, y and z; 0 leaves an axis alone", name);
    for (int axis = 0; axis < 3; axis++) {
        const double length = axis < geometry->dimensions ? lengths->along[axis] : 0;
        if (lengths->physical && length > 0 && !geometry->spacing_known)
            return mv_fail(MIVOX_ERROR_DATA,
                           "the image holds no spacing: give --spacing, or %s in voxels, with no unit", name);
        voxels[axis] = lengths->physical ? length / geometry->spacing[axis] : length;
        if (voxels[axis] > limit)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s is %g voxels along %c, beyond the limit of %g", name,
                           voxels[axis], "xyz"[axis], limit);
    }
    return MIVOX_OK;
}

mivox_status mv_stage_lengths(mv_stage *stage, int param, double limit, double voxels[3]) {
    MV_TRY(lengths_along_axes(stage, param, limit, voxels));
    mivox_geometry spanned = stage->in.geometry;
    for (int axis = 0; axis < 3; axis++)
        spanned.size[axis] = voxels[axis] > 0 ? spanned.size[axis] : 1;
    return stage->args[param].lengths.physical ? mv_check_upright(&spanned) : MIVOX_OK;
}

mivox_status mv_stage_counts(mv_stage *stage, int param, int64_t limit, int64_t counts[3]) {
    double voxels[3];
    MV_TRY(lengths_along_axes(stage, param, (double)limit, voxels));
    for (int axis = 0; axis < 3; axis++) {
        if (!stage->args[param].lengths.physical && voxels[axis] != floor(voxels[axis]))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s must be whole voxels, or have a unit as in %gmm",
                           stage->op->params[param].name, voxels[axis]);
        counts[axis] = (int64_t)floor(voxels[axis] + 0.5 + 1e-6); /* files store spacing as f32 */
    }
    return MIVOX_OK;
}

mivox_status mv_stage_place(const mv_stage *stage, mivox_image *image, mivox_image **placed) {
    const mivox_status status = mv_image_on_grid(stage->context, image, &stage->in.geometry, placed);
    if (status == MIVOX_ERROR_DATA && !mv_has_contours(image))
        return mv_fail_within(status, "the second image does not match (resample:like= would make it)");
    const bool by_layer = stage->in.meaning.series == MIVOX_SERIES_SEGMENTS &&
                          stage->in.geometry.size[3] == image->geometry.size[3];
    return status || (by_layer && !mv_has_contours(image)) ? status : mv_merge_layers(placed);
}

static mivox_status take_operands(mv_stage *stage) {
    for (int i = 0; i < MV_MAX_OPERANDS && stage->op->operands[i].grid; i++) {
        const mv_operand *declared = &stage->op->operands[i];
        mivox_image *image = stage->args[declared->param].image;
        if (!image || declared->grid != MV_SAME_GRID) {
            stage->operands[i] = mivox_image_retain(image);
            continue;
        }
        MV_TRY(mv_stage_place(stage, image, &stage->operands[i]));
        const long long own = stage->in.geometry.size[3], other = stage->operands[i]->geometry.size[3];
        if (other != 1 && other != own)
            return mv_fail(MIVOX_ERROR_DATA, "the second image has %lld volumes, and the first has %lld",
                           other, own);
    }
    return MIVOX_OK;
}

static mivox_status refuse_patterns(const mv_stage *stage) {
    for (int i = 0; stage->op->params && stage->op->params[i].name; i++)
        if (mv_is_pattern(&stage->op->params[i], &stage->args[i]))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "{folder}, {subfolder} and {name} stand for each input of a "
                                                 "batch: name the file itself here");
    return MIVOX_OK;
}

/* Whether its `value` is one that no mask has. */
static bool fills_in_a_label(const mv_stage *stage) {
    for (int i = 0; stage->op->params && stage->op->params[i].name; i++)
        if (strcmp(stage->op->params[i].name, "value") == 0)
            return stage->args[i].number != 0 && stage->args[i].number != 1;
    return false;
}

static void pass_meaning_on(mv_stage *stage) {
    const mv_gives gives = stage->gives;
    mv_layout *out = &stage->out;
    mv_layout_follow_geometry(out, &stage->in.geometry);
    if (gives == MV_GIVES_OWN_VOXELS && out->meaning.holds == MIVOX_HOLDS_MASK && fills_in_a_label(stage))
        out->meaning.holds = MIVOX_HOLDS_LABELS;
    if (gives == MV_GIVES_OWN_VOXELS)
        return;
    if (out->names == stage->in.names)
        out->names = NULL;
    out->changed |= MV_CHANGED_VALUES | (gives == MV_GIVES_SAME_UNIT ? 0 : MV_CHANGED_SCALE);
    if (gives == MV_GIVES_SUMS)
        mv_layout_add_term(out, stage->operands[0]);
    else
        out->meaning.holds = gives == MV_GIVES_MASK     ? MIVOX_HOLDS_MASK
                             : gives == MV_GIVES_LABELS ? MIVOX_HOLDS_LABELS
                                                        : MIVOX_HOLDS_VALUES;
}

static void describe_further_output(mv_stage *stage, int index) {
    mv_layout *layout = &stage->outputs[index];
    if (stage->op->outputs[index].is_number) {
        mivox_geometry numbers = mv_geometry(4, 1, 1, 1);
        numbers.size[3] = stage->consumes & MV_SERIES ? 1 : stage->in.geometry.size[3];
        *layout = mv_bare_layout(MIVOX_F64, &numbers);
    } else if (!layout->geometry.struct_size) {
        *layout = stage->out;
    }
    if (stage->wanted[index]) /* slabs overlap, and would each give their own number */
        stage->consumes |= MV_SPACE;
}

mivox_status mv_stage_create(mivox_context *context, const mv_step *step, const mv_layout *input,
                             mv_stage *stage) {
    const mv_op *op = step->op;
    const int64_t *size = input->geometry.size;
    *stage =
        (mv_stage){.op = op,
                   .args = step->args,
                   .text = step->text,
                   .context = context,
                   .in = *input,
                   .place = step->place ? *step->place : (mv_place){.whole = {size[0], size[1], size[2]}},
                   .out = *input,
                   .gives = op->gives,
                   .consumes = op->consumes,
                   .cost = 0.3};
    memcpy(stage->wanted, step->wanted, sizeof stage->wanted);
    if (!(stage->state = mv_stage_alloc(stage, op->state_size)))
        return MIVOX_ERROR_MEMORY;
    MV_TRY(refuse_patterns(stage));
    MV_TRY(take_operands(stage));
    MV_TRY(op->plan(stage));
    MV_TRY(mv_geometry_check(&stage->out.geometry));
    pass_meaning_on(stage);
    for (int i = 0; i < MV_MAX_OUTPUTS && op->outputs[i].name; i++)
        describe_further_output(stage, i);
    return MIVOX_OK;
}

void mv_stage_destroy(mv_stage *stage) {
    if (stage->state && stage->op->release)
        stage->op->release(stage->state);
    for (mv_stage_block *block; (block = stage->blocks);) {
        stage->blocks = block->next;
        free(block);
    }
    for (int i = 0; i < MV_MAX_OPERANDS; i++)
        mivox_image_release(stage->operands[i]);
    mv_call_destroy(stage->calls);
}

mivox_status mv_plan_create(mivox_context *context, const mv_step *steps, int count, const mv_layout *input,
                            mv_plan *plan) {
    *plan = (mv_plan){.stages = calloc((size_t)count, sizeof *plan->stages), .count = count};
    if (!plan->stages)
        return mv_fail_memory();
    for (int i = 0; i < count; i++) {
        const mivox_status status =
            mv_stage_create(context, &steps[i], i ? &plan->stages[i - 1].out : input, &plan->stages[i]);
        if (status) {
            mv_plan_destroy(plan);
            return mv_fail_within(status, "%s", steps[i].text);
        }
    }
    return MIVOX_OK;
}

void mv_plan_destroy(mv_plan *plan) {
    for (int i = 0; plan->stages && i < plan->count; i++)
        mv_stage_destroy(&plan->stages[i]);
    free(plan->stages);
    *plan = (mv_plan){0};
}

double mv_stage_core_ms(const mv_stage *stage) {
    return 1e-6 * stage->cost * (double)mv_total_voxels(&stage->out.geometry);
}
