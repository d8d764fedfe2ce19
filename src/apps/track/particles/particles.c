#include "apps/track/particles/particles.h"

#include <math.h>
#include <stdlib.h>

#include "core/parallel.h"

MV_KERNEL_FILE(resample_particles);

/* OFFSETS is the running sum over groups, and RUNNING that within each. WEIGHINGS ends with the total. */
enum { STATES, OTHER_STATES, ANCESTORS, LOG_WEIGHTS, RUNNING, OFFSETS, WEIGHINGS, ARRAY_COUNT };

struct mv_particles {
    mv_scope *scope;
    mv_particle_model model;
    mv_particle_step step;
    int groups;
    double earlier_total; /* of the weights that the step starts from */
    mv_array arrays[ARRAY_COUNT], tables;
    const void *frame;
    mv_weighing sums; /* of the latest step */
};

static size_t array_bytes(const mv_particles *all, int array) {
    const size_t groups = (size_t)all->groups, count = groups * MV_PARTICLE_GROUP;
    if (array == OFFSETS || array == WEIGHINGS)
        return (groups + 1) * (array == OFFSETS ? sizeof(u64) : sizeof(mv_weighing));
    return count * sizeof(float) * (array <= OTHER_STATES ? (size_t)all->model.words : 1);
}

/* With every word zero, all particles descend from the first and weigh the same. */
static mivox_status allocate(mv_scope *scope, void *shared) {
    mv_particles *all = shared;
    for (int array = 0; array < ARRAY_COUNT; array++)
        all->arrays[array] = mv_scope_zeros(scope, array_bytes(all, array));
    all->tables = mv_scope_constant(scope, all->model.tables, all->model.table_bytes);
    return MIVOX_OK;
}

mivox_status mv_particles_create(mv_scope *scope, const mv_particle_model *model, int count, u64 seed,
                                 mv_particles **particles) {
    mv_particles *all = malloc(sizeof *all);
    if (!all)
        return mv_fail_memory();
    *all = (mv_particles){.scope = scope,
                          .model = *model,
                          .step = {count, 0, {(u32)seed, (u32)(seed >> 32)}},
                          .groups = (int)mv_ceil_div(count, MV_PARTICLE_GROUP),
                          .earlier_total = count};
    const mivox_status status = mv_scope_run(scope, allocate, all);
    if (status)
        mv_particles_destroy(all);
    *particles = status ? NULL : all;
    return status;
}

void mv_particles_destroy(mv_particles *particles) {
    if (particles)
        mv_scope_close(particles->scope);
    free(particles);
}

static mivox_status step_group(void *shared, int64_t number, int worker) {
    (void)worker;
    const mv_particles *all = shared;
    const int first = (int)number * MV_PARTICLE_GROUP, turn = (int)(all->step.number % 2);
    const mv_particle_group group = {all->arrays[turn].host,
                                     all->model.tables,
                                     all->arrays[1 - turn].host,
                                     all->arrays[LOG_WEIGHTS].host,
                                     all->arrays[ANCESTORS].host,
                                     all->frame,
                                     all->step,
                                     first};
    all->model.cpu(&group);
    mv_weighing sums = {.log_greatest = MV_NO_WEIGHT};
    for (int i = first; i < first + MV_PARTICLE_GROUP; i++) {
        if (i >= all->step.count || !(group.log_weights[i] > MV_NO_WEIGHT))
            group.log_weights[i] = MV_NO_WEIGHT;
        sums.log_greatest =
            group.log_weights[i] > sums.log_greatest ? group.log_weights[i] : sums.log_greatest;
    }
    u32 *running = all->arrays[RUNNING].host, sum = 0;
    for (int i = first; i < first + MV_PARTICLE_GROUP; i++) {
        const float gap = group.log_weights[i] - sums.log_greatest;
        const float weight = gap > -20 && group.log_weights[i] > MV_NO_WEIGHT ? expf(gap) : 0;
        running[i] = sum += (u32)(weight * MV_WEIGHT_UNITS);
        sums.total += weight;
        sums.squares += weight * weight;
        for (int k = 0; k < MV_FEATURES && weight > 0; k++)
            sums.features[k] += weight * group.to[MV_PARTICLE_WORD(i, k, all->model.words)];
    }
    ((mv_weighing *)all->arrays[WEIGHINGS].host)[number] = sums;
    return MIVOX_OK;
}

