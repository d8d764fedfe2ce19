/* The depth-weighted sparse solver. Over z >= 0 it minimises
 *
 *   |Bz - b|^2 / 2 + penalty * sum z + ridge |z|^2 / 2
 *
 * where b is the weighted ratios and B the weighted Jacobian with columns of unit length. Each kind of stray
 * light is one more column, which goes by a negative number among the cells. So is a drift of each source's
 * power between the two colours, up or down, which would otherwise be taken for yield beneath that source.
 *
 * Few cells end up lit. So each round finds the cells that would help most, with one pass over the fields,
 * and then solves exactly over those and the ones lit so far. */
#include <math.h>
#include <string.h>

#include "apps/fdot/inverse/inverse.h"
#include "apps/fdot/inverse/nnls.h"
#include "apps/fdot/light/algebra.h"
#include "core/memory.h"
#include "core/parallel.h"

/* Close targets part only under a slight ridge, and a large one is spiky under it. So the ridge grows with
 * the number of cells that the first solution spreads over. */
#define LEAST_RIDGE 3e-5
#define MOST_RIDGE 4e-4
#define COMPACT_CELLS 12
#define BLIND 1e-3      /* of the longest column; weighting shorter ones up would only magnify noise */
#define SETTLED 1e-3    /* of the penalty */
#define NOISE_SLOPE 6   /* in deviations: pure noise has none steeper */
#define NOISE_PENALTY 3 /* likewise: under a lower penalty the noise lights cells */
/* Times the penalty. A dark level would else stand in for the ends of a long target, which cost more. */
#define DARK_PRICE 1.2
#define DRIFT_PRICE 2.0
#define SLIGHT_DARK 0.04 /* of the readings */
#define LEAST_FILLED 0.25f

enum { PEAKS = 24, DRIFTS = 6, MOST_RISES = 3, MOST_ROUNDS = MV_HISTORY };
_Static_assert(PEAKS + DRIFTS + 2 * MV_MOST_STRAYS <= MV_MOST_GATHERED, "a round has room for them all");

typedef struct solver {
    mivox_fdot *model;
    mv_fdot_frame *frame;
    i64 length;           /* of a column, padded */
    f32 *data, *residual; /* b, and b - Bz */
    f32 *gains;           /* each reading's weight over its predicted excitation */
    i32 (*lanes)[2];      /* where its two fields are among the gathered ones */
    i64 *places;          /* and where its weight goes */
    f32 *weights, *slopes, *scales, *gathered;
    f32 *columns, *strays;
    f32 *drifts;             /* the sources' columns, which do not overlap, as one */
    double *lengths, *pulls; /* of each source's column before it was scaled, and its slope */
    int stray_count;         /* each kind, and then its negative */
    double whole;            /* the squared length of b with no control */
    double penalty, ridge;
    mv_nnls nnls;
    i32 cells[MV_NNLS_SLOTS];
    int offered[MV_MOST_GATHERED], offered_count;
} solver;

static mivox_status set_up_strays(solver *s, mv_arena *scratch) {
    const mv_fdot_frame *frame = s->frame;
    s->stray_count = 2 * frame->stray_count;
    MV_TAKE(scratch, s->strays, s->stray_count * s->length + 1);
    for (int k = 0; k < s->stray_count; k++) {
        if (k >= frame->stray_count && !mv_stray_may_be_negative(frame, k - frame->stray_count))
            continue;
        f32 *column = s->strays + k * s->length;
        for (i64 m = 0; m < frame->count; m++)
            column[m] = (f32)(mv_reading_weight(frame, &frame->readings[m]) *
                              mv_stray_ratio(s->model, frame, k % frame->stray_count, &frame->readings[m]));
        const double length = sqrt(MV_SIMD_PICK(mv_dot_product)(column, column, s->length)) *
                              (k % frame->stray_count == MV_DARK ? DARK_PRICE : 1);
        for (i64 m = 0; m < frame->count && length > 0; m++)
            column[m] *= (f32)((k < frame->stray_count ? 1 : -1) / length);
    }
    return MIVOX_OK;
}

