/* The depth of a pixel, for a scan that does not say. The search needs one roughly, and the retina is a
 * ruler. */
#include <math.h>
#include <stdlib.h>

#include "apps/oct/oct.h"

/* A fifth of a scan is thinner than this, and oedema seldom reaches that part. */
#define THIN_RETINA_UM 268.0
#define SPECTRALIS_UM 3.87

typedef struct trial {
    double um, implied_um;
    double merit; /* from 0 to 1 */
} trial;

static int compare(const void *a, const void *b) {
    return mv_compare_numbers(*(const f32 *)a, *(const f32 *)b);
}

static mivox_status try_scale(mivox_context *context, mivox_oct *bscan, double um, trial *tried) {
    *tried = (trial){bscan->um[1] = fmin(fmax(um, MV_OCT_SHALLOWEST_UM), MV_OCT_DEEPEST_UM), NAN, 0};
    MV_TRY(mv_oct_find_lines(context, bscan));
    f32 *rows = bscan->uncertainty; /* which a trial does not need */
    size_t count = 0;
    for (i64 x = 0; x < bscan->size[0]; x++)
        count += isfinite(rows[count] = (f32)mv_oct_rows(bscan, MV_TOTAL, 0, x));
    if (!count)
        return MIVOX_OK;
    qsort(rows, count, sizeof *rows, compare);
    tried->implied_um = THIN_RETINA_UM / fmax(rows[count / 5], 1);
    const double misfit = log(tried->implied_um / tried->um);
    tried->merit = bscan->quality->score * (double)count / (double)bscan->size[0] / (1 + 4 * misfit * misfit);
    return MIVOX_OK;
}

/* Keeps a scale at which the retina has nearly its usual thickness, or else moves to the one that it implies.
 */
static mivox_status settle_scale(mivox_context *context, mivox_oct *bscan, double um, trial *best) {
    for (int round = 0; round < 3; round++) {
        trial tried;
        MV_TRY(try_scale(context, bscan, um, &tried));
        if (tried.merit > best->merit)
            *best = tried;
        if (!(fabs(log(tried.implied_um / tried.um)) > 0.12))
            break;
        um = tried.implied_um;
    }
    return MIVOX_OK;
}

mivox_status mv_oct_guess_scale(mivox_context *context, mivox_oct *oct) {
    enum { SPECTRALIS_ROWS = 496 };
    const i64 rows = oct->size[1];
    oct->um[1] = rows > 640 ? fmax(2000 / (double)rows, 1) : SPECTRALIS_UM;
    if (rows == SPECTRALIS_ROWS)
        return MIVOX_OK;
    mivox_oct bscan = {.size = {oct->size[0], rows, 1}, .um = {oct->um[0]}, .pattern = oct->pattern};
    const mivox_geometry geometry = mv_geometry(2, oct->size[0], rows, 1);
    bscan.pixels = oct->pixels + oct->size[2] / 2 * rows * oct->size[0];
    MV_TRY(mivox_image_wrap(MIVOX_U8, &geometry, (void *)bscan.pixels, NULL, NULL, &bscan.grey));
    /* A small picture may be cropped, or shrunk. */
    const double starts[] = {oct->um[1], 2 * oct->um[1], 4 * oct->um[1], oct->um[1] / 2};
    trial best = {oct->um[1], NAN, 0};
    mivox_status status = MIVOX_OK;
    for (size_t i = 0; !status && i < MV_COUNT(starts) && best.merit < 0.6; i++)
        if (i == 0 || (starts[i] * (double)rows > 400 && starts[i] * (double)rows < 4000))
            status = settle_scale(context, &bscan, starts[i], &best);
    oct->um[1] = best.um;
    mv_oct_free_lines(&bscan);
    mivox_image_release(bscan.grey);
    return status;
}
