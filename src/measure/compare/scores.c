#include <math.h>

#include "measure/compare/compare.h"
#include "measure/compare/outlines.h"
#include "ops/common/bits/bits.h"
#include "ops/common/launch.h"
#include "ops/common/statistics/quantiles.h"

MV_KERNEL_FILE(outline_rows);
MV_KERNEL_FILE(outline_gaps);

enum { SPAN_CELLS = 32, MOST_CELLS = 1 << 29 };

typedef struct outline {
    mv_volume map;
    mv_array surface, boxes;
    mv_label_box *host_boxes;
    mv_label_box *numbered; /* those of labels that both maps have */
    u32 cell_count, point_count;
    mv_array cells, points, numbers;
} outline;

typedef struct comparison {
    mv_scope *scope, host;
    mv_outline_shape shape;
    outline sides[2];
    int64_t slots;
    u32 common; /* labels */
    double (*totals)[5];
} comparison;

enum { SUM, WITHIN, COUNT, GREATEST, PERCENTILE };

static mv_kernel of_rows(const comparison *self, const char *name) {
    return mv_kernel_get(self->scope, &mv_kernels_outline_rows, name, "T=%s",
                         mivox_type_name(self->sides->map.type));
}

static mv_grid rows_of(const comparison *self) {
    return mv_grid_1d((int64_t)self->shape.ny * self->shape.nz, 64);
}

static void find_boxes(comparison *self, outline *own, const outline *other) {
    mv_scope *scope = self->scope;
    const int64_t words = self->shape.pitch * own->map.ny * own->map.nz;
    const mv_array starts = mv_words(scope, words);
    own->surface = mv_words(scope, words);
    own->boxes = mv_scope_zeros(scope, (size_t)self->slots * sizeof(mv_label_box));
    mv_launch(of_rows(self, "mark_surface"), mv_items(words), MV_VOXELS(own->map), MV_VOXELS(other->map),
              MV_ARRAY(starts), MV_ARRAY(own->surface), MV_VALUE(self->shape));
    mv_launch(of_rows(self, "find_boxes"), rows_of(self), MV_VOXELS(own->map), MV_VOXELS(other->map),
              MV_ARRAY(starts), MV_ARRAY(own->boxes), MV_VALUE(self->shape));
    own->host_boxes = mv_fetched(scope, &self->host, own->boxes);
}

/* Cell 0 stays empty, so that every other has one before it. */
static mivox_status list_surface(comparison *self, outline *own, const outline *other) {
    mv_scope *scope = self->scope;
    own->numbered = mv_scope_alloc(&self->host, (size_t)self->slots * sizeof(mv_label_box)).host;
    MV_TRY(mv_scope_status(&self->host));
    int64_t cells = 1;
    self->common = 0;
    for (int64_t label = 1; label < self->slots; label++) {
        mv_label_box *box = &own->host_boxes[label];
        if (!box->voxels || !other->host_boxes[label].voxels)
            continue;
        box->cells = (u32)cells;
        box->number = ++self->common;
        own->numbered[box->number - 1] = *box;
        if ((cells += (int64_t)mv_box_length(*box, 1) * mv_box_length(*box, 2)) > MOST_CELLS)
            return mv_fail(
                MIVOX_ERROR_DATA,
                "thousands of values are each strewn over the whole image, so these are no labels");
    }
    if (scope->device)
        mv_put(scope, own->boxes, 0, own->host_boxes, own->boxes.bytes);
    own->cell_count = (u32)cells;
    own->cells = mv_filled_words(scope, cells + 1, 0);
    for (int round = 0; round < 2; round++) {
        mv_launch(of_rows(self, "list_surface"), rows_of(self), MV_VOXELS(own->map), MV_ARRAY(own->surface),
                  MV_ARRAY(own->boxes), MV_ARRAY(own->cells), MV_ARRAY(own->points), MV_ARRAY(own->numbers),
                  MV_VALUE(self->shape));
        if (round)
            break;
        mv_scan(scope, own->cells, cells + 1);
        own->point_count = mv_word_at(scope, own->cells, cells);
        own->points = mv_words(scope, own->point_count);
        own->numbers = mv_words(scope, own->point_count);
    }
    return mv_scope_status(scope);
}

/* Short spans of cells are summed on the device, and those in order on the host. */
static mivox_status add_sums(comparison *self, const outline *own, mv_array gaps) {
    mv_scope *scope = self->scope;
    const int64_t most = own->cell_count / SPAN_CELLS + self->common + 1;
    u32 *firsts = mv_words(&self->host, most).host, *owners = mv_words(&self->host, most).host, spans = 0;
    MV_TRY(mv_scope_status(&self->host));
    for (u32 i = 0; i < self->common; i++)
        for (u32 cell = own->numbered[i].cells;
             cell < (i + 1 < self->common ? own->numbered[i + 1].cells : own->cell_count);
             cell += SPAN_CELLS) {
            owners[spans] = i;
            firsts[spans++] = cell;
        }
    firsts[spans] = own->cell_count;
    const mv_array sums = mv_words(scope, 3 * (int64_t)spans);
    mv_launch(mv_kernel_get(scope, &mv_kernels_outline_gaps, "sum_cells", NULL), mv_grid_1d(spans, 32),
              MV_ARRAY(own->cells), MV_ARRAY(gaps),
              MV_ARRAY(mv_scope_constant(scope, firsts, (spans + 1) * sizeof(u32))), MV_ARRAY(sums),
              MV_U32(spans), MV_F32(self->shape.tolerance));
    const f32 *found = mv_fetched(scope, &self->host, sums);
    for (int64_t i = 0; found && i < 3 * (int64_t)spans; i++)
        self->totals[owners[i / 3]][i % 3] += found[i];
    return mv_scope_status(scope);
}

