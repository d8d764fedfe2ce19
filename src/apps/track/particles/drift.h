/* The simplest model: a number that drifts, seen through noise. A Kalman filter solves it exactly, so it
 * tests the engine. The features are the number and its square. */
#ifndef MV_TRACK_DRIFT_H
#define MV_TRACK_DRIFT_H

typedef struct mv_drift_frame {
    float keep, drift; /* x becomes keep * x, plus noise of this deviation; it starts from 0 */
    float seen, noise;
} mv_drift_frame;

#ifndef MV_KERNEL_CODE
MV_KERNEL_FILE(drift);
MV_SIMD_DECLARE(void, mv_drift_step, (const mv_flock *flock));
#endif

#endif
