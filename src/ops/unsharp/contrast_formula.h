/* The formulas of contrast.h, for C and for the kernel. */
#ifndef MV_OPS_CONTRAST_FORMULA_H
#define MV_OPS_CONTRAST_FORMULA_H

#define MV_DIFFERENCE 0
#define MV_SHARPENED 1
#define MV_RATIO 2

#define MV_CONTRAST(formula, voxel, around, amount)                                                          \
    ((formula) == MV_DIFFERENCE  ? (voxel) - (around)                                                        \
     : (formula) == MV_SHARPENED ? (voxel) + (amount) * ((voxel) - (around))                                 \
     : (around) == 0             ? 0                                                                         \
                                 : (voxel) / (around))

#endif
