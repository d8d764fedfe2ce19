/* Writing one file of a transaction. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <libdeflate.h>

#include <mivox/io.h>

#include "core/transaction.h"

static mivox_status open_declared(mv_output *output, const char *path) {
    MV_TRY(mv_declare_file(path, MV_NAMED));
    mv_staging *staging = &mv_transaction_current()->staging;
    mv_declared *file = output->declared = mv_find_declared(path);
    output->path = file->path;
    file->written = file->patched = false;
    file->print = (mv_fingerprint){0};
    if (file->direct) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return output->descriptor < 0 ? mv_fail_on("write", path) : MIVOX_OK;
    }
    if (file->ledger && !file->exists)
        MV_TRY(mv_staging_make_parent(staging, path));
    return mv_staging_open(staging, file->target, file->exists ? &file->existing : NULL, &file->staged,
                           &output->descriptor);
}

mivox_status mv_output_open(mv_output *output, const char *path) {
    *output = (mv_output){.descriptor = -1};
    MV_TRY(mv_transaction_begin(false));
    const mivox_status status = open_declared(output, path);
    if (status)
        *output = (mv_output){.descriptor = -1};
    return status ? mivox_transaction_end(status) : MIVOX_OK;
}

/* The record's last two lines take turns, so one of them fits the file wherever the run is killed. */
static mivox_status record_growth(mv_output *output) {
    const mv_declared *file = output->declared;
    mv_text line = {0};
    mv_record_spell_file(mv_ledger_name(file->ledger, file->path), file->print, false, &line);
    const int64_t offset = output->live.offset + (output->live.turn++ % 2) * (int64_t)line.length;
    const bool whole =
        !line.failed && pwrite(output->live.record, line.data, line.length, offset) == (ssize_t)line.length;
    mv_text_discard(&line);
    return whole ? MIVOX_OK : mv_fail_on("write", file->ledger->path);
}

mivox_status mv_output_write(mv_output *output, const void *bytes, size_t count) {
    mv_declared *file = output->declared;
    if (file && file->ledger && count) {
        file->print.crc = libdeflate_crc32(file->print.crc, bytes, count);
        file->print.size += (int64_t)count;
        if (output->live.offset)
            MV_TRY(record_growth(output));
    }
    for (const char *rest = bytes; count > 0;) {
        const ssize_t written = write(output->descriptor, rest, count);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return mv_fail_on("write", output->path);
        rest += written;
        count -= (size_t)written;
    }
    return MIVOX_OK;
}

mivox_status mv_output_patch(mv_output *output, int64_t offset, const void *bytes, size_t count) {
    if (output->declared)
        output->declared->patched = true;
    const bool whole = pwrite(output->descriptor, bytes, count, offset) == (ssize_t)count;
    return whole ? MIVOX_OK : mv_fail_on("write", output->path);
}

mivox_status mv_output_go_live(mv_output *output) {
    const mv_ledger *ledger = output->declared->ledger;
    output->declared->written = true;
    MV_TRY(mv_commit(mv_transaction_current()));
    if (!ledger || output->declared->direct)
        return MIVOX_OK;
    output->live.record = open(ledger->path, O_WRONLY | O_CLOEXEC);
    if (output->live.record < 0)
        return mv_fail_on("write", ledger->path);
    output->live.offset = lseek(output->live.record, 0, SEEK_END);
    return MIVOX_OK;
}

mivox_status mv_output_close(mv_output *output, mivox_status status) {
    if (output->descriptor < 0)
        return status;
    if (close(output->descriptor) != 0 && !status)
        status = mv_fail_on("write", output->path);
    if (output->live.offset)
        close(output->live.record);
    output->declared->written = !status;
    *output = (mv_output){.descriptor = -1};
    return mivox_transaction_end(status);
}

static mivox_status write_whole(const char *path, const void *bytes, size_t count) {
    mv_output output;
    MV_TRY(mv_output_open(&output, path));
    return mv_output_close(&output, mv_output_write(&output, bytes, count));
}

mivox_status mivox_write_bytes(const char *path, const void *bytes, size_t count) {
    MV_REQUIRE(path);
    if (count)
        MV_REQUIRE(bytes);
    if (mv_is_declared(path))
        return write_whole(path, bytes, count);
    mv_transaction *suspended = mv_transaction_suspend();
    const mivox_status status = write_whole(path, bytes, count);
    mv_transaction_resume(suspended);
    return status;
}

mivox_status mv_text_save(mv_text *text, const char *path) {
    const mivox_status status = text->failed ? mv_fail_memory() : write_whole(path, text->data, text->length);
    mv_text_discard(text);
    return status;
}
