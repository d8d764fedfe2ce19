#include "io/voxels/payload.h"

#include <isa-l/crc.h>
#include <libdeflate.h>
#include <math.h>
#include <zlib.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "io/bytes.h"
#include "io/codecs/deflate.h"
#include "io/voxels/axes.h"

enum { PLAIN_PIECE = 8 << 20, PIECE = 512 << 10, MOST_SLOTS = 48 };

/* Threads compress pieces into a ring of slots, and whoever completes the oldest writes it out. */
typedef struct packing {
    const mv_writing *writing;
    mv_output *output;
    mv_wrapper wrapper;
    int slot_count;
    u8 *room;
    struct slot {
        bool full;
        size_t size, plain_size;
        u32 checksum;
    } slots[MOST_SLOTS];

    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    i64 pieces_taken, pieces_written, bytes_written;
    bool being_written, failed;
    u32 checksum;
} packing;

static u32 checksum_of(mv_wrapper wrapper, const u8 *bytes, size_t count) {
    return wrapper == MV_GZIP ? crc32_gzip_refl(0, bytes, count) : libdeflate_adler32(1, bytes, count);
}

static u8 *room_of(const packing *work, i64 piece) {
    return work->room + (size_t)(piece % work->slot_count) * mv_deflate_bound(PIECE);
}

static mivox_status fill_slot(packing *work, i64 piece, const u8 *bytes, size_t count) {
    struct slot *slot = &work->slots[piece % work->slot_count];
    slot->plain_size = count;
    slot->checksum = checksum_of(work->wrapper, bytes, count);
    const bool floats = work->writing->type == MIVOX_F32 || work->writing->type == MIVOX_F64;
    return mv_deflate_piece(bytes, count, work->writing->compression, floats, room_of(work, piece),
                            &slot->size);
}

static mivox_status empty_slot(packing *work, i64 piece) {
    const struct slot *slot = &work->slots[piece % work->slot_count];
    work->checksum = (u32)(work->wrapper == MV_GZIP ? crc32_combine : adler32_combine)(
        work->checksum, slot->checksum, (z_off_t)slot->plain_size);
    work->bytes_written += (i64)slot->size;
    return mv_output_write(work->output, room_of(work, piece), slot->size);
}

/* Pieces are numbered here and not by the pool, which drops an item when it is cancelled. */
static mivox_status pack_piece(void *shared, int64_t item, int worker) {
    (void)item, (void)worker;
    packing *work = shared;
    pthread_mutex_lock(&work->lock);
    const i64 piece = work->pieces_taken++;
    while (!work->failed && piece >= work->pieces_written + work->slot_count)
        pthread_cond_wait(&work->slot_freed, &work->lock);
    const bool abandoned = work->failed;
    pthread_mutex_unlock(&work->lock);
    if (abandoned)
        return MIVOX_OK;
    mivox_status status = fill_slot(work, piece, work->writing->voxels + piece * PIECE,
                                    (size_t)mv_min(PIECE, work->writing->bytes - piece * PIECE));
    pthread_mutex_lock(&work->lock);
    work->slots[piece % work->slot_count].full = !status;
    while (!status && !work->failed && !work->being_written &&
           work->slots[work->pieces_written % work->slot_count].full) {
        work->being_written = true;
        pthread_mutex_unlock(&work->lock);
        status = empty_slot(work, work->pieces_written);
        pthread_mutex_lock(&work->lock);
        work->being_written = false;
        work->slots[work->pieces_written++ % work->slot_count].full = false;
        pthread_cond_broadcast(&work->slot_freed);
    }
    work->failed |= status != MIVOX_OK;
    pthread_cond_broadcast(&work->slot_freed);
    pthread_mutex_unlock(&work->lock);
    return status;
}

static mivox_status pack(packing *work, const u8 *header, size_t header_size) {
    const bool gzip = work->wrapper == MV_GZIP;
    const size_t start_size = gzip ? 10 : 2;
    MV_TRY(mv_output_write(work->output, gzip ? "\x1F\x8B\x08\0\0\0\0\0\0\x03" : "\x78\x01", start_size));
    work->checksum = gzip ? 0 : 1;
    for (size_t done = 0; done < header_size; done += PIECE) {
        MV_TRY(fill_slot(work, 0, header + done, (size_t)mv_min((i64)(header_size - done), PIECE)));
        MV_TRY(empty_slot(work, 0));
    }
    MV_TRY(mv_parallel_reporting(work->writing->context, "writing", 0, 1,
                                 mv_ceil_div(work->writing->bytes, PIECE), pack_piece, work));
    u8 end[10] = {3, 0}; /* an empty final block */
    const size_t end_size = gzip ? 10 : 6;
    mv_put(end + 2, work->checksum, 4, !gzip);
    mv_put(end + 6, (u64)work->writing->bytes + header_size, 4, false);
    work->bytes_written += (i64)(start_size + end_size);
    return mv_output_write(work->output, end, end_size);
}

