#include "apps/oct/search.h"

#include <math.h>

#include "core/parallel.h"
#include "core/text.h"
#include "engine/job.h"

MV_KERNEL_FILE(oct);

/* The second phase reads what the first left in neighbouring B-scans. */
enum { PHASES = 2, MOST_STEPS = 96 };

typedef struct schedule {
    const mv_oct_plan *plan;
    mv_oct_step steps[MOST_STEPS];
    int count, phase_start[PHASES + 1];
} schedule;

enum { ONE, NODES, ROWS, SWEEPS, LINES };

static const struct {
    const char *name;
    int items;
} stages[] = {
#define X(name, items) {#name, items},
#include "apps/oct/stages.def"
#undef X
};

static void add(schedule *list, mv_oct_stage stage, int argument) {
    const int kind = stages[stage].items;
    const int items = kind == ONE     ? 1
                      : kind == LINES ? MV_BM + 1
                      : kind == ROWS  ? list->plan->searches[MV_COARSE].labels
                      : kind == NODES ? list->plan->nodes
                                      : 2 * list->plan->searches[argument].surfaces;
    list->steps[list->count++] = (mv_oct_step){stage, items, argument};
}

static void add_search(schedule *list, int search, int rounds) {
    for (int round = 0; round < rounds; round++) {
        if (list->plan->searches[search].surfaces > 1)
            add(list, MV_STAGE_couple, search + (round ? MV_OCT_SEARCHES : 0));
        add(list, MV_STAGE_sweep, search);
    }
    add(list, MV_STAGE_decide, search);
}

static void add_band(schedule *list, int search) {
    add(list, MV_STAGE_place_band, search);
    add(list, MV_STAGE_sample_band, search);
}

static void make_schedule(const mv_oct_plan *plan, schedule *list) {
    *list = (schedule){.plan = plan};
    add(list, MV_STAGE_find_padding, 0);
    add(list, MV_STAGE_shrink, 0);
    add(list, MV_STAGE_find_levels, 0);
    add(list, MV_STAGE_compare_nodes, 0);
    add(list, MV_STAGE_find_drift, 0);
    add(list, MV_STAGE_cost_coarse, 0);
    add_search(list, MV_COARSE, 2);

    add_band(list, MV_OUTER);
    add(list, MV_STAGE_cost_outer, 0);
    add_search(list, MV_OUTER, 2);
    add(list, MV_STAGE_settle, MV_OUTER);

    add_band(list, MV_SURFACE);
    add(list, MV_STAGE_cost_surface, 0);
    add_search(list, MV_SURFACE, 1);
    add(list, MV_STAGE_settle, MV_SURFACE);

    add(list, MV_STAGE_gather_evidence, 0);
    add(list, MV_STAGE_find_tissue_levels, 0);
    add(list, MV_STAGE_survey_column, 0);
    add(list, MV_STAGE_find_gaps, 0);

    add(list, MV_STAGE_cost_roof, 0);
    add_search(list, MV_DETACHED, 1);
    add(list, MV_STAGE_lift_ez, 0);
    add(list, MV_STAGE_settle_roof, 0);

    add(list, MV_STAGE_span_elevations, 0);
    add(list, MV_STAGE_sample_band, MV_MEMBRANE);
    add(list, MV_STAGE_cost_membrane, 0);
    add_search(list, MV_MEMBRANE, 1);
    add(list, MV_STAGE_settle_membrane, 0);

    add_band(list, MV_INNER);
    add(list, MV_STAGE_weigh_nodes, 0);
    list->phase_start[1] = list->count;

    add(list, MV_STAGE_blend_bscans, 0);
    for (int measured = 0; measured <= 1; measured++) {
        add(list, MV_STAGE_measure_layers, measured);
        add(list, MV_STAGE_cost_inner, measured);
        add_search(list, MV_INNER, measured ? 2 : 1);
    }
    add(list, MV_STAGE_settle, MV_INNER);
    add(list, MV_STAGE_weigh_cysts, 0);
    add(list, MV_STAGE_mark_cysts, 0);
    add(list, MV_STAGE_weigh_doubt, 0);
    list->phase_start[2] = list->count;
}

static size_t words_by_node(const mv_oct_plan *plan, int words) {
    return (size_t)plan->frames * (size_t)plan->nodes * (size_t)words;
}

typedef struct cpu_job {
    const schedule *list;
    mv_oct_memory memory;
    i32 *work[MV_MAX_THREADS];
    int phase;
} cpu_job;

static mivox_status run_frame(void *shared, int64_t frame, int worker) {
    cpu_job *job = shared;
    const schedule *list = job->list;
    const int first = list->phase_start[job->phase], count = list->phase_start[job->phase + 1] - first;
    MV_SIMD_PICK(mv_oct_run_steps)
    (list->plan, &job->memory, job->work[worker], (int)frame, list->steps + first, count);
    return MIVOX_OK;
}

