/* Erosion on the CPU, one axis after another.
 *
 * Along z, a band of rows is eroded to each depth that the element needs. These *layers* hold keys, and have
 * the border in gaps between their rows, so that several rows are one run of memory. Along y, only the chords
 * that no deeper one covers then take a load each. Along x, the widest chords are taken first, and the result
 * is widened before the next widest join it. */
#include "core/memory.h"
#include "core/parallel.h"
#include "ops/common/blocks/lookahead.h"
#include "ops/common/keys_simd.h"
#include "ops/common/maps/maps.h"
#include "ops/morphology/morphology.h"

enum { ABREAST = 8, STEP_BYTES = ABREAST * MV_VECTOR_BYTES, RUN_BYTES = 4608, CACHE_BYTES = 400 * 1024 };
/* The most sources of a step besides its chords. */
enum { MOST_SHIFTS = 9 };
/* With more, even one plane of a band can take long. */
enum { MANY_CHORDS = 256 };

typedef struct shape {
    int64_t flip, row_bytes;
    const int *depths; /* of each layer, rising */
    int64_t layer_count, layer_bytes;
} shape;

/* Runs of keys, of which a step takes the least. */
typedef struct sources {
    const char **runs;
    int64_t count;
} sources;

typedef struct row_functions {
    void (*deepen)(const shape *self, char *layers, const char *const *centre, int64_t at);
    void (*gather_keys)(char *keys, sources from, int64_t bytes);
    void (*gather_row)(const shape *self, char *voxels, sources from, int64_t at);
    /* With the key of a voxel, or for NULL with the highest. */
    void (*fill)(const shape *self, char *keys, int64_t bytes, const uint64_t *voxel);
} row_functions;

/* Does `step` for `abreast` vectors from each x. The last overlap those before them, and `part` is the bytes
 * of a row shorter than a vector, or 0. */
#define ALONG_ROW(bytes, x, abreast, part, step)                                                             \
    do {                                                                                                     \
        int64_t x = 0;                                                                                       \
        for (; x + STEP_BYTES / 2 < (bytes) && (bytes) >= STEP_BYTES; x += STEP_BYTES) {                     \
            enum { abreast = ABREAST, part = 0 };                                                            \
            x = mv_min(x, (bytes)-STEP_BYTES);                                                               \
            step;                                                                                            \
        }                                                                                                    \
        for (; x < (bytes); x += MV_VECTOR_BYTES) {                                                          \
            enum { abreast = 1 };                                                                            \
            const size_t part = (bytes) < MV_VECTOR_BYTES ? (size_t)(bytes) : 0;                             \
            x = part ? 0 : mv_min(x, (bytes)-MV_VECTOR_BYTES);                                               \
            step;                                                                                            \
        }                                                                                                    \
    } while (0)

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

static const row_functions *const rows_of[MV_TYPE_COUNT] = {
    [MIVOX_U8] = &rows_u8,   [MIVOX_I8] = &rows_u8,   [MIVOX_U16] = &rows_i16, [MIVOX_I16] = &rows_i16,
    [MIVOX_U32] = &rows_i32, [MIVOX_I32] = &rows_i32, [MIVOX_F32] = &rows_f32, [MIVOX_F64] = &rows_f64};

typedef struct job {
    const mivox_context *context;
    const mv_erosion *erosion;
    const row_functions *rows;
    shape shape;
    mv_chord *chords; /* widest first, and with a layer's number for dz */
    int64_t chord_count;
    int64_t size, gap, stride; /* bytes of a voxel, before each row of keys, and from one to the next */
    int64_t run_rows, run_bytes, band, bands, depth;
    int64_t worker_bytes;
    char *memory;
} job;

typedef struct workspace {
    char *outside, *layers, *runs[2], *voxels;
    const char **planes, **sources;
} workspace;

/* Erodes `bytes` of the layers from `own` on, and gives the last step's sources. */
static sources erode_run(const job *all, const workspace *space, const char *own, int64_t bytes) {
    const mv_chord *chord = all->chords, *end = chord + all->chord_count;
    sources from = {space->sources, 0};
    for (int64_t left = chord->half_width, turn = 0;; turn = 1 - turn) {
        for (; chord < end && chord->half_width == left; chord++)
            from.runs[from.count++] = own + chord->dz * all->shape.layer_bytes + chord->dy * all->stride;
        if (left == 0)
            return from;
        const char *earlier = from.count == 1 ? from.runs[0] : space->runs[turn];
        if (from.count > 1)
            all->rows->gather_keys(space->runs[turn], from, bytes);
        const int64_t widening = left - mv_max(chord < end ? chord->half_width : 0, left / 4);
        left -= widening;
        from.count = 0;
        /* The widening that is left will fill the holes between these shifts. */
        for (int64_t shift = -widening; shift < widening; shift += 2 * left + 1)
            from.runs[from.count++] = earlier + shift * all->size;
        from.runs[from.count++] = earlier + widening * all->size;
    }
}

