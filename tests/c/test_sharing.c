/* What bindings use: chunks of a larger image, CUDA memory, and properties. */
#include "each_device.h"
#include "pipelines.h"

static float voxel(mivox_image *image, int64_t x, int64_t y, int64_t z) {
    const int64_t *size = image->geometry.size;
    const void *voxels;
    assert_ok(mivox_image_voxels(image, &voxels));
    return ((const float *)voxels)[(z * size[1] + y) * size[0] + x];
}

static float own_place(const mivox_window *window, void *user) {
    (void)user;
    const int32_t *at = window->position;
    return mivox_at(window, 1, 0, 0) + (float)((at[2] * window->size[1] + at[1]) * window->size[0] + at[0]);
}

TEST(a_chunk_gives_the_whole_images_result) {
    const mivox_operator place = {sizeof place, "place", .halo = "1x0x0", .cpu = own_place};
    assert_ok(mivox_register_operator(&place));
    mivox_context *context = context_on("cpu");
    mivox_image *whole = ramp_image(20, 12, 9), *chunk, *expected, *result;
    mivox_pipeline *crop = pipeline_of(context, "crop:start=5x2x3,size=11x8x6");
    mivox_pipeline *steps = pipeline_of(context, "random-cut:probability=0.5 dilate:radius=1x2x1 place");
    mivox_options *operand;
    assert_ok(mivox_options_create(&operand));
    assert_ok(mivox_options_set_image(operand, "with", whole));
    assert_ok(mivox_pipeline_add_step(context, steps, "subtract", operand));

    mivox_type type;
    int64_t halo[3];
    assert_ok(mivox_pipeline_plan_chunks(context, steps, MIVOX_I16, &whole->geometry, &type, halo));
    assert_true(type == MIVOX_F32 && halo[0] == 2 && halo[1] == 2 && halo[2] == 1);
    assert_int_equal(mivox_pipeline_plan_chunks(context, crop, MIVOX_I16, &whole->geometry, &type, halo),
                     MIVOX_ERROR_ARGUMENT);

    assert_ok(mivox_pipeline_run(context, crop, whole, &chunk));
    assert_ok(mivox_pipeline_run(context, steps, whole, &expected));
    assert_int_equal(
        mivox_pipeline_run_chunk(context, steps, chunk, &whole->geometry, (int64_t[]){5, 2, 4, 0}, &result),
        MIVOX_ERROR_ARGUMENT);
    assert_non_null(strstr(mivox_error_message(), "along z"));
    assert_ok(
        mivox_pipeline_run_chunk(context, steps, chunk, &whole->geometry, (int64_t[]){5, 2, 3, 0}, &result));
    for (int z = 1; z < 6; z++)
        for (int y = 2; y < 6; y++)
            for (int x = 2; x < 9; x++)
                assert_true(voxel(result, x, y, z) == voxel(expected, x + 5, y + 2, z + 3));

    mivox_image *images[] = {whole, chunk, expected, result};
    for (size_t i = 0; i < 4; i++)
        mivox_image_release(images[i]);
    mivox_options_destroy(operand);
    mivox_pipeline_destroy(crop);
    mivox_pipeline_destroy(steps);
    mivox_context_destroy(context);
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void share_memory(mivox_context *context, const char *kind) {
    mivox_image *image = ramp_image(8, 8, 4), *wrapped;
    void *voxels = image->buffer.host;
    int releases = 0;
    const bool is_cuda = strcmp(kind, "cuda") == 0;
    assert_int_equal(mivox_image_wrap_cuda(context, MIVOX_I16, &image->geometry, voxels, NULL, count_release,
                                           &releases, &wrapped),
                     is_cuda ? MIVOX_ERROR_ARGUMENT : MIVOX_ERROR_UNSUPPORTED);
    assert_true(!wrapped && !releases);
    assert_ok(mivox_image_to_device(context, image));
    assert_int_equal(mivox_image_cuda_voxels(image, &voxels), is_cuda ? MIVOX_OK : MIVOX_ERROR_ARGUMENT);
    if (is_cuda) {
        assert_ok(mivox_image_wrap_cuda(context, MIVOX_I16, &image->geometry, voxels, NULL, count_release,
                                        &releases, &wrapped));
        assert_true(same_voxels(wrapped, image) && !releases);
        mivox_image_release(wrapped);
        assert_int_equal(releases, 1);
    }
    mivox_image_release(image);
}

TEST(only_cuda_memory_is_shared) {
    on_each_device(share_memory);
}

TEST(properties_can_be_set_and_listed) {
    mivox_image *image = ramp_image(2, 2, 2);
    assert_null(mivox_image_property_name(image, 0));
    assert_ok(mivox_image_set_property(image, "eye", "left"));
    assert_ok(mivox_image_set_property(image, "modality", "OPT"));
    assert_int_equal(mivox_image_set_property(image, "eye", NULL), MIVOX_ERROR_ARGUMENT);
    assert_string_equal(mivox_image_property(image, mivox_image_property_name(image, 1)), "OPT");
    assert_true(!mivox_image_property_name(image, 2) && !mivox_image_property_name(image, -1));
    mivox_image_release(image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chunk_gives_the_whole_images_result),
        cmocka_unit_test(only_cuda_memory_is_shared),
        cmocka_unit_test(properties_can_be_set_and_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
