// variants: T=u8|u16|u32
#include "device/atomics.inc"
#include "ops/parts/part_shape.h"

/* `counts` has one entry more, which the scan gives the total. */
PLAIN_KERNEL(find_starts, 256)
(GLOBAL const T *RESTRICT in, GLOBAL u32 *RESTRICT starts, GLOBAL u32 *RESTRICT counts, mv_part_shape shape) {
    FOR_ITEMS (word, (i64)shape.words) {
        const u32 row = (u32)word / (u32)shape.pitch;
        const int x = 32 * (int)((u32)word - row * (u32)shape.pitch), length = min(shape.nx - x, 32);
        GLOBAL const T *own = in + (i64)row * shape.nx + x;
        u32 bits = !x;
        if (x && length == 32) {
            u32 differs = 0;
            for (int i = 0; i < 32; i++)
                differs |= (u32)(own[i] ^ own[i - 1]);
            for (int i = 0; i < 32 && differs; i++)
                bits |= (u32)(own[i] != own[i - 1]) << i;
        } else {
            for (int i = !x; i < length; i++)
                bits |= (u32)(own[i] != own[i - 1]) << i;
        }
        starts[word] = bits;
        counts[word] = (u32)popcount(bits);
        if (word == 0)
            counts[shape.words] = 0;
    }
}

PLAIN_KERNEL(list_runs, 256)
(GLOBAL const T *RESTRICT in, GLOBAL const u32 *RESTRICT starts, GLOBAL const u32 *RESTRICT before,
 GLOBAL u32 *RESTRICT values, GLOBAL u32 *RESTRICT parents, mv_part_shape shape) {
    FOR_ITEMS (word, (i64)shape.words) {
        const u32 row = (u32)word / (u32)shape.pitch;
        GLOBAL const T *own = in + (i64)row * shape.nx + 32 * (i64)((u32)word - row * (u32)shape.pitch);
        for (u32 bits = starts[word], run = before[word]; bits; bits &= bits - 1, run++) {
            values[run] = own[lowest_bit(bits)];
            parents[run] = run;
        }
    }
}

/* Gives each voxel its run's value. An item is 2^`log_span` voxels of a word. */
PLAIN_KERNEL(paint_runs, 256)
(GLOBAL const u32 *RESTRICT starts, GLOBAL const u32 *RESTRICT before, GLOBAL const u32 *RESTRICT values,
 GLOBAL T *RESTRICT out, int log_span, mv_part_shape shape) {
    FOR_ITEMS (item, (i64)shape.words << (5 - log_span)) {
        const u32 word = (u32)(item >> (5 - log_span)), row = word / (u32)shape.pitch, all = starts[word];
        const int bit = (int)(item << log_span & 31), x = 32 * (int)(word - row * (u32)shape.pitch) + bit,
                  length = min(shape.nx - x, 1 << log_span);
        u32 run = before[word] + (u32)popcount(all << (31 - bit)) - 1;
        const u32 later = all >> bit & ~1U;
        GLOBAL T *own = out + (i64)row * shape.nx + x;
        const T first = (T)values[run];
        if (!later && length == 32)
            for (int i = 0; i < 32; i++)
                own[i] = first;
        else
            for (int i = 0; i < length; i++)
                own[i] = (T)values[run += later >> i & 1];
    }
}
