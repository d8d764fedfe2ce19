#include "ops/parts/parts.h"

#include "ops/common/bits/bits.h"
#include "ops/common/convert.h"

MV_KERNEL_FILE(part_runs);
MV_KERNEL_FILE(part_sets);

enum { HOOK, UNITE, LIST };

const char *const mv_connectivities[] = {"6", "18", "26", NULL};

static mv_kernel of_runs(const mv_parts *parts, const char *name) {
    return mv_kernel_get(parts->scope, &mv_kernels_part_runs, name, "T=u%d",
                         8 * (int)mivox_type_size(parts->type));
}

static mv_kernel of_sets(const mv_parts *parts, const char *name) {
    return mv_kernel_get(parts->scope, &mv_kernels_part_sets, name, NULL);
}

mivox_status mv_plan_parts(mv_stage *stage) {
    stage->scratch = 4 * sizeof(u32) + 2 * mv_bit_rows_cost(&stage->in.geometry); /* if each voxel is a run */
    stage->tables = (size_t)6 * 65536 * sizeof(u32);
    stage->consumes = MV_SPACE;
    stage->cost = 1.5;
    return mv_limit_voxels(&stage->in.geometry, 31);
}

static void meet_runs(const mv_parts *parts, int mode, mv_array pairs) {
    mv_launch(of_sets(parts, "meet_runs"), mv_items(parts->shape.words), MV_ARRAY(parts->starts),
              MV_ARRAY(parts->before), MV_ARRAY(parts->values), MV_ARRAY(parts->roots), MV_ARRAY(pairs),
              MV_I32(mode), MV_VALUE(parts->shape));
}

mv_parts mv_find_parts(mv_scope *scope, const mv_volume *labels, mv_part_rules rules) {
    const mv_volume in =
        mv_converted(scope, labels, mv_type_is_float(labels->type) ? MIVOX_I32 : labels->type);
    const int64_t pitch = mv_ceil_div(in.nx, 32), words = pitch * in.ny * in.nz;
    const int flat_axis = rules.by_slice || in.nz == 1 ? 2 : in.nx == 1 ? 0 : in.ny == 1 ? 1 : -1;
    mv_parts parts = {
        scope,
        {(int)in.nx, (int)in.ny, (int)in.nz, (int)pitch, (u32)words, rules.reach, flat_axis, rules.with_zero},
        in.type,
        .starts = mv_words(scope, words),
        .before = mv_words(scope, words + 1)};
    mv_launch(of_runs(&parts, "find_starts"), mv_items(words), MV_VOXELS(in), MV_ARRAY(parts.starts),
              MV_ARRAY(parts.before), MV_VALUE(parts.shape));
    mv_scan(scope, parts.before, words + 1);
    parts.runs = mv_word_at(scope, parts.before, words);
    parts.values = mv_words(scope, parts.runs);
    parts.roots = mv_words(scope, parts.runs);
    parts.sizes = mv_filled_words(scope, parts.runs, 0);
    mv_launch(of_runs(&parts, "list_runs"), mv_items(words), MV_VOXELS(in), MV_ARRAY(parts.starts),
              MV_ARRAY(parts.before), MV_ARRAY(parts.values), MV_ARRAY(parts.roots), MV_VALUE(parts.shape));
    /* The CPU takes the rows in order, so its trees stay flat without hooks. */
    for (int mode = scope->device ? HOOK : UNITE; mode <= UNITE; mode++) {
        meet_runs(&parts, mode, (mv_array){0});
        mv_launch(of_sets(&parts, "flatten_runs"), mv_items(words), MV_ARRAY(parts.starts),
                  MV_ARRAY(parts.before), MV_ARRAY(parts.values), MV_ARRAY(parts.roots),
                  MV_ARRAY(mode == UNITE ? parts.sizes : (mv_array){0}), MV_VALUE(parts.shape));
    }
    return parts;
}

