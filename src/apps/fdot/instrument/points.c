/* Sources and detectors: from tables or the rotating stage, and onto the grid. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "apps/fdot/model.h"

enum { ID, X, MOST_POINTS = 1 << 24 };

static const mv_column columns[2][5] = {
    {{"detector|id", .resembles = "det|number", .optional = true, .whole = true},
     {"x", .unit = "mm"},
     {"y", .unit = "mm"},
     {"z", .unit = "mm"},
     {0}},
    {{"source|id", .resembles = "src|number", .optional = true, .whole = true},
     {"x", .unit = "mm"},
     {"y", .unit = "mm"},
     {"z", .unit = "mm"},
     {0}},
};

mivox_status mv_points_start(mv_fdot_points *points, i64 count) {
    mv_arena_clear(&points->arena);
    *points = (mv_fdot_points){.generated = true};
    if (count > MOST_POINTS)
        return mv_fail(MIVOX_ERROR_DATA, "there are more than %d sources or detectors", MOST_POINTS);
    MV_TAKE(&points->arena, points->ids, count);
    MV_TAKE(&points->arena, points->sorted, count);
    MV_TAKE(&points->arena, points->places, count);
    for (int colour = 0; colour < MV_COLOURS; colour++)
        MV_TAKE(&points->arena, points->stencils[colour], count);
    return MIVOX_OK;
}

/* Brings a place outside onto the surface, and a source there one scattering length in. */
static bool settle(const mv_body *body, double place[3], bool source) {
    double normal[3];
    const double depth = mv_body_depth(body, place, false, normal);
    /* A label volume's surface is known only to within a part of a voxel. */
    const double doubt = body->shape == MV_SHAPE_LABELS ? body->coarsest_side / 3 : 0;
    if (depth < doubt) {
        const double exact = isfinite(depth) ? depth : mv_body_depth(body, place, true, normal);
        mv_move_along(place, normal, isfinite(exact) ? exact : 0);
    }
    mv_stencil stencil;
    for (int tries = 0; !mv_body_stencil(body, place, MV_EXCITATION, &stencil); tries++) {
        if (tries == 8)
            return false;
        mv_move_along(place, normal, -body->coarsest_side / 4);
    }
    const double path = 1 / mv_stencil_optics(body, &stencil, MV_EXCITATION).musp;
    if (!source || depth > fmax(0.1 * path, fmin(doubt, path / 2)))
        return true;
    /* Where the tissue is thinner than that, the source goes as deep as there is room. */
    for (int halvings = 0; halvings < 8; halvings++) {
        double inside[3] = {place[0], place[1], place[2]}, unused[3];
        mv_move_along(inside, normal, -ldexp(path, -halvings));
        if (mv_body_depth(body, inside, false, unused) > 0 &&
            mv_body_stencil(body, inside, MV_EXCITATION, &stencil)) {
            memcpy(place, inside, sizeof inside);
            break;
        }
    }
    return true;
}

bool mv_points_add(const mv_body *body, mv_fdot_points *points, const double place[3], bool source) {
    const i32 k = points->count;
    memcpy(points->places[k], place, sizeof points->places[k]);
    if (!settle(body, points->places[k], source))
        return false;
    for (int colour = 0; colour < MV_COLOURS; colour++)
        mv_body_stencil(body, points->places[k], colour, &points->stencils[colour][k]);
    points->ids[k] = k;
    points->sorted[points->count++] = (mv_point_id){k, k};
    return true;
}

static int by_id(const void *a, const void *b) {
    const double first = ((const mv_point_id *)a)->id, second = ((const mv_point_id *)b)->id;
    return (first > second) - (first < second);
}

i32 mv_points_find(const mv_fdot_points *points, double id) {
    const mv_point_id *found =
        bsearch(&(mv_point_id){.id = id}, points->sorted, (size_t)points->count, sizeof *found, by_id);
    return found ? found->point : -1;
}

/* A row's place in the body's frame, and how far outside that is. */
static double locate(const mv_body *body, const mv_sheet *sheet, i64 row, bool ras, double scale,
                     double place[3]) {
    const double *given = sheet->values + row * sheet->columns + X, flip = ras ? -scale : scale;
    mv_affine_apply(&body->from_world, (double[]){flip * given[0], flip * given[1], scale * given[2]}, place);
    double normal[3], depth = mv_body_depth(body, place, false, normal);
    if (depth == -INFINITY)
        depth = mv_body_depth(body, place, true, normal);
    return isnan(depth) ? INFINITY : -depth;
}

static double most_outside(const mv_body *body) {
    return fmax(2, body->coarsest_side);
}

/* A slip explains it if, without it, the points come to lie at the surface. Points that are `buried` can only
 * have been shrunk. */
