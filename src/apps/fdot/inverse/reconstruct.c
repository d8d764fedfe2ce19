/* From measurements or pictures to the yield, frame by frame. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "apps/fdot/instrument/camera.h"
#include "apps/fdot/inverse/inverse.h"
#include "core/system.h"

/* Misfits in percent: the first earns a warning, and the second is no fit at all. */
#define POOR_FIT 20.0
#define NO_FIT 40.0
#define NOTABLE_DRIFT 0.1

enum {
    MEASUREMENTS = MV_CAMERA_PARAM_COUNT,
    EXCITATION,
    EMISSION,
    DARK,
    SATURATION,
    BIN,
    GAIN,
    CONTROL,
    KEEP_OPTICS,
    NO_BACKGROUND,
    CALIBRATION,
    SOLVER,
    SPARSITY,
    SWEEPS,
    RELAXATION,
    PARAM_COUNT
};
enum { SPARSE, ART };
enum { MOST_REFITS = 4, OCTAVES = 256 };

static const char *const solvers[] = {"sparse", "art", NULL};

static const mv_param params[PARAM_COUNT + 1] = {
    MV_CAMERA_PARAMS,
    [MEASUREMENTS] = {"measurements", .kind = MV_PARAM_IMAGE},
    [EXCITATION] = {"excitation", .kind = MV_PARAM_IMAGE},
    [EMISSION] = {"emission", .kind = MV_PARAM_IMAGE},
    [DARK] = {"dark", .kind = MV_PARAM_IMAGE},
    [SATURATION] = {"saturation", .kind = MV_PARAM_NUMBER},
    [BIN] = {"bin", MV_PARAM_NUMBER, .fallback = "2.5", .low = 0.01, .high = 100},
    [GAIN] = {"gain", MV_PARAM_NUMBER, .fallback = "1", .low = 1e-12, .high = 1e12},
    [CONTROL] = {"control", .kind = MV_PARAM_IMAGE},
    [KEEP_OPTICS] = {"keep-optics", .kind = MV_PARAM_FLAG},
    [NO_BACKGROUND] = {"no-background", .kind = MV_PARAM_FLAG},
    [CALIBRATION] = {"calibration", MV_PARAM_NUMBER, .low = 1e-12, .high = 1e12},
    [SOLVER] = {"solver", MV_PARAM_CHOICE, .choices = solvers},
    [SPARSITY] = {"sparsity", MV_PARAM_NUMBER, .fallback = "0.002", .low = 1e-5, .high = 1},
    [SWEEPS] = {"sweeps", MV_PARAM_INTEGER, .fallback = "30", .low = 1, .high = 1e6},
    [RELAXATION] = {"relaxation", MV_PARAM_NUMBER, .fallback = "0.5", .low = 1e-3, .high = 1.99},
};

enum { SOURCE_CELL, DETECTOR_CELL, EXCITATION_CELL, EMISSION_CELL, FRAME_CELL };

static const mv_column columns[] = {
    {"source", .whole = true},
    {"detector", .whole = true},
    {.names = "excitation"},
    {.names = "emission"},
    {"frame", .resembles = "time|t|timepoint|timestamp|seconds|minutes", .optional = true, .whole = true},
    {0},
};

typedef struct series {
    mv_measurement *readings; /* by frame */
    i64 count;
    int frames;
} series;

static mivox_status measure_pictures(mivox_fdot *model, const mv_value *values, mv_pictures *pictures,
                                     mv_arena *scratch, mv_sheet *sheet) {
    for (int colour = 0; colour < MV_COLOURS; colour++)
        MV_TRY(mv_fdot_load(model->context, &values[EXCITATION + colour], &pictures->stacks[colour]));
    if (values[DARK].given)
        MV_TRY(mv_fdot_load(model->context, &values[DARK], &pictures->dark));
    const i64 *size = mivox_image_geometry(pictures->stacks[MV_EXCITATION])->size;
    mv_camera camera;
    MV_TRY(mv_camera_set(&camera, values, size[0], size[1]));
    MV_TRY(mv_camera_measure(model, &camera, pictures, scratch, sheet));
    double *binned;
    MV_TRY(mv_fdot_add_table(model, "binned", "source,detector,excitation,emission", sheet->rows, &binned));
    for (i64 row = 0; row < sheet->rows; row++)
        memcpy(binned + 4 * row, sheet->values + row * sheet->columns, 4 * sizeof *binned);
    return MIVOX_OK;
}

