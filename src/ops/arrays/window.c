/* Filters over any footprint. The array is padded with its border, so that each place in the window is a
 * fixed distance from the window's corner. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/call.h"
#include "ops/arrays/arrays.h"
#include "ops/arrays/cube.h"
#include "ops/common/border.h"
#include "ops/registry.h"

MV_KERNEL_FILE(cube);
MV_KERNEL_FILE(window_keys);
MV_KERNEL_FILE(window_sums);

enum { FEW_KEYS = 16, MOST_SORTED_ON_CPU = 28, MOST_SORTED = 64, WIDEST_TUNED_KERNEL = 7 };

static int64_t places_in(const mivox_array_window *window) {
    return (int64_t)window->size[0] * window->size[1] * window->size[2];
}

mivox_status mv_plan_padding(const mv_elements *in, const mivox_array_window *window, mv_padding *pad,
                             int padded[4]) {
    double count = padded[3] = in->size[3];
    for (int axis = 0; axis < 3; axis++) {
        pad->size[axis] = in->size[axis];
        pad->before[axis] = window->before[axis];
        pad->border[axis] = window->border[axis];
        count *= padded[axis] = pad->padded[axis] = in->size[axis] + window->size[axis] - 1;
    }
    return mv_check_element_count(count);
}

static mv_runs padding_runs(const mv_scope *scope, const int size[4]) {
    return scope->device ? mv_runs_of(size, MV_DEVICE_RUN) : mv_plain_runs(scope, size);
}

void mv_pad_numbers(mv_scope *scope, const mv_elements *in, const mv_elements *out, mv_padding pad,
                    double value) {
    const mv_runs runs = padding_runs(scope, out->size);
    mv_launch(mv_kernel_get(scope, &mv_kernels_window_sums, "pad_numbers", NULL),
              mv_grid_of_runs(scope, runs), MV_ARRAY(in->memory), MV_I32(in->type), MV_ARRAY(out->memory),
              MV_VALUE(pad), MV_VALUE(runs), MV_F64(value));
}

/* Whether the footprint is the ball that just fits a centred window. */
static bool is_ball(const mivox_array_window *window, const u8 *footprint) {
    for (int64_t i = 0, places = places_in(window); i < places; i++) {
        double sum = 0;
        int64_t rest = i;
        for (int axis = 0; axis < 3; rest /= window->size[axis++]) {
            const int radius = window->before[axis];
            const double share = radius ? (double)(rest % window->size[axis] - radius) / radius : 0;
            sum += share * share;
        }
        if (footprint[i] ? sum > 1 + 1e-9
                         : sum < 1 + 1e-5) /* between these, the operator's rounding decides */
            return false;
    }
    return true;
}

static bool has_gaps(const mivox_array_window *window, const u8 *footprint) {
    return footprint && memchr(footprint, 0, (size_t)places_in(window));
}

/* The median operator has networks for squares, and otherwise ways that pay only for larger windows. */
static bool is_quicker_sorted(const mv_scope *scope, const mv_elements *in,
                              const mivox_array_window *window) {
    const bool has_network =
        in->type != MIVOX_F64 && window->size[0] > 1 && window->size[0] == window->size[1];
    return !has_network &&
           places_in(window) <= MOST_SORTED_ON_CPU / (scope->device || in->size[1] == 1 ? 1 : 2);
}

