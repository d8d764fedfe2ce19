#include "steps.h"

enum { JSON };

static const flag flags[] = {
    [JSON] = {"json", NULL, "print JSON", false},
    {"repeats", "N", "runs to take the median of (default: up to 41, as time allows)", true},
    {0},
};

static mivox_status bench(invocation *call, const mivox_pipeline *pipeline) {
    mivox_image *input;
    char *report;
    TRY(read_pipeline_input(call, pipeline, &input));
    TRY(mivox_pipeline_bench(call->context, pipeline, input, call->options,
                             call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &report));
    print_and_free(report);
    return MIVOX_OK;
}

static mivox_status run(invocation *call) {
    return with_pipeline(call, (const char *const *)call->words + 1, call->word_count - 1, bench);
}

const command bench_command = {
    .name = "bench",
    .usage = "IN STEP...",
    .summary = "Time a pipeline on the device, and from host memory to host memory",
    .details = STEP_HELP,
    .example = "mivox bench head.nii.gz gaussian:sigma=2 --device cpu",
    .least_words = 2,
    .most_words = -1,
    .reads_images = true,
    .uses_devices = true,
    .flags = flags,
    .run = run,
};
