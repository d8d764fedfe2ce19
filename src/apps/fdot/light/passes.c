#include "apps/fdot/light/passes.h"

#include "core/parallel.h"

MV_KERNEL_FILE(light);

/* The CPU's spans do not depend on the thread count, so neither do its sums. */
enum { LEAST_SPAN = 512, MOST_PARTS = 2048 };

enum { FOLD = MV_PASS_KINDS, BACK_PROJECT, KERNELS };
#define PASS_SUMS(name, summed) summed,
static const bool gives_sums[] = {MV_PASSES(PASS_SUMS)};

static mv_kernel kernel_of(mv_workspace *workspace, int kind) {
#define KERNEL_NAME(name, summed) "light_" #name,
    static const char *const names[KERNELS] = {MV_PASSES(KERNEL_NAME) "light_fold", "light_back_project"};
    return mv_kernel_get(&workspace->scope, &mv_kernels_light, names[kind], NULL);
}

mivox_status mv_workspace_prepare(mv_workspace *workspace) {
    mv_scope *scope = &workspace->scope;
    if (mv_scope_mark(scope))
        return MIVOX_OK;
    workspace->scalars = mv_scope_zeros(scope, mv_block_bytes(MV_SCALAR_ROWS));
    workspace->parts = mv_scope_zeros(scope, mv_block_bytes(MOST_PARTS));
    for (int kind = 0; scope->device && kind < KERNELS; kind++) /* a driver may stall its queue to load one */
        kernel_of(workspace, kind);
    return mv_scope_status(scope);
}

typedef struct spans {
    const mv_field_pass *pass;
    i32 length;
    f32 *scalars, *parts;
} spans;

static mivox_status run_span(void *shared, int64_t item, int thread) {
    (void)thread;
    const spans *all = shared;
    const i32 first = all->pass->first + (i32)item * all->length,
              end = (i32)mv_min(first + all->length, all->pass->end);
    MV_SIMD_PICK(mv_pass_range)(all->pass, all->scalars, first, end, all->parts + item * MV_BLOCK);
    return MIVOX_OK;
}

static void run_on_cpu(mv_workspace *workspace, const mv_field_pass *pass) {
    const i64 count = pass->end - pass->first, length = mv_max(LEAST_SPAN, mv_ceil_div(count, MOST_PARTS));
    spans all = {pass, (i32)length, workspace->scalars.host, workspace->parts.host};
    workspace->scope.failure =
        mv_parallel(workspace->scope.context, mv_ceil_div(count, length), run_span, &all);
    if (!gives_sums[pass->kind] || workspace->scope.failure)
        return;
    double sums[MV_BLOCK] = {0};
    for (i64 part = 0; part < mv_ceil_div(count, length); part++)
        for (int lane = 0; lane < MV_BLOCK; lane++)
            sums[lane] += all.parts[part * MV_BLOCK + lane];
    for (int lane = 0; lane < MV_BLOCK; lane++)
        all.scalars[pass->row * MV_BLOCK + lane] = (f32)sums[lane];
}

static void run_on_device(mv_workspace *workspace, const mv_field_pass *pass) {
    const mv_device_info *about = mv_device_about(workspace->scope.device);
    i64 groups = mv_ceil_div(pass->end - pass->first, MV_GROUP_CELLS);
    if (gives_sums[pass->kind]) /* a processor's cache prefers one cell after another to long strides */
        groups = mv_min(groups, about->is_gpu ? mv_min(4 * (i64)about->units, MOST_PARTS) : MOST_PARTS);
    mv_launch(kernel_of(workspace, (int)pass->kind), mv_grid_1d(256 * groups, 256), MV_MEM(pass->cells.mem),
              MV_MEM(pass->list.mem), MV_MEM(pass->out.mem), MV_MEM(pass->in.mem),
              MV_MEM(pass->second_out.mem), MV_MEM(pass->second_in.mem), MV_MEM(workspace->scalars.mem),
              MV_VALUE(pass->given), MV_I32(pass->first), MV_I32(pass->end), MV_MEM(workspace->parts.mem));
    if (gives_sums[pass->kind])
        mv_launch(kernel_of(workspace, FOLD), mv_grid_1d(256, 256), MV_MEM(workspace->parts.mem),
                  MV_I32(groups), MV_MEM(workspace->scalars.mem), MV_I32(pass->row));
}

void mv_run_field_pass(mv_workspace *workspace, mv_field_pass pass) {
    if (!mv_scope_note(&workspace->scope, mv_check_cancelled(workspace->scope.context)) ||
        pass.first == pass.end)
        return;
    if (workspace->scope.device)
        run_on_device(workspace, &pass);
    else
        run_on_cpu(workspace, &pass);
}

static mivox_status project_span(void *shared, int64_t item, int thread) {
    (void)thread;
    const mv_projection_job *job = shared;
    const i32 first = (i32)item * LEAST_SPAN;
    MV_SIMD_PICK(mv_back_project_range)(job, first, (i32)mv_min(first + LEAST_SPAN, job->count));
    return MIVOX_OK;
}

void mv_back_project(mv_workspace *workspace, mv_projection_job job) {
    if (mv_scope_status(&workspace->scope))
        return;
    if (!workspace->scope.device) {
        workspace->scope.failure =
            mv_parallel(workspace->scope.context, mv_ceil_div(job.count, LEAST_SPAN), project_span, &job);
        return;
    }
    mv_launch(kernel_of(workspace, BACK_PROJECT), mv_grid_1d(job.count, 128), MV_MEM(job.out.mem),
              MV_MEM(job.sources.mem), MV_MEM(job.detectors.mem), MV_MEM(job.weights.mem), MV_I32(job.tile),
              MV_I32(job.count), MV_I32(job.squared));
}
