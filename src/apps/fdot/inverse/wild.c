/* Wild readings: a hot pixel, a dead fibre, an excitation that is all noise. A few would ruin the fit. */
#include <math.h>
#include <stdlib.h>

#include "apps/fdot/inverse/inverse.h"

/* A wild reading misses by more than a model does, as a share of it, and by more than the noise, in median
 * misses. Where many do, the model is wrong and not they. */
#define LEAST_SHARE 0.3
#define LEAST_MEDIANS 12.0
#define MOST_WILD 0.1

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double weighted_miss(const mv_fdot_frame *frame, const mv_measurement *reading) {
    return reading->is_wild ? 0 : mv_reading_weight(frame, reading) * fabs(reading->ratio - reading->fitted);
}

static bool is_far(const mv_fdot_frame *frame, const mv_measurement *reading, double noise) {
    return weighted_miss(frame, reading) > noise &&
           fabs(reading->ratio - reading->fitted) >
               LEAST_SHARE * (fmax(reading->ratio, reading->fitted) + MV_NOISE_FLOOR * frame->largest);
}

mivox_status mv_mark_wild(mv_fdot_frame *frame, mv_arena *scratch, i64 *marked) {
    mv_measurement *readings = frame->readings;
    i64 far = 0, wild = 0;
    *marked = 0;
    for (i64 m = 0; m < frame->count; m++)
        far += is_far(frame, &readings[m], 0);
    if (!far)
        return MIVOX_OK;
    double *misses;
    MV_TAKE(scratch, misses, frame->count);
    for (i64 m = 0; m < frame->count; m++)
        misses[m] = weighted_miss(frame, &readings[m]);
    qsort(misses, (size_t)frame->count, sizeof *misses, rising);
    const double noise = LEAST_MEDIANS * misses[frame->count / 2];
    for (i64 m = 0; m < frame->count; m++)
        wild += readings[m].is_wild || is_far(frame, &readings[m], noise);
    for (i64 m = 0; m < frame->count && (double)wild <= MOST_WILD * (double)frame->count; m++)
        if (is_far(frame, &readings[m], noise)) {
            readings[m].is_wild = true;
            ++*marked;
        }
    return MIVOX_OK;
}
