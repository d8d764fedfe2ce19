/* REAL, the float type that holds every value of a kernel's voxel type IN. See mv_exact_type. */
#if BYTES(IN) == 8 || (BYTES(IN) == 4 && !IS_FLOAT(IN))
#define REAL f64
#else
#define REAL f32
#endif
