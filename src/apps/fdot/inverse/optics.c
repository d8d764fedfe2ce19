/* Refining the optics from how the excitation fades between the sources and the detectors.
 *
 * Each source's power and each detector's sensitivity are unknown, so only what varies beyond those counts.
 * Steady light shows the rate of decay, and hardly how it divides into absorption and scattering. */
#include <string.h>

#include "apps/fdot/forward/survey.h"
#include "apps/fdot/inverse/inverse.h"

enum { MOST_ROUNDS = 6, SWEEPS = 12 };

/* Of the logarithm of the rate. A smaller change is within the grid's own error, and a larger is no
 * refinement. */
#define LEAST_CHANGE 0.02
#define SETTLED 0.004
#define MOST_CHANGE 0.7
/* The rate goes with the root of mua times musp. Absorption is the less well known, so it takes this share.
 */
#define ABSORBED_SHARE 0.75
/* Of the excitation's logarithm: with less variation than this, the readings were normalised. */
#define LEAST_VARIATION 0.05
#define LEAST_CORRELATION 0.4

enum { MEASURED, MODELLED, DISTANCE, SERIES };

typedef struct refiner {
    mivox_fdot *model;
    const mv_measurement *readings;
    i64 count;
    double *series[SERIES], *light, *sums, *counts;
} refiner;

/* Takes out the mean of each source, and of each detector, in turn. */
static void centre(const refiner *self, double *values) {
    for (int sweep = 0; sweep < 2 * SWEEPS; sweep++) {
        const size_t points = (size_t)(sweep % 2 ? self->model->detectors.count : self->model->sources.count);
        memset(self->sums, 0, points * sizeof *self->sums);
        memset(self->counts, 0, points * sizeof *self->counts);
        for (i64 m = 0; m < self->count; m++) {
            const i32 point = sweep % 2 ? self->readings[m].detector : self->readings[m].source;
            self->sums[point] += values[m];
            self->counts[point]++;
        }
        for (size_t point = 0; point < points; point++)
            self->sums[point] /= fmax(self->counts[point], 1);
        for (i64 m = 0; m < self->count; m++)
            values[m] -= self->sums[sweep % 2 ? self->readings[m].detector : self->readings[m].source];
    }
}

static double product(const refiner *self, int a, int b) {
    double sum = 0;
    for (i64 m = 0; m < self->count; m++)
        sum += self->series[a][m] * self->series[b][m];
    return sum / (double)self->count;
}

static mivox_status note_light(mv_survey *survey, const void *shared) {
    MV_TRY(mv_make_fields(survey->model, &survey->light, survey->block, survey->fields));
    mv_survey_note(survey, MV_EXCITATION, 1, ((const refiner *)shared)->light);
    return MIVOX_OK;
}

/* False if some detector gets no light. */
static mivox_status model_excitation(const refiner *self, mv_arena *scratch, bool *is_lit) {
    mivox_fdot *model = self->model;
    const size_t pairs = (size_t)model->sources.count * (size_t)model->detectors.count;
    if (!model->predicted) {
        memset(self->light, 0, pairs * sizeof *self->light);
        MV_TRY(mv_run_survey(model, (mv_survey_plan){model->settings, 1, false, note_light, self}, scratch));
        mv_team_sum(model->context, self->light, pairs);
    }
    *is_lit = true;
    for (i64 m = 0; m < self->count; m++) {
        const double light =
            (model->predicted ? model->predicted
                              : self->light)[(i64)self->readings[m].source * model->detectors.count +
                                             self->readings[m].detector];
        *is_lit &= light > MV_LEAST_PREDICTED;
        self->series[MODELLED][m] = log(fmax(light, MV_LEAST_PREDICTED));
    }
    centre(self, self->series[MODELLED]);
    return MIVOX_OK;
}

mivox_status mv_fdot_set_decay(mivox_fdot *model, double factor) {
    const double change = factor / model->decay_factor;
    if (change == 1)
        return MIVOX_OK;
    mv_fdot_drop_fields(model);
    model->decay_factor = factor;
    return mv_body_scale_optics(model->context, &model->body, pow(change, 2 * ABSORBED_SHARE),
                                pow(change, 2 - 2 * ABSORBED_SHARE));
}

static mivox_status start(refiner *self, mv_arena *scratch) {
    const mivox_fdot *model = self->model;
    MV_TAKE(scratch, self->light, (i64)model->sources.count * model->detectors.count);
    MV_TAKE(scratch, self->sums, mv_max(model->sources.count, model->detectors.count));
    MV_TAKE(scratch, self->counts, mv_max(model->sources.count, model->detectors.count));
    for (int k = 0; k < SERIES; k++)
        MV_TAKE(scratch, self->series[k], self->count);
    for (i64 m = 0; m < self->count; m++) {
        const double *from = model->sources.places[self->readings[m].source],
                     *to = model->detectors.places[self->readings[m].detector];
        self->series[MEASURED][m] = log(self->readings[m].excitation);
        self->series[DISTANCE][m] =
            sqrt(pow(to[0] - from[0], 2) + pow(to[1] - from[1], 2) + pow(to[2] - from[2], 2));
    }
    centre(self, self->series[MEASURED]);
    centre(self, self->series[DISTANCE]);
    return MIVOX_OK;
}

mivox_status mv_refine_optics(mivox_fdot *model, const mv_measurement *readings, i64 count, bool may_change,
                              mv_arena *scratch) {
    refiner self = {model, readings, .count = count};
    MV_TRY(start(&self, scratch));
    const double variance = product(&self, MEASURED, MEASURED), spread = product(&self, DISTANCE, DISTANCE);
    if (!may_change || variance < LEAST_VARIATION * LEAST_VARIATION || !(spread > 0))
        MV_TRY(mv_fdot_set_decay(model, 1));
    if (variance < LEAST_VARIATION * LEAST_VARIATION || !(spread > 0))
        return MIVOX_OK;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool is_lit;
        MV_TRY(model_excitation(&self, scratch, &is_lit));
        const double own = product(&self, MODELLED, MODELLED), shared = product(&self, MEASURED, MODELLED);
        if (!is_lit)
            return mv_fdot_set_decay(model, 1);
        if (own > LEAST_VARIATION * LEAST_VARIATION && shared < LEAST_CORRELATION * sqrt(own * variance))
            return mv_fail(MIVOX_ERROR_DATA,
                           "the excitation does not fade with distance as light in this medium does: are the "
                           "readings in order, and the sources and detectors numbered as in their tables?");
        /* To first order, the light's logarithm falls by the rate times the distance. */
        const double slope = mv_mean_decay(model, MV_EXCITATION),
                     unexplained = fmax(variance - shared * shared / own, 0);
        const double step =
            (product(&self, MODELLED, DISTANCE) - product(&self, MEASURED, DISTANCE)) / (spread * slope);
        const double doubt = sqrt(unexplained / MV_INDEPENDENT_READINGS / spread) / slope,
                     total = log(model->decay_factor) + step;
        if (!may_change || !(fabs(step) > (round ? SETTLED : fmax(LEAST_CHANGE, 3 * doubt))))
            break;
        if (fabs(total) > MOST_CHANGE && round)
            return mv_fail(MIVOX_ERROR_DATA,
                           "the excitation fades over twice as %s as these optics say: check mua, musp and "
                           "the positions, or give --keep-optics",
                           total > 0 ? "fast" : "slowly");
        MV_TRY(mv_fdot_set_decay(model, model->decay_factor * exp(fmax(fmin(step, 0.4), -0.4))));
    }
    return MIVOX_OK;
}
