/* From a shape to the seven-point system that the lattice and the multigrid solver share. */
#include "apps/fdot/body/body.h"

#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "core/parallel.h"

#define LEAST_FILLED 1e-3f
#define MOST_VOXELS 0x1p27

double mv_robin_factor(double index) {
    enum { STEPS = 1000 };
    const double critical = index > 1 ? asin(1 / index) : M_PI / 2;
    /* The moments of the reflectance, starting with the angles that reflect totally. */
    double first = pow(cos(critical), 2), second = pow(cos(critical), 3);
    for (int i = 0; i < STEPS; i++) {
        const double t = (i + 0.5) / STEPS; /* the steps crowd at the critical angle */
        const double angle = critical * (1 - t * t), width = 2 * critical * t / STEPS;
        const double in = cos(angle), out = sqrt(1 - pow(index * sin(angle), 2));
        const double s = (index * in - out) / (index * in + out), p = (index * out - in) / (index * out + in);
        const double reflected = (s * s + p * p) / 2 * sin(angle) * width;
        first += 2 * in * reflected;
        second += 3 * in * in * reflected;
    }
    return (1 + second) / (1 - first);
}

mivox_status mv_body_lay_grid(mv_body *body, const mv_affine *frame, const double extent[3],
                              const double side[3]) {
    double counts[3];
    for (int axis = 0; axis < 3; axis++)
        counts[axis] = fmax(round(extent[axis] / side[axis]), 1);
    if (!(counts[0] * counts[1] * counts[2] <= MOST_VOXELS))
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "a grid of %.0fx%.0fx%.0f voxels is too large: give a larger voxel", counts[0],
                       counts[1], counts[2]);
    MV_TRY(mv_check_room(counts[0] * counts[1] * counts[2] * (sizeof(mv_tissue_voxel) + 2 * sizeof(mv_cell)),
                         "the grid"));
    body->grid = mv_geometry(3, (i64)counts[0], (i64)counts[1], (i64)counts[2]);
    mv_affine to_place = {0};
    body->voxel_volume = 1;
    for (int axis = 0; axis < 3; axis++) {
        body->extent[axis] = extent[axis];
        to_place.m[axis][axis] = extent[axis] / counts[axis];
        to_place.m[axis][3] = to_place.m[axis][axis] / 2;
        body->voxel_volume *= to_place.m[axis][axis];
        body->coarsest_side = fmax(body->coarsest_side, to_place.m[axis][axis]);
    }
    const mv_affine affine = mv_affine_then(&to_place, frame);
    mv_geometry_set_affine(&body->grid, &affine);
    body->grid.spacing_known = 1;
    body->finest_side = fmin(body->grid.spacing[0], fmin(body->grid.spacing[1], body->grid.spacing[2]));
    body->to_world = *frame;
    mv_affine_invert(frame, &body->from_world);
    MV_TAKE(&body->arena, body->voxels, mv_volume_voxels(&body->grid));
    return MIVOX_OK;
}

/* The share of the span from `low` that lies within a disc, on a line `offset` from its centre. */
static double chord_share(double radius, double offset, double low, double length) {
    const double half = sqrt(fmax(radius * radius - offset * offset, 0));
    return fmax(fmin(low + length, half) - fmax(low, -half), 0) / length;
}

static void cut_by_disc(const mv_body *body, const i64 at[3], mv_tissue_voxel *voxel) {
    enum { STRIPS = 64 };
    const double *side = body->grid.spacing, radius = body->extent[0] / 2;
    const double x = (double)at[0] * side[0] - radius, y = (double)at[1] * side[1] - radius;
    const double depth = radius - hypot(x + side[0] / 2, y + side[1] / 2);
    const bool whole = fabs(depth) > body->coarsest_side;
    double filled = whole && depth > 0;
    for (int i = 0; i < STRIPS && !whole; i++)
        filled += chord_share(radius, x + (i + 0.5) / STRIPS * side[0], y, side[1]) / STRIPS;
    voxel->filled = voxel->open[2] = (f32)filled;
    voxel->open[0] = (f32)chord_share(radius, x + side[0], y, side[1]);
    voxel->open[1] = (f32)chord_share(radius, y + side[1], x, side[0]);
    voxel->depth = (f32)depth;
}

void mv_body_fill_shape(mv_body *body, const mv_optics optics[MV_COLOURS]) {
    const i64 *size = body->grid.size, plane = size[0] * size[1];
    for (i64 i = 0, at[3]; i < plane; i++) {
        body->voxels[i] = (mv_tissue_voxel){.filled = 1, .open = {1, 1, 1}, .optics = {optics[0], optics[1]}};
        mv_voxel_indices(size, i, at);
        if (body->shape == MV_SHAPE_CYLINDER)
            cut_by_disc(body, at, &body->voxels[i]);
    }
    for (i64 z = 1; z < size[2]; z++)
        memcpy(body->voxels + z * plane, body->voxels, (size_t)plane * sizeof *body->voxels);
}

