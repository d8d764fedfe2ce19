#include "core/parallel.h"

#include <sched.h>
#include <string.h>

#include "core/numbers.h"
#include "core/system.h"
#include "core/text.h"

/* Waking a sleeping thread takes tens of microseconds or more, and so does a contended lock. So jobs
 * are posted and joined without one, and an idle thread watches for this long before it sleeps. */
#define WATCH_MS 0.2
#define REPORT_EVERY_MS 50.0

enum { SLOTS = 64 };

typedef struct job {
    const mivox_context *context;
    mv_item_fn run;
    void *shared;
    int64_t count;
    mivox_context *reporter;
    const char *task;
    double from, to;
    int seats; /* for helpers */

    _Alignas(64) atomic_int_fast64_t next_item;
    atomic_int seats_taken;
    _Alignas(64) atomic_int status;
    int64_t failed_item;
    char message[MV_MESSAGE_SIZE];
} job;

/* A helper counts itself in before it looks at the job, whose owner waits for all to leave. */
typedef struct slot {
    _Alignas(64) job *_Atomic posted;
    atomic_int visitors;
    atomic_bool owned, owner_sleeps;
} slot;

static struct {
    slot slots[SLOTS];
    _Alignas(64) atomic_int postings;
    atomic_int sleepers, thread_count;
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .posted = PTHREAD_COND_INITIALIZER, .left = PTHREAD_COND_INITIALIZER};

/* A forked child has none of the threads, so it starts its own when it needs them. */
static void forget_threads(void) {
    memset(&pool, 0, sizeof pool);
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.posted, NULL);
    pthread_cond_init(&pool.left, NULL);
}

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

/* Every earlier item has started, so keeping the lowest gives the error that one thread would. */
static void note_failure(job *work, int64_t item, mivox_status status) {
    pthread_mutex_lock(&pool.lock);
    if (work->status == MIVOX_OK || item < work->failed_item) {
        work->status = (int)status;
        work->failed_item = item;
        mv_format(work->message, sizeof work->message, "%s", mivox_error_message());
    }
    pthread_mutex_unlock(&pool.lock);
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
        if (status)
            note_failure(work, item, status);
    }
}

/* Waits a short while for `value` to be `compared`, or to stop being so. True if it came to pass. */
static bool watch(atomic_int *value, int compared, bool until_equal) {
    double deadline = 0;
    for (int look = 1; (*value == compared) != until_equal; look++) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
        if (look % 256)
            continue;
        sched_yield(); /* the thread that is awaited may need this core */
        if (deadline == 0)
            deadline = mv_now_ms() + WATCH_MS;
        else if (mv_now_ms() > deadline)
            return false;
    }
    return true;
}

static void wake_all(pthread_cond_t *condition) {
    pthread_mutex_lock(&pool.lock);
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(condition);
}

static void visit(slot *place) {
    place->visitors++;
    job *work = place->posted;
    const int seat = work ? ++work->seats_taken : 0;
    if (work && seat <= work->seats)
        work_on(work, seat);
    if (--place->visitors == 0 && place->owner_sleeps)
        wake_all(&pool.left);
}

static void *help(void *unused) {
    for (;;) {
        const int seen = pool.postings;
        for (int i = 0; i < SLOTS; i++)
            if (pool.slots[i].posted)
                visit(&pool.slots[i]);
        if (watch(&pool.postings, seen, false))
            continue;
        pthread_mutex_lock(&pool.lock);
        pool.sleepers++;
        while (pool.postings == seen)
            pthread_cond_wait(&pool.posted, &pool.lock);
        pool.sleepers--;
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

/* If no thread can be started, the caller does the work alone. */
static void grow_pool(int wanted) {
    const int most = (int)mv_min(wanted, mv_thread_limit());
    pthread_mutex_lock(&pool.lock);
    for (pthread_t thread;
         pool.thread_count < most && mv_thread_start(&thread, MV_SMALL_STACK, help, NULL);) {
        pthread_detach(thread);
        pool.thread_count++;
    }
    pthread_mutex_unlock(&pool.lock);
}

/* NULL if every slot is taken, when there is work enough for all threads anyway. */
static slot *post(job *work) {
    if (pool.thread_count < work->seats)
        grow_pool(work->seats);
    for (slot *place = pool.slots; place < pool.slots + SLOTS; place++)
        if (!atomic_exchange(&place->owned, true)) {
            place->posted = work;
            pool.postings++;
            if (pool.sleepers)
                wake_all(&pool.posted);
            return place;
        }
    return NULL;
}

static void withdraw(slot *place) {
    place->posted = NULL;
    if (!watch(&place->visitors, 0, true)) {
        pthread_mutex_lock(&pool.lock);
        place->owner_sleeps = true;
        while (place->visitors)
            pthread_cond_wait(&pool.left, &pool.lock);
        place->owner_sleeps = false;
        pthread_mutex_unlock(&pool.lock);
    }
    place->owned = false;
}

static mivox_status run_job(job *work, int threads) {
    work->seats = (int)mv_min(threads, work->count) - 1;
    slot *place = work->seats > 0 ? post(work) : NULL;
    work_on(work, 0);
    if (place)
        withdraw(place);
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
