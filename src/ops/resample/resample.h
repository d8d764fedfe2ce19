#ifndef MV_OPS_RESAMPLE_H
#define MV_OPS_RESAMPLE_H

#include "core/simd.h"
#include "engine/op.h"
#include "ops/resample/position.h"

/* For order 0 the two volumes have one type. Otherwise `out` is of floats, and `in` is u8, i16, u16 or of
 * the same type, which it must be from order 2 on. */
typedef struct mv_resampling {
    mv_volume in, out;
    mv_sampling grid;
    int order;
    double outside;
} mv_resampling;

MV_SIMD_DECLARE(mivox_status, mv_resample_on_cpu, (const mivox_context *context, const mv_resampling *job));

/* Gives a grid a new spacing, in millimetres or its own voxels; 0 keeps an axis's. It keeps its middle and,
 * to the nearest voxel, its extent. A sheared grid becomes the upright one around it. */
mivox_status mv_respace(mivox_geometry *grid, const mv_lengths *spacing);

extern const char *const mv_orders[];

/* The parameters `order` and `value`, for an operator that ends in resampling. */
/* clang-format off */
#define MV_SAMPLING_PARAMS \
    {"order", MV_PARAM_CHOICE, "nearest voxel (the default for labels), linear (for all else), or a B-spline: 3 is cubic", \
     .choices = mv_orders}, \
    {"value", MV_PARAM_NUMBER, .help = "what lies outside the input; by default air for a CT, and else 0"}
/* clang-format on */

#endif
