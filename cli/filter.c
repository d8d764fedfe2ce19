#include <stdio.h>
#include <string.h>

#include "steps.h"

enum { PROFILE, OUTPUTS };
enum { MOST_OUTPUTS = MOST_IMAGES - 2 }; /* beside the input and the result */

static const flag flags[] = {
    [PROFILE] = {"profile", "FILE", "write times, devices and transfers as JSON", false},
    [OUTPUTS] = {"outputs", "LIST", "print or write what steps find: threshold,background=FILE", false},
    {"compression", "LEVEL", "how hard to compress the output", true},
    {0},
};

typedef struct further {
    const char *names[MOST_OUTPUTS], *paths[MOST_OUTPUTS];
    mivox_image *images[MOST_OUTPUTS];
    size_t count;
    char text[4096];
} further;

static mivox_status declare_further(invocation *call, further *wanted) {
    if (call->values[PROFILE])
        return fail(MIVOX_ERROR_ARGUMENT, "give --outputs or --profile, and not both");
    if (snprintf(wanted->text, sizeof wanted->text, "%s", call->values[OUTPUTS]) >= (int)sizeof wanted->text)
        return fail(MIVOX_ERROR_ARGUMENT, "--outputs is too long");
    for (char *rest = wanted->text, *item; (item = strsep(&rest, ",")); wanted->count++) {
        if (wanted->count == MOST_OUTPUTS)
            return fail(MIVOX_ERROR_ARGUMENT, "--outputs takes at most %d", MOST_OUTPUTS);
        wanted->names[wanted->count] = strsep(&item, "=");
        if ((wanted->paths[wanted->count] = item))
            TRY(mivox_declare_image(call->context, item, call->options, NULL));
    }
    return MIVOX_OK;
}

static mivox_status print_numbers(const char *name, mivox_image *numbers) {
    const int64_t *size = mivox_image_geometry(numbers)->size;
    const void *values;
    if (size[0] * size[1] * size[2] > 1 || mivox_image_type(numbers) != MIVOX_F64)
        return fail(MIVOX_ERROR_ARGUMENT, "%s is an image: write %s=FILE", name, name);
    TRY(mivox_image_voxels(numbers, &values));
    printf("%s", name);
    for (int64_t volume = 0; volume < size[3]; volume++)
        printf(" %.17g", ((const double *)values)[volume]);
    printf("\n");
    return MIVOX_OK;
}

static mivox_status run_with_further(invocation *call, const mivox_pipeline *pipeline, mivox_image *input,
                                     further *wanted, mivox_image **output) {
    TRY(mivox_pipeline_run_outputs(call->context, pipeline, input, wanted->names, wanted->count, output,
                                   wanted->images));
    for (size_t i = 0; i < wanted->count; i++)
        *image_slot(call) = wanted->images[i];
    for (size_t i = 0; i < wanted->count; i++)
        TRY(wanted->paths[i] ? mivox_write(call->context, wanted->images[i], wanted->paths[i], call->options)
                             : print_numbers(wanted->names[i], wanted->images[i]));
    return MIVOX_OK;
}

static mivox_status filter(invocation *call, const mivox_pipeline *pipeline) {
    const char *profile_path = call->values[PROFILE];
    mivox_image *input, **output = image_slot(call);
    TRY(mivox_declare_image(call->context, call->words[1], call->options, call->words[0]));
    if (profile_path)
        TRY(mivox_declare_output(profile_path));
    further wanted = {0};
    if (call->values[OUTPUTS])
        TRY(declare_further(call, &wanted));
    TRY(read_pipeline_input(call, pipeline, &input));
    if (profile_path) {
        char *profile;
        TRY(mivox_pipeline_profile(call->context, pipeline, input, output, &profile));
        const mivox_status status = mivox_write_bytes(profile_path, profile, strlen(profile));
        mivox_free(profile);
        TRY(status);
    } else {
        TRY(run_with_further(call, pipeline, input, &wanted, output));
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
