/* Registered operators, on every device that there is. */
#include "each_device.h"

static const char kernel[] =
    "DEVICE float filter(const mivox_window *w) {\n"
    "    return mivox_at(w, 0, 1, -1) * w->parameters[0] + w->parameters[1] + w->position[0];\n"
    "}";

static float on_cpu(const mivox_window *w, void *offset) {
    return mivox_at(w, 0, 1, -1) * w->parameters[0] + w->parameters[1] + (float)w->position[0] +
           *(float *)offset;
}

static mivox_status add(const char *name, const char *parameters, const char *text, mivox_filter_fn cpu) {
    static float offset = 1000; /* tells the CPU's results from a kernel's */
    return mivox_register_operator(
        &(mivox_operator){sizeof(mivox_operator), name, NULL, "1", parameters, text, cpu, &offset});
}

/* Runs a step on a ramp, and checks every voxel. */
static void expect(mivox_context *context, const char *step, float offset) {
    mivox_image *in = ramp_image(5, 4, 3), *out;
    mivox_pipeline *pipeline;
    const void *voxels;
    assert_ok(mivox_pipeline_create(&pipeline));
    assert_ok(mivox_pipeline_add(context, pipeline, step));
    assert_ok(mivox_pipeline_run(context, pipeline, in, &out));
    assert_ok(mivox_image_voxels(out, &voxels));
    for (int i = 0; i < 60; i++) {
        const int x = i % 5, y = i / 5 % 4, z = i / 20;
        const int source = x + 5 * (y < 3 ? y + 1 : y) + 20 * (z ? z - 1 : z);
        assert_float_equal(((const float *)voxels)[i], (float)(2 * source + 7 + x) + offset, 0);
    }
    mivox_image_release(out);
    mivox_image_release(in);
    mivox_pipeline_destroy(pipeline);
}

static void use_operators(mivox_context *context, const char *device) {
    const bool compiles = strcmp(device, "cpu") != 0 && has_device("opencl");
    assert_ok(mivox_context_set(context, "strict", "0"));
    expect(context, "both:gain=2", compiles ? 0 : 1000);
    expect(context, "cpu-only:gain=2", 1000);
    expect(context, "broken:gain=2", 1000);
    if (compiles)
        expect(context, "kernel-only:gain=2", 0);
}

TEST(operators_run_wherever_they_can) {
    assert_ok(add("both", "gain, lift=7", kernel, on_cpu));
    assert_ok(add("cpu-only", "gain,lift=7", NULL, on_cpu));
    assert_ok(add("kernel-only", "gain,lift=7", kernel, NULL));
    assert_ok(add("broken", "gain,lift=7", "filter(", on_cpu));
    on_each_device(use_operators);
    char *text;
    assert_ok(mivox_describe_operators("both", MIVOX_PLAIN, &text));
    assert_non_null(strstr(text, "both:gain=1"));
    mivox_free(text);
}

TEST(bad_definitions_are_refused) {
    assert_fails(add("cast", NULL, kernel, NULL), MIVOX_ERROR_ARGUMENT, "already an operator");
    assert_fails(add("My Filter", NULL, kernel, NULL), MIVOX_ERROR_ARGUMENT, "no name");
    assert_fails(add("idle", NULL, NULL, NULL), MIVOX_ERROR_ARGUMENT, "needs a kernel");
    assert_fails(add("clash", "border", kernel, NULL), MIVOX_ERROR_ARGUMENT, "already a parameter");
    assert_fails(add("many", "a,b,c,d,e,f,g,h,i", kernel, NULL), MIVOX_ERROR_ARGUMENT, "at most 8");
    assert_fails(add("wordy", "a=much", kernel, NULL), MIVOX_ERROR_ARGUMENT, "a number");
    assert_fails(mivox_register_operator(&(mivox_operator){0}), MIVOX_ERROR_ARGUMENT, "struct_size");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(operators_run_wherever_they_can),
                                       cmocka_unit_test(bad_definitions_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
