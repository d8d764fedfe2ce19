/* Point-wise steps as data, which a neighbour applies as it loads or stores. For C and kernels.
 * A map computes in f32, so it serves the types u8, u16, i16 and f32, and gives the steps' own bits. */
#ifndef MV_ENGINE_VOXEL_MAP_H
#define MV_ENGINE_VOXEL_MAP_H

#define MV_MOST_MAP_STEPS 4

enum {
    MV_MAP_LINEAR,    /* (value + shift + shift_rest) * scale, from least to most */
    MV_MAP_THRESHOLD, /* 1 from least to most */
    MV_MAP_ROUND,     /* to a whole number from least to most */
    /* No window filter applies those from here on. Of steps that use a second image, a map has at most one.
     */
    MV_MAP_ADD,
    MV_MAP_SUBTRACT,
    MV_MAP_MULTIPLY,
    MV_MAP_MASK, /* `shift` where the second image is zero or NaN */
    /* With the second image if `scale` is set, and else with `shift`. */
    MV_MAP_DIVIDE,
    MV_MAP_MINIMUM,
    MV_MAP_MAXIMUM,
    MV_MAP_POWER,
    MV_MAP_ABS,
    MV_MAP_SQRT,
    MV_MAP_LOG,
    MV_MAP_EXP
};

typedef struct mv_map_step {
    int kind;
    float shift, shift_rest, scale, least, most;
} mv_map_step;

typedef struct mv_voxel_map {
    int count;
    int in_type, out_type, operand_type; /* each a mivox_type */
    mv_map_step steps[MV_MOST_MAP_STEPS];
} mv_voxel_map;

typedef struct mv_voxel_maps {
    mv_voxel_map before, after;
} mv_voxel_maps;

#endif
