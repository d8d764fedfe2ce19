#include "ops/common/bits/bits.h"
#include "ops/common/launch.h"
#include "ops/registry.h"

MV_KERNEL_FILE(thinning);

static const mv_param params[] = {{0}};

static mivox_status plan(mv_stage *stage) {
    stage->out.type = MIVOX_U8;
    stage->scratch = 20 * mv_bit_rows_cost(&stage->in.geometry);
    stage->cost = 8;
    const int64_t *size = stage->in.geometry.size;
    if ((size[0] / 32 + 2) * (size[1] + 2) * (size[2] + 2) > INT32_MAX / 2)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the volume has too many rows: crop it");
    return MIVOX_OK;
}

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_thinning, name, NULL);
}

static mivox_status run(const mv_task *task) {
    mv_scope *scope = task->scope;
    const mv_volume *in = &task->in;
    const int64_t columns = mv_ceil_div(in->nx, 32), pitch = columns + 1, plane = pitch * (in->ny + 2),
                  words = columns * in->ny * in->nz, padded = plane * (in->nz + 2) + 1,
                  room = columns * mv_ceil_div(in->ny, 2) * mv_ceil_div(in->nz, 2);
    const mv_arg bits = MV_ARRAY(mv_filled_words(scope, padded, 0)),
                 marks = MV_ARRAY(mv_filled_words(scope, padded, 0));
    const mv_array lists = mv_filled_words(scope, 4 + 4 * room, 0),
                   changed = mv_filled_words(scope, padded, 0);
    u32 counts[4] = {0};
    mv_launch(kernel(scope, "pack_mask"), mv_items(words), MV_VOXELS(*in), MV_I32(in->type), bits,
              MV_ARRAY(lists), MV_U32(room), MV_I32(in->nx), MV_I32(in->ny), MV_I64(words));
    mv_get(scope, counts, lists, 0, sizeof counts);
    MV_TRY(mv_scope_status(scope));
    mv_grid listed = mv_items(mv_max(mv_max(counts[0], counts[1]), mv_max(counts[2], counts[3])));
    listed.groups[1] = 4;
    const int64_t sides[3] = {in->ny > 1 ? 2 * pitch : 0, in->nx > 1, in->nz > 1 ? 2 * plane : 0};
    u32 turn = 0;
    do {
        MV_TRY(mv_check_cancelled(task->context));
        for (int side = 0; side < 6; side++) {
            turn++;
            if (!sides[side / 2])
                continue;
            mv_launch(kernel(scope, "mark_border"), listed, bits, MV_ARRAY(lists), marks, MV_ARRAY(changed),
                      MV_U32(turn), MV_U32(room), MV_I32(side % 2 ? sides[side / 2] : -sides[side / 2]),
                      MV_I32(pitch), MV_I32(plane));
            for (int parity = 0; parity < 4; parity++)
                mv_launch(kernel(scope, "remove_marked"), mv_items(counts[parity]), bits, MV_ARRAY(lists),
                          marks, MV_ARRAY(changed), MV_U32(turn), MV_U32(room), MV_I32(parity), MV_I32(pitch),
                          MV_I32(plane));
        }
    } while (mv_word_at(scope, changed, 0) + 6 > turn);
    mv_fill(scope, mv_array_of(&task->out), 0);
    mv_launch(kernel(scope, "unpack_skeleton"), listed, bits, MV_ARRAY(lists), MV_VOXELS(task->out),
              MV_U32(room), MV_I32(in->nx), MV_I32(in->ny), MV_I32(pitch));
    return mv_scope_status(scope);
}

const mv_op mv_skeleton_op = {
    .name = "skeleton",
    .summary = "Thin a mask to its centrelines",
    .details =
        "Gives u8. As Lee's thinning, it peels the six sides in turn and keeps the ends of lines, and every "
        "component, loop and cavity, with 26 neighbours in the object. It goes by voxels: resample thick "
        "slices "
        "first.",
    .example = "skeleton",
    .params = params,
    .gives = MV_GIVES_MASK,
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};
