/* Measurements of an image or of each labelled region in it, and comparisons of label maps. Each gives a CSV
 * table (docs/measure.md), to be freed with mivox_free. */
#ifndef MIVOX_MEASURE_H
#define MIVOX_MEASURE_H

#include "options.h"

/* The table of `mivox measure`. Options:
 *   labels     an image of whole numbers on the same grid, given with mivox_options_set_image
 *   texture    1 to add the co-occurrence features
 *   radiomics  1 to add PyRadiomics' 107 features
 *   bin-width  of radiomics' grey levels (default 25)
 *   levels     how many grey levels there are instead, and for texture (default 32)
 *   input      a text for the column of that name */
MIVOX_API mivox_status mivox_measure(mivox_context *context, mivox_image *image, const mivox_options *options,
                                     char **csv);

/* The labels but 0 that one volume has, in rising order. Free `*labels` with mivox_free. */
MIVOX_API mivox_status mivox_list_labels(mivox_image *image, int64_t volume, int64_t **labels,
                                         int64_t *count);

/* The table of `mivox compare`. Options:
 *   tolerance  of the surface Dice, in millimetres (default 2)
 *   input      a text for the column of that name */
MIVOX_API mivox_status mivox_compare(mivox_context *context, mivox_image *result, mivox_image *reference,
                                     const mivox_options *options, char **csv);

/* One table for many files, with the column `input`. A team shares the work, and each member gets the table.
 * `labels` and `reference` name files, in which {folder} and {name} stand for each input's. Further options
 * are `names`, a table of the labels' names, and `list`, a file with more inputs.
 *
 * A file that fails gets a warning and does not stop the others. The call then fails too, but `*csv` still
 * has the others' rows: free it unless it is NULL. */
MIVOX_API mivox_status mivox_measure_files(mivox_context *context, const char *const *inputs, size_t count,
                                           const mivox_options *read_options, const mivox_options *options,
                                           char **csv);
MIVOX_API mivox_status mivox_compare_files(mivox_context *context, const char *const *inputs, size_t count,
                                           const char *reference, const mivox_options *read_options,
                                           const mivox_options *options, char **csv);

#endif
