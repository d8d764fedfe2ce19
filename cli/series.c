#include "command.h"

enum { JSON, OUT, FORMAT, COMPRESSION };

static const flag flags[] = {
    [JSON] = {"json", NULL, "list them as JSON", false},
    [OUT] = {"out", "DIR", "convert them, each to a file named by its number", false},
    [FORMAT] = {"format", "ENDING", "of those files (default nii.gz)", true},
    [COMPRESSION] = {"compression", "LEVEL", "0 (none), 1 (fastest) to 9 (smallest)", true},
    {0},
};

static mivox_status run(invocation *call) {
    if (call->values[OUT] ? call->values[JSON] != NULL : call->values[FORMAT] || call->values[COMPRESSION])
        return fail(MIVOX_ERROR_ARGUMENT, "--json is for listing, and --format and --compression need --out");
    if (call->values[OUT])
        return mivox_convert_series(call->context, call->words[0], call->values[OUT], call->read_options,
                                    call->options);
    char *text;
    TRY(mivox_list_series(call->context, call->words[0], call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN,
                          &text));
    print_and_free(text);
    return MIVOX_OK;
}

const command series_command = {
    .name = "series",
    .usage = "FOLDER",
    .summary = "List the DICOM series in a folder, or convert them",
    .details = "With --out, --series may name several, as in --series 3,5. Without it all are converted.",
    .example = "mivox series study/ --out nifti",
    .least_words = 1,
    .most_words = 1,
    .reads_images = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
