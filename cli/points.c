#include "command.h"

static mivox_status run(invocation *call) {
    mivox_transform *transform;
    TRY(mivox_transform_read(call->context, call->words[2], NULL, &transform));
    const mivox_status status =
        mivox_transform_table(call->context, transform, call->words[0], call->words[1]);
    mivox_transform_release(transform);
    return status;
}

const command points_command = {
    .name = "points",
    .usage = "IN.csv OUT.csv TRANSFORM",
    .summary = "Move landmarks by a transform",
    .details =
        "Points travel opposite to images: a registration's transform takes those of the fixed image to the\n"
        "moving one. For the other way give inverse_warp.nii.gz, or inverse:transform.tfm.\n"
        "The columns are x, y and z in LPS millimetres, or r, a and s, and perhaps a name.",
    .example = "mivox points atlas.csv subject.csv to_template/warp.nii.gz",
    .least_words = 3,
    .most_words = 3,
    .writes_files = true,
    .run = run,
};
