/* Large copies, on several threads. */
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "core/numbers.h"
#include "core/parallel.h"

enum { PIECE = 64 * 1024, LINE = 64 };

typedef struct copy {
    char *to;
    const char *from;
    int64_t bytes;
    bool streams;
} copy;

/* An ordinary store first reads the line that it replaces, which is a third of the traffic. */
static void stream(char *to, const char *from, size_t bytes) {
    size_t done = 0;
#if defined(__x86_64__) && !defined(MV_SANITIZE)
    done = (size_t)mv_min((int64_t)(-(uintptr_t)to % LINE), (int64_t)bytes);
    memcpy(to, from, done);
    for (; done + LINE <= bytes; done += LINE)
        for (size_t i = done; i < done + LINE; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
    _mm_sfence();
#endif
    memcpy(to + done, from + done, bytes - done);
}

static mivox_status copy_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const copy *whole = shared;
    const int64_t start = piece * PIECE;
    const size_t bytes = (size_t)mv_min(PIECE, whole->bytes - start);
    if (whole->streams)
        stream(whole->to + start, whole->from + start, bytes);
    else
        memcpy(whole->to + start, whole->from + start, bytes);
    return MIVOX_OK;
}

static void run_copy(int threads, copy whole) {
    mv_parallel(&(mivox_context){.threads = threads}, mv_ceil_div(whole.bytes, PIECE), copy_piece, &whole);
}

void mv_parallel_copy(int threads, void *to, const void *from, size_t bytes) {
    run_copy(threads, (copy){to, from, (int64_t)bytes, false});
}

void mv_parallel_stream(int threads, void *to, const void *from, size_t bytes) {
    run_copy(threads, (copy){to, from, (int64_t)bytes, true});
}
