/* Vector arithmetic for placing a file's grid in the patient. */
#ifndef MV_IO_AXES_H
#define MV_IO_AXES_H

#include <math.h>

#include "core/geometry.h"

static inline double mv_dot3(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void mv_cross3(const double a[3], const double b[3], double product[3]) {
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* Scales to unit length, unless the vector is zero. Gives the length that it had. */
static inline double mv_normalise3(double vector[3]) {
    const double length = sqrt(mv_dot3(vector, vector));
    for (int i = 0; i < 3 && length > 0; i++)
        vector[i] /= length;
    return length;
}

/* Places a grid by the step along each axis. A zero third step of a single slice becomes its normal. */
static inline void mv_place_grid(mivox_geometry *geometry, double steps[3][3], const double origin[3]) {
    if (geometry->size[2] == 1 && mv_dot3(steps[2], steps[2]) == 0) {
        mv_cross3(steps[0], steps[1], steps[2]);
        mv_normalise3(steps[2]);
    }
    mv_affine affine;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            affine.m[row][column] = (column < 3 ? steps[column][row] : origin[row]) + 0.0; /* never -0 */
    mv_geometry_set_affine(geometry, &affine);
}

/* Whether the grid has left the origin or the axes that an image with no position gets. */
static inline bool mv_is_moved(const mivox_geometry *geometry) {
    bool moved = false;
    for (int i = 0; i < 9; i++)
        moved |= geometry->direction[i] != (i % 4 == 0) || geometry->origin[i % 3] != 0;
    return moved;
}

/* Whether the image is a single slice that two-dimensional coordinates can place. */
static inline bool mv_lies_in_plane(const mivox_geometry *geometry) {
    const double *direction = geometry->direction;
    return geometry->dimensions == 2 && geometry->origin[2] == 0 && geometry->spacing[2] == 1 &&
           direction[6] == 0 && direction[7] == 0;
}

#endif