const mv_tissue_voxel *mv_body_voxel(const mv_body *body, const i64 at[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (at[axis] < 0 || at[axis] >= body->grid.size[axis])
            return NULL;
    const mv_tissue_voxel *voxel = &body->voxels[mv_voxel_number(body->grid.size, at)];
    return voxel->filled > LEAST_FILLED ? voxel : NULL;
}

void mv_body_centre_of(const mv_body *body, i32 cell, double place[3]) {
    i64 at[3];
    mv_voxel_indices(body->grid.size, mv_voxel_of(body, cell), at);
    for (int axis = 0; axis < 3; axis++)
        place[axis] = ((double)at[axis] + 0.5) * body->grid.spacing[axis];
}

static mivox_status number_cells(mv_body *body, mv_multigrid_level *level) {
    const i64 *size = body->grid.size, total = mv_volume_voxels(&body->grid);
    memcpy(level->size, size, sizeof level->size);
    for (i64 i = 0; i < total; i++) {
        body->voxels[i].cell = -1;
        body->count += body->voxels[i].filled > LEAST_FILLED;
    }
    if (!body->count)
        return mv_fail(MIVOX_ERROR_DATA, "no voxel holds tissue: give a smaller voxel");
    MV_TAKE(&body->arena, level->voxel, body->count);
    for (int parity = 0; parity < 2; parity++) {
        level->reds = level->count;
        for (i64 row = 0; row < size[1] * size[2]; row++)
            for (i64 x = (row % size[1] + row / size[1] + parity) % 2; x < size[0]; x += 2)
                if (body->voxels[row * size[0] + x].filled > LEAST_FILLED) {
                    body->voxels[row * size[0] + x].cell = level->count;
                    level->voxel[level->count++] = (i32)(row * size[0] + x);
                }
    }
    return MIVOX_OK;
}

/* What leaves through a unit of wall, for a unit of fluence `depth` below it. A centre far outside the
 * wall would extrapolate to negative light. */
static double wall_conductance(const mv_body *body, double depth, double diffusion) {
    return 1 / fmax(2 * body->robin + depth / diffusion, body->robin / 2);
}

static mv_cell assemble_cell(mv_body *body, i32 number, int colour) {
    const double *side = body->grid.spacing;
    mv_tissue_voxel *voxel = &body->voxels[mv_voxel_of(body, number)];
    const double diffusion = mv_diffusion(voxel->optics[colour]);
    mv_cell cell = {.filled = voxel->filled};
    double loss = voxel->filled * voxel->optics[colour].mua, links = 0, area = 0, across = 0;
    i64 at[3];
    mv_voxel_indices(body->grid.size, voxel - body->voxels, at);
    for (int axis = 0; axis < 3; axis++) {
        const bool flat = body->shape == MV_SHAPE_SLAB || (body->shape == MV_SHAPE_CYLINDER && axis == 2);
        double open[2] = {0};
        for (int up = 0; up < 2; up++) {
            at[axis] += 2 * up - 1;
            const mv_tissue_voxel *other = mv_body_voxel(body, at);
            at[axis] -= 2 * up - 1;
            open[up] = other ? (up ? voxel : other)->open[axis] : 0;
            const int face = 2 * axis + up;
            cell.next[face] = other && open[up] > 0 ? other->cell : number;
            if (other) /* the same bits from both ends, which keeps the system symmetric */
                cell.link[face] =
                    (f32)(2 * open[up] /
                          (side[axis] * side[axis] *
                           (mv_resistance(voxel->optics[colour]) + mv_resistance(other->optics[colour]))));
            else if (flat)
                loss += voxel->filled / side[axis] * wall_conductance(body, side[axis] / 2, diffusion);
            links += cell.link[face];
        }
        const double wall = flat || open[0] == open[1] ? 0 : (open[0] - open[1]) / side[axis];
        voxel->wall[axis] = (f32)wall;
        area += wall * wall;
        across += wall * wall * side[axis];
    }
    if (area > 0 && body->shape == MV_SHAPE_LABELS)
        voxel->depth = (f32)((voxel->filled - 0.5) * across / area);
    if (area > 0)
        loss += sqrt(area) * wall_conductance(body, voxel->depth, diffusion);
    if (links == 0) /* a speck, all of whose faces are wall */
        loss += voxel->filled * 6 / body->coarsest_side * wall_conductance(body, 0, diffusion);
    cell.loss = (f32)loss;
    cell.inverse = (f32)(1 / (loss + links));
    return cell;
}

static mivox_status assemble_span(void *shared, int64_t span, int thread) {
    (void)thread;
    mv_body *body = shared;
    for (int colour = 0; colour < body->colours; colour++)
        for (i64 i = span * MV_CELL_SPAN; i < mv_min((span + 1) * MV_CELL_SPAN, body->count); i++)
            body->systems[colour].levels->cells[i] = assemble_cell(body, (i32)i, colour);
    return MIVOX_OK;
}

static mivox_status build_systems(const mivox_context *context, mv_body *body) {
    mv_arena_clear(&body->systems_arena);
    for (int colour = 0; colour < body->colours; colour++) {
        mv_multigrid_level *level = body->systems[colour].levels;
        *level = body->systems->levels[0];
        MV_TAKE(&body->systems_arena, level->cells, body->count);
    }
    MV_TRY(mv_parallel(context, mv_ceil_div(body->count, MV_CELL_SPAN), assemble_span, body));
    for (int colour = 0; colour < body->colours; colour++)
        MV_TRY(mv_hierarchy_build(&body->systems[colour], &body->systems_arena));
    return MIVOX_OK;
}

mivox_status mv_body_assemble(const mivox_context *context, mv_body *body) {
    MV_TRY(number_cells(body, body->systems->levels));
    body->colours = 1;
    for (i32 i = 0; i < body->count; i++) {
        const mv_optics *optics = mv_tissue_of(body, i)->optics;
        if (optics[0].mua != optics[1].mua || optics[0].musp != optics[1].musp)
            body->colours = 2;
    }
    return build_systems(context, body);
}

mivox_status mv_body_scale_optics(const mivox_context *context, mv_body *body, double absorption,
                                  double scattering) {
    for (i32 cell = 0; cell < body->count; cell++)
        for (int colour = 0; colour < MV_COLOURS; colour++) {
            mv_optics *optics = &body->voxels[mv_voxel_of(body, cell)].optics[colour];
            *optics = (mv_optics){(f32)(optics->mua * absorption), (f32)(optics->musp * scattering)};
        }
    return build_systems(context, body);
}
