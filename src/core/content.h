/* What an image holds, judged from a sample of its voxels where nothing states it. docs/meaning.md gives the
 * rules. The answer is the same wherever the voxels are. */
#ifndef MV_CORE_CONTENT_H
#define MV_CORE_CONTENT_H

#include "core/image.h"

/* Whether it is a label map or a mask. */
mivox_status mv_holds_labels(const mv_layout *layout, bool *holds_labels);
/* Whether it is one that has NaN for its background, as SPM writes them. */
mivox_status mv_is_mask_with_nan(const mv_layout *layout, bool *is_such);
/* What lies around the image: air for a CT in Hounsfield units, and else 0. */
mivox_status mv_surrounding_value(const mv_layout *layout, double *value);

#endif
