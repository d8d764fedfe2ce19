/* Union-find over runs. A parent is only ever replaced with a lower run of its set, so a root is a part's
 * first run whatever order the threads take. */
#include "device/atomics.inc"
#include "ops/parts/part_shape.h"

enum { HOOK, UNITE, LIST };

DEVICE u32 root_of(GLOBAL u32 *parents, u32 run) {
    u32 above = peek(parents + run);
    for (u32 next; above != (next = peek(parents + above)); run = above, above = next)
        atomic_min(parents + run, next);
    return above;
}

DEVICE void unite(GLOBAL u32 *parents, u32 a, u32 b) {
    for (;;) {
        a = root_of(parents, a);
        b = root_of(parents, b);
        if (a == b)
            return;
        const u32 high = max(a, b), low = min(a, b);
        if ((a = atomic_min(parents + high, low)) == high)
            return;
        b = low;
    }
}

/* `pairs` starts with their count and the room for them. */
DEVICE void list_pair(GLOBAL u32 *pairs, u32 a, u32 b) {
    const u32 place = atomic_add(pairs, 1U);
    if (place < pairs[1]) {
        pairs[2 * (i64)place + 2] = a;
        pairs[2 * (i64)place + 3] = b;
    }
}

DEVICE void meet(GLOBAL const u32 *values, GLOBAL u32 *parents, GLOBAL u32 *pairs, int mode, int with_zero,
                 u32 a, u32 b) {
    if (mode == LIST) {
        if (values[a] != values[b])
            list_pair(pairs, parents[a], parents[b]);
    } else if (values[a] == values[b] && (values[a] || with_zero)) {
        if (mode == HOOK)
            atomic_min(parents + a, b);
        else
            unite(parents, a, b);
    }
}

/* Visits each pair of runs that touch. HOOK only hangs a run on its lowest neighbour: once those trees are
 * flat, UNITE never climbs the length of an object. LIST lists the roots of parts that touch each other or
 * the outside. */
PLAIN_KERNEL(meet_runs, 256)
(GLOBAL const u32 *RESTRICT starts, GLOBAL const u32 *RESTRICT before, GLOBAL const u32 *RESTRICT values,
 GLOBAL u32 *parents, GLOBAL u32 *pairs, int mode, mv_part_shape shape) {
    FOR_ITEMS (word, (i64)shape.words) {
        const u32 row = (u32)word / (u32)shape.pitch, own = starts[word];
        const int column = (int)((u32)word - row * (u32)shape.pitch), z = (int)(row / (u32)shape.ny),
                  y = (int)row - z * shape.ny;
        /* The row above, and then three rows of the plane before. */
        for (int side = 0; side < (shape.flat_axis == 2 || z == 0 ? 1 : shape.reach == 1 ? 2 : 4); side++) {
            const int dy = side == 1 ? 0 : side == 3 ? 1 : -1;
            if (y + dy < 0 || y + dy >= shape.ny)
                continue;
            const i64 near = word + (i64)(dy - (side ? shape.ny : 0)) * shape.pitch;
            const u32 other = starts[near];
            for (u32 bits = own | other; bits; bits &= bits - 1) {
                const u32 upto = bits ^ (bits - 1), a = before[word] + (u32)popcount(own & upto) - 1,
                          b = before[near] + (u32)popcount(other & upto) - 1;
                meet(values, parents, pairs, mode, shape.with_zero, a, b);
                if (1 + (side > 1) < shape.reach && (own & other & bits & upto) && (column || upto > 1)) {
                    meet(values, parents, pairs, mode, shape.with_zero, a - 1, b);
                    meet(values, parents, pairs, mode, shape.with_zero, a, b - 1);
                }
            }
        }
        if (mode != LIST)
            continue;
        const bool on_face = (shape.flat_axis != 1 && (y == 0 || y == shape.ny - 1)) ||
                             (shape.flat_axis != 2 && (z == 0 || z == shape.nz - 1));
        const u32 first = before[(i64)row * shape.pitch], last = before[((i64)row + 1) * shape.pitch] - 1;
        for (u32 run = before[word]; run < before[word + 1]; run++) {
            if (run != first)
                list_pair(pairs, parents[run], parents[run - 1]);
            if (on_face || (shape.flat_axis != 0 && (run == first || run == last)))
                list_pair(pairs, parents[run], MV_OUTSIDE);
        }
    }
}

