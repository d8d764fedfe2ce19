#ifndef MV_OPS_OTSU_CLASSES_H
#define MV_OPS_OTSU_CLASSES_H

#include "core/error.h"
#include "core/types.h"

enum { MV_MOST_CLASSES = 32 };

/* The last bin of each class but the highest, in the split with the most variance between the classes. If
 * fewer bins than classes are filled, each is a class, and `*classes` becomes their count. */
mivox_status mv_split_classes(const u64 *counts, int bins, int *classes, int *last_bins);

#endif
