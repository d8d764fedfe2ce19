/* An operator is described once. The command, Python, the reference page and the engine's slabs,
 * transfers and fallback all work from this descriptor. */
#ifndef MV_ENGINE_OP_H
#define MV_ENGINE_OP_H

#include "core/params.h"
#include "engine/volume.h"
#include "engine/voxel_map.h"

enum {
    MV_MAX_RADIUS = 4096, /* the farthest that a window may reach, in voxels */
    MV_MAX_OPERANDS = 8,
    MV_MAX_OUTPUTS = 4 /* beside the result */
};

/* The axes that an operator needs whole. Along the others the engine may cut its work up. */
enum { MV_SPACE = 1, MV_SERIES = 2 };

/* What an operator makes of its input's values, and so of its labels and properties. */
typedef enum mv_gives {
    MV_GIVES_VALUES,     /* in some other unit */
    MV_GIVES_SAME_UNIT,  /* new values, as smoothing does */
    MV_GIVES_OWN_VOXELS, /* only values that the input has: a mask stays a mask, and labels keep their names
                          */
    MV_GIVES_SUMS,       /* of its input and a whole number or its first operand; products too */
    MV_GIVES_MASK,
    MV_GIVES_LABELS
} mv_gives;

/* A parameter whose image, if it is one, the engine brings to where the work runs. */
typedef struct mv_operand {
    int param;
    enum {
        MV_NO_OPERAND,
        MV_SAME_GRID, /* cut up with the input. One volume serves every volume of a series */
        MV_OWN_GRID   /* whole, with all its volumes */
    } grid;
} mv_operand;

/* Something that a caller may ask for beside the result. */
typedef struct mv_further_output {
    const char *name, *help;
    bool is_number; /* one for each volume; else an image */
} mv_further_output;

/* Where an input lies in the image that the caller cut it from. */
typedef struct mv_place {
    int64_t offset[4]; /* x, y, z and volume */
    int64_t whole[3];  /* the size of that image */
} mv_place;

struct mv_task;

/* How a stage shares a pass with its point-wise neighbours. */
typedef struct mv_fusion {
    bool maps_input, maps_output; /* it applies the task's maps.before and maps.after */
    bool maps_to_mask;            /* it applies a maps.before that ends in a threshold */
    /* A bit for each mivox_type in which it can also take its input and apply maps.after, given that it only
     * picks voxels by rank. Steps before it that keep their order then give the same when they come after it.
     */
    unsigned ranks_types;
    mv_map_step map_step;                                /* a point-wise stage as data, if it has `run_map` */
    mivox_status (*run_map)(const struct mv_task *task); /* applies maps.after alone */
} mv_fusion;

typedef enum mv_back_end { MV_CPU, MV_CUDA, MV_OPENCL, MV_BACK_ENDS } mv_back_end;

/* A step, planned for one input. */
typedef struct mv_stage {
    /* Set by the engine. */
    const struct mv_op *op;
    const mv_value *args; /* in the order of op->params */
    const char *text;
    mivox_context *context;
    mv_layout in;
    mivox_image *operands[MV_MAX_OPERANDS]; /* in the order of op->operands; NULL for a number, or none */
    mivox_image **wanted[MV_MAX_OUTPUTS];   /* where each further output goes, or NULL */
    mv_place place;
    void *state; /* op->state_size zeroed bytes, for `plan` to fill */

    /* Set by `plan`, where the default does not hold. */
    mv_layout out;                      /* as `in` */
    mv_layout outputs[MV_MAX_OUTPUTS];  /* those that are images: as `out` */
    mv_gives gives;                     /* op->gives */
    unsigned consumes;                  /* op->consumes */
    int64_t halo[3];                    /* how far an output voxel looks along each axis: 0 */
    double scratch;                     /* bytes of device scratch for each input voxel: 0 */
    size_t tables;                      /* bytes of device scratch that do not shrink with the slab: 0 */
    double cost;                        /* nanoseconds of one CPU core for each output voxel: 0.3 */
    const char *refusals[MV_BACK_ENDS]; /* why each cannot run it: none */
    mv_fusion fusion;                   /* none */

    struct mv_stage_block *blocks;
    struct mv_call *calls;
} mv_stage;

