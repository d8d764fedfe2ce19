/* Erosion on the CPU, a row at a time. The rows of the widest chords are taken first, and the result is
 * widened along x before the next widest join it, so each chord costs one load whatever its length. */
#include "core/memory.h"
#include "core/parallel.h"
#include "ops/common/blocks.h"
#include "ops/common/keys_simd.h"
#include "ops/common/maps.h"
#include "ops/morphology/morphology.h"

enum { ABREAST = 4, LINE_BYTES = 64, CACHE_BYTES = 400 * 1024 };

/* out = the least of `earlier` at offsets up to `widening`, and of the rows. */
typedef struct row_step {
    void *out;
    const void *earlier;
    int64_t widening, stride;
    const void *const *rows;
    int64_t row_count, count;
    int64_t flip;
    bool is_last; /* so gives voxels, and not keys */
} row_step;

#define TO_KEYS(voxels) (voxels)
#define TO_VOXELS(keys) (keys)
#define NAME u8
#define KEY u8
#define HIGHEST UINT8_MAX
#include "ops/morphology/erode_row.inc"
#define NAME i16
#define KEY i16
#define HIGHEST INT16_MAX
#include "ops/morphology/erode_row.inc"
#define NAME i32
#define KEY i32
#define HIGHEST INT32_MAX
#include "ops/morphology/erode_row.inc"
#undef TO_KEYS
#undef TO_VOXELS

#define TO_KEYS MV_JOIN(mv_key_, NAME)
#define TO_VOXELS MV_JOIN(mv_unkey_, NAME)
#define NAME f32
#define KEY i32
#define HIGHEST INT32_MAX
#include "ops/morphology/erode_row.inc"
#define NAME f64
#define KEY i64
#define HIGHEST INT64_MAX
#include "ops/morphology/erode_row.inc"

static void (*const gathers[MV_TYPE_COUNT])(const row_step *) = {
    [MIVOX_U8] = gather_u8,   [MIVOX_I8] = gather_u8,   [MIVOX_U16] = gather_i16, [MIVOX_I16] = gather_i16,
    [MIVOX_U32] = gather_i32, [MIVOX_I32] = gather_i32, [MIVOX_F32] = gather_f32, [MIVOX_F64] = gather_f64};

typedef struct job {
    const mv_erosion *erosion;
    void (*gather)(const row_step *step);
    row_step plain; /* what every step shares */
    /* A box is first eroded along z into a band of rows, and its chords then lie in that one plane. */
    bool flattens;
    const mv_chord *chords;
    int64_t chord_count;
    int64_t size, row_bytes, band, bands, depth;
    size_t lead_bytes, wide_bytes, flat_bytes, worker_bytes;
    char *memory, *outside_row;
} job;

typedef struct workspace {
    char *wide[2]; /* rows of keys, between margins that hold the highest key */
    char *flat;
    const void **rows;
} workspace;

/* `own` is the row of the input, or of the flattened band, that lines up with the output row. */
static void erode_row(const job *all, const workspace *space, const char *own, int64_t y, int64_t z,
                      void *out) {
    const mv_volume *in = &all->erosion->in;
    const mv_chord *chord = all->chords, *end = chord + all->chord_count;
    row_step step = all->plain;
    step.rows = space->rows;
    for (int64_t left = chord->half_width, turn = 0; !step.is_last; turn = 1 - turn) {
        /* Once every chord has joined, the windows so far can be laid end to end. */
        step.stride = chord < end ? 1 : mv_max(mv_min(end[-1].half_width - left + 1, left), 1);
        step.widening = chord < end ? left - chord->half_width : mv_min(left / step.stride, 3) * step.stride;
        left -= step.widening;
        for (step.row_count = 0; chord < end && chord->half_width == left; chord++)
            if ((uint64_t)(y + chord->dy) < (uint64_t)in->ny && (uint64_t)(z + chord->dz) < (uint64_t)in->nz)
                space->rows[step.row_count++] = own + (chord->dz * in->ny + chord->dy) * all->row_bytes;
        step.is_last = left == 0;
        step.out = step.is_last ? out : space->wide[turn];
        all->gather(&step);
        step.earlier = step.out;
    }
}

static void gather_rows(const job *all, void *out, const void *const *rows, int64_t row_count,
                        int64_t count) {
    row_step step = all->plain;
    step.out = out;
    step.rows = rows;
    step.row_count = row_count;
    step.count = count;
    step.is_last = true;
    if (count)
        all->gather(&step);
}

static void join_constant(const job *all, char *out, int64_t y, int64_t z) {
    const mv_volume *in = &all->erosion->in;
    const int64_t *reach = all->erosion->element->reach;
    const bool near_face = y < reach[1] || y >= in->ny - reach[1] || z < reach[2] || z >= in->nz - reach[2];
    char *right = out + (in->nx - reach[0]) * all->size;
    gather_rows(all, out, (const void *[]){out, all->outside_row}, 2, near_face ? in->nx : reach[0]);
    gather_rows(all, right, (const void *[]){right, all->outside_row}, 2, reach[0]);
}

static void flatten(const job *all, const workspace *space, int64_t first, int64_t end, int64_t z) {
    const mv_volume *in = &all->erosion->in;
    const int64_t reach = all->erosion->element->reach[2];
    int64_t count = 0;
    for (int64_t plane = mv_max(z - reach, 0); plane <= mv_min(z + reach, in->nz - 1); plane++)
        space->rows[count++] = mv_row(in, first, plane);
    gather_rows(all, space->flat, space->rows, count, (end - first) * in->nx);
}

