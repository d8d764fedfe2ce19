/* The path for masks. Asking the host whether an image is one would stall the device, so both this
 * path and the grey one are queued, and the kernels of the wrong one return at once. */
#include "ops/common/bits/bits.h"
#include "ops/common/tiles/tile.h"
#include "ops/morphology/morphology.h"

MV_KERNEL_FILE(erode_bits);

static int64_t word_count(const mv_volume *volume) {
    return MV_ROW_WORDS(volume->nx) * volume->ny * volume->nz;
}

bool mv_bits_suit_device(const mv_element *element, mivox_type type, const int64_t size[3]) {
    return mv_bits_suit(element, type) && element->reach[0] < 32 &&
           MV_ROW_WORDS(size[0]) * size[1] * size[2] <= INT32_MAX;
}

/* `levels` is NULL for a mask that is known to hold ones. */
static void erode_packed(mv_scope *scope, const mv_erosion *erosions, int count, mv_mem *packed,
                         mv_mem *levels) {
    const mv_element *element = erosions->element;
    const mv_volume *in = &erosions->in, *out = &erosions[count - 1].out;
    mv_mem *chords =
        mv_scope_copy(scope, element->chords, (size_t)element->chord_count * sizeof(mv_chord)).mem;
    mv_mem *bits[2] = {packed, mv_scope_alloc(scope, (size_t)word_count(in) * sizeof(u32)).mem};
    for (int i = 0; i < count; i++) {
        const mv_erosion *half = &erosions[i];
        const mv_frame frame = mv_frame_of(&half->in, &half->out, half->shift, element->border.rule);
        mv_grid grid = mv_grid_1d(word_count(in) / in->nz / 4, 128);
        grid.groups[2] = half->out.nz;
        mv_launch(mv_kernel_get(scope, &mv_kernels_erode_bits, "erode_bits", NULL), grid, MV_MEM(bits[i]),
                  MV_MEM(bits[1 - i]), MV_VALUE(frame), MV_MEM(chords), MV_I32(element->chord_count),
                  MV_U32(half->dilates ? UINT32_MAX : 0), MV_MEM(levels));
    }
    mv_launch(mv_kernel_get(scope, &mv_kernels_erode_bits, "unpack", NULL), mv_grid_unpack(out),
              MV_MEM(bits[count % 2]), MV_MEM(out->mem), MV_I32(out->nx), MV_I64(mv_voxel_count(out)),
              MV_MEM(levels));
}

mv_mem *mv_try_bits(mv_scope *scope, const mv_erosion *erosions, int count) {
    const mv_volume *in = &erosions->in;
    if (!mv_bits_suit_device(erosions->element, in->type, (int64_t[]){in->nx, in->ny, in->nz}))
        return NULL;
    mv_mem *levels = mv_scope_alloc(scope, sizeof(u32)).mem;
    mv_mem *packed = mv_scope_alloc(scope, (size_t)word_count(in) * sizeof(u32)).mem;
    mv_mem_fill(levels, 0, 0, sizeof(u32));
    mv_launch(mv_kernel_get(scope, &mv_kernels_erode_bits, "pack", NULL), mv_grid_1d(word_count(in), 256),
              MV_MEM(in->mem), MV_MEM(packed), MV_I32(in->nx), MV_I64(in->ny * in->nz), MV_MEM(levels));
    erode_packed(scope, erosions, count, packed, levels);
    return levels;
}

void mv_erode_thresholded(mv_scope *scope, const mv_erosion *erosions, int count) {
    const mv_mask mask = {&erosions->in, erosions->threshold};
    erode_packed(scope, erosions, count, mv_pack_at_pitch(scope, mask, false, MV_ROW_WORDS(erosions->in.nx)),
                 NULL);
}
