#ifndef MV_CORE_CONTEXT_H
#define MV_CORE_CONTEXT_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <mivox/team.h>

#include "core/error.h"

enum { MV_MAX_THREADS = 256, MV_MAX_DEVICES = 16 };

/* One entry of the device setting, such as cuda:1. The index is -1 where none was given. */
typedef struct mv_named_device {
    char kind[8];
    int index;
} mv_named_device;

struct mivox_context {
    int threads;
    bool strict;
    size_t device_memory; /* 0: no cap */
    mv_named_device named[MV_MAX_DEVICES];
    int named_count;        /* 0: auto */
    int64_t jobs_to_follow; /* in a batch: they would share the cost of starting a GPU */

    /* The engine's started devices, dropped when a setting that concerns them changes. */
    struct mv_device_table *devices;
    void (*close_devices)(struct mv_device_table *table);

    mivox_team team;       /* of size 1, and without functions, until one is joined */
    int64_t tickets_taken; /* by the whole team, in earlier calls */

    atomic_bool cancelled;
    const mivox_context *parent; /* whose cancellation also stops this one */
    pthread_mutex_t callback_lock;
    mivox_warning_fn on_warning;
    void *warning_user;
    mivox_progress_fn on_progress;
    void *progress_user;
};

/* A context for a side thread: the parent's thread count and cancellation, and no callbacks. */
mivox_status mv_context_create_child(const mivox_context *parent, mivox_context **child);

/* Moves the started devices to another context, and gives it the settings that concern them. */
void mv_context_hand_over_devices(mivox_context *from, mivox_context *to);

/* Sums over the team, if there is one. */
void mv_team_sum(const mivox_context *context, double *values, size_t count);
/* Gives a failure to every member if any has one, so that none waits for another that has left. */
mivox_status mv_team_agree(const mivox_context *context, mivox_status status);

MV_PRINTF(2) void mv_warn(mivox_context *context, const char *format, ...);
/* Reports progress, and gives MIVOX_CANCELLED if the user wants to stop. */
mivox_status mv_progress(mivox_context *context, const char *task, double fraction);
mivox_status mv_check_cancelled(const mivox_context *context);

#endif
