/* The CPU's path for masks, with 64 voxels in a word. Each row has enough spare bits after it, and each plane
 * enough spare rows, to stand for the outside. So a band of rows is one run of words, whatever their length.
 * A dilation erodes the complement. */
#include <stdatomic.h>
#include <string.h>

#include "core/memory.h"
#include "ops/common/bits/bits.h"
#include "ops/common/maps/maps.h"
#include "ops/common/workers.h"
#include "ops/morphology/morphology.h"

enum { BAND_WORDS = 1024, CHORDS_AT_ONCE = 4 };

typedef struct mask_job {
    const mv_erosion *erosion;
    const mv_erosion *next; /* the second half, which reads `to`; or NULL */
    int64_t pitch, plane, band_rows, bands;
    u64 *from, *to;      /* the first row of plane 0. Plane -1 is all outside */
    atomic_uint *levels; /* see MV_IS_MASK */
} mask_job;

static u64 outside_of(const mv_erosion *erosion) {
    return erosion->element->border.rule == MV_BORDER_CONSTANT && !erosion->dilates ? 0 : UINT64_MAX;
}

static void fill_words(u64 *words, u64 word, int64_t count) {
    memset(words, (int)(word & 0xFF), (size_t)count * sizeof *words);
}

/* Sets the bits after a row's voxels. */
static void end_row(u64 *row, int64_t nx, int64_t pitch, u64 outside) {
    const u64 own = ((u64)1 << nx % 64) - 1;
    row[nx / 64] = (own ? row[nx / 64] & own : 0) | (outside & ~own);
    for (int64_t word = nx / 64 + 1; word < pitch; word++)
        row[word] = outside;
}

static u32 levels_of(const u8 *voxels, int64_t count) {
    u8 any = 0, missing = 0;
    for (int64_t i = 0; i < count; i++) {
        any |= voxels[i];
        missing |= voxels[i] ? (u8)~voxels[i] : 0;
    }
    return any | (u32)missing << 8;
}

static void pack_bands(const void *shared, int64_t first, int64_t end, void *mapped) {
    const mask_job *job = shared;
    const mv_volume *in = &job->erosion->in;
    const mv_voxel_maps *threshold = job->erosion->threshold;
    for (int64_t band = first; band < end && MV_IS_MASK(job->levels); band++) {
        const int64_t z = band / job->bands, top = band % job->bands * job->band_rows;
        const int64_t bottom = mv_min(top + job->band_rows, in->ny);
        if (!threshold)
            *job->levels |= levels_of(mv_row(in, top, z), (bottom - top) * in->nx);
        for (int64_t y = top; y < bottom; y++) {
            u64 *row = job->from + z * job->plane + y * job->pitch;
            const void *voxels = threshold ? mapped : mv_row(in, y, z);
            if (threshold)
                MV_SIMD(mv_map_voxels)(&threshold->before, mapped, mv_row(in, y, z), in->nx);
            MV_SIMD(mv_pack_row)(row, MIVOX_U8, voxels, in->nx, job->erosion->dilates);
            end_row(row, in->nx, job->pitch, outside_of(job->erosion));
        }
    }
}

static void widen(u64 *restrict to, const u64 *restrict from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i] & (from[i] << 1 | from[i - 1] >> 63) & (from[i] >> 1 | from[i + 1] << 63);
}

static void join(u64 *restrict least, const u64 *const rows[CHORDS_AT_ONCE], int64_t count) {
    for (int64_t i = 0; i < count; i++)
        least[i] &= rows[0][i] & rows[1][i] & rows[2][i] & rows[3][i];
}

/* Starts with the widest chords, and widens the result before the next widest join. Gives one of `turns`. */
static u64 *erode_band(const mask_job *job, int64_t z, int64_t top, int64_t count, u64 *turns[2]) {
    const mv_erosion *erosion = job->erosion;
    const mv_chord *chord = erosion->element->chords, *end = chord + erosion->element->chord_count;
    int turn = 0;
    fill_words(turns[0], UINT64_MAX, count);
    for (int half_width = chord->half_width;; half_width--, turn ^= 1) {
        while (chord < end && chord->half_width == half_width) {
            const u64 *rows[CHORDS_AT_ONCE];
            for (int i = 0; i < CHORDS_AT_ONCE; i++) {
                chord -= chord == end || chord->half_width != half_width; /* a chord may join twice */
                const int64_t plane = z + erosion->shift + chord->dz;
                rows[i] = job->from + (plane < 0 || plane >= erosion->in.nz ? -1 : plane) * job->plane +
                          (top + chord->dy) * job->pitch;
                chord++;
            }
            join(turns[turn], rows, count);
        }
        if (half_width == 0)
            return turns[turn];
        turns[turn][-1] = turns[turn][count] = outside_of(erosion);
        widen(turns[turn ^ 1], turns[turn], count);
    }
}

