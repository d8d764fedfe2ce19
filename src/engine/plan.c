#include "engine/plan.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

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

mivox_status mv_task_alloc(const mv_task *task, mv_volume *volume) {
    volume->mem = task->device ? mv_scratch(task->device, mv_volume_bytes(volume)) : NULL;
    volume->voxels = task->device ? NULL : mv_alloc(mv_volume_bytes(volume));
    return task->device || volume->voxels ? MIVOX_OK : MIVOX_ERROR_MEMORY;
}

mivox_status mv_stage_lengths(mv_stage *stage, int param, double limit, double voxels[3]) {
    const mv_lengths *lengths = &stage->args[param].lengths;
    const mivox_geometry *geometry = &stage->in.geometry;
    const char *name = stage->op->params[param].name;
    if (lengths->count == 2 && geometry->dimensions > 2 && geometry->size[2] > 1)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "%s needs one length, or three for x, y and z; 0 leaves an axis alone", name);
    for (int axis = 0; axis < 3; axis++) {
        const double length = axis < geometry->dimensions ? lengths->along[axis] : 0;
        voxels[axis] = lengths->physical ? length / geometry->spacing[axis] : length;
        if (voxels[axis] > limit)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s is %g voxels along %c, beyond the limit of %g", name,
                           voxels[axis], "xyz"[axis], limit);
    }
    if (lengths->physical && !geometry->spacing_known && !stage->warned_of_spacing) {
        stage->warned_of_spacing = true;
        mv_warn(stage->context, "%s: the image holds no spacing, so a voxel counts as 1 mm; give --spacing",
                stage->text);
    }
    return MIVOX_OK;
}

mivox_status mv_stage_counts(mv_stage *stage, int param, int64_t limit, int64_t counts[3]) {
    double voxels[3];
    MV_TRY(mv_stage_lengths(stage, param, (double)limit, voxels));
    for (int axis = 0; axis < 3; axis++) {
        if (!stage->args[param].lengths.physical && voxels[axis] != floor(voxels[axis]))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s must be whole voxels, or have a unit as in %gmm",
                           stage->op->params[param].name, voxels[axis]);
        counts[axis] = (int64_t)floor(voxels[axis] + 0.5 + 1e-6); /* files store spacing as f32 */
    }
    return MIVOX_OK;
}

static mivox_status check_operand(const mv_stage *stage) {
    const mivox_geometry *own = &stage->in.geometry, *other = &stage->operand->geometry;
    if (mv_geometry_match(own, other))
        return mv_fail_within(MIVOX_ERROR_DATA,
                              "the second image does not match (resample:like= would make it)");
    if (other->size[3] != 1 && other->size[3] != own->size[3])
        return mv_fail(MIVOX_ERROR_DATA, "the second image has %lld volumes, and the first has %lld",
                       (long long)other->size[3], (long long)own->size[3]);
    return MIVOX_OK;
}

static mivox_status plan_stage(mv_stage *stage) {
    stage->state = mv_stage_alloc(stage, stage->op->state_size);
    if (!stage->state)
        return MIVOX_ERROR_MEMORY;
    MV_TRY(stage->op->plan(stage));
    if (!stage->op->gpu)
        stage->gpu_refusal = "it has no GPU kernel";
    if (stage->operand)
        MV_TRY(check_operand(stage));
    return mv_geometry_check(&stage->out.geometry);
}

mivox_status mv_plan_create(mivox_context *context, const mv_step *steps, int count, const mv_layout *input,
                            mv_plan *plan) {
    *plan = (mv_plan){.stages = calloc((size_t)count, sizeof *plan->stages), .count = count};
    if (!plan->stages)
        return mv_fail_memory();
    for (int i = 0; i < count; i++) {
        const mv_layout *in = i ? &plan->stages[i - 1].out : input;
        const int64_t *size = in->geometry.size;
        const mv_place alone = {.whole = {size[0], size[1], size[2]}};
        plan->stages[i] = (mv_stage){.op = steps[i].op,
                                     .args = steps[i].args,
                                     .text = steps[i].text,
                                     .context = context,
                                     .in = *in,
                                     .place = steps[i].place ? *steps[i].place : alone,
                                     .out = *in,
                                     .whole = steps[i].op->whole,
                                     .cost = 0.3,
                                     .warned_of_spacing = i && plan->stages[i - 1].warned_of_spacing};
        const mivox_status status = plan_stage(&plan->stages[i]);
        if (status) {
            mv_plan_destroy(plan);
            return mv_fail_within(status, "%s", steps[i].text);
        }
    }
    return MIVOX_OK;
}

void mv_plan_destroy(mv_plan *plan) {
    for (int i = 0; plan->stages && i < plan->count; i++)
        for (mv_stage_block *block; (block = plan->stages[i].blocks);) {
            plan->stages[i].blocks = block->next;
            free(block);
        }
    free(plan->stages);
    *plan = (mv_plan){0};
}

double mv_stage_core_ms(const mv_stage *stage) {
    return 1e-6 * stage->cost * (double)mv_total_voxels(&stage->out.geometry);
}

size_t mv_plane_bytes(const mv_layout *layout) {
    return (size_t)(layout->geometry.size[0] * layout->geometry.size[1]) * mivox_type_size(layout->type);
}

size_t mv_layout_bytes(const mv_layout *layout) {
    return (size_t)mv_total_voxels(&layout->geometry) * mivox_type_size(layout->type);
}
