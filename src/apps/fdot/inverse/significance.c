/* Which parts of a solution the readings really call for.
 *
 * Each target, the yield that belongs to none, and each kind of stray light is one column, whose size is
 * fitted by least squares. That also undoes the sparse solver's shrinking. The weakest is dropped until all
 * that remain stand out. */
#include <string.h>

#include "apps/fdot/inverse/inverse.h"
#include "apps/fdot/light/algebra.h"
#include "core/matrix.h"

/* In standard deviations. */
#define LEAST_TARGET 5.0
#define LEAST_FAINT 8.0
#define LEAST_STRAY 2.0
/* The grid's own error, as a share of the readings. */
#define LEAST_MISFIT 0.005
#define GRID_DOUBT 0.1 /* and in a place, in voxels */
/* A target whose place is less sure than this lies where the detectors cannot see. */
#define BLIND_MM 3.0
#define FAINT 0.3 /* of the strongest target */
/* An amount goes with the scattering, whose share in a change of the decay is not known. */
#define OPTICS_DOUBT 0.7
/* Nor does the decay show a scattering that is off one way and an absorption the other. */
#define SCATTERING_DOUBT 0.05

enum { TARGET_COLUMNS = 4 }; /* itself, and its change with a shift along each axis */

typedef struct assessor {
    const mivox_fdot *model;
    mv_fdot_frame *frame;
    i64 length;
    int count, first_stray; /* columns: the targets', the rest, and then the stray light's */
    f32 *columns, *data;    /* weighted, and of unit length */
    double *norms, *gram, *inverse, *sizes, *pulls, whole;
    bool *is_used;
    /* A bundle is the readings of one source, or of one detector. Its gain may have drifted between the two
     * colours, which moves them all alike. These are the products of its ratios with each column and the
     * data, and with themselves. */
    double *bundles[2], *lengths[2];
    double noise, drifts[2]; /* variances: along any one direction of the readings, and of the gains */
} assessor;

static mivox_status group_cells(const mv_body *body, const mv_fdot_frame *frame, const u8 *owners,
                                mv_arena *scratch, mv_cell_groups *groups) {
    i32 *lit, count = 0;
    MV_TAKE(scratch, lit, body->count);
    for (i32 cell = 0; cell < body->count; cell++)
        if (frame->amounts[cell] > 0)
            lit[count++] = cell;
    MV_TRY(mv_cell_groups_start(groups, 7 * (i64)count, TARGET_COLUMNS * frame->target_count + 1, scratch));
    for (int column = 0; column <= TARGET_COLUMNS * frame->target_count;
         column++, mv_cell_groups_close(groups))
        for (const i32 *cell = lit; cell < lit + count; cell++) {
            const int axis = column % TARGET_COLUMNS - 1;
            if (mv_min(owners[*cell], frame->target_count) != column / TARGET_COLUMNS)
                continue;
            const double amount = frame->amounts[*cell] / frame->largest;
            if (axis < 0)
                mv_cell_groups_add(groups, *cell, amount);
            for (int up = 0; up < 2 && axis >= 0; up++)
                mv_cell_groups_add(groups, mv_cells(body)[*cell].next[2 * axis + up],
                                   (up - 0.5) * amount / body->grid.spacing[axis]);
        }
    return MIVOX_OK;
}

