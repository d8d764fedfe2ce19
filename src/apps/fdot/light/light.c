/* The two solvers: the D3Q6 lattice marched to its steady state, and multigrid-preconditioned CG. */
#include "apps/fdot/light/light.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/system.h"

/* The interval is odd, so that a flicker from one step to the next counts as a change. */
enum { STEPS_BETWEEN_CHECKS = 25, MOST_DEPOSITS = 8 * MV_BLOCK };

/* The step that damps the slowest mode critically, taking the body for a box of its mean optics. */
static double quickest_step(const mv_body *body, int colour) {
    double mua = 0, diffusion = 0, leakage = 0;
    for (i32 i = 0; i < body->count; i++) {
        const mv_optics optics = mv_tissue_of(body, i)->optics[colour];
        mua += (double)optics.mua / body->count;
        diffusion += mv_diffusion(optics) / body->count;
    }
    for (int axis = 0; axis < 3; axis++)
        leakage += diffusion * pow(M_PI / (body->extent[axis] + 4 * body->robin * diffusion), 2);
    return body->finest_side / (sqrt(3 * diffusion) * (sqrt(mua + leakage) + sqrt(leakage)));
}

/* Two relaxation times whose magic product is 1/4 leave one rate for each link. The steady state is then
 * exactly that of the cell's seven-point equation, whatever the step. A link through a cut face holds as much
 * less light as the face is smaller, or slivers would delay a pulse. */
static mv_site lattice_site(const mv_body *body, const mv_cell *cells, i32 number, double step) {
    const mv_cell *cell = &cells[number];
    mv_site site = {.step = (f32)step};
    int room = (int)(6 * 255 * cell->filled);
    for (int face = 0; face < 6; face++) {
        site.next[face] = cell->next[face];
        if (cell->next[face] == number)
            continue;
        const f32 open = mv_tissue_of(body, face % 2 ? number : cell->next[face])->open[face / 2];
        room -= site.open[face] = (u8)mv_clamp((i64)(255 * open + 0.5f), 1, 255);
        const double flow = step * cell->link[face];
        site.rate[face] = (f32)(2 * flow / (site.open[face] * MV_LINK_SHARE + flow));
    }
    double diagonal = step * cell->loss;
    for (int face = 0; face < 6; face++) {
        if (cell->next[face] == number) { /* it passes no light, and holds what the others have no room for */
            room -= site.open[face] = (u8)mv_clamp(room, 0, 255);
            site.rate[face] = 1;
        }
        diagonal += (double)site.rate[face] * site.open[face] * MV_LINK_SHARE;
    }
    site.inverse = (f32)(1 / diagonal);
    return site;
}

typedef struct site_job {
    const mv_body *body;
    const mv_cell *cells;
    double step;
    mv_site *sites;
} site_job;

static mivox_status fill_sites(void *shared, int64_t span, int thread) {
    (void)thread;
    const site_job *job = shared;
    for (i64 i = span * MV_CELL_SPAN; i < mv_min((span + 1) * MV_CELL_SPAN, job->body->count); i++)
        job->sites[i] = lattice_site(job->body, job->cells, (i32)i, job->step);
    return MIVOX_OK;
}

static void open_lattice(mv_light *light) {
    const mv_body *body = light->body;
    mv_workspace *workspace = light->workspace;
    const size_t bytes = (size_t)body->count * sizeof(mv_site);
    site_job job = {.body = body, .sites = mv_alloc(bytes)};
    if (!job.sites)
        mv_scope_note(&workspace->scope, MIVOX_ERROR_MEMORY);
    for (int colour = 0; colour < body->colours && !mv_scope_status(&workspace->scope); colour++) {
        job.cells = body->systems[colour].levels->cells;
        job.step =
            light->settings.step_length > 0 ? light->settings.step_length : quickest_step(body, colour);
        mv_scope_note(
            &workspace->scope,
            mv_parallel(workspace->scope.context, mv_ceil_div(body->count, MV_CELL_SPAN), fill_sites, &job));
        light->systems[colour].cells[0] = mv_scope_copy(&workspace->scope, job.sites, bytes);
    }
    mv_free(job.sites);
    light->populations = mv_scope_zeros(&workspace->scope, 6 * mv_block_bytes(body->count));
}

static void open_multigrid(mv_light *light) {
    mv_workspace *workspace = light->workspace;
    for (int colour = 0; colour < light->body->colours; colour++) {
        const mv_hierarchy *hierarchy = &light->body->systems[colour];
        mv_light_system *system = &light->systems[colour];
        for (int k = 0; k < hierarchy->count; k++) {
            const mv_multigrid_level *level = &hierarchy->levels[k];
            const size_t count = (size_t)level->count;
            system->cells[k] = mv_scope_constant(&workspace->scope, level->cells, count * sizeof(mv_cell));
            if (k > 0)
                system->children[k] =
                    mv_scope_copy(&workspace->scope, level->children, 4 * count * sizeof(i32));
            if (k == hierarchy->count - 1)
                system->inverse =
                    mv_scope_copy(&workspace->scope, hierarchy->inverse, count * count * sizeof(f32));
            if (colour == 0)
                light->corrections[k] = mv_scope_zeros(&workspace->scope, mv_block_bytes(level->count));
            if (colour == 0 && k > 0)
                light->sources[k] = mv_scope_zeros(&workspace->scope, mv_block_bytes(level->count));
        }
    }
    light->direction = mv_scope_zeros(&workspace->scope, mv_block_bytes(light->body->count));
}

