/* The passes over blocks of fields, in a scope. */
#ifndef MV_FDOT_PASSES_H
#define MV_FDOT_PASSES_H

#include "apps/fdot/arena.h"
#include "apps/fdot/light/cell.h"
#include "core/simd.h"
#include "device/kernel.h"

/* A scope, and the arrays in which passes keep their sums. */
typedef struct mv_workspace {
    mv_scope scope;
    mv_array scalars, parts;
} mv_workspace;

enum { MV_OWN_ARRAYS = 2 }; /* those two, which are the scope's oldest */

#define MV_PASS_KIND(name, summed) MV_PASS_##name,
typedef enum mv_pass_kind { MV_PASSES(MV_PASS_KIND) MV_PASS_KINDS } mv_pass_kind;

/* passes.inc says what each kind makes of the operands. */
typedef struct mv_field_pass {
    mv_pass_kind kind;
    i32 first, end;
    mv_array cells, list, out, in, second_out, second_in;
    mv_pass_numbers given;
    i32 row; /* of the scalars, for the passes that give sums */
} mv_field_pass;

/* Gives a workspace whose scope is empty its own arrays. */
mivox_status mv_workspace_prepare(mv_workspace *workspace);

static inline size_t mv_block_bytes(i64 rows) {
    return (size_t)rows * MV_BLOCK * sizeof(f32);
}

void mv_run_field_pass(mv_workspace *workspace, mv_field_pass pass);

/* out[cell] += the sum over a block of sources s and one of detectors d of
 * weights[tile][d][s] * sources[cell][s] * detectors[cell][d], with the fields squared if asked. */
typedef struct mv_projection_job {
    mv_array out, sources, detectors, weights;
    i32 tile, count;
    bool squared;
} mv_projection_job;

void mv_back_project(mv_workspace *workspace, mv_projection_job job);

MV_SIMD_DECLARE(void, mv_pass_range,
                (const mv_field_pass *pass, f32 *scalars, i32 first, i32 end, f32 *sums));
MV_SIMD_DECLARE(void, mv_back_project_range, (const mv_projection_job *job, i32 first, i32 end));

#endif