static mivox_status make_columns(assessor *self, const f32 *overlaps, mv_arena *scratch) {
    const mv_fdot_frame *frame = self->frame;
    __typeof__(mv_dot_product_base) *dot = MV_SIMD_PICK(mv_dot_product);
    const i64 count = self->count, places = mv_weight_count(self->model);
    MV_TAKE(scratch, self->columns, (count + 1) * self->length);
    MV_TAKE(scratch, self->gram, 2 * count * count + 3 * count);
    MV_TAKE(scratch, self->is_used, count);
    self->data = self->columns + count * self->length;
    self->inverse = self->gram + count * count;
    self->norms = self->inverse + count * count;
    self->sizes = self->norms + count;
    self->pulls = self->sizes + count;
    for (i64 m = 0; m < frame->count; m++) {
        const mv_measurement *reading = &frame->readings[m];
        const double weight = mv_reading_weight(frame, reading),
                     gain = weight / mv_predicted(self->model, reading);
        const i64 place = mv_weight_place(self->model, reading);
        self->data[m] = (f32)(weight * (reading->ratio - reading->control - reading->drift) / frame->largest);
        self->whole += pow(weight * reading->ratio / frame->largest, 2);
        for (int k = 0; k < count; k++)
            self->columns[k * self->length + m] =
                (f32)(k < self->first_stray
                          ? gain * overlaps[k * places + place]
                          : weight * mv_stray_ratio(self->model, frame, k - self->first_stray, reading));
    }
    for (i64 k = 0; k < count; k++) {
        f32 *column = self->columns + k * self->length;
        self->norms[k] = sqrt(dot(column, column, self->length));
        for (i64 m = 0; m < frame->count && self->norms[k] > 0; m++)
            column[m] = (f32)(column[m] / self->norms[k]);
        self->pulls[k] = dot(column, self->data, self->length);
        for (i64 other = 0; other <= k; other++)
            self->gram[k * count + other] = self->gram[other * count + k] =
                dot(column, self->columns + other * self->length, self->length);
    }
    return MIVOX_OK;
}

static i64 bundle_count(const assessor *self, int side) {
    return side ? self->model->detectors.count : self->model->sources.count;
}

static mivox_status make_bundles(assessor *self, mv_arena *scratch) {
    const mv_fdot_frame *frame = self->frame;
    for (int side = 0; side < 2; side++) {
        const i64 count = bundle_count(self, side);
        MV_TAKE(scratch, self->bundles[side], (self->count + 1) * count);
        MV_TAKE(scratch, self->lengths[side], count);
        for (i64 m = 0; m < frame->count; m++) {
            const mv_measurement *reading = &frame->readings[m];
            const i64 own = side ? reading->detector : reading->source;
            const double ratio =
                reading->is_wild ? 0 : mv_reading_weight(frame, reading) * reading->fitted / frame->largest;
            self->lengths[side][own] += ratio * ratio;
            for (i64 k = 0; k <= self->count; k++)
                self->bundles[side][own * (self->count + 1) + k] +=
                    ratio * self->columns[k * self->length + m];
        }
    }
    return MIVOX_OK;
}

/* The variance of the bundles' gains, from what the fit leaves along them beyond its share of the noise. */
static double drift_of(const assessor *self, int side, double missed) {
    double along = 0, total = 0;
    for (i64 own = 0; own < bundle_count(self, side); own++) {
        const double *products = self->bundles[side] + own * (self->count + 1),
                     length = self->lengths[side][own];
        double left = products[self->count];
        for (i64 k = 0; k < self->count; k++)
            left -= self->sizes[k] * products[k];
        along += length > 0 ? left * left / length - missed / (double)self->frame->count : 0;
        along += side ? 0 : length * pow(self->frame->drifts[own], 2);
        total += length;
    }
    return along > 0 ? along / total : 0;
}

/* Inverts the Gram matrix of the chosen columns. The ridge is above the floats' rounding. */
static void invert(const assessor *self, const bool *chosen) {
    const i64 n = self->count;
    double *a = self->inverse;
    for (i64 i = 0; i < n * n; i++)
        a[i] = chosen[i / n] && chosen[i % n] ? self->gram[i] + (i / n == i % n) * 1e-6 : 0;
    mv_invert_in_place(a, n);
}

