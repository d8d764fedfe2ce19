#include "registration/pyramid.h"

#include <math.h>
#include <stdlib.h>

#include "engine/call.h"
#include "ops/common/convert.h"
#include "ops/registry.h"
#include "registration/algebra.h"

MV_KERNEL_FILE(pyramid);

enum { SURVEYED = 8192, FEWEST_FILLED = 256 };

#define CLIPPED_SHARE 0.005

static int by_size(const void *a, const void *b) {
    return (*(const f32 *)a > *(const f32 *)b) - (*(const f32 *)a < *(const f32 *)b);
}

/* Takes finite values above `floor`, spread over the image, and says how many voxels it looked at. */
static int take_values(const mivox_image *image, const void *voxels, double floor, int64_t stride,
                       f32 *values, int64_t *seen) {
    const int64_t count = mv_volume_voxels(&image->geometry);
    int taken = 0;
    for (*seen = 0; taken < SURVEYED && *seen * stride < count; ++*seen) {
        const int64_t jitter = (int64_t)((u64)*seen * 2654435761U >> 8) % stride;
        const f32 value = (f32)mv_voxel_load(image->type, voxels, mv_min(*seen * stride + jitter, count - 1));
        if (isfinite(value) && value > floor)
            values[taken++] = value;
    }
    qsort(values, (size_t)taken, sizeof *values, by_size);
    return taken;
}

static mivox_status find_range(mv_scan *scan, const char *role) {
    const void *voxels;
    MV_TRY(mivox_image_voxels(scan->image, &voxels));
    f32 values[SURVEYED];
    int64_t seen, stride = mv_ceil_div(mv_volume_voxels(&scan->geometry), SURVEYED);
    int count = take_values(scan->image, voxels, -INFINITY, stride, values, &seen), first = 0;
    scan->floor = count ? values[0] : INFINITY;
    while (first < count && values[first] == values[0])
        first++;
    while (count - first < FEWEST_FILLED && stride > 1) { /* a small object in a large field */
        stride = mv_ceil_div(stride, 16);
        count = take_values(scan->image, voxels, scan->floor, stride, values, &seen);
        first = 0;
    }
    if (count == first)
        return mv_fail(MIVOX_ERROR_DATA, "the %s image is blank", role);
    const int clipped = (int)(CLIPPED_SHARE * (count - first));
    const double low = values[first + clipped];
    scan->high = values[count - 1 - clipped];
    scan->low = low < 0 && low < scan->high ? low : scan->floor; /* a CT's padding lies far below its air */
    scan->filled = (double)(count - first) / (double)seen;
    return MIVOX_OK;
}

/* The least turn that takes the slice's normal to z, or to -z if that is nearer. */
static void lay_flat(mv_scan *scan) {
    mv_affine grid = mv_geometry_affine(&scan->geometry);
    double x[3], y[3], normal[3], axis[3];
    for (int row = 0; row < 3; row++) {
        x[row] = grid.m[row][0];
        y[row] = grid.m[row][1];
    }
    mv_cross3(x, y, normal);
    mv_normalise3(normal);
    const double z[3] = {0, 0, normal[2] < 0 ? -1 : 1};
    mv_cross3(z, normal, axis);
    const double sine = sqrt(mv_dot3(axis, axis)), angle = atan2(sine, fabs(normal[2]));
    for (int i = 0; i < 3; i++)
        axis[i] *= sine > 0 ? angle / sine : 0;
    scan->to_world = mv_rotation(axis);
    const double height = z[2] * mv_dot3(normal, scan->geometry.origin);
    for (int row = 0; row < 3; row++)
        scan->to_world.m[row][3] = height * scan->to_world.m[row][2];
    const mv_affine back = mv_inverse(&scan->to_world);
    grid = mv_affine_then(&grid, &back);
    for (int i = 0; i < 4; i++)
        grid.m[2][i] = i == 2;
    grid.m[0][2] = grid.m[1][2] = 0;
    mv_geometry_set_affine(&scan->geometry, &grid);
}

mivox_status mv_scan_survey(mv_scan *scan, mivox_image *image, mivox_image *mask, const char *role) {
    const int64_t *size = image->geometry.size;
    *scan = (mv_scan){image, mask, image->geometry, MV_IDENTITY, .is_flat = size[2] == 1};
    if (size[3] > 1 || (mask && mask->geometry.size[3] > 1))
        return mv_fail(MIVOX_ERROR_DATA,
                       "the %s image or its mask is a series: take one volume, with volumes or over-time",
                       role);
    if (size[0] < 4 || size[1] < 4)
        return mv_fail(MIVOX_ERROR_DATA, "the %s image is too small: it needs 4 voxels along x and y", role);
    if (mv_volume_voxels(&image->geometry) > INT32_MAX)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the %s image has more than 2^31 voxels", role);
    scan->geometry.dimensions = scan->is_flat ? 2 : 3;
    scan->geometry.spacing_known = 1; /* with none, both images count in voxels */
    if (scan->is_flat)
        lay_flat(scan);
    return find_range(scan, role);
}

double mv_mean_spacing(const mivox_geometry *geometry) {
    const double *spacing = geometry->spacing;
    return geometry->size[2] > 1 ? cbrt(spacing[0] * spacing[1] * spacing[2]) : sqrt(spacing[0] * spacing[1]);
}

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_pyramid, name, NULL);
}

