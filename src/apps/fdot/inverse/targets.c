/* Foci: the hills of the blurred yield that a clear valley parts from higher ones. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "apps/fdot/inverse/inverse.h"

#define BLUR 1.0        /* mm; joins the spikes of a sparse solution */
#define VALLEY 0.7      /* of the lower hill */
#define LEAST_HILL 0.05 /* of the highest */
#define NEGLIGIBLE 1e-3 /* of the fullest cell */
#define TOUCHING 1.5    /* of two spreads together; uniform balls touch at 1.3 */

typedef struct spot {
    f32 height;
    i32 cell;
} spot;

static int highest_first(const void *a, const void *b) {
    const spot *first = a, *second = b;
    return first->height != second->height ? (first->height < second->height ? 1 : -1)
                                           : first->cell - second->cell;
}

static int strongest_first(const void *a, const void *b) {
    const double first = ((const mv_target *)a)->amount, second = ((const mv_target *)b)->amount;
    return (first < second) - (first > second);
}

void mv_sort_targets(mv_fdot_frame *frame) {
    qsort(frame->targets, (size_t)frame->target_count, sizeof *frame->targets, strongest_first);
}

/* Diffuses along the open links, in steps that leave each cell at least half of what it has. */
static void blur(const mv_body *body, f32 *heights, f32 *spare) {
    const double *side = body->grid.spacing, variance = pow(fmax(BLUR, 0.7 * body->coarsest_side), 2);
    double reach = 0;
    for (int axis = 0; axis < 3; axis++)
        reach += variance / (side[axis] * side[axis]);
    const int pairs = (int)fmin(ceil(reach), 200);
    f32 shares[6];
    for (int face = 0; face < 6; face++)
        shares[face] = (f32)(variance / pow(side[face / 2], 2) / (4 * fmax(pairs, reach)));
    const mv_cell *cells = mv_cells(body);
    for (int step = 0; step < 2 * pairs; step++) {
        f32 *from = step % 2 ? spare : heights, *to = step % 2 ? heights : spare;
        for (i32 i = 0; i < body->count; i++) {
            const f32 height = from[i];
            if (height == 0)
                continue;
            from[i] = 0;
            to[i] += height;
            for (int face = 0; face < 6; face++) {
                to[cells[i].next[face]] += shares[face] * height;
                to[i] -= shares[face] * height;
            }
        }
    }
}

/* `above` leads from a cell to its hill's top, counting from 1. */
static i32 top_of(i32 *above, i32 cell) {
    while (above[cell] != cell + 1)
        cell = (above[cell] = above[above[cell] - 1]) - 1;
    return cell;
}

static void flood(const mv_body *body, const f32 *heights, const spot *spots, i64 count, i32 *above) {
    for (const spot *at = spots; at < spots + count; at++) {
        const i32 *next = mv_cells(body)[at->cell].next;
        i32 steepest = at->cell;
        for (int face = 0; face < 6; face++)
            if (above[next[face]] && heights[next[face]] >= heights[steepest])
                steepest = next[face];
        above[at->cell] = steepest + 1;
        for (int face = 0; face < 6; face++) {
            if (!above[next[face]])
                continue;
            const i32 own = top_of(above, at->cell), other = top_of(above, next[face]);
            const i32 lower = heights[own] < heights[other] ? own : other;
            if (at->height > VALLEY * heights[lower])
                above[lower] = own + other - lower + 1;
        }
    }
}

static void add_to_target(const mv_body *body, i32 cell, double amount, mv_target *target) {
    double place[3], world[3];
    mv_body_centre_of(body, cell, place);
    mv_affine_apply(&body->to_world, place, world);
    target->amount += amount;
    target->peak = fmax(target->peak, amount / body->voxel_volume);
    for (int axis = 0; axis < 3; axis++) {
        const double offset = world[axis] - target->world[axis];
        target->world[axis] += offset * amount / target->amount;
        target->spread += amount * offset * (world[axis] - target->world[axis]);
    }
}

