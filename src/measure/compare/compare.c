/* Brings two label maps onto one grid and one numbering, and writes their scores. */
#include "measure/compare/compare.h"

#include <inttypes.h>
#include <math.h>

#include <mivox/measure.h>

#include "core/contours.h"
#include "core/lattice.h"
#include "core/segments.h"
#include "measure/measure.h"
#include "ops/common/convert.h"
#include "ops/common/launch.h"
#include "ops/common/lookup/lookup.h"
#include "ops/common/statistics/range.h"

enum { TOLERANCE, INPUT };
enum { MOST_LABELS = 1 << 22 };

static const mv_param params[] = {
    [TOLERANCE] = {.name = "tolerance", .kind = MV_PARAM_LENGTHS, .fallback = "2mm", .high = INFINITY},
    [INPUT] = {.name = "input", .kind = MV_PARAM_TEXT},
    {0},
};

typedef struct pairing {
    mivox_image *images[2];
    int64_t layers[2];
    mivox_geometry grid;
    double tolerance;
    mv_scores scores;
    int64_t settled; /* the scores of earlier layers */
} pairing;

static int by_label(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Numbers the labels of both maps from 1. `labels` gets what each number stands for. */
static mivox_status renumber(mv_scope *scope, const mv_regions regions[2], int64_t *labels, mv_piece *pieces,
                             mv_volume maps[2], int64_t *slots) {
    int64_t count = 0;
    for (int64_t at[2] = {0, 0}; at[0] < regions[0].count || at[1] < regions[1].count;) {
        const int side = at[0] == regions[0].count ||
                         (at[1] < regions[1].count && regions[1].labels[at[1]] < regions[0].labels[at[0]]);
        const int64_t label = regions[side].labels[at[side]++];
        if (!count || labels[count] != label)
            labels[++count] = label;
        pieces[side * (regions[0].count + 1) + at[side]] =
            (mv_piece){.from = (double)at[side], .value = (double)count};
    }
    *slots = count + 1;
    for (int i = 0; i < 2; i++) {
        const mv_volume numbers = mv_read_volume(scope, regions[i].numbers, 0);
        maps[i] = mv_volume_like(scope, numbers, count < 65536 ? MIVOX_U16 : MIVOX_U32);
        MV_TRY(mv_look_up(scope, &numbers, &maps[i], pieces + i * (regions[0].count + 1),
                          regions[i].count + 1, 0));
    }
    return MIVOX_OK;
}

/* For labels that are floats, negative or large. */
static mivox_status score_renumbered(mv_scope *scope, pairing *self, mv_regions regions[2], mv_scope *host) {
    for (int i = 0; i < 2; i++)
        MV_TRY(mv_regions_create(scope->context, self->images[i], self->layers[i], &regions[i]));
    const size_t most = (size_t)(regions[0].count + regions[1].count) + 2;
    if (most > 2 * (size_t)MOST_LABELS)
        return mv_fail(MIVOX_ERROR_DATA, "there are more labels than the limit of 2^22");
    int64_t *labels = mv_scope_zeros(host, most * sizeof *labels).host, slots;
    mv_piece *pieces = mv_scope_zeros(host, most * sizeof *pieces).host;
    mv_volume maps[2];
    MV_TRY(mv_scope_status(host));
    MV_TRY(renumber(scope, regions, labels, pieces, maps, &slots));
    MV_TRY(mv_score_labels(scope, maps, slots, self->grid.spacing, self->tolerance, &self->scores));
    for (int64_t i = self->settled; i < self->scores.count; i++)
        self->scores.items[i].label = labels[self->scores.items[i].label];
    return MIVOX_OK;
}

static mivox_status score_layers(mv_scope *scope, void *shared) {
    pairing *self = shared;
    mv_volume maps[2];
    double most = 255;
    self->scores.count = self->settled;
    for (int i = 0; i < 2 && most < 65536; i++) {
        double ends[2] = {0, mv_type_is_float(self->images[i]->type) ? INFINITY : 255};
        maps[i] = ends[1] == 255 ? mv_read_volume(scope, self->images[i], self->layers[i]) : (mv_volume){0};
        MV_TRY(mv_scope_status(scope));
        if (ends[1] == 255 && maps[i].type != MIVOX_U8)
            MV_TRY(mv_find_range(scope, &maps[i], ends));
        most = ends[0] < 0 ? INFINITY : fmax(most, ends[1]);
    }
    if (most < 65536) {
        for (int i = 0; i < 2; i++)
            maps[i] = mv_converted(scope, &maps[i], most > 255 ? MIVOX_U16 : MIVOX_U8);
        return mv_score_labels(scope, maps, (int64_t)most + 1, self->grid.spacing, self->tolerance,
                               &self->scores);
    }
    mv_regions regions[2] = {0};
    mv_scope host = mv_scope_on(scope->context, NULL);
    const mivox_status status = score_renumbered(scope, self, regions, &host);
    mv_scope_close(&host);
    mv_regions_destroy(&regions[0]);
    mv_regions_destroy(&regions[1]);
    return status;
}

/* The grid of one map, grown until it holds the other, so that no voxel of either is left out. */
static mivox_geometry covering_grid(const mivox_image *result, const mivox_image *reference) {
    const bool swaps =
        mv_has_contours(result) || (!result->geometry.spacing_known && !mv_has_contours(reference));
    mivox_geometry grid = (swaps ? reference : result)->geometry;
    const mivox_geometry *other = &reference->geometry;
    const mv_affine own = mv_geometry_affine(&grid), placed = mv_geometry_affine(other);
    mv_affine inverse;
    if (swaps || mv_has_contours(reference) || !other->spacing_known || !mv_affine_invert(&own, &inverse))
        return grid;
    double low[3] = {0},
           high[3] = {(double)grid.size[0] - 1, (double)grid.size[1] - 1, (double)grid.size[2] - 1};
    for (int corner = 0; corner < 2; corner++) {
        double at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = corner * ((double)other->size[axis] - 1);
        mv_affine_apply(&placed, at, at);
        mv_affine_apply(&inverse, at, at);
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = fmin(low[axis], round(at[axis]));
            high[axis] = fmax(high[axis], round(at[axis]));
        }
    }
    for (int axis = 0; axis < 3; axis++) /* maps that do not meet are refused as they are */
        if (!(high[axis] - low[axis] <
              (double)(grid.size[axis] + mv_max(other->size[0], mv_max(other->size[1], other->size[2])))))
            return grid;
    mv_affine_apply(&own, low, grid.origin);
    for (int axis = 0; axis < 3; axis++)
        grid.size[axis] = (int64_t)(high[axis] - low[axis]) + 1;
    grid.dimensions = grid.size[2] > 1 && grid.dimensions < 3 ? 3 : grid.dimensions;
    return grid;
}