static mivox_status erode_plane(const job *all, const workspace *space, int64_t top, int64_t bottom,
                                int64_t z) {
    const mv_erosion *erosion = all->erosion;
    const mv_volume *in = &erosion->in;
    const int64_t *reach = erosion->element->reach, plane = z + erosion->shift;
    const int64_t first = mv_max(top - reach[1], 0), end = mv_min(bottom + reach[1], in->ny);
    const int64_t row_bytes = all->shape.row_bytes;
    const bool mapped = erosion->task && erosion->task->maps.after.count;
    const bool meets_constant = erosion->element->border.rule == MV_BORDER_CONSTANT &&
                                (plane < reach[2] || plane + reach[2] >= in->nz);
    char *const own = space->layers + reach[1] * all->stride;
    char *const corner = mv_row(in, first, plane);
    for (int64_t dz = -reach[2]; dz <= reach[2]; dz++)
        space->planes[reach[2] + dz] =
            corner + (mv_clamp(plane + dz, 0, in->nz - 1) - plane) * in->ny * row_bytes;
    mv_lookahead next_in = mv_rows_ahead(in, first, end, plane + reach[2] + 1, bottom - top);
    mv_lookahead next_out = mv_rows_ahead(&erosion->out, top, bottom, z + 1, bottom - top);
    for (int64_t y = top, ready = first; y < bottom; y += all->run_rows) {
        if (all->chord_count > MANY_CHORDS)
            MV_TRY(mv_check_cancelled(all->context));
        const int64_t count = mv_min(all->run_rows, bottom - y);
        for (; ready < mv_min(y + count + reach[1], end); ready++)
            all->rows->deepen(&all->shape, own + (ready - top) * all->stride + all->gap,
                              space->planes + reach[2], (ready - first) * row_bytes);
        sources from = erode_run(all, space, own + (y - top) * all->stride, count * all->stride + all->gap);
        if (meets_constant)
            from.runs[from.count++] = space->outside;
        char *voxels = mv_row(&erosion->out, y, z);
        for (int64_t i = 0; i < count; i++) {
            mv_look_ahead(&next_in, 1);
            mv_look_ahead(&next_out, 1);
            all->rows->gather_row(&all->shape, mapped ? space->voxels : voxels + i * row_bytes, from,
                                  i * all->stride + all->gap);
            if (mapped)
                MV_SIMD(mv_store_mapped)
            (erosion->task, mv_row(&erosion->out, y + i, z), space->voxels, in->nx);
        }
    }
    return MIVOX_OK;
}

static mivox_status run_band(void *shared, int64_t index, int worker) {
    const job *all = shared;
    const mv_erosion *erosion = all->erosion;
    const mv_element *element = erosion->element;
    const int64_t top = index % all->bands * all->band, first = index / all->bands * all->depth;
    const int64_t layer_bytes = all->shape.layer_count * all->shape.layer_bytes;
    char *memory = all->memory + worker * all->worker_bytes;
    workspace space = {.outside = memory, .layers = memory + all->run_bytes};
    space.runs[0] = space.layers + layer_bytes + all->gap;
    space.runs[1] = space.runs[0] + all->run_bytes;
    space.voxels = space.runs[1] + all->run_bytes;
    space.planes = (const char **)(space.voxels + all->stride);
    space.sources = space.planes + 2 * element->reach[2] + 1;
    const uint64_t constant = mv_voxel_bits(erosion->in.type, element->border.value);
    all->rows->fill(&all->shape, memory, all->run_bytes + layer_bytes,
                    element->border.rule == MV_BORDER_CONSTANT ? &constant : NULL);
    for (int64_t z = first; z < mv_min(first + all->depth, erosion->out.nz); z++)
        MV_TRY(erode_plane(all, &space, top, mv_min(top + all->band, erosion->in.ny), z));
    return MIVOX_OK;
}

/* Keeps the chords that are the deepest of their width in their row. `table` has room for a number for each
 * dy, and two for each depth. */
