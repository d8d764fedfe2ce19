// variants: WORD=u8|u16|u32|u64
typedef struct ALIGNED(16) pack {
    WORD v[16 / sizeof(WORD)];
} pack;

/* A thread packs 16 voxels. Without its sign, a float is zero, or NaN if it lies beyond infinity. */
KERNEL(pack_flat, 256)
(GLOBAL const WORD *RESTRICT in, GLOBAL u16 *RESTRICT halves, i64 count, i64 half_count, int is_float) {
    const WORD telling = sizeof(WORD) < 4 ? (WORD)-1 : (WORD)-1 >> is_float;
    const WORD most = sizeof(WORD) < 4 || !is_float ? (WORD)-1
                      : sizeof(WORD) == 4           ? (WORD)0x7F800000
                                                    : (WORD)((u64)0x7FF << 52);
    const int per_pack = 16 / sizeof(WORD);
    u32 bits = 0;
    if (ITEM * 16 + 16 <= count) {
        UNROLL
        for (int part = 0; part < (int)sizeof(WORD); part++) {
            const pack loaded = ((GLOBAL const pack *)in)[ITEM * sizeof(WORD) + part];
            UNROLL
            for (int i = 0; i < per_pack; i++)
                bits |= (u32)((WORD)((loaded.v[i] & telling) - 1) < most) << (part * per_pack + i);
        }
    } else {
        for (i64 i = ITEM * 16; i < count; i++)
            bits |= (u32)((WORD)((in[i] & telling) - 1) < most) << (int)(i & 15);
    }
    if (ITEM < half_count)
        halves[ITEM] = (u16)bits;
}
