/* Fluorescence tomography: light in tissue, and where its fluorophores are. The options are the flags of
 * `mivox fdot`, without their dashes. docs/fdot.md describes them and the results.
 *
 * A table in memory is a 2D image, with a row for each row of the CSV file and its columns in the documented
 * order; those returned are f64. An option that names a table or an image file also takes one through
 * mivox_options_set_image. */
#ifndef MIVOX_FDOT_H
#define MIVOX_FDOT_H

#include "options.h"

/* A medium with its sources and detectors, and the results of the latest task. It serves one thread at a
 * time. In a team, every rank makes the same calls, and rank 0 saves. */
typedef struct mivox_fdot mivox_fdot;

/* The context must outlive the model, which keeps nothing else that it is given. The options:
 *   the medium  cylinder, slab or labels; tissues, mua, musp, emission-mua, emission-musp, index, robin
 *   the grid    voxel
 *   the points  sources, detectors, space; or stage, stage-step, stage-axis, stage-centre
 *   the solve   method, tolerance, iterations */
MIVOX_API mivox_status mivox_fdot_create(mivox_context *context, const mivox_options *options,
                                         mivox_fdot **model);
MIVOX_API void mivox_fdot_destroy(mivox_fdot *model);

/* The tasks. Each replaces the results of the one before, and leaves none if it fails. Points that the stage
 * or the pictures gave are results too, as "sources" and "detectors". */

/* What each detector sees of each source.
 *   options  fields, duration, gates
 *   results  readings; fluence with fields; transient with duration */
MIVOX_API mivox_status mivox_fdot_forward(mivox_fdot *model, const mivox_options *options);
/* The measurements, or the camera's pictures, that a given yield would cause.
 *   options  yield, spheres, background, leakage, noise, seed; camera, pixel, axis-pixel, camera-angle
 *   results  measurements, true_yield; excitation and emission with camera */
MIVOX_API mivox_status mivox_fdot_simulate(mivox_fdot *model, const mivox_options *options);
/* The yield that explains measurements or pictures. Later calls reuse the light fields of the first,
 * unless they call for other optics.
 *   options  measurements; or excitation, emission, dark, saturation, bin, pixel, axis-pixel, camera-angle;
 *            gain, control, keep-optics, no-background, calibration, solver, sparsity, sweeps, relaxation
 *   results  yield, targets, fit; binned with pictures; concentration with a calibration */
MIVOX_API mivox_status mivox_fdot_reconstruct(mivox_fdot *model, const mivox_options *options);

/* The names of the latest task's results, from 0; NULL past the last. */
MIVOX_API const char *mivox_fdot_result_name(const mivox_fdot *model, int index);
/* One result, to be released. It stays valid after later tasks. A table's property "columns" has its
 * headings, parted by commas. A table with no rows, such as the targets of a dark frame, gives NULL and
 * MIVOX_OK. */
MIVOX_API mivox_status mivox_fdot_result(const mivox_fdot *model, const char *name, mivox_image **result);

/* The grid, the devices and the times, to be freed with mivox_free. As JSON it is summary.json. */
MIVOX_API mivox_status mivox_fdot_describe(const mivox_fdot *model, mivox_text_format format, char **text);

/* Writes the results, summary.json and report.html into a folder, which is made if need be. The options are
 * `title`, for the report, and `overwrite`. */
MIVOX_API mivox_status mivox_fdot_save(const mivox_fdot *model, const char *folder,
                                       const mivox_options *options);
/* Within a transaction: refuses, before the work, a folder that could not take the results of the task
 * "forward", "simulate" or "reconstruct" with these options. */
MIVOX_API mivox_status mivox_fdot_declare(const mivox_fdot *model, const char *task,
                                          const mivox_options *options, const char *folder);

#endif
