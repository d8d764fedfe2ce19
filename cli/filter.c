#include <string.h>

#include "steps.h"

enum { PROFILE };

static const flag flags[] = {
    [PROFILE] = {"profile", "FILE", "write times, devices and transfers as JSON", false},
    {"compression", "LEVEL", "how hard to compress the output", true},
    {0},
};

static mivox_status filter(invocation *call, const mivox_pipeline *pipeline) {
    const char *profile_path = call->values[PROFILE];
    mivox_image *input, **output = image_slot(call);
    TRY(mivox_declare_image(call->context, call->words[1], call->options, call->words[0]));
    if (profile_path)
        TRY(mivox_declare_output(profile_path));
    TRY(read_pipeline_input(call, pipeline, &input));
    if (profile_path) {
        char *profile;
        TRY(mivox_pipeline_profile(call->context, pipeline, input, output, &profile));
        const mivox_status status = mivox_write_bytes(profile_path, profile, strlen(profile));
        mivox_free(profile);
        TRY(status);
    } else {
        TRY(mivox_pipeline_run(call->context, pipeline, input, output));
    }
    return mivox_write(call->context, *output, call->words[1], call->options);
}

static mivox_status run(invocation *call) {
    return with_pipeline(call, (const char *const *)call->words + 2, call->word_count - 2, filter);
}

const command filter_command = {
    .name = "filter",
    .usage = "IN OUT STEP...",
    .summary = "Run a pipeline of filters on an image",
    .details = STEP_HELP,
    .example = "mivox filter head.nii.gz smooth.nii.gz median:radius=1 gaussian:sigma=1.5mm",
    .least_words = 3,
    .most_words = -1,
    .reads_images = true,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