static void choose_chords(job *all, int *table) {
    const mv_element *element = all->erosion->element;
    const int64_t *reach = element->reach;
    int *layer_at = table, *depths = layer_at + reach[2] + 1, *deepest = depths + reach[2] + 1 + reach[1];
    memset(layer_at, 0, (size_t)(reach[2] + 1) * sizeof *layer_at);
    for (int dy = (int)-reach[1]; dy <= reach[1]; dy++) {
        deepest[dy] = -1;
        if (element->is_box)
            all->chords[all->chord_count++] = (mv_chord){dy, (int)reach[2], (int)reach[0]};
    }
    for (int64_t i = 0; i < element->chord_count && !element->is_box; i++) {
        const mv_chord chord = element->chords[i]; /* the deepest of a width comes first, with dz negative */
        if (-chord.dz > deepest[chord.dy]) {
            deepest[chord.dy] = -chord.dz;
            all->chords[all->chord_count++] = (mv_chord){chord.dy, -chord.dz, chord.half_width};
        }
    }
    for (int64_t i = 0; i < all->chord_count; i++)
        layer_at[all->chords[i].dz] = 1;
    for (int dz = 0; dz <= reach[2]; dz++)
        if (layer_at[dz]) {
            layer_at[dz] = (int)all->shape.layer_count;
            depths[all->shape.layer_count++] = dz;
        }
    for (int64_t i = 0; i < all->chord_count; i++)
        all->chords[i].dz = layer_at[all->chords[i].dz];
    all->shape.depths = depths;
}

static void choose_sizes(job *all, int64_t threads) {
    const mv_volume *in = &all->erosion->in;
    const int64_t *reach = all->erosion->element->reach, planes = all->erosion->out.nz;
    const int64_t layers = all->shape.layer_count, deep = mv_max(2 * reach[2] + 1, 1);
    all->gap = mv_round_up(reach[0] * all->size, MV_VECTOR_BYTES);
    all->stride = all->gap + mv_round_up(all->shape.row_bytes, MV_VECTOR_BYTES);
    all->run_rows = mv_max(RUN_BYTES / all->stride, 1);
    all->run_bytes = mv_round_up(all->run_rows * all->stride + 2 * all->gap, STEP_BYTES) + STEP_BYTES;
    const int64_t for_cache = CACHE_BYTES / all->stride / (deep + 1 + layers) - 2 * reach[1];
    const int64_t for_threads = mv_ceil_div(in->ny, mv_ceil_div(4 * threads, planes));
    /* Each band erodes its halo along z again, which matters where the chords are few. */
    const int64_t fewest = 4 + 4 * reach[1] * deep / mv_max(all->chord_count / 4, deep);
    all->bands = mv_ceil_div(in->ny, mv_max(mv_min(for_cache, for_threads), fewest));
    all->band = mv_ceil_div(in->ny, all->bands);
    all->bands = mv_ceil_div(in->ny, all->band);
    /* Enough items to share out, and each short enough to be cancelled soon. */
    const int64_t plane_work = mv_max(all->band * all->stride * (all->chord_count + 2 * deep), 1);
    all->depth = mv_clamp(planes * all->bands / (4 * threads), 1, mv_max(((int64_t)1 << 30) / plane_work, 1));
    all->shape.layer_bytes =
        mv_round_up((all->band + 2 * reach[1]) * all->stride + all->gap + STEP_BYTES, MV_LINE_BYTES) |
        MV_LINE_BYTES;
    const int64_t pointers = deep + all->chord_count + MOST_SHIFTS;
    all->worker_bytes = mv_round_up(all->gap + layers * all->shape.layer_bytes + 3 * all->run_bytes +
                                        all->stride + pointers * (int64_t)sizeof(void *),
                                    MV_LINE_BYTES);
}

mivox_status MV_SIMD(mv_erode_cpu)(mivox_context *context, const mv_erosion *erosion) {
    const int64_t *reach = erosion->element->reach, size = (int64_t)mivox_type_size(erosion->in.type);
    const size_t most_chords = (size_t)mv_max(erosion->element->chord_count, 2 * reach[1] + 1);
    job all = {.context = context,
               .erosion = erosion,
               .rows = rows_of[erosion->in.type],
               .shape = {.flip = mv_cpu_key_flip(erosion->in.type, erosion->dilates),
                         .row_bytes = erosion->in.nx * size},
               .chords = mv_alloc(most_chords * sizeof(mv_chord) +
                                  (size_t)(2 * (reach[1] + reach[2]) + 3) * sizeof(int)),
               .size = size};
    if (!all.chords)
        return MIVOX_ERROR_MEMORY;
    choose_chords(&all, (int *)(all.chords + most_chords));
    choose_sizes(&all, context->threads);
    const int64_t count = all.bands * mv_ceil_div(erosion->out.nz, all.depth);
    all.memory = mv_alloc((size_t)(all.worker_bytes * mv_min(context->threads, count)));
    const mivox_status status = all.memory ? mv_parallel(context, count, run_band, &all) : MIVOX_ERROR_MEMORY;
    mv_free(all.memory);
    mv_free(all.chords);
    return status;
}