static const char *likely_slip(const mivox_fdot *model, const mv_sheet *sheet, bool buried) {
    static const struct {
        bool flipped;
        double scale;
        const char *advice[2];
    } slips[] = {
        {true,
         1,
         {": the positions fit as RAS, so try space ras",
          ": the positions fit as LPS, so leave out space ras"}},
        {false, 10, {": the positions fit as cm, so head the columns x_cm, y_cm and z_cm"}},
        {false, 0.1, {": the positions fit at a tenth, so they may be mm taken for cm"}},
        {false, 1000, {": the positions fit as metres, so head the columns x_m, y_m and z_m"}},
    };
    for (size_t i = 0; i < MV_COUNT(slips); i++) {
        i64 tried = 0, near = 0, outside = 0;
        for (i64 row = 0; row < sheet->rows && !outside; row += mv_ceil_div(sheet->rows, 64), tried++) {
            double place[3];
            const double distance =
                locate(&model->body, sheet, row, model->ras != slips[i].flipped, slips[i].scale, place);
            outside += distance > most_outside(&model->body);
            near += distance > -2 * most_outside(&model->body);
        }
        if (!outside && 2 * near >= tried && (!buried || slips[i].scale > 1))
            return slips[i].advice[slips[i].flipped && model->ras];
    }
    return "";
}

static mivox_status place_rows(mivox_fdot *model, const mv_sheet *sheet, bool source,
                               mv_fdot_points *points) {
    const char *kind = source ? "source" : "detector";
    MV_TRY(mv_points_start(points, sheet->rows));
    points->generated = false;
    i64 buried = 0;
    for (i64 row = 0; row < sheet->rows; row++) {
        const double given = sheet->values[row * sheet->columns + ID],
                     id = isnan(given) ? (double)row : given;
        double place[3];
        const double outside = locate(&model->body, sheet, row, model->ras, 1, place);
        if (outside > most_outside(&model->body) || !mv_points_add(&model->body, points, place, source))
            return mv_sheet_fail(sheet, row, "%s %.0f is %.3g mm outside the tissue%s", kind, id,
                                 fmax(outside, 0), likely_slip(model, sheet, false));
        buried += outside < -most_outside(&model->body);
        points->ids[row] = points->sorted[row].id = id;
    }
    qsort(points->sorted, (size_t)points->count, sizeof *points->sorted, by_id);
    for (const mv_point_id *entry = points->sorted + 1; entry < points->sorted + points->count; entry++)
        if (entry->id == entry[-1].id)
            return mv_sheet_fail(sheet, mv_max(entry->point, entry[-1].point), "%s %.0f is listed twice",
                                 kind, entry->id);
    const char *slip = 2 * buried > sheet->rows && buried > 1 ? likely_slip(model, sheet, true) : "";
    if (*slip && !sheet->states_units)
        return mv_fail(MIVOX_ERROR_DATA,
                       "%s: most %ss are deep inside the tissue%s; or x_mm if they are meant so", sheet->name,
                       kind, slip);
    if (*slip)
        mv_fdot_warn(model, "most %ss are deep inside the tissue%s", kind, slip);
    return MIVOX_OK;
}

static mivox_status read_points(mivox_fdot *model, const mv_value *value, bool source,
                                mv_fdot_points *points) {
    mv_arena scratch = {0};
    mv_sheet sheet;
    mivox_status status =
        mv_sheet_read(value, source ? "sources" : "detectors", columns[source], &scratch, &sheet);
    if (!status)
        status = place_rows(model, &sheet, source, points);
    mv_arena_clear(&scratch);
    return status;
}

mivox_status mv_fdot_place_points(mivox_fdot *model, const mv_value *values) {
    const mv_value *stage = &values[MV_FDOT_STAGE], *sources = &values[MV_FDOT_SOURCES],
                   *detectors = &values[MV_FDOT_DETECTORS];
    if (stage->given == sources->given)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "give either sources, as a table, or stage, as a count of angles");
    MV_TRY(mv_turntable_set(model, values));
    MV_TRY(stage->given ? mv_turntable_place_sources(model, stage->integer)
                        : read_points(model, sources, true, &model->sources));
    if (detectors->given)
        return read_points(model, detectors, false, &model->detectors);
    return stage->given ? mv_turntable_place_detectors(model) : MIVOX_OK;
}

mivox_status mv_fdot_need_detectors(const mivox_fdot *model) {
    if (!model->detectors.count)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "detectors is missing: give a table of detector, x, y and z");
    if ((double)model->sources.count * model->detectors.count > 0x1p30)
        return mv_fail(MIVOX_ERROR_DATA, "%d sources and %d detectors make too many pairs",
                       model->sources.count, model->detectors.count);
    return MIVOX_OK;
}
