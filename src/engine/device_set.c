#include "engine/device_set.h"

#include <math.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/system.h"
#include "core/text.h"
#include "device/cards.h"
#include "device/stream.h"

/* Loading a GPU's driver, making its context, pinning the staging memory, and closing it all. */
#define START_MS 450.0

enum { REMEMBERED_WARNINGS = 16 };

typedef struct entry {
    mv_device *device;    /* NULL for the CPU, and for one that did not start */
    mivox_status trouble; /* why it did not start */
    bool absent, retired;
    char name[24];
    char message[512]; /* the trouble, or a note on a device that did start */
} entry;

typedef struct mv_device_table {
    mv_named_device named[MV_MAX_DEVICES];
    bool automatic;
    size_t memory_cap;
    int node_rank;
    int process;

    entry entries[MV_MAX_DEVICES];
    int count;
    entry compiler; /* for kernels given as text, where no device runs OpenCL; nameless until needed */
    mv_device *for_streams; /* NULL until needed */
    bool started, starting;
    pthread_t starter;

    double missed_ms; /* what a started GPU would have saved so far */
    uint64_t warnings[REMEMBERED_WARNINGS];
    int warning_count;
} mv_device_table;

static bool opencl_has_gpu(void) {
    int count;
    mv_device_info info;
    return !mv_device_count("opencl", &count) && !mv_device_describe("opencl", 0, &info) && info.is_gpu;
}

/* OpenCL's number for the card, or -1. */
static int opencl_twin(const mv_device_info *card) {
    int count = 0;
    mv_device_info *offered =
        mv_device_count("opencl", &count) ? NULL : calloc((size_t)count, sizeof *offered);
    for (int i = 0; offered && i < count; i++)
        mv_device_describe("opencl", i, &offered[i]);
    const int twin = offered ? mv_find_twin(card, offered, count) : -1;
    free(offered);
    return twin;
}

static mivox_status open_entry(const mv_device_table *table, const char *kind, int index, entry *opened) {
    int count;
    const mivox_status status = mv_device_count(kind, &count);
    opened->absent = status == MIVOX_ERROR_UNSUPPORTED || (!status && index >= count);
    MV_TRY(status);
    if (opened->absent)
        return mv_fail(MIVOX_ERROR_DEVICE, "the last %s device is %s:%d", kind, kind, count - 1);
    mv_device_info info;
    MV_TRY(mv_device_describe(kind, index, &info));
    if (*info.unusable) {
        kind = "opencl";
        index = opencl_twin(&info);
        if (index < 0)
            return mv_fail(MIVOX_ERROR_DEVICE, "%s, and OpenCL does not offer it", info.unusable);
        mv_format(opened->message, sizeof opened->message, "%s runs through OpenCL: %s", info.name,
                  info.unusable);
    }
    return mv_device_open(kind, index, table->memory_cap, &opened->device);
}

/* The processes on one machine take its GPUs in turn. */
static int usual_index(const mv_device_table *table, const char *kind) {
    int count = 0, gpus = 0;
    mv_device_info info;
    if (table->node_rank && !mv_device_count(kind, &count))
        while (gpus < count && !mv_device_describe(kind, gpus, &info) && info.is_gpu)
            gpus++;
    return gpus ? table->node_rank % gpus : 0;
}

static void start_entry(const mv_device_table *table, const char *kind, int index, entry *opened) {
    index = index < 0 ? usual_index(table, kind) : index;
    *opened = (entry){0};
    mv_format(opened->name, sizeof opened->name, "%s:%d", kind, index);
    opened->trouble = open_entry(table, kind, index, opened);
    if (opened->trouble)
        mv_format(opened->message, sizeof opened->message, "%s", mivox_error_message());
}

static void *start_entries(void *shared) {
    mv_device_table *table = shared;
    if (table->automatic) {
        start_entry(table, "cuda", -1, table->entries);
        if (table->entries->absent && opencl_has_gpu())
            start_entry(table, "opencl", -1, table->entries);
        return NULL;
    }
    for (int i = 0; i < table->count; i++)
        if (strcmp(table->named[i].kind, "cpu") != 0)
            start_entry(table, table->named[i].kind, table->named[i].index, &table->entries[i]);
    return NULL;
}

