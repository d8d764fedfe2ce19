#include "steps.h"

enum { OUT, STEPS };

static const flag flags[] = {
    [OUT] = {"out", "DIR", "the folder for the results and summary.csv", false},
    [STEPS] = {"steps", "\"STEP...\"", "the pipeline, as for mivox filter", false},
    {"list", "FILE", "a text file with more inputs, one a line", true},
    {"format", "ENDING", "write this format, such as .nii.gz (default: each input's own)", true},
    {"compression", "LEVEL", "how hard to compress the outputs", true},
    {"jobs", "N", "how many files are in hand at once (default: by cores and memory)", true},
    {"redo", NULL, "make again what an earlier run finished", true},
    {0},
};

static mivox_status batch(invocation *call, const mivox_pipeline *pipeline) {
    return mivox_pipeline_batch(call->context, pipeline, (const char *const *)call->words,
                                (size_t)call->word_count, call->values[OUT], call->read_options,
                                call->options);
}

static mivox_status run(invocation *call) {
    if (!call->values[OUT] || !call->values[STEPS])
        return fail(MIVOX_ERROR_ARGUMENT, "--%s is missing. Usage: mivox batch %s",
                    call->values[OUT] ? "steps" : "out", call->command->usage);
    return with_pipeline(call, &call->values[STEPS], 1, batch);
}

const command batch_command = {
    .name = "batch",
    .usage = "--out DIR --steps \"STEP...\" IN...",
    .summary = "Run one pipeline on many images",
    .details =
        "Outputs keep their inputs' names, and their folders too if the names would collide. In the name of\n"
        "a step's file, {folder} and {name} stand for each input's, and {subfolder} for its folder below\n"
        "the inputs' common parent. A bad file does not stop the others. Run it again to resume: files\n"
        "that were finished with the same steps are kept.",
    .example = "mivox batch --out smooth --steps \"median:radius=1 gaussian:sigma=1mm\" scans/*.nii.gz",
    .most_words = -1,
    .reads_images = true,
    .shares_work = true,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
