#include <float.h>
#include <math.h>
#include <string.h>

#include "core/text.h"
#include "ops/common/convert.h"
#include "ops/common/launch.h"
#include "ops/gaussian/derivative.h"
#include "ops/registry.h"
#include "ops/vesselness/hessian.h"

MV_KERNEL_FILE(vesselness);

enum { SIGMAS, CONTRAST, DARK };
enum { MOST_SCALES = 32, WIDEST_SIGMA = MV_WIDEST_HESSIAN / 4, DEVICE_CHUNKS = 4 };

static const mv_param params[] = {
    [SIGMAS] = {"sigmas", MV_PARAM_TEXT, "the scales, in voxels or such as 1/2/4mm: about the tubes' radii",
                .required = true},
    [CONTRAST] = {"contrast", MV_PARAM_NUMBER,
                  "Frangi's c, in the image's unit; by default half the Hessian's greatest norm at any scale",
                  .high = INFINITY},
    [DARK] = {"dark", MV_PARAM_FLAG, "1 for dark tubes", .fallback = "0"},
    {0},
};

typedef struct scales {
    mv_hessian_pass passes[MOST_SCALES];
    double sigmas[MOST_SCALES][3];
    int count, tap_count;
    f32 *taps;
} scales;

static mivox_status read_sigmas(const mv_stage *stage, scales *self) {
    const mv_param length = {"sigmas", MV_PARAM_LENGTHS, .high = INFINITY};
    const mivox_geometry *geometry = &stage->in.geometry;
    mv_value given[MOST_SCALES] = {0};
    char item[256];
    double unit = 0; /* the last one's, which serves those without */
    for (const char *list = stage->args[SIGMAS].text; mv_next_item(&list, item); self->count++) {
        mv_value *own = &given[self->count];
        if (self->count == MOST_SCALES)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "there are more than %d sigmas", MOST_SCALES);
        MV_TRY(mv_param_parse(&length, item, own));
        if (own->lengths.count > 1 || !(own->lengths.along[0] > 0) || (unit && !own->lengths.physical))
            return mv_fail(MIVOX_ERROR_ARGUMENT,
                           "sigmas must be above 0, with any unit at the end, as in 1/2/4mm");
        unit = own->lengths.physical ? own->lengths.along[0] / mv_strtod(item, NULL) : 0;
    }
    if (unit && !geometry->spacing_known)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the image holds no spacing: give --spacing, or sigmas in voxels, with no unit");
    for (int i = 0; i < 3 * self->count; i++) {
        const mv_lengths *own = &given[i / 3].lengths;
        const double sigma =
            unit ? own->along[0] * (own->physical ? 1 : unit) / geometry->spacing[i % 3] : own->along[0];
        self->sigmas[i / 3][i % 3] = i % 3 == 2 && geometry->size[2] == 1 ? 0 : sigma;
        if (self->sigmas[i / 3][i % 3] > WIDEST_SIGMA)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "a sigma is %g voxels, beyond the limit of %d", sigma,
                           WIDEST_SIGMA);
    }
    return unit ? mv_check_upright(geometry) : MIVOX_OK;
}

/* Each derivative is per sigma, which gives sigma^2 times the Hessian whatever the spacing. */
static void weigh(double sigma, int radius, f32 *taps) {
    double weights[8 * WIDEST_SIGMA + 3];
    for (int order = 0; order < 3; order++) {
        mv_gaussian_weights(sigma, order, radius, weights);
        for (int k = 0; k <= radius; k++)
            taps[3 * k + order] = sigma > 0 ? (f32)(weights[radius + k] * pow(sigma, order)) : (f32)!order;
    }
}

static mivox_status plan(mv_stage *stage) {
    scales *self = stage->state;
    const int64_t *size = stage->in.geometry.size;
    MV_TRY(read_sigmas(stage, self));
    MV_TRY(mv_limit_voxels(&stage->in.geometry, 36));
    if (stage->args[CONTRAST].given && !(stage->args[CONTRAST].number > 0))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "contrast must be above 0");
    for (int i = 0; i < self->count; i++) {
        mv_hessian_pass *pass = &self->passes[i];
        *pass = (mv_hessian_pass){(int)size[0], (int)size[1], (int)size[2],
                                  .sign = stage->args[DARK].integer ? -1 : 1, .is_first = !i};
        for (int axis = 0; axis < 3; axis++) {
            pass->radius[axis] = (int)mv_gaussian_radius(self->sigmas[i][axis]);
            pass->taps[axis] = self->tap_count;
            self->tap_count += 3 * (pass->radius[axis] + 1);
        }
    }
    const int pitch = (int)mv_round_up(size[0], 64);
    stage->tables = (size_t)self->tap_count * sizeof(f32);
    if (!(self->taps = mv_stage_alloc(stage, stage->tables)))
        return MIVOX_ERROR_MEMORY;
    for (int i = 0; i < self->count; i++) {
        self->passes[i].pitch = pitch;
        for (int axis = 0; axis < 3; axis++)
            weigh(self->sigmas[i][axis], self->passes[i].radius[axis],
                  self->taps + self->passes[i].taps[axis]);
    }
    stage->out.type = MIVOX_F32;
    stage->tables +=
        sizeof(f32) * (size_t)(pitch * (size[1] + 1) * size[2] + MV_TRIPLE_PITCH(*self->passes) * size[1] *
                                                                     mv_ceil_div(size[2], DEVICE_CHUNKS));
    stage->cost = 3 * self->count + 0.06 * self->tap_count;
    return MIVOX_OK;
}

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_vesselness, name, NULL);
}

