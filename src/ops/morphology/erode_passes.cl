// variants: T=u8|u16|u32|f32|f64
/* The general path, one mv_erosion_pass a launch. A thread makes ROWS outputs, one under the other. */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/common/keys.inc"
#include "ops/morphology/chord.h"

#define ROWS 4

DEVICE void take_least(KEY *least, GLOBAL const BITS *RESTRICT voxels, const mv_frame frame, int x, int y,
                       int z, KEY flip) {
    GLOBAL const BITS *column =
        voxels + (i64)clamp(z, 0, frame.nz - 1) * (frame.nx * frame.ny) + clamp(x, 0, frame.nx - 1);
    UNROLL
    for (int row = 0; row < ROWS; row++)
        least[row] = min(least[row], key_of(column[(u32)(clamp(y + row, 0, frame.ny - 1) * frame.nx)], flip));
}

KERNEL(erode_pass, 256)
(GLOBAL const BITS *RESTRICT in, GLOBAL const BITS *RESTRICT earlier, GLOBAL BITS *RESTRICT out,
 const mv_frame frame, const mv_erosion_pass pass, GLOBAL const mv_chord *RESTRICT chords, u64 outside,
 u64 flip, GLOBAL const u32 *levels) {
    const int x = VOXEL_X, y = VOXEL_Y * ROWS, z = VOXEL_Z + frame.shift;
    if (x >= frame.nx || y >= frame.ny || (levels && MV_IS_MASK(levels)))
        return;
    KEY least[ROWS];
    UNROLL
    for (int row = 0; row < ROWS; row++)
        least[row] = ~(KEY)0;
    for (int offset = -pass.count * pass.stride; earlier && offset <= pass.count * pass.stride;
         offset += pass.stride)
        take_least(least, earlier, frame, x + (pass.axis == 0) * offset, y + (pass.axis == 1) * offset,
                   z + (pass.axis == 2) * offset, (KEY)flip);
    for (int i = pass.first_chord; i < pass.first_chord + pass.chord_count; i++)
        take_least(least, in, frame, x, y + chords[i].dy, z + chords[i].dz, (KEY)flip);
    const bool near_face = x < pass.rx || x >= frame.nx - pass.rx || z < pass.rz || z >= frame.nz - pass.rz;
    UNROLL
    for (int row = 0; row < ROWS; row++) {
        if (frame.border == MV_BORDER_CONSTANT &&
            (near_face || y + row < pass.ry || y + row >= frame.ny - pass.ry))
            least[row] = min(least[row], key_of((KEY)outside, (KEY)flip));
        if (y + row < frame.ny)
            out[((i64)VOXEL_Z * frame.ny + y + row) * frame.nx + x] = (BITS)bits_of(least[row], (KEY)flip);
    }
}
