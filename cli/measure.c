#include "command.h"

static const flag flags[] = {
    {"labels", "FILE", "a mask, labels, a DICOM SEG or RTSTRUCT: one row for each label but 0", true},
    {"names", "FILE", "the labels' names: a CSV, or FreeSurfer's or ITK-SNAP's table", true},
    {"texture", NULL, "add the grey-level co-occurrence features", true},
    {"radiomics", NULL, "add PyRadiomics' 107 features", true},
    {"bin-width", "WIDTH", "of the grey levels for --radiomics (default 25)", true},
    {"levels", "N", "how many grey levels there are instead, and for --texture (default 32)", true},
    {"list", "FILE", "a text file with more inputs, one a line", true},
    {0},
};

static mivox_status run(invocation *call) {
    char *csv;
    const mivox_status status =
        mivox_measure_files(call->context, (const char *const *)call->words, (size_t)call->word_count,
                            call->read_options, call->options, &csv);
    print_table(call, csv);
    return status;
}

const command measure_command = {
    .name = "measure",
    .usage = "IN...",
    .summary = "Print volume, statistics and position as CSV, for each label",
    .details =
        "Many inputs give one table, and a bad one does not stop the others. In the name of the labels,\n"
        "{folder}, {subfolder} and {name} stand for each input's, as in batch.",
    .example = "mivox measure sub-*/ct.nii.gz --labels {folder}/organs.nii.gz --radiomics",
    .most_words = -1,
    .reads_images = true,
    .shares_work = true,
    .uses_devices = true,
    .flags = flags,
    .run = run,
};
