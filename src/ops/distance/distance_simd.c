/* See distance.h for the method. A vector holds one place of several lines, which share their searches. */
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/vector.h"
#include "ops/common/bits/bits.h"
#include "ops/common/workers.h"
#include "ops/distance/distance.h"

enum { LANES = MV_LANES(f32), FAN = MV_DISTANCE_FAN, STRIP = 128 /* lines fetched together */ };

typedef struct rows_job {
    const mv_bit_rows *rows;
    const mv_volume *out;
    f32 spacing;
} rows_job;

/* Writes the run between the zeros at `left` and `right`, and zeros for up to a vector after it. */
MV_INLINE void write_run(f32 *row, int left, int right, int nx, f32 spacing) {
    vf32 ramp;
    for (int i = 0; i < LANES; i++)
        ramp[i] = (f32)i;
    for (int x = left + 1; x < right; x += LANES) {
        const vf32 behind = ramp + (left < 0 ? INFINITY : (f32)(x - left));
        const vf32 ahead = (right == nx ? INFINITY : (f32)(right - x)) - ramp;
        const vf32 distance = mv_max_f32(mv_min_f32(behind, ahead), (vf32){0}) * spacing;
        MV_AT(vf32, row + x) = distance * distance;
    }
}

static void along_x(const void *shared, int64_t first, int64_t end, void *scratch) {
    const rows_job *job = shared;
    const int nx = (int)job->out->nx;
    for (int64_t index = first; index < end; index++) {
        const u64 *words = job->rows->words + index * job->rows->pitch;
        const bool has_room = (end - 1 - index) * nx >= LANES;
        f32 *out = mv_row(job->out, index, 0), *row = has_room ? out : scratch;
        memset(row, 0, (size_t)nx * sizeof *row);
        int left = -1;
        u64 carry = 0;
        for (int column = 0; column < job->rows->pitch; column++) {
            const u64 set = words[column], after_set = set << 1 | carry;
            u64 starts = set & ~after_set;
            for (u64 ends = ~set & after_set; ends; ends &= ends - 1) {
                if (!carry) {
                    left = 64 * column + __builtin_ctzll(starts) - 1;
                    starts &= starts - 1;
                }
                carry = 0;
                write_run(row, left, 64 * column + __builtin_ctzll(ends), nx, job->spacing);
            }
            left = starts ? 64 * column + __builtin_ctzll(starts) - 1 : left;
            carry = set >> 63;
        }
        if (carry)
            write_run(row, left, nx, nx, job->spacing);
        if (!has_room)
            memcpy(out, row, (size_t)nx * sizeof *row);
    }
}

/* The least and the greatest of the lines' best sources for one place. */
typedef struct bounds {
    int from, to;
} bounds;

typedef struct lines {
    const vf32 *values;
    vf32 *solved;
    const f32 *squares; /* of the distance to a place so far before or after */
    int length;
} lines;

MV_INLINE bounds bounds_of(vi32 sources, vf32 best, bounds searched) {
    /* A line with no finite source has no say. */
    const vi32 endless = best == INFINITY, lows = (sources & ~endless) | (searched.to & endless);
    bounds found = {searched.to, searched.from};
    for (int i = 0; i < LANES; i++) {
        found.from = lows[i] < found.from ? lows[i] : found.from;
        found.to = sources[i] > found.to ? sources[i] : found.to;
    }
    return found.from <= found.to ? found : (bounds){searched.from, searched.from};
}

/* Two interleaved searches, so that one comparison need not wait for the last. */
MV_INLINE bounds search_place(const lines *self, int place, bounds searched) {
    const f32 *squares = self->squares - place;
    vf32 best[2] = {self->values[searched.from] + squares[searched.from], MV_SPLAT(vf32, INFINITY)};
    vi32 sources[2] = {MV_SPLAT(vi32, searched.from), MV_SPLAT(vi32, searched.from)};
    for (int k = searched.from + 1; k <= searched.to; k += 2)
        for (int i = 0; i < 2; i++) {
            const vf32 sum = self->values[k + i] + squares[k + i];
            const vi32 better = sum < best[i];
            sources[i] = (sources[i] & ~better) | ((k + i) & better);
            best[i] = mv_min_f32(sum, best[i]);
        }
    const vi32 second = best[1] < best[0];
    return bounds_of((sources[0] & ~second) | (sources[1] & second), mv_min_f32(best[0], best[1]), searched);
}

MV_INLINE void solve_places(const lines *self, int first, bounds searched) {
    vf32 best[FAN];
    for (int i = 0; i < FAN; i++)
        best[i] = self->values[first + i];
    for (int k = searched.from; k <= searched.to; k++) {
        MV_UNROLL
        for (int i = 0; i < FAN; i++)
            best[i] = mv_min_f32(best[i], self->values[k] + self->squares[k - first - i]);
    }
    for (int i = 0; i < FAN; i++)
        self->solved[first + i] = best[i];
}

