/* Erosion on a GPU: one tiled pass for a small element, and otherwise a series of simple ones. */
#include "ops/common/keys.h"
#include "ops/common/long_work.h"
#include "ops/common/tiles/tile.h"
#include "ops/morphology/morphology.h"

MV_KERNEL_FILE(erode_tiled);
MV_KERNEL_FILE(erode_any);
MV_KERNEL_FILE(erode_passes);

/* Reaches of the elements that are compiled in. The cheapest costs least for each voxel of reach. */
enum { WIDEST_BALL = 6, WIDEST_CUBE = 4, CHEAPEST_CUBE = 3 };

static const char *variant_for(const int64_t reach[3], mivox_type type) {
    return mv_has_key_tile(type)
               ? mv_variant_reaching(&mv_kernels_erode_any, "", mv_max(reach[0], reach[1]), reach[2])
               : NULL;
}

static bool takes_one_pass(const mv_element *element, mivox_type type) {
    return element->chords && variant_for(element->reach, type) &&
           (element->shape != MV_CUBE || element->reach[0] <= WIDEST_CUBE);
}

bool mv_erosion_maps_output(const mv_element *element, mivox_type type) {
    /* u8 may take the path for masks. */
    return type != MIVOX_U8 && mv_has_key_tile(type) && element->shape != MV_ANY_SHAPE &&
           element->reach[0] >= 1 && element->reach[0] <= CHEAPEST_CUBE;
}

double mv_erosion_scratch(const mv_element *element, mivox_type type) {
    return takes_one_pass(element, type) ? 0 : 2 * (double)mivox_type_size(type);
}

/* Corners come narrowest first. */
static void add_corner(mv_small_element *small, mv_chord corner) {
    if (!small->width_count || corner.half_width != small->half_widths[small->width_count - 1])
        small->half_widths[small->width_count++] = corner.half_width;
    small->planes[small->width_count - 1] |= 1 << corner.dz;
    uint8_t *farthest = (uint8_t *)small->rows[small->width_count - 1] + corner.dz;
    *farthest = (uint8_t)mv_max(*farthest, corner.dy);
}

static mv_small_element small_element(const mv_element *element, const int64_t reach[3]) {
    mv_small_element small = {.rz = (int)reach[2]};
    for (int dz = 0; dz <= small.rz && element->is_box; dz++)
        add_corner(&small, (mv_chord){(int)reach[1], dz, (int)reach[0]});
    for (int64_t i = element->chord_count - 1; i >= 0 && !element->is_box; i--)
        if (element->chords[i].dz >= 0)
            add_corner(&small, element->chords[i]);
    return small;
}

static void launch_tiled(mv_scope *scope, const mv_erosion *erosion, const int64_t reach[3], mv_mem *levels) {
    const mivox_type type = erosion->in.type;
    const mv_border border = erosion->element->border;
    const int radius = (int)reach[0], lanes = mv_key_lanes(type);
    const int form = erosion->element->shape;
    const mv_task *task = erosion->task ? erosion->task : &(mv_task){0};
    const mv_arg in = MV_MEM(erosion->in.mem), out = MV_MEM(erosion->out.mem);
    const uint32_t outside = (uint32_t)mv_voxel_bits(type, border.value),
                   flip = (uint32_t)mv_key_flip(type, erosion->dilates);
    mv_frame frame = mv_frame_of(&erosion->in, &erosion->out, erosion->shift, border.rule);
    if (form != MV_ANY_SHAPE && radius >= 1 && radius <= (form == MV_CUBE ? WIDEST_CUBE : WIDEST_BALL)) {
        const mv_tiled_kernel tiled =
            mv_tiled_kernel_get(scope, &mv_kernels_erode_tiled, "erode", mv_is_mapped(task),
                                "T=%s SHAPE=%d HALO=%d", mv_key_variant(type), form, radius);
        const mv_grid grid = mv_tile_grid(scope, &frame, tiled.shape, lanes, 2 * radius);
        mv_launch(tiled.kernel, grid, in, out, MV_VALUE(frame), MV_VALUE(outside), MV_VALUE(flip),
                  MV_MEM(levels), MV_VALUE(task->maps));
        return;
    }
    const char *variant = variant_for(reach, type);
    const int halo = mv_variant_number(variant, " HALO="), halo_z = mv_variant_number(variant, " HALO_Z=");
    const mv_small_element small = small_element(erosion->element, reach);
    const mv_tiled_kernel tiled =
        mv_tiled_kernel_get(scope, &mv_kernels_erode_any, "erode", mv_is_mapped(task),
                            "T=%s HALO=%d HALO_Z=%d", mv_key_variant(type), halo, halo_z);
    const mv_grid grid = mv_tile_grid(scope, &frame, tiled.shape, lanes, halo_z + small.rz);
    mv_launch(tiled.kernel, grid, in, out, MV_VALUE(frame), MV_VALUE(small), MV_VALUE(outside),
              MV_VALUE(flip), MV_MEM(levels));
}

/* All passes but the last cover every input plane, and take turns with two buffers. */
typedef struct passes {
    mv_scope *scope;
    const mv_erosion *erosion;
    mv_mem *levels, *chords, *buffers[2], *earlier;
} passes;