void mv_light_open(mv_light *light, mv_workspace *workspace, const mv_body *body, mv_light_settings settings,
                   mv_light_record *record) {
    *light = (mv_light){.workspace = workspace, .body = body, .settings = settings, .record = record};
    light->sources[0] = mv_scope_zeros(&workspace->scope, mv_block_bytes(body->count));
    light->deposit_cells = mv_scope_zeros(&workspace->scope, MOST_DEPOSITS * sizeof(i32));
    light->deposit_rows = mv_scope_zeros(&workspace->scope, mv_block_bytes(MOST_DEPOSITS));
    if (settings.method == MV_LATTICE)
        open_lattice(light);
    else
        open_multigrid(light);
}

void mv_light_shine(mv_light *light, const mv_stencil *points, int count) {
    i32 cells[MOST_DEPOSITS] = {0}, used = 0;
    f32 rows[MOST_DEPOSITS][MV_BLOCK] = {{0}};
    for (int lane = 0; lane < count; lane++)
        for (int corner = 0; corner < 8; corner++) {
            int row = 0;
            while (row < used && cells[row] != points[lane].cells[corner])
                row++;
            used += row == used;
            cells[row] = points[lane].cells[corner];
            rows[row][lane] += (f32)(points[lane].weights[corner] * MV_POWER / light->body->voxel_volume);
        }
    mv_put(&light->workspace->scope, light->deposit_cells, 0, cells, sizeof cells);
    mv_put(&light->workspace->scope, light->deposit_rows, 0, rows, sizeof rows);
    mv_fill(&light->workspace->scope, light->sources[0], 0);
    mv_run_field_pass(light->workspace,
                      (mv_field_pass){MV_PASS_deposit, 0, used, .list = light->deposit_cells,
                                      .out = light->sources[0], .in = light->deposit_rows});
}

/* Notes a check of the voxels that still change. Gives how many fields have some. */
static int check_convergence(const mv_light *light, int iteration) {
    f32 changing[MV_BLOCK] = {0};
    mv_get(&light->workspace->scope, changing, light->workspace->scalars, 0, sizeof changing);
    if (mv_scope_status(&light->workspace->scope))
        return 0;
    mv_light_record *record = light->record;
    int unsettled = 0;
    double most = 0;
    for (int lane = 0; lane < MV_BLOCK; lane++) {
        unsettled += changing[lane] != 0;
        most = fmax(most, changing[lane]);
    }
    if (record->solving_ms == 0 && record->checks < MV_HISTORY) {
        record->checked_at[record->checks] = iteration;
        record->changing[record->checks++] = 100 * most / light->body->count;
    }
    record->iterations = (int)mv_max(record->iterations, iteration);
    return unsettled;
}

/* corrections[0] = one V-cycle on sources[0]. Sweeping back in the opposite order keeps it symmetric. */
static void precondition(const mv_light *light, int colour) {
    const mv_hierarchy *hierarchy = &light->body->systems[colour];
    const mv_light_system *system = &light->systems[colour];
    const mv_array *sources = light->sources, *corrections = light->corrections;
    mv_workspace *workspace = light->workspace;
    const int last = hierarchy->count - 1;
    for (int k = 0; k < last; k++) {
        const mv_multigrid_level *level = &hierarchy->levels[k];
        const mv_array cells = system->cells[k];
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_relax_from_zero, 0, level->reds, cells,
                                                     .out = corrections[k], .in = sources[k]});
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_relax, level->reds, level->count, cells,
                                                     .out = corrections[k], .in = sources[k]});
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_restrict_residual, 0, level[1].count, cells,
                                                     system->children[k + 1], .out = sources[k + 1],
                                                     .in = corrections[k]});
    }
    const i32 coarsest = hierarchy->levels[last].count;
    mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_solve_coarsest, 0, coarsest,
                                                 .out = corrections[last], .in = sources[last],
                                                 .second_in = system->inverse, .given.order = coarsest});
    for (int k = last - 1; k >= 0; k--) {
        const mv_multigrid_level *level = &hierarchy->levels[k];
        const mv_array cells = system->cells[k];
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_prolong, 0, level->reds, cells,
                                                     .out = corrections[k], .in = corrections[k + 1]});
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_relax, level->reds, level->count, cells,
                                                     .out = corrections[k], .in = sources[k]});
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_relax, 0, level->reds, cells,
                                                     .out = corrections[k], .in = sources[k]});
    }
}

