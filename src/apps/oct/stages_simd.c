#include "apps/oct/search.h"
#include "device/cpu_dialect.h"

#include "apps/oct/stages/all.inc"

/* A function for each stage: compilers take minutes over them all in one. */
#define X(name, count)                                                                                       \
    __attribute__((noinline)) static void run_##name(const frame *f, group *restrict shared,                 \
                                                     const mv_oct_step step) {                               \
        const frame own = *f;                                                                                \
        for (int item = 0; item < step.items; item++)                                                        \
            stage_##name(own, shared, item, step.argument);                                                  \
    }
#include "apps/oct/stages.def"
#undef X

void MV_SIMD(mv_oct_run_steps)(const mv_oct_plan *plan, const mv_oct_memory *memory, i32 *work, int index,
                               const mv_oct_step *steps, int count) {
    static void (*const stages[])(const frame *, group *, mv_oct_step) = {
#define X(name, count) run_##name,
#include "apps/oct/stages.def"
#undef X
    };
    const frame f =
        open_frame(plan, index, memory->pixels, memory->tracks, memory->bands, memory->cysts, work);
    _Alignas(64) group shared;
    for (int i = 0; i < count; i++)
        stages[steps[i].stage](&f, &shared, steps[i]);
}
