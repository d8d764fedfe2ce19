#include "core/system.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "core/numbers.h"

double mv_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

/* Threads beyond the control group's quota would only be throttled. */
static int64_t quota_cores(void) {
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return INT32_MAX;
    const bool got = fgets(line, sizeof line, file) != NULL;
    (void)fclose(file);
    char *rest = line;
    const long quota = got ? strtol(line, &rest, 10) : 0, period = strtol(rest, NULL, 10);
    return quota > 0 && period > 0 ? mv_ceil_div(quota, period) : INT32_MAX;
}

int mv_machine_cores(void) {
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int mv_core_count(void) {
    cpu_set_t allowed;
    const long cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : mv_machine_cores();
    return (int)mv_clamp(cores, 1, quota_cores());
}

size_t mv_machine_memory(void) {
    struct sysinfo info;
    return sysinfo(&info) == 0 ? ((size_t)info.totalram + info.totalswap) * info.mem_unit : SIZE_MAX / 4;
}

int mv_process_id(void) {
    return getpid();
}

void *mv_pages_map(size_t bytes) {
    /* Huge pages need an aligned start, so map more than is needed and trim both ends. */
    const size_t huge = 2 * MV_MIB, length = (size_t)mv_round_up((int64_t)bytes, sysconf(_SC_PAGESIZE));
    char *wide = mmap(NULL, length + huge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    const size_t lead = -(uintptr_t)wide % huge;
    if (lead)
        munmap(wide, lead);
    munmap(wide + lead + length, huge - lead);
    madvise(wide + lead, length, MADV_HUGEPAGE);
    return wide + lead;
}

void mv_pages_unmap(void *pages, size_t bytes) {
    munmap(pages, bytes);
}

void *mv_library_open(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool mv_library_bind(void *library, const char *symbol, void *slot) {
    void *address = dlsym(library, symbol);
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}
