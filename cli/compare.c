#include "command.h"

static const flag flags[] = {
    {"tolerance", "LENGTH", "how far apart surfaces may be for the surface Dice (default 2mm)", true},
    {"names", "FILE", "the labels' names: a CSV, or FreeSurfer's or ITK-SNAP's table", true},
    {"list", "FILE", "a text file with more results, one a line", true},
    {0},
};

static mivox_status run(invocation *call) {
    char *csv;
    const int results = call->word_count - 1;
    const mivox_status status =
        mivox_compare_files(call->context, (const char *const *)call->words, (size_t)results,
                            call->words[results], call->read_options, call->options, &csv);
    print_table(call, csv);
    return status;
}

const command compare_command = {
    .name = "compare",
    .usage = "RESULT... REFERENCE",
    .summary = "Print Dice and surface distances as CSV, for each label",
    .details =
        "A label that one side lacks has a Dice of 0 and distances of inf. Many results give one table.\n"
        "In the reference's name, {folder}, {subfolder} and {name} stand for each result's, as in batch.",
    .example = "mivox compare predicted/*.nii.gz truth/{name}.nii.gz --tolerance 1.5mm",
    .least_words = 1,
    .most_words = -1,
    .reads_images = true,
    .shares_work = true,
    .uses_devices = true,
    .flags = flags,
    .run = run,
};
