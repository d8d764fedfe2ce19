/* Systematic resampling for one particle, in C and in kernels. */

DEVICE float resampling_shift(mv_particle_step step) {
    float uniforms[4];
    mv_uniforms(uniforms, step, ~0U, 0);
    return uniforms[0];
}

/* Bisects the running sum over groups, and then the one within the group. */
DEVICE void choose_ancestor(GLOBAL int *ancestors, GLOBAL float *log_weights, GLOBAL const u64 *offsets,
                            GLOBAL const u32 *running, mv_weighing all, mv_particle_step step, float shift,
                            int particle) {
    if (particle >= step.count || !MV_NEEDS_RESAMPLING(all, step.count)) {
        ancestors[particle] = particle;
        log_weights[particle] -= all.log_greatest;
        return;
    }
    const int groups = (step.count + MV_PARTICLE_GROUP - 1) / MV_PARTICLE_GROUP;
    const u64 point = mv_resampling_point(step, particle, shift, offsets[groups]);
    int group = 0, place = 0;
    for (int beyond = groups; beyond - group > 1;) {
        const int middle = (group + beyond) / 2;
        if (offsets[middle] <= point)
            group = middle;
        else
            beyond = middle;
    }
    running += (i64)group * MV_PARTICLE_GROUP;
    const u64 within =
        (point - offsets[group]) * running[MV_PARTICLE_GROUP - 1] / (offsets[group + 1] - offsets[group]);
    for (int gap = MV_PARTICLE_GROUP / 2; gap > 0; gap /= 2)
        place += running[place + gap - 1] <= within ? gap : 0;
    ancestors[particle] = group * MV_PARTICLE_GROUP + place;
    log_weights[particle] = 0;
}
