#include "ops/common/tiles/tile.h"

#include <stdarg.h>
#include <string.h>

#include "core/text.h"
#include "ops/common/convert.h"

enum { MOST_WAVES = 8, START_SIZE = 64 };

static bool fits(const mv_scope *scope, const char *variant) {
    return !strstr(variant, " LOCAL_KB=") || (size_t)mv_variant_number(variant, " LOCAL_KB=") << 10 <=
                                                 mv_device_about(scope->device)->local_memory;
}

mv_tiled_kernel mv_tiled_kernel_get(mv_scope *scope, const mv_kernel_file *file, const char *name,
                                    bool is_mapped, const char *start, ...) {
    char spelled[START_SIZE];
    va_list arguments;
    va_start(arguments, start);
    mv_vformat(spelled, sizeof spelled, start, arguments);
    va_end(arguments);
    const size_t length = strlen(spelled);
    for (const char *const *each = file->variants; *each; each++) {
        const char *variant = *each;
        if (strncmp(variant, spelled, length) == 0 && variant[length] == ' ' &&
            mv_variant_number(variant, " MAPPED=") == is_mapped && fits(scope, variant))
            return (mv_tiled_kernel){
                mv_kernel_get(scope, file, name, "%s", variant),
                {mv_variant_number(variant, " TILE_X="), mv_variant_number(variant, " TILE_Y="),
                 mv_variant_number(variant, " ROWS="), mv_variant_number(variant, " RESIDENT=")}};
    }
    mv_scope_note(scope, mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s has no variant '%s'", file->name, spelled));
    return (mv_tiled_kernel){{.scope = scope}, {1, 1, 1, 1}};
}

const char *mv_variant_reaching(const mv_kernel_file *file, const char *start, int64_t reach,
                                int64_t reach_z) {
    const size_t length = strlen(start);
    const char *const *each = file->variants;
    while (*each && (strncmp(*each, start, length) != 0 || mv_variant_number(*each, " HALO=") < reach ||
                     mv_variant_number(*each, " HALO_Z=") < reach_z))
        each++;
    return *each;
}

mv_frame mv_frame_of(const mv_volume *in, const mv_volume *out, int64_t shift, int border) {
    return (mv_frame){(int)in->nx, (int)in->ny, (int)in->nz, (int)out->nz,
                      (int)shift,  1,           border,      (int)mivox_type_size(in->type)};
}

/* More cuts along z fill the device better, and each costs a halo. Tries the most that fit in each
 * number of waves, and takes those that end soonest. */
mv_grid mv_tile_grid(const mv_scope *scope, mv_frame *frame, mv_tile_shape shape, int lanes, int halo) {
    const int64_t across = mv_ceil_div(frame->nx, shape.width), down = mv_ceil_div(frame->ny, shape.height);
    const int64_t places = (int64_t)mv_device_about(scope->device)->units * shape.resident;
    const int64_t planes = mv_ceil_div(frame->out_nz, lanes);
    int64_t soonest = INT64_MAX;
    for (int64_t waves = 1, depth = 0; waves <= MOST_WAVES && depth != 1; waves++) {
        depth = mv_ceil_div(planes, mv_max(waves * places / (across * down), waves));
        const int64_t time =
            mv_ceil_div(across * down * mv_ceil_div(planes, depth), places) * (depth + halo + 2);
        if (time < soonest) {
            soonest = time;
            frame->depth = (int)depth;
        }
    }
    return (mv_grid){{across, down, mv_ceil_div(planes, frame->depth)},
                     {shape.width * shape.height / shape.rows, 1, 1}};
}

mv_volume mv_tiled_input(mv_scope *scope, const mv_volume *volume) {
    const mivox_type type = volume->type;
    const bool tuned = type == MIVOX_U8 || type == MIVOX_I16 || type == MIVOX_U16;
    return mv_converted(scope, volume, tuned ? type : MIVOX_F32);
}

void mv_stage_limit_planes(mv_stage *stage) {
    if (stage->in.geometry.size[0] * stage->in.geometry.size[1] > (int64_t)1 << 30)
        mv_stage_refuse_devices(stage, "a slice has more than 2^30 voxels");
}