/* The operator that gives the same answer, if the window is a centred box or ball with one border rule. */
static const mv_op *tuned_operator(const mv_scope *scope, const mv_elements *in, const mv_elements *out,
                                   const mivox_array_window *window, const u8 *footprint,
                                   const double *weights) {
    const int64_t places = places_in(window);
    if (in->type > MIVOX_F64 || in->size[3] > 1 || mv_element_count(in) < MV_WORTH_TUNING ||
        places > 1 << 21 || window->border[0] == MIVOX_BORDER_WRAP || !isfinite(window->value))
        return NULL;
    const bool sums = window->reduction == MIVOX_WEIGHTED_SUM;
    for (int axis = 0; axis < 3; axis++)
        if (window->size[axis] != 2 * window->before[axis] + 1 || window->border[axis] != window->border[0] ||
            window->size[axis] > (sums ? WIDEST_TUNED_KERNEL : MV_MAX_RADIUS))
            return NULL;
    if (sums) {
        for (int64_t i = 0; i < places; i++)
            if (footprint && !footprint[i] ? weights[i] != 0 : !(fabs(weights[i]) < 1e30))
                return NULL;
        return scope->device && in->type == MIVOX_F32 && out->type == MIVOX_F32 ? &mv_convolve_op : NULL;
    }
    if (weights ||
        (has_gaps(window, footprint) && (window->reduction == MIVOX_RANK || !is_ball(window, footprint))))
        return NULL;
    return window->reduction == MIVOX_MINIMUM                                    ? &mv_erode_op
           : window->reduction == MIVOX_MAXIMUM                                  ? &mv_dilate_op
           : window->rank == places / 2 && !is_quicker_sorted(scope, in, window) ? &mv_median_op
                                                                                 : NULL;
}

/* A convolution's kernel is the correlation's, reversed. */
static mivox_status kernel_option(const mivox_array_window *window, const double *weights,
                                  mivox_options *options) {
    mivox_geometry geometry = MIVOX_GEOMETRY_INIT;
    for (int axis = 0; axis < 3; axis++)
        geometry.size[axis] = window->size[axis];
    mivox_image *kernel;
    void *voxels;
    MV_TRY(mv_image_allocate(MIVOX_F64, &geometry, &kernel, &voxels));
    for (int64_t i = 0, count = places_in(window); i < count; i++)
        ((double *)voxels)[i] = weights[count - 1 - i];
    const mivox_status status = mivox_options_set_image(options, "kernel", kernel);
    mivox_image_release(kernel);
    return status;
}

static mivox_status plan_tuned(mv_scope *scope, const mv_op *op, const mv_elements *in,
                               const mivox_array_window *window, const u8 *footprint, const double *weights,
                               mv_call **call) {
    mivox_geometry geometry = MIVOX_GEOMETRY_INIT;
    for (int axis = 0; axis < 3; axis++)
        geometry.size[axis] = in->size[axis];
    const mv_layout layout = mv_bare_layout((mivox_type)in->type, &geometry);
    const char *border = mv_border_names[window->border[0]];
    const double value = window->border[0] == MIVOX_BORDER_CONSTANT ? window->value : 0;
    if (!weights)
        return mv_call_plan(scope->context, op, &layout, NULL, call,
                            "radius=%dx%dx%d,border=%s,value=%.17g%s", window->before[0], window->before[1],
                            window->before[2], border, value,
                            op == &mv_median_op || has_gaps(window, footprint) ? "" : ",shape=box");
    mivox_options *images;
    MV_TRY(mivox_options_create(&images));
    mivox_status status = kernel_option(window, weights, images);
    if (!status)
        status =
            mv_call_plan(scope->context, op, &layout, images, call, "border=%s,value=%.17g", border, value);
    mivox_options_destroy(images);
    return status;
}

typedef struct taps {
    mv_array offsets, weights;
    int count;
} taps;

static mivox_status list_taps(mv_scope *scope, const mivox_array_window *window, mv_padding pad,
                              const u8 *footprint, const double *weights, taps *listed) {
    const int64_t places = places_in(window);
    double *kept = malloc((size_t)places * (sizeof(double) + sizeof(int)));
    if (!kept)
        return mv_fail_memory();
    int *offsets = (int *)(kept + places), count = 0;
    offsets[0] = 0;
    for (int z = 0, i = 0; z < window->size[2]; z++)
        for (int y = 0; y < window->size[1]; y++)
            for (int x = 0; x < window->size[0]; x++, i++) {
                kept[count] = weights ? weights[i] : 0;
                offsets[count] = (z * pad.padded[1] + y) * pad.padded[0] + x;
                count += !footprint || footprint[i];
            }
    const size_t copied = (size_t)mv_max(count, 1);
    *listed = (taps){mv_scope_copy(scope, offsets, copied * sizeof *offsets), .count = count};
    if (weights)
        listed->weights = mv_scope_copy(scope, kept, copied * sizeof *kept);
    free(kept);
    if (window->reduction != MIVOX_WEIGHTED_SUM &&
        (!count || (window->reduction == MIVOX_RANK && (window->rank < 0 || window->rank >= count))))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the footprint has no element of that rank");
    return mv_scope_status(scope);
}

