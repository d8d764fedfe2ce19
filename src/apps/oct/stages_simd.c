#include "apps/oct/search.h"
#include "device/cpu_dialect.h"

#include "apps/oct/stages/all.inc"

void MV_SIMD(mv_oct_run_steps)(const mv_oct_plan *plan, const mv_oct_memory *memory, i32 *work, int index,
                               const mv_oct_step *steps, int count) {
    const frame f =
        open_frame(plan, index, memory->pixels, memory->tracks, memory->bands, memory->cysts, work);
    _Alignas(64) group shared;
    for (const mv_oct_step *step = steps; step < steps + count; step++)
        switch (step->stage) {
#define X(name, count)                                                                                       \
    case MV_STAGE_##name:                                                                                    \
        for (int item = 0; item < step->items; item++)                                                       \
            stage_##name(f, &shared, item, step->argument);                                                  \
        break;
#include "apps/oct/stages.def"
#undef X
        }
}
