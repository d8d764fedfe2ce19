/* For kernels that copy voxels of sizeof(WORD) bytes, whatever their type, and replace some of them. */
#define REPLACED (sizeof(WORD) == 1 ? 16 : 8) /* voxels for each thread */
typedef struct ALIGNED(16) replaced_pack {
    WORD v[REPLACED];
} replaced_pack;
typedef struct ALIGNED(16) byte_quads {
    u32 v[4];
} byte_quads;

/* Copies this thread's voxels, with `value` in place of those whose bit is set. */
DEVICE void replace(GLOBAL const WORD *RESTRICT in, GLOBAL WORD *RESTRICT out, i64 count, u32 bits,
                    WORD value) {
    if ((ITEM + 1) * REPLACED > count) {
        for (i64 i = ITEM * REPLACED; i < count; i++, bits >>= 1)
            out[i] = bits & 1 ? value : in[i];
    } else if (sizeof(WORD) == 1) {
        byte_quads quads = ((GLOBAL const byte_quads *)in)[ITEM];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const u32 bytes = ((bits >> 4 * i & 15) * 0x00204081U & 0x01010101U) * 255;
            quads.v[i] = (quads.v[i] & ~bytes) | ((u32)value * 0x01010101U & bytes);
        }
        ((GLOBAL byte_quads *)out)[ITEM] = quads;
    } else {
        replaced_pack pack = ((GLOBAL const replaced_pack *)in)[ITEM];
        UNROLL
        for (int i = 0; i < REPLACED; i++)
            pack.v[i] = bits >> i & 1 ? value : pack.v[i];
        ((GLOBAL replaced_pack *)out)[ITEM] = pack;
    }
}