static mv_runs window_runs(const mv_scope *scope, const mv_elements *out, size_t bytes) {
    return mv_runs_of(out->size, scope->device ? MV_DEVICE_RUN : MV_CPU_RUN_BYTES / (int)bytes);
}

static void weigh(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                  const mivox_array_window *window, mv_padding pad, const int size[4], const taps *listed) {
    const mv_elements padded = mv_new_elements(scope, MIVOX_F64, size);
    const mv_runs runs = window_runs(scope, out, sizeof(double));
    const bool sums = window->reduction == MIVOX_WEIGHTED_SUM;
    mv_pad_numbers(scope, in, &padded, pad, window->value);
    const mv_arg args[] = {MV_ARRAY(padded.memory), MV_ARRAY(out->memory),
                           MV_I32(out->type),       MV_VALUE(pad),
                           MV_VALUE(runs),          MV_ARRAY(listed->offsets),
                           MV_I32(listed->count),   MV_ARRAY(listed->weights),
                           MV_I32(in->type),        MV_F64(window->reduction == MIVOX_MAXIMUM ? -1 : 1)};
    mv_launch_list(
        mv_kernel_get(scope, &mv_kernels_window_sums, sums ? "weigh" : "extreme_with_heights", NULL),
        mv_grid_of_runs(scope, runs), args, sums ? 8 : 10);
}

static const char *picking_kernel(const mv_scope *scope, const mivox_array_window *window, int count,
                                  int type) {
    if (window->reduction != MIVOX_RANK)
        return "extreme";
    const int64_t place = mv_min(window->rank, count - 1 - window->rank);
    const bool may_sort = count <= (scope->device ? MOST_SORTED : MOST_SORTED_ON_CPU);
    /* Keeping a key costs about as much as searching one bit. */
    const int64_t most_kept = may_sort ? 4 : mv_min(MV_MOST_KEPT_KEYS, 8 * (int64_t)mv_element_bytes(type));
    return place < most_kept && count > FEW_KEYS ? "outer_rank" : may_sort ? "sort_rank" : "search_rank";
}

static mivox_status pick(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                         const mivox_array_window *window, mv_padding pad, const int size[4],
                         const taps *listed) {
    const size_t bytes = (size_t)mv_max((int64_t)mv_element_bytes(in->type), 2);
    const bool ranks = window->reduction == MIVOX_RANK;
    if (ranks && bytes == 2 && listed->count > UINT16_MAX)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the footprint has more than %d elements", UINT16_MAX);
    const mv_elements padded = mv_new_elements(scope,
                                               bytes == 2   ? MIVOX_I16
                                               : bytes == 4 ? MIVOX_I32
                                                            : MIVOX_F64,
                                               size);
    union {
        u8 bytes[8];
        u16 as_u16;
        u32 as_u32;
        i32 as_i32;
        f32 as_f32;
        f64 as_f64;
        i64 as_i64;
        u64 as_u64;
    } outside = {{0}};
    mv_set_element(outside.bytes, in->type, 0, window->value);
    mv_runs runs = padding_runs(scope, size);
    mv_launch(mv_kernel_get(scope, &mv_kernels_window_keys, "pad_keys", "BITS=%d", 8 * (int)bytes),
              mv_grid_of_runs(scope, runs), MV_ARRAY(in->memory), MV_I32(in->type), MV_ARRAY(padded.memory),
              MV_VALUE(pad), MV_VALUE(runs), MV_VALUE(outside));
    runs = window_runs(scope, out, bytes);
    mv_launch(mv_kernel_get(scope, &mv_kernels_window_keys,
                            picking_kernel(scope, window, listed->count, in->type), "BITS=%d",
                            8 * (int)bytes),
              mv_grid_of_runs(scope, runs), MV_ARRAY(padded.memory), MV_ARRAY(out->memory), MV_I32(in->type),
              MV_VALUE(pad), MV_VALUE(runs), MV_ARRAY(listed->offsets), MV_I32(listed->count),
              MV_I32(ranks ? window->rank : window->reduction == MIVOX_MAXIMUM));
    return MIVOX_OK;
}

