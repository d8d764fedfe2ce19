/* Whether what the search found is a retina. The search gives its best lines for any picture at all. */
#include <math.h>
#include <stdlib.h>

#include "apps/oct/oct.h"

#define UNUSABLE_BELOW 0.15
#define WIDEST_SHADOW_UM 400
#define NARROWEST_RETURN_UM 1000
#define GLARING_UM 80

/* 0 at `bad` and beyond, 1 at `good` and beyond. */
static double grade(double value, double bad, double good) {
    return fmin(fmax((value - bad) / (good - bad), 0), 1);
}

/* Of the levels that are not missing, or `otherwise`. */
static double median_level(const i32 *levels, int count, double otherwise) {
    enum { BINS = 1024 };
    int histogram[BINS] = {0}, total = 0, level = 0;
    for (int n = 0; n < count; n++)
        if (levels[n] >= 0) {
            histogram[mv_min(levels[n], BINS - 1)]++;
            total++;
        }
    for (int below = histogram[0]; 2 * below < total;)
        below += histogram[++level];
    return total ? level : otherwise;
}

static double level_near(const i32 *levels, int count, int node, double otherwise) {
    int sum = 0, total = 0;
    for (i64 n = mv_max(node - 2, 0); n < mv_min(node + 3, count); n++)
        if (levels[n] >= 0) {
            sum += levels[n];
            total++;
        }
    return total ? (double)sum / total : otherwise;
}

/* Gives every narrow stretch of nodes the state `around`. */
static void close_stretches(const mv_oct_plan *plan, bool *present, bool around) {
    for (int start = 0, end; start < plan->nodes; start = end + 1) {
        for (end = start; end < plan->nodes && present[end] != around;)
            end++;
        for (int n = start;
             n < end && end - start < plan->nodes && (end - start) * plan->node_um <= WIDEST_SHADOW_UM; n++)
            present[n] = around;
    }
}

/* Where the retina has left the picture, the search goes on in the choroid or the vitreous, and may find a
 * disc there. So a stretch that is in view counts only if it holds much retina. */
static void drop_strays(const mv_oct_plan *plan, const i32 *gaps, bool *in_view) {
    for (int start = 0, end; start < plan->nodes; start = end + 1) {
        int retina = 0;
        for (end = start; end < plan->nodes && in_view[end]; end++)
            retina += gaps[end] == MV_NO_GAP;
        const bool is_stray = retina * plan->node_um < NARROWEST_RETURN_UM && 3 * (end - start) < plan->nodes;
        for (int n = start; n < end && is_stray; n++)
            in_view[n] = false;
    }
}

/* The mean distance in micrometres of a line from its own chord, over a third of a millimetre. */
static double roughness(const mv_oct_plan *plan, const i32 *line, const bool *present) {
    const int reach = (int)mv_max(160 / plan->node_um, 1);
    double sum = 0;
    int count = 0;
    for (int n = reach; n < plan->nodes - reach; n++)
        if (present[n - reach] && present[n + reach]) {
            sum += abs(line[n - reach] + line[n + reach] - 2 * line[n]) / 2.0;
            count++;
        }
    return count ? sum / count * 256 / plan->per_um : 0;
}