static void close_devices(mv_device_table *table) {
    if (table->process == mv_process_id()) {
        if (table->starting)
            pthread_join(table->starter, NULL);
        for (int i = 0; i < table->count; i++)
            mv_device_close(table->entries[i].device);
        mv_device_close(table->compiler.device);
        mv_device_close(table->for_streams);
    }
    free(table);
}

static mv_device_table *table_of(mivox_context *context) {
    mv_device_table *table = context->devices;
    if (table && table->process == mv_process_id())
        return table;
    if (table)
        close_devices(table);
    context->devices = table = calloc(1, sizeof *table);
    context->close_devices = close_devices;
    if (table) {
        memcpy(table->named, context->named, sizeof table->named);
        table->automatic = context->named_count == 0;
        table->count = (int)mv_max(context->named_count, 1);
        table->memory_cap = context->device_memory;
        table->node_rank = context->team.node_rank;
        table->process = mv_process_id();
    }
    return table;
}

/* A run of short jobs starts the GPU once it would have paid for its start, which is never worse than
 * twice the best choice in hindsight. A batch's further jobs are taken to be like this one. */
static bool worth_starting(const mivox_context *context, mv_estimate estimate) {
    const double saved_ms = (estimate.cpu_ms - estimate.gpu_ms) * (double)(1 + context->jobs_to_follow);
    return !context->devices->automatic || context->devices->missed_ms + saved_ms > START_MS;
}

void mv_start_devices_early(mivox_context *context, mv_estimate estimate) {
    mv_device_table *table = table_of(context);
    if (table && !table->started && !table->starting && worth_starting(context, estimate))
        table->starting = mv_thread_start(&table->starter, MV_DRIVER_STACK, start_entries, table);
}

static void finish_starting(mv_device_table *table) {
    if (table->starting)
        pthread_join(table->starter, NULL);
    else if (!table->started)
        start_entries(table);
    table->starting = false;
    table->started = true;
}

/* A cohort's thousand files should not repeat one warning a thousand times. */
static void warn_once(mivox_context *context, const char *message) {
    mv_device_table *table = context->devices;
    const uint64_t hash = mv_hash_text(MV_HASH_START, message);
    for (int i = 0; table && i < REMEMBERED_WARNINGS; i++)
        if (table->warnings[i] == hash)
            return;
    if (table)
        table->warnings[table->warning_count++ % REMEMBERED_WARNINGS] = hash;
    mv_warn(context, "%s", message);
}

static mivox_status add_if_working(mivox_context *context, const entry *candidate, mv_device_set *devices) {
    if (candidate->absent && context->devices->automatic)
        return MIVOX_OK;
    if (candidate->absent)
        return mv_fail(MIVOX_ERROR_DEVICE, "there is no device %s: %s; mivox devices lists them",
                       candidate->name, candidate->message);
    if (candidate->trouble) {
        mv_set_message("%s did not start: %s", candidate->name, candidate->message);
        if (context->strict)
            return MIVOX_ERROR_DEVICE;
        mv_set_message("%s; going on %s", mivox_error_message(),
                       context->devices->count > 1 ? "without it" : "on the CPU");
        warn_once(context, mivox_error_message());
        return MIVOX_OK;
    }
    if (*candidate->message)
        warn_once(context, candidate->message);
    if (candidate->retired && context->strict)
        return mv_fail(MIVOX_ERROR_DEVICE, "%s has failed for good", candidate->name);
    if (!candidate->retired)
        devices->items[devices->count++] = candidate->device;
    return MIVOX_OK;
}

mivox_status mv_choose_devices(mivox_context *context, mv_estimate estimate, mv_device_set *devices) {
    mv_device_table *table = table_of(context);
    if (!table)
        return mv_fail_memory();
    *devices = (mv_device_set){.count = 1};
    const bool under_way = table->started || table->starting;
    const bool wanted = under_way ? estimate.gpu_ms < estimate.cpu_ms : worth_starting(context, estimate);
    if (table->automatic) {
        mv_format(devices->reason, sizeof devices->reason,
                  "auto: about %.3g ms on the CPU, and %.3g ms on a GPU%s", estimate.cpu_ms,
                  estimate.gpu_ms + (under_way ? 0 : START_MS), under_way ? "" : " with its start");
        if (!wanted) {
            table->missed_ms += estimate.cpu_ms > estimate.gpu_ms ? estimate.cpu_ms - estimate.gpu_ms : 0;
            return MIVOX_OK;
        }
    } else {
        mv_format(devices->reason, sizeof devices->reason, "named by the user");
    }
    finish_starting(table);
    devices->count = 0;
    for (int i = 0; i < table->count; i++)
        MV_TRY(add_if_working(context, &table->entries[i], devices));
    if (devices->count == 0) {
        devices->count = 1;
        mv_format(devices->reason, sizeof devices->reason, "%sthere is no working GPU",
                  table->automatic ? "auto: " : "");
    }
    return MIVOX_OK;
}

