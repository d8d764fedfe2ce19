/* The point-wise arithmetic, for C and for kernels, in the float type that holds the input exactly. */
#ifndef MV_OPS_FORMULAS_H
#define MV_OPS_FORMULAS_H

enum { MV_ADD, MV_SUBTRACT, MV_MULTIPLY };

#define MV_COMBINED(operation, a, b)                                                                         \
    ((operation) == MV_ADD ? (a) + (b) : (operation) == MV_SUBTRACT ? (a) - (b) : (a) * (b))

/* `window`, and arithmetic with a number. The shift has two parts, so that a number that f32 cannot
 * hold is still subtracted accurately from values near it. NaN passes the bounds. */
#define MV_DEFINE_LINEAR_MAP(name, REAL)                                                                     \
    typedef struct name {                                                                                    \
        REAL shift, shift_rest, scale, least, most;                                                          \
    } name;                                                                                                  \
    DEVICE REAL name##_apply(name map, REAL value) {                                                         \
        value = (value + map.shift + map.shift_rest) * map.scale;                                            \
        value = value < map.least ? map.least : value;                                                       \
        return value > map.most ? map.most : value;                                                          \
    }

#endif
