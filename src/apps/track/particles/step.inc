/* A model's step, which fetches each particle from its ancestor, advances it and weighs it.
 *
 * The model defines WORDS, the type FRAME, on the CPU the function's name STEP, and
 *     REALS advance(REALS state[WORDS], const FRAME *frame, GLOBAL const float *tables,
 *                   mv_particle_step step, int first_particle)
 * which gives the logarithm of the likelihood. */
#ifdef MV_KERNEL_CODE
KERNEL(step_particles, 128)
(GLOBAL const float *RESTRICT from, GLOBAL float *RESTRICT to, GLOBAL const int *RESTRICT ancestors,
 GLOBAL float *RESTRICT log_weights, GLOBAL const float *RESTRICT tables, const mv_particle_step step,
 const FRAME frame) {
    const int particle = (int)ITEM;
    float state[WORDS];
    from += MV_PARTICLE_WORD(ancestors[particle], 0, WORDS);
    UNROLL
    for (int word = 0; word < WORDS; word++)
        state[word] = from[word * MV_PARTICLE_ROW];
    log_weights[particle] += advance(state, &frame, tables, step, particle);
    to += MV_PARTICLE_WORD(particle, 0, WORDS);
    UNROLL
    for (int word = 0; word < WORDS; word++)
        to[word * MV_PARTICLE_ROW] = state[word];
}
#else
static void fetch(vf32 state[WORDS], const mv_particle_group *group, int first) {
    const int *ancestors = group->ancestors + first;
    bool in_place = true;
    EACH_LANE in_place &= ancestors[lane] == first + lane;
    if (in_place) {
        for (int word = 0; word < WORDS; word++)
            state[word] = MV_AT(vf32, group->from + MV_PARTICLE_WORD(first, word, WORDS));
        return;
    }
    EACH_LANE {
        const float *source = group->from + MV_PARTICLE_WORD(ancestors[lane], 0, WORDS);
        for (int64_t word = 0; word < WORDS; word++)
            LANE(state[word]) = source[word * MV_PARTICLE_ROW];
    }
}

void MV_SIMD(STEP)(const mv_particle_group *group) {
    for (int first = group->first; first < group->first + MV_PARTICLE_GROUP; first += MV_LANES(f32)) {
        vf32 state[WORDS];
        fetch(state, group, first);
        MV_AT(vf32, group->log_weights + first) +=
            advance(state, group->frame, group->tables, group->step, first);
        for (int word = 0; word < WORDS; word++)
            MV_AT(vf32, group->to + MV_PARTICLE_WORD(first, word, WORDS)) = state[word];
    }
}
#endif
