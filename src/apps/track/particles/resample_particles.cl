/* Weighing and resampling. Sums go through fixed trees, and not atomics, so that they repeat. */
#include "apps/track/particles/layout.h"

#include "apps/track/particles/ancestor.inc"

#define SUMS (2 + MV_FEATURES)

DEVICE float greatest_in_group(LOCAL float *values, float own) {
    values[THREAD_X] = own;
    for (int gap = MV_PARTICLE_GROUP / 2; gap > 0; gap /= 2) {
        BARRIER();
        if (THREAD_X < gap)
            values[THREAD_X] = fmax(values[THREAD_X], values[THREAD_X + gap]);
    }
    BARRIER();
    return values[0];
}

/* Adds up every thread's total, squares and features, and has the first thread store them. */
DEVICE void store_sums(GLOBAL mv_weighing *result, LOCAL float *sums, const mv_weighing *own) {
    sums[THREAD_X] = own->total;
    sums[MV_PARTICLE_GROUP + THREAD_X] = own->squares;
    for (int k = 0; k < MV_FEATURES; k++)
        sums[(2 + k) * MV_PARTICLE_GROUP + THREAD_X] = own->features[k];
    for (int gap = MV_PARTICLE_GROUP / 2; gap > 0; gap /= 2) {
        BARRIER();
        for (int k = 0; k < SUMS && THREAD_X < gap; k++)
            sums[k * MV_PARTICLE_GROUP + THREAD_X] += sums[k * MV_PARTICLE_GROUP + THREAD_X + gap];
    }
    if (THREAD_X == 0) {
        result->log_greatest = own->log_greatest;
        result->total = sums[0];
        result->squares = sums[MV_PARTICLE_GROUP];
        for (int k = 0; k < MV_FEATURES; k++)
            result->features[k] = sums[(2 + k) * MV_PARTICLE_GROUP];
    }
}

/* The sum of this thread's value and those of the threads before it. */
DEVICE u64 running_sum(LOCAL u64 *values, u64 own) {
    for (int gap = 1; gap < MV_PARTICLE_GROUP; gap *= 2) {
        values[THREAD_X] = own;
        BARRIER();
        own += THREAD_X >= gap ? values[max(THREAD_X - gap, 0)] : 0;
        BARRIER();
    }
    return own;
}

KERNEL(weigh_groups, MV_PARTICLE_GROUP)
(GLOBAL const float *states, GLOBAL float *log_weights, GLOBAL u32 *running, GLOBAL mv_weighing *weighings,
 int words, int count) {
    SHARED float greatest[MV_PARTICLE_GROUP], sums[SUMS * MV_PARTICLE_GROUP];
    SHARED u64 units[MV_PARTICLE_GROUP];
    const int particle = (int)ITEM;
    const bool alive = particle < count && log_weights[particle] > MV_NO_WEIGHT;
    const float log_weight = alive ? log_weights[particle] : MV_NO_WEIGHT;
    log_weights[particle] = log_weight;
    mv_weighing own;
    own.log_greatest = greatest_in_group(greatest, log_weight);
    own.total = alive ? exp(log_weight - own.log_greatest) : 0;
    own.squares = own.total * own.total;
    for (int k = 0; k < MV_FEATURES; k++)
        own.features[k] = own.total > 0 ? own.total * states[MV_PARTICLE_WORD(particle, k, words)] : 0;
    running[particle] = (u32)running_sum(units, (u32)(own.total * MV_WEIGHT_UNITS));
    store_sums(weighings + GROUP_X, sums, &own);
}

/* One group. Each thread takes a run of groups. */
KERNEL(join_groups, MV_PARTICLE_GROUP)(GLOBAL mv_weighing *weighings, GLOBAL u64 *offsets, int groups) {
    SHARED float greatest[MV_PARTICLE_GROUP], sums[SUMS * MV_PARTICLE_GROUP];
    SHARED u64 units[MV_PARTICLE_GROUP];
    const int share = (groups + MV_PARTICLE_GROUP - 1) / MV_PARTICLE_GROUP, first = THREAD_X * share,
              end = min(first + share, groups);
    mv_weighing own = {MV_NO_WEIGHT};
    for (int i = first; i < end; i++)
        own.log_greatest = fmax(own.log_greatest, weighings[i].log_greatest);
    own.log_greatest = greatest_in_group(greatest, own.log_greatest);
    u64 run = 0;
    for (int i = first; i < end; i++) {
        const float scale = exp(weighings[i].log_greatest - own.log_greatest);
        run += (u64)(scale * weighings[i].total * MV_WEIGHT_UNITS);
        offsets[i + 1] = run;
        own.total += scale * weighings[i].total;
        own.squares += scale * scale * weighings[i].squares;
        for (int k = 0; k < MV_FEATURES; k++)
            own.features[k] += scale * weighings[i].features[k];
    }
    const u64 before = running_sum(units, run) - run;
    for (int i = first; i < end; i++)
        offsets[i + 1] += before;
    store_sums(weighings + groups, sums, &own);
}

KERNEL(choose_ancestors, MV_PARTICLE_GROUP)
(GLOBAL int *ancestors, GLOBAL float *log_weights, GLOBAL const u64 *offsets, GLOBAL const u32 *running,
 GLOBAL const mv_weighing *weighings, const mv_particle_step step) {
    choose_ancestor(ancestors, log_weights, offsets, running, weighings[GROUPS_X], step,
                    resampling_shift(step), (int)ITEM);
}