static mv_volume next_buffer(passes *all) {
    mv_volume next = all->erosion->in;
    next.mem = all->buffers[all->earlier == all->buffers[0]];
    return next;
}

static void launch_pass(passes *all, mv_erosion_pass pass, bool is_last) {
    const mv_erosion *erosion = all->erosion;
    const mv_element *element = erosion->element;
    const mivox_type type = erosion->in.type;
    const mv_volume out = is_last ? erosion->out : next_buffer(all);
    const mv_frame frame = mv_frame_of(&erosion->in, &out, is_last ? erosion->shift : 0,
                                       is_last ? element->border.rule : MV_BORDER_NEAREST);
    const uint64_t outside = mv_voxel_bits(type, element->border.value),
                   flip = mv_key_flip(type, erosion->dilates);
    pass.rx = (int)element->reach[0];
    pass.ry = (int)element->reach[1];
    pass.rz = (int)element->reach[2];
    mv_launch(mv_kernel_get(all->scope, &mv_kernels_erode_passes, "erode_pass", "T=%s", mv_key_variant(type)),
              mv_grid_3d(out.nx, mv_ceil_div(out.ny, 4), out.nz), MV_MEM(erosion->in.mem),
              MV_MEM(all->earlier), MV_MEM(out.mem), MV_VALUE(frame), MV_VALUE(pass), MV_MEM(all->chords),
              MV_VALUE(outside), MV_VALUE(flip), MV_MEM(all->levels));
    all->earlier = out.mem;
}

static void launch_box(passes *all, const int64_t reach[3], bool is_last) {
    mv_erosion part = *all->erosion;
    part.in.mem = all->earlier;
    if (!is_last)
        part = (mv_erosion){part.element, part.dilates, part.in, .out = next_buffer(all)};
    launch_tiled(all->scope, &part, reach, all->levels);
    all->earlier = part.out.mem;
}

/* Boxes applied in turn add their reaches. Beyond a few, three windows side by side make one three times
 * as long. */
static void erode_box(passes *all) {
    const mv_element *element = all->erosion->element;
    const int64_t *reach = element->reach;
    int64_t done[3] = {0};
    all->earlier = all->erosion->in.mem;
    if (mv_has_key_tile(all->erosion->in.type) && element->shape == MV_CUBE) {
        for (const int64_t goal = reach[0] <= 5 * CHEAPEST_CUBE ? reach[0] : 2 * CHEAPEST_CUBE;
             done[0] < goal;) {
            const int64_t step = mv_min(goal - done[0], CHEAPEST_CUBE);
            done[2] = done[1] = done[0] += step;
            launch_box(all, (int64_t[]){step, step, step}, done[0] == reach[0]);
        }
        if (done[0] == reach[0])
            return;
    } else if (mv_has_key_tile(all->erosion->in.type)) {
        for (int axis = 0; axis < 3; axis++)
            done[axis] = mv_min(reach[axis], MV_TILED_BOX_REACH);
        launch_box(all, done, false);
    }
    for (bool finished = false; !finished;) {
        const int axis = done[0] < reach[0] ? 0 : done[1] < reach[1] ? 1 : 2;
        const int64_t stride = mv_min(2 * done[axis] + 1, reach[axis] - done[axis]);
        done[axis] += stride;
        finished = memcmp(done, reach, sizeof done) == 0;
        launch_pass(all,
                    (mv_erosion_pass){.axis = axis, .stride = (int)mv_max(stride, 1), .count = stride > 0},
                    finished);
    }
}

/* Starts with the rows of the widest chords, and widens the result before the next widest join. */
static mivox_status erode_ball(passes *all, const mv_task *task) {
    double queued_ms = 0;
    const mv_element *element = all->erosion->element;
    const mv_chord *chords = element->chords;
    all->chords = mv_scope_copy(all->scope, chords, (size_t)element->chord_count * sizeof *chords).mem;
    for (int first = 0, half = chords->half_width, next; half > 0 || first == 0; half = next) {
        int end = first;
        next = first < element->chord_count ? chords[first].half_width : 0;
        while (end < element->chord_count && chords[end].half_width == next)
            end++;
        launch_pass(all,
                    (mv_erosion_pass){
                        .stride = 1, .count = half - next, .first_chord = first, .chord_count = end - first},
                    next == 0);
        MV_TRY(mv_keep_pace(
            task, (double)(end - first + 3) / (double)(element->chord_count + 3 * element->reach[0]),
            &queued_ms));
        first = end;
    }
    return MIVOX_OK;
}

mivox_status mv_erode_on_device(const mv_task *task, const mv_erosion *erosion, mv_mem *levels) {
    mv_scope *scope = task->scope;
    if (takes_one_pass(erosion->element, erosion->in.type)) {
        launch_tiled(scope, erosion, erosion->element->reach, levels);
        return MIVOX_OK;
    }
    const int mark = mv_scope_mark(scope);
    passes all = {.scope = scope, .erosion = erosion, .levels = levels};
    for (int i = 0; i < 2; i++)
        all.buffers[i] = mv_scope_alloc(scope, mv_volume_bytes(&erosion->in)).mem;
    mivox_status status = MIVOX_OK;
    if (erosion->element->is_box)
        erode_box(&all);
    else
        status = erode_ball(&all, task);
    mv_scope_rewind(scope, mark);
    return status;
}
