/* What mivox asks of the operating system, files aside. */
#ifndef MV_CORE_SYSTEM_H
#define MV_CORE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

/* Milliseconds on a clock that never goes back. */
double mv_now_ms(void);
/* The cores that this process may run on, within its container's quota. */
int mv_core_count(void);
int mv_machine_cores(void);
/* Physical memory and swap, in bytes. */
size_t mv_machine_memory(void);
int mv_process_id(void);

/* Zeroed pages, huge ones where the system has them; NULL on failure. */
void *mv_pages_map(size_t bytes);
void mv_pages_unmap(void *pages, size_t bytes);

/* A shared library, never unloaded; NULL if absent. */
void *mv_library_open(const char *name);
/* Stores the symbol's address in the function pointer at `slot`. */
bool mv_library_bind(void *library, const char *symbol, void *slot);

#endif
