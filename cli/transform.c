#include "command.h"

enum { FLIRT };

static const flag flags[] = {
    [FLIRT] = {"flirt", NULL, "write a FLIRT matrix", false},
    {"fixed", "FILE", "the fixed image: the grid of a field, and FLIRT's reference", true},
    {"moving", "FILE", "the moving image: FLIRT's input", true},
    {0},
};

static mivox_status run(invocation *call) {
    mivox_transform *transform;
    TRY(mivox_transform_read(call->context, call->words[0], call->options, &transform));
    mivox_status status = call->values[FLIRT] ? mivox_options_set(call->options, "flirt", "1") : MIVOX_OK;
    if (!status)
        status = mivox_transform_write(call->context, transform, call->words[1], call->options);
    mivox_transform_release(transform);
    return status;
}

const command transform_command = {
    .name = "transform",
    .usage = "TRANSFORM OUT",
    .summary = "Convert, invert or chain transforms",
    .details = "TRANSFORM is a file, inverse:FILE, or several joined by +, which a point passes from left to "
               "right.\n"
               "OUT ends with .tfm, .txt or .mat for ITK, or as an image does for a displacement field.\n"
               "To move an image, use the step resample:transform=TRANSFORM.",
    .example = "mivox transform 1Warp.nii.gz+0GenericAffine.mat whole.nii.gz",
    .least_words = 2,
    .most_words = 2,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