static mivox_status score_all(mivox_context *context, pairing *self, mivox_image *given[2]) {
    if (mv_has_contours(given[0]) && mv_has_contours(given[1]))
        return mv_fail(MIVOX_ERROR_DATA,
                       "both are contours, which have no grid: draw one with resample:like=");
    self->grid = covering_grid(given[0], given[1]);
    MV_TRY(mv_limit_voxels(&self->grid, 31));
    MV_TRY(mv_check_upright(&self->grid));
    for (int i = 0; i < 2; i++) {
        const mivox_status status = mv_image_on_grid(context, given[i], &self->grid, &self->images[i]);
        if (status == MIVOX_ERROR_DATA)
            return mv_fail_within(status,
                                  "the reference does not match (resample:like=,order=0 would make it)");
        MV_TRY(status);
        if (self->images[i]->geometry.size[3] > 1 && !mv_has_layers(self->images[i]))
            return mv_fail(MIVOX_ERROR_DATA, "the %s is a series: pick one volume with the step volumes",
                           i ? "reference" : "result");
    }
    if (!self->grid.spacing_known)
        mv_warn(context, "the images hold no spacing, so volumes are left empty and distances count voxels; "
                         "give --spacing");
    const double voxels = (double)mv_volume_voxels(&self->grid);
    const mv_estimate estimate = {voxels * 2e-5 / context->threads, 3 + voxels * 6e-7};
    for (self->layers[0] = 0; self->layers[0] < self->images[0]->geometry.size[3]; self->layers[0]++)
        for (self->layers[1] = 0; self->layers[1] < self->images[1]->geometry.size[3]; self->layers[1]++) {
            MV_TRY(mv_run_job(context, "compare", &self->images[0]->buffer, estimate, score_layers, self));
            self->settled = self->scores.count;
        }
    return MIVOX_OK;
}

