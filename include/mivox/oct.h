/* The layers of the retina, from an OCT scan. docs/oct.md describes the method, the results and the files. */
#ifndef MIVOX_OCT_H
#define MIVOX_OCT_H

#include "options.h"

/* The boundaries found in one scan. It keeps a reference to the scan, whose voxels must stay as they are
 * if it is to be saved. */
typedef struct mivox_oct mivox_oct;

/* From the top, "ILM" to "BM"; NULL past the last. */
MIVOX_API const char *mivox_oct_boundary_name(int index);
/* Layer n lies between boundaries n and n + 1. After them comes "total", and then NULL. */
MIVOX_API const char *mivox_oct_layer_name(int index);

/* Finds the boundaries in one B-scan or a volume: x runs along the B-scan, y is depth, and z counts
 * B-scans. A B-scan that shows no retina is no failure: its depths are NaN. For live preview, wrap each u8
 * frame with mivox_image_wrap and keep one context. What the options leave out comes from the scan's file:
 *   eye          left or right
 *   first-bscan  inferior or superior
 *   pattern      raster, circle or radial
 *   centre       COLUMN,BSCAN of the ETDRS grid (default: the fovea)
 *   intensity    linear, or display if already compressed (default: judged from the values)
 *   layers       corrected lines to take in place of those found: a file like layers.csv, an image like the
 *                result `boundaries`, or `scanner` for those in the scan's file */
MIVOX_API mivox_status mivox_oct_segment(mivox_context *context, mivox_image *scan,
                                         const mivox_options *options, mivox_oct **oct);
MIVOX_API void mivox_oct_destroy(mivox_oct *oct);

/* One result as an image, to be released:
 *   boundaries          f32, columns x B-scans x boundaries: depth in pixels, NaN where there is no retina
 *   uncertainty         like boundaries: each depth's expected absolute error in pixels
 *   thickness           f32, columns x B-scans x layers: micrometres
 *   quality             f32, B-scans x 1: from 0 to 1, and doubtful below 0.5
 *   labels              u8, like the scan: 1 for the first layer and so on, 0 outside the retina
 *   fluid               u8, like the scan: 1 within the retina, 2 under it, 3 under the pigment epithelium
 *   gaps                u8, columns x B-scans: 1 in a hole, 2 in the optic disc, 3 where no retina is seen
 *   scanner-boundaries  like boundaries; fails unless the scan's file held lines of its own */
MIVOX_API mivox_status mivox_oct_result(mivox_context *context, const mivox_oct *oct, const char *name,
                                        mivox_image **image);

/* The fovea, sector means, fluid, hole, disc and uncertainty, to be freed with mivox_free. */
MIVOX_API mivox_status mivox_oct_describe(mivox_context *context, const mivox_oct *oct,
                                          mivox_text_format format, char **text);

/* Writes the tables, images and report.html into a folder, which is made if need be. It fails if no B-scan
 * shows a retina. The options are `title`, for the report, and `overwrite`. */
MIVOX_API mivox_status mivox_oct_save(mivox_context *context, const mivox_oct *oct, const char *folder,
                                      const mivox_options *options);

/* Within a transaction: refuses, before the work, a folder that no scan could be saved in. */
MIVOX_API mivox_status mivox_oct_declare(const char *folder);

/* Saves many scans, each in a folder of its own inside `folder`, and lists their results in cohort.csv. It
 * fails and resumes as mivox_pipeline_batch does. `options` are list, jobs, redo, overwrite and those of
 * mivox_oct_segment. */
MIVOX_API mivox_status mivox_oct_batch(mivox_context *context, const char *const *inputs, size_t count,
                                       const char *folder, const mivox_options *read_options,
                                       const mivox_options *options);

#endif
