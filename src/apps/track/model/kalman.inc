/* The Kalman filter that each particle carries: STATES means, and the lower half of their covariance. */
#define COVARIANCE(i, j) covariance[(i) > (j) ? (i) * ((i) + 1) / 2 + (j) : (j) * ((j) + 1) / 2 + (i)]

/* State i gains `factor` times state j. */
DEVICE void shear(REALS *mean, REALS *covariance, int i, int j, REALS factor) {
    mean[i] += factor * mean[j];
    COVARIANCE(i, i) += factor * (2 * COVARIANCE(i, j) + factor * COVARIANCE(j, j));
    UNROLL
    for (int k = 0; k < STATES; k++) {
        if (k != i)
            COVARIANCE(i, k) = fma_lanes(factor, COVARIANCE(j, k), COVARIANCE(i, k));
    }
}

/* State i keeps a share of its distance from `rest`, and gains noise. */
DEVICE void fade(REALS *mean, REALS *covariance, int i, REALS keep, REALS rest, REALS variance) {
    mean[i] = fma_lanes(keep, mean[i] - rest, rest);
    UNROLL
    for (int k = 0; k < STATES; k++) {
        COVARIANCE(i, k) *= keep;
    }
    COVARIANCE(i, i) = fma_lanes(keep, COVARIANCE(i, i), variance);
}

/* Takes in one number that depends on `count` of the states. `change` is what earlier numbers of this
 * frame have done to the means. Gives the squared residual over its variance, and that variance. */
DEVICE REALS observe(REALS *change, REALS *covariance, int count, const int *states, const REALS *slopes,
                     REALS residual, REALS noise, REALS *variance) {
    REALS gain[STATES];
    UNROLL
    for (int i = 0; i < STATES; i++) {
        gain[i] = ALL_LANES(f32, 0.0F);
        UNROLL
        for (int k = 0; k < count; k++) {
            gain[i] = fma_lanes(COVARIANCE(i, states[k]), slopes[k], gain[i]);
        }
    }
    UNROLL
    for (int k = 0; k < count; k++) {
        noise = fma_lanes(gain[states[k]], slopes[k], noise);
        residual -= slopes[k] * change[states[k]];
    }
    const REALS inverse = 1 / noise;
    UNROLL
    for (int i = 0; i < STATES; i++) {
        const REALS share = gain[i] * inverse;
        change[i] = fma_lanes(share, residual, change[i]);
        UNROLL
        for (int j = 0; j <= i; j++) {
            COVARIANCE(i, j) = fma_lanes(-share, gain[j], COVARIANCE(i, j));
        }
    }
    *variance = noise;
    return residual * residual * inverse;
}