/* Among the cells, after the stray light. */
static i32 drift_cell(const solver *s, i32 source, bool is_down) {
    return -1 - s->stray_count - 2 * source - is_down;
}

/* Negative for a cell or stray light. */
static i32 drift_index(const solver *s, i32 cell) {
    return -1 - s->stray_count - cell;
}

/* From the fit so far. Columns of the measured ratios would fit their noise too, and so win over the yield.
 */
static void set_up_drifts(solver *s) {
    const mv_fdot_frame *frame = s->frame;
    for (i64 m = 0; m < frame->count; m++) {
        const mv_measurement *reading = &frame->readings[m];
        s->drifts[m] =
            (f32)(mv_reading_weight(frame, reading) * reading->ratio / frame->largest) - s->residual[m];
        s->lengths[reading->source] += (double)s->drifts[m] * s->drifts[m];
    }
    /* The drifts together repeat the whole fit, so with few sources their price must rise above its own. */
    double own = 0, theirs = 0;
    for (int i = 0; i < s->nnls.free_count; i++)
        own += s->nnls.value[s->nnls.free[i]];
    for (i32 source = 0; source < s->model->sources.count; source++)
        theirs += sqrt(s->lengths[source]);
    for (i32 source = 0; source < s->model->sources.count; source++)
        s->lengths[source] = sqrt(s->lengths[source]) * fmax(1, DRIFT_PRICE * own / theirs);
    for (i64 m = 0; m < frame->count; m++)
        s->drifts[m] = s->drifts[m] != 0 ? (f32)(s->drifts[m] / s->lengths[frame->readings[m].source]) : 0;
}

static mivox_status set_up(solver *s, mv_arena *scratch) {
    const mivox_fdot *model = s->model;
    MV_TAKE(scratch, s->data, s->length);
    MV_TAKE(scratch, s->residual, s->length);
    MV_TAKE(scratch, s->gains, s->length);
    MV_TAKE(scratch, s->drifts, s->length);
    MV_TAKE(scratch, s->lengths, model->sources.count);
    MV_TAKE(scratch, s->pulls, model->sources.count);
    MV_TAKE(scratch, s->lanes, s->length);
    MV_TAKE(scratch, s->places, s->length);
    MV_TAKE(scratch, s->weights, mv_weight_count(model));
    MV_TAKE(scratch, s->slopes, (i64)model->shard_count * model->body.count);
    MV_TAKE(scratch, s->scales, model->body.count);
    MV_TAKE(scratch, s->gathered, model->shard_count * mv_gathered_count(model));
    for (i64 m = 0; m < s->frame->count; m++) {
        const mv_measurement *reading = &s->frame->readings[m];
        const double weight = mv_reading_weight(s->frame, reading), unit = weight / s->frame->largest;
        s->data[m] = s->residual[m] = (f32)(unit * (reading->ratio - reading->control));
        s->whole += pow(unit * reading->ratio, 2);
        s->gains[m] = (f32)(weight / mv_predicted(model, reading));
        s->places[m] = mv_weight_place(model, reading);
        s->weights[s->places[m]] += s->gains[m] * s->gains[m];
        const i64 fields[2] = {reading->source, mv_blocks_of(&model->sources) * MV_BLOCK + reading->detector};
        for (int k = 0; k < 2; k++)
            s->lanes[m][k] = (i32)(fields[k] / MV_BLOCK * MV_MOST_GATHERED * MV_BLOCK + fields[k] % MV_BLOCK);
    }
    MV_TRY(mv_jacobian_project(s->model, s->weights, true, s->slopes));
    f32 longest = 0;
    for (i32 i = 0; i < model->body.count; i++)
        longest = s->slopes[i] > longest ? s->slopes[i] : longest;
    const mv_cell *cells = mv_cells(&model->body);
    for (i32 i = 0; i < model->body.count && longest > 0; i++)
        s->scales[i] =
            cells[i].filled < LEAST_FILLED ? 0 : 1 / sqrtf(s->slopes[i] + (f32)(BLIND * BLIND) * longest);
    return MIVOX_OK;
}

