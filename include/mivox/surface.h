/* Point sets and triangle surfaces, in LPS millimetres. Like images they live on the host, on a device or
 * on both: what a device computes stays there until it is asked for. They never change once made. */
#ifndef MIVOX_SURFACE_H
#define MIVOX_SURFACE_H

#include "options.h"

typedef struct mivox_points mivox_points;
typedef struct mivox_surface mivox_surface;

/* Copies `count` points, each as x, y and z. */
MIVOX_API mivox_status mivox_points_create(const float *coordinates, int64_t count, mivox_points **points);
MIVOX_API void mivox_points_destroy(mivox_points *points);
/* The coordinates in host memory, fetched from the device if need be. Valid while the points live. */
MIVOX_API mivox_status mivox_points_coordinates(mivox_points *points, const float **coordinates,
                                                int64_t *count);
/* As mivox_image_to_device and mivox_image_device. */
MIVOX_API mivox_status mivox_points_to_device(mivox_context *context, mivox_points *points);
MIVOX_API const char *mivox_points_device(const mivox_points *points);

/* `matrix` is three rows of four: the new x is matrix[0] x + matrix[1] y + matrix[2] z + matrix[3]. */
MIVOX_API mivox_status mivox_points_transform(mivox_context *context, mivox_points *points,
                                              const double matrix[12], mivox_points **moved);
/* Stores the image's value at each point. Options:
 *   order   0 for the nearest voxel, or 1 (default) to interpolate linearly
 *   value   what lies outside the image (default 0)
 *   volume  which one of a 4D image (default 0) */
MIVOX_API mivox_status mivox_points_sample(mivox_context *context, mivox_points *points, mivox_image *image,
                                           const mivox_options *options, float *values);

/* The closed surface around part of an image. The options are level, label, smooth and volume, as for
 * `mivox surface` (docs/surface.md). */
MIVOX_API mivox_status mivox_surface_extract(mivox_context *context, mivox_image *image,
                                             const mivox_options *options, mivox_surface **surface);
MIVOX_API void mivox_surface_destroy(mivox_surface *surface);
/* The vertices, which belong to the surface. */
MIVOX_API mivox_points *mivox_surface_vertices(mivox_surface *surface);
/* Three vertex numbers a triangle, anticlockwise as seen from outside. Valid while the surface lives. */
MIVOX_API mivox_status mivox_surface_triangles(mivox_surface *surface, const uint32_t **corners,
                                               int64_t *count);
/* A mirror image has its triangles turned, so that they still face outwards. */
MIVOX_API mivox_status mivox_surface_transform(mivox_context *context, mivox_surface *surface,
                                               const double matrix[12], mivox_surface **moved);
/* In square and cubic millimetres. */
MIVOX_API mivox_status mivox_surface_measure(mivox_surface *surface, double *area, double *volume);
/* Its counts, area and volume, as `mivox surface` prints them. Free the text with mivox_free. */
MIVOX_API mivox_status mivox_surface_describe(mivox_surface *surface, mivox_text_format format, char **text);
/* Writes STL, PLY or VTK, by the path's ending. `values` is NULL or has a number for each vertex, which
 * STL cannot hold. A failure leaves an existing file as it was. There are no options yet. */
MIVOX_API mivox_status mivox_surface_write(mivox_context *context, mivox_surface *surface, const char *path,
                                           const float *values, const mivox_options *options);

#endif
