#include "ops/convolve/convolve.h"

#include <math.h>

#include "ops/common/convert.h"
#include "ops/common/long_work.h"
#include "ops/common/tiles/tile.h"
#include "ops/registry.h"

MV_KERNEL_FILE(convolve);

enum { KERNEL, BORDER };
enum { WIDEST_TILED = 7, MOST_WEIGHTS = 1 << 21 };

static const mv_param params[] = {
    [KERNEL] = {"kernel", MV_PARAM_KERNEL, "the weights, as an image or a text file", .required = true},
    MV_BORDER_PARAMS,
    {0},
};

static mivox_status check_kernel(const mv_stage *stage, const mivox_geometry *kernel) {
    if (kernel->size[3] > 1)
        return mv_fail(MIVOX_ERROR_DATA, "the kernel is a series of volumes, but must be 2D or 3D");
    if (kernel->size[2] > 1 && stage->in.geometry.dimensions == 2)
        return mv_fail(MIVOX_ERROR_DATA, "the kernel is 3D and the image is 2D");
    const int64_t longest = mv_max(mv_max(kernel->size[0], kernel->size[1]), kernel->size[2]);
    if (mv_volume_voxels(kernel) > MOST_WEIGHTS || longest / 2 > MV_MAX_RADIUS)
        return mv_fail(MIVOX_ERROR_DATA, "the kernel is beyond the limit of %d weights, and %d along an axis",
                       MOST_WEIGHTS, 2 * MV_MAX_RADIUS + 1);
    return MIVOX_OK;
}

/* The side of the square or cube that the tiled kernel pads the window to, or 0 if it cannot. */
static int tiled_side(const mv_stage *stage) {
    const int64_t *size = ((const mv_weights *)stage->state)->size;
    const int64_t side = mv_max(mv_max(size[0], size[1]), mv_max(size[2], 3)) | 1;
    return side > WIDEST_TILED || stage->in.type == MIVOX_F64 ? 0 : (int)side;
}

/* Whether the tiled kernel may multiply NaN by a zero weight, and then has to mend the sum. */
static bool may_mend(const mv_stage *stage) {
    const mv_weights *window = stage->state;
    const int64_t *size = window->size, side = tiled_side(stage);
    int64_t zeros = side * side * (size[2] == 1 ? 1 : side);
    for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++)
        zeros -= (float)window->weights[i] != 0;
    return zeros > 0 && (mv_type_is_float(stage->in.type) || !isfinite((float)window->border.value));
}

static mivox_status plan(mv_stage *stage) {
    mv_weights *window = stage->state;
    mivox_image *kernel = stage->args[KERNEL].image;
    const void *given;
    MV_TRY(mv_stage_border(stage, BORDER, &window->border));
    MV_TRY(check_kernel(stage, &kernel->geometry));
    MV_TRY(mivox_image_voxels(kernel, &given));
    const int64_t count = mv_volume_voxels(&kernel->geometry);
    double *weights = mv_stage_alloc(stage, (size_t)count * sizeof *weights);
    if (!weights)
        return MIVOX_ERROR_MEMORY;
    for (int64_t i = 0; i < count; i++) { /* a convolution is a correlation with the kernel reversed */
        weights[i] = mv_voxel_load(kernel->type, given, count - 1 - i);
        if (!isfinite(weights[i]))
            return mv_fail(MIVOX_ERROR_DATA, "the kernel holds a weight that is not finite");
    }
    window->weights = weights;
    for (int axis = 0; axis < 3; axis++) {
        window->size[axis] = kernel->geometry.size[axis];
        window->before[axis] = (window->size[axis] - 1) / 2;
        stage->halo[axis] = window->size[axis] / 2;
    }
    stage->out.type = mv_float_type(stage->in.type);
    stage->scratch = stage->in.type == stage->out.type ? 0 : sizeof(float);
    stage->tables = tiled_side(stage) && tiled_side(stage) < WIDEST_TILED
                        ? 0
                        : mv_correlation_table_bytes(window, stage->out.type);
    stage->cost = 0.5 + 0.022 * (double)count;
    stage->fusion.maps_input = tiled_side(stage) && tiled_side(stage) < WIDEST_TILED && !may_mend(stage);
    stage->fusion.maps_output = tiled_side(stage) ? stage->fusion.maps_input : !mv_is_along_x(window);
    mv_stage_limit_planes(stage);
    return mv_refuse_endless(stage);
}

