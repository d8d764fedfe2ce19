/* The particle engine against a Kalman filter, and the tracker's C API. */
#include <math.h>

#include "apps/track/airway/airway.h"
#include "apps/track/particles/particles.h"
#include "core/simd.h"
#include "each_device.h"
#include "engine/device_set.h"

#define MV_ISA_SUFFIX _base
#include "device/cpu_dialect.h"

#define STEP drift_step
void drift_step_base(const mv_particle_group *group);
#include "drift.cl"

MV_KERNEL_FILE(drift);

enum { STEPS = 30 };

static mv_particles *drifting(mivox_context *context, mv_scope *scope, int count, u64 seed) {
    static const float no_tables[1];
    const mv_particle_model model = {MV_FEATURES,      sizeof(drift_frame), no_tables,
                                     sizeof no_tables, drift_step_base,     &mv_kernels_drift};
    mv_device_set devices;
    mv_particles *particles;
    assert_ok(mv_choose_devices(context, (mv_estimate){0}, &devices));
    *scope = mv_scope_on(context, devices.items[0]);
    assert_ok(mv_particles_create(scope, &model, count, seed, &particles));
    return particles;
}

/* The noise varies, so that some steps resample and some do not. */
static drift_frame frame_at(int step) {
    return (drift_frame){0.9F, 0.7F, 1.5F * sinf(0.4F * (float)step), step % 3 ? 2.0F : 0.3F};
}

static void follow_kalman(mivox_context *context, int count) {
    mv_scope scope;
    mv_particles *particles = drifting(context, &scope, count, (u64)count);
    double mean = 0, variance = 0, least_effective = count, most_effective = 0;
    for (int step = 0; step < STEPS; step++) {
        const drift_frame frame = frame_at(step);
        mv_particle_summary summary;
        assert_ok(mv_particles_step(particles, &frame, &summary));
        mean *= frame.keep;
        variance = frame.keep * frame.keep * variance + frame.drift * frame.drift;
        const double miss = frame.seen - mean, total = variance + frame.noise * frame.noise;
        mean += variance / total * miss;
        variance *= 1 - variance / total;

        const double *moments = summary.features, tolerance = 6 / sqrt(summary.effective_count);
        assert_true(fabs(moments[0] - mean) < tolerance * sqrt(variance));
        assert_true(fabs((moments[1] - moments[0] * moments[0]) / variance - 1) < 1.5 * tolerance);
        assert_true(fabs(summary.log_evidence + 0.5 * (miss * miss / total + log(2 * M_PI * total))) <
                    tolerance);
        least_effective = fmin(least_effective, summary.effective_count);
        most_effective = fmax(most_effective, summary.effective_count);
    }
    assert_true(least_effective > 0.05 * count && least_effective < 0.5 * count);
    assert_true(most_effective > 0.9 * count && most_effective <= count);
    mv_particles_destroy(particles);
}

/* The last has more groups than one of them has threads. */
static void follow_kalman_at_awkward_counts(mivox_context *context, const char *kind) {
    static const int counts[] = {255, 257, 4096, 70001};
    (void)kind;
    for (size_t i = 0; i < MV_COUNT(counts); i++)
        follow_kalman(context, counts[i]);
}

TEST(a_linear_gaussian_model_gives_the_kalman_filters_answer) {
    on_each_device(follow_kalman_at_awkward_counts);
}

static double last_mean(mivox_context *context, const char *threads, u64 seed) {
    assert_ok(mivox_context_set(context, "threads", threads));
    mv_scope scope;
    mv_particles *particles = drifting(context, &scope, 3001, seed);
    mv_particle_summary summary;
    for (int step = 0; step < STEPS; step++) {
        const drift_frame frame = frame_at(step);
        assert_ok(mv_particles_step(particles, &frame, &summary));
    }
    mv_particles_destroy(particles);
    return summary.features[0];
}

static void repeat_by_seed(mivox_context *context, const char *kind) {
    (void)kind;
    const double first = last_mean(context, "1", 5);
    assert_true(last_mean(context, "3", 5) == first);
    assert_true(last_mean(context, "1", 6) != first);
}

TEST(a_seed_repeats_a_run_whatever_the_threads) {
    on_each_device(repeat_by_seed);
}

TEST(one_pose_gives_one_estimate) {
    static const char tube[] = "id,parent,x,y,z,radius\n0,-1,10,20,100,5\n1,0,10,20,50,4\n2,1,10,20,0,3\n";
    mivox_context *context;
    mivox_airway *airway;
    mivox_tracker *tracker;
    mivox_estimate estimate = {.struct_size = sizeof estimate};
    mivox_pose pose = {sizeof pose, 0, {NAN, NAN, NAN}, {0, 0, -1}};
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_context_set(context, "device", "cpu"));
    assert_ok(mv_airway_parse("tube", tube, strlen(tube), false, &airway));
    assert_ok(mivox_tracker_create(context, airway, NULL, &tracker));
    assert_ok(mivox_tracker_update(tracker, &pose, &estimate));
    assert_true(isnan(estimate.position[0]) && estimate.branch == -1);

    /* Far from any of the centreline's few points, but within its tube. */
    pose = (mivox_pose){sizeof pose, 1, {11, 20, 75}, {0, 0, -1}};
    assert_ok(mivox_tracker_update(tracker, &pose, &estimate));
    assert_true(fabs(estimate.position[0] - 10.5) < 1 && fabs(estimate.position[2] - 74) < 4);
    assert_true(estimate.branch == 0 && !estimate.lost && estimate.spread > 0);

    pose.time = 0.5;
    assert_fails(mivox_tracker_update(tracker, &pose, &estimate), MIVOX_ERROR_DATA, "backwards");
    pose.time = 1.025;
    assert_ok(mivox_tracker_update(tracker, &pose, &estimate));
    pose.struct_size = 0;
    assert_fails(mivox_tracker_update(tracker, &pose, &estimate), MIVOX_ERROR_ARGUMENT, "struct_size");
    mivox_tracker_destroy(tracker);
    mivox_airway_destroy(airway);
    mivox_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_linear_gaussian_model_gives_the_kalman_filters_answer),
        cmocka_unit_test(a_seed_repeats_a_run_whatever_the_threads),
        cmocka_unit_test(one_pose_gives_one_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
