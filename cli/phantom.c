#include <string.h>

#include "command.h"

static mivox_status run(invocation *call) {
    if (strcmp(call->words[0], "head") != 0)
        return fail(MIVOX_ERROR_ARGUMENT, "unknown phantom '%s': use head", call->words[0]);
    mivox_image **image = image_slot(call);
    TRY(mivox_check_output(call->words[1]));
    TRY(mivox_phantom_head(call->context, call->options, image));
    return mivox_write(call->context, *image, call->words[1], NULL);
}

static const flag flags[] = {
    {"size", "XxYxZ", "voxels, such as 240 (default), 512x512x160, or 256x256 for one slice", true},
    {"noise", "PERCENT", "of white matter's brightness (default: 7)", true},
    {"seed", "N", "picks the noise (default: 1)", true},
    {0},
};

const command phantom_command = {
    .name = "phantom",
    .usage = "head OUT",
    .summary = "Generate a test image",
    .details = "head is a noisy T1-weighted MR scan, 240 mm along each axis.",
    .example = "mivox phantom head head.nii.gz --size 256",
    .least_words = 2,
    .most_words = 2,
    .flags = flags,
    .run = run,
};