/* Each next row lies beside one that is listed, so the candidates are the first unlisted y at each z. */
static void list_near_rows(const mv_outline_shape *shape, mv_near_row rows[MV_NEAR_ROWS + 3]) {
    int next_y[MV_NEAR_ROWS] = {0};
    for (int count = 0; count < MV_NEAR_ROWS;) {
        mv_near_row best = {INFINITY, 0, 0};
        for (int z = 0; z < (shape->nz > 1 ? MV_NEAR_ROWS : 1); z++) {
            const f32 by_y = (f32)next_y[z] * shape->spacing[1], by_z = (f32)z * shape->spacing[2];
            if (by_z * by_z + by_y * by_y < best.square)
                best = (mv_near_row){by_z * by_z + by_y * by_y, next_y[z], z};
        }
        next_y[best.z]++;
        for (int y = -best.y; y <= best.y; y += best.y ? 2 * best.y : 1)
            for (int z = -best.z; z <= best.z; z += best.z ? 2 * best.z : 1)
                rows[count++] = (mv_near_row){best.square, y, z};
    }
}

static mivox_status measure_gaps(comparison *self, const outline *own, const outline *other) {
    mv_scope *scope = self->scope;
    const int mark = mv_scope_mark(scope);
    mv_near_row rows[MV_NEAR_ROWS + 3];
    list_near_rows(&self->shape, rows);
    const mv_array nearest = mv_scope_constant(scope, rows, sizeof rows);
    const mv_array gaps = mv_words(scope, own->point_count),
                   boxes = mv_scope_constant(scope, other->numbered, self->common * sizeof(mv_label_box));
    mv_launch(mv_kernel_get(scope, &mv_kernels_outline_gaps, "find_gaps", NULL), mv_items(own->point_count),
              MV_ARRAY(own->points), MV_ARRAY(own->numbers), MV_ARRAY(boxes), MV_ARRAY(other->cells),
              MV_ARRAY(other->points), MV_ARRAY(nearest), MV_ARRAY(gaps), MV_U32(own->point_count),
              MV_VALUE(self->shape));
    MV_TRY(add_sums(self, own, gaps));
    const mv_volume numbers =
        mv_volume_over((mv_volume){MIVOX_U32, own->point_count, 1, 1, NULL, NULL}, own->numbers);
    mv_population population = {scope, mv_volume_over(numbers, gaps), &numbers, self->common};
    population.values.type = MIVOX_F32;
    mv_quantiles *ranks = mv_scope_alloc(&self->host, self->common * sizeof *ranks).host;
    MV_TRY(mv_scope_status(&self->host));
    MV_TRY(mv_find_quantiles(&population, 0, 0.95, true, ranks));
    for (u32 i = 0; i < self->common; i++) {
        self->totals[i][GREATEST] = fmax(self->totals[i][GREATEST], ranks[i].ranked[1]);
        self->totals[i][PERCENTILE] = fmax(self->totals[i][PERCENTILE], ranks[i].at[1]);
    }
    mv_scope_rewind(scope, mark);
    return MIVOX_OK;
}

static mivox_status score(comparison *self, mv_scores *scores) {
    outline *sides = self->sides;
    for (int i = 0; i < 2; i++)
        find_boxes(self, &sides[i], &sides[!i]);
    MV_TRY(mv_scope_status(self->scope));
    for (int i = 0; i < 2; i++)
        MV_TRY(list_surface(self, &sides[i], &sides[!i]));
    self->totals = mv_scope_zeros(&self->host, (self->common + 1) * sizeof *self->totals).host;
    MV_TRY(mv_scope_status(&self->host));
    for (int i = 0; i < 2 && self->common; i++)
        MV_TRY(measure_gaps(self, &sides[i], &sides[!i]));
    for (int64_t label = 1; label < self->slots; label++) {
        const mv_label_box *a = &sides[0].host_boxes[label], *b = &sides[1].host_boxes[label];
        const double *own = self->totals[a->number ? a->number - 1 : self->common];
        if (a->voxels || b->voxels)
            MV_TRY(MV_APPEND(*scores, (mv_score){label,
                                                 {a->voxels, b->voxels},
                                                 a->shared,
                                                 own[GREATEST],
                                                 own[PERCENTILE],
                                                 own[SUM] / fmax(own[COUNT], 1),
                                                 own[WITHIN] / fmax(own[COUNT], 1)}));
    }
    return MIVOX_OK;
}

mivox_status mv_score_labels(mv_scope *scope, const mv_volume maps[2], int64_t slots, const double spacing[3],
                             double tolerance, mv_scores *scores) {
    comparison self = {scope,
                       mv_scope_on(scope->context, NULL),
                       {(int)maps->nx,
                        (int)maps->ny,
                        (int)maps->nz,
                        (int)mv_ceil_div(maps->nx, 32),
                        {(f32)spacing[0], (f32)spacing[1], (f32)spacing[2]},
                        (f32)(tolerance * (1 + 1e-6))}, /* files store spacing as f32 */
                       {{.map = maps[0]}, {.map = maps[1]}},
                       .slots = slots};
    const mivox_status status = score(&self, scores);
    mv_scope_close(&self.host);
    return status;
}
