/* label, largest and fill-holes. */
#include "ops/label/label.h"

#include "ops/common/bits/bits.h"
#include "ops/common/pointwise.h"
#include "ops/parts/parts.h"
#include "ops/registry.h"

MV_KERNEL_FILE(label);

enum { CONNECTIVITY, PER_LABEL, SLICES };

static const mv_param params[] = {MV_CONNECTIVITY_PARAM, MV_PER_LABEL_PARAM, {0}};
static const mv_param hole_params[] = {
    MV_CONNECTIVITY_PARAM,
    MV_PER_LABEL_PARAM,
    [SLICES] = {"slices", MV_PARAM_FLAG, "1 to fill each plane along z on its own", .fallback = "0"},
    {0},
};

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_label, name, "HOOKS=0");
}

static mivox_status components_on_device(mv_scope *scope, mv_mask in, const mv_volume *out,
                                         mv_run_shape shape, u32 *count) {
    const int mark = mv_scope_mark(scope);
    const mv_bit_rows rows = mv_pack_rows_on_device(scope, in, shape.goal == MV_FILL_HOLES);
    shape.pitch = (int)rows.pitch;
    const int64_t words = rows.pitch * out->ny * out->nz, most_runs = (out->nx + 1) / 2 * out->ny * out->nz;
    const size_t word_bytes = (size_t)(words + 1) * 4, run_bytes = (size_t)(most_runs + 1) * 4;
    mv_mem *runs = mv_scope_alloc(scope, word_bytes).mem, *roots = mv_scope_alloc(scope, word_bytes).mem;
    const mv_arg bits = MV_MEM(rows.mem), parents = MV_MEM(mv_scope_alloc(scope, run_bytes).mem),
                 about = MV_VALUE(shape);
    const mv_arg sizes = MV_MEM(shape.goal == MV_KEEP_LARGEST ? mv_scope_alloc(scope, run_bytes).mem : NULL);
    const mv_grid grid = mv_grid_1d(words + 1, 256);

    mv_launch(kernel(scope, "count_runs"), grid, bits, MV_MEM(runs), about);
    mv_scan_on_device(scope, runs, words + 1);
    mv_launch(kernel(scope, "start_sets"), grid, MV_MEM(runs), parents, sizes, about);
    const mv_grid resident =
        mv_grid_1d(mv_min(most_runs, (int64_t)2048 * mv_device_about(scope->device)->units), 256);
    for (int hooks = 1; hooks >= 0; hooks--) {
        mv_launch(mv_kernel_get(scope, &mv_kernels_label, "unite", "HOOKS=%d", hooks), grid, bits,
                  MV_MEM(runs), parents, about);
        mv_launch(kernel(scope, "flatten"), resident, MV_MEM(runs), parents, about);
    }
    if (shape.goal == MV_KEEP_LARGEST) {
        mv_mem_fill(roots, 0, 0, 8);
        mv_launch(kernel(scope, "add_sizes"), grid, bits, MV_MEM(runs), parents, sizes, about);
        for (int round = 0; round < 2; round++)
            mv_launch(kernel(scope, "find_largest"), grid, MV_MEM(runs), sizes, MV_MEM(roots), MV_I32(round),
                      about);
    }
    if (shape.goal == MV_NUMBER_COMPONENTS) {
        mv_launch(kernel(scope, "count_roots"), grid, MV_MEM(runs), parents, MV_MEM(roots), about);
        mv_scan_on_device(scope, roots, words + 1);
        mv_launch(kernel(scope, "number_roots"), grid, MV_MEM(runs), parents, MV_MEM(roots), about);
        mv_launch(kernel(scope, "paint_numbers"), mv_grid_1d(words, 256), bits, MV_MEM(runs), parents,
                  MV_MEM(out->mem), about);
        if (count)
            mv_download(count, roots, word_bytes - sizeof *count, sizeof *count);
    } else {
        mv_mem *kept = mv_scope_alloc(scope, word_bytes).mem;
        mv_launch(kernel(scope, "keep_runs"), grid, bits, MV_MEM(runs), parents, MV_MEM(roots), MV_MEM(kept),
                  about);
        mv_launch(kernel(scope, "paint_mask"), mv_grid_unpack(out), MV_MEM(kept), MV_MEM(out->mem), about);
    }
    mv_scope_rewind(scope, mark);
    return mv_scope_status(scope);
}