static mivox_status read_input(mivox_fdot *model, const mv_value *values, mv_arena *scratch,
                               mv_sheet *sheet) {
    if (values[EXCITATION].given != values[EMISSION].given ||
        values[EXCITATION].given == values[MEASUREMENTS].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "give either measurements, or the pictures excitation and emission");
    if (values[MEASUREMENTS].given) {
        MV_TRY(mv_fdot_refuse(params, values, MV_CAMERA_PIXEL, MV_CAMERA_ANGLE, "pictures"));
        MV_TRY(mv_fdot_refuse(params, values, DARK, BIN, "pictures"));
        MV_TRY(mv_fdot_need_detectors(model));
        return mv_sheet_read(&values[MEASUREMENTS], "measurements", columns, scratch, sheet);
    }
    if (model->detectors.count && !model->detectors.generated)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the pictures give the detectors, so leave detectors out");
    mv_pictures pictures = {.saturation = values[SATURATION].given ? values[SATURATION].number : NAN,
                            .bin = values[BIN].number};
    const mivox_status status = measure_pictures(model, values, &pictures, scratch, sheet);
    for (int colour = 0; colour < MV_COLOURS; colour++)
        mivox_image_release(pictures.stacks[colour]);
    mivox_image_release(pictures.dark);
    return status;
}

static int by_frame(const void *a, const void *b) {
    const mv_measurement *first = a, *second = b;
    if (first->frame != second->frame)
        return first->frame < second->frame ? -1 : 1;
    if (first->source != second->source || first->detector != second->detector)
        return first->source != second->source ? first->source - second->source
                                               : first->detector - second->detector;
    return (first->ratio > second->ratio) - (first->ratio < second->ratio);
}

static mivox_status take_ratios(mivox_fdot *model, const mv_sheet *sheet, double gain, mv_arena *scratch,
                                series *all) {
    MV_TAKE(scratch, all->readings, sheet->rows);
    for (i64 row = 0; row < sheet->rows; row++) {
        const double *cells = sheet->values + row * sheet->columns;
        const mv_measurement reading = {.source = mv_points_find(&model->sources, cells[SOURCE_CELL]),
                                        .detector = mv_points_find(&model->detectors, cells[DETECTOR_CELL]),
                                        .frame = isnan(cells[FRAME_CELL]) ? 0 : cells[FRAME_CELL],
                                        .excitation = cells[EXCITATION_CELL],
                                        .ratio = cells[EMISSION_CELL] / cells[EXCITATION_CELL] / gain};
        if (reading.source < 0)
            return mv_sheet_fail(sheet, row, "there is no source %.0f", cells[SOURCE_CELL]);
        if (reading.detector < 0)
            return mv_sheet_fail(sheet, row, "there is no detector %.0f", cells[DETECTOR_CELL]);
        if (cells[EXCITATION_CELL] <= 0)
            continue;
        if (!(fabs(reading.ratio) < 1e20))
            return mv_sheet_fail(sheet, row, "the emission is %g times the excitation", reading.ratio);
        all->readings[all->count++] = reading;
    }
    if (!all->count)
        return mv_fail(MIVOX_ERROR_DATA, "%s: no reading has a positive excitation", sheet->name);
    if (all->count < sheet->rows)
        mv_fdot_warn(model, "dropped %" PRId64 " of %" PRId64 " readings, whose excitation is not positive",
                     sheet->rows - all->count, sheet->rows);
    qsort(all->readings, (size_t)all->count, sizeof *all->readings, by_frame);
    return MIVOX_OK;
}

/* A control's ratios are averaged over its frames. */
static mivox_status take_control(mivox_fdot *model, const mv_value *values, mv_arena *scratch,
                                 const series *all) {
    const i64 detectors = model->detectors.count;
    mv_sheet sheet;
    series control = {0};
    double(*sums)[2];
    MV_TRY(mv_sheet_read(&values[CONTROL], "control", columns, scratch, &sheet));
    MV_TRY(take_ratios(model, &sheet, values[GAIN].number, scratch, &control));
    MV_TAKE(scratch, sums, model->sources.count * detectors);
    for (const mv_measurement *reading = control.readings; reading < control.readings + control.count;
         reading++) {
        sums[reading->source * detectors + reading->detector][0] += reading->ratio;
        sums[reading->source * detectors + reading->detector][1]++;
    }
    for (mv_measurement *reading = all->readings; reading < all->readings + all->count; reading++) {
        const double *sum = sums[reading->source * detectors + reading->detector];
        if (!sum[1])
            return mv_fail(MIVOX_ERROR_DATA, "%s has no reading of source %.0f at detector %.0f", sheet.name,
                           model->sources.ids[reading->source], model->detectors.ids[reading->detector]);
        reading->control = sum[0] / sum[1];
    }
    return MIVOX_OK;
}

