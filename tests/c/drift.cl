/* The simplest model: a number that drifts, seen through noise. A Kalman filter solves it exactly, so it
 * tests the engine. The features are the number and its square. */
#include "apps/track/particles/model.inc"

typedef struct drift_frame {
    float keep, drift; /* x becomes keep * x, plus noise of this deviation; it starts from 0 */
    float seen, noise;
} drift_frame;

#define WORDS MV_FEATURES
#define FRAME drift_frame

DEVICE REALS advance(REALS state[WORDS], const FRAME *frame, GLOBAL const float *tables,
                     mv_particle_step step, int first) {
    (void)tables;
    EACH_LANE {
        float uniforms[4];
        mv_uniforms(uniforms, step, (u32)(first + lane), 0);
        const float normal = sqrt(-2 * log(uniforms[0])) * cos(6.2831853F * uniforms[1]);
        LANE(state[0]) = frame->keep * LANE(state[0]) + frame->drift * normal;
    }
    state[1] = state[0] * state[0];
    const REALS miss = (state[0] - frame->seen) / frame->noise;
    return -0.5F * miss * miss - log(2.5066283F * frame->noise);
}

#include "apps/track/particles/step.inc"
