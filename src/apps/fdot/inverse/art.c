/* The algebraic reconstruction technique. Each step needs the one before, so the sweeps run on the host,
 * over fields that the devices have solved.
 *
 * The yield is the positive part of a sum that is itself never clipped, as in Hildreth's method. Clipping the
 * sum would add yield at every sweep, and undo the fit. */
#include <math.h>

#include "apps/fdot/inverse/inverse.h"
#include "apps/fdot/light/algebra.h"
#include "core/parallel.h"

static i64 row_length(const mivox_fdot *model) {
    return mv_round_up(model->body.count, MV_ALGEBRA_STEP);
}

/* Sources come first. */
static f32 *field_of(const mivox_fdot *model, i64 field) {
    return model->rows + field * row_length(model);
}

static mivox_status fetch_fields(mivox_fdot *model, mv_shard *shard, void *shared) {
    const i64 cells = model->body.count, source_blocks = mv_blocks_of(&model->sources);
    f32 *copy = (f32 *)shared + (shard - model->shards) * cells * MV_BLOCK;
    mv_workspace *workspace = &shard->workspace;
    MV_TRY(mv_shard_need_fields(model, shard));
    for (i64 turn = 0; turn < source_blocks + mv_blocks_of(&model->detectors); turn++) {
        if (!mv_shard_owns(model, shard, mv_max(turn - source_blocks, 0)))
            continue;
        const bool sources = turn < source_blocks;
        const mv_fdot_points *points = sources ? &model->sources : &model->detectors;
        const i64 block = sources ? turn : turn - source_blocks, width = mv_block_width(points, block);
        mv_get(&workspace->scope, copy, shard->fields[turn], 0, mv_block_bytes(cells));
        for (i64 start = 0; start < cells; start += 64)
            for (i64 lane = 0; lane < width; lane++) {
                f32 *row = field_of(model, (sources ? 0 : model->sources.count) + block * MV_BLOCK + lane);
                for (i64 cell = start; cell < mv_min(start + 64, cells); cell++)
                    row[cell] = copy[cell * MV_BLOCK + lane];
            }
    }
    return MIVOX_OK;
}

mivox_status mv_art_prepare(mivox_fdot *model, mv_arena *scratch) {
    if (model->rows)
        return MIVOX_OK;
    const i64 detectors = model->detectors.count,
              values = (model->sources.count + detectors) * row_length(model);
    MV_TRY(mv_check_room((double)values * sizeof(f32) * 2, "the light fields"));
    f32 *copies;
    MV_TAKE(scratch, copies, (i64)model->shard_count * model->body.count * MV_BLOCK);
    MV_TAKE(&model->kept, model->rows, values);
    MV_TRY(mv_run_on_shards(model, fetch_fields, copies));
    mv_team_sum_floats(model->context, model->rows, values);
    for (i64 source = 0; source < model->sources.count; source++) {
        f32 *field = field_of(model, source);
        /* The unknown is the yield of the tissue, of which a cut cell has less. */
        for (i32 cell = 0; cell < model->body.count; cell++)
            field[cell] *= mv_cells(&model->body)[cell].filled;
    }
    return MIVOX_OK;
}

typedef struct sweeper {
    const mivox_fdot *model;
    mv_fdot_frame *frame;
    f32 *x;                             /* in units of `largest` */
    double *energies, *wanted, largest; /* `wanted` is each ratio less the stray light */
} sweeper;

static void fields_of(const sweeper *s, i64 m, const f32 *fields[2]) {
    fields[0] = field_of(s->model, s->frame->readings[m].source);
    fields[1] = field_of(s->model, s->model->sources.count + s->frame->readings[m].detector);
}

static mivox_status measure_row(void *shared, int64_t m, int thread) {
    (void)thread;
    const sweeper *s = shared;
    const f32 *fields[2];
    fields_of(s, m, fields);
    s->energies[m] = MV_SIMD_PICK(mv_row_energy)(fields[0], fields[1], row_length(s->model));
    return MIVOX_OK;
}

/* One pass over the cells both applies a row's correction and tries the next row. Gives the misfit that it
 * met. */
static double sweep(const sweeper *s, const i64 *order, double relaxation) {
    __typeof__(mv_row_step_base) *row_step = MV_SIMD_PICK(mv_row_step);
    const i64 length = row_length(s->model);
    const f32 *last[2], *next[2];
    double step = 0, missed = 0, total = 0;
    fields_of(s, order[0], last);
    for (i64 k = 0; k < s->frame->count; k++) {
        const mv_measurement *reading = &s->frame->readings[order[k]];
        const double unit = mv_predicted(s->model, reading) / s->largest, energy = s->energies[order[k]];
        if (reading->is_wild)
            continue;
        fields_of(s, order[k], next);
        const double miss = s->wanted[order[k]] - row_step(s->x, (f32)step, last, next, length) / unit;
        step = energy > 0 ? relaxation * miss * unit / energy : 0;
        missed += pow(miss / s->largest, 2);
        total += pow(reading->ratio / s->largest, 2);
        fields_of(s, order[k], last);
    }
    row_step(s->x, (f32)step, last, last, length);
    return 100 * sqrt(missed / total);
}

mivox_status mv_solve_art(mivox_fdot *model, mv_fdot_frame *frame, int sweeps, double relaxation,
                          mv_arena *scratch) {
    sweeper s = {.model = model, .frame = frame, .largest = frame->largest};
    i64 *order;
    MV_TAKE(scratch, order, frame->count);
    MV_TAKE(scratch, s.energies, frame->count);
    MV_TAKE(scratch, s.wanted, frame->count);
    MV_TAKE(scratch, s.x, row_length(model));
    for (i64 m = 0; m < frame->count; m++) {
        order[m] = m;
        s.wanted[m] = frame->readings[m].ratio - frame->readings[m].control - frame->readings[m].drift;
        for (int kind = 0; kind < frame->stray_count; kind++)
            s.wanted[m] -= frame->stray[kind] * mv_stray_ratio(model, frame, kind, &frame->readings[m]);
    }
    frame->rounds = 0;
    MV_TRY(mv_parallel(model->context, frame->count, measure_row, &s));
    u64 state = 1;
    for (int done = 0; done < sweeps; done++) {
        MV_TRY(mv_progress(model->context, "ART", (double)done / sweeps));
        /* Neighbouring rows are nearly parallel, and would gain little from each other. */
        for (i64 m = frame->count - 1; m > 0; m--) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            const i64 other = (i64)((state >> 16) % (u64)(m + 1)), moved = order[m];
            order[m] = order[other];
            order[other] = moved;
        }
        const double misfit = sweep(&s, order, relaxation);
        if (done < MV_HISTORY)
            frame->misfits[done] = misfit;
        frame->rounds++;
    }
    for (i32 cell = 0; cell < model->body.count; cell++)
        frame->amounts[cell] = fmax(s.x[cell], 0) * s.largest * mv_cells(&model->body)[cell].filled;
    return MIVOX_OK;
}
