/* For kernels launched with mv_grid_unpack: turns rows of bits into voxels that are 0 or `level`. */
DEFINE_PACK(sixteen_voxels, u32, 4);

/* A thread writes 16 voxels, which may run over into later rows. */
DEVICE void unpack_bits(GLOBAL const u32 *RESTRICT bits, int pitch, GLOBAL u8 *RESTRICT out, int nx,
                        i64 count, u32 level) {
    const i64 first = 16 * ITEM;
    if (first >= count)
        return;
    const int wanted = (int)min(count - first, (i64)16);
    u32 row = count >> 32 ? (u32)(first / nx) : (u32)first / (u32)nx, gathered = 0;
    for (int x = (int)(first - (i64)row * nx), have = 0; have < wanted;) {
        const int taken = min(min(16 - have, 32 - x % 32), nx - x);
        gathered |= (bits[(i64)row * pitch + x / 32] >> x % 32 & ((1U << taken) - 1)) << have;
        have += taken;
        x += taken;
        row += x == nx;
        x = x == nx ? 0 : x;
    }
    if (wanted == 16) {
        sixteen_voxels voxels;
        UNROLL
        for (int i = 0; i < 4; i++)
            voxels.v[i] = ((gathered >> (4 * i) & 15) * 0x00204081 & 0x01010101) * level;
        ((GLOBAL sixteen_voxels *)out)[ITEM] = voxels;
    }
    for (int i = 0; i < wanted && wanted < 16; i++)
        out[first + i] = (u8)((gathered >> i & 1) * level);
}
