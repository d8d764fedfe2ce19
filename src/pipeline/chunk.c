/* Pipelines on the chunks of an image that the caller cuts up, as Dask does. */
#include <stdlib.h>
#include <string.h>

#include "engine/run.h"
#include "pipeline/pipeline.h"

static mivox_status plan_whole(mivox_context *context, const mivox_pipeline *pipeline, mivox_type type,
                               const mivox_geometry *whole, mv_plan *plan) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(whole);
    if (!mivox_type_name(type) || !pipeline->count)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "chunks need a voxel type and at least one step");
    MV_TRY(mv_geometry_check(whole));
    const mv_layout layout = mv_bare_layout(type, whole);
    MV_TRY(mv_plan_create(context, pipeline->steps, pipeline->count, &layout, plan));
    for (int i = 0; i < plan->count; i++)
        if (plan->stages[i].consumes) {
            mv_plan_destroy(plan);
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s needs the whole %s, so it cannot run in chunks%s",
                           pipeline->steps[i].text,
                           pipeline->steps[i].op->consumes & MV_SERIES ? "series" : "volume",
                           pipeline->steps[i].op->consumes ? "" : ": give the values that it would estimate");
        }
    return MIVOX_OK;
}

mivox_status mivox_pipeline_plan_chunks(mivox_context *context, const mivox_pipeline *pipeline,
                                        mivox_type type, const mivox_geometry *whole, mivox_type *result_type,
                                        int64_t halo[3]) {
    MV_REQUIRE(result_type);
    MV_REQUIRE(halo);
    mv_plan plan;
    MV_TRY(plan_whole(context, pipeline, type, whole, &plan));
    *result_type = plan.stages[plan.count - 1].out.type;
    for (int axis = 0; axis < 3; axis++) {
        halo[axis] = 0;
        for (int i = 0; i < plan.count; i++)
            halo[axis] += plan.stages[i].halo[axis];
    }
    mv_plan_destroy(&plan);
    return MIVOX_OK;
}

/* The part of a second input that lies under the chunk. */
static mivox_status cut_operand(mivox_image *operand, const mivox_image *chunk, const int64_t offset[4],
                                mivox_image **part) {
    const int64_t *size = operand->geometry.size;
    mivox_geometry box = chunk->geometry;
    box.size[3] = mv_min(box.size[3], size[3]);
    void *from, *to;
    MV_TRY(mv_buffer_host(&operand->buffer, &from));
    MV_TRY(mv_image_allocate(operand->type, &box, part, &to));
    const int64_t bytes = (int64_t)mivox_type_size(operand->type), length = box.size[0] * bytes;
    for (int64_t row = 0; row < box.size[1] * box.size[2] * box.size[3]; row++) {
        const int64_t y = offset[1] + row % box.size[1], z = offset[2] + row / box.size[1] % box.size[2];
        const int64_t volume = (offset[3] + row / box.size[1] / box.size[2]) % size[3];
        memcpy((char *)to + row * length,
               (char *)from + (((volume * size[2] + z) * size[1] + y) * size[0] + offset[0]) * bytes,
               (size_t)length);
    }
    return MIVOX_OK;
}

typedef struct chunk_steps {
    mv_place place;
    mv_step steps[MV_MAX_STEPS];
    struct {
        mv_value args[MV_MAX_PARAMS];
        mivox_image *operands[MV_MAX_OPERANDS];
    } own[];
} chunk_steps;

static mivox_status run_placed(mivox_context *context, const mv_plan *whole, mivox_image *chunk,
                               chunk_steps *placed, mivox_image **output) {
    for (int i = 0; i < whole->count; i++) {
        const mv_stage *stage = &whole->stages[i];
        mv_value *args = placed->own[i].args;
        for (int param = 0; stage->op->params[param].name; param++)
            args[param] = stage->args[param];
        for (int k = 0; k < MV_MAX_OPERANDS; k++)
            if (stage->operands[k] && stage->op->operands[k].grid == MV_SAME_GRID) {
                MV_TRY(cut_operand(stage->operands[k], chunk, placed->place.offset,
                                   &placed->own[i].operands[k]));
                args[stage->op->operands[k].param].image = placed->own[i].operands[k];
            }
        placed->steps[i] = (mv_step){stage->op, args, stage->text, .place = &placed->place};
    }
    return mv_run(context, placed->steps, whole->count, chunk, NULL, output);
}

static mivox_status check_box(const mivox_geometry *box, const mivox_geometry *whole,
                              const int64_t offset[4]) {
    for (int axis = 0; axis < 4; axis++) {
        if (offset[axis] < 0 || offset[axis] > whole->size[axis] - box->size[axis])
            return mv_fail(MIVOX_ERROR_ARGUMENT, "the chunk reaches outside the image along %c",
                           "xyzt"[axis]);
        if (box->dimensions != whole->dimensions || box->spacing[axis] != whole->spacing[axis])
            return mv_fail(MIVOX_ERROR_ARGUMENT, "a chunk must have the image's dimensions and spacing");
    }
    return MIVOX_OK;
}

mivox_status mivox_pipeline_run_chunk(mivox_context *context, const mivox_pipeline *pipeline,
                                      mivox_image *chunk, const mivox_geometry *whole,
                                      const int64_t offset[4], mivox_image **output) {
    MV_REQUIRE(chunk);
    MV_REQUIRE(offset);
    MV_REQUIRE(output);
    *output = NULL;
    mv_plan plan;
    MV_TRY(plan_whole(context, pipeline, chunk->type, whole, &plan));
    chunk_steps *placed = calloc(1, sizeof *placed + (size_t)plan.count * sizeof *placed->own);
    mivox_status status = placed ? check_box(&chunk->geometry, whole, offset) : mv_fail_memory();
    if (!status) {
        memcpy(placed->place.offset, offset, sizeof placed->place.offset);
        memcpy(placed->place.whole, whole->size, sizeof placed->place.whole);
        status = run_placed(context, &plan, chunk, placed, output);
    }
    for (int i = 0; placed && i < plan.count; i++)
        for (int k = 0; k < MV_MAX_OPERANDS; k++)
            mivox_image_release(placed->own[i].operands[k]);
    free(placed);
    mv_plan_destroy(&plan);
    return status;
}