mv_oct_quality mv_oct_judge(const mv_oct_plan *plan, const i32 *tracks, int bscan, u8 *gaps) {
    const int nodes = plan->nodes;
#define TRACK(name) (tracks + mv_oct_track_start(plan, name, bscan))
    const double clear = median_level(TRACK(MV_VITREOUS), nodes, TRACK(MV_FRAME_LEVELS)[0]);
    const double contrast = fmax(median_level(TRACK(MV_PIGMENT), nodes, 0) - clear, 0);
    int layered = 0, shown = 0, explained = 0;
    double thickness = 0;
    bool present[MV_OCT_MOST_NODES] = {0}, is_layered[MV_OCT_MOST_NODES] = {0};
    for (int n = 0; n < nodes; n++) {
        const double vitreous = level_near(TRACK(MV_VITREOUS), nodes, n, clear);
        const double pigment = level_near(TRACK(MV_PIGMENT), nodes, n, 0);
        const double surface = level_near(TRACK(MV_BELOW_SURFACE), nodes, n, 0) - vitreous;
        present[n] =
            pigment - clear > contrast / 5 || (surface > contrast / 5 && pigment - clear > contrast / 12);
        is_layered[n] = surface > contrast / 10 &&
                        pigment - level_near(TRACK(MV_ABOVE_EZ), nodes, n, 0) > contrast / 8 &&
                        pigment - level_near(TRACK(MV_CHOROID), nodes, n, 0) > contrast / 12;
    }
    /* Lines carry on under a vessel's shadow, but not across a wide gap. */
    close_stretches(plan, present, true);
    bool in_view[MV_OCT_MOST_NODES];
    for (int n = 0; n < nodes; n++) {
        /* A black vitreous cannot be told from padding. */
        in_view[n] =
            TRACK(MV_CHOROID)[n] >= 0 && (TRACK(MV_VITREOUS)[n] >= 0 || TRACK(MV_FRAME_LEVELS)[0] < 8) &&
            TRACK(MV_ILM)[n] > MV_OCT_SUBPIXELS && TRACK(MV_BM)[n] < (plan->height - 1) * MV_OCT_SUBPIXELS;
        in_view[n] |= TRACK(MV_GAP)[n] != MV_NO_GAP;
    }
    drop_strays(plan, TRACK(MV_GAP), in_view);
    for (int n = 0; n < nodes; n++)
        present[n] = in_view[n] && (present[n] || TRACK(MV_GAP)[n] != MV_NO_GAP);
    /* A scrap amid what is unseen is other tissue. */
    close_stretches(plan, present, false);
    for (int n = 0; n < nodes; n++) {
        gaps[n] = !in_view[n] || (!present[n] && !TRACK(MV_GAP)[n]) ? MV_UNSEEN : (u8)TRACK(MV_GAP)[n];
        present[n] = gaps[n] == MV_NO_GAP;
        shown += present[n];
        explained += in_view[n] && TRACK(MV_GAP)[n] != MV_NO_GAP;
        layered += present[n] && is_layered[n];
        thickness += present[n] * (TRACK(MV_BM)[n] - TRACK(MV_ILM)[n]) * 256.0 / plan->per_um;
    }
    mv_oct_quality quality = {.contrast = 16 * contrast / fmax(median_level(TRACK(MV_SPECKLE), nodes, 0), 16),
                              .layered = (double)layered / nodes};
    /* Light scatters back from the choroid, and not from the vitreous. */
    const double upright =
        (median_level(TRACK(MV_CHOROID), nodes, clear + contrast) - clear) / fmax(contrast, 1);
    /* Tissue starts at once at the ILM, and fades slowly below the choroid. */
    double lopsided = 0;
    for (int n = 0; n < nodes; n++)
        lopsided += present[n] * TRACK(MV_LOPSIDED)[n] / fmax(shown, 1);
    const int white_um = TRACK(MV_FRAME_LEVELS)[MV_WHITE_DEPTH];
    const bool is_glaring = white_um > GLARING_UM && contrast > 24;
    const double nuclei = median_level(TRACK(MV_ABOVE_EZ), nodes, 0);

    const struct {
        double grade;
        const char *doubt;
    } tests[] = {
        {fmin(grade(contrast, 4, 24), grade(quality.contrast, 0.3, 2.5)), "weak signal"},
        {fmin(grade(lopsided, -8, 6), grade(upright, -0.1, 0.02)), "upside down"},
        {grade((double)layered / fmax(shown, 1), 0.3, 0.9), "no retinal layers"},
        {grade(roughness(plan, TRACK(MV_BM), present), 16, 4), "irregular outer boundary"},
        {grade(thickness / fmax(shown, 1), 1000, 650), "too thick for a retina"},
        {grade(shown / fmax(nodes - explained, nodes / 4.0), 0.05, 0.95), "partly missing"},
        /* Once even the nuclei are nearly white, the bright bands have spread over their neighbours. */
        {is_glaring ? fmin(grade(nuclei, 195, 165), grade(white_um, 280, 240)) : 1, "too bright"},
    };
#undef TRACK
    size_t worst = 0;
    quality.likeness = 1;
    for (size_t i = 0; i < MV_COUNT(tests); i++) {
        quality.likeness *= tests[i].grade;
        worst = tests[i].grade < tests[worst].grade ? i : worst;
    }
    quality.usable = quality.likeness >= UNUSABLE_BELOW;
    /* Saturation fails the other tests too, and is the cause. */
    quality.flaw = is_glaring ? "too bright" : tests[worst].doubt;
    return quality;
}

void mv_oct_weigh_bscan(mivox_oct *oct, i64 bscan) {
    mv_oct_quality *quality = &oct->quality[bscan];
    i64 hundredths = 0, count = 0;
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++) {
        const f32 *doubts = mv_oct_uncertainty(oct, boundary, bscan);
        for (i64 x = 0; x < oct->size[0]; x++) {
            hundredths += (i32)(doubts[x] > 0 ? 100 * doubts[x] + 0.5f : 0);
            count += doubts[x] >= 0;
        }
    }
    quality->uncertainty = count ? (double)hundredths / (double)(100 * count) : NAN;
    const double relative = count ? quality->uncertainty * oct->um[1] / MV_DOUBTFUL_UM : 0;
    quality->score = fmin(quality->likeness, 1 / (1 + relative * relative));
    quality->doubt = quality->likeness < MV_DOUBTFUL_BELOW ? quality->flaw
                     : quality->score < MV_DOUBTFUL_BELOW  ? "uncertain lines"
                                                           : "";
}

int mv_oct_usable_count(const mivox_oct *oct) {
    int count = 0;
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++)
        count += oct->quality[bscan].usable;
    return count;
}

int mv_oct_doubtful_count(const mivox_oct *oct) {
    int count = 0;
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++)
        count += oct->quality[bscan].score < MV_DOUBTFUL_BELOW;
    return count;
}
