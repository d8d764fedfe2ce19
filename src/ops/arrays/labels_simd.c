/* Measures of each label. The array is cut into a few parts with a table each, which are joined in order, so
 * that the answer does not depend on the threads. */
#include <math.h>
#include <string.h>

#include "core/parallel.h"
#include "core/vector.h"
#include "ops/arrays/arrays.h"

enum { COLUMNS = MIVOX_MEASURE_COLUMNS, BATCH = 512, MOST_PARTS = 16 };

typedef struct survey {
    const mv_elements *in, *labels;
    int measures, count, parts;
    double *tables;
    const double *sums; /* of an earlier pass, from which the spreads take their means */
} survey;

/* `other` describes later elements. NaN ranks above infinity. */
DEVICE void join(double *row, const double *other, int measures) {
    if (row[0] == 0) {
        memcpy(row, other, COLUMNS * sizeof *row);
        return;
    }
    row[0] += other[0];
    if (measures == MIVOX_EXTREMES) {
        if (other[1] < row[1] || (isnan(row[1]) && !isnan(other[1])))
            row[1] = other[1], row[3] = other[3];
        if (other[2] > row[2] || (isnan(other[2]) && !isnan(row[2])))
            row[5] = other[5];
        if (other[2] >= row[2] || isnan(other[2]))
            row[2] = other[2], row[4] = other[4];
    } else if (measures == MIVOX_BOXES) {
        for (int axis = 1; axis <= 3; axis++) {
            row[axis] = other[axis] < row[axis] ? other[axis] : row[axis];
            row[axis + 3] = other[axis + 3] > row[axis + 3] ? other[axis + 3] : row[axis + 3];
        }
    } else {
        for (int column = 1; column < 5; column++)
            row[column] += other[column];
    }
}

/* Adds the elements of a run that have one label. */
MV_INLINE void add_stretch(const survey *job, int measures, double *table, int label, mv_run run,
                           const double *values) {
    const int length = run.end - run.x;
    double *row = table + (size_t)label * COLUMNS;
    if (measures == MIVOX_BOXES) {
        const double first[3] = {run.x, run.y, run.z}, last[3] = {run.end - 1, run.y, run.z};
        for (int axis = 0; axis < 3; axis++) {
            const double least = row[0] != 0 ? row[1 + axis] : INFINITY;
            row[1 + axis] = first[axis] < least ? first[axis] : least;
            row[4 + axis] = last[axis] > row[4 + axis] ? last[axis] : row[4 + axis];
        }
        row[0] += length;
    } else if (measures == MIVOX_EXTREMES) {
        int between = 0;
        for (int i = 0; i < length; i++) {
            const double index = run.row + run.x + i;
            if (row[0] != 0 && values[i] >= row[1] && values[i] < row[2])
                between++;
            else
                join(row, (const double[COLUMNS]){1, values[i], values[i], index, index, index},
                     MIVOX_EXTREMES);
        }
        row[0] += between;
    } else {
        const double *sums = job->sums ? job->sums + (size_t)label * COLUMNS : NULL;
        double sum = 0, second = 0;
        if (sums)
            for (int i = 0; i < length; i++)
                sum += values[i], second += (values[i] - sums[1] / sums[0]) * (values[i] - sums[1] / sums[0]);
        else
            for (int i = 0; i < length; i++)
                sum += values[i], second += values[i] * (run.x + i);
        const double mass = sums ? 0 : sum;
        join(row, (const double[COLUMNS]){length, sum, second, mass * run.y, mass * run.z}, MIVOX_SUMS);
    }
}

static void load(const mv_elements *array, int64_t first, int count, double *restrict to) {
    const u8 *restrict from = array->memory.host;
    MV_WITH_TYPE(array->type, for (int i = 0; i < count; i++) to[i] = mv_element(from, KNOWN, first + i))
}

/* Labels beyond i32 become negative. */
static const i32 *load_labels(const mv_elements *array, int64_t first, int count, i32 *restrict to) {
    if (array->type == MV_I32)
        return (const i32 *)array->memory.host + first;
    const u8 *restrict from = array->memory.host;
    MV_WITH_TYPE(array->type,
                 for (int i = 0; i < count; i++) to[i] = mv_cut_32(mv_element(from, KNOWN, first + i)))
    return to;
}

/* Marks where each stretch of one label ends. */
static void mark_ends(const i32 *restrict labels, int count, u8 *restrict ends) {
    for (int i = 0; i < count - 1; i++)
        ends[i] = labels[i] != labels[i + 1];
    memset(ends + count - 1, 1, sizeof(u64));
}

static int end_of_stretch(const u8 *ends, int i) {
    for (u64 eight;; i += 8) {
        memcpy(&eight, ends + i, sizeof eight);
        if (eight)
            return i + __builtin_ctzll(eight) / 8 + 1;
    }
}

