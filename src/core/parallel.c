#include "core/parallel.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

#include "core/numbers.h"
#include "core/system.h"
#include "core/text.h"

/* Waking a sleeping thread takes tens of microseconds, so idle threads first watch for this long. */
#define WATCH_MS 0.1
#define REPORT_EVERY_MS 50.0

typedef struct job {
    const mivox_context *context;
    mv_item_fn run;
    void *shared;
    int64_t count;
    mivox_context *reporter;
    const char *task;
    double from, to;

    atomic_int_fast64_t next_item;
    atomic_int helpers_inside;
    atomic_int status;
    int seats, seats_taken; /* guarded by the pool's lock */
    struct job *next;
    char message[MV_MESSAGE_SIZE];
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    job *open_jobs; /* those with a free seat */
    atomic_int open_count;
    int thread_count;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .posted = PTHREAD_COND_INITIALIZER, .left = PTHREAD_COND_INITIALIZER};

/* A forked child has none of the threads, so it starts its own when it needs them. */
static void forget_threads(void) {
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.posted, NULL);
    pthread_cond_init(&pool.left, NULL);
    pool.open_jobs = NULL;
    pool.open_count = 0;
    pool.thread_count = 0;
}

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

static void work_on(job *work, int worker) {
    const bool reports = worker == 0 && work->reporter && work->reporter->on_progress;
    double reported = reports ? mv_now_ms() : 0;
    while (atomic_load(&work->status) == MIVOX_OK) {
        const int64_t item = atomic_fetch_add(&work->next_item, 1);
        if (item >= work->count)
            return;
        mivox_status status = mv_check_cancelled(work->context);
        if (!status && reports && mv_now_ms() - reported > REPORT_EVERY_MS) {
            const double share = (double)item / (double)work->count;
            status = mv_progress(work->reporter, work->task, work->from + (work->to - work->from) * share);
            reported = mv_now_ms();
        }
        if (!status)
            status = work->run(work->shared, item, worker);
        int no_failure = MIVOX_OK;
        if (status && atomic_compare_exchange_strong(&work->status, &no_failure, (int)status))
            mv_format(work->message, sizeof work->message, "%s", mivox_error_message());
    }
}

static void close_job(const job *work) {
    for (job **link = &pool.open_jobs; *link; link = &(*link)->next)
        if (*link == work) {
            *link = work->next;
            pool.open_count--;
            return;
        }
}

/* Waits a short while for `value` to become zero, or to stop being zero. */
static void watch(atomic_int *value, bool until_zero) {
    const double deadline = mv_now_ms() + WATCH_MS;
    while ((atomic_load(value) == 0) != until_zero && mv_now_ms() < deadline)
        sched_yield();
}

static void *help(void *unused) {
    for (;;) {
        watch(&pool.open_count, false);
        pthread_mutex_lock(&pool.lock);
        if (!pool.open_jobs)
            pthread_cond_wait(&pool.posted, &pool.lock);
        job *work = pool.open_jobs;
        const int seat = work ? ++work->seats_taken : 0;
        if (work) {
            work->helpers_inside++;
            if (seat == work->seats)
                close_job(work);
        }
        pthread_mutex_unlock(&pool.lock);
        if (!work)
            continue;
        work_on(work, seat);
        pthread_mutex_lock(&pool.lock);
        close_job(work);
        if (--work->helpers_inside == 0)
            pthread_cond_broadcast(&pool.left);
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

/* If no thread can be started, the caller does the work alone. Signals stay with the application. */
static void grow_pool(int wanted) {
    if (pool.thread_count >= wanted)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.thread_count < wanted && pthread_create(&thread, NULL, help, NULL) == 0;) {
        pthread_detach(thread);
        pool.thread_count++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static mivox_status run_job(job *work, int threads) {
    work->seats = (int)mv_min(threads, work->count) - 1;
    if (work->seats > 0) {
        pthread_mutex_lock(&pool.lock);
        grow_pool(work->seats);
        work->next = pool.open_jobs;
        pool.open_jobs = work;
        pool.open_count++;
        pthread_mutex_unlock(&pool.lock);
        pthread_cond_broadcast(&pool.posted);
    }
    work_on(work, 0);
    if (work->seats > 0) {
        watch(&work->helpers_inside, true);
        pthread_mutex_lock(&pool.lock);
        close_job(work);
        while (work->helpers_inside)
            pthread_cond_wait(&pool.left, &pool.lock);
        pthread_mutex_unlock(&pool.lock);
    }
    return work->status ? mv_fail(work->status, "%s", work->message) : MIVOX_OK;
}

mivox_status mv_parallel(const mivox_context *context, int64_t count, mv_item_fn run, void *shared) {
    job work = {.context = context, .run = run, .shared = shared, .count = count};
    return run_job(&work, context->threads);
}

mivox_status mv_parallel_reporting(mivox_context *context, const char *task, double from, double to,
                                   int64_t count, mv_item_fn run, void *shared) {
    job work = {.context = context, .run = run, .shared = shared, .count = count};
    work.reporter = context;
    work.task = task;
    work.from = from;
    work.to = to;
    return run_job(&work, context->threads);
}

enum { COPY_PIECE = 256 * 1024 };

typedef struct copy {
    char *to;
    const char *from;
    int64_t bytes;
} copy;

static mivox_status copy_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const copy *whole = shared;
    const int64_t start = piece * COPY_PIECE;
    memcpy(whole->to + start, whole->from + start, (size_t)mv_min(COPY_PIECE, whole->bytes - start));
    return MIVOX_OK;
}

void mv_parallel_copy(int threads, void *to, const void *from, size_t bytes) {
    copy whole = {to, from, (int64_t)bytes};
    job work = {.run = copy_piece, .shared = &whole, .count = mv_ceil_div(whole.bytes, COPY_PIECE)};
    run_job(&work, threads);
}
