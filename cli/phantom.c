#include <string.h>

#include "command.h"

enum { TRUTH };

static const flag flags[] = {
    [TRUTH] = {"truth", "FILE", "retina: also write the true boundaries, as an image", false},
    {"size", "XxYxZ", "voxels (default: 240 for head, 512x496x49 for retina); XxY for one slice", true},
    {"seed", "N", "picks the noise, and the retina's anatomy (default: 1)", true},
    {"noise", "PERCENT", "head: of white matter's brightness (default: 7)", true},
    {"pattern", "NAME", "retina: raster (default) or circle", true},
    {"condition", "NAME", "retina: healthy (default), oedema, drusen, detachment, hole, disc or traction",
     true},
    {"averages", "N", "retina: frames averaged into each B-scan (default: 9)", true},
    {"display", "NAME", "retina: root (default) or log brightness, or fluid for its true labels", true},
    {"gain", "FACTOR", "retina: on the brightness, which saturates (default: 1)", true},
    {"tilt", "DEGREES", "retina: its slope (default: 0)", true},
    {"padding", "COLOUR", "retina: none (default), white or black wedges", true},
    {"icons", NULL, "retina: burn a scale bar and a logo into the picture", true},
    {0},
};

static mivox_status run(invocation *call) {
    const bool retina = strcmp(call->words[0], "retina") == 0;
    const char *truth_path = call->values[TRUTH];
    if (!retina && strcmp(call->words[0], "head") != 0)
        return fail(MIVOX_ERROR_ARGUMENT, "unknown phantom '%s': use head or retina", call->words[0]);
    if (!retina && truth_path)
        return fail(MIVOX_ERROR_ARGUMENT, "--truth is for the retina");
    mivox_image **image = image_slot(call), **truth = image_slot(call);
    TRY(mivox_declare_image(call->context, call->words[1], NULL, NULL));
    if (truth_path)
        TRY(mivox_declare_image(call->context, truth_path, NULL, NULL));
    TRY(retina ? mivox_phantom_retina(call->context, call->options, image, truth)
               : mivox_phantom_head(call->context, call->options, image));
    if (truth_path)
        TRY(mivox_write(call->context, *truth, truth_path, NULL));
    return mivox_write(call->context, *image, call->words[1], NULL);
}

const command phantom_command = {
    .name = "phantom",
    .usage = "head|retina OUT",
    .summary = "Generate a test image",
    .details = "head is a noisy T1-weighted MR scan, 240 mm along each axis.\n"
               "retina is an OCT scan of a right eye, 6 mm across, from its inferior B-scan up.",
    .example = "mivox phantom head head.nii.gz --size 256",
    .least_words = 2,
    .most_words = 2,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
