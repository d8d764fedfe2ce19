/* A context holds the settings, callbacks and started devices that calls share.
 * Use a context from one thread at a time; separate contexts are independent. */
#ifndef MIVOX_CONTEXT_H
#define MIVOX_CONTEXT_H

#include "base.h"

typedef struct mivox_context mivox_context;

/* Callbacks may come from any thread, but never two at once. */
typedef void (*mivox_warning_fn)(void *user, const char *message);
/* `fraction` runs from 0 to 1 within each task. Return non-zero to cancel the call. */
typedef int (*mivox_progress_fn)(void *user, const char *task, double fraction);

MIVOX_API mivox_status mivox_context_create(mivox_context **context);
MIVOX_API void mivox_context_destroy(mivox_context *context);

/* Changes one setting:
 *   device         auto (default), cpu, cuda[:N], opencl[:N], or a comma-separated list
 *   threads        a count; 0 (default) means every core that the process may use
 *   device-memory  the most to allocate on each device, such as 512M; 0 (default) means no cap
 *   strict         1 to fail where a step would move to the CPU; 0 (default) to warn */
MIVOX_API mivox_status mivox_context_set(mivox_context *context, const char *name, const char *value);

MIVOX_API void mivox_context_on_warning(mivox_context *context, mivox_warning_fn callback, void *user);
MIVOX_API void mivox_context_on_progress(mivox_context *context, mivox_progress_fn callback, void *user);

/* Makes the running call and all later ones end with MIVOX_CANCELLED, until mivox_context_resume.
 * Safe in a signal handler and from any thread. */
MIVOX_API void mivox_context_cancel(mivox_context *context);
MIVOX_API void mivox_context_resume(mivox_context *context);

/* Gives the host memory that mivox keeps for reuse back to the system. A device's goes with its context. */
MIVOX_API void mivox_release_memory(void);

#endif