static mivox_status drop_unreachable(mivox_fdot *model, series *all) {
    const i64 before = all->count;
    all->count = 0;
    for (const mv_measurement *reading = all->readings; reading < all->readings + before; reading++)
        if (mv_predicted(model, reading) > MV_LEAST_PREDICTED) {
            all->frames += !all->count || reading->frame != all->readings[all->count - 1].frame;
            all->readings[all->count++] = *reading;
        }
    if (!all->count)
        return mv_fail(
            MIVOX_ERROR_DATA,
            "in this medium no light gets from the sources to their detectors: are the optics in 1/mm?");
    if (all->count < before)
        mv_fdot_warn(model,
                     "dropped %" PRId64
                     " readings, whose detector gets no light from their source in this medium",
                     before - all->count);
    return MIVOX_OK;
}

/* Refuses a fit that misses most of the light. Readings around zero are only noise, which no fit follows. */
static mivox_status judge_fit(const mv_fdot_frame *frame, double *misfit) {
    double missed = 0, total = 0, sum = 0;
    for (const mv_measurement *reading = frame->readings; reading < frame->readings + frame->count;
         reading++) {
        if (reading->is_wild)
            continue;
        missed += pow(reading->ratio - reading->fitted, 2);
        total += pow(reading->ratio, 2);
        sum += reading->ratio;
    }
    if (sum < -5 * sqrt(total) && missed > pow(NO_FIT / 100, 2) * total)
        return mv_fail(MIVOX_ERROR_DATA, "the emission is mostly negative: was too much subtracted from it?");
    *misfit = total > 0 && fabs(sum) > 5 * sqrt(total) ? 100 * sqrt(missed / total) : 0;
    if (*misfit >= NO_FIT && frame->has_unseen)
        return mv_fail(MIVOX_ERROR_DATA, "these readings cannot place the fluorophore: are they in order, "
                                         "and are there sources or detectors at several heights around it?");
    return *misfit < NO_FIT
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_DATA,
                         "no yield explains these readings, as the best misses them by %.0f%%: are they in "
                         "order, and the sources and detectors numbered and placed as in their tables?",
                         *misfit);
}

typedef struct outcome {
    mv_target targets[MV_MOST_TARGETS];
    int count;
    double frame, misfit, drift, stray[MV_MOST_STRAYS];
    bool unfinished, has_unseen;
} outcome;

/* `dimmest` passes over a few, or a dark level would be fitted to a wild excitation alone. */
static void find_ranges(mv_fdot_frame *frame) {
    i64 counts[OCTAVES] = {0}, below = 0;
    double brightest = 0;
    frame->largest = 0;
    for (const mv_measurement *reading = frame->readings; reading < frame->readings + frame->count; reading++)
        if (!reading->is_wild) {
            frame->largest = fmax(frame->largest, fabs(reading->ratio));
            brightest = fmax(brightest, reading->excitation);
            counts[mv_min(mv_max(ilogb(reading->excitation) + OCTAVES / 2, 0), OCTAVES - 1)]++;
        }
    int octave = 0;
    for (; octave < OCTAVES - 1; octave++) {
        below += counts[octave];
        if (below > frame->count / 50)
            break;
    }
    frame->dimmest = ldexp(1, octave - OCTAVES / 2);
    frame->has_dark = brightest > 4 * frame->dimmest;
}

/* Solves again whenever some readings prove wild. */
static mivox_status solve_without_wild(mivox_fdot *model, mv_fdot_frame *frame, double sparsity,
                                       mv_arena *scratch) {
    i64 marked = 1;
    for (int refits = 0; marked; refits++) {
        memset(frame->amounts, 0, (size_t)model->body.count * sizeof *frame->amounts);
        frame->rounds = 0;
        frame->unfinished = false;
        find_ranges(frame);
        if (frame->largest == 0)
            break;
        MV_TRY(mv_solve_sparse(model, frame, sparsity, scratch));
        if (refits == MOST_REFITS)
            break;
        MV_TRY(mv_mark_wild(frame, scratch, &marked));
    }
    return MIVOX_OK;
}

