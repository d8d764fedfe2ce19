/* Images that stay on a device, its memory pool, and volumes beyond 2^32 voxels. */
#include <stdlib.h>

#include "engine/device_set.h"
#include "pipelines.h"

static mivox_context *context_or_skip(void **state) {
    int count;
    if (strcmp(*state, "cpu") != 0 && mv_device_count(*state, &count))
        skip();
    return context_on(*state);
}

static void results_stay_on_the_device_and_outlive_the_context(void **state) {
    mivox_context *context = context_or_skip(state), *cpu = context_on("cpu");
    mivox_pipeline *pipeline = pipeline_of(context, "median:radius=1");
    mivox_geometry series = mv_geometry(4, 33, 20, 9);
    series.size[3] = 2;
    mivox_image *input = noise_image(MIVOX_I16, series), *expected, *output;
    void *voxels;
    assert_ok(mivox_pipeline_run(cpu, pipeline, input, &expected));
    assert_ok(mivox_image_to_device(context, input));
    assert_ok(mivox_pipeline_run(context, pipeline, input, &output));
    mivox_context_destroy(context);
    assert_false(mv_buffer_on_host(&output->buffer));
    assert_string_equal(mivox_image_device(output), mivox_image_device(input));
    assert_true(same_voxels(output, expected));
    assert_ok(mivox_image_edit_voxels(output, &voxels));
    assert_string_equal(mivox_image_device(output), "cpu");
    mivox_image_release(input);
    mivox_image_release(expected);
    mivox_image_release(output);
    mivox_pipeline_destroy(pipeline);
    mivox_context_destroy(cpu);
}

static void mixed_sizes_neither_grow_nor_fragment_the_pool(void **state) {
    enum { RUNS = 10000, LARGEST = 64 * 64 * 32 };
    mivox_context *context = context_or_skip(state);
    assert_ok(mivox_context_set(context, "device-memory", "4M"));
    mivox_pipeline *pipeline = pipeline_of(context, "threshold:low=0");
    mivox_image *source = noise_image(MIVOX_I16, mv_geometry(2, LARGEST, 1, 1));
    uint32_t random = 7;
    for (int run = 0; run < RUNS; run++) {
        const mivox_geometry geometry = mv_geometry(
            3, 1 + next_random(&random) % 64, 1 + next_random(&random) % 64, 1 + next_random(&random) % 32);
        mivox_image *input, *output;
        assert_ok(mivox_image_wrap(MIVOX_I16, &geometry, source->buffer.host, NULL, NULL, &input));
        assert_ok(mivox_pipeline_run(context, pipeline, input, &output));
        mivox_image_release(input);
        mivox_image_release(output);
    }
    mv_device_set devices;
    assert_ok(mv_choose_devices(context, (mv_estimate){0}, &devices));
    assert_in_range(mv_device_take_traffic(devices.items[0]).peak_bytes, 1, 2 * 3 * LARGEST);
    mv_mem *everything = mv_mem_alloc(devices.items[0], 4 * MV_MIB);
    assert_non_null(everything);
    mv_mem_release(everything);
    mivox_image_release(source);
    mivox_pipeline_destroy(pipeline);
    mivox_context_destroy(context);
}

enum { SIDE = 2048, PERIOD = 7, DEEP = 149 * PERIOD, SHALLOW = 5 * PERIOD };

static mivox_image *repeated(const mivox_image *period, int depth) {
    const mivox_geometry geometry = mv_geometry(3, SIDE, SIDE, depth);
    mivox_image *image;
    void *voxels;
    assert_ok(mv_image_allocate(MIVOX_U8, &geometry, &image, &voxels));
    for (size_t done = 0; done < image->buffer.bytes; done += period->buffer.bytes)
        memcpy((u8 *)voxels + done, period->buffer.host, period->buffer.bytes);
    return image;
}

/* The volume repeats along z, so each of its planes has a twin in a shallow one. */
static void assert_twins(mivox_image *deep, mivox_image *shallow) {
    const void *many, *few;
    const size_t plane = (size_t)SIDE * SIDE;
    assert_ok(mivox_image_voxels(deep, &many));
    assert_ok(mivox_image_voxels(shallow, &few));
    for (size_t z = 0; z < DEEP; z++) {
        const size_t twin = z < 14 ? z : z >= DEEP - 14 ? z - (DEEP - SHALLOW) : 14 + z % PERIOD;
        assert_int_equal(memcmp((const u8 *)many + z * plane, (const u8 *)few + twin * plane, plane), 0);
    }
}

static void more_than_four_billion_voxels(void **state) {
    if (!getenv("MIVOX_TEST_SLOW"))
        skip();
    mivox_context *context = context_or_skip(state);
    mivox_image *period = noise_image(MIVOX_U8, mv_geometry(3, SIDE, SIDE, PERIOD));
    mivox_image *inputs[2] = {repeated(period, DEEP), repeated(period, SHALLOW)}, *outputs[2];
    const char *const steps[] = {"median:radius=1 open:radius=2 gaussian:sigma=1 cast:type=u8",
                                 "threshold:low=20 erode:radius=1"};
    for (int round = 0; round < 3; round++) { /* first in slabs, then whole if the device has room */
        mivox_pipeline *pipeline = pipeline_of(context, steps[round / 2]);
        if (round == 1)
            assert_ok(mivox_image_to_device(context, inputs[0]));
        for (int i = 0; i < 2; i++)
            assert_ok(mivox_pipeline_run(context, pipeline, inputs[i], &outputs[i]));
        assert_twins(outputs[0], outputs[1]);
        mivox_image_release(outputs[0]);
        mivox_image_release(outputs[1]);
        mivox_pipeline_destroy(pipeline);
    }
    mivox_image_release(inputs[0]);
    mivox_image_release(inputs[1]);
    mivox_image_release(period);
    mivox_context_destroy(context);
}

int main(void) {
    static char cpu[] = "cpu", opencl[] = "opencl", cuda[] = "cuda";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(results_stay_on_the_device_and_outlive_the_context, opencl),
        cmocka_unit_test_prestate(results_stay_on_the_device_and_outlive_the_context, cuda),
        cmocka_unit_test_prestate(mixed_sizes_neither_grow_nor_fragment_the_pool, opencl),
        cmocka_unit_test_prestate(mixed_sizes_neither_grow_nor_fragment_the_pool, cuda),
        cmocka_unit_test_prestate(more_than_four_billion_voxels, cpu),
        cmocka_unit_test_prestate(more_than_four_billion_voxels, cuda),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