static void write_row(const pairing *self, const mv_score *own, const mv_value *input, mv_text *csv) {
    const mivox_label *label = mv_find_label(self->images[1], own->label);
    label = label && *label->name ? label : mv_find_label(self->images[0], own->label);
    mv_text_printf(csv, "%" PRId64 ",", own->label);
    if (label && *label->name)
        mv_text_csv(csv, label->name);
    mv_number_cell(csv, 2.0 * own->shared / ((double)own->voxels[0] + own->voxels[1]));
    if (own->voxels[0] && own->voxels[1])
        mv_text_printf(csv, ",%.7g,%.7g,%.7g", own->hausdorff, own->hd95, own->mean_distance);
    else
        mv_text_printf(csv, ",inf,inf,inf");
    mv_number_cell(csv, own->surface_dice);
    for (int i = 0; i < 2; i++)
        mv_number_cell(csv, own->voxels[i] * mv_voxel_ml(&self->grid));
    mv_input_cell(csv, input);
    mv_text_printf(csv, "\n");
}

/* A label lies in one layer of each map, so at most one pair of layers has it on both sides. */
static mivox_status write_table(pairing *self, const mv_value *input, char **csv) {
    mv_text text = {0};
    mv_text_printf(&text,
                   "label,name,dice,hausdorff_mm,hd95_mm,assd_mm,surface_dice,result_ml,reference_ml%s\n",
                   input->given ? ",input" : "");
    if (self->scores.count)
        qsort(self->scores.items, (size_t)self->scores.count, sizeof(mv_score), by_label);
    for (int64_t first = 0, end = 0; first < self->scores.count; first = end) {
        const mv_score *all = self->scores.items, *best = &all[first];
        for (; end < self->scores.count && all[end].label == best->label; end++)
            best = all[end].voxels[0] && all[end].voxels[1] ? &all[end] : best;
        write_row(self, best, input, &text);
    }
    return mv_text_finish(&text, csv);
}

static mivox_status parse_options(const mivox_options *options, mv_value *args) {
    MV_TRY(mv_params_parse(params, options, args));
    return args[TOLERANCE].lengths.count > 1
               ? mv_fail(MIVOX_ERROR_ARGUMENT, "tolerance is one length, such as 2mm")
               : MIVOX_OK;
}

mivox_status mv_check_compare_options(const mivox_options *options) {
    mv_value args[MV_COUNT(params)];
    return parse_options(options, args);
}

mivox_status mivox_compare(mivox_context *context, mivox_image *result, mivox_image *reference,
                           const mivox_options *options, char **csv) {
    MV_REQUIRE(context);
    MV_REQUIRE(result);
    MV_REQUIRE(reference);
    MV_REQUIRE(csv);
    mv_value args[MV_COUNT(params)];
    MV_TRY(parse_options(options, args));
    pairing self = {.tolerance = args[TOLERANCE].lengths.along[0]};
    mivox_status status = score_all(context, &self, (mivox_image *[]){result, reference});
    if (!status && !self.scores.count)
        mv_warn(context, "both images are all 0, so there is nothing to compare");
    if (!status)
        status = write_table(&self, &args[INPUT], csv);
    mivox_image_release(self.images[0]);
    mivox_image_release(self.images[1]);
    MV_DISCARD(self.scores);
    return status;
}
