/* Systematic resampling for one particle, in C and in kernels. */

DEVICE float resampling_shift(mv_particle_step step) {
    float uniforms[4];
    mv_uniforms(uniforms, step, ~0U, 0);
    return uniforms[0];
}

/* Bisects the running sum over flocks, and then the one within the flock. */
DEVICE void choose_ancestor(GLOBAL int *ancestors, GLOBAL float *log_weights, GLOBAL const u64 *offsets,
                            GLOBAL const u32 *running, mv_weighing all, mv_particle_step step, float shift,
                            int particle) {
    if (particle >= step.count || !MV_NEEDS_RESAMPLING(all, step.count)) {
        ancestors[particle] = particle;
        log_weights[particle] -= all.log_greatest;
        return;
    }
    const int flocks = (step.count + MV_FLOCK - 1) / MV_FLOCK;
    const u64 point = mv_resampling_point(step, particle, shift, offsets[flocks]);
    int flock = 0, place = 0;
    for (int beyond = flocks; beyond - flock > 1;) {
        const int middle = (flock + beyond) / 2;
        if (offsets[middle] <= point)
            flock = middle;
        else
            beyond = middle;
    }
    running += (i64)flock * MV_FLOCK;
    const u64 within =
        (point - offsets[flock]) * running[MV_FLOCK - 1] / (offsets[flock + 1] - offsets[flock]);
    for (int gap = MV_FLOCK / 2; gap > 0; gap /= 2)
        place += running[place + gap - 1] <= within ? gap : 0;
    ancestors[particle] = flock * MV_FLOCK + place;
    log_weights[particle] = 0;
}