/* Halves the places again and again. `known` has the bounds of every FANth place, and of the end. */
static void solve_lines(const lines *self, bounds *known) {
    const int parts = (self->length + FAN - 1) / FAN;
    known[0] = (bounds){0, 0};
    known[parts] = (bounds){self->length - 1, self->length - 1};
    for (int step = 1 << (31 - __builtin_clz((unsigned)parts)); step; step /= 2)
        for (int part = step; part < parts; part += 2 * step) {
            const int a = known[part - step].from, b = known[mv_min(part + step, parts)].to;
            known[part] = search_place(
                self, part * FAN, (bounds){(int)mv_min(a, b), (int)mv_min(mv_max(a, b), self->length - 1)});
        }
    for (int part = 0; part < parts; part++) {
        const int a = known[part].from, b = known[part + 1].to;
        solve_places(self, part * FAN,
                     (bounds){(int)mv_min(a, b), (int)mv_min(mv_max(a, b), self->length - 1)});
    }
}

/* A line's places lie `stride` apart, and `stride` lines lie side by side. */
typedef struct axis_job {
    f32 *voxels;
    int64_t stride, length, strips;
    const f32 *squares;
    bool takes_root;
} axis_job;

/* The vectors that are kept for one of a strip's columns. Odd, so that columns differ in their cache sets. */
static int64_t column_length(const axis_job *job) {
    return (job->length + FAN) | 1;
}

MV_INLINE void copy_lanes(f32 *to, const f32 *from, int64_t count) {
    if (count >= LANES)
        MV_AT(vf32, to) = MV_AT(const vf32, from);
    else
        memcpy(to, from, (size_t)count * sizeof *to);
}

static void solve_strip(const axis_job *job, f32 *voxels, int64_t width, vf32 *scratch) {
    const int64_t pitch = column_length(job), columns = mv_ceil_div(width, LANES), length = job->length;
    /* Each column's results go where the one before it was. */
    vf32 *values = scratch + pitch;
    for (int64_t place = 0; place < pitch; place++)
        for (int64_t column = 0; column < columns; column++) {
            vf32 *value = values + column * pitch + place;
            *value = MV_SPLAT(vf32, INFINITY);
            if (place < length)
                copy_lanes((f32 *)value, voxels + place * job->stride + column * LANES,
                           width - column * LANES);
        }
    for (int64_t column = 0; column < columns; column++)
        solve_lines(&(lines){values + column * pitch, scratch + column * pitch, job->squares, (int)length},
                    (bounds *)(values + columns * pitch));
    for (int64_t place = 0; place < length; place++)
        for (int64_t column = 0; column < columns; column++) {
            f32 *value = (f32 *)(scratch + column * pitch + place);
            if (job->takes_root)
                for (int i = 0; i < LANES; i++)
                    value[i] = sqrtf(value[i]);
            copy_lanes(voxels + place * job->stride + column * LANES, value, width - column * LANES);
        }
}

static void solve_strips(const void *shared, int64_t first, int64_t end, void *scratch) {
    const axis_job *job = shared;
    for (int64_t item = first; item < end; item++) {
        const int64_t across = item % job->strips * STRIP;
        solve_strip(job, job->voxels + item / job->strips * job->stride * job->length + across,
                    mv_min(STRIP, job->stride - across), scratch);
    }
}

static mivox_status solve_axis(const mivox_context *context, const mv_volume *out, int64_t stride,
                               int64_t length, double spacing, bool takes_root) {
    const int64_t reach = length + FAN;
    f32 *squares = mv_alloc((size_t)(2 * reach + 1) * sizeof *squares);
    if (!squares)
        return MIVOX_ERROR_MEMORY;
    for (int64_t i = -reach; i <= reach; i++)
        squares[reach + i] = (f32)((double)i * spacing * (double)i * spacing);
    const axis_job job = {out->voxels,     stride,    length, mv_ceil_div(stride, STRIP),
                          squares + reach, takes_root};
    const int64_t vectors = (mv_ceil_div(mv_min(stride, STRIP), LANES) + 2) * column_length(&job);
    const mivox_status status =
        mv_for_ranges(context, mv_voxel_count(out) / (stride * length) * job.strips,
                      mv_row_grain(STRIP * length), (size_t)vectors * sizeof(vf32), solve_strips, &job);
    mv_free(squares);
    return status;
}

mivox_status MV_SIMD(mv_distance_on_cpu)(const mivox_context *context, mv_mask in, const mv_volume *out,
                                         const double spacing[3]) {
    mv_bit_rows rows;
    mivox_status status = mv_pack_rows(context, in, false, &rows);
    if (!status)
        status = mv_for_ranges(context, out->ny * out->nz, mv_row_grain(out->nx),
                               (size_t)(out->nx + LANES) * sizeof(f32), along_x,
                               &(rows_job){&rows, out, (f32)spacing[0]});
    mv_free(rows.words);
    MV_TRY(status);
    MV_TRY(solve_axis(context, out, out->nx, out->ny, spacing[1], out->nz == 1));
    return out->nz == 1 ? MIVOX_OK : solve_axis(context, out, out->nx * out->ny, out->nz, spacing[2], true);
}
