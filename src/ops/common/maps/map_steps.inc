/* What the steps of an mv_voxel_map compute, for C and for kernels. */
#include "device/qualifiers.h"
#include "engine/voxel_map.h"

#ifdef MV_KERNEL_CODE
#define EACH_MAPPED                                                                                          \
    UNROLL                                                                                                   \
    for (int i = 0; i < count; i++)
#else
#define EACH_MAPPED for (int i = 0; i < count; i++)
#endif

/* NaN passes. */
DEVICE f32 within(f32 value, f32 least, f32 most) {
    value = value < least ? least : value;
    return value > most ? most : value;
}

/* `others` is NULL for a map that uses no second image. */
DEVICE void take_map_step(f32 *values, const f32 *others, int count, const mv_map_step *step) {
    /* A kernel would otherwise fetch these again for each value. */
    const f32 shift = step->shift, rest = step->shift_rest, scale = step->scale;
    const f32 least = step->least, most = step->most;
    const int kind = step->kind;
    if (kind == MV_MAP_LINEAR) {
        EACH_MAPPED values[i] = within((values[i] + shift + rest) * scale, least, most);
    } else if (kind == MV_MAP_THRESHOLD) {
        EACH_MAPPED values[i] = ((values[i] >= least) & (values[i] <= most)) ? 1.0F : 0.0F;
    } else if (kind == MV_MAP_ROUND) { /* the sum has no bits for a fraction, or for -0 */
        EACH_MAPPED values[i] =
            within(values[i] == values[i] ? values[i] : 0, least, most) + 0x1.8p23F - 0x1.8p23F;
    } else if (others && kind == MV_MAP_MULTIPLY) {
        EACH_MAPPED values[i] *= others[i];
    } else if (others && kind == MV_MAP_MASK) {
        EACH_MAPPED values[i] = (others[i] < 0) | (others[i] > 0) ? values[i] : shift;
    } else if (others) {
        EACH_MAPPED values[i] += kind == MV_MAP_ADD ? others[i] : -others[i];
    }
}