static mivox_status write_plain(const mv_writing *writing, mv_output *output) {
    for (i64 done = 0; done < writing->bytes; done += PLAIN_PIECE) {
        MV_TRY(mv_progress(writing->context, "writing", (double)done / (double)writing->bytes));
        MV_TRY(mv_output_write(output, writing->voxels + done,
                               (size_t)mv_min(PLAIN_PIECE, writing->bytes - done)));
    }
    return MIVOX_OK;
}

mivox_status mv_write_payload(const mv_writing *writing, mv_output *output, mv_wrapper wrapper,
                              const void *header, size_t header_size, i64 *written) {
    if (wrapper == MV_PLAIN) {
        if (written)
            *written = (i64)header_size + writing->bytes;
        MV_TRY(mv_output_write(output, header, header_size));
        return write_plain(writing, output);
    }
    packing work = {.writing = writing,
                    .output = output,
                    .wrapper = wrapper,
                    .slot_count = (int)mv_min(4 * writing->context->threads, MOST_SLOTS),
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .slot_freed = PTHREAD_COND_INITIALIZER};
    work.room = mv_alloc((size_t)work.slot_count * mv_deflate_bound(PIECE));
    const mivox_status status = work.room ? pack(&work, header, header_size) : MIVOX_ERROR_MEMORY;
    mv_free(work.room);
    if (written)
        *written = work.bytes_written;
    return status;
}

mivox_status mv_copy_voxels(mv_writing *writing) {
    if (!(writing->copy = mv_alloc((size_t)writing->bytes)))
        return MIVOX_ERROR_MEMORY;
    writing->voxels = memcpy(writing->copy, writing->voxels, (size_t)writing->bytes);
    return MIVOX_OK;
}

static mivox_status interleave_plane(void *shared, int64_t z, int worker) {
    (void)worker;
    const mv_writing *writing = shared;
    const i64 *size = writing->geometry->size, plane = size[0] * size[1];
    for (i64 t = 0; t < size[3]; t++)
        switch (writing->type) {
#define SPREAD(id, T, lowest, highest)                                                                       \
    case id:                                                                                                 \
        for (i64 i = z * plane; i < (z + 1) * plane; i++)                                                    \
            ((T *)writing->copy)[i * size[3] + t] = ((const T *)writing->voxels)[t * size[2] * plane + i];   \
        break;
            MV_ALL_TYPES(SPREAD)
        }
    return MIVOX_OK;
}

mivox_status mv_interleave_voxels(mv_writing *writing) {
    if (!(writing->copy = mv_alloc((size_t)writing->bytes)))
        return MIVOX_ERROR_MEMORY;
    MV_TRY(mv_parallel(writing->context, writing->geometry->size[2], interleave_plane, writing));
    writing->voxels = writing->copy;
    return MIVOX_OK;
}

int mv_written_axes(const mivox_geometry *geometry, bool interleaved) {
    mivox_geometry grid = *geometry;
    if (interleaved)
        grid.dimensions = grid.size[2] == 1 && grid.size[3] == 2 ? 2 : 3;
    return mv_lies_in_plane(&grid) ? 2 : grid.dimensions == 4 ? 4 : 3;
}

void mv_warn_of_lost_geometry(const mv_writing *writing, const char *what, bool keeps_spacing) {
    const mivox_geometry *geometry = writing->geometry, plain = MIVOX_GEOMETRY_INIT;
    bool spaced = false, placed = false;
    for (int i = 0; i < 3; i++) {
        spaced |= !keeps_spacing && geometry->spacing[i] != 1;
        placed |= geometry->origin[i] != 0;
    }
    for (int i = 0; i < 9; i++)
        placed |= fabs(geometry->direction[i] - plain.direction[i]) > 1e-6;
    if (spaced || placed)
        mv_warn(writing->context, "%s: %s cannot hold the image's %s", writing->path, what,
                !placed  ? "spacing"
                : spaced ? "spacing, position and orientation"
                         : "position and orientation");
}
