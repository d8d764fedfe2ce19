/* tile.inc for rank filters: a word holds one key, or two for voxels of up to 16 bits. */
#include "ops/common/keys.inc"
#define IN BITS
#define OUT BITS
#define WORD u32
#define LANES (BYTES(T) <= 2 ? 2 : 1)
#include "ops/common/tiles/tile.inc"

#if LANES == 1
#define word_min min
#define word_max max
#elif CUDA
#define word_min __vminu2
#define word_max __vmaxu2
#elif NVIDIA_SM >= 90
DEVICE u32 word_min(u32 a, u32 b) {
    __asm__("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

DEVICE u32 word_max(u32 a, u32 b) {
    __asm__("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
#else
#define word_min(a, b) as_uint(min(as_ushort2(a), as_ushort2(b)))
#define word_max(a, b) as_uint(max(as_ushort2(a), as_ushort2(b)))
#endif

DEVICE u32 word_of(u32 first, u32 second, u32 flip) {
    return LANES == 1 ? key_of(first, flip) : (first + (second << 16)) ^ (flip * 0x10001);
}

/* `outside` is the constant's bits. */
DEVICE void tile_commit(const tile_walk *walk, LOCAL u32 *tile, const mv_frame frame, u32 outside, u32 flip) {
    if (frame.border == MV_BORDER_CONSTANT) {
        UNROLL
        for (int i = 0; i < FETCHES; i++)
            tile[THREAD_X + i * THREADS] =
                word_of(TILE_IS_OUTSIDE(*walk, 0, i) ? outside : walk->fetched[0][i],
                        TILE_IS_OUTSIDE(*walk, LANES - 1, i) ? outside : walk->fetched[LANES - 1][i], flip);
    } else {
        UNROLL
        for (int i = 0; i < FETCHES; i++)
            tile[THREAD_X + i * THREADS] = word_of(walk->fetched[0][i], walk->fetched[LANES - 1][i], flip);
    }
}

DEVICE void tile_store(const tile_walk *walk, GLOBAL OUT *out, const mv_frame frame, int z, const u32 *words,
                       u32 flip, const mv_voxel_map *map) {
#if MAPPED
    f32 values[LANES * ROWS];
    /* A key of up to 16 bits becomes a float as the low bits of 2^23, sooner than by a conversion. */
    const u32 sign = map->in_type == TYPE_i16 ? 0x8000 : 0;
    UNROLL
    for (int i = 0; i < LANES * ROWS; i++) {
        const u32 bits = bits_of(words[i % ROWS], LANES == 1 ? flip : (flip ^ sign) * 0x10001);
        values[i] = IS_FLOAT(T) ? f32_from_bits(bits)
                                : f32_from_bits((bits >> i / ROWS * 16 & 0xFFFF) | 0x4B000000) -
                                      (f32)(0x800000 + sign);
    }
    map_values(values, 0, LANES * ROWS, map);
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        tile_store_mapped(walk, out, frame, lane, z, values + lane * ROWS, map);
#else
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        int rows;
        GLOBAL OUT *target = tile_target(walk, out, frame, lane, z, &rows);
        UNROLL
        for (int row = 0; row < ROWS; row++, target = NEXT_ROW(target, frame))
            if (row < rows)
                *target = (OUT)(bits_of(words[row], LANES == 1 ? flip : flip * 0x10001) >> (16 * lane));
    }
#endif
}
