/* The multigrid levels: each merges 2x2x2 cells of the one before. */
#include <string.h>

#include "apps/fdot/body/body.h"
#include "core/matrix.h"
#include "core/numbers.h"

enum { SOLVED_DIRECTLY = 128 };

static mivox_status number_parents(mv_multigrid_level *fine, mv_multigrid_level *coarse, mv_arena *arena,
                                   mv_arena *scratch) {
    *coarse = (mv_multigrid_level){0};
    for (int axis = 0; axis < 3; axis++)
        coarse->size[axis] = (fine->size[axis] + 1) / 2;
    const i64 total = coarse->size[0] * coarse->size[1] * coarse->size[2];
    i32 *numbers;
    MV_TAKE(scratch, numbers, total);
    i64 at[3], used = 0;
    enum { RED = -1, BLACK = -2 };
    for (i32 i = 0; i < fine->count; i++) {
        mv_voxel_indices(fine->size, fine->voxel[i], at);
        for (int axis = 0; axis < 3; axis++)
            at[axis] /= 2;
        const i32 voxel = fine->cells[i].parent = (i32)mv_voxel_number(coarse->size, at);
        used += !numbers[voxel];
        numbers[voxel] = (at[0] + at[1] + at[2]) % 2 ? BLACK : RED;
    }
    MV_TAKE(arena, coarse->voxel, used);
    for (int colour = RED; colour >= BLACK; colour--) {
        coarse->reds = coarse->count;
        for (i32 voxel = 0; voxel < total; voxel++)
            if (numbers[voxel] == colour) {
                numbers[voxel] = coarse->count;
                coarse->voxel[coarse->count++] = voxel;
            }
    }
    for (i32 i = 0; i < fine->count; i++)
        fine->cells[i].parent = numbers[fine->cells[i].parent];
    return MIVOX_OK;
}

/* Losses add up. Links add up too, and are halved because they are twice as long. */
static mivox_status merge(const mv_multigrid_level *fine, mv_multigrid_level *coarse, mv_arena *arena) {
    MV_TAKE(arena, coarse->cells, coarse->count);
    MV_TAKE(arena, coarse->children, 4 * (i64)coarse->count);
    memset(coarse->children, 0xFF, 4 * (size_t)coarse->count * sizeof *coarse->children);
    for (i32 i = 0; i < coarse->count; i++)
        for (int face = 0; face < 6; face++)
            coarse->cells[i].next[face] = i;
    for (i32 i = 0; i < fine->count; i++) {
        const mv_cell *child = &fine->cells[i];
        mv_cell *parent = &coarse->cells[child->parent];
        parent->loss += child->loss;
        for (int face = 0; face < 6; face++) {
            const i32 other = fine->cells[child->next[face]].parent;
            if (other != child->parent) {
                parent->next[face] = other;
                parent->link[face] += child->link[face] / 2;
            }
        }
        if (i < fine->reds) {
            i32 *place = &coarse->children[4 * (i64)child->parent];
            while (*place >= 0)
                place++;
            *place = i;
        }
    }
    for (mv_cell *cell = coarse->cells; cell < coarse->cells + coarse->count; cell++) {
        double diagonal = cell->loss;
        for (int face = 0; face < 6; face++)
            diagonal += cell->link[face];
        cell->inverse = (f32)(1 / diagonal);
    }
    return MIVOX_OK;
}

static mivox_status invert(const mv_multigrid_level *level, f32 *inverse, mv_arena *scratch) {
    const i64 n = level->count;
    double *matrix;
    MV_TAKE(scratch, matrix, n * n);
    for (i64 i = 0; i < n; i++) {
        matrix[i * n + i] = level->cells[i].loss;
        for (int face = 0; face < 6; face++) {
            matrix[i * n + i] += level->cells[i].link[face];
            matrix[i * n + level->cells[i].next[face]] -= level->cells[i].link[face];
        }
    }
    mv_invert_in_place(matrix, n);
    for (i64 i = 0; i < n * n; i++)
        inverse[i] = (f32)matrix[i];
    return MIVOX_OK;
}

static mivox_status build(mv_hierarchy *hierarchy, mv_arena *arena, mv_arena *scratch) {
    mv_multigrid_level *level = hierarchy->levels;
    for (hierarchy->count = 1; level->count > SOLVED_DIRECTLY; level++, hierarchy->count++) {
        MV_TRY(number_parents(level, level + 1, arena, scratch));
        MV_TRY(merge(level, level + 1, arena));
    }
    MV_TAKE(arena, hierarchy->inverse, (i64)level->count * level->count);
    return invert(level, hierarchy->inverse, scratch);
}

mivox_status mv_hierarchy_build(mv_hierarchy *hierarchy, mv_arena *arena) {
    mv_arena scratch = {0};
    const mivox_status status = build(hierarchy, arena, &scratch);
    mv_arena_clear(&scratch);
    return status;
}
