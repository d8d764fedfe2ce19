/* Rank filters compare keys: unsigned integers in the voxels' order, with NaN above infinity. The
 * variant's T is an unsigned type of the voxels' size, or their float type. `flip` is applied last:
 * its top bit suits signed voxels, and inverting all of it turns a minimum into a maximum. */
#if BYTES(T) == 8
#define BITS u64
#define KEY u64
#define NAN_COUNT 0xFFFFFFFFFFFFFUL
#elif BYTES(T) == 4
#define BITS u32
#define KEY u32
#define NAN_COUNT 0x7FFFFFU
#else
#define BITS T
#define KEY u32
#endif
#define TOP_BIT ((KEY)1 << (8 * BYTES(T) - 1))

DEVICE KEY key_of(KEY bits, KEY flip) {
#if IS_FLOAT(T)
    /* Negative NaNs sort lowest, and the subtraction wraps them round to the top. */
    bits = (bits & TOP_BIT ? ~bits : bits | TOP_BIT) - NAN_COUNT;
#endif
    return bits ^ flip;
}

DEVICE KEY bits_of(KEY key, KEY flip) {
    key ^= flip;
#if IS_FLOAT(T)
    key += NAN_COUNT;
    key = key & TOP_BIT ? key ^ TOP_BIT : ~key;
#endif
    return key;
}
