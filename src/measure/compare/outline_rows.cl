// variants: T=u8|u16|u32
#include "device/atomics.inc"
#include "measure/compare/outlines.h"

/* A bit for each voxel where a run starts in this map or the other, and one for each of this map's surface.
 */
PLAIN_KERNEL(mark_surface, 256)
(GLOBAL const T *RESTRICT in, GLOBAL const T *RESTRICT other, GLOBAL u32 *RESTRICT starts,
 GLOBAL u32 *RESTRICT surface, mv_outline_shape shape) {
    FOR_ITEMS (word, (i64)shape.pitch * shape.ny * shape.nz) {
        const u32 row = (u32)word / (u32)shape.pitch;
        const int x = 32 * (int)((u32)word - row * (u32)shape.pitch), length = min(shape.nx - x, 32),
                  z = (int)(row / (u32)shape.ny), y = (int)row - z * shape.ny;
        const bool on_face = y == 0 || y == shape.ny - 1 || (shape.nz > 1 && (z == 0 || z == shape.nz - 1));
        const i64 along_y = on_face ? 0 : shape.nx, along_z = shape.nz > 1 ? along_y * shape.ny : 0;
        GLOBAL const T *own = in + (i64)row * shape.nx + x, *beside = other + (i64)row * shape.nx + x;
        u32 steps = 0, changes = 0, crossed = 0, set = 0;
#define MARK(i, before)                                                                                      \
    steps |= (u32)(own[i] != own[before]) << (i);                                                            \
    changes |= (u32)(beside[i] != beside[before]) << (i);                                                    \
    set |= (u32)(own[i] != 0) << (i);                                                                        \
    crossed |= (u32)((T)((own[i] ^ own[(i)-along_y]) | (own[i] ^ own[(i) + along_y]) |                       \
                         (own[i] ^ own[(i)-along_z]) | (own[i] ^ own[(i) + along_z])) != 0)                  \
               << (i)
        if (length == 32 && word) {
            T any = 0;
            for (int i = 0; i < 32; i++)
                any |= own[i];
            for (int i = 0; i < 32 && any; i++) {
                MARK(i, i - 1);
            }
            steps |= own[0] != own[-1];
        } else {
            for (int i = 0; i < length; i++) {
                MARK(i, x + i ? i - 1 : 0);
            }
        }
        const u32 is_last = x + length == shape.nx || own[length] != own[length - 1];
        steps |= !x;
        starts[word] = steps | changes;
        surface[word] = set & (on_face ? ~0U : crossed | steps | steps >> 1 | is_last << (length - 1));
    }
}

/* A thread for each row. */
PLAIN_KERNEL(find_boxes, 256)
(GLOBAL const T *RESTRICT in, GLOBAL const T *RESTRICT other, GLOBAL const u32 *RESTRICT starts,
 GLOBAL mv_label_box *boxes, mv_outline_shape shape) {
    FOR_ITEMS (row, (i64)shape.ny * shape.nz) {
        const u32 y = (u32)row % (u32)shape.ny, z = (u32)row / (u32)shape.ny;
        u32 bits = starts[row * shape.pitch] & ~1U, first = 0, shared = 0;
        for (int from = 0, column = 0, to; from < shape.nx; from = to) {
            while (!bits && ++column < shape.pitch)
                bits = starts[row * shape.pitch + column];
            to = bits ? 32 * column + lowest_bit(bits) : shape.nx;
            bits &= bits - 1;
            const T label = in[row * shape.nx + from];
            shared += label == other[row * shape.nx + from] ? (u32)(to - from) : 0;
            if (to < shape.nx && in[row * shape.nx + to] == label)
                continue;
            GLOBAL mv_label_box *box = boxes + label;
            if (label) {
                atomic_add(&box->voxels, (u32)to - first);
                if (shared)
                    atomic_add(&box->shared, shared);
                raise_to(box->high, (u32)to - 1), raise_to(box->high + 1, y), raise_to(box->high + 2, z);
                raise_to(box->low, ~first), raise_to(box->low + 1, ~y), raise_to(box->low + 2, ~z);
            }
            first = (u32)to;
            shared = 0;
        }
    }
}

/* A cell belongs to one row, and so to one thread. Without `points` this counts each cell's voxels. With
 * them, it lists those, and moves each cell's start on to its end. */
PLAIN_KERNEL(list_surface, 256)
(GLOBAL const T *RESTRICT in, GLOBAL const u32 *RESTRICT surface, GLOBAL const mv_label_box *RESTRICT boxes,
 GLOBAL u32 *RESTRICT cells, GLOBAL u32 *RESTRICT points, GLOBAL u32 *RESTRICT labels,
 mv_outline_shape shape) {
    FOR_ITEMS (row, (i64)shape.ny * shape.nz) {
        const u32 y = (u32)row % (u32)shape.ny, z = (u32)row / (u32)shape.ny;
        u32 last = 0, cell = 0, place = 0, number = 0;
        for (int column = 0; column < shape.pitch; column++)
            for (u32 bits = surface[row * shape.pitch + column]; bits; bits &= bits - 1) {
                const i64 at = row * shape.nx + 32 * (i64)column + lowest_bit(bits);
                if (in[at] != last) {
                    const mv_label_box box = boxes[last = in[at]];
                    if (number)
                        cells[cell] = place;
                    number = box.number;
                    cell = box.cells + (z - ~box.low[2]) * mv_box_length(box, 1) + y - ~box.low[1];
                    place = number ? cells[cell] : 0;
                }
                if (number && points) {
                    points[place] = (u32)at;
                    labels[place] = number;
                }
                place++;
            }
        if (number)
            cells[cell] = place;
    }
}
