#define MOVE(T)                                                                                              \
    if (bytes == sizeof(T)) {                                                                                \
        FOR_VOXELS (x, y, z, width, ny) {                                                                    \
            const int row = min(z * ny + y, rows - 1), start = min(row * step, length - width);              \
            const i64 folded = (i64)(z * ny + y) * width + x;                                                \
            const int own = start + x - row * step - halo;                                                   \
            if (!unfolds)                                                                                    \
                ((GLOBAL T *)out)[folded] = ((GLOBAL const T *)in)[start + x];                               \
            else if (row == z * ny + y && (own >= 0 || row == 0) && (own < step || row == rows - 1))         \
                ((GLOBAL T *)out)[start + x] = ((GLOBAL const T *)in)[folded];                               \
        }                                                                                                    \
    }

/* Cuts a line into rows that overlap by two halos, or joins them again. The last row ends where the line
 * does, and is repeated to fill the volume. */
PLAIN_KERNEL(fold_line, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, int bytes, int length, int width, int halo, int rows,
 int ny, int unfolds) {
    const int step = width - 2 * halo;
    MOVE(u8)
    MOVE(u16)
    MOVE(u32)
    MOVE(u64)
}
