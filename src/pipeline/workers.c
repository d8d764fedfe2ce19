#include "pipeline/workers.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/system.h"
#include "core/text.h"

enum { MOST_WORKERS = 64 };
/* Beside a file's voxels, as read and as converted: an f32 result, and an f32 image between two steps. */
enum { COPIES_OF_INPUT = 2, RESULT_BYTES_A_VOXEL = 8 };

typedef struct mv_work_queue {
    const mv_work *work;
    mivox_context *context, *computing;
    int64_t *deferred, deferred_count;
    bool alone;

    pthread_mutex_t compute_lock, lock;
    pthread_cond_t memory_freed;
    int64_t tickets, last_ticket;
    int64_t room, reserved; /* bytes */
    mivox_status stop;      /* why no more files are taken */
    char stop_message[MV_MESSAGE_SIZE];
} queue;

void mv_worker_warn(const mv_worker *self, const char *message) {
    if (strstr(message, self->input))
        mv_warn(self->queue->context, "%s", message);
    else
        mv_warn(self->queue->context, "%s: %s", self->input, message);
}

static void take_warning(void *user, const char *message) {
    mv_worker *self = user;
    const size_t length = strlen(self->warnings);
    mv_format(self->warnings + length, sizeof self->warnings - length, "%s%s", length ? "; " : "", message);
    mv_worker_warn(self, message);
}

mivox_context *mv_worker_take_devices(mv_worker *self) {
    pthread_mutex_lock(&self->queue->compute_lock);
    self->queue->computing->jobs_to_follow -= self->queue->computing->jobs_to_follow > 0;
    mivox_context_on_warning(self->queue->computing, take_warning, self);
    return self->queue->computing;
}

void mv_worker_leave_devices(mv_worker *self) {
    pthread_mutex_unlock(&self->queue->compute_lock);
}

/* Nothing is held during the wait, or two workers could wait for each other. */
static void reserve(mv_worker *self, int64_t bytes) {
    queue *all = self->queue;
    pthread_mutex_lock(&all->lock);
    all->reserved -= self->reserved;
    pthread_cond_broadcast(&all->memory_freed);
    while (bytes && all->reserved && all->reserved + bytes > all->room)
        pthread_cond_wait(&all->memory_freed, &all->lock);
    all->reserved += self->reserved = bytes;
    pthread_mutex_unlock(&all->lock);
}

static mivox_status admit(void *user, i64 voxels, i64 bytes) {
    mv_worker *self = user;
    const double wanted = COPIES_OF_INPUT * (double)bytes + RESULT_BYTES_A_VOXEL * (double)voxels;
    const int64_t granted = wanted < (double)self->queue->room ? (int64_t)wanted : self->queue->room;
    if (granted > self->reserved)
        reserve(self, granted);
    return mv_check_cancelled(self->context);
}

bool mv_worker_defers(mv_worker *self, mivox_status status) {
    queue *all = self->queue;
    if (status != MIVOX_ERROR_MEMORY || all->alone)
        return false;
    pthread_mutex_lock(&all->lock);
    all->deferred[all->deferred_count++] = self->item;
    pthread_mutex_unlock(&all->lock);
    return true;
}

static mivox_status run_item(mv_worker *self, int64_t item) {
    const mv_work *work = self->queue->work;
    self->item = item;
    *self->warnings = '\0';
    const mivox_status status = work->run(work->shared, self, item);
    reserve(self, 0);
    return status;
}

/* The caller holds the lock. */
static bool take_ticket(queue *all) {
    const mivox_team *team = &all->context->team;
    if (all->stop || all->last_ticket >= all->work->count)
        return false;
    all->last_ticket =
        team->size > 1 ? team->take_ticket(team->user) - all->context->tickets_taken : all->tickets;
    all->tickets++;
    return all->last_ticket < all->work->count;
}

static void note_stop(queue *all, mivox_status status) {
    if (status && !all->stop) {
        all->stop = status;
        mv_format(all->stop_message, sizeof all->stop_message, "%s", mivox_error_message());
    }
}

static void *take_items(void *shared) {
    mv_worker *self = shared;
    queue *all = self->queue;
    pthread_mutex_lock(&all->lock);
    while (take_ticket(all)) {
        const int64_t item = all->last_ticket;
        pthread_mutex_unlock(&all->lock);
        mivox_status status =
            mv_progress(all->context, all->work->task, (double)item / (double)all->work->count);
        if (!status)
            status = run_item(self, item);
        pthread_mutex_lock(&all->lock);
        note_stop(all, status);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static int worker_count(const mivox_context *context, const mv_work *work) {
    const int64_t members = context->team.size;
    /* A member that took many files ahead would leave the others idle at the end. */
    const int64_t fair = members > 1 ? work->count / (2 * members) : work->count;
    const int64_t wanted = work->workers ? work->workers : mv_min(mv_clamp(context->threads, 3, 16), fair);
    return (int)mv_clamp(mv_min(wanted, mv_thread_limit()), 1, MOST_WORKERS);
}

static mivox_status run_workers(queue *all, mv_worker *workers, int wanted) {
    pthread_t threads[MOST_WORKERS];
    int count = 0;
    all->alone = wanted == 1;
    for (; count < wanted && !mv_context_create_child(all->context, &workers[count].context); count++) {
        workers[count].queue = all;
        workers[count].admission = (mv_admission){admit, &workers[count]};
        mivox_context_on_warning(workers[count].context, take_warning, &workers[count]);
        if (count > 0 && !mv_thread_start(&threads[count], MV_SMALL_STACK, take_items, &workers[count]))
            break;
    }
    if (count > 0)
        take_items(&workers[0]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    all->alone = true;
    for (int64_t i = 0; i < all->deferred_count && !all->stop; i++) {
        mv_drop_spare_memory();
        note_stop(all, run_item(&workers[0], all->deferred[i]));
    }
    for (int i = 0; i < wanted; i++)
        mivox_context_destroy(workers[i].context);
    return all->stop ? mv_fail(all->stop, "%s", all->stop_message) : count ? MIVOX_OK : mv_fail_memory();
}

/* The devices move to a context of their own, whose warnings can name the file. */
mivox_status mv_share_work(mivox_context *context, const mv_work *work, double *tickets) {
    *tickets = 0;
    if (!work->count)
        return MIVOX_OK;
    queue all = {.work = work,
                 .context = context,
                 .compute_lock = PTHREAD_MUTEX_INITIALIZER,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .memory_freed = PTHREAD_COND_INITIALIZER,
                 .room = (int64_t)(mv_memory_available() / 2) / context->team.node_size + 1};
    const int count = worker_count(context, work);
    MV_TRY(mv_context_create_child(context, &all.computing));
    mv_context_hand_over_devices(context, all.computing);
    all.computing->jobs_to_follow = work->count / context->team.size;
    mv_worker *workers = calloc((size_t)count, sizeof *workers);
    all.deferred = calloc((size_t)work->count, sizeof *all.deferred);
    const mivox_status status =
        workers && all.deferred ? run_workers(&all, workers, count) : mv_fail_memory();
    free(workers);
    free(all.deferred);
    mv_context_hand_over_devices(all.computing, context);
    mivox_context_destroy(all.computing);
    *tickets = (double)all.tickets;
    return status;
}
