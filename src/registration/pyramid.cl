PLAIN_KERNEL(normalise, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT values, GLOBAL f32 *RESTRICT content, i64 count, f32 low,
 f32 scale, f32 least) {
    FOR_ITEMS (i, count) {
        const f32 value = (in[i] - low) * scale;
        values[i] = value > 0 ? (value < 1 ? value : 1) : 0;
        content[i] = in[i] > least ? 1.0F : 0.0F;
    }
}

PLAIN_KERNEL(binarise, 256)(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT out, i64 count) {
    FOR_ITEMS (i, count)
        out[i] = in[i] > 0 || in[i] < 0 ? 1.0F : 0.0F;
}

PLAIN_KERNEL(hide, 256)
(GLOBAL const f32 *RESTRICT values, GLOBAL const f32 *RESTRICT content, GLOBAL const f32 *RESTRICT mask,
 GLOBAL f32 *RESTRICT out, i64 count, f32 least) {
    FOR_ITEMS (i, count)
        out[i] = content[i] >= least && (!mask || mask[i] >= 0.5F) ? values[i] : f32_from_bits(0x7FC00000U);
}
