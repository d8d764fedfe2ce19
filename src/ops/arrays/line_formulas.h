/* Each reduction along a line, for C and for kernels. TAP(k) is the window's element k, and EACH(statement)
 * runs a statement on every RESULT. The order of the sums is SciPy's, on which whole results depend. */
#define MV_REDUCE_LINE(line, weights)                                                                        \
    const int last = (line).size - 1, middle = last / 2;                                                     \
    if ((line).reduction == MV_EVEN_SUM) {                                                                   \
        EACH(RESULT = TAP(middle) * (weights)[middle])                                                       \
        for (int k = 0; k < middle; k++)                                                                     \
            EACH(RESULT += (TAP(k) + TAP(last - k)) * (weights)[k])                                          \
    } else if ((line).reduction == MV_ODD_SUM) {                                                             \
        EACH(RESULT = TAP(middle) * (weights)[middle])                                                       \
        for (int k = 0; k < middle; k++)                                                                     \
            EACH(RESULT += (TAP(k) - TAP(last - k)) * (weights)[k])                                          \
    } else if ((line).reduction == MV_SUM) {                                                                 \
        EACH(RESULT = TAP(last) * (weights)[last])                                                           \
        for (int k = 0; k < last; k++)                                                                       \
            EACH(RESULT += TAP(k) * (weights)[k])                                                            \
    } else if ((line).reduction == MV_MEAN) {                                                                \
        EACH(RESULT = TAP(0))                                                                                \
        for (int k = 1; k <= last; k++)                                                                      \
            EACH(RESULT += TAP(k))                                                                           \
        EACH(RESULT /= (f64)(line).size)                                                                     \
    } else {                                                                                                 \
        EACH(RESULT = TAP(0))                                                                                \
        for (int k = 1; k <= last; k++)                                                                      \
            EACH(RESULT = EXTREME(RESULT, TAP(k), (line).reduction == MV_MOST))                              \
    }
