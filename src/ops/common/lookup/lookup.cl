// variants: IN=u8|u16|u32|i32|f32|f64

/* A narrow voxel is its own place in `values`. A wide one is sought among `edges`, and NaN comes after them.
 */
PLAIN_KERNEL(look_up, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL u8 *RESTRICT out, i64 count, GLOBAL const IN *RESTRICT edges,
 int pieces, GLOBAL const u8 *RESTRICT values, GLOBAL const u8 *RESTRICT kept, int bytes) {
    FOR_ITEMS (i, count) {
        const IN value = in[i];
        int place = BYTES(IN) <= 2 ? (int)value : 0;
        if (BYTES(IN) > 2) {
            for (int left = pieces; left > 1; left -= left / 2)
                place += edges[place + left / 2] <= value ? left / 2 : 0;
            place = value == value ? place : pieces;
            if (kept[place])
                continue;
        }
        if (bytes == 1)
            out[i] = values[place];
        else if (bytes == 2)
            ((GLOBAL u16 *)out)[i] = ((GLOBAL const u16 *)values)[place];
        else if (bytes == 4)
            ((GLOBAL u32 *)out)[i] = ((GLOBAL const u32 *)values)[place];
        else
            ((GLOBAL u64 *)out)[i] = ((GLOBAL const u64 *)values)[place];
    }
}
