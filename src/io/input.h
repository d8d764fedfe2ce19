/* A file opened for reading at any offset, from any thread. */
#ifndef MV_IO_INPUT_H
#define MV_IO_INPUT_H

#include "core/context.h"
#include "core/types.h"

typedef struct mv_input {
    int descriptor;
    i64 size;
    const char *path; /* borrowed */
} mv_input;

/* A pipe is read to its end at once. */
mivox_status mv_input_open(mv_input *input, const char *path);
void mv_input_close(mv_input *input);

/* Fails as "cut off" unless the file holds `count` bytes at `offset`. */
mivox_status mv_input_require(const mv_input *input, i64 offset, i64 count);
mivox_status mv_input_read(const mv_input *input, i64 offset, void *bytes, i64 count);
/* The same on all threads, with progress. */
mivox_status mv_input_read_large(mivox_context *context, const mv_input *input, i64 offset, void *bytes,
                                 i64 count);
/* Reads into new memory, with a zero byte after the end. Free it with mv_free. */
mivox_status mv_input_load(const mv_input *input, i64 offset, i64 count, u8 **bytes);

#endif
