#include <stdio.h>
#include <string.h>

#include "command.h"

/* The flags before JSON describe the model. */
enum { LABELS, CYLINDER, SLAB, JSON = 21 };

static const flag flags[] = {
    [LABELS] = {"labels", "FILE", "the medium as a label volume, where 0 is air", false},
    [CYLINDER] = {"cylinder", "RxH", "the medium as a cylinder along z, with its base centred on the origin",
                  false},
    [SLAB] = {"slab", "XxYxZ", "the medium as a box, placed likewise", false},
    {"tissues", "FILE", "for labels: a table of label, mua, musp, and perhaps emission_mua and emission_musp",
     false},
    {"mua", "A", "absorption in 1/mm", false},
    {"musp", "S", "reduced scattering in 1/mm", false},
    {"emission-mua", "A", "absorption of the emitted light (default: mua)", false},
    {"emission-musp", "S", "reduced scattering of the emitted light (default: musp)", false},
    {"index", "N", "refractive index (default: the tissues' n, or 1.37)", false},
    {"robin", "A", "the wall's factor A (default: from the index)", false},
    {"voxel", "SIZE", "of the grid in mm, such as 1 (default) or 0.5x0.5x1", false},
    {"sources", "FILE", "a table of source, x, y, z", false},
    {"detectors", "FILE", "a table of detector, x, y, z", false},
    {"space", "NAME", "of the positions given: lps (default) or ras", false},
    {"stage", "N", "in place of those tables, a rotating stage with N angles", false},
    {"stage-step", "DEGREES", "from one angle to the next (default: a whole turn over N)", false},
    {"stage-axis", "NAME", "x, y or z (default)", false},
    {"stage-centre", "X,Y,Z", "the point of the axis that the laser aims at (default: the middle)", false},
    {"method", "NAME", "multigrid (default) or lattice", false},
    {"tolerance", "SHARE", "the change of every voxel's light at which a solve stops (default: 1e-3)", false},
    {"iterations", "N", "the most that a solve may take", false},
    [JSON] = {"json", NULL, "print the summary as JSON", false},
    {"fields", NULL, "forward: also write each source's light, as fluence.nii.gz", true},
    {"duration", "NS", "forward: also follow a pulse for this long, into transient.csv", true},
    {"gates", "N", "forward: how many times to cut that into (default: 100)", true},
    {"yield", "FILE", "simulate: an image of the yield in 1/mm, on any grid", true},
    {"spheres", "LIST", "simulate: X,Y,Z,RADIUS,YIELD, with / between several", true},
    {"noise", "PERCENT", "simulate: Gaussian noise on each reading (default: 0)", true},
    {"seed", "N", "simulate: picks the noise (default: 1)", true},
    {"camera", "WxH", "simulate: also take pictures of so many pixels", true},
    {"measurements", "FILE",
     "reconstruct: a table of source, detector, excitation, emission, and perhaps frame", true},
    {"solver", "NAME", "reconstruct: sparse (default) or art", true},
    {"sparsity", "SHARE", "reconstruct: raise it for noisy readings (default: 0.002)", true},
    {"sweeps", "N", "reconstruct: of ART (default: 30)", true},
    {"relaxation", "SHARE", "reconstruct: of ART (default: 0.5)", true},
    {"gain", "RATIO", "reconstruct: how much more sensitive the emission's channel is (default: 1)", true},
    {"excitation", "STACK", "reconstruct: in place of measurements, a picture for each source", true},
    {"emission", "STACK", "reconstruct: the same through the emission filter", true},
    {"dark", "FILE", "reconstruct: a dark frame to subtract", true},
    {"saturation", "VALUE", "reconstruct: leave out pixels this bright (default: the type's highest)", true},
    {"bin", "MM", "reconstruct: the side of a detector made of pixels (default: 2.5)", true},
    {"pixel", "MM", "camera: a pixel's size at the object", true},
    {"axis-pixel", "COL[,ROW]", "camera: where it sees the stage's centre (default: its middle)", true},
    {"camera-angle", "DEGREES", "camera: from the laser (default: 180)", true},
    {0},
};

typedef mivox_status (*task_fn)(mivox_fdot *model, const mivox_options *options);

static mivox_status describe_model(invocation *call, mivox_options *options) {
    for (int i = 0; i < JSON; i++)
        if (call->values[i])
            TRY(mivox_options_set(options, flags[i].name, call->values[i]));
    if (!call->values[LABELS])
        return MIVOX_OK;
    mivox_image *labels;
    TRY(read_input(call, call->values[LABELS], &labels));
    return mivox_options_set_image(options, "labels", labels);
}

