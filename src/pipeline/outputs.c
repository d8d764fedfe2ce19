/* Runs that also give what steps find on the way, such as otsu's threshold. */
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "engine/run.h"
#include "pipeline/pipeline.h"

/* The last step that has an output of this name, which may start with its operator's, is to put it there. */
static mivox_status want(mv_step *steps, int count, const char *name, mivox_image **place) {
    mv_text known = {0};
    for (mv_step *step = steps + count - 1; step >= steps; step--)
        for (int i = 0; i < MV_MAX_OUTPUTS && step->op->outputs[i].name; i++) {
            char full[128];
            mv_format(full, sizeof full, "%s.%s", step->op->name, step->op->outputs[i].name);
            mv_text_printf(&known, "%s%s", known.length ? ", " : "", full);
            if (strcmp(name, full) != 0 && strcmp(name, step->op->outputs[i].name) != 0)
                continue;
            mv_text_discard(&known);
            if (step->wanted[i])
                return mv_fail(MIVOX_ERROR_ARGUMENT, "the output %s is asked for twice", full);
            step->wanted[i] = place;
            return MIVOX_OK;
        }
    mv_set_message("no step has the output '%s': they have %s", name,
                   known.length && !known.failed ? known.data : "none");
    mv_text_discard(&known);
    return MIVOX_ERROR_ARGUMENT;
}

mivox_status mivox_pipeline_run_outputs(mivox_context *context, const mivox_pipeline *pipeline,
                                        mivox_image *input, const char *const *names, size_t count,
                                        mivox_image **output, mivox_image **further) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(input);
    MV_REQUIRE(output);
    MV_REQUIRE(!count || (names && further));
    mv_step steps[MV_MAX_STEPS];
    memcpy(steps, pipeline->steps, (size_t)pipeline->count * sizeof *steps);
    *output = NULL;
    for (size_t i = 0; i < count; i++)
        further[i] = NULL;
    for (size_t i = 0; i < count; i++)
        MV_TRY(want(steps, pipeline->count, names[i], &further[i]));
    const mivox_status status = mv_run(context, steps, pipeline->count, input, NULL, output);
    for (size_t i = 0; status && i < count; i++) {
        mivox_image_release(further[i]);
        further[i] = NULL;
    }
    return status;
}
