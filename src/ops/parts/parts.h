/* The parts of a label map: sets of equal voxels that are connected. All labels are done at once, as runs. */
#ifndef MV_OPS_PARTS_H
#define MV_OPS_PARTS_H

#include "ops/common/launch.h"
#include "ops/parts/part_shape.h"

extern const char *const mv_connectivities[];

/* clang-format off */
#define MV_CONNECTIVITY_PARAM \
    {"connectivity", MV_PARAM_CHOICE, "voxels touch by faces, also by edges, or also by corners", "6", \
     .choices = mv_connectivities}
#define MV_PER_LABEL_PARAM {"per-label", MV_PARAM_FLAG, "1 to treat each label on its own", .fallback = "0"}
/* clang-format on */

/* Its arrays are scratch memory of the scope. */
typedef struct mv_parts {
    mv_scope *scope;
    mv_part_shape shape;
    mivox_type type; /* of the labels: floats are rounded to i32 */
    u32 runs;
    mv_array starts, before; /* for each word: its runs, and how many come earlier */
    mv_array values, roots;  /* for each run: its label's bits, and the first run of its part */
    mv_array sizes;          /* at a part's first run, and else 0 */
} mv_parts;

typedef struct mv_part_rules {
    int reach; /* 1, 2 or 3, for 6, 18 or 26 neighbours */
    bool by_slice, with_zero;
} mv_part_rules;

/* For `plan`: its scratch, cost and limits. */
mivox_status mv_plan_parts(mv_stage *stage);
mv_parts mv_find_parts(mv_scope *scope, const mv_volume *labels, mv_part_rules rules);

/* These change the runs' values. */
void mv_drop_small_parts(const mv_parts *parts, u32 least_voxels);
void mv_keep_largest_parts(const mv_parts *parts);
void mv_number_parts(mv_parts *parts);
/* The parts must include those of the background. */
void mv_fill_holes_of_labels(const mv_parts *parts);

mivox_status mv_paint_parts(const mv_parts *parts, const mv_volume *out);

/* For mv_fill_holes_of_labels: the roots of parts that touch, as pairs from the third word on, with repeats.
 */
mv_array mv_list_contacts(const mv_parts *parts, u32 *count);
/* Each run of the background takes the entry of its root. */
void mv_fill_background(const mv_parts *parts, mv_array entries);

#endif