static mivox_status solve_frame(mivox_fdot *model, const mv_value *values, mv_fdot_frame *frame,
                                mv_arena *scratch, f32 *yield, outcome *found) {
    const mv_body *body = &model->body;
    found->frame = frame->readings->frame;
    frame->trusts_optics = values[KEEP_OPTICS].integer;
    frame->has_control = values[CONTROL].given;
    frame->stray_count = values[NO_BACKGROUND].integer ? 0 : MV_BACKGROUND + model->background_count;
    MV_TAKE(scratch, frame->amounts, body->count);
    MV_TAKE(scratch, frame->drifts, model->sources.count);
    MV_TRY(solve_without_wild(model, frame, values[SPARSITY].number, scratch));
    if (frame->largest == 0)
        return MIVOX_OK;
    MV_TRY(mv_keep_significant(model, frame, scratch));
    if (values[SOLVER].integer == ART && frame->target_count) {
        frame->unfinished = false;
        MV_TRY(mv_solve_art(model, frame, (int)values[SWEEPS].integer, values[RELAXATION].number, scratch));
        MV_TRY(mv_keep_significant(model, frame, scratch));
    }
    for (i32 i = 0; i < body->count; i++)
        if (frame->amounts[i] > 0)
            yield[mv_voxel_of(body, i)] = (f32)(frame->amounts[i] / body->voxel_volume);
    found->unfinished = frame->unfinished;
    found->has_unseen = frame->has_unseen;
    found->count = frame->target_count;
    memcpy(found->targets, frame->targets, sizeof found->targets);
    memcpy(found->stray, frame->stray, sizeof found->stray);
    found->stray[MV_DARK] *= frame->dimmest * values[GAIN].number;
    for (i32 source = 0; source < model->sources.count; source++)
        found->drift = fmax(found->drift, fabs(frame->drifts[source]));
    return judge_fit(frame, &found->misfit);
}

static mivox_status solve_frames(mivox_fdot *model, const mv_value *values, const series *all,
                                 outcome *outcomes) {
    mv_findings *findings = &model->findings;
    f32 *yield;
    MV_TRY(mv_fdot_add_volumes(model, "yield", all->frames, &yield));
    mv_measurement *next = all->readings;
    for (int k = 0; k < all->frames; k++, yield += mv_volume_voxels(&model->body.grid)) {
        MV_TRY(mv_progress(model->context, "frames", (double)k / all->frames));
        const double start = mv_now_ms();
        mv_fdot_frame frame = {.readings = next};
        for (; next < all->readings + all->count && next->frame == frame.readings->frame; next++)
            frame.count++;
        mv_arena scratch = {0};
        const mivox_status status = solve_frame(model, values, &frame, &scratch, yield, &outcomes[k]);
        mv_arena_clear(&scratch);
        MV_TRY(status);
        *(k ? &findings->later_frames_ms : &findings->first_frame_ms) += mv_now_ms() - start;
        if (k == 0) {
            findings->rounds = frame.rounds;
            memcpy(findings->misfits, frame.misfits, sizeof frame.misfits);
        }
    }
    const i64 voxels = all->frames * mv_volume_voxels(&model->body.grid);
    if (values[CALIBRATION].given) {
        f32 *concentration;
        findings->calibration = values[CALIBRATION].number;
        MV_TRY(mv_fdot_add_volumes(model, "concentration", all->frames, &concentration));
        for (i64 i = 0; i < voxels; i++)
            concentration[i] = (f32)(yield[i - voxels] / findings->calibration);
    }
    findings->frames = all->frames;
    findings->solver = solvers[values[SOLVER].integer];
    return MIVOX_OK;
}

