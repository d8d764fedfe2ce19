#include "engine/call.h"

#include <stdlib.h>
#include <string.h>

#include "core/options.h"
#include "core/text.h"
#include "engine/fusion.h"

static mivox_status plan_call(mivox_context *context, const mv_op *op, const mv_layout *input,
                              const mivox_options *images, char *text, mv_call *call) {
    MV_TRY(mivox_options_create(&call->parameters));
    MV_TRY(mv_options_merge(call->parameters, images));
    for (char *setting; (setting = strsep(&text, ",")) && *setting;) {
        const char *name = strsep(&setting, "=");
        MV_TRY(mivox_options_set(call->parameters, name, setting));
    }
    MV_TRY(mv_params_parse(op->params, call->parameters, call->args));
    return mv_stage_create(context, &(mv_step){.op = op, .args = call->args, .text = op->name}, input,
                           &call->stage);
}

mivox_status mv_call_plan(mivox_context *context, const mv_op *op, const mv_layout *input,
                          const mivox_options *images, mv_call **call, const char *format, ...) {
    char text[512] = "";
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        mv_vformat(text, sizeof text, format, arguments);
        va_end(arguments);
    }
    *call = calloc(1, sizeof **call);
    if (!*call)
        return mv_fail_memory();
    const mivox_status status = plan_call(context, op, input, images, text, *call);
    if (status) {
        mv_call_destroy(*call);
        *call = NULL;
    }
    return status;
}

void mv_call_destroy(mv_call *call) {
    for (mv_call *next; call; call = next) {
        next = call->next;
        mv_stage_destroy(&call->stage);
        mivox_options_destroy(call->parameters);
        free(call);
    }
}

void mv_stage_keep_call(mv_stage *stage, mv_call *call) {
    call->next = stage->calls;
    stage->calls = call;
    for (int back_end = 0; back_end < MV_BACK_ENDS; back_end++)
        if (!stage->refusals[back_end])
            stage->refusals[back_end] = call->stage.refusals[back_end];
}

mivox_status mv_call_run_task(const mv_call *call, mv_task task) {
    const char *refusal = mv_stage_refusal(&call->stage, task.scope->device);
    if (refusal)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s: %s", call->stage.text, refusal);
    task.stage = &call->stage;
    task.context = task.scope->context;
    return mv_run_task(&task);
}
