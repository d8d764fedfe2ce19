/* The parts of radix_simd.c that see whole keys, of the type KEY. BITS is the unsigned type of its size. */

static mv_key_span MV_JOIN(find_span_, KEY)(const mv_block *block, const int64_t extent[3]) {
    const KEY first = *(const KEY *)block->in;
    KEY least = first, most = first, varying = 0;
    for (int64_t z = 0; z < extent[2]; z++)
        for (int64_t y = 0; y < extent[1]; y++) {
            const KEY *row = (const KEY *)block->in + z * block->in_plane + y * block->in_row;
            for (int64_t x = 0; x < extent[0]; x++) {
                least = (KEY)(row[x] < least ? row[x] : least);
                most = (KEY)(row[x] > most ? row[x] : most);
                varying = (KEY)(varying | (row[x] ^ first));
            }
        }
    if (!varying)
        return (mv_key_span){(BITS)least, 0, 0};
    return (mv_key_span){(BITS)least, __builtin_ctzll((BITS)varying),
                         64 - __builtin_clzll((BITS)((BITS)most - (BITS)least))};
}

/* bytes[i] becomes byte i of each key less `least`. */
static void MV_JOIN(split_, KEY)(u8 (*restrict bytes)[BANDS][WIDTH], int band, const void *restrict keys,
                                 u64 least) {
    for (int x = 0; x < WIDTH; x++) {
        const BITS key = (BITS)(((const BITS *)keys)[x] - (BITS)least);
        MV_UNROLL
        for (size_t i = 0; i < sizeof key; i++)
            bytes[i][band][x] = (u8)(key >> 8 * i);
    }
}

static void MV_JOIN(join_, KEY)(void *restrict keys, u8 (*restrict bytes)[BANDS][WIDTH], int band,
                                u64 least) {
    for (int x = 0; x < WIDTH; x++) {
        BITS key = 0;
        MV_UNROLL
        for (size_t i = 0; i < sizeof key; i++)
            key |= (BITS)((BITS)bytes[i][band][x] << 8 * i);
        ((BITS *)keys)[x] = (BITS)(key + (BITS)least);
    }
}

static const key_functions MV_JOIN(keys_, KEY) = {MV_JOIN(find_span_, KEY), MV_JOIN(split_, KEY),
                                                  MV_JOIN(join_, KEY)};

#undef KEY
#undef BITS
