/* The algebraic reconstruction technique. Each step needs the one before, so the sweeps run on the host,
 * over fields that the devices have solved. */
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
    const int mark = mv_scope_mark(&workspace->scope);
    mv_field_maker maker;
    mv_field_maker_open(&maker, model, shard);
    const mv_array fields = workspace->scope.device
                                ? mv_scope_zeros(&workspace->scope, mv_block_bytes(cells))
                                : (mv_array){.host = copy, .bytes = mv_block_bytes(cells)};
    for (i64 turn = 0; turn < source_blocks + mv_blocks_of(&model->detectors); turn++) {
        if (!mv_shard_owns(model, shard, turn))
            continue;
        const bool sources = turn < source_blocks;
        const mv_fdot_points *points = sources ? &model->sources : &model->detectors;
        const i64 block = sources ? turn : turn - source_blocks, width = mv_block_width(points, block);
        MV_TRY(mv_make_fields(&maker, turn, fields));
        if (workspace->scope.device)
            mv_get(&workspace->scope, copy, fields, 0, fields.bytes);
        for (i64 start = 0; start < cells; start += 64)
            for (i64 lane = 0; lane < width; lane++) {
                f32 *row = field_of(model, (sources ? 0 : model->sources.count) + block * MV_BLOCK + lane);
                for (i64 cell = start; cell < mv_min(start + 64, cells); cell++)
                    row[cell] = copy[cell * MV_BLOCK + lane];
            }
    }
    mv_scope_rewind(&workspace->scope, mark);
    return MIVOX_OK;
}

mivox_status mv_art_prepare(mivox_fdot *model, mv_arena *scratch) {
    if (model->rows && model->predicted)
        return MIVOX_OK;
    mv_fdot_drop_fields(model);
    const i64 detectors = model->detectors.count,
              values = (model->sources.count + detectors) * row_length(model);
    MV_TRY(mv_check_room((double)values * sizeof(f32) + 6.0 * (double)mv_block_bytes(model->body.count),
                         "the light fields"));
    f32 *copies;
    MV_TAKE(scratch, copies, (i64)model->shard_count * model->body.count * MV_BLOCK);
    MV_TAKE(&model->kept, model->rows, values);
    MV_TAKE(&model->kept, model->predicted, model->sources.count * detectors);
    MV_TRY(mv_run_on_shards(model, fetch_fields, copies));
    MV_TRY(mv_fdot_check_settled(model));
    mv_team_sum_floats(model->context, model->rows, values);
    for (i64 source = 0; source < model->sources.count; source++) {
        f32 *field = field_of(model, source);
        for (i64 d = 0; d < detectors; d++) {
            const mv_stencil *stencil = &model->detectors.stencils[MV_EXCITATION][d];
            for (int k = 0; k < 8; k++)
                model->predicted[source * detectors + d] += stencil->weights[k] * field[stencil->cells[k]];
        }
        /* The unknown is the yield of the tissue, of which a cut cell has less. */
        for (i32 cell = 0; cell < model->body.count; cell++)
            field[cell] *= mv_cells(&model->body)[cell].filled;
    }
    return MIVOX_OK;
}

typedef struct sweeper {
    const mivox_fdot *model;
    mv_fdot_frame *frame;
    f32 *x; /* in units of `largest` */
    double *energies, largest;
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

/* One pass over the cells both applies a row's correction and tries the next row. With a relaxation of 0 it
 * only notes the fitted ratios. Gives the misfit that it met. */
static double sweep(const sweeper *s, const i64 *order, double relaxation) {
    __typeof__(mv_row_step_base) *row_step = MV_SIMD_PICK(mv_row_step);
    const i64 length = row_length(s->model);
    const f32 *last[2], *next[2];
    double step = 0, missed = 0, total = 0;
    fields_of(s, order[0], last);
    for (i64 k = 0; k < s->frame->count; k++) {
        mv_measurement *reading = &s->frame->readings[order[k]];
        const double unit = mv_predicted(s->model, reading) / s->largest, energy = s->energies[order[k]];
        fields_of(s, order[k], next);
        reading->fitted = row_step(s->x, (f32)step, last, next, length) / unit;
        step = energy > 0 ? relaxation * (reading->ratio - reading->fitted) * unit / energy : 0;
        missed += pow((reading->ratio - reading->fitted) / s->largest, 2);
        total += pow(reading->ratio / s->largest, 2);
        fields_of(s, order[k], last);
    }
    row_step(s->x, (f32)step, last, last, length);
    for (i64 cell = 0; cell < length; cell++)
        s->x[cell] = s->x[cell] > 0 ? s->x[cell] : 0;
    return 100 * sqrt(missed / total);
}

mivox_status mv_solve_art(mivox_fdot *model, mv_fdot_frame *frame, int sweeps, double relaxation,
                          mv_arena *scratch) {
    sweeper s = {.model = model, .frame = frame};
    i64 *order;
    MV_TAKE(scratch, order, frame->count);
    MV_TAKE(scratch, s.energies, frame->count);
    MV_TAKE(scratch, s.x, row_length(model));
    for (i64 m = 0; m < frame->count; m++) {
        order[m] = m;
        s.largest = fmax(s.largest, frame->readings[m].ratio);
    }
    if (s.largest == 0)
        return MIVOX_OK;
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
    sweep(&s, order, 0);
    for (i32 cell = 0; cell < model->body.count; cell++)
        frame->amounts[cell] = s.x[cell] * s.largest * mv_cells(&model->body)[cell].filled;
    return MIVOX_OK;
}
