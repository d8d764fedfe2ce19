#include <string.h>
#include <strings.h>

#include "command.h"

enum { OVERLAY, COMPARE, NAMES };

static const flag flags[] = {
    [OVERLAY] = {"overlay", "FILE", "a mask, labels or a map to draw over the image", false},
    [COMPARE] = {"compare", "FILE", "a second image, drawn below with the same planes and window", false},
    [NAMES] = {"names", "FILE", "the labels' names and colours: a CSV, or FreeSurfer's or ITK-SNAP's table",
               false},
    {"plane", "NAME", "all (default), axial, coronal or sagittal", true},
    {"projection", "KIND", "max, mean or min through the whole volume, in place of slices", true},
    {"window", "RANGE", "auto (default), full, LOW,HIGH, 1%,99%, or for CT brain, soft, lung or bone", true},
    {"at", "X,Y,Z", "the point that the planes pass through, in mm (default: the middle, or the overlay)",
     true},
    {"space", "NAME", "of --at: lps (default) or ras", true},
    {"voxel", "I,J,K", "that point as a voxel, counted from 0", true},
    {"volume", "N", "which volume of a 4D image, counted from 0", true},
    {"colours", "MAP", "grey (default), viridis, inferno, diverging or labels", true},
    {"overlay-style", "NAME", "labels (default for whole numbers), outline or heat", true},
    {"overlay-window", "RANGE", "the range of a heat overlay (default: 0,100%)", true},
    {"opacity", "SHARE", "of the overlay, from 0 to 1", true},
    {"panel-size", "PIXELS", "the longest side of a panel (default: about 512)", true},
    {"nearest", NULL, "show voxels as blocks, with no interpolation", true},
    {"bare", NULL, "leave out margins, letters and scales", true},
    {0},
};

static mivox_status run(invocation *call) {
    const char *output = call->words[1], *ending = strrchr(output, '.');
    if (!ending || strcasecmp(ending, ".png") != 0)
        return fail(MIVOX_ERROR_ARGUMENT, "the picture is a PNG file, so %s must end with .png", output);
    mivox_image *image, *partner;
    TRY(mivox_declare_output(output));
    TRY(read_input(call, call->words[0], &image));
    mivox_image *labels = image;
    for (int which = OVERLAY; which <= COMPARE; which++)
        if (call->values[which]) {
            TRY((which == OVERLAY ? read_partner : read_input)(call, call->values[which], &partner));
            TRY(mivox_options_set_image(call->options, flags[which].name, partner));
            labels = which == OVERLAY ? partner : labels;
        }
    if (call->values[NAMES])
        TRY(mivox_read_label_names(labels, call->values[NAMES]));
    if (call->values[COMPARE]) {
        TRY(mivox_options_set(call->options, "title", last_part(call->words[0])));
        TRY(mivox_options_set(call->options, "compare-title", last_part(call->values[COMPARE])));
    }
    void *png;
    size_t size;
    TRY(mivox_view(call->context, image, call->options, &png, &size));
    const mivox_status status = mivox_write_bytes(output, png, size);
    mivox_free(png);
    return status;
}

const command view_command = {
    .name = "view",
    .usage = "IN OUT.png",
    .summary = "Draw three planes or projections, in true proportions",
    .details = "The patient's left is on the right, as radiologists show it.",
    .example = "mivox view ct.nii.gz ct.png --window lung --overlay airway.nii.gz",
    .least_words = 2,
    .most_words = 2,
    .reads_images = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
