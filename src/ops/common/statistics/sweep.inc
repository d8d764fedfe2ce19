/* For kernels launched with mv_grid_sweep, which reduce many voxels of type IN to a few numbers. */
#define PACKED (16 / BYTES(IN))
DEFINE_PACK(pack, IN, PACKED);

#if IS_FLOAT(IN)
#define IS_FINITE isfinite
#else
#define IS_FINITE(value) 1
#endif

/* Calls take(value, index) for each of this thread's finite voxels. OpenCL has no variadic macros, so a
 * kernel defines `take` as a macro that adds its own arguments. */
#define FOR_EACH_VOXEL(in, count, take)                                                                      \
    for (i64 item = ITEM; item < (count) / PACKED; item += GROUPS_X * 256) {                                 \
        const pack loaded = ((GLOBAL const pack *)(in))[item];                                               \
        UNROLL                                                                                               \
        for (int i = 0; i < PACKED; i++)                                                                     \
            if (IS_FINITE(loaded.v[i]))                                                                      \
                take(loaded.v[i], item *PACKED + i);                                                         \
    }                                                                                                        \
    if (ITEM < (count) % PACKED && IS_FINITE((in)[(count)-1 - ITEM]))                                        \
    take((in)[(count)-1 - ITEM], (count)-1 - ITEM)