/* A long target comes out as a row of lumps. While this runs, a spread is the sum of amount * radius^2, and
 * `hills` has a bit for each hill of a target. */
static bool join_two(mv_target *targets, u64 *hills, int *count) {
    for (mv_target *a = targets; a < targets + *count; a++)
        for (mv_target *b = a + 1; b < targets + *count; b++) {
            double squared = 0;
            for (int axis = 0; axis < 3; axis++)
                squared += pow(a->world[axis] - b->world[axis], 2);
            if (!(sqrt(squared) < TOUCHING * (sqrt(a->spread / a->amount) + sqrt(b->spread / b->amount))))
                continue;
            const double share = b->amount / (a->amount + b->amount);
            for (int axis = 0; axis < 3; axis++)
                a->world[axis] += share * (b->world[axis] - a->world[axis]);
            a->spread += b->spread + squared * share * a->amount;
            a->amount += b->amount;
            a->peak = fmax(a->peak, b->peak);
            hills[a - targets] |= hills[b - targets];
            *b = targets[--*count];
            hills[b - targets] = hills[*count];
            return true;
        }
    return false;
}

mivox_status mv_find_targets(const mv_body *body, mv_fdot_frame *frame, u8 *owners, mv_arena *scratch) {
    const double *amounts = frame->amounts;
    mv_target *targets = frame->targets;
    int *count = &frame->target_count;
    u64 hills[MV_MOST_TARGETS];
    f32 *heights, *spare;
    i32 *above, tops[MV_MOST_TARGETS];
    spot *spots;
    MV_TAKE(scratch, heights, body->count);
    MV_TAKE(scratch, spare, body->count);
    MV_TAKE(scratch, above, body->count);
    MV_TAKE(scratch, spots, body->count);
    double fullest = 0;
    for (i32 i = 0; i < body->count; i++)
        fullest = amounts[i] > fullest ? amounts[i] : fullest;
    for (i32 i = 0; i < body->count; i++)
        heights[i] = amounts[i] > NEGLIGIBLE * fullest ? (f32)(amounts[i] / fullest) : 0;
    blur(body, heights, spare);
    f32 highest = 0;
    for (i32 i = 0; i < body->count; i++)
        highest = heights[i] > highest ? heights[i] : highest;
    i64 lit = 0;
    for (i32 i = 0; i < body->count; i++)
        if (heights[i] > NEGLIGIBLE * highest)
            spots[lit++] = (spot){heights[i], i};
    qsort(spots, (size_t)lit, sizeof *spots, highest_first);
    flood(body, heights, spots, lit, above);
    *count = 0;
    for (const spot *at = spots; at < spots + lit && *count < MV_MOST_TARGETS; at++)
        if (above[at->cell] == at->cell + 1 && at->height >= LEAST_HILL * highest) {
            tops[*count] = at->cell;
            hills[*count] = (u64)1 << *count;
            targets[(*count)++] = (mv_target){0};
        }
    memset(owners, MV_MOST_TARGETS, (size_t)body->count);
    for (const spot *at = spots; at < spots + lit; at++)
        for (int k = 0; k < *count && amounts[at->cell] > 0; k++)
            if (tops[k] == top_of(above, at->cell)) {
                add_to_target(body, at->cell, amounts[at->cell], &targets[k]);
                owners[at->cell] = (u8)k;
            }
    while (join_two(targets, hills, count))
        continue;
    for (const spot *at = spots; at < spots + lit; at++) {
        int k = 0;
        while (k < *count && (owners[at->cell] == MV_MOST_TARGETS || !(hills[k] >> owners[at->cell] & 1)))
            k++;
        owners[at->cell] = (u8)(k < *count ? k : MV_MOST_TARGETS);
    }
    for (int k = 0; k < *count; k++)
        targets[k].spread = sqrt(fmax(targets[k].spread, 0) / targets[k].amount);
    return MIVOX_OK;
}
