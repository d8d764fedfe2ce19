KERNEL(split_rows, 256)
(GLOBAL const u32 *RESTRICT flat, GLOBAL u32 *RESTRICT rows, u32 words, u32 pitch, int nx, u32 flip) {
    if (ITEM >= words)
        return;
    const u32 word = (u32)ITEM, row = word / pitch;
    const int x = min(32 * (int)(word - row * pitch), nx);
    const i64 first = (i64)row * nx + min(x, nx - 1);
    const u32 bits = (u32)(((u64)flat[(first >> 5) + 1] << 32 | flat[first >> 5]) >> (first & 31)) ^ flip;
    rows[word] = nx - x < 32 ? bits & ((1U << (nx - x)) - 1) : bits;
}

/* The sum of `value` over this thread and those before it, in a group of 256. */
DEVICE u32 running_sum(u32 value, LOCAL u32 *sums) {
    for (int reach = 1; reach < 256; reach *= 4) {
        sums[THREAD_X] = value;
        BARRIER();
        UNROLL
        for (int i = 1; i < 4; i++)
            value += THREAD_X >= i * reach ? sums[THREAD_X - i * reach] : 0;
        BARRIER();
    }
    return value;
}

KERNEL(scan_groups, 256)(GLOBAL u32 *counts, GLOBAL u32 *totals, i64 length) {
    SHARED u32 sums[256];
    u32 own[4], total = 0;
    UNROLL
    for (int i = 0; i < 4; i++) {
        own[i] = total;
        total += ITEM * 4 + i < length ? counts[ITEM * 4 + i] : 0;
    }
    const u32 through = running_sum(total, sums);
    UNROLL
    for (int i = 0; i < 4; i++)
        if (ITEM * 4 + i < length)
            counts[ITEM * 4 + i] = through - total + own[i];
    if (THREAD_X == 255)
        totals[GROUP_X] = through;
}

KERNEL(add_totals, 256)(GLOBAL u32 *counts, GLOBAL const u32 *totals, i64 length, int scanned) {
    SHARED u32 sums[256], before;
    u32 share = 0;
    for (int group = THREAD_X; group < GROUP_X && !scanned; group += 256)
        share += totals[group];
    share = running_sum(share, sums);
    if (THREAD_X == 255)
        before = scanned ? totals[GROUP_X] : share;
    BARRIER();
    UNROLL
    for (int i = 0; i < 4; i++) {
        const i64 at = (i64)GROUP_X * 1024 + i * 256 + THREAD_X;
        if (at < length)
            counts[at] += before;
    }
}
