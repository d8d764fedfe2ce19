/* Pipelines from several threads, in a batch, and after a fork. CI also runs this under ThreadSanitizer. */
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/text.h"
#include "pipelines.h"

enum { CALLERS = 4, FILES = 6, PATH_SIZE = 64 };

static struct {
    mivox_pipeline *pipeline;
    mivox_image *input, *expected;
} work;

static bool runs_right(const char *device) {
    mivox_context *context;
    bool right = !mivox_context_create(&context) && !mivox_context_set(context, "threads", "3") &&
                 !mivox_context_set(context, "device", device);
    for (int i = 0; i < 3 && right; i++) {
        mivox_image *output = NULL;
        right = !mivox_pipeline_run(context, work.pipeline, work.input, &output) &&
                same_voxels(output, work.expected);
        mivox_image_release(output);
    }
    mivox_context_destroy(context);
    return right;
}

static void *call(void *device) {
    return runs_right(device) ? device : NULL;
}

static void contexts_share_a_pipeline_and_an_input(void **state) {
    (void)state;
    static char devices[2][8] = {"cpu", "cpu,cpu"};
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call, devices[i % 2]), 0);
    for (int i = 0; i < CALLERS; i++) {
        void *right;
        pthread_join(threads[i], &right);
        assert_non_null(right);
    }
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void count_warning(void *count, const char *message) {
    (void)message;
    ++*(int *)count;
}

static void the_workers_of_a_batch_share_a_context(void **state) {
    (void)state;
    char folder[] = "batch-XXXXXX", out[PATH_SIZE], paths[FILES][PATH_SIZE];
    const char *inputs[FILES];
    int warnings = 0;
    assert_non_null(mkdtemp(folder));
    mivox_context *context = context_on("cpu");
    assert_ok(mivox_context_set(context, "threads", "3"));
    for (int i = 0; i < FILES; i++) {
        mv_format(paths[i], PATH_SIZE, "%s/%d.nii.gz", folder, i);
        inputs[i] = paths[i];
        if (i >= 2) /* the first two are missing, so that two workers warn at once */
            assert_ok(mivox_write(context, work.input, paths[i], NULL));
    }
    mivox_context_on_warning(context, count_warning, &warnings);
    mv_format(out, sizeof out, "%s/out", folder);
    assert_fails(mivox_pipeline_batch(context, work.pipeline, inputs, FILES, out, NULL, NULL),
                 MIVOX_ERROR_DATA, "2 of 6 files failed");
    assert_int_equal(warnings, 2);
    for (int i = 2; i < FILES; i++) {
        mivox_image *output;
        mv_format(out, sizeof out, "%s/out/%d.nii.gz", folder, i);
        assert_ok(mivox_read(context, out, NULL, &output));
        assert_true(same_voxels(output, work.expected));
        mivox_image_release(output);
    }
    mivox_context_destroy(context);
    assert_int_equal(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

static void a_forked_child_filters(void **state) {
    (void)state;
#ifdef MV_EMULATED
    skip(); /* qemu's records of threads do not survive a fork */
#endif
    assert_true(runs_right("auto"));
    const pid_t child = fork();
    if (child == 0)
        _exit(runs_right("auto") ? 0 : 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static int prepare(void **state) {
    (void)state;
    mivox_context *context = context_on("cpu");
    work.pipeline = pipeline_of(context, "median:radius=1 open:radius=2 gaussian:sigma=1");
    work.input = noise_image(MIVOX_I16, mv_geometry(3, 70, 50, 40));
    const mivox_status status = mivox_pipeline_run(context, work.pipeline, work.input, &work.expected);
    mivox_context_destroy(context);
    return (int)status;
}

static int clear_up(void **state) {
    (void)state;
    mivox_pipeline_destroy(work.pipeline);
    mivox_image_release(work.input);
    mivox_image_release(work.expected);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(contexts_share_a_pipeline_and_an_input),
                                       cmocka_unit_test(the_workers_of_a_batch_share_a_context),
                                       cmocka_unit_test(a_forked_child_filters)};
    return cmocka_run_group_tests(tests, prepare, clear_up);
}
