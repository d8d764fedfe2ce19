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
    {"background", "YIELD", "simulate: a uniform yield in all tissue, in 1/mm", true},
    {"leakage", "SHARE", "simulate: how much of the excitation passes the emission filter", true},
    {"noise", "PERCENT", "simulate: Gaussian noise on each reading (default: 0)", true},
    {"seed", "N", "simulate: picks the noise (default: 1)", true},
    {"camera", "WxH", "simulate: also take pictures of so many pixels", true},
    {"measurements", "FILE",
     "reconstruct: a table of source, detector, excitation, emission, and perhaps frame", true},
    {"control", "FILE", "reconstruct: such a table of the body with no fluorophore, to subtract", true},
    {"keep-optics", NULL, "reconstruct: do not refine mua and musp from the excitation", true},
    {"no-background", NULL, "reconstruct: fit neither a background nor leakage", true},
    {"calibration", "YIELD", "reconstruct: the yield of 1 uM of the dye in 1/mm, to give concentrations",
     true},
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

_Static_assert(sizeof flags / sizeof *flags <= MOST_FLAGS, "an invocation holds every flag");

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

/* What a run makes, to be destroyed at its end. The demo has a second model, which simulates. */
typedef struct belongings {
    mivox_options *medium, *truth;
    mivox_fdot *model, *simulation;
} belongings;

static mivox_status perform(invocation *call, belongings *own, const char *name, task_fn task) {
    TRY(describe_model(call, own->medium));
    TRY(mivox_fdot_create(call->context, own->medium, &own->model));
    TRY(mivox_fdot_declare(own->model, name, call->options, call->words[1]));
    TRY(task(own->model, call->options));
    if (own->simulation)
        TRY(mivox_fdot_save(own->simulation, call->words[1], NULL));
    TRY(mivox_fdot_save(own->model, call->words[1], NULL));
    if (!call->speaks)
        return MIVOX_OK;
    char *summary;
    TRY(mivox_fdot_describe(own->model, call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &summary));
    print_and_free(summary);
    return MIVOX_OK;
}

static mivox_status set_all(mivox_options *options, const char *const *pairs) {
    for (; *pairs; pairs += 2)
        TRY(mivox_options_set(options, pairs[0], pairs[1]));
    return MIVOX_OK;
}

/* The measurements come from a finer grid, so the reconstruction meets a model error as with real ones. */
static mivox_status demonstrate(invocation *call, belongings *own) {
    static const char *const medium[] = {"cylinder", "15x50", "mua", "0.03", "musp",
                                         "1",        "stage", "24",  NULL};
    static const char *const truth[] = {"spheres", "-5,4,25,1.2,0.01/6,-3,26,1.2,0.01", "noise", "1", NULL};
    if (call->values[LABELS] || call->values[CYLINDER] || call->values[SLAB])
        return fail(MIVOX_ERROR_ARGUMENT,
                    "demo has its own medium: for another, use simulate and reconstruct");
    TRY(set_all(own->medium, medium));
    TRY(describe_model(call, own->medium));
    TRY(mivox_options_set(own->medium, "voxel", "0.6"));
    TRY(mivox_fdot_create(call->context, own->medium, &own->simulation));
    TRY(mivox_fdot_declare(own->simulation, "simulate", NULL, call->words[1]));
    TRY(mivox_fdot_declare(own->simulation, "reconstruct", NULL, call->words[1]));
    TRY(mivox_options_create(&own->truth));
    TRY(set_all(own->truth, truth));
    TRY(mivox_fdot_simulate(own->simulation, own->truth));
    mivox_image **measurements = image_slot(call);
    TRY(mivox_fdot_result(own->simulation, "measurements", measurements));
    TRY(mivox_options_set_image(call->options, "measurements", *measurements));
    TRY(mivox_options_set(own->medium, "voxel", "1"));
    return perform(call, own, "reconstruct", mivox_fdot_reconstruct);
}

static mivox_status dispatch(invocation *call, belongings *own) {
    static const char *const names[] = {"forward", "simulate", "reconstruct"};
    static const task_fn tasks[] = {mivox_fdot_forward, mivox_fdot_simulate, mivox_fdot_reconstruct};
    TRY(mivox_options_create(&own->medium));
    for (int i = 0; flags[i].name; i++) /* so that a clash with a result is found before the work */
        if (call->values[i] && flags[i].value &&
            (strcmp(flags[i].value, "FILE") == 0 || strcmp(flags[i].value, "STACK") == 0))
            TRY(mivox_declare_input(call->values[i]));
    if (strcmp(call->words[0], "demo") == 0)
        return demonstrate(call, own);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(call->words[0], names[i]) == 0)
            return perform(call, own, names[i], tasks[i]);
    return fail(MIVOX_ERROR_ARGUMENT, "unknown task '%s': use forward, simulate, reconstruct or demo",
                call->words[0]);
}

static mivox_status run(invocation *call) {
    belongings own = {0};
    const mivox_status status = dispatch(call, &own);
    mivox_fdot_destroy(own.model);
    mivox_fdot_destroy(own.simulation);
    mivox_options_destroy(own.medium);
    mivox_options_destroy(own.truth);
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
    .writes_files = true,
    .flags = flags,
    .run = run,
};
