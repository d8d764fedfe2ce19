/* The smooth gain that leaves an image's histogram sharpest. */
#ifndef MV_OPS_GAIN_H
#define MV_OPS_GAIN_H

#include "core/simd.h"
#include "device/scope.h"
#include "ops/bias/lattice.h"

enum { MV_GAIN_TERMS = MV_COSINES * MV_COSINES * MV_COSINES };

/* Its logarithm is a sum of products of cosines, over a box around the samples. Beyond the box it stays as it
 * is. */
typedef struct mv_gain {
    double first[3], length[3];         /* of the box, in voxels */
    double widths[3];                   /* how many voxels the gain takes to change, along each axis */
    double coefficients[MV_GAIN_TERMS]; /* with x fastest */
} mv_gain;

void mv_gain_cosines(const mv_gain *gain, int axis, double voxel, f32 cosines[MV_COSINES]);
/* The coefficients along x in each of `rows` x `planes` rows, given the cosines there. */
void mv_gain_rows(const double *coefficients, const f32 *along_y, int rows, const f32 *along_z, int planes,
                  f32 *out);

/* Fits the coefficients to the values on a lattice, of which those above 0 count. `host` is a scope on the
 * CPU. */
mivox_status mv_fit_gain(mv_scope *host, const mv_lattice *lattice, const f32 *values, mv_gain *gain);

#endif
