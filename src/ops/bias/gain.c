/* It minimises the entropy of the corrected values' logarithms (Mangin 2000; Likar et al. 2001) under a
 * Gaussian prior on the gain, by L-BFGS. The prior is what keeps the fit from flattening anatomy. */
#include "ops/bias/gain.h"

#include <math.h>
#include <string.h>

#include "core/numbers.h"

enum {
    K = MV_COSINES,
    TERMS = MV_GAIN_TERMS,
    BINS = 1024,
    BINS_A_WIDTH = 3,
    REACH = 4 * BINS_A_WIDTH,
    REMEMBERED = 6,
    STEPS = 12
};

/* The histogram is smoothed less and less: these are shares of a value. */
static const double window_widths[] = {0.06, 0.03, 0.015};
#define USUAL_LOG_GAIN 0.2
/* Neighbouring voxels are no independent evidence, so all of them count as this many. */
#define EVIDENCE 1000.0
/* About the entropy's second derivative by a coefficient. */
#define CURVATURE 60.0

typedef f32 cosine_row __attribute__((vector_size(K * sizeof(f32)), aligned(sizeof(f32)), may_alias));

typedef struct fitter {
    const mv_lattice *lattice;
    int count, rows;
    int *row_ends, *columns;
    f32 *logarithms, *places, *cosines[3], *row_terms;
    double lowest, width; /* of the histogram, and of its window */
    double stiffness[TERMS],
        scale[TERMS]; /* the prior's, and of the unknowns, which makes all about as steep */
} fitter;

void mv_gain_cosines(const mv_gain *gain, int axis, double voxel, f32 cosines[K]) {
    const double share = gain->length[axis] > 0 ? (voxel - gain->first[axis]) / gain->length[axis] : 0;
    for (int k = 0; k < K; k++)
        cosines[k] = k ? (f32)(M_SQRT2 * cos(M_PI * k * fmin(fmax(share, 0), 1))) : 1;
}

void mv_gain_rows(const double *coefficients, const f32 *along_y, int rows, const f32 *along_z, int planes,
                  f32 *out) {
    for (int z = 0; z < planes; z++, along_z += K) {
        f32 plane[K * K] = {0};
        for (int k = 0; k < K; k++)
            for (int i = 0; i < K * K; i++)
                plane[i] += along_z[k] * (f32)coefficients[k * K * K + i];
        for (int y = 0; y < rows; y++, out += K) {
            cosine_row sum = {0};
            for (ptrdiff_t k = 0; k < K; k++)
                sum += along_y[(ptrdiff_t)y * K + k] * *(cosine_row *)(plane + k * K);
            *(cosine_row *)out = sum;
        }
    }
}

/* The transpose of that. */
static void gather_rows(const fitter *self, double *gradient) {
    const cosine_row *terms = (const cosine_row *)self->row_terms;
    memset(gradient, 0, TERMS * sizeof *gradient);
    for (int z = 0; z < self->lattice->count[2]; z++) {
        f32 plane[K * K] = {0};
        for (int y = 0; y < self->lattice->count[1]; y++, terms++)
            for (ptrdiff_t k = 0; k < K; k++)
                *(cosine_row *)(plane + k * K) += self->cosines[1][(ptrdiff_t)y * K + k] * *terms;
        for (int k = 0; k < K; k++)
            for (int i = 0; i < K * K; i++)
                gradient[k * K * K + i] += self->cosines[2][z * K + k] * plane[i];
    }
}

/* Each sample's place in the histogram, once it is corrected. */
static void place_samples(const fitter *self, const double *coefficients) {
    const f32 scale = (f32)(BINS_A_WIDTH / self->width), lowest = (f32)self->lowest;
    mv_gain_rows(coefficients, self->cosines[1], self->lattice->count[1], self->cosines[2],
                 self->lattice->count[2], self->row_terms);
    for (int row = 0, i = 0; row < self->rows; row++)
        for (; i < self->row_ends[row]; i++) {
            const cosine_row terms =
                ((cosine_row *)self->row_terms)[row] * ((cosine_row *)self->cosines[0])[self->columns[i]];
            const f32 sum = ((terms[0] + terms[4]) + (terms[1] + terms[5])) +
                            ((terms[2] + terms[6]) + (terms[3] + terms[7]));
            const f32 place = (self->logarithms[i] - sum - lowest) * scale;
            self->places[i] = place > REACH ? (place < BINS - REACH - 2 ? place : BINS - REACH - 2) : REACH;
        }
}

