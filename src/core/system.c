#include "core/system.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "core/cgroup.h"
#include "core/numbers.h"

double mv_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static int process_id;

static void read_process_id(void) {
    process_id = getpid();
}

/* A short call on a device asks a dozen times, and in a sandbox each system call takes microseconds. */
__attribute__((constructor)) static void follow_forks(void) {
    read_process_id();
    pthread_atfork(NULL, NULL, read_process_id);
}

int mv_process_id(void) {
    return process_id;
}

static int64_t machine_swap(void) {
    struct sysinfo info;
    return sysinfo(&info) == 0 ? (int64_t)(info.totalswap * info.mem_unit) : 0;
}

/* The groups' limits take several files to read, and seldom change. */
static _Atomic int64_t group_cores = MV_UNLIMITED, group_memory = MV_UNLIMITED;

static void refresh_group_limits(void) {
    static _Atomic double fresh_until;
    const double now = mv_now_ms();
    if (now < fresh_until)
        return;
    const mv_cgroup_limits limits = mv_cgroup_read("", machine_swap());
    group_cores = limits.cores;
    group_memory = limits.memory;
    fresh_until = now + 1000;
}

/* Threads beyond the quota would only be throttled. */
int mv_machine_cores(void) {
    refresh_group_limits();
    return (int)mv_clamp(sysconf(_SC_NPROCESSORS_ONLN), 1, group_cores);
}

int mv_core_count(void) {
    cpu_set_t allowed; /* the kernel keeps it within the cpuset */
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return mv_machine_cores();
    refresh_group_limits();
    return (int)mv_clamp(CPU_COUNT(&allowed), 1, group_cores);
}

size_t mv_machine_memory(void) {
    struct sysinfo info;
    return sysinfo(&info) == 0 ? ((size_t)info.totalram + info.totalswap) * info.mem_unit : MV_UNLIMITED;
}

static int64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < MV_UNLIMITED ? (int64_t)limit.rlim_cur
                                                                             : MV_UNLIMITED;
}

static int64_t mapping_limit(void) {
    return mv_min(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
}

size_t mv_memory_limit(void) {
    refresh_group_limits();
    return (size_t)mv_min(mv_min((int64_t)mv_machine_memory(), group_memory), mapping_limit());
}

static int64_t left_of(int64_t limit, const char *kilobytes_taken) {
    return limit == MV_UNLIMITED
               ? limit
               : limit - 1024 * mv_kernel_number("/proc/self", "status", kilobytes_taken, 0);
}

size_t mv_memory_headroom(void) {
    const int64_t mappable = mv_min(left_of(resource_limit(RLIMIT_AS), "VmSize:"),
                                    left_of(resource_limit(RLIMIT_DATA), "VmData:"));
    const int64_t resident = mv_min(left_of((int64_t)mv_machine_memory(), "RssAnon:"),
                                    mv_cgroup_read("", machine_swap()).headroom);
    return (size_t)mv_max(mv_min(mappable, resident), 0);
}

size_t mv_memory_available(void) {
    const int64_t kilobytes = mv_kernel_number("/proc", "meminfo", "MemAvailable:", MV_UNLIMITED / 1024) +
                              mv_kernel_number("/proc", "meminfo", "SwapFree:", 0);
    return (size_t)mv_min((int64_t)mv_memory_headroom(), 1024 * kilobytes);
}

/* The default is `ulimit -s`, which clusters often raise to gigabytes for Fortran. */
int mv_thread_limit(void) {
    return (int)mv_clamp(mapping_limit() / 16 / (MV_SMALL_STACK * (int64_t)MV_MIB), 1, INT32_MAX);
}

bool mv_thread_start(pthread_t *thread, mv_stack stack, void *(*run)(void *), void *argument) {
#ifdef M_ARENA_MAX
    /* glibc would reserve 64 MiB of the address space for each thread that calls malloc. */
    if (resource_limit(RLIMIT_AS) < MV_UNLIMITED)
        mallopt(M_ARENA_MAX, 1);
#endif
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)stack * MV_MIB);
    sigset_t all, before;
    sigfillset(&all);
    /* Faults belong to the thread that makes them. PoCL's threads inherit this mask, and catch division by
     * zero. */
    sigdelset(&all, SIGFPE);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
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