mivox_status mv_enter_stream(mivox_context *context, void *stream, mv_device **device) {
    mv_device_table *table = table_of(context);
    if (!table)
        return mv_fail_memory();
    if (!table->for_streams) {
        mv_device_set devices;
        MV_TRY(mv_choose_devices(context, (mv_estimate){.cpu_ms = INFINITY}, &devices));
        MV_TRY(mv_check_is_cuda(devices.items[0]));
        MV_TRY(mv_stream_device_open(devices.items[0], table->memory_cap, &table->for_streams));
    }
    *device = table->for_streams;
    return mv_stream_enter(*device, context, stream);
}

static const entry *start_compiler(mv_device_table *table, const mv_device *card) {
    if (!*table->compiler.name) {
        const int twin = card ? opencl_twin(mv_device_about(card)) : -1;
        start_entry(table, "opencl", (int)mv_max(twin, 0), &table->compiler);
    }
    return &table->compiler;
}

mv_device *mv_first_device(const mv_device_set *devices) {
    for (int i = 0; i < devices->count; i++)
        if (devices->items[i])
            return devices->items[i];
    return NULL;
}

mivox_status mv_opencl_stand_in(mivox_context *context, const mv_device *card, const char *work, bool cpu_can,
                                mv_device **device) {
    const bool cpu_was_named = !card && context->named_count;
    if (cpu_was_named && context->strict)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "cpu cannot run %s: it needs an OpenCL device", work);
    if (!table_of(context))
        return mv_fail_memory();
    const entry *compiler = start_compiler(context->devices, card);
    *device = compiler->device;
    if (compiler->trouble)
        mv_set_message("%s needs an OpenCL device, such as PoCL's on the CPU: %s", work, compiler->message);
    else
        mv_set_message("%s runs on %s, as only OpenCL can compile it", work, compiler->name);
    if (compiler->trouble && (context->strict || !cpu_can))
        return MIVOX_ERROR_DEVICE;
    if (compiler->trouble || cpu_was_named)
        warn_once(context, mivox_error_message());
    return MIVOX_OK;
}

static bool may_pass_on_the_cpu(mivox_status status) {
    return status == MIVOX_ERROR_DEVICE || status == MIVOX_ERROR_MEMORY || status == MIVOX_ERROR_UNSUPPORTED;
}

mivox_status mv_device_failed(mivox_context *context, mv_device *device, mivox_status status,
                              const char *work) {
    if (!may_pass_on_the_cpu(status))
        return status;
    char message[MV_MESSAGE_SIZE];
    mv_format(message, sizeof message, "%s cannot run %s: %s", mv_device_name(device), work,
              mivox_error_message());
    mv_device_lock(device, context->threads);
    mv_device_finish(device);
    const bool fails_again = mv_device_finish(device) != MIVOX_OK;
    mv_device_unlock(device);
    for (int i = 0; context->devices && i < context->devices->count; i++)
        if (fails_again && context->devices->entries[i].device == device)
            context->devices->entries[i].retired = true;
    return mv_fail(status, "%s", message);
}

mivox_status mv_fall_back(mivox_context *context, mv_device *device, mivox_status status, const char *work) {
    mv_device_failed(context, device, status, work);
    if (context->strict || !may_pass_on_the_cpu(status))
        return status;
    mv_set_message("%s; going on on the CPU", mivox_error_message());
    warn_once(context, mivox_error_message());
    return MIVOX_OK;
}

const char *mv_device_name(const mv_device *device) {
    return device ? mv_device_about(device)->name : "cpu";
}