/* What the stages of all B-scans share. */
typedef struct arrays {
    mv_array pixels, tracks, bands, cysts;
} arrays;

/* A thread takes a B-scan through a whole phase, while its scratch memory is in the cache. */
static mivox_status run_on_cpu(mv_scope *scope, const schedule *list, const arrays *all) {
    cpu_job job = {.list = list,
                   .memory = {all->pixels.host, all->tracks.host, all->bands.host, all->cysts.host}};
    for (int worker = 0; worker < scope->context->threads; worker++)
        job.work[worker] = mv_scope_alloc(scope, (size_t)list->plan->work_words * sizeof(i32)).host;
    MV_TRY(mv_scope_status(scope));
    for (; job.phase < PHASES; job.phase++)
        MV_TRY(mv_parallel_reporting(scope->context, "finding layers", job.phase / (double)PHASES,
                                     (job.phase + 1.0) / PHASES, list->plan->frames, run_frame, &job));
    return MIVOX_OK;
}

/* B-scans go through in batches whose scratch memory fits the device, and 8 bytes a voxel. */
static mivox_status run_on_device(mv_scope *scope, const schedule *list, const arrays *all) {
    const mv_oct_plan *plan = list->plan;
    const size_t work_bytes = (size_t)plan->work_words * sizeof(i32);
    const mv_array shared_plan = mv_scope_copy(scope, plan, sizeof *plan);
    const i64 room = mv_min((i64)(mv_device_room(scope->device) / 2),
                            mv_min(8 * (i64)all->pixels.bytes, 1024 * (i64)MV_MIB));
    const i64 batches = mv_ceil_div(plan->frames, mv_clamp(room / (i64)work_bytes, 1, 4096));
    const i64 batch = mv_ceil_div(plan->frames, batches);
    const mv_array work = mv_scope_alloc(scope, (size_t)batch * work_bytes);
    mv_kernel kernels[MV_COUNT(stages)];
    for (size_t i = 0; i < MV_COUNT(stages); i++)
        kernels[i] = mv_kernel_get(scope, &mv_kernels_oct, stages[i].name, NULL);
    for (int phase = 0; phase < PHASES; phase++)
        for (i64 first = 0; first < plan->frames; first += batch)
            for (int i = list->phase_start[phase]; i < list->phase_start[phase + 1]; i++) {
                const mv_oct_step *step = &list->steps[i];
                const mv_grid grid = {{step->items, mv_min(batch, plan->frames - first), 1},
                                      {MV_OCT_THREADS, 1, 1}};
                mv_launch(kernels[step->stage], grid, MV_ARRAY(shared_plan), MV_ARRAY(all->pixels),
                          MV_ARRAY(all->tracks), MV_ARRAY(all->bands), MV_ARRAY(all->cysts), MV_ARRAY(work),
                          MV_I32(first), MV_I32(step->argument));
            }
    return mv_scope_status(scope);
}

typedef struct request {
    schedule list;
    const u8 *pixels;
    i32 *tracks;
    u32 *cysts;
    char *device_name;
} request;

static mivox_status run(mv_scope *scope, void *shared) {
    const request *asked = shared;
    const mv_oct_plan *plan = asked->list.plan;
    mv_format(asked->device_name, 16, "%s", mv_device_name(scope->device));
    const arrays all = {mv_scope_constant(scope, asked->pixels,
                                          (size_t)plan->width * (size_t)plan->height * (size_t)plan->frames),
                        mv_scope_alloc(scope, words_by_node(plan, MV_OCT_TRACKS) * sizeof(i32)),
                        mv_scope_alloc(scope, words_by_node(plan, MV_OCT_BAND) * sizeof(i32)),
                        mv_scope_alloc(scope, mv_oct_cyst_bytes(plan))};
    MV_TRY((scope->device ? run_on_device : run_on_cpu)(scope, &asked->list, &all));
    mv_get(scope, asked->tracks, all.tracks, 0, words_by_node(plan, MV_HOST_TRACKS) * sizeof(i32));
    mv_get(scope, asked->cysts, all.cysts, 0, all.cysts.bytes);
    return mv_scope_status(scope);
}

mivox_status mv_oct_find_tracks(mivox_context *context, const mv_oct_plan *plan, const mivox_image *grey,
                                i32 *tracks, u32 *cysts, char device_name[static 16]) {
    request asked = {
        .pixels = grey->buffer.host, .tracks = tracks, .cysts = cysts, .device_name = device_name};
    make_schedule(plan, &asked.list);
    const double nodes = (double)plan->nodes * plan->frames;
    const mv_estimate estimate = {.cpu_ms = 0.03 * nodes / fmin(context->threads, plan->frames),
                                  .gpu_ms = 1 + 3e-4 * nodes};
    return mv_run_job(context, "the search for layers", &grey->buffer, estimate, run, &asked);
}
