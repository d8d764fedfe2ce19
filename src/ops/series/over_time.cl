// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64
#include "ops/common/exact_type.inc"
#if BYTES(IN) == 8
#define OUT f64
#define KEY u64
#else
#define OUT f32
#define KEY u32
#endif

/* A group follows 256 voxels of one component through the series. */
#define WIDTH (int)min(count - (i64)GROUP_X * 256, (i64)256)
#define SAMPLE(t, i) in[((i64)GROUP_Y * volumes + (t)) * count + (i64)GROUP_X * 256 + (i)]
#define RESULT(i) out[GROUP_Y * count + (i64)GROUP_X * 256 + (i)]
#define FOR_SAMPLES(t, i)                                                                                    \
    for (int t = 0; t < volumes; t++)                                                                        \
        FOR_ALL (i, WIDTH)

PLAIN_KERNEL(extreme, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL IN *RESTRICT out, i64 count, int volumes, int most) {
    SHARED IN best[256];
    FOR_SAMPLES (t, i) {
        const IN value = SAMPLE(t, i), before = t ? best[i] : value;
        best[i] = (most ? value > before : value < before) || value != value ? value : before;
    }
    FOR_ALL (i, WIDTH)
        RESULT(i) = best[i];
}

/* Kahan's sum, which an infinity leaves infinite. */
DEVICE void add(LOCAL REAL *sum, LOCAL REAL *excess, REAL value) {
    const REAL corrected = value - *excess, total = *sum + corrected;
    *excess = total - total == 0 ? (total - *sum) - corrected : 0;
    *sum = total;
}

/* The sum over `divisor`; or with `spread`, the standard deviation. */
PLAIN_KERNEL(moments, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, i64 count, int volumes, int divisor, int spread) {
    SHARED REAL sums[256], excess[256], squares[256], gaps[256];
    FOR_ALL (i, 256)
        sums[i] = excess[i] = squares[i] = gaps[i] = 0;
    FOR_SAMPLES (t, i)
        add(sums + i, excess + i, (REAL)SAMPLE(t, i));
    FOR_ALL (i, WIDTH) {
        sums[i] /= divisor;
        excess[i] = 0;
    }
    if (spread)
        FOR_SAMPLES (t, i) {
            const REAL gap = (REAL)SAMPLE(t, i) - sums[i];
            gaps[i] += gap; /* takes the mean's rounding out again */
            add(squares + i, excess + i, gap * gap);
        }
    FOR_ALL (i, WIDTH) {
        const REAL variance = (squares[i] - gaps[i] * gaps[i] / volumes) / volumes;
        RESULT(i) = (OUT)(!spread ? sums[i] : variance < 0 ? 0 : sqrt(variance));
    }
}

/* An unsigned integer in the voxels' order. */
DEVICE KEY key_of(IN value) {
#if IS_FLOAT(IN)
    const KEY bits = JOIN(IN, _bits)(value), top = (KEY)1 << (8 * BYTES(IN) - 1);
    return bits & top ? ~bits : bits | top;
#else
    return (KEY)value - (KEY)LOWEST(IN);
#endif
}

/* Finds the lower middle key bit by bit, so that a series of any length needs no sorting space. */
PLAIN_KERNEL(median, 256)(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, i64 count, int volumes) {
    SHARED KEY middle[256];
    SHARED int below[256];
    SHARED IN low[256], high[256];
    FOR_ALL (i, 256)
        middle[i] = below[i] = 0;
    for (KEY bit = (KEY)1 << (8 * BYTES(IN) - 1); bit; bit >>= 1) {
        FOR_SAMPLES (t, i)
            below[i] += key_of(SAMPLE(t, i)) < (middle[i] | bit);
        FOR_ALL (i, WIDTH) {
            middle[i] |= below[i] <= (volumes - 1) / 2 ? bit : 0;
            below[i] = 0;
        }
    }
    FOR_SAMPLES (t, i) {
        const IN value = SAMPLE(t, i), next = t ? high[i] : value, last = t ? low[i] : value;
        const bool is_above = key_of(value) > middle[i];
        low[i] = last == last && (key_of(value) == middle[i] || value != value) ? value : last;
        high[i] = is_above && (key_of(next) <= middle[i] || value < next) ? value : next;
        below[i] += !is_above;
    }
    FOR_ALL (i, WIDTH)
        RESULT(i) = (OUT)(below[i] > volumes / 2 ? (REAL)low[i] : (REAL)low[i] / 2 + (REAL)high[i] / 2);
}
