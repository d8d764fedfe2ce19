/* A particle filter on the CPU or a device, for any model that is built on step.inc. Particles stay
 * where they run. A seed repeats a run on one device, whatever the thread count. */
#ifndef MV_TRACK_PARTICLES_H
#define MV_TRACK_PARTICLES_H

#include "apps/track/particles/layout.h"
#include "core/types.h"
#include "device/kernel.h"

enum { MV_MOST_PARTICLES = 1 << 24 };

/* One group's share of a step on the CPU. */
typedef struct mv_particle_group {
    const float *from, *tables;
    float *to, *log_weights;
    const int *ancestors;
    const void *frame;
    mv_particle_step step;
    int first;
} mv_particle_group;

typedef struct mv_particle_model {
    int words;
    size_t frame_bytes;
    const float *tables; /* must outlive the particles */
    size_t table_bytes;
    void (*cpu)(const mv_particle_group *group);
    const mv_kernel_file *kernels;
} mv_particle_model;

typedef struct mv_particle_summary {
    double features[MV_FEATURES]; /* weighted means */
    double effective_count;
    double log_evidence; /* of this step's frame, given those before */
} mv_particle_summary;

typedef struct mv_particles mv_particles;

/* They have the scope to themselves, and empty it when they go. */
mivox_status mv_particles_create(mv_scope *scope, const mv_particle_model *model, int count, u64 seed,
                                 mv_particles **particles);
void mv_particles_destroy(mv_particles *particles);

/* Advances, weighs and, if need be, resamples. */
mivox_status mv_particles_step(mv_particles *particles, const void *frame, mv_particle_summary *summary);

#endif
