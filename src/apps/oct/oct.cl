/* A kernel for each stage. A group takes one item of one B-scan. */
#undef THREADS_X
#define THREADS_X MV_OCT_THREADS /* a constant lets the compiler unroll FOR_ALL */
#include "apps/oct/stages/all.inc"

#define X(name, items)                                                                                       \
    KERNEL(name, MV_OCT_THREADS)                                                                             \
    (GLOBAL const mv_oct_plan *plan, GLOBAL const u8 *pixels, GLOBAL i32 *tracks, GLOBAL i32 *bands,         \
     GLOBAL u32 *cysts, GLOBAL i32 *work, int first_frame, int argument) {                                   \
        SHARED group shared;                                                                                 \
        stage_##name(open_frame(plan, first_frame + GROUP_Y, pixels, tracks, bands, cysts,                   \
                                work + (i64)GROUP_Y * plan->work_words),                                     \
                     &shared, GROUP_X, argument);                                                            \
    }
#include "apps/oct/stages.def"
