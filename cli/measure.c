#include "command.h"

enum { LABELS };

static const flag flags[] = {
    [LABELS] = {"labels", "FILE", "a mask, labels, a DICOM SEG or RTSTRUCT: one row for each label but 0",
                false},
    {"texture", NULL, "add the grey-level co-occurrence features", true},
    {"levels", "N", "how many grey levels they tell apart (default 32)", true},
    {0},
};

static mivox_status run(invocation *call) {
    mivox_image *image, *labels;
    char *csv;
    TRY(read_input(call, call->words[0], &image));
    if (call->values[LABELS]) {
        TRY(read_partner(call, call->values[LABELS], &labels));
        TRY(mivox_options_set_image(call->options, "labels", labels));
    }
    TRY(mivox_measure(call->context, image, call->options, &csv));
    print_and_free(csv);
    return MIVOX_OK;
}

const command measure_command = {
    .name = "measure",
    .usage = "IN",
    .summary = "Print volume, statistics and position as CSV, for each label",
    .example = "mivox measure ct.nii.gz --labels organs.nii.gz --texture",
    .least_words = 1,
    .most_words = 1,
    .reads_images = true,
    .uses_devices = true,
    .flags = flags,
    .run = run,
};
