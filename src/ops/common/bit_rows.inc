/* For kernels launched with mv_grid_bit_rows: sets each voxel of `out` to `expression`, in which `word`
 * is the index of its word, `bit` its place there and `x` its column. 32 threads share 8 words, so that
 * stores are consecutive whatever the row's length. */
#define FOR_BIT_ROW_VOXELS(T, out, words, pitch, nx, expression)                                             \
    const int bit = THREAD_X & 31;                                                                           \
    const u32 first_word = (u32)(ITEM >> 5) * 8, first_row = first_word / (pitch);                           \
    if (first_word >= (words))                                                                               \
        return;                                                                                              \
    int x = 32 * (int)(first_word - first_row * (pitch)) + bit;                                              \
    u32 row_start = first_row * (nx), places[8];                                                             \
    T values[8];                                                                                             \
    UNROLL                                                                                                   \
    for (int i = 0; i < 8; i++) {                                                                            \
        const u32 word = min(first_word + i, (words)-1);                                                     \
        values[i] = (expression);                                                                            \
        places[i] = first_word + i < (words) && x < (nx) ? row_start + x : ~0U;                              \
        x += word + 1 < (words) ? 32 : 0;                                                                    \
        if (x - bit >= (nx)) {                                                                               \
            x = bit;                                                                                         \
            row_start += (nx);                                                                               \
        }                                                                                                    \
    }                                                                                                        \
    UNROLL                                                                                                   \
    for (int i = 0; i < 8; i++)                                                                              \
        if (places[i] != ~0U)                                                                                \
            (out)[places[i]] = values[i];