static int conjugate_gradients(const mv_light *light, int colour, mv_array fields) {
    mv_workspace *workspace = light->workspace;
    const i32 count = light->body->count;
    const mv_array residual = light->sources[0], work = light->corrections[0], direction = light->direction;
    f32 scalars[MV_SCALAR_ROWS][MV_BLOCK] = {{0}};
    for (int lane = 0; lane < MV_BLOCK; lane++)
        scalars[MV_ROW_CHANGING][lane] = 1;
    mv_put(&workspace->scope, workspace->scalars, 0, scalars, sizeof scalars);
    int unsettled = MV_BLOCK;
    for (int iteration = 1; unsettled && iteration <= light->settings.most_iterations; iteration++) {
        precondition(light, colour);
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_dot_product, 0, count, .second_in = residual,
                                                     .in = work, .row = MV_ROW_DOT});
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_find_beta, .end = 1});
        mv_run_field_pass(workspace,
                          (mv_field_pass){MV_PASS_update_direction, 0, count, .out = direction, .in = work});
        mv_run_field_pass(workspace,
                          (mv_field_pass){MV_PASS_apply_operator, 0, count, light->systems[colour].cells[0],
                                          .out = work, .in = direction, .row = MV_ROW_DOT});
        mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_find_alpha, .end = 1});
        mv_run_field_pass(workspace,
                          (mv_field_pass){MV_PASS_update_solution, 0, count, .out = fields, .in = direction,
                                          .second_out = residual, .second_in = work,
                                          .given.tolerance = (f32)light->settings.tolerance,
                                          .row = MV_ROW_CHANGING});
        unsettled = check_convergence(light, iteration);
    }
    return unsettled;
}

/* A watched step also keeps the fluence. */
static void lattice_step(const mv_light *light, int colour, i64 step, mv_array fields, bool watched) {
    if (step == 0)
        mv_fill(&light->workspace->scope, light->populations, 0);
    mv_run_field_pass(
        light->workspace,
        (mv_field_pass){watched ? MV_PASS_watched_lattice_step : MV_PASS_lattice_step, 0, light->body->count,
                        light->systems[colour].cells[0], .out = light->populations, .in = light->sources[0],
                        .second_out = fields, .given.is_odd = (i32)(step % 2),
                        .given.tolerance = (f32)light->settings.tolerance, .row = MV_ROW_CHANGING});
    light->record->lattice_steps++;
}

void mv_light_step(mv_light *light, i64 step, mv_array fields) {
    lattice_step(light, MV_EXCITATION, step, fields, true);
}

static int run_lattice(const mv_light *light, int colour, mv_array fields) {
    const int most = light->settings.most_iterations;
    int unsettled = MV_BLOCK;
    for (int step = 1; unsettled && step <= most; step++) {
        const bool checks = step % STEPS_BETWEEN_CHECKS == 0 || step == most;
        lattice_step(light, colour, step - 1, fields, checks);
        if (checks)
            unsettled = check_convergence(light, step);
    }
    return unsettled;
}

void mv_light_solve(mv_light *light, int colour, mv_array fields) {
    const double start = mv_now_ms();
    colour %= light->body->colours;
    mv_fill(&light->workspace->scope, fields, 0);
    light->record->unsettled_fields += light->settings.method == MV_LATTICE
                                           ? run_lattice(light, colour, fields)
                                           : conjugate_gradients(light, colour, fields);
    light->record->solving_ms += mv_now_ms() - start;
}

mv_probes mv_probes_new(mv_workspace *workspace, const mv_stencil *points, i32 count) {
    mv_probes probes = {.count = count};
    const size_t half = sizeof points->cells;
    char *packed = malloc(2 * half * (size_t)count);
    if (!packed) {
        mv_scope_note(&workspace->scope, mv_fail_memory());
        return probes;
    }
    char *weights = packed + half * (size_t)count;
    for (size_t i = 0; i < (size_t)count; i++) {
        memcpy(packed + half * i, points[i].cells, half);
        memcpy(weights + half * i, points[i].weights, half);
    }
    probes.cells = mv_scope_copy(&workspace->scope, packed, half * (size_t)count);
    probes.weights = mv_scope_copy(&workspace->scope, weights, half * (size_t)count);
    probes.rows = mv_scope_zeros(&workspace->scope, mv_block_bytes(count));
    free(packed);
    return probes;
}

void mv_probes_read(mv_workspace *workspace, const mv_probes *probes, mv_array fields, f32 *values) {
    mv_run_field_pass(workspace,
                      (mv_field_pass){MV_PASS_sample, 0, probes->count, .list = probes->cells,
                                      .out = probes->rows, .in = fields, .second_in = probes->weights});
    mv_get(&workspace->scope, values, probes->rows, 0, mv_block_bytes(probes->count));
}