/* Hangs every run on its root, and adds the voxels to the root's size unless `sizes` is null. */
PLAIN_KERNEL(flatten_runs, 256)
(GLOBAL const u32 *RESTRICT starts, GLOBAL const u32 *RESTRICT before, GLOBAL const u32 *RESTRICT values,
 GLOBAL u32 *parents, GLOBAL u32 *sizes, mv_part_shape shape) {
    FOR_ITEMS (word, (i64)shape.words) {
        const int x = 32 * (int)((u32)word % (u32)shape.pitch);
        for (u32 bits = starts[word], run = before[word]; bits; run++) {
            const int from = lowest_bit(bits);
            bits &= bits - 1;
            if (!values[run] && !shape.with_zero)
                continue;
            const u32 root = root_of(parents, run);
            lower_to(parents + run, root);
            if (!sizes)
                continue;
            int skipped = 0;
            u32 next = bits;
            while (!next && x + 32 * ++skipped < shape.nx)
                next = starts[word + skipped];
            atomic_add(sizes + root, (u32)((next ? 32 * skipped + lowest_bit(next) : shape.nx - x) - from));
        }
    }
}

/* The place of a label in an open hash table of three words an entry. */
DEVICE GLOBAL u32 *entry_of(GLOBAL u32 *table, u32 capacity, u32 label) {
    u32 place = label * 0x9E3779B1U;
    for (place ^= place >> 15;; place++) {
        GLOBAL u32 *entry = table + 3 * (i64)(place % capacity);
        u32 holder = peek(entry);
        holder = holder ? holder : atomic_cmpxchg(entry, 0U, label);
        if (!holder || holder == label)
            return entry;
    }
}

/* Round 0 finds each label's greatest size, and round 1 the first root to have it. Round 2 empties the
 * others. */
PLAIN_KERNEL(rank_parts, 256)
(GLOBAL const u32 *RESTRICT values, GLOBAL u32 *RESTRICT sizes, GLOBAL u32 *table, u32 capacity, int round,
 u32 runs) {
    FOR_ITEMS (run, (i64)runs) {
        if (!sizes[run])
            continue;
        GLOBAL u32 *entry = entry_of(table, capacity, values[run]);
        if (round == 0)
            raise_to(entry + 1, sizes[run]);
        else if (round == 1 && sizes[run] == entry[1])
            raise_to(entry + 2, ~(u32)run);
        else if (round == 2 && entry[2] != ~(u32)run)
            sizes[run] = 0;
    }
}

PLAIN_KERNEL(drop_small_parts, 256)
(GLOBAL u32 *RESTRICT values, GLOBAL const u32 *RESTRICT parents, GLOBAL const u32 *RESTRICT sizes, u32 least,
 u32 runs) {
    FOR_ITEMS (run, (i64)runs)
        values[run] = sizes[parents[run]] >= least ? values[run] : 0;
}

PLAIN_KERNEL(flag_roots, 256)(GLOBAL const u32 *RESTRICT sizes, GLOBAL u32 *RESTRICT flags, u32 runs) {
    FOR_ITEMS (run, (i64)runs + 1)
        flags[run] = run < runs && sizes[run];
}

/* Gives each run that is not 0, or with `of_zero` each that is, its root's entry plus `added`. */
PLAIN_KERNEL(follow_roots, 256)
(GLOBAL u32 *RESTRICT values, GLOBAL const u32 *RESTRICT parents, GLOBAL const u32 *RESTRICT entries,
 u32 added, int of_zero, u32 runs) {
    FOR_ITEMS (run, (i64)runs)
        if ((values[run] == 0) == of_zero)
            values[run] = entries[parents[run]] + added;
}
