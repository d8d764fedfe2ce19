/* The Kalman filter that each particle carries: STATES means, and the lower half of their covariance. */
#define COVARIANCE(i, j) covariance[(i) > (j) ? (i) * ((i) + 1) / 2 + (j) : (j) * ((j) + 1) / 2 + (i)]

/* State i gains `factor` times state j. */
FUNCTION void shear(REALS *mean, REALS *covariance, int i, int j, REALS factor) {
    mean[i] += factor * mean[j];
    COVARIANCE(i, i) += factor * (2 * COVARIANCE(i, j) + factor * COVARIANCE(j, j));
    EACH for (int k = 0; k < STATES; k++) {
        if (k != i)
            COVARIANCE(i, k) = FUSED(factor, COVARIANCE(j, k), COVARIANCE(i, k));
    }
}

/* State i keeps a share of its distance from `rest`, and gains noise. */
FUNCTION void fade(REALS *mean, REALS *covariance, int i, REALS keep, REALS rest, REALS variance) {
    mean[i] = FUSED(keep, mean[i] - rest, rest);
    EACH for (int k = 0; k < STATES; k++) {
        COVARIANCE(i, k) *= keep;
    }
    COVARIANCE(i, i) = FUSED(keep, COVARIANCE(i, i), variance);
}

/* Takes in one number that depends on `count` of the states. `change` is what earlier numbers of this
 * frame have done to the means. Gives the squared residual over its variance, and that variance. */
FUNCTION REALS observe(REALS *change, REALS *covariance, int count, const int *states, const REALS *slopes,
                       REALS residual, REALS noise, REALS *variance) {
    REALS gain[STATES];
    EACH for (int i = 0; i < STATES; i++) {
        gain[i] = ALL(0.0F);
        EACH for (int k = 0; k < count; k++) {
            gain[i] = FUSED(COVARIANCE(i, states[k]), slopes[k], gain[i]);
        }
    }
    EACH for (int k = 0; k < count; k++) {
        noise = FUSED(gain[states[k]], slopes[k], noise);
        residual -= slopes[k] * change[states[k]];
    }
    const REALS inverse = 1 / noise;
    EACH for (int i = 0; i < STATES; i++) {
        const REALS share = gain[i] * inverse;
        change[i] = FUSED(share, residual, change[i]);
        EACH for (int j = 0; j <= i; j++) {
            COVARIANCE(i, j) = FUSED(-share, gain[j], COVARIANCE(i, j));
        }
    }
    *variance = noise;
    return residual * residual * inverse;
}