static mivox_status run_band(void *shared, int64_t index, int worker) {
    const job *all = shared;
    const mv_erosion *erosion = all->erosion;
    const int64_t top = index % all->bands * all->band, bottom = mv_min(top + all->band, erosion->in.ny);
    const int64_t first_row = mv_max(top - erosion->element->reach[1], 0),
                  first_plane = index / all->bands * all->depth;
    char *memory = all->memory + (size_t)worker * all->worker_bytes, *result = memory + 2 * all->wide_bytes,
         *flat = result + all->wide_bytes;
    const bool mapped = erosion->task && erosion->task->maps.after.count;
    const workspace space = {{memory + all->lead_bytes, memory + all->wide_bytes + all->lead_bytes},
                             flat,
                             (const void **)(flat + all->flat_bytes)};
    const uint64_t highest = all->size == 1 ? UINT8_MAX : UINT64_MAX >> (65 - 8 * all->size);
    mv_fill_elements(memory, &highest, (size_t)all->size, 2 * (int64_t)all->wide_bytes / all->size);
    for (int64_t z = first_plane; z < mv_min(first_plane + all->depth, erosion->out.nz); z++) {
        const int64_t plane = z + erosion->shift;
        if (all->flattens)
            flatten(all, &space, first_row, mv_min(bottom + erosion->element->reach[1], erosion->in.ny),
                    plane);
        for (int64_t y = top; y < bottom; y++) {
            char *out = mapped ? result : mv_row(&erosion->out, y, z);
            erode_row(all, &space,
                      all->flattens ? flat + (y - first_row) * all->row_bytes
                                    : mv_row(&erosion->in, y, plane),
                      y, plane, out);
            if (erosion->element->border.rule == MV_BORDER_CONSTANT)
                join_constant(all, out, y, plane);
            if (mapped)
                MV_SIMD(mv_store_mapped)(erosion->task, mv_row(&erosion->out, y, z), result, erosion->in.nx);
        }
    }
    return MIVOX_OK;
}

static size_t whole_lines(int64_t bytes) {
    return (size_t)mv_round_up(bytes, LINE_BYTES);
}

static void choose_sizes(job *all, int threads) {
    const mv_volume *in = &all->erosion->in;
    const int64_t *reach = all->erosion->element->reach, planes = all->erosion->out.nz;
    const int64_t for_cache = CACHE_BYTES / all->row_bytes / (2 * reach[2] + 2) - 2 * reach[1];
    const int64_t for_threads = mv_ceil_div(in->ny, mv_ceil_div(4 * (int64_t)threads, planes));
    all->bands =
        mv_ceil_div(in->ny, mv_max(mv_min(for_cache, for_threads), all->flattens ? 4 * reach[1] + 4 : 4));
    all->band = mv_ceil_div(in->ny, all->bands);
    all->bands = mv_ceil_div(in->ny, all->band);
    /* Enough items to share out, and each short enough to be cancelled soon. */
    const int64_t plane_work = all->band * all->row_bytes * (all->chord_count + 2 * reach[2]);
    all->depth =
        mv_clamp(planes * all->bands / (4 * (int64_t)threads), 1, mv_max(((int64_t)1 << 30) / plane_work, 1));
    all->lead_bytes = whole_lines(reach[0] * all->size);
    all->wide_bytes = whole_lines(all->row_bytes) + 2 * all->lead_bytes;
    all->flat_bytes =
        all->flattens ? whole_lines(mv_min(all->band + 2 * reach[1], in->ny) * all->row_bytes) : 0;
    all->worker_bytes = 3 * all->wide_bytes + all->flat_bytes +
                        whole_lines(mv_max(all->chord_count, 2 * reach[2] + 1) * (int64_t)sizeof(void *));
}

mivox_status MV_SIMD(mv_erode_cpu)(mivox_context *context, const mv_erosion *erosion) {
    const mv_element *element = erosion->element;
    const mv_volume *in = &erosion->in;
    const int64_t *reach = element->reach, size = (int64_t)mivox_type_size(in->type);
    job all = {.erosion = erosion,
               .gather = gathers[in->type],
               .plain = {.count = in->nx, .flip = mv_cpu_key_flip(in->type, erosion->dilates)},
               .flattens = element->is_box && reach[2],
               .chords = element->chords,
               .chord_count = element->is_box ? 2 * reach[1] + 1 : element->chord_count,
               .size = size,
               .row_bytes = in->nx * size};
    choose_sizes(&all, context->threads);
    const int64_t count = all.bands * mv_ceil_div(erosion->out.nz, all.depth);
    const size_t work_bytes = all.worker_bytes * (size_t)mv_min(context->threads, count);
    all.memory =
        mv_alloc(work_bytes + whole_lines(all.row_bytes) + (size_t)(2 * reach[1] + 1) * sizeof(mv_chord));
    if (!all.memory)
        return MIVOX_ERROR_MEMORY;
    all.outside_row = all.memory + work_bytes;
    if (element->border.rule == MV_BORDER_CONSTANT)
        mv_fill_elements(all.outside_row, &(uint64_t){mv_voxel_bits(in->type, element->border.value)},
                         (size_t)size, in->nx);
    if (element->is_box) {
        mv_chord *chords = (mv_chord *)(all.outside_row + whole_lines(all.row_bytes));
        for (int64_t i = 0; i < all.chord_count; i++)
            chords[i] = (mv_chord){(int)(i - reach[1]), 0, (int)reach[0]};
        all.chords = chords;
    }
    const mivox_status status = mv_parallel(context, count, run_band, &all);
    mv_free(all.memory);
    return status;
}
