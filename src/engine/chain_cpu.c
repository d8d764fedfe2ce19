/* Runs a chain slab by slab, so that what one stage hands the next stays in cache and is never
 * allocated whole. Each stage keeps the planes that the next slab needs again. */
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "engine/fusion.h"

/* Some planes of a stage's input. */
typedef struct window {
    char *voxels;
    mv_planes held;
} window;

static int64_t slab_depth(const mv_chain *chain) {
    size_t widest = 1;
    int64_t halo = 0;
    for (int i = 0; i < chain->count; i++) {
        const size_t bytes = mv_plane_bytes(&chain->stages[i].out);
        widest = bytes > widest ? bytes : widest;
        halo = mv_max(halo, chain->stages[i].halo[2]);
    }
    /* A lone pass has nothing to keep in cache, and is cut only so that it can report progress. */
    const int threads = chain->context->threads;
    const bool quick = mv_chain_core_ms(chain) < 200.0 * threads;
    if (mv_chain_is_whole(chain) || (mv_chain_pass(chain, 0).end == chain->count && quick))
        return MV_MAX_AXIS;
    const int64_t for_cache = (int64_t)((size_t)mv_max(threads, 4) * MV_MIB / widest);
    /* Kernels that walk along z start afresh in each slab, which costs them about two halos. */
    return mv_max(mv_max(for_cache, 8 * halo), 1);
}

static void drop_planes_before(const mv_chain *chain, window *from, size_t plane_bytes, int64_t first) {
    const size_t dropped = (size_t)(first - from->held.first) * plane_bytes;
    const size_t kept = (size_t)(from->held.end - first) * plane_bytes;
    if (dropped >= kept)
        mv_parallel_copy(chain->context->threads, from->voxels, from->voxels + dropped, kept);
    else if (dropped)
        memmove(from->voxels, from->voxels + dropped, kept);
    from->held.first = first;
}

static mivox_status extend_window(const mv_chain *chain, const mv_pass *pass, int64_t volume,
                                  const window *in, window *out, int64_t end, double *ms) {
    const mv_stage *stage = &chain->stages[pass->own];
    const mv_planes fresh = {out->held.end, end};
    if (mv_plane_count(fresh) == 0)
        return MIVOX_OK;
    const mv_chain alone = {.stages = stage, .count = 1};
    const mv_planes read = mv_chain_needs(&alone, 0, fresh);
    mv_task task = mv_pass_task(chain, pass, volume, read, fresh);
    task.in.voxels =
        in->voxels + (size_t)(read.first - in->held.first) * mv_plane_bytes(&chain->stages[pass->first].in);
    task.out.voxels =
        out->voxels + (size_t)mv_plane_count(out->held) * mv_plane_bytes(&chain->stages[pass->end - 1].out);
    mv_scope scope = mv_scope_on(chain->context, NULL);
    task.scope = &scope;
    const mivox_status status = mv_run_pass(pass, &task, ms ? &ms[pass->own] : NULL);
    mv_scope_close(&scope);
    out->held.end = end;
    return status && status != MIVOX_CANCELLED ? mv_fail_within(status, "%s", stage->text) : status;
}

static mivox_status run_slab(const mv_chain *chain, window *windows, int64_t volume, mv_planes slab,
                             double *ms) {
    for (mv_pass pass = {0}; pass.end < chain->count;) {
        pass = mv_chain_pass(chain, pass.end);
        window *out = &windows[pass.end];
        if (pass.end < chain->count) {
            const mv_pass next = mv_chain_pass(chain, pass.end);
            const int64_t still_needed = windows[next.end].held.end - chain->stages[next.own].halo[2];
            drop_planes_before(chain, out, mv_plane_bytes(&chain->stages[pass.end].in),
                               mv_max(still_needed, out->held.first));
        }
        MV_TRY(extend_window(chain, &pass, volume, &windows[pass.first], out,
                             mv_chain_needs(chain, pass.end, slab).end, ms));
    }
    return MIVOX_OK;
}

mivox_status mv_chain_run_cpu(const mv_chain *chain, const void *in, void *out, int64_t volume,
                              mv_planes planes, bool reports_progress, double *ms, int64_t *slabs) {
    const mv_layout *input = &chain->stages->in, *output = mv_chain_output(chain);
    const int64_t depth = slab_depth(chain), *size = output->geometry.size;
    window windows[MV_MAX_STEPS + 1];
    windows[0] = (window){(char *)in + mv_plane_offset(input, volume, 0), {0, input->geometry.size[2]}};
    windows[chain->count] =
        (window){(char *)out + mv_plane_offset(output, volume, planes.first), {planes.first, planes.first}};
    mivox_status status = MIVOX_OK;
    for (int i = mv_chain_pass(chain, 0).end; i < chain->count; i = mv_chain_pass(chain, i).end) {
        const mv_planes needed = mv_chain_needs(chain, i, planes);
        const int64_t capacity = mv_min(depth + 2 * mv_chain_halo(chain, i), mv_plane_count(needed));
        windows[i] = (window){mv_alloc((size_t)capacity * mv_plane_bytes(&chain->stages[i].in)),
                              {needed.first, needed.first}};
        if (!windows[i].voxels)
            status = MIVOX_ERROR_MEMORY;
    }
    for (int64_t z = planes.first; z < planes.end && !status; z += depth, ++*slabs) {
        if (reports_progress)
            status = mv_chain_progress(chain, (double)(volume * size[2] + z) / (double)(size[2] * size[3]));
        if (!status)
            status = run_slab(chain, windows, volume, (mv_planes){z, mv_min(z + depth, planes.end)}, ms);
    }
    for (int i = mv_chain_pass(chain, 0).end; i < chain->count; i = mv_chain_pass(chain, i).end)
        mv_free(windows[i].voxels);
    return status;
}