static mv_volume read_floats(mv_scope *scope, mivox_image *image) {
    const mv_volume voxels = mv_read_volume(scope, image, 0);
    return mv_converted(scope, &voxels, MIVOX_F32);
}

mv_level mv_level_of(mv_scope *scope, const mv_scan *scan) {
    mv_level level = {scan->geometry, .values = mv_new_floats(scope, &scan->geometry)};
    level.content = mv_new_floats(scope, &scan->geometry);
    if (scan->mask)
        level.mask = mv_new_floats(scope, &scan->geometry);
    const int64_t count = mv_voxel_count(&level.values);
    const int mark = mv_scope_mark(scope);
    const mv_volume in = read_floats(scope, scan->image);
    mv_launch(kernel(scope, "normalise"), mv_grid_1d(count, 256), MV_VOXELS(in), MV_VOXELS(level.values),
              MV_VOXELS(level.content), MV_I64(count), MV_F32(scan->low),
              MV_F32(1 / (scan->high - scan->low)), MV_F32(scan->floor));
    if (scan->mask) {
        const mv_volume mask = read_floats(scope, scan->mask);
        mv_launch(kernel(scope, "binarise"), mv_grid_1d(count, 256), MV_VOXELS(mask), MV_VOXELS(level.mask),
                  MV_I64(count));
    }
    mv_scope_rewind(scope, mark);
    return level;
}

static void run_once(mv_scope *scope, const mv_call *call, mv_volume in, mv_volume out) {
    if (!mv_scope_status(scope))
        mv_scope_note(scope, mv_call_run(call, scope, in, out));
}

mv_volume mv_smoothed(mv_scope *scope, const mivox_geometry *geometry, mv_volume volume, double sigma) {
    const mv_layout layout = mv_bare_layout(MIVOX_F32, geometry);
    const mv_volume smooth = mv_new_floats(scope, geometry);
    mv_call *call;
    mv_scope_note(scope,
                  mv_call_plan(scope->context, &mv_gaussian_op, &layout, NULL, &call, "sigma=%.9gmm", sigma));
    run_once(scope, call, volume, smooth);
    mv_call_destroy(call);
    return smooth;
}

static mv_volume shrunk(mv_scope *scope, const mv_call *smooth, const mv_call *shrink, mv_volume volume) {
    const mv_volume out = mv_new_floats(scope, &shrink->stage.out.geometry);
    const int mark = mv_scope_mark(scope);
    const mv_volume between = mv_new_floats(scope, &smooth->stage.out.geometry);
    run_once(scope, smooth, volume, between);
    run_once(scope, shrink, between, out);
    mv_scope_rewind(scope, mark);
    return out;
}

mv_level mv_coarser_level(mv_scope *scope, const mv_level *finer, double coarseness) {
    const mv_layout layout = mv_bare_layout(MIVOX_F32, &finer->geometry);
    double sigma[3], ratio[3];
    for (int axis = 0; axis < 3; axis++) {
        const double size = (double)finer->geometry.size[axis],
                     wanted = coarseness / finer->geometry.spacing[axis];
        /* A whole number of voxels spans the same extent, and a thin axis keeps a few. */
        ratio[axis] = size / fmin(size, fmax(round(size / wanted), 4));
        sigma[axis] = 0.5 * sqrt(fmax(ratio[axis] * ratio[axis] - 1, 0));
    }
    mv_level level = *finer;
    level.coarseness = coarseness;
    if (ratio[0] * ratio[1] * ratio[2] == 1)
        return level;
    mv_call *smooth, *shrink = NULL;
    const double *spacing = finer->geometry.spacing;
    if (mv_scope_note(scope, mv_call_plan(scope->context, &mv_gaussian_op, &layout, NULL, &smooth,
                                          "sigma=%.9gx%.9gx%.9g", sigma[0], sigma[1], sigma[2])) &&
        mv_scope_note(scope, mv_call_plan(scope->context, &mv_resample_op, &layout, NULL, &shrink,
                                          "spacing=%.17gx%.17gx%.17gmm,order=1", ratio[0] * spacing[0],
                                          ratio[1] * spacing[1], ratio[2] * spacing[2]))) {
        level.geometry = shrink->stage.out.geometry;
        level.values = shrunk(scope, smooth, shrink, finer->values);
        level.content = shrunk(scope, smooth, shrink, finer->content);
        if (finer->mask.nx)
            level.mask = shrunk(scope, smooth, shrink, finer->mask);
    }
    mv_call_destroy(smooth);
    mv_call_destroy(shrink);
    return level;
}

mv_volume mv_visible_values(mv_scope *scope, const mv_level *level, mv_volume values, double least) {
    const mv_volume visible = mv_new_floats(scope, &level->geometry);
    const int64_t count = mv_voxel_count(&visible);
    mv_launch(kernel(scope, "hide"), mv_grid_1d(count, 256), MV_VOXELS(values), MV_VOXELS(level->content),
              MV_VOXELS(level->mask), MV_VOXELS(visible), MV_I64(count), MV_F32(least));
    return visible;
}
