// variants: REAL=f32|f64
/* sobel and laplacian of a volume that is one row. All that they see across it are copies of the row. */
#include "ops/common/border_index.h"

/* NaN and infinity spread as they would through the differences between those copies. */
DEVICE REAL of_three(REAL before, REAL own, REAL after, REAL slope, int is_laplacian, int is_size) {
    const REAL rise = slope * (after - before), bend = (before - own) + (after - own);
    return 0 * own + (is_laplacian ? bend : 0 * before + 0 * after + (is_size ? fabs(rise) : rise));
}

PLAIN_KERNEL(stencil_line, 256)
(GLOBAL const REAL *RESTRICT in, GLOBAL REAL *RESTRICT out, int length, int border, int slope,
 int is_laplacian, int is_size) {
    FOR_ITEMS (i, length - 2)
        out[i + 1] = of_three(in[i], in[i + 1], in[i + 2], (REAL)slope, is_laplacian, is_size);
    FOR_ITEMS (end, 2) {
        const int i = end ? length - 1 : 0;
        out[i] = of_three(in[mv_border_index(i - 1, length, border)], in[i],
                          in[mv_border_index(i + 1, length, border)], (REAL)slope, is_laplacian, is_size);
    }
}
