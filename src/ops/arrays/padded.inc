/* Filling a padded array of T, and walking windows over it. READ(type, index) gives an element as a T. */
#ifdef MV_KERNEL_CODE
#define RUN MV_DEVICE_RUN
#define FIRST_X run.part
#define STEP runs.per_row
#define EACH(l)                                                                                              \
    UNROLL                                                                                                   \
    for (int l = 0; l < RUN; l++)
#else
#define RUN (MV_CPU_RUN_BYTES / (int)sizeof(T))
#define FIRST_X run.x
#define STEP 1
/* Unrolled first, the loop would not become vector code. */
#define EACH(l) _Pragma("GCC unroll 7") for (int l = 0; l < RUN; l++)
#endif
#define EACH_INSIDE(l)                                                                                       \
    for (int l = 0, inside = min(RUN, (runs.nx - FIRST_X + STEP - 1) / STEP); l < inside; l++)
#define RESULT_AT(l) ((i64)run.row + FIRST_X + (l)*STEP)

DEVICE void pad_run(GLOBAL const u8 *RESTRICT in, int type, GLOBAL T *RESTRICT out, mv_padding pad,
                    mv_run run, T outside) {
    const i64 row = mv_source_row(pad, run);
#ifdef MV_KERNEL_CODE
    const int low = run.end, high = run.end;
#else
    const int low = row < 0 ? run.end : clamp(pad.before[0], run.x, run.end);
    const int high = clamp(pad.before[0] + pad.size[0], low, run.end);
    MV_WITH_TYPE(type,
                 for (i64 x = low; x < high; x++) out[run.row + x] = READ(KNOWN, row + x - pad.before[0]))
#endif
    for (int x = low == run.x ? high : run.x; x < run.end; x = x + 1 == low ? high : x + 1) {
        const int source = mv_array_index(x - pad.before[0], pad.size[0], pad.border[0]);
        out[run.row + x] = row < 0 || source < 0 ? outside : READ(type, row + source);
    }
}