static mivox_status print_summary(const invocation *call, const mivox_fdot *model) {
    char *text;
    TRY(mivox_fdot_describe(model, call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &text));
    if (call->speaks)
        print_and_free(text);
    else
        mivox_free(text);
    return MIVOX_OK;
}

/* Runs one task and saves it. If `measurements` is given, it gets that result and nothing is printed. */
static mivox_status perform(invocation *call, const mivox_options *medium, task_fn task,
                            const mivox_options *options, mivox_image **measurements) {
    mivox_fdot *model;
    TRY(mivox_fdot_create(call->context, medium, &model));
    mivox_status status = task(model, options);
    if (!status)
        status = mivox_fdot_save(model, call->words[1], NULL);
    if (!status)
        status = measurements ? mivox_fdot_result(model, "measurements", measurements)
                              : print_summary(call, model);
    mivox_fdot_destroy(model);
    return status;
}

static mivox_status set_all(mivox_options *options, const char *const *pairs) {
    for (; *pairs; pairs += 2)
        TRY(mivox_options_set(options, pairs[0], pairs[1]));
    return MIVOX_OK;
}

/* The measurements come from a finer grid, so that the reconstruction meets a model error as with real ones.
 */
static mivox_status demonstrate(invocation *call, mivox_options *medium, mivox_options *targets) {
    if (call->values[LABELS] || call->values[CYLINDER] || call->values[SLAB])
        return fail(MIVOX_ERROR_ARGUMENT,
                    "demo has its own medium: for another, use simulate and reconstruct");
    TRY(set_all(medium,
                (const char *[]){"cylinder", "15x50", "mua", "0.03", "musp", "1", "stage", "24", NULL}));
    TRY(describe_model(call, medium));
    TRY(mivox_options_set(medium, "voxel", "0.6"));
    TRY(set_all(targets,
                (const char *[]){"spheres", "-5,4,25,1.2,0.01/6,-3,26,1.2,0.01", "noise", "1", NULL}));
    mivox_image **measurements = image_slot(call);
    TRY(perform(call, medium, mivox_fdot_simulate, targets, measurements));
    TRY(mivox_options_set(medium, "voxel", "1"));
    TRY(describe_model(call, medium));
    TRY(mivox_options_set_image(call->options, "measurements", *measurements));
    return perform(call, medium, mivox_fdot_reconstruct, call->options, NULL);
}

static mivox_status dispatch(invocation *call, mivox_options *medium, mivox_options *spare) {
    static const char *const names[] = {"forward", "simulate", "reconstruct"};
    static const task_fn tasks[] = {mivox_fdot_forward, mivox_fdot_simulate, mivox_fdot_reconstruct};
    if (strcmp(call->words[0], "demo") == 0)
        return demonstrate(call, medium, spare);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(call->words[0], names[i]) == 0) {
            TRY(describe_model(call, medium));
            return perform(call, medium, tasks[i], call->options, NULL);
        }
    return fail(MIVOX_ERROR_ARGUMENT, "unknown task '%s': use forward, simulate, reconstruct or demo",
                call->words[0]);
}

static mivox_status run(invocation *call) {
    mivox_options *medium = NULL, *spare = NULL;
    mivox_status status = mivox_options_create(&medium);
    if (!status)
        status = mivox_options_create(&spare);
    if (!status)
        status = dispatch(call, medium, spare);
    mivox_options_destroy(medium);
    mivox_options_destroy(spare);
    return status;
}

const command fdot_command = {
    .name = "fdot",
    .usage = "forward|simulate|reconstruct|demo OUTDIR",
    .summary = "Fluorescence tomography: model light in tissue, and find fluorophores",
    .details =
        "forward gives each detector's reading of each source. simulate gives the measurements of a known\n"
        "yield, and reconstruct the yield from measurements. demo does both, for two targets in a cylinder.\n"
        "The input flags, such as --spacing, apply to --labels.",
    .example = "mivox fdot reconstruct out --cylinder 15x50 --mua 0.03 --musp 1 \\\n"
               "    --sources s.csv --detectors d.csv --measurements m.csv",
    .least_words = 2,
    .most_words = 2,
    .reads_images = true,
    .shares_work = true,
    .uses_devices = true,
    .flags = flags,
    .run = run,
};
