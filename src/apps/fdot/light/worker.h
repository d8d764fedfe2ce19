/* The CPU or a device behind one set of calls, so that each solver is written once. As on a device, the
 * first failure sticks and later calls do nothing. */
#ifndef MV_FDOT_WORKER_H
#define MV_FDOT_WORKER_H

#include "apps/fdot/arena.h"
#include "apps/fdot/light/cell.h"
#include "core/context.h"
#include "core/simd.h"
#include "device/device.h"

/* Memory of a worker: `host` on the CPU, and `mem` on a device. */
typedef struct mv_store {
    void *host;
    mv_mem *mem;
    size_t bytes;
} mv_store;

typedef struct mv_worker {
    const mivox_context *context;
    mv_device *device; /* NULL for the CPU */
    mivox_status status;
    mv_store *stores; /* all that it holds, oldest first */
    int store_count;
    size_t held_bytes, peak_bytes;
    mv_store scalars, parts;
} mv_worker;

enum { MV_OWN_STORES = 2 }; /* that a worker starts with */

#define MV_PASS_KIND(name, summed) MV_PASS_##name,
typedef enum mv_pass_kind { MV_PASSES(MV_PASS_KIND) MV_PASS_KINDS } mv_pass_kind;

/* passes.inc says what each kind makes of the operands. */
typedef struct mv_pass {
    mv_pass_kind kind;
    i32 first, end;
    mv_store cells, list, a, b, c, d;
    i32 number;
    f32 value;
    i32 row; /* of the scalars, for the passes that give sums */
} mv_pass;

void mv_worker_open(mv_worker *worker, const mivox_context *context, mv_device *device);
void mv_worker_close(mv_worker *worker);
/* The failure so far, without waiting. */
mivox_status mv_worker_status(const mv_worker *worker);

/* Memory that starts as a copy of `content`, or as zeros for NULL. It lasts until the worker is rewound to
 * an earlier store_count. */
mv_store mv_store_new(mv_worker *worker, const void *content, size_t bytes);
void mv_worker_rewind(mv_worker *worker, int store_count);
void mv_store_clear(const mv_worker *worker, mv_store store);
void mv_store_write(const mv_worker *worker, mv_store store, const void *from, size_t bytes);
void mv_store_read(const mv_worker *worker, mv_store store, void *to, size_t bytes);

static inline size_t mv_block_bytes(i64 rows) {
    return (size_t)rows * MV_BLOCK * sizeof(f32);
}

void mv_run_pass(mv_worker *worker, mv_pass pass);

/* out[cell] += the sum over a block of sources s and one of detectors d of
 * weights[tile][d][s] * sources[cell][s] * detectors[cell][d], with the fields squared if asked. */
typedef struct mv_projection_job {
    mv_store out, sources, detectors, weights;
    i32 tile, count;
    bool squared;
} mv_projection_job;

void mv_back_project(mv_worker *worker, mv_projection_job job);

MV_SIMD_DECLARE(void, mv_pass_range, (const mv_pass *pass, f32 *scalars, i32 first, i32 end, f32 *sums));
MV_SIMD_DECLARE(void, mv_back_project_range, (const mv_projection_job *job, i32 first, i32 end));

#endif
