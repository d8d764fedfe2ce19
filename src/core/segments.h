/* Segments that may overlap, as layers of labels along the fourth axis. */
#ifndef MV_CORE_SEGMENTS_H
#define MV_CORE_SEGMENTS_H

#include "core/context.h"
#include "core/image.h"
#include "core/list.h"

/* Voxels in a row, by their index in a volume. */
typedef struct mv_label_run {
    i64 start;
    i32 length, label;
} mv_label_run;

typedef MV_LIST(mv_label_run) mv_label_runs;

/* Appends the runs of u8 or u16 samples that are not 0, under `label` or with 0 under their own values.
 * The first sample is the voxel `start`. */
mivox_status mv_find_runs(mivox_type type, const void *samples, i64 count, i64 start, i32 label,
                          mv_label_runs *runs);
/* Puts each label, by rising value, in the first layer where it covers no other. It sorts the runs. */
mivox_status mv_paint_segments(const mivox_context *context, const mivox_geometry *grid, mv_label_runs *runs,
                               mivox_image **image);

bool mv_has_layers(const mivox_image *image);
/* Replaces an image that has layers by one volume. Where labels overlap, that with the fewest voxels shows.
 */
mivox_status mv_merge_layers(mivox_image **image);

#endif
