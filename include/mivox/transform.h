/* Transforms as values: matrices, displacement fields, B-splines, and chains and inverses of them. As in ITK,
 * one takes points of the fixed image, or of a resampling's result, to the moving one, in LPS millimetres. It
 * never changes once made, so threads may share it. docs/transforms.md describes the files. */
#ifndef MIVOX_TRANSFORM_H
#define MIVOX_TRANSFORM_H

#include "surface.h"

typedef struct mivox_transform mivox_transform;

/* Three rows of four: the new x is matrix[0] x + matrix[1] y + matrix[2] z + matrix[3]. */
MIVOX_API mivox_status mivox_transform_from_matrix(const double matrix[12], mivox_transform **transform);
/* From an image of vectors: displacements, or the coefficients of a cubic B-spline. It keeps a reference. */
MIVOX_API mivox_status mivox_transform_from_field(mivox_image *field, mivox_transform **transform);
MIVOX_API mivox_status mivox_transform_from_spline(mivox_image *coefficients, mivox_transform **transform);
/* `text` names a file, or several as in "warp.nii.gz+inverse:affine.mat". A FLIRT matrix counts in its two
 * images' voxels: the options `fixed` and `moving` give them. Without those only `resample` can use it. */
MIVOX_API mivox_status mivox_transform_read(mivox_context *context, const char *text,
                                            const mivox_options *options, mivox_transform **transform);
MIVOX_API mivox_status mivox_transform_invert(const mivox_transform *transform, mivox_transform **inverse);
/* A point goes through `first`, and then through `second`. */
MIVOX_API mivox_status mivox_transform_chain(const mivox_transform *first, const mivox_transform *second,
                                             mivox_transform **chain);
MIVOX_API mivox_transform *mivox_transform_retain(mivox_transform *transform);
MIVOX_API void mivox_transform_release(mivox_transform *transform);

/* The links of its chain, in which neighbouring matrices have become one. */
MIVOX_API int mivox_transform_link_count(const mivox_transform *transform);
/* A link is a matrix, and `*vectors` is then NULL, or else an image to be released. */
MIVOX_API mivox_status mivox_transform_link(const mivox_transform *transform, int index, double matrix[12],
                                            mivox_image **vectors, int *is_spline, int *is_inverted);

/* Gives it where a file name would go, as to `resample`. The options keep a reference. */
MIVOX_API mivox_status mivox_options_set_transform(mivox_options *options, const char *name,
                                                   mivox_transform *transform);

/* Moves `count` points in place, each as x, y and z. One that an inverted field has no answer for becomes
 * NaN. */
MIVOX_API mivox_status mivox_transform_points(mivox_context *context, const mivox_transform *transform,
                                              double *coordinates, int64_t count);
/* The same for a table of points, from file to file. */
MIVOX_API mivox_status mivox_transform_table(mivox_context *context, const mivox_transform *transform,
                                             const char *input, const char *output);
MIVOX_API mivox_status mivox_transform_surface(mivox_context *context, const mivox_transform *transform,
                                               mivox_surface *surface, mivox_surface **moved);
/* The whole chain as one displacement field on the grid of `like`. */
MIVOX_API mivox_status mivox_transform_to_field(mivox_context *context, const mivox_transform *transform,
                                                mivox_image *like, mivox_image **field);
/* Writes ITK's text (.tfm, .txt), ITK's binary matrix (.mat), or under an image's name a field. Options:
 *   fixed, moving  the two images. A field lies on the fixed one's grid, which is else the first field's
 *   flirt          1 for a FLIRT matrix, which needs both */
MIVOX_API mivox_status mivox_transform_write(mivox_context *context, const mivox_transform *transform,
                                             const char *path, const mivox_options *options);

#endif
