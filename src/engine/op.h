/* An operator is described once. The command, Python, the reference page and the engine's slabs,
 * transfers and fallback all work from this descriptor. */
#ifndef MV_ENGINE_OP_H
#define MV_ENGINE_OP_H

#include "core/context.h"
#include "core/image.h"
#include "core/params.h"
#include "device/device.h"
#include "engine/voxel_map.h"

/* The farthest that a window may reach, in voxels. */
enum { MV_MAX_RADIUS = 4096 };

typedef struct mv_layout {
    mivox_type type;
    mivox_geometry geometry;
} mv_layout;

/* Where an input lies in the image that the caller cut it from. */
typedef struct mv_place {
    int64_t offset[4]; /* x, y, z and volume */
    int64_t whole[3];  /* the size of that image */
} mv_place;

struct mv_task;

/* A step, planned for one input. */
typedef struct mv_stage {
    /* Set by the engine. */
    const struct mv_op *op;
    const mv_value *args; /* in the order of op->params */
    const char *text;
    mivox_context *context;
    mv_layout in;
    mv_place place;
    void *state; /* op->state_size zeroed bytes, for `plan` to fill */

    /* Set by `plan`, where the default does not hold. */
    mv_layout out;           /* as `in` */
    int64_t halo[3];         /* how far an output voxel looks along each axis: 0 */
    bool whole;              /* needs the whole volume, so cannot be cut into slabs: op->whole */
    mivox_image *operand;    /* a second input on the same grid: none */
    double scratch;          /* bytes of device scratch for each input voxel: 0 */
    size_t tables;           /* bytes of device scratch that do not shrink with the slab: 0 */
    double cost;             /* nanoseconds of one CPU core for each output voxel: 0.3 */
    const char *gpu_refusal; /* why no GPU can run this step: none */
    bool needs_opencl;       /* its kernel is a text, which CUDA cannot compile: false */

    /* Set by `plan` for fusion. */
    bool maps_input, maps_output; /* it applies the task's maps.before and maps.after */
    bool maps_to_mask;            /* it applies a maps.before that ends in a threshold */
    /* A bit for each mivox_type in which it can also take its input and apply maps.after, given that it only
     * picks voxels by rank. Steps before it that keep their order then give the same when they come after it.
     */
    unsigned ranks_types;
    mv_map_step map_step;                                /* a point-wise stage as data, if it has `run_map` */
    mivox_status (*run_map)(const struct mv_task *task); /* applies maps.after alone */

    struct mv_stage_block *blocks;
    bool warned_of_spacing;
} mv_stage;

/* Consecutive planes of one volume, without padding. */
typedef struct mv_volume {
    mivox_type type;
    int64_t nx, ny, nz;
    void *voxels; /* on the CPU */
    mv_mem *mem;  /* on a GPU */
} mv_volume;

/* One slab of work. Plane z of `out` and `operand` lines up with plane z + shift of `in`.
 *
 * `in` has the whole halo, or else ends where the image does, so apply the border rule at its ends.
 * No bit of the result may depend on the slab: choose code paths in `plan`, and not from nz.
 * A `whole` stage gets whole volumes, and only it may change the size. */
typedef struct mv_task {
    mivox_context *context;
    const mv_stage *stage;
    mv_device *device; /* NULL on the CPU */
    mv_volume in, out, operand;
    int64_t shift;
    int64_t first_plane; /* of `out`, in the whole volume */
    int64_t volume;      /* which one of a 4D series */
    /* Fused neighbours. `in` and `out` then have the types at the far ends of these. */
    mv_voxel_maps maps;
} mv_task;

typedef struct mv_op {
    const char *name;
    const char *summary; /* one line */
    const char *details; /* the definition and the result's type */
    const char *example; /* a step that runs on any image, unless it names a file */
    const mv_param *params;
    bool whole;
    size_t state_size;
    /* Checks the arguments against the input, and describes the work. It reads no input voxels. */
    mivox_status (*plan)(mv_stage *stage);
    /* NULL only if the stage needs OpenCL. */
    mivox_status (*cpu)(const mv_task *task);
    /* Queues the work, and ends with mv_device_status. */
    mivox_status (*gpu)(const mv_task *task);
} mv_op;

/* Zeroed memory that lasts as long as the stage. On failure gives NULL and sets the error message. */
void *mv_stage_alloc(mv_stage *stage, size_t bytes);

/* A length parameter in voxels along each axis, which are 0 along z in a 2D image. Refuses a length
 * beyond `limit` voxels. */
mivox_status mv_stage_lengths(mv_stage *stage, int param, double limit, double voxels[3]);
/* The same as whole voxels: a physical length is rounded, and a fraction of a voxel is refused. */
mivox_status mv_stage_counts(mv_stage *stage, int param, int64_t limit, int64_t counts[3]);

static inline mivox_status mv_stage_radii(mv_stage *stage, int param, int64_t radii[3]) {
    return mv_stage_counts(stage, param, MV_MAX_RADIUS, radii);
}

/* Gives a volume of the right type and size memory where the task runs. Call mv_free on its voxels
 * afterwards, which on a device are NULL. */
mivox_status mv_task_alloc(const mv_task *task, mv_volume *volume);

static inline int64_t mv_voxel_count(const mv_volume *volume) {
    return volume->nx * volume->ny * volume->nz;
}

static inline size_t mv_volume_bytes(const mv_volume *volume) {
    return (size_t)mv_voxel_count(volume) * mivox_type_size(volume->type);
}

static inline void *mv_row(const mv_volume *volume, int64_t y, int64_t z) {
    return (char *)volume->voxels +
           (size_t)((z * volume->ny + y) * volume->nx) * mivox_type_size(volume->type);
}

/* f32, or f64 from f64: the result type of a filter that computes new values. */
static inline mivox_type mv_float_type(mivox_type type) {
    return type == MIVOX_F64 ? MIVOX_F64 : MIVOX_F32;
}

#endif
