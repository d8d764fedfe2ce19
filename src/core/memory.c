#include "core/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <mivox/context.h>

#include "core/numbers.h"
#include "core/system.h"
#include "core/text.h"

/* Each block follows a header of one cache line. */
typedef struct header {
    _Alignas(64) size_t mapped_bytes; /* 0 for a block from the C library */
} header;

enum { SPARE_SLOTS = 64 };
#if defined(__SANITIZE_ADDRESS__) || defined(MV_SANITIZE)
#define SMALLEST_MAPPED SIZE_MAX /* sanitizers see only the C library's blocks */
#else
#define SMALLEST_MAPPED (MV_MIB / 8)
#endif
/* Spare blocks hold at most this, and an eighth of what the process may have. */
#define MOST_SPARE_BYTES (4096 * MV_MIB)
/* From this size on, asking the system what is left costs little beside touching the pages. */
#define SMALLEST_CHECKED (16 * MV_MIB)
/* Spare blocks raise the process's peak by no more than this. */
#define PEAK_SLACK (16 * MV_MIB)

static struct {
    pthread_mutex_t lock;
    header *spare[SPARE_SLOTS]; /* oldest first */
    int spare_count;
    size_t spare_bytes, live_bytes, peak_bytes;
} heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_heap(void) {
    pthread_mutex_lock(&heap.lock);
}

static void unlock_heap(void) {
    pthread_mutex_unlock(&heap.lock);
}

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(lock_heap, unlock_heap, unlock_heap);
}

static header *take_spare(int slot) {
    header *block = heap.spare[slot];
    heap.spare_bytes -= block->mapped_bytes;
    heap.spare_count--;
    for (int i = slot; i < heap.spare_count; i++)
        heap.spare[i] = heap.spare[i + 1];
    return block;
}

static void drop_oldest_spare(void) {
    header *block = take_spare(0);
    mv_pages_unmap(block, block->mapped_bytes);
}

/* Beyond a control group's limit a mapping succeeds, and touching it gets the process killed. */
static header *map_within_limits(size_t bytes) {
    const bool fits = heap.live_bytes + heap.spare_bytes + bytes <= mv_memory_limit() &&
                      (bytes < SMALLEST_CHECKED || bytes <= mv_memory_headroom());
    return fits ? mv_pages_map(bytes) : NULL;
}

static header *map_block(size_t bytes) {
    lock_heap();
    int best = -1;
    for (int i = 0; i < heap.spare_count; i++) {
        const size_t size = heap.spare[i]->mapped_bytes;
        if (size >= bytes && size <= bytes + bytes / 4 &&
            (best < 0 || size <= heap.spare[best]->mapped_bytes))
            best = i;
    }
    header *block = best >= 0 ? take_spare(best) : NULL;
    if (!block) {
        const size_t live = heap.live_bytes + bytes, peak = live > heap.peak_bytes ? live : heap.peak_bytes;
        while (heap.spare_count && live + heap.spare_bytes > peak + PEAK_SLACK)
            drop_oldest_spare();
        block = map_within_limits(bytes);
        if (!block && heap.spare_count) {
            while (heap.spare_count)
                drop_oldest_spare();
            block = map_within_limits(bytes);
        }
        if (block) {
            block->mapped_bytes = bytes;
            heap.peak_bytes = peak;
        }
    }
    heap.live_bytes += block ? block->mapped_bytes : 0;
    unlock_heap();
    return block;
}

/* The system does not count blocks that are yet to be touched. */
static int64_t headroom(void) {
    lock_heap();
    const int64_t unmapped = (int64_t)mv_memory_limit() - (int64_t)heap.live_bytes;
    unlock_heap();
    return mv_clamp(unmapped, 0, (int64_t)mv_memory_headroom());
}

void *mv_alloc(size_t bytes) {
    header *block = NULL;
    if (bytes >= SMALLEST_MAPPED) {
        if (bytes < SIZE_MAX / 4)
            block = map_block(bytes + sizeof *block);
    } else if (bytes < MV_MIB || bytes <= mv_memory_limit()) {
        void *small;
        if (posix_memalign(&small, sizeof *block, bytes + sizeof *block) == 0) {
            block = small;
            block->mapped_bytes = 0;
        }
    }
    if (!block) {
        char amount[24], left[24], limit[24];
        mv_set_message(
            "out of memory: %s cannot be allocated, with %s left of the %s that this process may use",
            mv_format_bytes(amount, (double)bytes), mv_format_bytes(left, (double)headroom()),
            mv_format_bytes(limit, (double)mv_memory_limit()));
        return NULL;
    }
    return block + 1;
}

void mv_free(void *memory) {
    if (!memory)
        return;
    header *block = (header *)memory - 1;
    if (!block->mapped_bytes) {
        free(block);
        return;
    }
    lock_heap();
    if (heap.spare_count == SPARE_SLOTS)
        drop_oldest_spare();
    heap.live_bytes -= block->mapped_bytes;
    heap.spare_bytes += block->mapped_bytes;
    heap.spare[heap.spare_count++] = block;
    const size_t most = heap.spare_bytes > PEAK_SLACK ? mv_memory_limit() / 8 : SIZE_MAX;
    while (heap.spare_bytes > most || heap.spare_bytes > MOST_SPARE_BYTES)
        drop_oldest_spare();
    unlock_heap();
}

void mv_drop_spare_memory(void) {
    lock_heap();
    while (heap.spare_count)
        drop_oldest_spare();
    unlock_heap();
}

void mivox_release_memory(void) {
    mv_drop_spare_memory();
}
