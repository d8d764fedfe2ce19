/* Launching the kernels that are built on tile.inc. */
#ifndef MV_OPS_TILE_H
#define MV_OPS_TILE_H

#include "ops/common/border.h"
#include "ops/common/frame.h"

typedef struct mv_tile_shape {
    int width, height; /* TILE_X, TILE_Y */
    int rows;          /* ROWS: the outputs of one thread */
    int resident;      /* RESIDENT: the groups that a multiprocessor holds at once */
} mv_tile_shape;

/* A kernel whose file lists a tile for each variant. */
typedef struct mv_tiled_kernel {
    mv_kernel kernel;
    mv_tile_shape shape;
} mv_tiled_kernel;

/* The kernel in the variant that starts as the format spells, and goes on with its tile and MAPPED. One that
 * needs more than the 32 KiB of local memory that OpenCL guarantees states its LOCAL_KB, and is followed by
 * one with a smaller tile. */
MV_PRINTF(5)
mv_tiled_kernel mv_tiled_kernel_get(mv_scope *scope, const mv_kernel_file *file, const char *name,
                                    bool is_mapped, const char *start, ...);

/* The first of a file's variants that starts so, and whose HALO and HALO_Z reach so far; or NULL. It lists
 * the cheapest first. */
const char *mv_variant_reaching(const mv_kernel_file *file, const char *start, int64_t reach,
                                int64_t reach_z);

static inline int mv_is_mapped(const mv_task *task) {
    return task->maps.before.count || task->maps.after.count;
}

mv_frame mv_frame_of(const mv_volume *in, const mv_volume *out, int64_t shift, int border);

/* Sets frame->depth, and gives the grid. `halo` is how many planes beyond its own a group must read. */
mv_grid mv_tile_grid(const mv_scope *scope, mv_frame *frame, mv_tile_shape shape, int lanes, int halo);

/* The volume if float_tile.inc is compiled for its type, and otherwise an f32 copy in scratch memory. */
mv_volume mv_tiled_input(mv_scope *scope, const mv_volume *volume);

/* Window kernels index a plane with 32 bits. Keeps the stage on the CPU if its planes are larger. */
void mv_stage_limit_planes(mv_stage *stage);

#endif
