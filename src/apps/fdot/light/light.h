/* Solving for a block of light fields on one workspace. */
#ifndef MV_FDOT_LIGHT_H
#define MV_FDOT_LIGHT_H

#include "apps/fdot/body/body.h"
#include "apps/fdot/light/passes.h"

typedef enum mv_light_method { MV_MULTIGRID, MV_LATTICE } mv_light_method;

typedef struct mv_light_settings {
    mv_light_method method;
    double tolerance; /* of every voxel's relative change */
    int most_iterations;
    double step_length; /* how far a lattice step takes light; 0 for whatever converges soonest */
} mv_light_settings;

enum { MV_HISTORY = 256 };

typedef struct mv_light_record {
    i64 unsettled_fields, lattice_steps;
    int iterations; /* the most that a block took */
    double solving_ms;
    /* For the first block: the share of voxels that were still changing at each check. */
    double checked_at[MV_HISTORY], changing[MV_HISTORY];
    int checks;
} mv_light_record;

typedef struct mv_light_system {
    mv_array cells[MV_MOST_LEVELS], children[MV_MOST_LEVELS], inverse;
} mv_light_system;

typedef struct mv_light {
    mv_workspace *workspace;
    const mv_body *body;
    mv_light_settings settings;
    mv_light_record *record;
    mv_light_system systems[MV_COLOURS];
    mv_array sources[MV_MOST_LEVELS], corrections[MV_MOST_LEVELS]; /* sources[0] is what to solve for */
    mv_array direction, populations, deposit_cells, deposit_rows;
} mv_light;

/* Takes memory from the workspace, which the caller rewinds. */
void mv_light_open(mv_light *light, mv_workspace *workspace, const mv_body *body, mv_light_settings settings,
                   mv_light_record *record);
/* Makes up to MV_BLOCK points the sources, each of power MV_POWER. */
void mv_light_shine(mv_light *light, const mv_stencil *points, int count);
/* Finds the steady fields of the sources, which it uses up. */
void mv_light_solve(mv_light *light, int colour, mv_array fields);
/* Takes lattice step number `step`, from 0, and leaves its fluence in `fields`. */
void mv_light_step(mv_light *light, i64 step, mv_array fields);

/* Stencils on a workspace, to read fields with. */
typedef struct mv_probes {
    mv_array cells, weights, rows;
    i32 count;
} mv_probes;

mv_probes mv_probes_new(mv_workspace *workspace, const mv_stencil *points, i32 count);
/* Fills `values` with a row of MV_BLOCK for each probe. */
void mv_probes_read(mv_workspace *workspace, const mv_probes *probes, mv_array fields, f32 *values);

#endif
