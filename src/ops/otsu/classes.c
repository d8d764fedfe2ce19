/* Dynamic programming over the filled bins. The best start of the last class never falls as its end rises, so
 * a class more costs n log n. */
#include "ops/otsu/classes.h"

#include <stdlib.h>

typedef struct prefix {
    double count, moment; /* of the filled bins before this one */
    int bin;
    double score[2];             /* of the best split of those bins, in turns */
    int starts[MV_MOST_CLASSES]; /* of its last class, by how many come before that */
} prefix;

static double score_of(const prefix *first, const prefix *end) {
    const double moment = end->moment - first->moment;
    return moment * moment / (end->count - first->count);
}

/* NOLINTNEXTLINE(misc-no-recursion): the range halves */
static void add_class(prefix *all, int before, int low, int high, int least_start, int most_start) {
    if (low > high)
        return;
    const int end = (low + high) / 2;
    double best = -1;
    all[end].starts[before] = least_start;
    for (int start = least_start; start <= most_start && start < end; start++) {
        const double score = all[start].score[(before - 1) % 2] + score_of(&all[start], &all[end]);
        if (score > best) {
            best = score;
            all[end].starts[before] = start;
        }
    }
    all[end].score[before % 2] = best;
    add_class(all, before, low, end - 1, least_start, all[end].starts[before]);
    add_class(all, before, end + 1, high, all[end].starts[before], most_start);
}

mivox_status mv_split_classes(const u64 *counts, int bins, int *classes, int *last_bins) {
    prefix *all = calloc((size_t)bins + 1, sizeof *all);
    if (!all)
        return mv_fail_memory();
    int filled = 0;
    for (int bin = 0; bin < bins; bin++) {
        if (!counts[bin])
            continue;
        prefix *own = &all[filled++], *next = own + 1;
        own->bin = bin;
        next->count = own->count + (double)counts[bin];
        /* scikit-image weighs the first bin as the second, unless it is a class of its own. */
        next->moment = own->moment + (double)counts[bin] * (bin ? bin : 1);
        next->score[0] = bin || (bins > 1 && !counts[1]) ? score_of(all, next) : 0;
    }
    *classes = filled < *classes ? filled : *classes;
    for (int before = 1; before < *classes; before++)
        add_class(all, before, before + 1, filled, before, filled - 1);
    for (int before = *classes - 1, end = filled; before > 0; before--) {
        end = all[end].starts[before];
        last_bins[before - 1] = all[end - 1].bin;
    }
    free(all);
    return MIVOX_OK;
}
