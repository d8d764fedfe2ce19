#include "pipeline/pipeline.h"

#include <stdlib.h>

#include <mivox/io.h>

#include "core/files.h"
#include "core/options.h"
#include "core/patterns.h"
#include "device/stream.h"
#include "engine/run.h"
#include "io/formats.h"
#include "io/kernel.h"
#include "io/label_table.h"
#include "io/transforms/transforms.h"
#include "ops/on_lines.h"
#include "ops/registry.h"
#include "pipeline/partners.h"

#define LARGEST_TEXT_FILE (4 * MV_MIB)

mivox_status mivox_pipeline_create(mivox_pipeline **pipeline) {
    MV_REQUIRE(pipeline);
    *pipeline = calloc(1, sizeof **pipeline);
    return *pipeline ? MIVOX_OK : mv_fail_memory();
}

static void destroy_store(mv_step_files *store) {
    if (!store)
        return;
    for (int i = 0; i < MV_MAX_PARAMS; i++) {
        mivox_image_release(store->images[i]);
        mivox_transform_release(store->transforms[i]);
        free(store->contents[i]);
    }
    mivox_options_destroy(store->parameters);
    free(store->text);
    free(store);
}

void mv_pipeline_truncate(mivox_pipeline *pipeline, int count) {
    while (pipeline->count > count)
        destroy_store(pipeline->stores[--pipeline->count]);
}

void mivox_pipeline_destroy(mivox_pipeline *pipeline) {
    if (!pipeline)
        return;
    mv_pipeline_truncate(pipeline, 0);
    mv_sources_clear(&pipeline->sources);
    free(pipeline);
}

/* Whether the image will be put on the input's grid, so that its own does not count. */
static bool is_partner(const mv_op *op, int index) {
    for (const mv_operand *operand = op->operands; operand < op->operands + MV_MAX_OPERANDS; operand++)
        if (operand->grid == MV_SAME_GRID && operand->param == index)
            return true;
    return strcmp(op->params[index].name, "around") == 0;
}

static mivox_status load_file(mivox_context *context, const mv_op *op, mv_step_files *store, int index) {
    const mv_param *param = &op->params[index];
    const mv_param_kind kind = param->kind;
    mv_value *value = &store->args[index];
    double number;
    size_t size;
    if (mv_is_pattern(param, value))
        return MIVOX_OK;
    if (kind == MV_PARAM_TRANSFORM && value->present) {
        MV_TRY(mv_read_transform_value(context, value, &store->transforms[index]));
        const mv_link *warp = mv_first_warp(value->transform = store->transforms[index]);
        value->image = warp ? warp->vectors : NULL;
        return MIVOX_OK;
    }
    if (!value->present || value->image)
        return MIVOX_OK;
    if (kind == MV_PARAM_FILE)
        MV_TRY(mv_file_load(value->text, LARGEST_TEXT_FILE, &store->contents[index], &size));
    else if (kind == MV_PARAM_TABLE)
        MV_TRY(mv_read_label_table(value->text, &store->images[index]));
    else if (kind == MV_PARAM_KERNEL)
        MV_TRY(mv_read_kernel(context, value->text, &store->images[index]));
    else if (kind == MV_PARAM_IMAGE && !is_partner(op, index))
        MV_TRY(mivox_read(context, value->text, NULL, &store->images[index]));
    else if (kind == MV_PARAM_IMAGE || (kind == MV_PARAM_OPERAND && !mv_parse_number(value->text, &number)))
        MV_TRY(mv_read_partner(context, value->text, &store->images[index]));
    value->image = store->images[index];
    value->content = store->contents[index];
    return MIVOX_OK;
}

static mivox_status fill_store(mivox_context *context, const mv_op *op, const mivox_options *parameters,
                               mv_step_files *store) {
    MV_TRY(mivox_options_create(&store->parameters));
    MV_TRY(mv_options_merge(store->parameters, parameters));
    MV_TRY(mv_params_parse(op->params, store->parameters, store->args));
    for (int i = 0; op->params[i].name; i++)
        MV_TRY(load_file(context, op, store, i));
    mv_text text = {0};
    mv_text_printf(&text, "%s", op->name);
    for (int i = 0; i < store->parameters->count; i++) {
        const mv_option *option = &store->parameters->entries[i];
        mv_text_printf(&text, "%c%s=%s", i ? ',' : ':', option->name, option->text);
    }
    return mv_text_finish(&text, &store->text);
}