/* Fits the used columns, and finds the noise. */
static void fit(assessor *self) {
    invert(self, self->is_used);
    double missed = MV_SIMD_PICK(mv_dot_product)(self->data, self->data, self->length);
    for (i64 k = 0; k < self->count; k++) {
        self->sizes[k] = 0;
        for (i64 other = 0; other < self->count; other++)
            self->sizes[k] += self->inverse[k * self->count + other] * self->pulls[other];
        missed -= self->sizes[k] * self->pulls[k];
    }
    self->noise = fmax(missed, LEAST_MISFIT * LEAST_MISFIT * self->whole) /
                  fmin(MV_INDEPENDENT_READINGS, (double)self->frame->count);
    for (int side = 0; side < 2; side++)
        self->drifts[side] = drift_of(self, side, missed);
}

static double deviation_of(const assessor *self, i64 column) {
    const double *row = self->inverse + column * self->count;
    double variance = self->noise * row[column];
    for (int side = 0; side < 2; side++)
        for (i64 own = 0; own < bundle_count(self, side) && self->drifts[side] > 0; own++) {
            double moved = 0;
            for (i64 k = 0; k < self->count; k++)
                moved += row[k] * self->bundles[side][own * (self->count + 1) + k];
            variance += self->drifts[side] * moved * moved;
        }
    return sqrt(variance);
}

static void drop_weak(assessor *self) {
    for (;;) {
        fit(self);
        int weakest = -1;
        double least = 1;
        for (int k = 0; k < self->count; k++) {
            const bool is_stray = k >= self->first_stray;
            const double size = is_stray && mv_stray_may_be_negative(self->frame, k - self->first_stray)
                                    ? fabs(self->sizes[k])
                                    : self->sizes[k];
            const double strength =
                self->is_used[k] ? size / deviation_of(self, k) / (is_stray ? LEAST_STRAY : LEAST_TARGET) : 1;
            weakest = strength < least ? k : weakest;
            least = fmin(least, strength);
        }
        if (weakest < 0)
            return;
        self->is_used[weakest] = false;
    }
}

/* With the targets from `first` up to `end` free to move, sets their uncertainties. */
static void find_uncertainties(const assessor *self, int first, int end) {
    bool chosen[TARGET_COLUMNS * MV_MOST_TARGETS + 1 + MV_MOST_STRAYS] = {0};
    for (int k = 0; k < self->count; k++)
        chosen[k] = k >= self->first_stray ? self->is_used[k]
                                           : k / TARGET_COLUMNS >= first && k / TARGET_COLUMNS < end &&
                                                 self->is_used[k - k % TARGET_COLUMNS] && self->norms[k] > 0;
    invert(self, chosen);
    for (i64 t = first; t < end; t++) {
        mv_target *target = &self->frame->targets[t];
        const i64 own = TARGET_COLUMNS * t;
        double variance = 0;
        for (i64 k = own + 1; k < own + TARGET_COLUMNS; k++)
            variance += chosen[k] ? pow(deviation_of(self, k) / self->norms[k], 2) : 0;
        target->position_sd = hypot(sqrt(variance) * self->norms[own] / self->sizes[own],
                                    GRID_DOUBT * self->model->body.coarsest_side);
        const double of_optics = hypot(OPTICS_DOUBT * log(self->model->decay_factor),
                                       self->frame->trusts_optics ? 0 : SCATTERING_DOUBT) *
                                 self->sizes[own];
        target->amount_sd = hypot(deviation_of(self, own), of_optics) / self->norms[own] * target->amount;
    }
}

static double scale_of(const assessor *self, i64 column) {
    return self->is_used[column] ? self->sizes[column] / self->norms[column] : 0;
}

/* A faint target can stand in for a strong one's error of place. Gives the weakest such one, or -1. */
static int find_echo(const assessor *self) {
    const mv_fdot_frame *frame = self->frame;
    double strongest = 0, least = LEAST_FAINT;
    int echo = -1;
    for (i64 t = 0; t < frame->target_count; t++)
        strongest = fmax(strongest, frame->targets[t].amount * scale_of(self, TARGET_COLUMNS * t));
    for (i64 t = 0, own = 0; t < frame->target_count; t++, own += TARGET_COLUMNS)
        if (self->is_used[own] && frame->targets[t].amount * scale_of(self, own) < FAINT * strongest &&
            self->sizes[own] < least * deviation_of(self, own)) {
            least = self->sizes[own] / deviation_of(self, own);
            echo = (int)t;
        }
    return echo;
}

