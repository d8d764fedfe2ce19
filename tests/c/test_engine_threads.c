/* Pipelines from several threads, and after a fork. CI also runs this under ThreadSanitizer. */
#include <sys/wait.h>
#include <unistd.h>

#include "pipelines.h"

enum { CALLERS = 4 };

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

static void a_forked_child_filters(void **state) {
    (void)state;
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
                                       cmocka_unit_test(a_forked_child_filters)};
    return cmocka_run_group_tests(tests, prepare, clear_up);
}
