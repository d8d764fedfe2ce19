/* Reading and writing from several threads, and cancelling it. CI also runs this under ThreadSanitizer. */
#include <unistd.h>

#include <mivox/mivox.h>

#include "core/image.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/text.h"
#include "unit.h"

static const char *const endings[] = {".nii.gz", ".nii", ".nrrd", ".mha", ".tif", ".npy"};
static char folder[] = "files-XXXXXX";
static mivox_image *image;

static mivox_status round_trip(void *shared, int64_t item, int worker) {
    (void)worker;
    char path[64];
    mv_format(path, sizeof path, "%s/a%s", folder, endings[item]);
    mivox_context *context;
    mivox_image *copy = NULL;
    MV_TRY(mv_context_create_child(shared, &context));
    mivox_status status = mivox_write(context, image, path, NULL);
    if (!status)
        status = mivox_read(context, path, NULL, &copy);
    if (!status && memcmp(copy->buffer.host, image->buffer.host, image->buffer.bytes) != 0)
        status = mv_fail(MIVOX_ERROR_DATA, "%s came back changed", path);
    mivox_image_release(copy);
    mivox_context_destroy(context);
    unlink(path);
    return status;
}

TEST(separate_contexts_work_at_once) {
    assert_ok(mv_parallel(*state, MV_COUNT(endings), round_trip, *state));
}

static int stop_at_the_end(void *user, const char *task, double fraction) {
    (void)user, (void)task;
    return fraction == 1;
}

TEST(a_cancelled_write_leaves_nothing) {
    char path[64];
    mivox_context_on_progress(*state, stop_at_the_end, NULL);
    for (int pair = 0; pair < 2; pair++) {
        mivox_context_resume(*state);
        mv_format(path, sizeof path, "%s/a%s", folder, pair ? ".mhd" : ".nii.gz");
        assert_int_equal(mivox_write(*state, image, path, NULL), MIVOX_CANCELLED);
    }
    assert_int_equal(rmdir(folder), 0);
}

static int set_up(void **state) {
    const mivox_geometry geometry = mv_geometry(3, 256, 256, 80); /* more pieces than the writer has slots */
    void *voxels;
    if (!mkdtemp(folder) || mivox_context_create((mivox_context **)state) ||
        mivox_context_set(*state, "threads", "4") || mv_image_allocate(MIVOX_U16, &geometry, &image, &voxels))
        return -1;
    for (i64 i = 0; i < mv_total_voxels(&geometry); i++)
        ((u16 *)voxels)[i] = (u16)(i * i >> 20);
    return 0;
}

static int tear_down(void **state) {
    mivox_image_release(image);
    mivox_context_destroy(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(separate_contexts_work_at_once),
                                       cmocka_unit_test(a_cancelled_write_leaves_nothing)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