static void unpack_row(u8 *restrict voxels, const u8 *restrict bits, int64_t count, const u64 eights[256]) {
    for (int64_t i = 0; i < count / 8; i++)
        memcpy(voxels + 8 * i, &eights[bits[i]], 8);
    if (count % 8)
        memcpy(voxels + count / 8 * 8, &eights[bits[count / 8]], (size_t)count % 8);
}

static void erode_bands(const void *shared, int64_t first, int64_t end, void *scratch) {
    const mask_job *job = shared;
    const mv_volume *out = &job->erosion->out;
    u64 *turns[2] = {(u64 *)scratch + 1, (u64 *)scratch + job->band_rows * job->pitch + 3};
    u64 eights[256] = {0}; /* the voxels of each byte of bits */
    for (int bits = 0; bits < 256 && !job->next; bits++) {
        const u64 spread =
            (u64)(job->erosion->dilates ? 255 - bits : bits) * 0x0101010101010101 & 0x8040201008040201;
        eights[bits] = ((spread + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101) * (*job->levels & 0xFF);
    }
    for (int64_t band = first; band < end; band++) {
        const int64_t z = band / job->bands, top = band % job->bands * job->band_rows;
        const int64_t rows = mv_min(job->band_rows, out->ny - top), count = rows * job->pitch;
        const u64 *least = erode_band(job, z, top, count, turns);
        u64 *to = job->next ? job->to + z * job->plane + top * job->pitch : NULL;
        for (int64_t i = 0; to && i < count; i++)
            to[i] = ~least[i];
        for (int64_t y = 0; y < rows; y++)
            if (to)
                end_row(to + y * job->pitch, out->nx, job->pitch, outside_of(job->next));
            else
                unpack_row(mv_row(out, top + y, z), (const u8 *)(least + y * job->pitch), out->nx, eights);
    }
}

/* Fills all but the rows of voxels, in memory for plane -1 to the last, and gives the first of those rows. */
static u64 *surround(u64 *memory, const mask_job *job, const mv_erosion *erosion) {
    const int64_t spare = erosion->element->reach[1] * job->pitch;
    u64 *first = memory + spare + job->plane;
    fill_words(memory, outside_of(erosion), spare + job->plane);
    for (int64_t z = 1; z <= erosion->in.nz; z++)
        fill_words(first + z * job->plane - spare, outside_of(erosion), spare);
    return first;
}

mivox_status MV_SIMD(mv_erode_mask_cpu)(const mivox_context *context, const mv_erosion *erosions, int count,
                                        bool *is_mask) {
    const mv_volume *in = &erosions->in;
    const int64_t *reach = erosions->element->reach;
    atomic_uint levels = erosions->threshold ? 1 : 0;
    mask_job job = {.erosion = erosions, .pitch = (in->nx + reach[0]) / 64 + 1, .levels = &levels};
    job.plane = (in->ny + reach[1]) * job.pitch;
    job.bands = mv_ceil_div(in->ny, mv_ceil_div(BAND_WORDS, job.pitch));
    job.band_rows = mv_ceil_div(in->ny, job.bands);
    job.bands = mv_ceil_div(in->ny, job.band_rows);
    const int64_t words = (in->nz + 1) * job.plane + reach[1] * job.pitch,
                  grain = mv_row_grain((job.band_rows * in->nx / 4 + 1) *
                                       (1 + erosions->element->chord_count / 1024));
    u64 *memory = mv_alloc((size_t)(count * words) * sizeof *memory);
    if (!memory)
        return MIVOX_ERROR_MEMORY;
    job.from = surround(memory, &job, erosions);
    mivox_status status = mv_for_ranges(context, in->nz * job.bands, grain, (size_t)in->nx, pack_bands, &job);
    *is_mask = MV_IS_MASK(&levels);
    for (int i = 0; i < count && *is_mask && !status; i++, job.from = job.to) {
        job.erosion = &erosions[i];
        job.next = i + 1 < count ? &erosions[i + 1] : NULL;
        job.to = job.next ? surround(memory + words, &job, job.next) : NULL;
        status = mv_for_ranges(context, job.erosion->out.nz * job.bands, grain,
                               (size_t)(2 * job.band_rows * job.pitch + 4) * sizeof(u64), erode_bands, &job);
    }
    mv_free(memory);
    return status;
}
