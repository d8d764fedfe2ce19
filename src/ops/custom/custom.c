#include "ops/custom/custom.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/hash.h"
#include "core/text.h"
#include "ops/common/workers.h"
#include "ops/registry.h"
#include "ops/remap/remap.h"

MV_KERNEL_FILE(custom);

/* The #line makes the compiler count in the user's own lines. */
static mivox_status assemble(mv_stage *stage, const char *kernel, const char *label) {
    mv_custom *self = stage->state;
    char name[64];
    const char *slash = strrchr(label, '/');
    mv_format(name, sizeof name, "%s", slash ? slash + 1 : label);
    for (char *letter = name; *letter; letter++)
        *letter = *letter < ' ' || *letter > '~' || strchr("\"\\?", *letter) ? '_' : *letter;
    kernel += strncmp(kernel, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (!strstr(kernel, "filter"))
        return mv_fail(MIVOX_ERROR_DATA, "%s must define DEVICE float filter(const mivox_window *window)",
                       label);
    const size_t size = strlen(mv_kernels_custom.source) + strlen(kernel) + 2 * sizeof name;
    char *source = mv_stage_alloc(stage, size);
    if (!source)
        return MIVOX_ERROR_MEMORY;
    mv_format(source, size, "%s\n#line 1 \"%s\"\n%s\n\n#line 1 \"mivox\"\nMIVOX_ENTRY\n",
              mv_kernels_custom.source, name, kernel);
    mv_format(self->file_name, sizeof self->file_name, "custom-%016" PRIx64,
              mv_hash_text(MV_HASH_START, source));
    self->file = (mv_kernel_file){.name = self->file_name, .source = source};
    stage->refusals[MV_CUDA] = "only OpenCL can compile a kernel that is given as text";
    return MIVOX_OK;
}

mivox_status mv_plan_custom(mv_stage *stage, int halo_param, const char *kernel, const char *label) {
    mv_custom *self = stage->state;
    int64_t halo[3];
    MV_TRY(mv_stage_radii(stage, halo_param, halo));
    MV_TRY(mv_stage_border(stage, halo_param + 1, &self->border));
    stage->out.type = MIVOX_F32;
    stage->cost = 2;
    for (int axis = 0; axis < 3; axis++) {
        self->window.halo[axis] = (int)halo[axis];
        self->window.size[axis] = (int)stage->place.whole[axis];
        self->window.spacing[axis] = (float)stage->in.geometry.spacing[axis];
        stage->cost *= (double)(2 * halo[axis] + 1);
    }
    for (int axis = 0; axis < 4; axis++)
        self->window.position[axis] = (int)stage->place.offset[axis];
    for (int i = 0; stage->op->params[halo_param + 3 + i].name; i++)
        self->window.parameters[i] = (float)stage->args[halo_param + 3 + i].number;
    mv_stage_pads(stage, halo, 0);
    if (!self->cpu)
        stage->refusals[MV_CPU] = "it needs an OpenCL device";
    if (!kernel)
        mv_stage_refuse_devices(stage, "it has no GPU kernel");
    return kernel ? assemble(stage, kernel, label) : MIVOX_OK;
}

static mivox_window first_window(const mv_task *task) {
    mivox_window window = ((const mv_custom *)task->stage->state)->window;
    window.position[2] += (int)task->first_plane;
    window.position[3] += (int)task->volume;
    return window;
}

typedef struct rows {
    const mv_task *task;
    mv_volume padded;
} rows;

static void filter_rows(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const rows *job = shared;
    const mv_volume *out = &job->task->out, *padded = &job->padded;
    const mv_custom *self = job->task->stage->state;
    for (int64_t row = first; row < end; row++) {
        mivox_window window = first_window(job->task);
        const int y = (int)(row % out->ny), z = (int)(row / out->ny);
        memcpy(window.stride, (int64_t[]){1, padded->nx, padded->nx * padded->ny}, sizeof window.stride);
        window.centre =
            (const float *)mv_row(padded, y + window.halo[1], z + window.halo[2]) + window.halo[0];
        window.position[1] += y;
        window.position[2] += z;
        float *voxels = mv_row(out, y, z);
        for (int64_t x = 0; x < out->nx; x++, window.position[0]++, window.centre++)
            voxels[x] = self->cpu(&window, self->user);
    }
}

static mivox_status run_on_cpu(const mv_task *task) {
    const mv_custom *self = task->stage->state;
    const rows job = {task, mv_padded(task, task->stage->halo, 0, self->border)};
    MV_TRY(mv_scope_status(task->scope));
    return mv_for_ranges(task->context, task->out.ny * task->out.nz, mv_row_grain(16 * task->out.nx), 0,
                         filter_rows, &job);
}

static mivox_status run_on_device(const mv_task *task) {
    const mv_custom *self = task->stage->state;
    const mivox_window window = first_window(task);
    const size_t skipped = offsetof(mivox_window, halo);
    const mv_arg settings = MV_BYTES((const char *)&window + skipped,
                                     offsetof(mivox_window, parameters) + sizeof window.parameters - skipped);
    const mv_kernel kernel = mv_kernel_get(task->scope, &self->file, "mivox_entry", NULL);
    const mv_volume padded = mv_padded(task, task->stage->halo, 0, self->border), *out = &task->out;
    mv_launch(kernel, mv_grid_3d(out->nx, out->ny, out->nz), MV_MEM(padded.mem), MV_MEM(out->mem), settings,
              MV_I32(out->nx), MV_I32(out->ny));
    return mv_scope_status(task->scope);
}

mivox_status mv_run_custom(const mv_task *task) {
    return task->scope->device ? run_on_device(task) : run_on_cpu(task);
}

enum { KERNEL, HALO };

static const mv_param params[] = {
    [KERNEL] = {"kernel", MV_PARAM_FILE, "a file that defines the function `filter`", .required = true},
    [HALO] = {"halo", MV_PARAM_LENGTHS, "how far the filter looks", "0", .high = INFINITY},
    MV_BORDER_PARAMS,
    {"a", MV_PARAM_NUMBER, "the filter's parameters[0]", .fallback = "0"},
    {"b", MV_PARAM_NUMBER, "its parameters[1]", .fallback = "0"},
    {"c", MV_PARAM_NUMBER, "its parameters[2]", .fallback = "0"},
    {"d", MV_PARAM_NUMBER, "its parameters[3]", .fallback = "0"},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    return mv_plan_custom(stage, HALO, stage->args[KERNEL].content, stage->args[KERNEL].text);
}

const mv_op mv_custom_op = {
    .name = "custom",
    .summary = "Run a filter of your own, compiled for an OpenCL device",
    .details =
        "The file defines DEVICE float filter(const mivox_window *window), which gives one voxel and reads "
        "its neighbours with mivox_at(window, dx, dy, dz). The result is f32. docs/custom.md has the "
        "details.",
    .example = "custom:kernel=despeckle.cl,halo=1,a=2",
    .params = params,
    .state_size = sizeof(mv_custom),
    .plan = plan,
    .run = mv_run_custom,
};
