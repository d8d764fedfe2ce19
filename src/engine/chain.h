/* A chain is a run of stages that can be cut into the same slabs, or one stage that cannot be cut, with
 * any point-wise stages that it takes into its pass. */
#ifndef MV_ENGINE_CHAIN_H
#define MV_ENGINE_CHAIN_H

#include "engine/device_set.h"
#include "engine/plan.h"

/* Work that a device is given in one piece would delay Ctrl-C if it took longer. */
#define MV_LONGEST_PIECE_MS 150.0

/* Planes from `first` up to, but not including, `end`. */
typedef struct mv_planes {
    int64_t first, end;
} mv_planes;

typedef struct mv_chain {
    mivox_context *context;
    const mv_stage *stages;
    int count;
    double progress_from, progress_to; /* its share of the pipeline's progress */
} mv_chain;

static inline int64_t mv_plane_count(mv_planes planes) {
    return planes.end - planes.first;
}

/* Only its last stage can need the whole volume. */
static inline bool mv_chain_is_whole(const mv_chain *chain) {
    return chain->stages[chain->count - 1].consumes;
}

static inline const mv_layout *mv_chain_output(const mv_chain *chain) {
    return &chain->stages[chain->count - 1].out;
}

/* How many times it runs: once a volume, unless it takes the series at once. */
static inline int64_t mv_chain_volumes(const mv_chain *chain) {
    return chain->stages->consumes & MV_SERIES ? 1 : mv_chain_output(chain)->geometry.size[3];
}

/* The planes of a stage's input that the chain's output planes depend on. Stage `count` is the output. */
mv_planes mv_chain_needs(const mv_chain *chain, int stage, mv_planes output);
/* The summed halo along z of this stage and the later ones. */
int64_t mv_chain_halo(const mv_chain *chain, int stage);
double mv_chain_core_ms(const mv_chain *chain);
/* A rough time on a device, or on one CPU core for NULL. */
double mv_chain_device_ms(const mv_chain *chain, const mv_device *device);
/* Where a plane starts, in bytes. An image with one volume serves every volume of a series. */
size_t mv_plane_offset(const mv_layout *layout, int64_t volume, int64_t plane);
mivox_status mv_chain_progress(const mv_chain *chain, double fraction);
/* As mv_fall_back, and a failure too if the CPU cannot run the chain. */
mivox_status mv_chain_fall_back(const mv_chain *chain, mv_device *device, mivox_status status);

/* In the functions below, `ms` is NULL or has a total for each stage, to add its time to. */

/* Computes some planes of one volume on the CPU. `in` and `out` are the whole images' voxels. */
mivox_status mv_chain_run_cpu(const mv_chain *chain, const void *in, void *out, int64_t volume,
                              mv_planes planes, bool reports_progress, double *ms, int64_t *slabs);

/* Uploads the operands that every volume needs whole, so that the scope has them from then on. */
void mv_chain_read_operands(const mv_chain *chain, mv_scope *scope);
/* Queues the stages that turn `in`, which holds the planes that are needed, into `out`. */
mivox_status mv_chain_queue(const mv_chain *chain, mv_scope *scope, mv_mem *in, mv_mem *out, int64_t volume,
                            mv_planes planes, double *ms);
/* The device memory that mv_chain_queue allocates for so many planes, and the largest single buffer. */
void mv_chain_demand(const mv_chain *chain, int64_t planes, double *total, double *largest);

/* Whether the device has room for the whole input and output at once, but for those that it has. */
bool mv_chain_fits_whole(const mv_chain *chain, mv_device *device, bool has_input, bool has_output);
/* Runs the chain in one piece, and leaves `out` on the device or the host. */
mivox_status mv_chain_run_whole(const mv_chain *chain, mv_device *device, mivox_image *in, mivox_image *out,
                                bool stay_on_device, double *ms);

#endif
