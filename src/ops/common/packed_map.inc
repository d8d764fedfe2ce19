/* For kernels launched with mv_grid_packed: maps voxels of type IN to voxels of type OUT. */
#define PACKED (16 / (BYTES(IN) > BYTES(OUT) ? BYTES(IN) : BYTES(OUT)))
DEFINE_PACK(in_pack, IN, PACKED);
DEFINE_PACK(out_pack, OUT, PACKED);

/* Sets out[i] to `expression`, in which `voxel` is in[i], for this thread's share of `count` voxels. */
#define MAP_PACKED(in, out, count, expression)                                                               \
    if ((ITEM + 1) * PACKED <= (count)) {                                                                    \
        const in_pack loaded = ((GLOBAL const in_pack *)(in))[ITEM];                                         \
        out_pack mapped;                                                                                     \
        UNROLL                                                                                               \
        for (int i = 0; i < PACKED; i++) {                                                                   \
            const IN voxel = loaded.v[i];                                                                    \
            mapped.v[i] = (expression);                                                                      \
        }                                                                                                    \
        ((GLOBAL out_pack *)(out))[ITEM] = mapped;                                                           \
    } else {                                                                                                 \
        for (i64 i = ITEM * PACKED; i < (count); i++) {                                                      \
            const IN voxel = (in)[i];                                                                        \
            (out)[i] = (expression);                                                                         \
        }                                                                                                    \
    }
