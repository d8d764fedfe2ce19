/* Marching cubes on rows of bits, for C and for kernels.
 *
 * The lattice is the image with a layer of outside voxels around it, which closes the surface. Each of its
 * points owns the cube and the three edges that start there. An item is 32 points of a row. Counting each
 * item's vertices and triangles first gives every one its place, so that triangles share their vertices and
 * the order is the same on every device. */
#ifndef MV_SURFACE_CUBES_H
#define MV_SURFACE_CUBES_H

#include "surface/voxels.h"

#ifdef MV_KERNEL_CODE
#define MV_COUNT_BITS(bits) ((u32)popcount(bits))
#else
#define MV_COUNT_BITS(bits) ((u32)__builtin_popcount(bits))
#endif

/* Bit n of a case says that corner n, at (n & 1, n >> 1 & 1, n >> 2), is inside. Its entry is a count of
 * triangles, and then their edges, each as its first corner + 8 * its axis. */
enum { MV_CASE_BYTES = 16 };

typedef struct mv_lattice {
    int nx, ny, nz; /* of the image */
    int bit_pitch;  /* 32-bit words in a row of the image's bits */
    int pitch;      /* items in a row */
    int type;
    int halfway; /* vertices ignore the values */
    int turned;  /* the geometry is left-handed */
    f32 level;
    mv_matrix to_patient;
} mv_lattice;

typedef struct mv_item {
    i64 index;
    int column, y, z;
} mv_item;

DEVICE mv_item mv_item_at(const mv_lattice *lattice, u32 index) {
    const u32 row = index / (u32)lattice->pitch, z = row / (u32)(lattice->ny + 1);
    const mv_item item = {index, (int)(index - row * (u32)lattice->pitch),
                          (int)(row - z * (u32)(lattice->ny + 1)), (int)z};
    return item;
}

/* Which of 33 points are inside, in the four rows around an item's cubes. Gives the cubes that are cut. */
DEVICE u32 mv_read_cubes(const mv_lattice *lattice, GLOBAL const u32 *bits, mv_item item, u64 *rows) {
    for (int i = 0; i < 4; i++) {
        const int y = item.y - 1 + (i & 1), z = item.z - 1 + (i >> 1);
        rows[i] = 0;
        if ((u32)y >= (u32)lattice->ny || (u32)z >= (u32)lattice->nz)
            continue;
        const i64 word = ((i64)z * lattice->ny + y) * lattice->bit_pitch + item.column;
        rows[i] = (item.column < lattice->bit_pitch ? (u64)bits[word] << 1 : 0) |
                  (item.column ? bits[word - 1] >> 31 : 0);
    }
    const u64 any = rows[0] | rows[1] | rows[2] | rows[3], all = rows[0] & rows[1] & rows[2] & rows[3];
    return (u32)((any | any >> 1) & ~(all & all >> 1));
}

DEVICE GLOBAL const u8 *mv_case_at(GLOBAL const u8 *cases, const u64 *rows, u32 bit) {
    u32 inside = 0;
    for (int i = 0; i < 4; i++)
        inside |= (u32)(rows[i] >> bit & 3) << 2 * i;
    return cases + inside * MV_CASE_BYTES;
}

DEVICE u32 mv_lowest_bit(u32 bits) {
    return MV_COUNT_BITS(~bits & (bits - 1));
}

/* `edges` gets three words for each item: its edges along x, y and z that are cut. */
DEVICE void mv_count_cuts(const mv_lattice *lattice, mv_item item, GLOBAL const u32 *bits,
                          GLOBAL const u8 *cases, GLOBAL u32 *edges, GLOBAL u32 *vertex_counts,
                          GLOBAL u32 *triangle_counts) {
    u64 rows[4];
    u32 vertices = 0, triangles = 0;
    for (u32 cut = mv_read_cubes(lattice, bits, item, rows); cut; cut &= cut - 1)
        triangles += *mv_case_at(cases, rows, mv_lowest_bit(cut));
    for (int axis = 0; axis < 3; axis++) {
        const u32 cut = (u32)(rows[0] ^ (axis ? rows[axis] : rows[0] >> 1));
        edges[3 * item.index + axis] = cut;
        vertices += cut ? MV_COUNT_BITS(cut) : 0;
    }
    vertex_counts[item.index] = vertices;
    triangle_counts[item.index] = triangles;
}

/* How far along its edge a vertex lies. It keeps off the ends, where it would meet other vertices. */
DEVICE f32 mv_crossing(const mv_lattice *lattice, GLOBAL const u8 *bytes, int x, int y, int z, int axis) {
    const int along = axis == 0   ? x
                      : axis == 1 ? y
                                  : z,
              size = axis == 0   ? lattice->nx
                     : axis == 1 ? lattice->ny
                                 : lattice->nz;
    if (lattice->halfway || along < 0 || along + 1 == size)
        return 0.5F;
    const mv_any_voxels voxels = {bytes, lattice->type};
    const i64 index = ((i64)z * lattice->ny + y) * lattice->nx + x;
    const i64 stride = axis == 0 ? 1 : axis == 1 ? lattice->nx : (i64)lattice->nx * lattice->ny;
    const f32 own = mv_any_voxel(voxels, index),
              share = (lattice->level - own) / (mv_any_voxel(voxels, index + stride) - own);
    const f32 margin = 1.0F / 512;
    return share > 1 - margin ? 1 - margin : share >= margin ? share : share < margin ? margin : 0.5F;
}

DEVICE void mv_place_vertices(const mv_lattice *lattice, mv_item item, GLOBAL const u8 *voxels,
                              GLOBAL const u32 *edges, GLOBAL f32 *out) {
    for (int axis = 0; axis < 3; axis++)
        for (u32 cut = edges[3 * item.index + axis]; cut; cut &= cut - 1) {
            const int x = 32 * item.column + (int)mv_lowest_bit(cut) - 1, y = item.y - 1, z = item.z - 1;
            const f32 share = mv_crossing(lattice, voxels, x, y, z, axis);
            for (int i = 0; i < 3; i++)
                *out++ = mv_mapped(&lattice->to_patient, i, (f32)x + (axis == 0 ? share : 0),
                                   (f32)y + (axis == 1 ? share : 0), (f32)z + (axis == 2 ? share : 0));
        }
}

DEVICE void mv_join_vertices(const mv_lattice *lattice, mv_item item, GLOBAL const u32 *bits,
                             GLOBAL const u8 *cases, GLOBAL const u32 *edges,
                             GLOBAL const u32 *vertices_before, GLOBAL u32 *out) {
    u64 rows[4];
    for (u32 cut = mv_read_cubes(lattice, bits, item, rows); cut; cut &= cut - 1) {
        const u32 bit = mv_lowest_bit(cut);
        GLOBAL const u8 *entry = mv_case_at(cases, rows, bit);
        const int corners = 3 * entry[0];
        for (int i = 0; i < corners; i++) {
            const u32 edge = entry[lattice->turned ? corners - i : 1 + i], x = bit + (edge & 1),
                      axis = edge >> 3;
            const i64 owner =
                item.index + (x >> 5) +
                (i64)((edge >> 1 & 1) + (edge >> 2 & 1) * (u32)(lattice->ny + 1)) * lattice->pitch;
            u32 vertex =
                vertices_before[owner] + MV_COUNT_BITS(edges[3 * owner + axis] & ((1U << (x & 31)) - 1));
            for (u32 earlier = 0; earlier < axis; earlier++)
                vertex += MV_COUNT_BITS(edges[3 * owner + earlier]);
            *out++ = vertex;
        }
    }
}

#endif
