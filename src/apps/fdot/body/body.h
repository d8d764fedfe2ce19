/* The tissue on its grid: cut cells, their coefficients, and where its surface lies.
 *
 * Places are in the body's own frame: millimetres from the grid's first corner, along its axes. */
#ifndef MV_FDOT_BODY_H
#define MV_FDOT_BODY_H

#include <math.h>

#include "apps/fdot/arena.h"
#include "apps/fdot/light/cell.h"
#include "core/context.h"
#include "core/geometry.h"

enum { MV_EXCITATION, MV_EMISSION, MV_COLOURS };

typedef enum mv_shape { MV_SHAPE_CYLINDER, MV_SHAPE_SLAB, MV_SHAPE_LABELS } mv_shape;

typedef struct mv_optics {
    f32 mua, musp;
} mv_optics;

typedef struct mv_tissue_voxel {
    f32 filled;  /* the share that is tissue */
    f32 open[3]; /* the same for its upper faces */
    mv_optics optics[MV_COLOURS];
    f32 wall[3]; /* the wall's outward area over the voxel's volume, but for flat walls */
    f32 depth;   /* of its centre below that wall */
    i32 cell;    /* -1 outside */
    u16 label;   /* of most of its tissue, in a label volume */
} mv_tissue_voxel;

/* One level of the multigrid hierarchy. Red cells come first, and touch only black ones. */
typedef struct mv_multigrid_level {
    i64 size[3];
    i32 count, reds;
    i32 *voxel; /* of each cell */
    mv_cell *cells;
    i32 *children; /* four for each cell: its red ones on the finer level, or -1 */
} mv_multigrid_level;

enum { MV_MOST_LEVELS = 28 };
enum { MV_CELL_SPAN = 2048 }; /* cells that a thread sets up at a time */

typedef struct mv_hierarchy {
    mv_multigrid_level levels[MV_MOST_LEVELS];
    int count;
    f32 *inverse; /* of the coarsest level's matrix */
} mv_hierarchy;

typedef struct mv_body {
    mv_arena arena, systems_arena;
    mv_shape shape;
    mivox_geometry grid;
    double extent[3], voxel_volume, finest_side, coarsest_side;
    mv_affine to_world, from_world;
    double index, robin; /* the refractive index, and A in u + 2 A D du/dn = 0 */
    mv_tissue_voxel *voxels;
    i32 count;
    int colours; /* 1 if the emission has the excitation's optics */
    mv_hierarchy systems[MV_COLOURS];
} mv_body;

/* The finest level's cells. Their links are the excitation's. */
static inline const mv_cell *mv_cells(const mv_body *body) {
    return body->systems[MV_EXCITATION].levels[0].cells;
}

/* A cell's number among the grid's voxels. */
static inline i32 mv_voxel_of(const mv_body *body, i64 cell) {
    return body->systems[MV_EXCITATION].levels[0].voxel[cell];
}

static inline const mv_tissue_voxel *mv_tissue_of(const mv_body *body, i64 cell) {
    return &body->voxels[mv_voxel_of(body, cell)];
}

static inline double mv_resistance(mv_optics optics) {
    return 3 * ((double)optics.mua + optics.musp);
}

static inline double mv_diffusion(mv_optics optics) {
    return 1 / mv_resistance(optics);
}

/* The rate at which light fades, in 1/mm. */
static inline double mv_decay(mv_optics optics) {
    return sqrt(mv_resistance(optics) * optics.mua);
}

static inline void mv_move_along(double place[3], const double direction[3], double distance) {
    for (int axis = 0; axis < 3; axis++)
        place[axis] += distance * direction[axis];
}

static inline void mv_voxel_indices(const i64 size[3], i64 voxel, i64 at[3]) {
    at[0] = voxel % size[0];
    at[1] = voxel / size[0] % size[1];
    at[2] = voxel / size[0] / size[1];
}

static inline i64 mv_voxel_number(const i64 size[3], const i64 at[3]) {
    return at[0] + size[0] * (at[1] + size[1] * at[2]);
}

/* A, from Fresnel's reflection at a wall between that index and air. */
double mv_robin_factor(double index);

/* Lays a grid over a box, in whole voxels of about `side`. `frame` maps the body's frame to LPS. */
mivox_status mv_body_lay_grid(mv_body *body, const mv_affine *frame, const double extent[3],
                              const double side[3]);
/* Fills the grid with the cylinder or slab that it holds. */
void mv_body_fill_shape(mv_body *body, const mv_optics optics[MV_COLOURS]);
/* Makes the filled voxels into cells and builds their systems. */
mivox_status mv_body_assemble(const mivox_context *context, mv_body *body);
/* Multiplies every tissue's mua and musp, and builds the systems again. */
mivox_status mv_body_scale_optics(const mivox_context *context, mv_body *body, double absorption,
                                  double scattering);

/* Adds the coarser levels to a hierarchy that has its first. */
mivox_status mv_hierarchy_build(mv_hierarchy *hierarchy, mv_arena *arena);

/* The voxel that holds a cell, or NULL beyond the grid or outside the tissue. */
const mv_tissue_voxel *mv_body_voxel(const mv_body *body, const i64 at[3]);
void mv_body_centre_of(const mv_body *body, i32 cell, double place[3]);

/* How deep a place lies, negative outside, and the outward normal of the wall nearest to it. In a label
 * volume a place more than two voxels from any wall is infinitely far, unless the search is `thorough`. */
double mv_body_depth(const mv_body *body, const double place[3], bool thorough, double normal[3]);
/* Where a ray enters the tissue. False if it misses. */
bool mv_body_hit(const mv_body *body, const double through[3], const double direction[3], double place[3],
                 double normal[3]);

/* The weights with which a point both deposits and reads light, which makes reciprocity exact. */
typedef struct mv_stencil {
    i32 cells[8];
    f32 weights[8];
} mv_stencil;

/* Plain trilinear weights over the cells that are there. Gives their sum. */
double mv_body_corners(const mv_body *body, const double place[3], mv_stencil *stencil);
/* The same, following the light's slope at the wall. False if no tissue is near. */
bool mv_body_stencil(const mv_body *body, const double place[3], int colour, mv_stencil *stencil);
/* The optics of the cell that weighs most. */
mv_optics mv_stencil_optics(const mv_body *body, const mv_stencil *stencil, int colour);

#endif