static mivox_status find_slopes(solver *s) {
    memset(s->weights, 0, (size_t)mv_weight_count(s->model) * sizeof *s->weights);
    for (i64 m = 0; m < s->frame->count; m++)
        s->weights[s->places[m]] += s->gains[m] * s->residual[m];
    MV_TRY(mv_jacobian_project(s->model, s->weights, false, s->slopes));
    for (i32 i = 0; i < s->model->body.count; i++)
        s->slopes[i] *= s->scales[i];
    return MIVOX_OK;
}

/* Keeps the `room` steepest cells, in order. */
static void shortlist(const f32 *slopes, i32 cell, i32 *list, int *count, int room) {
    if (*count == room && slopes[cell] <= slopes[list[room - 1]])
        return;
    int at = *count < room ? (*count)++ : room - 1;
    for (; at > 0 && slopes[list[at - 1]] < slopes[cell]; at--)
        list[at] = list[at - 1];
    list[at] = cell;
}

/* Adds the sources whose drift would help most. One that is lit has just the penalty's slope. */
static int choose_drifts(const solver *s, double least, i32 *chosen, int count) {
    memset(s->pulls, 0, (size_t)s->model->sources.count * sizeof *s->pulls);
    for (i64 m = 0; m < s->frame->count; m++)
        s->pulls[s->frame->readings[m].source] += s->drifts[m] * s->residual[m];
    for (int i = 0; i < s->nnls.free_count; i++) {
        const i32 index = drift_index(s, s->cells[s->nnls.free[i]]);
        if (index >= 0)
            s->pulls[index / 2] = 0;
    }
    for (const int end = count + DRIFTS; count < end;) {
        i32 best = 0;
        for (i32 source = 1; source < s->model->sources.count; source++)
            best = fabs(s->pulls[source]) > fabs(s->pulls[best]) ? source : best;
        if (!(fabs(s->pulls[best]) > least))
            break;
        chosen[count++] = drift_cell(s, best, s->pulls[best] < 0);
        s->pulls[best] = 0;
    }
    return count;
}

/* The steepest cells crowd around one focus, so the steepest local peaks are taken too. */
static int choose_cells(solver *s, i32 chosen[MV_MOST_GATHERED]) {
    const mv_cell *cells = mv_cells(&s->model->body);
    bool is_lit[2 * MV_MOST_STRAYS] = {0};
    for (int i = 0; i < s->nnls.free_count; i++) {
        const i32 cell = s->cells[s->nnls.free[i]];
        if (cell >= 0)
            s->slopes[cell] = 0;
        else if (drift_index(s, cell) < 0)
            is_lit[-1 - cell] = true;
    }
    i32 others[MV_MOST_GATHERED];
    int peak_count = 0, other_count = 0;
    const f32 least = (f32)(s->penalty * (1 + SETTLED));
    for (i32 i = 0; i < s->model->body.count; i++) {
        if (!(s->slopes[i] > least))
            continue;
        bool peak = true;
        for (int face = 0; face < 6 && peak; face++)
            peak = s->slopes[cells[i].next[face]] <= s->slopes[i];
        if (peak)
            shortlist(s->slopes, i, chosen, &peak_count, PEAKS);
        else
            shortlist(s->slopes, i, others, &other_count, MV_MOST_GATHERED);
    }
    for (int k = 0; k < s->stray_count; k++)
        if (!is_lit[k] &&
            MV_SIMD_PICK(mv_dot_product)(s->strays + k * s->length, s->residual, s->length) > least)
            chosen[peak_count++] = -1 - k;
    peak_count = choose_drifts(s, least, chosen, peak_count);
    other_count = (int)mv_min(other_count, MV_MOST_GATHERED - peak_count);
    memcpy(chosen + peak_count, others, (size_t)other_count * sizeof *others);
    return peak_count + other_count;
}

static f32 *column_of(const solver *s, int slot) {
    return s->columns + slot * s->length;
}

