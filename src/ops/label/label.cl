// variants: HOOKS=0|1
/* Union-find over runs, a thread for each word of the rows. A parent is only ever replaced with a lower
 * run of the same set, so the roots do not depend on the order in which threads run.
 *
 * A first round, with HOOKS, only hangs each run on its lowest neighbour. Once those trees are flat, the
 * round that unites them never climbs the length of a thin object. */
#include "ops/common/bits/bit_rows.inc"
#include "ops/common/bits/unpack_bits.inc"

/* Any value that the parent has had will do. OpenCL 1.2 has no atomic load. */
#if CUDA
#define PARENT(run) (*(volatile u32 *)(parents + (run)))
#define SET_PARENT(run, parent) (PARENT(run) = (parent))
#else
#define PARENT(run) atomic_or(parents + (run), 0)
#define SET_PARENT(run, parent) atomic_min(parents + (run), parent)
#endif

/* Climbs from the higher of the two, which leaves the root of a large set unread. Each run that is
 * passed is hung on its grandparent, so threads shorten a long chain together in logarithmic time. */
DEVICE void mv_unite(GLOBAL u32 *parents, u32 a, u32 b) {
    if (HOOKS) {
        atomic_min(parents + max(a, b), min(a, b));
        return;
    }
    u32 below_a = a, below_b = b;
    while (a != b) {
        if (a < b) {
            const u32 run = a, below = below_a;
            a = b, below_a = below_b;
            b = run, below_b = below;
        }
        u32 above = PARENT(a);
        if (above == a) {
            above = atomic_min(parents + a, b);
            if (above == a)
                return;
        } else if (below_a != a) {
            atomic_min(parents + below_a, above);
        }
        below_a = a;
        a = above;
    }
}

#define RUN_WORD u32
#define RUN_COUNT_BITS popcount
#include "ops/label/runs.h"

#define NUMBERED 0x80000000U /* marks a root that holds its value in place of a parent */
#define WORD_COUNT ((u32)shape.pitch * shape.ny * shape.nz)
#define FOR_OWN_RUNS(run)                                                                                    \
    for (u32 run = runs_before[ITEM] + 1, last = runs_before[ITEM + 1]; run <= last; run++)

/* Like every array that is scanned, `counts` has one entry more, which gets the total. */
KERNEL(count_runs, 256)(GLOBAL const u32 *RESTRICT words, GLOBAL u32 *RESTRICT counts, mv_run_shape shape) {
    if (ITEM <= WORD_COUNT)
        counts[ITEM] =
            ITEM < WORD_COUNT ? popcount(mv_read_runs(words, 0, ITEM, (u32)ITEM % shape.pitch).starts) : 0;
}

KERNEL(start_sets, 256)
(GLOBAL const u32 *RESTRICT runs_before, GLOBAL u32 *parents, GLOBAL u32 *sizes, mv_run_shape shape) {
    if (ITEM == 0)
        parents[0] = 0;
    if (ITEM < WORD_COUNT)
        FOR_OWN_RUNS(run) {
            parents[run] = run;
            if (sizes)
                sizes[run] = 0;
        }
}

KERNEL(unite, 256)
(GLOBAL const u32 *RESTRICT words, GLOBAL const u32 *RESTRICT runs_before, GLOBAL u32 *parents,
 mv_run_shape shape) {
    if (ITEM >= WORD_COUNT)
        return;
    const u32 row = (u32)ITEM / shape.pitch, z = row / shape.ny;
    const int column = (u32)ITEM - row * shape.pitch, y = row - z * shape.ny;
    mv_unite_word(parents, words, runs_before, shape, column, y, z, 0, row);
    if (shape.goal == MV_FILL_HOLES)
        mv_unite_outside(parents, words, runs_before, shape, column, y, z);
}

/* Hangs every run on its root. Threads take runs in rising order, and each gains from the others' climbing.
 */
KERNEL(flatten, 256)(GLOBAL const u32 *RESTRICT runs_before, GLOBAL u32 *parents, mv_run_shape shape) {
    /* The lowest run is a root, often of most others, and is best left unread. */
    const u32 lowest = shape.goal != MV_FILL_HOLES, last = runs_before[WORD_COUNT];
    for (u32 run = (u32)ITEM + 1; run <= last; run += GROUPS_X * 256)
        for (u32 root = PARENT(run), above; root > lowest && (above = PARENT(root)) != root; root = above)
            SET_PARENT(run, above);
}

KERNEL(count_roots, 256)
(GLOBAL const u32 *RESTRICT runs_before, GLOBAL const u32 *RESTRICT parents, GLOBAL u32 *RESTRICT roots,
 mv_run_shape shape) {
    u32 count = 0;
    if (ITEM < WORD_COUNT)
        FOR_OWN_RUNS(run) {
            count += parents[run] == run;
        }
    if (ITEM <= WORD_COUNT)
        roots[ITEM] = count;
}