static bool fits_cube(const mv_elements *in, const mivox_array_window *window) {
    return window->reduction == MIVOX_WEIGHTED_SUM && mv_suits_cube(in) &&
           mv_max(mv_max(window->size[0], window->size[1]), window->size[2]) <= 3;
}

/* The window takes the cube's last planes. */
static void weigh_cube(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                       const mivox_array_window *window, const u8 *footprint, const double *weights) {
    const int *size = window->size, spare = 3 - size[2];
    mv_cube cube = {.value = window->value,
                    .in_type = in->type,
                    .out_type = out->type,
                    .across = (int)mv_ceil_div(in->size[0], 32),
                    .down = (int)mv_ceil_div(in->size[1], 4 * MV_CUBE_ROWS)};
    for (int axis = 0; axis < 3; axis++) {
        cube.size[axis] = in->size[axis];
        cube.before[axis] = window->before[axis] + (axis == 2 ? spare : 0);
        cube.border[axis] = window->border[axis];
    }
    for (int i = 0; i < places_in(window); i++) {
        const int place = (spare + i / (size[0] * size[1])) * 9 + i / size[0] % size[1] * 3 + i % size[0];
        cube.weights[place] = weights[i];
        cube.counted |= (u32)(!footprint || footprint[i]) << place;
    }
    const int64_t tiles = (int64_t)cube.across * cube.down * in->size[3];
    const int64_t at_once = 4 * (int64_t)mv_device_about(scope->device)->units;
    cube.depth = (int)mv_min(mv_ceil_div(in->size[2], mv_max(at_once / tiles, 1)), 32);
    cube.layers = (int)mv_ceil_div(in->size[2], cube.depth);
    mv_launch(mv_kernel_get(scope, &mv_kernels_cube, "weigh_cube", NULL),
              mv_grid_1d(tiles * cube.layers * 128, 128), MV_ARRAY(in->memory), MV_ARRAY(out->memory),
              MV_VALUE(cube));
}

mivox_status mv_filter_window(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                              const mivox_array_window *window, const u8 *footprint, const double *weights) {
    if (scope->device && fits_cube(in, window)) {
        weigh_cube(scope, in, out, window, footprint, weights);
        return mv_scope_status(scope);
    }
    const mv_op *tuned = tuned_operator(scope, in, out, window, footprint, weights);
    if (tuned) {
        mv_call *call = NULL;
        MV_TRY(plan_tuned(scope, tuned, in, window, footprint, weights, &call));
        const mivox_status status = mv_call_run(call, scope, mv_as_volume(in), mv_as_volume(out));
        mv_call_destroy(call);
        MV_TRY(status);
        if (weights)
            mv_keep_plateaus(scope, in, out,
                             (const int64_t[]){window->before[0], window->before[1], window->before[2]},
                             places_in(window), mv_sum_of(weights, places_in(window)));
        return mv_scope_status(scope);
    }
    mv_padding pad;
    int size[4];
    taps listed = {0};
    MV_TRY(mv_plan_padding(in, window, &pad, size));
    MV_TRY(list_taps(scope, window, pad, footprint, weights, &listed));
    if (weights)
        weigh(scope, in, out, window, pad, size, &listed);
    else
        MV_TRY(pick(scope, in, out, window, pad, size, &listed));
    return mv_scope_status(scope);
}