MV_INLINE void survey_rows(const survey *job, int measures, int64_t part) {
    const mv_runs runs = mv_runs_of(job->in->size, BATCH);
    double *table = job->tables + part * job->count * COLUMNS, values[BATCH];
    i32 room[BATCH] = {0};
    u8 ends[BATCH + sizeof(u64)];
    for (int64_t item = part * runs.count / job->parts; item < (part + 1) * runs.count / job->parts; item++) {
        const mv_run run = mv_run_at(runs, item);
        const int length = run.end - run.x;
        const i32 *labels = load_labels(job->labels, run.row + run.x, length, room);
        mark_ends(labels, length, ends);
        if (measures != MIVOX_BOXES)
            load(job->in, run.row + run.x, length, values);
        for (int i = 0, end; i < length; i = end) {
            end = ends[i] ? i + 1 : end_of_stretch(ends, i);
            mv_run stretch = run;
            stretch.x = run.x + i;
            stretch.end = run.x + end;
            if (labels[i] >= 0 && labels[i] < job->count)
                add_stretch(job, measures, table, labels[i], stretch, values + i);
        }
    }
}

MV_INLINE void add_sum(const survey *job, double *table, i32 label, double count, double sum) {
    if ((u32)label < (u32)job->count) {
        table[(size_t)label * COLUMNS] += count;
        table[(size_t)label * COLUMNS + 1] += sum;
    }
}

/* Of eight. */
MV_INLINE bool are_alike(const i32 *labels) {
    u64 pairs[4];
    memcpy(pairs, labels, sizeof pairs);
    const u64 both = (u32)labels[0] * 0x100000001ULL;
    return !((pairs[0] ^ both) | (pairs[1] ^ both) | (pairs[2] ^ both) | (pairs[3] ^ both));
}

/* Counts and sums need no rows. Blocks that have one label are added up in lanes, and others one by one. */
static void sum_part(const survey *job, int64_t part) {
    typedef double lanes __attribute__((vector_size(32), aligned(8), may_alias));
    const int64_t elements = mv_element_count(job->in), end = (part + 1) * elements / job->parts;
    double *table = job->tables + part * job->count * COLUMNS, values[BATCH];
    i32 room[BATCH] = {0}, current = -1, held = 0;
    lanes sums = {0};
    for (int64_t first = part * elements / job->parts; first < end; first += BATCH) {
        const int length = (int)mv_min(BATCH, end - first);
        const i32 *labels = load_labels(job->labels, first, length, room);
        load(job->in, first, length, values);
        int i = 0;
        for (; i + 8 <= length; i += 8) {
            if (!are_alike(labels + i)) {
                for (int k = i; k < i + 8; k++)
                    add_sum(job, table, labels[k], 1, values[k]);
                continue;
            }
            if (labels[i] != current) {
                add_sum(job, table, current, held, (sums[0] + sums[1]) + (sums[2] + sums[3]));
                current = labels[i], held = 0, sums = (lanes){0};
            }
            held += 8;
            sums += *(const lanes *)(values + i) + *(const lanes *)(values + i + 4);
        }
        for (; i < length; i++)
            add_sum(job, table, labels[i], 1, values[i]);
    }
    add_sum(job, table, current, held, (sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static mivox_status survey_part(void *shared, int64_t part, int worker) {
    (void)worker;
    const survey job = *(const survey *)shared;
    const size_t cells = (size_t)job.count * COLUMNS;
    memset(job.tables + (size_t)part * cells, 0, cells * sizeof *job.tables);
    if (job.measures == MIVOX_SUMS || (job.measures == MIVOX_SPREADS && !job.sums))
        sum_part(&job, part);
    else if (job.measures == MIVOX_BOXES)
        survey_rows(&job, MIVOX_BOXES, part);
    else
        survey_rows(&job, job.measures, part);
    return MIVOX_OK;
}

mivox_status MV_SIMD(mv_measure_labels)(mv_scope *scope, const mv_elements *in, const mv_elements *labels,
                                        int measures, int count, double *table) {
    const size_t cells = (size_t)count * COLUMNS;
    survey job = {in, labels, measures, count,
                  .parts = (int)mv_clamp(mv_element_count(in) / (65536 + 4 * (int64_t)cells), 1, MOST_PARTS)};
    job.tables = mv_scope_alloc(scope, (size_t)job.parts * cells * sizeof *table).host;
    MV_TRY(mv_scope_status(scope));
    for (int pass = 0; pass <= (measures == MIVOX_SPREADS); pass++) {
        job.sums = pass ? table : NULL;
        MV_TRY(mv_parallel(scope->context, job.parts, survey_part, &job));
        memcpy(table, job.tables, cells * sizeof *table);
        for (size_t cell = cells; cell < (size_t)job.parts * cells; cell += COLUMNS)
            if (job.tables[cell] != 0)
                join(table + cell % cells, job.tables + cell, measures);
    }
    return MIVOX_OK;
}
