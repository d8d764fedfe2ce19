/* Distances from the nearest zero in f64. After the gaps along x, each place takes the least of its line's
 * parabolas. Their best sources lie in the places' order, so coarse steps first bound the search of finer
 * ones.
 */
#include "ops/arrays/nearest_shape.h"

#define FAN MV_ENVELOPE_FAN
#define ENDLESS ((f64)INFINITY)
#define EACH(i, count)                                                                                       \
    UNROLL                                                                                                   \
    for (int i = 0; i < (count); i++)

/* Squared. `zeros` has `pitch` words for each row. */
KERNEL(gaps_along_x, 256)
(GLOBAL const u32 *RESTRICT zeros, GLOBAL f64 *RESTRICT out, int count, int nx, int pitch, f64 spacing) {
    FOR_ITEMS (item, count) {
        const int row = (int)((u32)item / (u32)nx), x = (int)item - row * nx;
        GLOBAL const u32 *words = zeros + row * pitch;
        int left = x >> 5, right = left;
        u32 behind = words[left] & ~0U >> (31 - (x & 31)), ahead = words[left] & ~0U << (x & 31);
        while (!behind && left > 0)
            behind = words[--left];
        while (!ahead && right < pitch - 1)
            ahead = words[++right];
        const int before = behind ? x - (32 * left + 31 - (int)clz(behind)) : nx;
        const int after = ahead ? 32 * right + (int)popcount(~ahead & (ahead - 1)) - x : nx;
        const f64 gap = min(before, after) * spacing;
        out[item] = behind | ahead ? gap * gap : ENDLESS;
    }
}

/* A thread solves FAN places that are `step` apart, on one of `stride` lines that lie side by side. A step
 * above 1 only notes each place's source, which `sources` has room for at every FANth place. */
KERNEL(lower_envelope, 128)
(GLOBAL const f64 *RESTRICT in, GLOBAL int *sources, GLOBAL f64 *RESTRICT out, const mv_nearest_shape shape,
 int axis, int stride, int step, int items) {
    const int length = axis == 1 ? shape.size[1] : shape.size[2], span = FAN * step,
              parts = (length + span - 1) / span;
    const f64 spacing = axis == 1 ? shape.spacing[1] : shape.spacing[2];
    if (ITEM >= items)
        return;
    const int band = (int)((u32)ITEM / (u32)stride), across = (int)ITEM - band * stride;
    const int block = band / parts, first = (band - block * parts) * span,
              start = block * length * stride + across;
    sources += block * ((length + FAN - 1) / FAN) * stride + across;
    const int low = parts > 1 ? sources[first / FAN * stride] : 0;
    const int high = first + span < length ? sources[(first / FAN + step) * stride] : length - 1;
    const int from = min(low, high), to = max(low, high); /* rounding may swap two that are as good */
    f64 best[FAN], places[FAN];
    int found[FAN];
    EACH(i, FAN) best[i] = ENDLESS, found[i] = from, places[i] = i * step * spacing;
    for (int k = from; k <= to; k += 4) {
        f64 heights[4];
        EACH(j, 4) heights[j] = in[start + min(k + j, to) * stride];
        EACH(j, 4) {
            const int source = min(k + j, to);
            const f64 offset = (first - source) * spacing;
            EACH(i, FAN) {
                const f64 gap = offset + places[i], sum = fma(gap, gap, heights[j]);
                found[i] = sum < best[i] ? source : found[i];
                best[i] = sum < best[i] ? sum : best[i];
            }
        }
    }
    EACH(i, FAN) {
        const int place = first + i * step, index = start + min(place, length - 1) * stride;
        if (place < length && step > 1 && (i || parts == 1)) /* other threads are reading the first */
            sources[place / FAN * stride] = found[i];
        else if (place < length && step == 1)
            out[index] = axis < shape.axes - 1 ? best[i]
                         : best[i] < ENDLESS   ? sqrt(best[i])
                                               : mv_distance_without_zeros(shape, index);
    }
}
