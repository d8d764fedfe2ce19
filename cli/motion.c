#include "command.h"

enum { JSON };

static const flag flags[] = {
    [JSON] = {"json", NULL, "print the summary as JSON", false},
    {"reference", "N", "the volume that the others are moved onto, from 0 (default: the middle one)", true},
    {0},
};

static mivox_status save(invocation *call, const mivox_motion *motion) {
    mivox_options *options;
    TRY(mivox_options_create(&options));
    mivox_status status = mivox_options_set(options, "title", last_part(call->words[0]));
    if (!status)
        status = mivox_motion_save(call->context, motion, call->words[1], options);
    mivox_options_destroy(options);
    TRY(status);
    char *summary;
    TRY(mivox_motion_describe(motion, call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &summary));
    print_and_free(summary);
    return MIVOX_OK;
}

static mivox_status run(invocation *call) {
    mivox_image *series;
    mivox_motion *motion;
    TRY(mivox_declare_input(call->words[0]));
    TRY(mivox_motion_declare(call->words[1]));
    TRY(read_input(call, call->words[0], &series));
    TRY(mivox_correct_motion(call->context, series, call->options, &motion));
    const mivox_status status = save(call, motion);
    mivox_motion_destroy(motion);
    return status;
}

const command motion_command = {
    .name = "motion",
    .usage = "SERIES OUTDIR",
    .summary = "Take the movement out of a 4D series",
    .details = "Writes corrected.nii.gz, motion.csv, a transform for each volume and report.html.",
    .example = "mivox motion bold.nii.gz steady",
    .least_words = 2,
    .most_words = 2,
    .reads_images = true,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