static mivox_status build_column(void *shared, int64_t k, int thread) {
    (void)thread;
    solver *s = shared;
    const int slot = s->offered[k];
    const i32 cell = s->cells[slot];
    const f32 *fields = s->gathered + k * MV_BLOCK, scale = s->scales[mv_max(cell, 0)];
    f32 *column = column_of(s, slot);
    const i32 drift = drift_index(s, cell);
    for (i64 m = 0; m < s->length && drift >= 0; m++)
        column[m] = m >= s->frame->count || s->frame->readings[m].source != drift / 2 ? 0
                    : drift % 2                                                       ? -s->drifts[m]
                                                                                      : s->drifts[m];
    if (cell < 0 && drift < 0)
        memcpy(column, s->strays + (-1 - cell) * s->length, (size_t)s->length * sizeof *column);
    for (i64 m = 0; m < s->length && cell >= 0; m++)
        column[m] = s->gains[m] * fields[s->lanes[m][0]] * fields[s->lanes[m][1]] * scale;
    s->nnls.target[slot] = MV_SIMD_PICK(mv_dot_product)(column, s->data, s->length) - s->penalty;
    return MIVOX_OK;
}

static mivox_status extend_gram(void *shared, int64_t k, int thread) {
    (void)thread;
    solver *s = shared;
    __typeof__(mv_dot_product_base) *dot = MV_SIMD_PICK(mv_dot_product);
    const int slot = s->offered[k], lit = s->nnls.free_count;
    for (i64 i = 0; i <= lit + k; i++) {
        const int other = i < lit ? s->nnls.free[i] : s->offered[i - lit];
        s->nnls.gram[mv_triangle(slot, other)] =
            dot(column_of(s, slot), column_of(s, other), s->length) + (other == slot ? s->ridge : 0);
    }
    return MIVOX_OK;
}

static void find_residual(solver *s) {
    memcpy(s->residual, s->data, (size_t)s->length * sizeof *s->data);
    for (int i = 0; i < s->nnls.free_count; i++) {
        const f32 *column = column_of(s, s->nnls.free[i]), value = (f32)s->nnls.value[s->nnls.free[i]];
        for (i64 m = 0; m < s->length; m++)
            s->residual[m] -= value * column[m];
    }
}

static mivox_status offer(solver *s, const i32 *cells, int count) {
    bool taken[MV_NNLS_SLOTS] = {0};
    for (int i = 0; i < s->nnls.free_count; i++)
        taken[s->nnls.free[i]] = true;
    s->offered_count = 0;
    for (int slot = 0; s->offered_count < count; slot++)
        if (!taken[slot]) {
            s->cells[slot] = cells[s->offered_count];
            s->offered[s->offered_count++] = slot;
        }
    MV_TRY(mv_jacobian_gather(s->model, cells, count, s->gathered));
    MV_TRY(mv_parallel(s->model->context, count, build_column, s));
    MV_TRY(mv_parallel(s->model->context, count, extend_gram, s));
    mv_nnls_solve(&s->nnls, s->offered, count, s->penalty * SETTLED / 2);
    find_residual(s);
    return MIVOX_OK;
}

/* Adds cells until none would help. */
static mivox_status iterate(solver *s) {
    mv_fdot_frame *frame = s->frame;
    __typeof__(mv_dot_product_base) *dot = MV_SIMD_PICK(mv_dot_product);
    double objective = INFINITY;
    for (;;) {
        i32 chosen[MV_MOST_GATHERED];
        const int count = choose_cells(s, chosen);
        frame->unfinished =
            count && (frame->rounds == MOST_ROUNDS || s->nnls.free_count + count > MV_NNLS_SLOTS);
        if (!count || frame->unfinished)
            return MIVOX_OK;
        MV_TRY(offer(s, chosen, count));
        frame->misfits[frame->rounds++] =
            100 * sqrt(dot(s->residual, s->residual, s->length) / dot(s->data, s->data, s->length));
        const double before = objective;
        objective = 0;
        for (int i = 0; i < s->nnls.free_count; i++)
            objective -= s->nnls.target[s->nnls.free[i]] * s->nnls.value[s->nnls.free[i]] / 2;
        if (objective >= before) /* what slopes remain are rounding errors */
            return MIVOX_OK;
        MV_TRY(find_slopes(s));
    }
}

