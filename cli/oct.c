#include "command.h"

enum { OUT, JSON, FIRST_BATCH_FLAG, BATCH_FLAGS = 3 };

static const flag flags[] = {
    [OUT] = {"out", "DIR", "for many scans: a folder for each, and cohort.csv, go here", false},
    [JSON] = {"json", NULL, "print the summary as JSON", false},
    {"list", "FILE", "with --out: a text file with more inputs, one a line", true},
    {"jobs", "N", "with --out: how many scans are in hand at once", true},
    {"redo", NULL, "with --out: make again what an earlier run finished", true},
    {"eye", "SIDE", "left or right, if the file does not say", true},
    {"first-column", "SIDE", "left (default) or right on a picture of the fundus, if the file does not say",
     true},
    {"first-bscan", "SIDE", "inferior or superior, if the file does not say", true},
    {"pattern", "NAME", "raster (default), circle or radial, if the file does not say", true},
    {"centre", "COLUMN,BSCAN", "of the ETDRS grid, counted from 0 (default: the fovea)", true},
    {"intensity", "KIND", "linear or display (default: judged from the values)", true},
    {"layers", "FILE", "corrected lines, as in layers.csv, or `scanner` for those in the scan's file", true},
    {0},
};

static mivox_status save(invocation *call, const mivox_oct *oct) {
    mivox_options *options;
    TRY(mivox_options_create(&options));
    mivox_status status = mivox_options_set(options, "title", last_part(call->words[0]));
    if (!status)
        status = mivox_oct_save(call->context, oct, call->words[1], options);
    mivox_options_destroy(options);
    TRY(status);
    char *summary;
    TRY(mivox_oct_describe(call->context, oct, call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &summary));
    print_and_free(summary);
    return MIVOX_OK;
}

static mivox_status run(invocation *call) {
    /* Exported pictures often have coloured marks on them. */
    TRY(mivox_options_set(call->read_options, "grey", "1"));
    if (call->values[OUT] && call->values[JSON])
        return fail(MIVOX_ERROR_ARGUMENT,
                    "--json is for one scan; with --out, each folder has a summary.json");
    if (call->values[OUT])
        return mivox_oct_batch(call->context, (const char *const *)call->words, (size_t)call->word_count,
                               call->values[OUT], call->read_options, call->options);
    for (int i = FIRST_BATCH_FLAG; i < FIRST_BATCH_FLAG + BATCH_FLAGS; i++)
        if (call->values[i])
            return fail(MIVOX_ERROR_ARGUMENT, "--%s needs --out DIR", flags[i].name);
    if (call->word_count != 2 || call->in_team)
        return fail(MIVOX_ERROR_ARGUMENT,
                    "give IN OUTDIR for one scan, or --out DIR IN... for many and under MPI");
    mivox_image *scan;
    mivox_oct *oct;
    TRY(mivox_declare_input(call->words[0]));
    TRY(mivox_oct_declare(call->words[1]));
    TRY(read_input(call, call->words[0], &scan));
    TRY(mivox_oct_segment(call->context, scan, call->options, &oct));
    const mivox_status status = save(call, oct);
    mivox_oct_destroy(oct);
    return status;
}

const command oct_command = {
    .name = "oct",
    .usage = "IN OUTDIR | --out DIR IN...",
    .summary = "Find the retina's layers and fluid in an OCT scan",
    .details =
        "Writes the boundaries and their uncertainty, fluid, thickness maps, sector means and report.html.\n"
        "x runs along the B-scan, y is depth with the vitreous at the top, and z counts B-scans.",
    .example = "mivox oct bscans/ results --spacing 11.7x3.9x47um --eye left --first-bscan inferior",
    .most_words = -1,
    .reads_images = true,
    .shares_work = true,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