static int find_blindest(const assessor *self) {
    int blindest = -1;
    double most = BLIND_MM;
    for (int t = 0; t < self->frame->target_count; t++)
        if (self->is_used[(ptrdiff_t)TARGET_COLUMNS * t] && self->frame->targets[t].position_sd > most) {
            blindest = t;
            most = self->frame->targets[t].position_sd;
        }
    return blindest;
}

/* Leaves the uncertainties of the targets that remain. One goes if it is unsure with the others held in
 * place. Those that are unsure only together stay, as the readings call for one or the other. */
static void settle(assessor *self) {
    for (;;) {
        drop_weak(self);
        for (int t = 0; t < self->frame->target_count; t++)
            if (self->is_used[(ptrdiff_t)TARGET_COLUMNS * t])
                find_uncertainties(self, t, t + 1);
        int dropped = find_blindest(self);
        self->frame->has_unseen |= dropped >= 0;
        if (dropped < 0) {
            find_uncertainties(self, 0, self->frame->target_count);
            dropped = find_echo(self);
        }
        if (dropped < 0) {
            self->frame->has_unseen |= find_blindest(self) >= 0;
            return;
        }
        self->is_used[(ptrdiff_t)TARGET_COLUMNS * dropped] = false;
    }
}

static void conclude(const assessor *self, const u8 *owners) {
    mv_fdot_frame *frame = self->frame;
    for (i32 cell = 0; cell < self->model->body.count; cell++)
        if (frame->amounts[cell] > 0)
            frame->amounts[cell] *=
                scale_of(self, TARGET_COLUMNS * mv_min(owners[cell], frame->target_count));
    for (int kind = 0; kind < frame->stray_count; kind++)
        frame->stray[kind] = scale_of(self, self->first_stray + kind) * frame->largest;
    for (i64 m = 0; m < frame->count; m++) {
        double sum = 0;
        for (i64 k = 0; k < self->count; k++)
            sum += self->sizes[k] * self->columns[k * self->length + m];
        frame->readings[m].fitted =
            frame->readings[m].is_wild
                ? NAN
                : frame->readings[m].control + frame->readings[m].drift +
                      sum * frame->largest / mv_reading_weight(frame, &frame->readings[m]);
    }
    int kept = 0;
    for (i64 t = 0; t < frame->target_count; t++) {
        const double scale = scale_of(self, TARGET_COLUMNS * t);
        frame->targets[t].amount *= scale;
        frame->targets[t].peak *= scale;
        if (scale > 0)
            frame->targets[kept++] = frame->targets[t];
    }
    frame->target_count = kept;
    mv_sort_targets(frame);
}

mivox_status mv_keep_significant(mivox_fdot *model, mv_fdot_frame *frame, mv_arena *scratch) {
    u8 *owners;
    f32 *overlaps;
    mv_cell_groups groups;
    MV_TAKE(scratch, owners, model->body.count);
    MV_TRY(mv_find_targets(&model->body, frame, owners, scratch));
    MV_TRY(group_cells(&model->body, frame, owners, scratch, &groups));
    MV_TAKE(scratch, overlaps, groups.count * mv_weight_count(model));
    MV_TRY(mv_jacobian_overlap(model, &groups, overlaps, scratch));
    assessor self = {model, frame, mv_round_up(frame->count, MV_ALGEBRA_STEP),
                     groups.count + frame->stray_count, .first_stray = groups.count};
    MV_TRY(make_columns(&self, overlaps, scratch));
    MV_TRY(make_bundles(&self, scratch));
    for (int k = 0; k < self.count; k++)
        self.is_used[k] = self.norms[k] > 0 && (k >= self.first_stray || k % TARGET_COLUMNS == 0);
    settle(&self);
    conclude(&self, owners);
    return MIVOX_OK;
}