static mivox_status run_cpu(const mv_task *task) {
    return MV_SIMD_PICK(mv_convolve)(task);
}

static void launch_tiled(const mv_task *task, int side) {
    const mv_weights *window = task->stage->state;
    const int64_t *size = window->size, *before = window->before;
    const int planes = size[2] == 1 ? 1 : side, line = planes * side + 1;
    float cube[WIDEST_TILED * (WIDEST_TILED * WIDEST_TILED + 1)] = {0};

    for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++) {
        const int64_t x = i % size[0] + side / 2 - before[0],
                      y = i / size[0] % size[1] + side / 2 - before[1];
        const int64_t z = i / (size[0] * size[1]) + planes / 2 - before[2];
        cube[x * line + z * side + y] = (float)window->weights[i];
    }
    const mv_arg taps = {.value = cube, .size = (size_t)(side * line) * sizeof *cube};
    mv_mem *sparse = may_mend(task->stage) ? mv_scope_copy(task->scope, cube, taps.size).mem : NULL;

    const mv_volume in = mv_tiled_input(task->scope, &task->in);
    mv_frame frame = mv_frame_of(&in, &task->out, task->shift, window->border.rule);
    const mv_tiled_kernel tiled =
        mv_tiled_kernel_get(task->scope, &mv_kernels_convolve, "convolve", mv_is_mapped(task),
                            "IN=%s SIDE=%d FLAT=%d", mivox_type_name(in.type), side, planes == 1);
    const mv_grid grid = mv_tile_grid(task->scope, &frame, tiled.shape, 1, planes - 1);
    mv_launch(tiled.kernel, grid, MV_MEM(in.mem), MV_MEM(task->out.mem), MV_VALUE(frame), taps,
              MV_F32(window->border.value), MV_MEM(sparse), MV_VALUE(task->maps));
}

/* The tiled kernel takes its weights as an argument, which for the widest cube is more than OpenCL promises.
 */
static bool weights_fit(const mv_task *task, int side) {
    const int planes = ((const mv_weights *)task->stage->state)->size[2] == 1 ? 1 : side;
    const size_t others = 4 * sizeof(void *) + sizeof(mv_frame) + sizeof task->maps;
    return (size_t)(side * (planes * side + 1)) * sizeof(float) + others <=
           mv_device_about(task->scope->device)->argument_bytes;
}

static mivox_status run_gpu(const mv_task *task) {
    if (tiled_side(task->stage) && weights_fit(task, tiled_side(task->stage))) {
        launch_tiled(task, tiled_side(task->stage));
        return mv_scope_status(task->scope);
    }
    mv_task general = *task;
    general.in = mv_converted(task->scope, &task->in, task->stage->out.type);
    return mv_correlate_on_device(&general, task->stage->state);
}

const mv_op mv_convolve_op = {
    .name = "convolve",
    .summary = "Convolve with a kernel from a file",
    .details =
        "As scipy.ndimage.convolve, for a 2D or 3D kernel of odd or even size; a 2D one works slice by "
        "slice. The weights are used as they are, without scaling. A text file has one row a line, and a "
        "blank line between planes. Gives f32, or f64 from f64.",
    .example = "convolve:kernel=sharpen.txt",
    .params = params,
    .state_size = sizeof(mv_weights),
    .plan = plan,
    .run = run_cpu,
    .run_on_device = run_gpu,
};
