/* The thread pool. CI also runs this under ThreadSanitizer. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/system.h"
#include "unit.h"

enum { THREADS = 4, ITEMS = 500 };

static mivox_context *new_context(void) {
    mivox_context *context;
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_context_set(context, "threads", "4"));
    return context;
}

typedef struct tally {
    int visits[ITEMS];
    atomic_int busy[THREADS];
} tally;

static mivox_status visit(void *shared, int64_t item, int worker) {
    tally *counts = shared;
    if (worker >= THREADS || atomic_exchange(&counts->busy[worker], 1))
        return mv_fail(MIVOX_ERROR_DATA, "worker %d is out of range or in use", worker);
    counts->visits[item]++;
    if (item % 64 == 0)
        sched_yield();
    counts->busy[worker] = 0;
    return MIVOX_OK;
}

/* Itself an item, so that it can be nested. */
static mivox_status visit_all(void *context, int64_t left_out, int worker) {
    (void)worker;
    tally counts = {0};
    MV_TRY(mv_parallel(context, ITEMS - left_out, visit, &counts));
    for (int item = 0; item < ITEMS; item++)
        if (counts.visits[item] != (item < ITEMS - left_out))
            return mv_fail(MIVOX_ERROR_DATA, "item %d ran %d times", item, counts.visits[item]);
    return MIVOX_OK;
}

TEST(each_item_runs_once_even_when_nested) {
    mivox_context *context = new_context();
    assert_ok(mv_parallel(context, ITEMS + 1, visit_all, context));
    mivox_context_destroy(context);
}

static void *visit_often(void *context) {
    return mv_parallel(context, 40, visit_all, context) ? NULL : context;
}

TEST(several_threads_share_the_pool) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, visit_often, new_context()), 0);
    for (int i = 0; i < 3; i++) {
        void *context;
        pthread_join(threads[i], &context);
        assert_non_null(context);
        mivox_context_destroy(context);
    }
}

/* Ends only once all items are running at the same time. */
static mivox_status meet(void *shared, int64_t item, int worker) {
    (void)item, (void)worker;
    atomic_int *arrived = shared;
    ++*arrived;
    for (const double deadline = mv_now_ms() + 60000; *arrived < THREADS; sched_yield())
        if (mv_now_ms() > deadline)
            return mv_fail(MIVOX_ERROR_DATA, "the other threads never came");
    return MIVOX_OK;
}

static mivox_status meet_then_fail(void *shared, int64_t item, int worker) {
    MV_TRY(meet(shared, item, worker));
    return worker == 2 ? mv_fail(MIVOX_ERROR_FILE, "from another thread") : MIVOX_OK;
}

static mivox_status cancel(void *context, int64_t item, int worker) {
    (void)item, (void)worker;
    mivox_context_cancel(context);
    return MIVOX_OK;
}

TEST(failure_and_cancellation_reach_the_caller) {
    mivox_context *context = new_context();
    atomic_int arrived = 0;
    assert_fails(mv_parallel(context, THREADS, meet_then_fail, &arrived), MIVOX_ERROR_FILE, "another thread");
    assert_int_equal(mv_parallel(context, INT64_C(1) << 50, cancel, context), MIVOX_CANCELLED);
    mivox_context_resume(context);
    assert_ok(visit_all(context, 0, 0));
    mivox_context_destroy(context);
}

static mivox_status fail_last_to_first(void *shared, int64_t item, int worker) {
    MV_TRY(meet(shared, item, worker));
    usleep((useconds_t)(THREADS - item) * 10000);
    return mv_fail(item ? MIVOX_ERROR_DATA : MIVOX_ERROR_FILE, "item %d", (int)item);
}

TEST(the_lowest_failure_wins_though_it_comes_last) {
    mivox_context *context = new_context();
    atomic_int arrived = 0;
    assert_fails(mv_parallel(context, THREADS, fail_last_to_first, &arrived), MIVOX_ERROR_FILE, "item 0");
    mivox_context_destroy(context);
}

TEST(a_forked_child_gets_threads_of_its_own) {
#if defined(MV_SANITIZE) || defined(MV_EMULATED)
    skip(); /* their own records of threads do not survive a fork */
#endif
    mivox_context *context = new_context();
    assert_ok(visit_all(context, 0, 0));
    const pid_t child = fork();
    if (child == 0) {
        atomic_int arrived = 0;
        alarm(120);
        _exit((int)mv_parallel(context, THREADS, meet, &arrived));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    mivox_context_destroy(context);
}

static mivox_status copy_a_block(void *shared, int64_t item, int worker) {
    (void)shared, (void)worker;
    const size_t size = 1 + (size_t)item * 400009;
    unsigned char *from = mv_alloc(size), *to = mv_alloc(size);
    bool same = from && to;
    if (same) {
        memset(from, (int)item + 1, size);
        mv_parallel_copy(THREADS, to, from, size);
        same = memcmp(from, to, size) == 0 && to[size - 1] == item + 1;
    }
    mv_free(from);
    mv_free(to);
    return same ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the copy differs");
}

TEST(threads_allocate_and_copy_at_once) {
    mivox_context *context = new_context();
    assert_ok(mv_parallel(context, 16, copy_a_block, NULL));
    mivox_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_runs_once_even_when_nested),
        cmocka_unit_test(several_threads_share_the_pool),
        cmocka_unit_test(failure_and_cancellation_reach_the_caller),
        cmocka_unit_test(the_lowest_failure_wins_though_it_comes_last),
        cmocka_unit_test(a_forked_child_gets_threads_of_its_own),
        cmocka_unit_test(threads_allocate_and_copy_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
