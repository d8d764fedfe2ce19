/* Finding the transform between two images, and the motion within a series. docs/registration.md describes
 * the methods, the results and the files. A transform takes points of the fixed image to the moving one, as
 * in ITK. */
#ifndef MIVOX_REGISTRATION_H
#define MIVOX_REGISTRATION_H

#include "transform.h"

/* It keeps a reference to both images, whose voxels must stay as they are if it is to be saved. */
typedef struct mivox_registration mivox_registration;

/* Fails with MIVOX_ERROR_DATA if it finds no match. Options:
 *   model        rigid, affine or deformable (default)
 *   fixed-mask   the part of each image to match: a file, or an image in memory
 *   moving-mask
 *   initial      a linear transform to start from, or identity for the headers (default: it searches)
 *   smoothness   how stiff a warp is, from 0.25 to 8 (default 1)
 *   least-agreement  it fails if the edges agree by less than this (default 0.1)
 *   atlas        labels on the fixed grid, to bring to the moving one */
MIVOX_API mivox_status mivox_register(mivox_context *context, mivox_image *fixed, mivox_image *moving,
                                      const mivox_options *options, mivox_registration **registration);
MIVOX_API void mivox_registration_destroy(mivox_registration *registration);

/* The whole transform, to be released. */
MIVOX_API mivox_status mivox_registration_transform(const mivox_registration *registration,
                                                    mivox_transform **transform);
/* Its linear part as three rows of four, in LPS millimetres. */
MIVOX_API void mivox_registration_matrix(const mivox_registration *registration, double matrix[12]);

/* One result as an image, to be released. The last three need the deformable model:
 *   moved         the moving image on the fixed grid
 *   atlas         the option of that name, on the moving grid
 *   warp          displacements on the fixed grid, with the linear part
 *   inverse_warp  those back, on the moving grid
 *   jacobian      how many times as large each voxel is in the moving image */
MIVOX_API mivox_status mivox_registration_image(mivox_context *context,
                                                const mivox_registration *registration, const char *name,
                                                mivox_image **image);

/* The figures of summary.json, to be freed with mivox_free. */
MIVOX_API mivox_status mivox_registration_describe(const mivox_registration *registration,
                                                   mivox_text_format format, char **text);

/* Writes the results and report.html into a folder. The options are `title`, for the report, and `overwrite`.
 */
MIVOX_API mivox_status mivox_registration_save(mivox_context *context, const mivox_registration *registration,
                                               const char *folder, const mivox_options *options);
/* Within a transaction: refuses, before the work, a folder that a run with mivox_register's options could not
 * be saved in. */
MIVOX_API mivox_status mivox_registration_declare(const char *folder, const mivox_options *options);

/* Registers many images to the file `fixed`, each into a folder of its own inside `folder`, and lists their
 * figures in cohort.csv. It fails and resumes as mivox_pipeline_batch does. `options` are list, jobs, redo,
 * overwrite and those of mivox_register. */
MIVOX_API mivox_status mivox_register_batch(mivox_context *context, const char *fixed,
                                            const char *const *inputs, size_t count, const char *folder,
                                            const mivox_options *read_options, const mivox_options *options);

typedef struct mivox_motion mivox_motion;

/* Moves each volume of a series rigidly onto one of them. The option `reference` says which (default: the
 * middle). */
MIVOX_API mivox_status mivox_correct_motion(mivox_context *context, mivox_image *series,
                                            const mivox_options *options, mivox_motion **motion);
MIVOX_API void mivox_motion_destroy(mivox_motion *motion);
/* The corrected series, and the transform from the reference's points to a volume's. Release both. */
MIVOX_API mivox_image *mivox_motion_corrected(const mivox_motion *motion);
MIVOX_API mivox_status mivox_motion_transform(const mivox_motion *motion, int64_t volume,
                                              mivox_transform **transform);
/* A row of motion.csv: three shifts, three rotations and the framewise displacement. */
enum { MIVOX_MOTION_FIGURES = 7 };
MIVOX_API void mivox_motion_figures(const mivox_motion *motion, int64_t volume,
                                    double figures[MIVOX_MOTION_FIGURES]);
/* These are as for a registration. */
MIVOX_API mivox_status mivox_motion_describe(const mivox_motion *motion, mivox_text_format format,
                                             char **text);
MIVOX_API mivox_status mivox_motion_save(mivox_context *context, const mivox_motion *motion,
                                         const char *folder, const mivox_options *options);
MIVOX_API mivox_status mivox_motion_declare(const char *folder);

#endif
