/* The files that hold transforms. Each reader adds its links to a transform, and its messages name no file.
 */
#ifndef MV_IO_TRANSFORMS_H
#define MV_IO_TRANSFORMS_H

#include "core/list.h"
#include "core/params.h"
#include "core/text.h"
#include "core/transform.h"

typedef MV_LIST(double) mv_itk_numbers;

/* One transform as ITK stores it, in text or in MATLAB's format. */
typedef struct mv_itk_entry {
    char name[64];                /* such as AffineTransform_double_3_3 */
    mv_itk_numbers moving, fixed; /* its Parameters and FixedParameters */
} mv_itk_entry;

bool mv_itk_is(const mv_itk_entry *entry, const char *kind);
mivox_status mv_itk_add(const mv_itk_entry *entry, mivox_transform *transform);
/* The entry for a link that is a matrix or a spline. Discard its lists afterwards. */
mivox_status mv_itk_entry_of(const mv_link *link, int dimensions, mv_itk_entry *entry);

mivox_status mv_read_itk_text(char *text, mivox_transform *transform);
mivox_status mv_write_itk_text(const mivox_transform *transform, int dimensions, const char *path);
mivox_status mv_write_itk_matrix(const mv_affine *matrix, int dimensions, const char *path);

bool mv_is_matlab(const char *bytes, size_t size);
mivox_status mv_read_itk_matlab(const char *bytes, size_t size, mivox_transform *transform);
mivox_status mv_write_itk_matlab(const mv_affine *matrix, int dimensions, const char *path);

/* A reference to the image of a parameter, or to the one in the file that it names. NULL if it is not given.
 */
mivox_status mv_read_image_value(mivox_context *context, const mv_value *value, mivox_image **image);
/* The same for an MV_PARAM_TRANSFORM. */
mivox_status mv_read_transform_value(mivox_context *context, const mv_value *value,
                                     mivox_transform **transform);

#endif