static void blur(const f32 *window, const f32 *in, f32 *out) {
    memset(out, 0, BINS * sizeof *out);
    for (int k = -REACH; k <= REACH; k++)
        for (int bin = (int)mv_max(-k, 0), end = (int)mv_min(BINS - k, BINS); bin < end; bin++)
            out[bin] += window[REACH + k] * in[bin + k];
}

/* Gives the entropy. `pulls` becomes minus its derivative by a sample's place, between each bin and the next.
 */
static double find_entropy(const fitter *self, f32 *pulls) {
    f32 counts[BINS] = {0}, density[BINS], window[2 * REACH + 1];
    for (int k = -REACH; k <= REACH; k++)
        window[REACH + k] = expf(-0.5F * (f32)(k * k) / (BINS_A_WIDTH * BINS_A_WIDTH)) /
                            (BINS_A_WIDTH * sqrtf(2 * (f32)M_PI) * (f32)self->count);
    for (int i = 0; i < self->count; i++) {
        const int bin = (int)self->places[i];
        counts[bin] += 1 - (self->places[i] - (f32)bin);
        counts[bin + 1] += self->places[i] - (f32)bin;
    }
    blur(window, counts, density);
    double entropy = 0;
    for (int bin = 0; bin < BINS; bin++) {
        counts[bin] = density[bin] > 0 ? logf(density[bin]) : 0;
        entropy -= density[bin] * counts[bin];
    }
    blur(window, counts, pulls);
    for (int bin = 0; bin < BINS - 1; bin++)
        pulls[bin] = pulls[bin + 1] - pulls[bin];
    return entropy;
}

static double evaluate(const fitter *self, const double *unknowns, double *gradient) {
    double coefficients[TERMS];
    f32 pulls[BINS];
    for (int k = 0; k < TERMS; k++)
        coefficients[k] = unknowns[k] * self->scale[k];
    place_samples(self, coefficients);
    double cost = find_entropy(self, pulls);
    for (int row = 0, i = 0; row < self->rows; row++) {
        cosine_row sum = {0};
        for (; i < self->row_ends[row]; i++)
            sum += pulls[(int)self->places[i]] * ((cosine_row *)self->cosines[0])[self->columns[i]];
        ((cosine_row *)self->row_terms)[row] = sum;
    }
    gather_rows(self, gradient);
    for (int k = 0; k < TERMS; k++) {
        cost += self->stiffness[k] * coefficients[k] * coefficients[k] / 2;
        gradient[k] = (gradient[k] * BINS_A_WIDTH / self->width + self->stiffness[k] * coefficients[k]) *
                      self->scale[k];
    }
    return cost;
}

