/* Both images are sorted on the host, and the device looks each voxel up. */
#include <math.h>

#include "core/sorting.h"
#include "ops/common/launch.h"
#include "ops/common/lookup/lookup.h"
#include "ops/registry.h"

/* Results closer than the range over this share a piece, which keeps the table in cache. */
enum { MOST_PIECES = 1 << 18 };
enum { BLOCK = 2048, TOP_BITS = 16 };

static const mv_param params[] = {
    {"like", MV_PARAM_IMAGE, "the image whose histogram the result gets, of any size", .required = true},
    {0},
};

typedef struct ranking {
    u64 *keys;
    int64_t count;
} ranking;

/* Without `keys` it counts the finite voxels by their keys' top bits. With them, it deals the keys out to
 * those places. */
static void deal(mivox_type type, const void *voxels, int64_t count, int64_t *places, u64 *keys) {
    double block[BLOCK];
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t part = mv_min(BLOCK, count - first);
        mv_voxels_load(type, voxels, first, part, block);
        for (int64_t i = 0; i < part; i++) {
            if (!isfinite(block[i]))
                continue;
            const u64 key = mv_key_of_number(block[i]);
            const int64_t place = places[key >> (64 - TOP_BITS)]++;
            if (keys)
                keys[place] = key;
        }
    }
}

/* Sorts the finite voxels into `keys`, in piles that need little spare memory. */
static mivox_status rank(mivox_type type, const void *voxels, int64_t count, mv_scope *host,
                         ranking *ranked) {
    const int mark = mv_scope_mark(host);
    int64_t *places = mv_scope_zeros(host, sizeof *places << TOP_BITS).host, largest = 1;
    MV_TRY(mv_scope_status(host));
    deal(type, voxels, count, places, NULL);
    ranked->count = 0;
    for (int pile = 0; pile < 1 << TOP_BITS; pile++) {
        largest = mv_max(largest, places[pile]);
        ranked->count += places[pile];
        places[pile] = ranked->count - places[pile];
    }
    u64 *spare = mv_scope_alloc(host, (size_t)largest * sizeof *spare).host;
    MV_TRY(mv_scope_status(host));
    deal(type, voxels, count, places, ranked->keys);
    for (int64_t pile = 0, first = 0; pile < 1 << TOP_BITS; first = places[pile++]) {
        MV_TRY(mv_check_cancelled(host->context));
        mv_sort_keys(ranked->keys + first, spare, places[pile] - first);
    }
    mv_scope_rewind(host, mark);
    return MIVOX_OK;
}

static mivox_status plan(mv_stage *stage) {
    ranking *like = stage->state;
    mivox_image *image = stage->args->image;
    const int64_t count = mv_total_voxels(&image->geometry);
    const void *voxels;
    MV_TRY(mivox_image_voxels(image, &voxels));
    if (!(like->keys = mv_stage_alloc(stage, (size_t)count * sizeof(u64))))
        return MIVOX_ERROR_MEMORY;
    mv_scope host = mv_scope_on(stage->context, NULL);
    const mivox_status status = rank(image->type, voxels, count, &host, like);
    mv_scope_close(&host);
    MV_TRY(status);
    stage->out.type = mv_float_type(stage->in.type);
    stage->tables = mv_lookup_bytes(MOST_PIECES + 2);
    stage->cost = 1; /* a device saves only the look-up */
    return like->count ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the image to match has no finite voxel");
}

static int64_t end_of_equals(const ranking *all, int64_t first) {
    int64_t end = first + 1;
    while (end < all->count && all->keys[end] == all->keys[first])
        end++;
    return end;
}

static int64_t match(const ranking *own, const ranking *like, mv_piece *pieces) {
    const double least_step = mv_number_of_key(like->keys[like->count - 1]) / MOST_PIECES -
                              mv_number_of_key(like->keys[0]) / MOST_PIECES;
    int64_t count = 0, below = 0, above = end_of_equals(like, 0);
    pieces[0] = (mv_piece){0};
    for (int64_t first = 0, end; first < own->count; first = end) {
        end = end_of_equals(own, first);
        const double place = (double)end / (double)own->count * (double)like->count;
        while ((double)above < place && above < like->count) {
            below = above;
            above = end_of_equals(like, below);
        }
        const double high = mv_number_of_key(like->keys[below]),
                     low = mv_number_of_key(like->keys[below - !!below]),
                     value = low + (high - low) * (place - (double)below) / (double)(above - below);
        if (!count ||
            (count <= MOST_PIECES && (value - pieces[count - 1].value > least_step || end == own->count)))
            pieces[count++] = (mv_piece){.from = mv_number_of_key(own->keys[first]), .value = value};
    }
    return mv_max(count, 1);
}

static mivox_status run_with(const mv_task *task, mv_scope *host) {
    const int64_t count = mv_voxel_count(&task->in);
    ranking own = {.keys = mv_scope_alloc(host, (size_t)count * sizeof(u64)).host};
    mv_piece *pieces = mv_scope_alloc(host, (MOST_PIECES + 1) * sizeof *pieces).host;
    const void *voxels = mv_fetched(task->scope, host, mv_array_of(&task->in));
    MV_TRY(mv_scope_status(task->scope));
    MV_TRY(rank(task->in.type, voxels, count, host, &own));
    return mv_look_up(task->scope, &task->in, &task->out, pieces, match(&own, task->stage->state, pieces),
                      NAN);
}

static mivox_status run(const mv_task *task) {
    mv_scope host = mv_scope_on(task->context, NULL);
    const mivox_status status = run_with(task, &host);
    mv_scope_close(&host);
    return status;
}

const mv_op mv_match_histogram_op = {
    .name = "match-histogram",
    .summary = "Give an image the histogram of another",
    .details =
        "skimage.exposure.match_histograms of the finite voxels, within 4e-6 of the other image's range. "
        "Gives f32 (f64 from f64). NaN stays NaN. The voxels are sorted on the CPU.",
    .example = "match-histogram:like=template.nii.gz",
    .params = params,
    .consumes = MV_SPACE,
    .state_size = sizeof(ranking),
    .plan = plan,
    .run = run,
};