/* After a change to the targets of the lit slots. */
static mivox_status solve_again(solver *s) {
    mv_nnls_stiffen(&s->nnls, 0);
    find_residual(s);
    MV_TRY(find_slopes(s));
    return iterate(s);
}

static mivox_status solve_sharply(solver *s, double sparsity) {
    mivox_fdot *model = s->model;
    MV_TRY(find_slopes(s));
    for (i32 i = 0; i < model->body.count; i++)
        s->penalty = s->slopes[i] > s->penalty ? s->slopes[i] : s->penalty;
    const double squares = MV_SIMD_PICK(mv_dot_product)(s->data, s->data, s->length);
    if (s->penalty < NOISE_SLOPE * sqrt(squares / fmax((double)s->frame->count, MV_INDEPENDENT_READINGS)))
        return MIVOX_OK;
    s->penalty *= sparsity * sqrt(s->whole / squares); /* a control takes light away, and not noise */
    s->ridge = LEAST_RIDGE;
    /* The optimum is unique, so starting from the frame before changes only how soon it is found. */
    for (i32 done = 0; done < model->support_count; done += MV_MOST_GATHERED)
        MV_TRY(offer(s, model->support + done, (int)mv_min(MV_MOST_GATHERED, model->support_count - done)));
    if (model->support_count)
        MV_TRY(find_slopes(s));
    MV_TRY(iterate(s));
    model->support_count = 0;
    for (int i = 0; i < s->nnls.free_count; i++)
        if (s->cells[s->nnls.free[i]] >= 0)
            model->support[model->support_count++] = s->cells[s->nnls.free[i]];
    if (!s->stray_count || s->frame->unfinished)
        return MIVOX_OK;
    set_up_drifts(s);
    return iterate(s);
}

/* A slight dark level is likelier to be a cheap stand-in for part of a deep target, and a real one so slight
 * does no harm. So the solver does without. */
static mivox_status drop_slight_dark(solver *s) {
    for (int i = 0; i < s->nnls.free_count; i++) {
        const int slot = s->nnls.free[i], kind = -1 - s->cells[slot];
        if (kind < 0 || kind >= s->stray_count || kind % s->frame->stray_count != MV_DARK ||
            s->nnls.value[slot] > DARK_PRICE * SLIGHT_DARK * sqrt(s->whole))
            continue;
        for (int k = MV_DARK; k < s->stray_count; k += s->frame->stray_count)
            memset(s->strays + k * s->length, 0, (size_t)s->length * sizeof *s->strays);
        s->nnls.target[slot] = -sqrt(s->whole); /* which pins it */
        return solve_again(s);
    }
    return MIVOX_OK;
}

/* The slope that noise has along one detector's readings, which share the error of its gain. */
static double noise_slope(const solver *s, double (*sums)[2]) {
    double squares = 0, count = 0;
    memset(sums, 0, (size_t)s->model->detectors.count * sizeof *sums);
    for (i64 m = 0; m < s->frame->count; m++) {
        sums[s->frame->readings[m].detector][0] += s->residual[m];
        sums[s->frame->readings[m].detector][1]++;
    }
    for (i32 detector = 0; detector < s->model->detectors.count; detector++) {
        squares += pow(sums[detector][0], 2) / fmax(sums[detector][1], 1);
        count += sums[detector][1] > 0;
    }
    return sqrt(squares / count);
}

/* Cells lit by noise line the surface, and a false target in the middle makes up for them. A higher penalty
 * leaves more of the noise in the residual, so it is raised in steps. */
