#include "registration/group_sums.inc"
#include "registration/motion_shape.h"
#define REAL f32
#include "ops/resample/vectors.inc"

/* The voxels are taken as a cubic B-spline's coefficients. That blurs a little, but alike wherever the place
 * lies between them, so that no pose is favoured. */
DEVICE f32 smooth_value(GLOBAL const f32 *RESTRICT voxels, mv_size size, const f32 place[3], f32 slope[3]) {
    const mv_vector_grid grid = {{size.x, size.y, size.z}, 1, {{0}}};
    f32 value[3], slopes[3][3];
    vector_at(voxels, &grid, place, true, value, slopes);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        slope[axis] = slopes[0][axis];
    return value[0];
}

/* 1 well within the volume. It falls to 0 where the spline lacks voxels, and where the scanner's edge slices
 * are. */
DEVICE f32 fade(f32 place, int size) {
    return size == 1 ? 1 : clamp(2 * (min(place, (f32)(size - 1) - place) - 1), 0.0F, 1.0F);
}

PLAIN_KERNEL(draw_smooth_samples, 256)
(GLOBAL const f32 *RESTRICT values, GLOBAL mv_sample_point *RESTRICT samples, mv_size size, mv_size cells) {
    FOR_VOXELS (x, y, z, cells.x, cells.y) {
        const u32 cell = (u32)((z * cells.y + y) * cells.x + x);
        mv_sample_point sample;
        sample.place[0] = 1 + ((f32)x + mv_uniform(3 * cell + 1)) * (f32)(size.x - 3) / (f32)cells.x;
        sample.place[1] = 1 + ((f32)y + mv_uniform(3 * cell + 2)) * (f32)(size.y - 3) / (f32)cells.y;
        sample.place[2] =
            size.z == 1 ? 0 : 1 + ((f32)z + mv_uniform(3 * cell + 3)) * (f32)(size.z - 3) / (f32)cells.z;
        sample.value = smooth_value(values, size, sample.place, sample.slope);
        samples[cell] = sample;
    }
}

/* A group takes one chunk of the samples, for one volume. */
PLAIN_KERNEL(sum_misfits, 128)
(GLOBAL const mv_motion_sample *RESTRICT samples, GLOBAL const f32 *RESTRICT volumes,
 GLOBAL const mv_motion_pose *RESTRICT poses, GLOBAL f32 *RESTRICT results, int count, mv_size size) {
    SHARED f32 scratch[MV_MOTION_SUMS * 128];
    const mv_motion_pose pose = poses[GROUP_Y];
    volumes += (i64)pose.volume * size.x * size.y * size.z;
    f32 sums[MV_MOTION_SUMS] = {0};
    FOR_ALL (i, min(MV_CHUNK, count - GROUP_X * MV_CHUNK)) {
        const mv_motion_sample sample = samples[GROUP_X * MV_CHUNK + i];
        f32 place[3], slope[3];
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            place[axis] = MV_MAPPED(pose.map, axis, sample.place[0], sample.place[1], sample.place[2]);
        const f32 weight = fade(place[0], size.x) * fade(place[1], size.y) * fade(place[2], size.z);
        if (!(weight > 0))
            continue;
        const f32 own = sample.slopes[MV_UNKNOWNS - 2];
        const f32 misfit = smooth_value(volumes, size, place, slope) * pose.gain + pose.offset - own;
        if (!(misfit - misfit == 0))
            continue;
        UNROLL
        for (int k = 0; k < MV_UNKNOWNS - 1; k++)
            sums[k] += weight * misfit * sample.slopes[k];
        sums[MV_UNKNOWNS - 1] += weight * misfit;
        sums[MV_UNKNOWNS] += weight;
        sums[MV_UNKNOWNS + 1] += weight * own * own;
        sums[MV_UNKNOWNS + 2] += weight * misfit * misfit;
    }
    sum_over_group(sums, MV_MOTION_SUMS, scratch, results + (GROUP_Y * GROUPS_X + GROUP_X) * MV_MOTION_SUMS);
}
