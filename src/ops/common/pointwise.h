/* The frame of operators whose output voxel depends on the same input voxel alone. */
#ifndef MV_OPS_POINTWISE_H
#define MV_OPS_POINTWISE_H

#include "engine/op.h"

/* Computes `count` voxels, from voxel `first` of the task's volumes on. */
typedef void (*mv_span_fn)(const mv_task *task, int64_t first, int64_t count);

/* Shares the task's voxels out among the threads. */
mivox_status mv_for_spans(const mv_task *task, mv_span_fn compute);

static inline void *mv_voxel_at(const mv_volume *volume, int64_t index) {
    return (char *)volume->voxels + (size_t)index * mivox_type_size(volume->type);
}

/* The narrower float type that holds every value of `type`. */
static inline mivox_type mv_exact_type(mivox_type type) {
    return type == MIVOX_F32 || mivox_type_size(type) <= 2 ? MIVOX_F32 : MIVOX_F64;
}

/* Keeps a stage on the CPU if its kernels, which count in 32 bits, would overflow. */
static inline void mv_stage_counts_in_32_bits(mv_stage *stage) {
    if (mv_volume_voxels(&stage->in.geometry) > INT32_MAX)
        mv_stage_refuse_devices(stage, "its kernels count no more than 2^31 voxels");
}

/* The grid of a kernel whose threads each move 16 bytes of the wider of two types. */
static inline mv_grid mv_grid_packed(int64_t count, mivox_type a, mivox_type b) {
    return mv_grid_1d(
        mv_ceil_div(count, 16 / mv_max((int64_t)mivox_type_size(a), (int64_t)mivox_type_size(b))), 256);
}

/* The grid of a kernel that takes in `count` voxels with FOR_EACH_VOXEL, of sweep.inc. */
static inline mv_grid mv_grid_sweep(const mv_scope *scope, int64_t count) {
    return mv_grid_1d(256 * mv_clamp(count / 4096, 1, 6 * (int64_t)mv_device_about(scope->device)->units),
                      256);
}

/* A kernel argument of a voxel type, converted as the cast operator would. `storage` must outlive it. */
static inline mv_arg mv_voxel_arg(mivox_type type, double value, double *storage) {
    mv_voxel_store(type, storage, 0, value);
    return MV_BYTES(storage, mivox_type_size(type));
}

#endif
