#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/files.h"
#include "core/memory.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/sources.h"

enum { READ_PIECE = 2 << 20 };

static mivox_status fail_reading(const mv_input *input) {
    return mv_fail(MIVOX_ERROR_FILE, "cannot read %s: %s", input->path, strerror(errno));
}

/* Readers seek, so a pipe's content is moved into a file in memory. */
static mivox_status drain_pipe(mv_input *input) {
    const mv_input pipe = *input;
    input->descriptor = memfd_create("mivox", MFD_CLOEXEC);
    mv_output copy = {.descriptor = input->descriptor, .path = (char *)input->path};
    mivox_status status = input->descriptor < 0 ? fail_reading(input) : MIVOX_OK;
    char piece[65536];
    for (ssize_t got; !status && (got = read(pipe.descriptor, piece, sizeof piece)) != 0;) {
        status = got < 0 ? fail_reading(input) : mv_output_write(&copy, piece, (size_t)got);
        input->size += got;
    }
    close(pipe.descriptor);
    return status;
}

mivox_status mv_input_open(mv_input *input, const char *path) {
    *input = (mv_input){.descriptor = open(path, O_RDONLY | O_CLOEXEC), .path = path};
    struct stat found;
    mivox_status status = MIVOX_OK;
    if (input->descriptor < 0 || fstat(input->descriptor, &found) != 0)
        status = fail_reading(input);
    else if (S_ISREG(found.st_mode))
        input->size = found.st_size;
    else if (S_ISFIFO(found.st_mode))
        status = drain_pipe(input);
    else
        status = mv_fail(MIVOX_ERROR_FILE, "cannot read %s: it is not a file", path);
    if (!status)
        status = mv_note_source(path, &found);
    if (status)
        mv_input_close(input);
    return status;
}

void mv_input_close(mv_input *input) {
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
}

mivox_status mv_input_require(const mv_input *input, i64 offset, i64 count) {
    if (offset >= 0 && count >= 0 && offset <= input->size && count <= input->size - offset)
        return MIVOX_OK;
    return mv_fail(MIVOX_ERROR_DATA,
                   "the file is cut off or its header is wrong: %" PRId64 " bytes should follow byte %" PRId64
                   ", but it has %" PRId64 " in all",
                   count, offset, input->size);
}

mivox_status mv_input_read(const mv_input *input, i64 offset, void *bytes, i64 count) {
    MV_TRY(mv_input_require(input, offset, count));
    for (i64 done = 0; done < count;) {
        const ssize_t got =
            pread(input->descriptor, (u8 *)bytes + done, (size_t)(count - done), offset + done);
        if (got == 0)
            return mv_fail(MIVOX_ERROR_FILE, "cannot read %s: it shrank while it was read", input->path);
        if (got < 0 && errno != EINTR)
            return fail_reading(input);
        done += mv_max(got, 0);
    }
    return MIVOX_OK;
}

typedef struct large_read {
    const mv_input *input;
    i64 offset, count;
    u8 *bytes;
} large_read;

static mivox_status read_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const large_read *whole = shared;
    const i64 start = piece * READ_PIECE;
    return mv_input_read(whole->input, whole->offset + start, whole->bytes + start,
                         mv_min(READ_PIECE, whole->count - start));
}

mivox_status mv_input_read_large(mivox_context *context, const mv_input *input, i64 offset, void *bytes,
                                 i64 count) {
    MV_TRY(mv_input_require(input, offset, count));
    large_read whole = {input, offset, count, bytes};
    return mv_parallel_reporting(context, "reading", 0, 1, mv_ceil_div(count, READ_PIECE), read_piece,
                                 &whole);
}

mivox_status mv_input_load(const mv_input *input, i64 offset, i64 count, u8 **bytes) {
    *bytes = NULL;
    MV_TRY(mv_input_require(input, offset, count));
    u8 *loaded = mv_alloc((size_t)count + 1);
    if (!loaded)
        return MIVOX_ERROR_MEMORY;
    loaded[count] = 0;
    const mivox_status status = mv_input_read(input, offset, loaded, count);
    if (status)
        mv_free(loaded);
    else
        *bytes = loaded;
    return status;
}