KERNEL(number_roots, 256)
(GLOBAL const u32 *RESTRICT runs_before, GLOBAL u32 *parents, GLOBAL const u32 *RESTRICT roots_before,
 mv_run_shape shape) {
    if (ITEM >= WORD_COUNT || roots_before[ITEM] == roots_before[ITEM + 1])
        return;
    u32 number = roots_before[ITEM];
    FOR_OWN_RUNS(run) {
        if (parents[run] == run)
            parents[run] = NUMBERED | ++number;
    }
}

/* A group first sums in a small table of its own, or all threads would queue for a large set's size. */
KERNEL(add_sizes, 256)
(GLOBAL const u32 *RESTRICT words, GLOBAL const u32 *RESTRICT runs_before, GLOBAL const u32 *RESTRICT parents,
 GLOBAL u32 *sizes, mv_run_shape shape) {
    SHARED u32 roots[256], sums[256];
    roots[THREAD_X] = sums[THREAD_X] = 0;
    BARRIER();
    if (ITEM < WORD_COUNT) {
        const mv_run_word runs = mv_read_runs(words, runs_before, ITEM, (u32)ITEM % shape.pitch);
        for (u32 bits = runs.set, run = mv_run_at(runs, bits); bits; run++) {
            const u32 root = parents[run], length = mv_take_stretch(&bits);
            const u32 holder = atomic_cmpxchg(roots + root % 256, 0, root);
            if (holder == 0 || holder == root)
                atomic_add(sums + root % 256, length);
            else
                atomic_add(sizes + root, length);
        }
    }
    BARRIER();
    if (roots[THREAD_X])
        atomic_add(sizes + roots[THREAD_X], sums[THREAD_X]);
}

/* Round 0 finds the greatest size, and round 1 the first root to have it, as its complement. */
KERNEL(find_largest, 256)
(GLOBAL const u32 *RESTRICT runs_before, GLOBAL const u32 *RESTRICT sizes, GLOBAL u32 *best, int round,
 mv_run_shape shape) {
    SHARED u32 most;
    if (THREAD_X == 0)
        most = 0;
    BARRIER();
    if (ITEM < WORD_COUNT)
        FOR_OWN_RUNS(run) {
            if (round ? sizes[run] == best[0] : sizes[run] > 0)
                atomic_max(&most, round ? ~run : sizes[run]);
        }
    BARRIER();
    if (THREAD_X == 0 && most)
        atomic_max(best + round, most);
}

DEVICE word_notes note_runs(mv_run_word runs) {
    const word_notes notes = {runs.set, runs.starts, runs.before, 0};
    return notes;
}

/* The number of a voxel's component, or 0. Run 0 exists, so a voxel that is not set may read it. */
DEVICE u32 number_at(GLOBAL const u32 *RESTRICT parents, word_notes notes, int bit) {
    const bool is_set = notes.bits >> bit & 1;
    const u32 of_run = parents[is_set ? notes.second + popcount(notes.first << (31 - bit)) : 0];
    const u32 parent = is_set ? of_run : NUMBERED, of_root = parents[parent & NUMBERED ? 0 : parent];
    return (parent & NUMBERED ? parent : of_root) & ~NUMBERED;
}

KERNEL(paint_numbers, 256)
(GLOBAL const u32 *RESTRICT words, GLOBAL const u32 *RESTRICT runs_before, GLOBAL const u32 *RESTRICT parents,
 GLOBAL u32 *RESTRICT out, mv_run_shape shape) {
    FOR_BIT_ROW_VOXELS(u32, out, WORD_COUNT, shape.pitch, shape.nx,
                       notes = note_runs(mv_read_runs(words, runs_before, word, column)),
                       number_at(parents, notes, bit));
}

/* Keeps the set of the best root; or, to fill holes, all but that of the outside. */
KERNEL(keep_runs, 256)
(GLOBAL const u32 *RESTRICT words, GLOBAL const u32 *RESTRICT runs_before, GLOBAL const u32 *RESTRICT parents,
 GLOBAL const u32 *RESTRICT best, GLOBAL u32 *RESTRICT kept, mv_run_shape shape) {
    if (ITEM >= WORD_COUNT)
        return;
    const int fills = shape.goal == MV_FILL_HOLES;
    const u32 chosen = fills ? 0 : ~best[1];
    const mv_run_word runs = mv_read_runs(words, runs_before, ITEM, (u32)ITEM % shape.pitch);
    u32 of_chosen = 0;
    for (u32 bits = runs.set, run = mv_run_at(runs, bits); bits; run++) {
        const u32 before = bits;
        mv_take_stretch(&bits);
        of_chosen |= parents[run] == chosen ? before ^ bits : 0;
    }
    kept[ITEM] = fills ? ~of_chosen : of_chosen;
}

KERNEL(paint_mask, 256)(GLOBAL const u32 *RESTRICT kept, GLOBAL u8 *RESTRICT out, mv_run_shape shape) {
    unpack_bits(kept, shape.pitch, out, shape.nx, (i64)shape.nx * shape.ny * shape.nz, 1);
}
