#include "command.h"

enum { OUT, JSON, FIRST_BATCH_FLAG, BATCH_FLAGS = 3 };

static const flag flags[] = {
    [OUT] = {"out", "DIR", "for many moving images: a folder for each, and cohort.csv, go here", false},
    [JSON] = {"json", NULL, "print the summary as JSON", false},
    {"list", "FILE", "with --out: a text file with more moving images, one a line", true},
    {"jobs", "N", "with --out: how many images are in hand at once", true},
    {"redo", NULL, "with --out: make again what an earlier run finished", true},
    {"model", "NAME", "rigid, affine or deformable (default)", true},
    {"fixed-mask", "FILE", "the part of the fixed image to match", true},
    {"moving-mask", "FILE", "the part of the moving image to match", true},
    {"atlas", "FILE", "labels of the fixed image, to bring to the moving one as atlas.nii.gz", true},
    {"initial", "FILE", "a linear transform to start from, or identity (default: search)", true},
    {"smoothness", "NUMBER", "how stiff a warp is, from 0.25 to 8 (default 1)", true},
    {"least-agreement", "NUMBER", "fail if the edges agree by less than this (default 0.1)", true},
    {0},
};

static mivox_status save(invocation *call, const mivox_registration *registration) {
    mivox_options *options;
    TRY(mivox_options_create(&options));
    mivox_status status = mivox_options_set(options, "title", last_part(call->words[1]));
    if (!status)
        status = mivox_registration_save(call->context, registration, call->words[2], options);
    mivox_options_destroy(options);
    TRY(status);
    char *summary;
    TRY(mivox_registration_describe(registration, call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &summary));
    print_and_free(summary);
    return MIVOX_OK;
}

static mivox_status run(invocation *call) {
    if (call->values[OUT] && call->values[JSON])
        return fail(MIVOX_ERROR_ARGUMENT,
                    "--json is for one pair; with --out, each folder has a summary.json");
    if (call->values[OUT])
        return mivox_register_batch(call->context, call->words[0], (const char *const *)call->words + 1,
                                    (size_t)call->word_count - 1, call->values[OUT], call->read_options,
                                    call->options);
    for (int i = FIRST_BATCH_FLAG; i < FIRST_BATCH_FLAG + BATCH_FLAGS; i++)
        if (call->values[i])
            return fail(MIVOX_ERROR_ARGUMENT, "--%s needs --out DIR", flags[i].name);
    if (call->word_count != 3 || call->in_team)
        return fail(
            MIVOX_ERROR_ARGUMENT,
            "give FIXED MOVING OUTDIR for one pair, or FIXED --out DIR MOVING... for many and under MPI");
    mivox_image *fixed, *moving;
    mivox_registration *registration;
    TRY(mivox_declare_input(call->words[0]));
    TRY(mivox_declare_input(call->words[1]));
    TRY(mivox_registration_declare(call->words[2], call->options));
    TRY(read_input(call, call->words[0], &fixed));
    TRY(read_input(call, call->words[1], &moving));
    TRY(mivox_register(call->context, fixed, moving, call->options, &registration));
    const mivox_status status = save(call, registration);
    mivox_registration_destroy(registration);
    return status;
}

const command register_command = {
    .name = "register",
    .usage = "FIXED MOVING OUTDIR | FIXED --out DIR MOVING...",
    .summary = "Find the transform that lays one image on another",
    .details =
        "Writes the moved image, the transform and report.html. It finds its own start, within or across\n"
        "modalities, and exits with 1 if the images do not match.",
    .example = "mivox register template.nii.gz t1.nii.gz to_template",
    .least_words = 1,
    .most_words = -1,
    .reads_images = true,
    .shares_work = true,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