/* One slab of work. Plane z of `out`, and of operands on the same grid, lines up with plane z + shift of
 * `in`.
 *
 * `in` has the whole halo, or else ends where the image does, so apply the border rule at its ends.
 * No bit of the result may depend on the slab: choose code paths in `plan`, and not from nz.
 * A stage that consumes an axis gets whole volumes, and only it may change their size. One that consumes the
 * series has one task, in whose memory the other volumes follow the first. */
typedef struct mv_task {
    mv_scope *scope;        /* which is rewound after the task */
    mivox_context *context; /* the scope's */
    const mv_stage *stage;
    mv_volume in, out;
    mv_volume operands[MV_MAX_OPERANDS];
    mv_volume outputs[MV_MAX_OUTPUTS]; /* without memory unless they are wanted */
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
    mv_operand operands[MV_MAX_OPERANDS];
    mv_further_output outputs[MV_MAX_OUTPUTS];
    mv_gives gives;
    unsigned consumes;
    size_t state_size;
    /* Checks the arguments against the input, and describes the work. */
    mivox_status (*plan)(mv_stage *stage);
    /* Does the work, or on a device queues it. */
    mivox_status (*run)(const mv_task *task);
    /* Takes the place of `run` on devices, for an operator whose CPU code shares nothing with its launcher.
     */
    mivox_status (*run_on_device)(const mv_task *task);
    void (*release)(void *state); /* what `plan` took that is not the stage's own memory */
} mv_op;

/* Zeroed memory that lasts as long as the stage. On failure gives NULL and sets the error message. */
void *mv_stage_alloc(mv_stage *stage, size_t bytes);

/* A length parameter in voxels along each axis, which are 0 along z in a 2D image. Refuses a length
 * beyond `limit` voxels, and millimetres without a spacing or across sheared axes. */
mivox_status mv_stage_lengths(mv_stage *stage, int param, double limit, double voxels[3]);
/* The same as whole voxels along the axes, sheared or not: a physical length is rounded, and a fraction of a
 * voxel is refused. */
mivox_status mv_stage_counts(mv_stage *stage, int param, int64_t limit, int64_t counts[3]);
/* A second image on the input's grid, with its layers merged. Release `*placed` also after a failure. */
mivox_status mv_stage_place(const mv_stage *stage, mivox_image *image, mivox_image **placed);

static inline mivox_status mv_stage_radii(mv_stage *stage, int param, int64_t radii[3]) {
    return mv_stage_counts(stage, param, MV_MAX_RADIUS, radii);
}

static inline void mv_stage_refuse_devices(mv_stage *stage, const char *why) {
    stage->refusals[MV_CUDA] = stage->refusals[MV_OPENCL] = why;
}

/* Why the device, or the CPU for NULL, cannot run the stage; or NULL if it can. */
static inline const char *mv_stage_refusal(const mv_stage *stage, const mv_device *device) {
    return stage->refusals[!device ? MV_CPU : mv_device_about(device)->is_cuda ? MV_CUDA : MV_OPENCL];
}

static inline bool mv_task_wants(const mv_task *task, int output) {
    return task->outputs[output].voxels || task->outputs[output].mem;
}

/* Sets a further output that is a number, if it is wanted. */
static inline void mv_task_give(const mv_task *task, int output, double number) {
    if (mv_task_wants(task, output))
        mv_put(task->scope, mv_array_of(&task->outputs[output]), 0, &number, sizeof number);
}

/* f32, or f64 from f64: the result type of a filter that computes new values. */
static inline mivox_type mv_float_type(mivox_type type) {
    return type == MIVOX_F64 ? MIVOX_F64 : MIVOX_F32;
}

#endif