mivox_status mv_components(mv_scope *scope, mv_mask in, const mv_volume *out, int goal, int connectivity,
                           bool by_slice, u32 *count) {
    const mv_run_shape shape = {.nx = (int)out->nx,
                                .ny = (int)out->ny,
                                .nz = (int)out->nz,
                                .goal = goal,
                                .reach = 1 + (connectivity > 6) + (connectivity > 18),
                                .by_slice = by_slice};
    return scope->device ? components_on_device(scope, in, out, shape, count)
                         : MV_SIMD_PICK(mv_components_on_cpu)(scope->context, in, out, shape, count);
}

static int goal_of(const mv_stage *stage) {
    return stage->op == &mv_label_op     ? MV_NUMBER_COMPONENTS
           : stage->op == &mv_largest_op ? MV_KEEP_LARGEST
                                         : MV_FILL_HOLES;
}

static mivox_status run_per_label(const mv_task *task) {
    const mv_value *args = task->stage->args;
    const int goal = goal_of(task->stage);
    const bool fills = goal == MV_FILL_HOLES;
    mv_parts parts = mv_find_parts(
        task->scope, &task->in,
        (mv_part_rules){1 + (int)args[CONNECTIVITY].integer, fills && args[SLICES].integer, fills});
    if (fills)
        mv_fill_holes_of_labels(&parts);
    else if (goal == MV_KEEP_LARGEST)
        mv_keep_largest_parts(&parts);
    else
        mv_number_parts(&parts);
    return mv_paint_parts(&parts, &task->out);
}

static mivox_status plan(mv_stage *stage) {
    const int goal = goal_of(stage);
    if (stage->args[PER_LABEL].integer) {
        stage->out.type = goal == MV_NUMBER_COMPONENTS ? MIVOX_U32 : stage->in.type;
        stage->gives = goal == MV_NUMBER_COMPONENTS ? MV_GIVES_LABELS : MV_GIVES_OWN_VOXELS;
        return mv_plan_parts(stage);
    }
    const double run_bytes = 2 + 2 / (double)stage->in.geometry.size[0];
    stage->out.type = goal == MV_NUMBER_COMPONENTS ? MIVOX_U32 : MIVOX_U8;
    stage->scratch =
        5 * mv_bit_rows_cost(&stage->in.geometry) + (goal == MV_KEEP_LARGEST ? 2 : 1) * run_bytes;
    stage->cost = 1.2;
    stage->fusion.maps_input = true;
    mv_stage_counts_in_32_bits(stage);
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    static const int neighbours[] = {6, 18, 26};
    const mv_stage *stage = task->stage;
    const int goal = goal_of(stage);
    if (stage->args[PER_LABEL].integer)
        return run_per_label(task);
    const bool by_slice = task->in.nz == 1 || (goal == MV_FILL_HOLES && stage->args[SLICES].integer);
    mv_volume in = task->in, out = task->out;
    mv_mask mask = mv_mask_of(task);
    mask.volume = &in;
    if (!by_slice &&
        (in.nx == 1 || in.ny == 1)) { /* one sagittal or coronal slice has the same voxels in 2D */
        out.nx = in.nx = in.nx * in.ny;
        out.ny = in.ny = in.nz;
        out.nz = in.nz = 1;
    }
    return mv_components(task->scope, mask, &out, goal, neighbours[stage->args[CONNECTIVITY].integer],
                         by_slice || in.nz == 1, NULL);
}

const mv_op mv_label_op = {
    .name = "label",
    .summary = "Number the connected components of a mask",
    .details = "scipy.ndimage.label of the voxels that are not zero. Gives u32: 0 outside, and components "
               "numbered from 1 in the order of their first voxels. In a 2D image, connectivity 6 means 4 "
               "neighbours and the others mean 8. With per-label, only equal voxels join, as in "
               "skimage.measure.label.",
    .example = "label:connectivity=26",
    .params = params,
    .gives = MV_GIVES_LABELS,
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};

const mv_op mv_largest_op = {
    .name = "largest",
    .summary = "Keep the largest connected component of a mask",
    .details =
        "Gives u8: 1 in the component of non-zero voxels that has the most, or the first of several as "
        "large. An empty mask stays empty. With per-label, each label keeps its largest part, and the type "
        "is kept.",
    .example = "largest",
    .params = params,
    .gives = MV_GIVES_MASK,
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};

const mv_op mv_fill_holes_op = {
    .name = "fill-holes",
    .summary = "Fill the holes in a mask",
    .details = "scipy.ndimage.binary_fill_holes. Gives u8: 0 for the zero voxels that are connected to the "
               "image's border, and 1 for all others. The connectivity is that of the zero voxels. A volume "
               "of one slice is a 2D image. With per-label, the zero voxels in each label's holes join it, "
               "or the innermost of several; other labels there stay, and the type is kept.",
    .example = "fill-holes",
    .params = hole_params,
    .gives = MV_GIVES_MASK,
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};