static mv_grid of_rows(int64_t rows, int64_t width) {
    const int64_t turns = mv_ceil_div(width, 256);
    return (mv_grid){{rows, 1, 1}, {(int)mv_round_up(mv_ceil_div(width, turns), 32), 1, 1}};
}

/* The CPU takes planes enough for its threads and few enough for its cache, and a device a quarter of them.
 */
static mivox_status run_scales(const mv_task *task, mv_array wide, mv_array greatest, double contrast) {
    const scales *self = task->stage->state;
    mv_scope *scope = task->scope;
    const int64_t nz = task->in.nz, ny = task->in.ny, pitch = self->passes->pitch,
                  most = mv_ceil_div(nz, DEVICE_CHUNKS),
                  chunk = scope->device
                              ? most
                              : mv_clamp(task->context->threads * ((int64_t)1 << 16) / (ny * pitch), 1, most);
    const int mark = mv_scope_mark(scope);
    const mv_arg taps = MV_ARRAY(mv_scope_constant(scope, self->taps, (size_t)self->tap_count * sizeof(f32))),
                 three = MV_ARRAY(mv_words(scope, chunk * ny * MV_TRIPLE_PITCH(*self->passes)));
    for (int64_t first = 0; first < nz; first += chunk)
        for (int i = 0; i < self->count; i++) {
            MV_TRY(mv_check_cancelled(task->context));
            mv_hessian_pass pass = self->passes[i];
            pass.first = (int)first;
            pass.planes = (int)mv_min(chunk, nz - first);
            pass.gain = contrast > 0 ? (f32)fmin(0.5 / contrast / contrast, FLT_MAX) : 0;
            const int64_t rows = pass.planes * ny;
            mv_launch(kernel(scope, "along_z"), of_rows(rows, pitch), MV_ARRAY(wide), three, taps,
                      MV_VALUE(pass));
            mv_launch(kernel(scope, "within_planes"), of_rows(rows, 256), three, MV_VOXELS(task->out),
                      MV_ARRAY(greatest), taps, MV_VALUE(pass));
        }
    mv_scope_rewind(scope, mark);
    return mv_scope_status(scope);
}

static mivox_status run(const mv_task *task) {
    const mv_hessian_pass *pass = ((const scales *)task->stage->state)->passes;
    mv_scope *scope = task->scope;
    const int64_t rows = task->in.ny * task->in.nz;
    const mv_array wide = mv_words(scope, (rows + task->in.nz) * pass->pitch);
    if (task->in.type != MIVOX_F32)
        mv_convert_volume(scope, &task->out, &task->in);
    mv_launch(kernel(scope, "widen_rows"), of_rows(rows, pass->nx),
              MV_ARRAY(mv_array_of(task->in.type == MIVOX_F32 ? &task->in : &task->out)), MV_ARRAY(wide),
              MV_VALUE(*pass));
    double contrast = task->stage->args[CONTRAST].number;
    if (!task->stage->args[CONTRAST].given) {
        const mv_array greatest = mv_filled_words(scope, 1, 0);
        f32 square = 0;
        MV_TRY(run_scales(task, wide, greatest, 0));
        mv_get(scope, &square, greatest, 0, sizeof square);
        contrast = sqrtf(square) / 2;
    }
    return run_scales(task, wide, (mv_array){0}, contrast);
}

const mv_op mv_vesselness_op = {
    .name = "vesselness",
    .summary = "Find tubes, such as vessels and airways",
    .details =
        "Frangi's measure of 1998 with alpha = beta = 0.5, on sigma^2 times the Hessian from gaussian's "
        "derivatives, and the greatest over the sigmas. Gives f32 from 0 to 1. One slice gets the measure "
        "for "
        "lines. The border is `nearest`, and what NaN reaches is 0.",
    .example = "vesselness:sigmas=1/2,contrast=50",
    .params = params,
    .consumes = MV_SPACE,
    .state_size = sizeof(scales),
    .plan = plan,
    .run = run,
};
