#include "render/orientation.h"

#include <math.h>

void mv_nearest_axes(const mivox_geometry *geometry, int image_axis[3]) {
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    int best = 0;
    double best_fit = 0;
    for (int order = 0; order < 6; order++) {
        double fit = 0;
        for (int row = 0; row < 3; row++)
            fit += fabs(geometry->direction[3 * row + orders[order][row]]);
        if (fit > best_fit) {
            best_fit = fit;
            best = order;
        }
    }
    for (int row = 0; row < 3; row++)
        image_axis[row] = orders[best][row];
}

mv_affine mv_upright_frame(const mivox_geometry *geometry) {
    /* Straightening z last keeps the slices of a tilted gantry as they were scanned. */
    double unit[3][3];
    for (int axis = 0; axis < 3; axis++) {
        double *vector = unit[axis];
        for (int row = 0; row < 3; row++)
            vector[row] = geometry->direction[3 * row + axis];
        for (int earlier = 0; earlier < axis; earlier++) {
            const double *other = unit[earlier];
            const double shared = vector[0] * other[0] + vector[1] * other[1] + vector[2] * other[2];
            for (int row = 0; row < 3; row++)
                vector[row] -= shared * other[row];
        }
        const double length = hypot(hypot(vector[0], vector[1]), vector[2]);
        for (int row = 0; row < 3; row++)
            vector[row] /= length;
    }
    int image_axis[3];
    mv_nearest_axes(geometry, image_axis);
    mv_affine frame = {0};
    for (int column = 0; column < 3; column++) {
        const double *vector = unit[image_axis[column]];
        for (int row = 0; row < 3; row++)
            frame.m[row][column] = vector[column] < 0 ? -vector[row] : vector[row];
    }
    return frame;
}

const char *mv_direction_letters(char letters[static 4], const double vector[3]) {
    double left[3] = {fabs(vector[0]), fabs(vector[1]), fabs(vector[2])};
    int count = 0;
    for (; count < 3; count++) {
        const int most = left[0] >= left[1] && left[0] >= left[2] ? 0 : left[1] >= left[2] ? 1 : 2;
        if (left[most] < 0.4) /* about 24 degrees */
            break;
        letters[count] = (vector[most] > 0 ? "LPS" : "RAI")[most];
        left[most] = 0;
    }
    letters[count] = '\0';
    return letters;
}
