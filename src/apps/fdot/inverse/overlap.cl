#define LANES 32

/* For one tile of pairs, a group sums weight * source's field * detector's field over its span of a list of
 * cells. */
PLAIN_KERNEL(overlap, LANES)
(GLOBAL const f32 *RESTRICT sources, GLOBAL const f32 *RESTRICT detectors, GLOBAL const int *RESTRICT cells,
 GLOBAL const f32 *RESTRICT weights, GLOBAL const int *RESTRICT starts, GLOBAL f32 *RESTRICT out) {
    FOR_ALL (detector, LANES) {
        f32 sums[LANES] = {0};
        for (int i = starts[GROUP_X], end = starts[GROUP_X + 1]; i < end; i++) {
            const i64 row = (i64)cells[i] * LANES;
            const f32 seen = weights[i] * detectors[row + detector];
            for (int source = 0; source < LANES; source++)
                sums[source] += seen * sources[row + source];
        }
        for (int source = 0; source < LANES; source++)
            out[(GROUP_X * LANES + detector) * LANES + source] = sums[source];
    }
}