static mivox_status rise_above_noise(solver *s, mv_arena *scratch) {
    double(*sums)[2];
    MV_TAKE(scratch, sums, s->model->detectors.count);
    for (int step = 0; step < MOST_RISES && s->nnls.free_count; step++) {
        const double rise = NOISE_PENALTY * noise_slope(s, sums) - s->penalty;
        if (rise < 0.1 * s->penalty)
            break;
        s->penalty += rise;
        for (int i = 0; i < s->nnls.free_count; i++)
            s->nnls.target[s->nnls.free[i]] -= rise;
        MV_TRY(solve_again(s));
    }
    return MIVOX_OK;
}

static mivox_status smooth(solver *s) {
    double sum = 0, squares = 0;
    for (int i = 0; i < s->nnls.free_count; i++) {
        if (s->cells[s->nnls.free[i]] < 0)
            continue;
        sum += s->nnls.value[s->nnls.free[i]];
        squares += pow(s->nnls.value[s->nnls.free[i]], 2);
    }
    const double spread = squares > 0 ? sum * sum / squares / COMPACT_CELLS : 0;
    /* A ridge lights more cells, about by its square root, and they must fit. */
    const double room = pow(MV_NNLS_SLOTS / 4.0 / (s->nnls.free_count + 1), 2);
    const double ridge = fmin(LEAST_RIDGE * fmin(pow(spread, 1.5), room), MOST_RIDGE);
    if (ridge <= s->ridge || s->frame->unfinished)
        return MIVOX_OK;
    mv_nnls_stiffen(&s->nnls, ridge - s->ridge);
    s->ridge = ridge;
    find_residual(s);
    MV_TRY(find_slopes(s));
    return iterate(s);
}

static mivox_status solve(solver *s, double sparsity, mv_arena *scratch) {
    mivox_fdot *model = s->model;
    if (!model->support)
        MV_TAKE(&model->kept, model->support, MV_NNLS_SLOTS);
    MV_TRY(set_up(s, scratch));
    MV_TRY(set_up_strays(s, scratch));
    MV_TRY(solve_sharply(s, sparsity));
    MV_TRY(drop_slight_dark(s));
    MV_TRY(rise_above_noise(s, scratch));
    MV_TRY(smooth(s));
    memset(s->frame->drifts, 0, (size_t)model->sources.count * sizeof *s->frame->drifts);
    for (int i = 0; i < s->nnls.free_count; i++) {
        const i32 cell = s->cells[s->nnls.free[i]], drift = drift_index(s, cell);
        if (drift >= 0)
            s->frame->drifts[drift / 2] +=
                (drift % 2 ? -1 : 1) * s->nnls.value[s->nnls.free[i]] / s->lengths[drift / 2];
        if (cell >= 0)
            s->frame->amounts[cell] = s->nnls.value[s->nnls.free[i]] * s->scales[cell] * s->frame->largest;
    }
    for (i64 m = 0; m < s->frame->count; m++) {
        mv_measurement *reading = &s->frame->readings[m];
        const double unit = reading->is_wild ? NAN : s->frame->largest / mv_reading_weight(s->frame, reading);
        reading->fitted = reading->ratio - s->residual[m] * unit;
        reading->drift = reading->is_wild ? 0
                                          : s->frame->drifts[reading->source] * s->lengths[reading->source] *
                                                s->drifts[m] * unit;
    }
    return MIVOX_OK;
}

mivox_status mv_solve_sparse(mivox_fdot *model, mv_fdot_frame *frame, double sparsity, mv_arena *scratch) {
    solver *s;
    MV_TAKE(scratch, s, 1);
    s->model = model;
    s->frame = frame;
    s->length = mv_round_up(frame->count, MV_ALGEBRA_STEP);
    /* Only the few slots in use are ever touched. */
    const size_t triangle = (size_t)mv_triangle(MV_NNLS_SLOTS, 0);
    double *memory =
        mv_alloc(2 * triangle * sizeof(double) + MV_NNLS_SLOTS * (size_t)s->length * sizeof(f32));
    if (!memory)
        return MIVOX_ERROR_MEMORY;
    s->nnls.gram = memory;
    s->nnls.factor = memory + triangle;
    s->columns = (f32 *)(memory + 2 * triangle);
    const mivox_status status = solve(s, sparsity, scratch);
    mv_free(memory);
    return status;
}