static mv_weighing join_groups(const mv_particles *all) {
    const mv_weighing *groups = all->arrays[WEIGHINGS].host;
    u64 *offsets = all->arrays[OFFSETS].host;
    mv_weighing sums = {.log_greatest = MV_NO_WEIGHT};
    for (int i = 0; i < all->groups; i++)
        sums.log_greatest = fmaxf(sums.log_greatest, groups[i].log_greatest);
    for (int i = 0; i < all->groups; i++) {
        const float scale = expf(groups[i].log_greatest - sums.log_greatest);
        offsets[i + 1] = offsets[i] + (u64)(scale * groups[i].total * MV_WEIGHT_UNITS);
        sums.total += scale * groups[i].total;
        sums.squares += scale * scale * groups[i].squares;
        for (int k = 0; k < MV_FEATURES; k++)
            sums.features[k] += scale * groups[i].features[k];
    }
    return sums;
}

#include "apps/track/particles/ancestor.inc"

static mivox_status resample_group(void *shared, int64_t number, int worker) {
    (void)worker;
    const mv_particles *all = shared;
    const mv_weighing *sums = (const mv_weighing *)all->arrays[WEIGHINGS].host + all->groups;
    const float shift = resampling_shift(all->step);
    for (int i = (int)number * MV_PARTICLE_GROUP; i < ((int)number + 1) * MV_PARTICLE_GROUP; i++)
        choose_ancestor(all->arrays[ANCESTORS].host, all->arrays[LOG_WEIGHTS].host, all->arrays[OFFSETS].host,
                        all->arrays[RUNNING].host, *sums, all->step, shift, i);
    return MIVOX_OK;
}

static mivox_status step_on_cpu(mv_scope *scope, void *shared) {
    mv_particles *all = shared;
    MV_TRY(mv_parallel(scope->context, all->groups, step_group, all));
    all->sums = ((mv_weighing *)all->arrays[WEIGHINGS].host)[all->groups] = join_groups(all);
    return mv_parallel(scope->context, all->groups, resample_group, all);
}

static mivox_status step_on_device(mv_scope *scope, void *shared) {
    mv_particles *all = shared;
    const mv_array *arrays = all->arrays, to = arrays[1 - all->step.number % 2];
    const int64_t padded = (int64_t)all->groups * MV_PARTICLE_GROUP;
    const mv_arg frame = MV_BYTES(all->frame, all->model.frame_bytes);
    const mv_kernel_file *own = &mv_kernels_resample_particles;
    mv_launch(mv_kernel_get(scope, all->model.kernels, "step_particles", NULL), mv_grid_1d(padded, 128),
              MV_ARRAY(arrays[all->step.number % 2]), MV_ARRAY(to), MV_ARRAY(arrays[ANCESTORS]),
              MV_ARRAY(arrays[LOG_WEIGHTS]), MV_ARRAY(all->tables), MV_VALUE(all->step), frame);
    mv_launch(mv_kernel_get(scope, own, "weigh_groups", NULL), mv_grid_1d(padded, MV_PARTICLE_GROUP),
              MV_ARRAY(to), MV_ARRAY(arrays[LOG_WEIGHTS]), MV_ARRAY(arrays[RUNNING]),
              MV_ARRAY(arrays[WEIGHINGS]), MV_I32(all->model.words), MV_I32(all->step.count));
    mv_launch(mv_kernel_get(scope, own, "join_groups", NULL),
              mv_grid_1d(MV_PARTICLE_GROUP, MV_PARTICLE_GROUP), MV_ARRAY(arrays[WEIGHINGS]),
              MV_ARRAY(arrays[OFFSETS]), MV_I32(all->groups));
    mv_launch(mv_kernel_get(scope, own, "choose_ancestors", NULL), mv_grid_1d(padded, MV_PARTICLE_GROUP),
              MV_ARRAY(arrays[ANCESTORS]), MV_ARRAY(arrays[LOG_WEIGHTS]), MV_ARRAY(arrays[OFFSETS]),
              MV_ARRAY(arrays[RUNNING]), MV_ARRAY(arrays[WEIGHINGS]), MV_VALUE(all->step));
    mv_get(scope, &all->sums, arrays[WEIGHINGS], (size_t)all->groups * sizeof all->sums, sizeof all->sums);
    return mv_scope_status(scope);
}

mivox_status mv_particles_step(mv_particles *particles, const void *frame, mv_particle_summary *summary) {
    mv_scope *scope = particles->scope;
    particles->frame = frame;
    MV_TRY(mv_check_cancelled(scope->context));
    MV_TRY(mv_scope_run(scope, scope->device ? step_on_device : step_on_cpu, particles));
    const mv_weighing sums = particles->sums;
    particles->step.number++;
    for (int k = 0; k < MV_FEATURES; k++)
        summary->features[k] = (double)sums.features[k] / sums.total;
    summary->effective_count = (double)sums.total * sums.total / sums.squares;
    summary->log_evidence = sums.log_greatest + log(sums.total / particles->earlier_total);
    const bool evened = MV_NEEDS_RESAMPLING(sums, particles->step.count) || !(sums.total > 0);
    particles->earlier_total = evened ? (double)particles->step.count : sums.total;
    return MIVOX_OK;
}
