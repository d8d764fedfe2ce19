/* Filling a padded array of T, and walking windows over it. READ(type, index) gives an element as a T. */
#ifdef MV_KERNEL_CODE
#define RUN MV_DEVICE_RUN
#define FIRST_X run.part
#define STEP runs.per_row
#define PACK(type) type
#define PACK_LANES 1
#define TAP(corner, p) (corner)[(p)*STEP]
#define WHERE(condition) (-(T)(condition))
#define CHOSEN(condition, yes, no) ((condition) ? (yes) : (no))
#define LEAST min
#define MOST max
#define LANE_OF(packs, l) (packs)[l]
#define EACH_INSIDE(l)                                                                                       \
    UNROLL                                                                                                   \
    for (int l = 0; l < RUN; l++)                                                                            \
        if (FIRST_X + l * STEP < runs.nx)
#else
#include <core/vector.h> /* in angle brackets, so that it is not pasted into kernels */
#define RUN (MV_CPU_RUN_BYTES / (int)sizeof(T))
#define FIRST_X run.x
#define STEP 1
#define PACK(type) JOIN(v, type)
#define PACK_LANES MV_LANES(T)
#define TAP(corner, p) MV_AT(const PACK(T), (corner) + (p)*PACK_LANES)
#define WHERE(condition) ((PACK(T))(condition))
#define CHOSEN(condition, yes, no) (((yes)&WHERE(condition)) | ((no) & ~WHERE(condition)))
#define LEAST JOIN(mv_min_, T)
#define MOST JOIN(mv_max_, T)
#define LANE_OF(packs, l) ((const T *)(packs))[l]
#define EACH_INSIDE(l) INDEPENDENT_IN_ARGUMENT for (i64 l = 0; l < run.end - run.x; l++)
#endif
/* A run is some packs: vectors on the CPU, and single numbers on a device. WHERE sets all bits or none. */
#define PACKS (RUN / PACK_LANES)
#define EACH_PACK(p)                                                                                         \
    UNROLL                                                                                                   \
    for (int p = 0; p < PACKS; p++)
#define EACH(l) for (int l = 0; l < RUN; l++)
#define RESULT_AT(l) ((i64)run.row + FIRST_X + (l)*STEP)

DEVICE void pad_run(GLOBAL const u8 *RESTRICT in, int type, GLOBAL T *RESTRICT out, mv_padding pad,
                    mv_runs runs, mv_run run, T outside) {
    const i64 row = mv_source_row(pad, run);
#ifdef MV_KERNEL_CODE
    int sources[RUN];
    T values[RUN];
    EACH_PACK(l)
    sources[l] =
        row < 0 ? -1 : mv_array_index(FIRST_X + l * STEP - pad.before[0], pad.size[0], pad.border[0]);
    MV_WITH_USUAL_TYPE(type, EACH_PACK(l) values[l] = READ(KNOWN, sources[l] < 0 ? 0 : row + sources[l]))
    EACH_INSIDE(l) out[RESULT_AT(l)] = sources[l] < 0 ? outside : values[l];
#else
    (void)runs;
    const int low = row < 0 ? run.end : clamp(pad.before[0], run.x, run.end);
    const int high = clamp(pad.before[0] + pad.size[0], low, run.end);
    MV_WITH_TYPE(type,
                 for (i64 x = low; x < high; x++) out[run.row + x] = READ(KNOWN, row + x - pad.before[0]))
    for (int x = low == run.x ? high : run.x; x < run.end; x = x + 1 == low ? high : x + 1) {
        const int source = mv_array_index(x - pad.before[0], pad.size[0], pad.border[0]);
        out[run.row + x] = row < 0 || source < 0 ? outside : READ(type, row + source);
    }
#endif
}