static mivox_status tabulate(mivox_fdot *model, const series *all, const outcome *outcomes) {
    i64 targets = 0, wild = 0, bright = 0;
    int unfinished = 0, unseen = 0;
    double worst = 0, drift = 0, *row;
    for (int k = 0; k < all->frames; k++) {
        targets += outcomes[k].count;
        unfinished += outcomes[k].unfinished;
        unseen += outcomes[k].has_unseen;
        worst = fmax(worst, outcomes[k].misfit);
        drift = fmax(drift, outcomes[k].drift);
        for (int kind = 0; kind < MV_MOST_STRAYS; kind++)
            model->findings.stray[kind] += outcomes[k].stray[kind] / all->frames;
    }
    model->findings.misfit = worst;
    for (i64 m = 0; m < all->count; m++) {
        wild += all->readings[m].is_wild;
        bright += all->readings[m].ratio > 1;
    }
    if (wild)
        mv_fdot_warn(model,
                     "left out %" PRId64 " of %" PRId64
                     " readings, which are far from the fit: fit.csv has no fitted value for them",
                     wild, all->count);
    if (drift > NOTABLE_DRIFT)
        mv_fdot_warn(model,
                     "a source's ratios had to be corrected by %.0f%%: check the positions, and that the "
                     "power is steady",
                     100 * drift);
    if (2 * bright > all->count)
        mv_fdot_warn(
            model,
            "the emission is mostly brighter than the excitation: are they swapped, or is --gain missing?");
    if (unseen)
        mv_fdot_warn(model, "these sources and detectors cannot place all of the fluorophore, so the "
                            "targets' count is unsure");
    if (unfinished)
        mv_fdot_warn(model,
                     "the sparse solver did not converge in %d of %d frames: for a widespread yield raise "
                     "sparsity, or use ART",
                     unfinished, all->frames);
    if (worst > POOR_FIT)
        mv_fdot_warn(model, "the fit misses the readings by %.0f%%: check the positions and the optics",
                     worst);
    MV_TRY(mv_fdot_add_table(model, "targets", MV_TARGET_COLUMNS, targets, &row));
    mv_target_row *next = (mv_target_row *)row;
    for (const outcome *found = outcomes; found < outcomes + all->frames; found++)
        for (int k = 0; k < found->count; k++) {
            const mv_target *t = &found->targets[k];
            *next++ =
                (mv_target_row){k + 1,
                                {t->world[0], t->world[1], t->world[2]},
                                t->amount,
                                t->peak,
                                t->spread,
                                found->frame,
                                t->amount_sd,
                                t->position_sd,
                                model->findings.calibration ? t->amount / model->findings.calibration : NAN};
        }
    MV_TRY(mv_fdot_add_table(model, "fit", "source,detector,measured,fitted,frame", all->count, &row));
    for (const mv_measurement *r = all->readings; r < all->readings + all->count; r++, row += 5)
        memcpy(row,
               (double[]){model->sources.ids[r->source], model->detectors.ids[r->detector], r->ratio,
                          r->is_wild ? NAN : r->fitted, r->frame},
               5 * sizeof *row);
    return MIVOX_OK;
}

static mivox_status reconstruct(mivox_fdot *model, const mv_value *values, mv_arena *scratch) {
    mv_sheet sheet;
    series all = {0};
    MV_TRY(values[SOLVER].integer == ART
               ? mv_fdot_refuse(params, values, SPARSITY, SPARSITY, "the solver sparse")
               : mv_fdot_refuse(params, values, SWEEPS, RELAXATION, "the solver art"));
    MV_TRY(read_input(model, values, scratch, &sheet));
    MV_TRY(take_ratios(model, &sheet, values[GAIN].number, scratch, &all));
    if (values[CONTROL].given)
        MV_TRY(take_control(model, values, scratch, &all));
    MV_TRY(mv_fdot_choose_devices(model, model->sources.count + model->detectors.count));
    const double start = mv_now_ms();
    i64 first_frame = 0;
    while (first_frame < all.count && all.readings[first_frame].frame == all.readings->frame)
        first_frame++;
    MV_TRY(mv_refine_optics(model, all.readings, first_frame, !values[KEEP_OPTICS].integer, scratch));
    MV_TRY(mv_jacobian_prepare(model));
    if (!values[NO_BACKGROUND].integer)
        MV_TRY(mv_background_prepare(model, scratch));
    if (values[SOLVER].integer == ART)
        MV_TRY(mv_art_prepare(model, scratch));
    model->findings.fields_ms = mv_now_ms() - start;
    MV_TRY(drop_unreachable(model, &all));
    outcome *outcomes;
    MV_TAKE(scratch, outcomes, all.frames);
    MV_TRY(solve_frames(model, values, &all, outcomes));
    return tabulate(model, &all, outcomes);
}

mivox_status mivox_fdot_reconstruct(mivox_fdot *model, const mivox_options *options) {
    MV_REQUIRE(model);
    return mv_fdot_run(model, "reconstruct", params, options, reconstruct);
}