void mv_drop_small_parts(const mv_parts *parts, u32 least_voxels) {
    mv_launch(of_sets(parts, "drop_small_parts"), mv_items(parts->runs), MV_ARRAY(parts->values),
              MV_ARRAY(parts->roots), MV_ARRAY(parts->sizes), MV_U32(least_voxels), MV_U32(parts->runs));
}

/* For each run, the parts that start before it; and then their count. */
static mv_array count_parts(const mv_parts *parts) {
    const mv_array before = mv_words(parts->scope, (int64_t)parts->runs + 1);
    mv_launch(of_sets(parts, "flag_roots"), mv_items((int64_t)parts->runs + 1), MV_ARRAY(parts->sizes),
              MV_ARRAY(before), MV_U32(parts->runs));
    mv_scan(parts->scope, before, (int64_t)parts->runs + 1);
    return before;
}

void mv_keep_largest_parts(const mv_parts *parts) {
    mv_scope *scope = parts->scope;
    const int mark = mv_scope_mark(scope), bytes = (int)mivox_type_size(parts->type);
    const int64_t labels = bytes < 4 ? 1U << 8 * bytes : mv_word_at(scope, count_parts(parts), parts->runs),
                  capacity = labels + labels / 3 + 1;
    mv_scope_rewind(scope, mark);
    const mv_array table = mv_filled_words(scope, 3 * capacity, 0);
    for (int round = 0; round < 3; round++)
        mv_launch(of_sets(parts, "rank_parts"), mv_items(parts->runs), MV_ARRAY(parts->values),
                  MV_ARRAY(parts->sizes), MV_ARRAY(table), MV_U32(capacity), MV_I32(round),
                  MV_U32(parts->runs));
    mv_drop_small_parts(parts, 1);
}

static void follow_roots(const mv_parts *parts, mv_array entries, u32 added, bool of_zero) {
    mv_launch(of_sets(parts, "follow_roots"), mv_items(parts->runs), MV_ARRAY(parts->values),
              MV_ARRAY(parts->roots), MV_ARRAY(entries), MV_U32(added), MV_I32(of_zero), MV_U32(parts->runs));
}

void mv_number_parts(mv_parts *parts) {
    follow_roots(parts, count_parts(parts), 1, false);
    parts->type = MIVOX_U32;
}

void mv_fill_background(const mv_parts *parts, mv_array entries) {
    follow_roots(parts, entries, 0, true);
}

mv_array mv_list_contacts(const mv_parts *parts, u32 *count) {
    mv_array pairs = {0};
    *count = 0;
    if (parts->runs > UINT32_MAX / 16)
        mv_scope_note(parts->scope, mv_fail(MIVOX_ERROR_DATA, "the image is too ragged for a label map"));
    for (int round = 0; round < 2; round++) { /* the first has no room, and only counts */
        pairs = mv_words(parts->scope, 2 * (int64_t)*count + 2);
        mv_put(parts->scope, pairs, 0, (u32[]){0, *count}, 2 * sizeof(u32));
        meet_runs(parts, LIST, pairs);
        *count = mv_word_at(parts->scope, pairs, 0);
    }
    return pairs;
}

mivox_status mv_paint_parts(const mv_parts *parts, const mv_volume *out) {
    mv_scope *scope = parts->scope;
    const mv_volume painted = out->type == parts->type ? *out : mv_volume_like(scope, *out, parts->type);
    const int log_span = scope->device ? 2 : 5;
    mv_launch(of_runs(parts, "paint_runs"), mv_items((int64_t)parts->shape.words << (5 - log_span)),
              MV_ARRAY(parts->starts), MV_ARRAY(parts->before), MV_ARRAY(parts->values), MV_VOXELS(painted),
              MV_I32(log_span), MV_VALUE(parts->shape));
    if (out->type != parts->type)
        mv_convert_volume(scope, out, &painted);
    return mv_scope_status(scope);
}
