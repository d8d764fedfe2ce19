/* The model's numbers, chosen on simulated procedures in grown airways. Rates are a second, and costs are in
 * log weight.
 */
#ifndef MV_TRACK_PRIORS_H
#define MV_TRACK_PRIORS_H

/* How often the pace changes. */
#define MOVES_OFF 0.3F
#define PAUSES 0.3F
#define HURRIES 0.2F
#define SLOWS_DOWN 1.0F

/* At each pace, how far the speed wanders in a second (mm/s), and how fast it decays. */
#define PAUSED_PUSH 0.3F
#define CAREFUL_PUSH 8.0F
#define QUICK_PUSH 30.0F
#define PAUSED_DRAG 6.0F
#define MOVING_DRAG 0.2F

/* Ways out of a wrong branch: a jump to any likely place, or another try at a fork just passed. */
#define JUMPS 0.5F
#define JUMP_COST 4.0F
#define JUMP_REGISTRATION_VARIANCE 0.1F
#define RETRIES 0.7F
#define RETRY_REACH_MM 8.0F
#define COMMITTED_MM 8.0F /* the route bends this far before it forks */

/* The tip's offset in radii, and its tilt. Both change with time and with each millimetre travelled. */
#define LUMEN_DEVIATION 0.3F
#define LUMEN_FORGETS 0.075F
#define LUMEN_FORGETS_A_MM 0.008F
#define TILT_DEVIATION 0.18F
#define TILT_FORGETS 0.3F
#define TILT_FORGETS_A_MM 0.018F

/* A registration is good or poor. Each has a deviation of its shift along an axis, and of its rotation about
 * one, in millimetres at MV_LEVER_MM. Now and then one that seemed good is tried as poor. */
#define GOOD_SHIFT_MM 1.8F
#define GOOD_ROTATION_MM 0.5F
#define POOR_SHIFT_MM 6.0F
#define POOR_ROTATION_MM 2.5F
#define POOR_SHARE 0.25F
#define DOUBTS 0.25F
#define REGISTRATION_FORGETS 0.0005F
#define REGISTRATION_FORGETS_A_MM 0.0005F

/* Breathing is a noisy, damped oscillator about a mean. */
#define BREATH_RATE_DRIFT 0.3F
#define SWING_DRAG 0.08F
#define SWING_NOISE 0.006F
#define SWING_RATE_NOISE 0.03F
#define MEAN_BREATH_DEVIATION 0.065F
#define MEAN_BREATH_FORGETS 0.15F
#define AMPLITUDE_FORGETS 0.003F
#define AMPLITUDE_FORGETS_A_MM 0.0015F

#define SENSOR_MARGIN 1.2F /* times the variance that the tracker has measured */
#define COUGH_VARIANCE 12.0F
#define DIRECTION_NOISE 0.13F

/* For each second that a state spends one step beyond what is plausible. */
#define WALL_RADII 0.8F
#define WALL_COST 5.0F
#define BREATH_COST 5.0F
#define PATIENT_COST 2.0F

#endif
