/* What the particle engine and the models' steps agree on, in C and in kernels. */
#ifndef MV_TRACK_LAYOUT_H
#define MV_TRACK_LAYOUT_H

#include "ops/random_cut/draws.h"

/* Particles are weighed in groups, and stored in rows: a row holds one word of so many neighbours. */
#define MV_PARTICLE_GROUP 256
#define MV_PARTICLE_ROW 32
#define MV_PARTICLE_WORD(particle, word, words)                                                              \
    (((i64)(particle) / MV_PARTICLE_ROW * (words) + (word)) * MV_PARTICLE_ROW + (particle) % MV_PARTICLE_ROW)

/* The first words of a particle are averaged. Every model has at least so many. */
#define MV_FEATURES 12
#define MV_NO_WEIGHT (-1e30F)

typedef struct mv_particle_step {
    int count;
    u32 number; /* 0 for the first, in which the model draws particles from its prior */
    u32 key[2];
} mv_particle_step;

/* Sums over a group, or all of them, of weights relative to the greatest. */
typedef struct mv_weighing {
    float log_greatest;
    float total, squares;
    float features[MV_FEATURES];
} mv_weighing;

/* Weights become integers for the running sums, which are then exact in any order. */
#define MV_WEIGHT_UNITS 4194304.0F

/* Four uniform numbers in (0, 1): Philox4x32, counted by particle, step and `draw`. */
DEVICE void mv_uniforms(float uniforms[4], mv_particle_step step, u32 particle, u32 draw) {
    u32 a = particle, b = step.number, c = draw, d = 0;
    for (u32 round = 0; round < MV_PHILOX_ROUNDS; round++) {
        const u64 low = (u64)MV_PHILOX_FACTOR_0 * a, high = (u64)MV_PHILOX_FACTOR_1 * c;
        a = (u32)(high >> 32) ^ b ^ (step.key[0] + round * MV_PHILOX_KEY_STEP_0);
        b = (u32)high;
        c = (u32)(low >> 32) ^ d ^ (step.key[1] + round * MV_PHILOX_KEY_STEP_1);
        d = (u32)low;
    }
    uniforms[0] = ((float)(a >> 9) + 0.5F) * 0x1p-23F;
    uniforms[1] = ((float)(b >> 9) + 0.5F) * 0x1p-23F;
    uniforms[2] = ((float)(c >> 9) + 0.5F) * 0x1p-23F;
    uniforms[3] = ((float)(d >> 9) + 0.5F) * 0x1p-23F;
}

/* Resampling adds noise, so it waits until half the particles count for nothing. */
#define MV_NEEDS_RESAMPLING(all, count) ((all).total * (all).total < 0.5F * (float)(count) * (all).squares)

/* Where systematic resampling takes a particle from, along the running sum of all weights. */
DEVICE u64 mv_resampling_point(mv_particle_step step, int particle, float shift, u64 total) {
    const u64 gap = total / (u64)step.count, spare = total % (u64)step.count;
    return gap * (u64)particle + spare * (u64)particle / (u64)step.count + (u64)(0.999F * shift * (float)gap);
}

#endif
