// variants: REAL=f32|f64
/* After a smoothing in the elements' own type, whose rounding would lift or lower a plateau. SciPy's leaves
 * it alone, and scikit-image refuses a smoothed mask that exceeds 1. */

DEVICE REAL kept(REAL own, REAL result, REAL tolerance) {
    return fabs(result - own) < tolerance * fabs(own) ? own : result;
}

/* An element gets its value back if its result is that close, and a neighbour `stride` away has it too. */
PLAIN_KERNEL(keep_plateaus, 256)
(GLOBAL const REAL *RESTRICT in, GLOBAL REAL *RESTRICT out, int count, int stride, REAL tolerance) {
    FOR_ITEMS (i, count - 2 * stride) {
        const REAL own = in[i + stride];
        out[i + stride] =
            kept(own, out[i + stride], (own == in[i]) | (own == in[i + 2 * stride]) ? tolerance : 0);
    }
    FOR_ITEMS (end, min(2 * stride, count)) {
        const i64 i = end < stride ? end : count - 1 - (end - stride);
        out[i] = kept(in[i], out[i], tolerance);
    }
}
