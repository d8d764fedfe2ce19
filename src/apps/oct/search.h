/* Finding the boundaries of every B-scan, on the CPU or a device. */
#ifndef MV_OCT_SEARCH_H
#define MV_OCT_SEARCH_H

#include "apps/oct/plan.h"
#include "core/context.h"
#include "core/image.h"
#include "core/simd.h"

typedef enum mv_oct_stage {
#define X(name, items) MV_STAGE_##name,
#include "apps/oct/stages.def"
#undef X
} mv_oct_stage;

typedef struct mv_oct_step {
    mv_oct_stage stage;
    int items, argument;
} mv_oct_step;

typedef struct mv_oct_memory {
    const u8 *pixels;
    i32 *tracks, *bands;
    u32 *cysts;
} mv_oct_memory;

MV_SIMD_DECLARE(void, mv_oct_run_steps,
                (const mv_oct_plan *plan, const mv_oct_memory *memory, i32 *work, int index,
                 const mv_oct_step *steps, int count));

/* `um` is the spacing of A-scans, pixels and B-scans. */
mv_oct_plan mv_oct_make_plan(const i64 size[3], const double um[3], bool is_circle);

static inline size_t mv_oct_cyst_bytes(const mv_oct_plan *plan) {
    return (size_t)plan->frames * (size_t)plan->cyst_words * (size_t)plan->width * sizeof(u32);
}

/* Fills the host's tracks and the cysts' bits for a u8 image on the host, and names the device that did so.
 */
mivox_status mv_oct_find_tracks(mivox_context *context, const mv_oct_plan *plan, const mivox_image *grey,
                                i32 *tracks, u32 *cysts, char device_name[static 16]);

#endif
