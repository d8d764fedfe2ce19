/* What mivox asks of the operating system, files aside. */
#ifndef MV_CORE_SYSTEM_H
#define MV_CORE_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Milliseconds on a clock that never goes back. */
double mv_now_ms(void);
int mv_process_id(void);

/* The cores that this process may run on, by its affinity, cpuset and CPU quota. */
int mv_core_count(void);
/* The cores that processes which are each bound to a few have between them. */
int mv_machine_cores(void);

/* Physical memory and swap, in bytes. */
size_t mv_machine_memory(void);
/* The most that this process may hold: that, or less by its rlimits and control groups. It is cheap. */
size_t mv_memory_limit(void);
/* What those limits leave now: taking more would fail, or have the process killed. It reads several
 * files, and counts spare blocks (memory.h) as taken. */
size_t mv_memory_headroom(void);
/* The same, within what other programs leave of the machine: the figure to plan with. */
size_t mv_memory_available(void);

/* A thread's stack in MiB. The few that drive a device may run its compiler, which recurses deeply. */
typedef enum mv_stack { MV_SMALL_STACK = 2, MV_DRIVER_STACK = 8 } mv_stack;

/* The library's one way to start a thread. It leaves signals to the application, and takes little address
 * space. */
bool mv_thread_start(pthread_t *thread, mv_stack stack, void *(*run)(void *), void *argument);
/* How many threads with a small stack leave most of `ulimit -v` and `ulimit -d` to the data. */
int mv_thread_limit(void);

/* Zeroed pages, huge ones where the system has them; NULL on failure. */
void *mv_pages_map(size_t bytes);
void mv_pages_unmap(void *pages, size_t bytes);

/* A shared library, never unloaded; NULL if absent. */
void *mv_library_open(const char *name);
/* Stores the symbol's address in the function pointer at `slot`. */
bool mv_library_bind(void *library, const char *symbol, void *slot);

#endif