mivox_status mivox_pipeline_add_step(mivox_context *context, mivox_pipeline *pipeline, const char *name,
                                     const mivox_options *parameters) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(name);
    const mv_op *op;
    MV_TRY(mv_op_find(name, &op));
    if (pipeline->count == MV_MAX_STEPS)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a pipeline has at most %d steps", MV_MAX_STEPS);
    mv_step_files *store = calloc(1, sizeof *store);
    if (!store)
        return mv_fail_memory();
    mv_sources *before = mv_sources_use(&pipeline->sources);
    const mivox_status status = mv_sources_return(before, fill_store(context, op, parameters, store));
    if (status) {
        destroy_store(store);
        return mv_fail_within(status, "%s", name);
    }
    pipeline->steps[pipeline->count] =
        (mv_step){.op = op, .args = store->args, .text = store->text, .on_lines = mv_line_rule_of(op)};
    pipeline->stores[pipeline->count++] = store;
    return MIVOX_OK;
}

static mivox_status add_step_for(mivox_context *context, const mv_step *step, const mivox_options *parameters,
                                 mv_subject input, mivox_pipeline *own) {
    bool has_patterns = false;
    for (int i = 0; step->op->params[i].name; i++)
        has_patterns |= mv_is_pattern(&step->op->params[i], &step->args[i]);
    if (!has_patterns) {
        own->steps[own->count++] = *step;
        return MIVOX_OK;
    }
    mivox_options *filled;
    mivox_status status = mv_fill_patterns(parameters, input, &filled);
    if (!status)
        status = mivox_pipeline_add_step(context, own, step->op->name, filled);
    mivox_options_destroy(filled);
    return status;
}

mivox_status mv_pipeline_for_input(mivox_context *context, const mivox_pipeline *pipeline, mv_subject input,
                                   mivox_pipeline **own) {
    MV_TRY(mivox_pipeline_create(own));
    for (int i = 0; i < pipeline->count; i++)
        MV_TRY(add_step_for(context, &pipeline->steps[i], pipeline->stores[i]->parameters, input, *own));
    return MIVOX_OK;
}

void mivox_pipeline_prepare(mivox_context *context, const mivox_pipeline *pipeline, int64_t voxels) {
    if (!context || !pipeline || !pipeline->count)
        return;
    mv_estimate estimate = {0};
    mivox_context *quiet;
    if (context->named_count == 0 && !mv_context_create_child(context, &quiet)) {
        /* Plan for a typical scan of that size. A pipeline that does not suit one is left to start late. */
        const int64_t depth = mv_clamp(voxels / ((int64_t)256 * 256), 1, MV_MAX_AXIS);
        const mivox_geometry grid = mv_geometry(3, 256, 256, depth);
        const mv_layout typical = mv_bare_layout(MIVOX_I16, &grid);
        mv_plan plan;
        if (!mv_plan_create(quiet, pipeline->steps, pipeline->count, &typical, &plan)) {
            estimate = mv_plan_estimate(context, &plan);
            mv_plan_destroy(&plan);
        }
        mivox_context_destroy(quiet);
    }
    mv_start_devices_early(context, estimate);
}

mivox_status mivox_pipeline_run(mivox_context *context, const mivox_pipeline *pipeline, mivox_image *input,
                                mivox_image **output) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(input);
    MV_REQUIRE(output);
    return mv_run(context, pipeline->steps, pipeline->count, input, NULL, output);
}

mivox_status mivox_pipeline_queue(mivox_context *context, const mivox_pipeline *pipeline, mivox_type type,
                                  const mivox_geometry *geometry, mivox_holds holds, void *voxels,
                                  void *stream, mivox_allocate_fn allocate, void *user) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(voxels);
    MV_REQUIRE(allocate);
    mv_device *device;
    mivox_image *input = NULL;
    mivox_meaning meaning = MIVOX_MEANING_INIT;
    meaning.holds = (int32_t)holds;
    MV_TRY(mv_enter_stream(context, stream, &device));
    mivox_status status = mv_image_new(type, geometry, &input);
    if (!status && !(status = mivox_image_set_meaning(input, &meaning)) &&
        !(status = mv_stream_input(device, voxels, &input->buffer)))
        status = mv_run_on_stream(context, pipeline->steps, pipeline->count, input, allocate, user);
    mivox_image_release(input);
    return mv_stream_leave(device, status);
}

mivox_status mivox_pipeline_profile(mivox_context *context, const mivox_pipeline *pipeline,
                                    mivox_image *input, mivox_image **output, char **json) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(input);
    MV_REQUIRE(output);
    MV_REQUIRE(json);
    mv_profile profile = {0};
    MV_TRY(mv_run(context, pipeline->steps, pipeline->count, input, &profile, output));
    mv_text text = {0};
    mv_profile_json(&profile, pipeline->steps, pipeline->count, &text);
    const mivox_status status = mv_text_finish(&text, json);
    if (status) {
        mivox_image_release(*output);
        *output = NULL;
    }
    return status;
}