static double dot(const double *a, const double *b) {
    double sums[4] = {0};
    for (int k = 0; k < TERMS; k += 4)
        for (int lane = 0; lane < 4; lane++)
            sums[lane] += a[k + lane] * b[k + lane];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void add_scaled(double *to, double share, const double *from) {
    for (int k = 0; k < TERMS; k++)
        to[k] += share * from[k];
}

typedef struct memory {
    int count;
    double steps[REMEMBERED][TERMS], changes[REMEMBERED][TERMS];
} memory;

/* Nocedal's two loops. */
static void find_direction(const memory *past, const double *gradient, double *direction) {
    const int oldest = (int)mv_max(past->count - REMEMBERED, 0);
    double shares[REMEMBERED], curvatures[REMEMBERED], scale = 1;
    memcpy(direction, gradient, TERMS * sizeof *direction);
    for (int age = past->count - 1; age >= oldest; age--) {
        const int i = age % REMEMBERED;
        curvatures[i] = dot(past->steps[i], past->changes[i]);
        shares[i] = dot(past->steps[i], direction) / curvatures[i];
        add_scaled(direction, -shares[i], past->changes[i]);
        scale = age == past->count - 1 ? curvatures[i] / dot(past->changes[i], past->changes[i]) : scale;
    }
    for (int k = 0; k < TERMS; k++)
        direction[k] *= scale;
    for (int age = oldest; age < past->count; age++) {
        const int i = age % REMEMBERED;
        add_scaled(direction, shares[i] - dot(past->changes[i], direction) / curvatures[i], past->steps[i]);
    }
}

static void descend(const fitter *self, memory *past, double *unknowns) {
    double gradient[TERMS], direction[TERMS], tried[TERMS], next[TERMS],
        cost = evaluate(self, unknowns, gradient), length = 1;
    past->count = 0;
    for (int turn = 0; turn < STEPS; turn++) {
        find_direction(past, gradient, direction);
        memcpy(tried, unknowns, sizeof tried);
        add_scaled(tried, -length, direction);
        const double found = evaluate(self, tried, next);
        if (!(found < cost)) {
            length /= 3;
            continue;
        }
        add_scaled(gradient, -1, next);
        for (int k = 0; k < TERMS; k++)
            direction[k] = unknowns[k] - tried[k];
        if (dot(direction, gradient) > 0) {
            memcpy(past->steps[past->count % REMEMBERED], direction, sizeof direction);
            memcpy(past->changes[past->count++ % REMEMBERED], gradient, sizeof gradient);
        }
        memcpy(unknowns, tried, sizeof tried);
        memcpy(gradient, next, sizeof next);
        cost = found;
        length = 1;
    }
}

/* The prior's variance falls with a term's wavenumber, as a Matérn spectrum does. */
static void set_prior(fitter *self, const mv_gain *gain) {
    double total = 0;
    for (int term = 1; term < TERMS; term++) {
        double waves = 1;
        for (int axis = 0, rest = term; axis < 3; axis++, rest /= K)
            waves += rest % K ? pow(M_PI * (rest % K) * gain->widths[axis] / gain->length[axis], 2) : 0;
        total += self->scale[term] = isfinite(waves) ? 1 / (waves * waves * waves) : 0;
    }
    for (int term = 1; term < TERMS; term++)
        if (self->scale[term] > 0) {
            self->stiffness[term] = total / (EVIDENCE * USUAL_LOG_GAIN * USUAL_LOG_GAIN * self->scale[term]);
            self->scale[term] = 1 / sqrt(self->stiffness[term] + CURVATURE);
        }
}

mivox_status mv_fit_gain(mv_scope *host, const mv_lattice *lattice, const f32 *values, mv_gain *gain) {
    const int *counts = lattice->count;
    fitter self = {lattice, .rows = counts[1] * counts[2]};
    const size_t most = (size_t)self.rows * (size_t)counts[0];
    self.row_ends = mv_scope_alloc(host, (size_t)self.rows * sizeof(int)).host;
    self.row_terms = mv_scope_alloc(host, (size_t)self.rows * sizeof(cosine_row)).host;
    self.columns = mv_scope_alloc(host, most * sizeof(int)).host;
    self.logarithms = mv_scope_alloc(host, most * sizeof(f32)).host;
    self.places = mv_scope_alloc(host, most * sizeof(f32)).host;
    for (int axis = 0; axis < 3; axis++)
        self.cosines[axis] = mv_scope_alloc(host, (size_t)counts[axis] * sizeof(cosine_row)).host;
    memory *past = mv_scope_alloc(host, sizeof *past).host;
    MV_TRY(mv_scope_status(host));
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < counts[axis]; i++)
            mv_gain_cosines(gain, axis, mv_lattice_voxel(lattice, axis, i),
                            self.cosines[axis] + (ptrdiff_t)i * K);
    double middle = 0, before = 0, after = 0, unknowns[TERMS] = {0};
    for (int row = 0; row < self.rows; self.row_ends[row++] = self.count)
        for (int x = 0; x < counts[0]; x++, values++)
            if (*values > 0) {
                self.columns[self.count] = x;
                middle += self.logarithms[self.count++] = logf(*values);
            }
    set_prior(&self, gain);
    for (size_t round = 0; round < MV_COUNT(window_widths); round++) {
        self.width = window_widths[round];
        self.lowest = middle / self.count - 0.5 * BINS * self.width / BINS_A_WIDTH;
        descend(&self, past, unknowns);
    }
    for (int k = 0; k < TERMS; k++)
        gain->coefficients[k] = unknowns[k] * self.scale[k];
    self.width = window_widths[0]; /* so that only wild values are clipped */
    self.lowest = middle / self.count - 0.5 * BINS * self.width / BINS_A_WIDTH;
    place_samples(&self, gain->coefficients);
    for (int i = 0; i < self.count; i++) {
        if (self.places[i] <= REACH || self.places[i] >= BINS - REACH - 2)
            continue;
        before += expf(self.logarithms[i] - (f32)(middle / self.count));
        after += expf((self.places[i] - 0.5F * BINS) * (f32)(self.width / BINS_A_WIDTH));
    }
    gain->coefficients[0] = before > 0 ? log(after / before) : 0; /* the mean stays */
    return MIVOX_OK;
}
