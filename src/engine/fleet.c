#include "engine/fleet.h"

#include <stdlib.h>

#include "core/hash.h"
#include "core/system.h"
#include "core/text.h"

/* Loading a GPU's driver, making its context, pinning the staging memory, and closing it all. */
#define START_MS 450.0

enum { REMEMBERED_WARNINGS = 16 };

typedef struct member {
    mv_device *device;    /* NULL for the CPU, and for one that did not start */
    mivox_status trouble; /* why it did not start */
    bool absent, retired;
    char name[24];
    char message[512]; /* the trouble, or a note on a device that did start */
} member;

typedef struct mv_fleet {
    mv_device_name named[MV_MAX_DEVICES];
    bool automatic;
    size_t memory_cap;
    int node_rank;
    int process;

    member members[MV_MAX_DEVICES];
    int count;
    member compiler; /* for kernels given as text, where no member runs OpenCL; nameless until needed */
    bool started, starting;
    pthread_t starter;

    double missed_ms; /* what a started GPU would have saved so far */
    uint64_t warnings[REMEMBERED_WARNINGS];
    int warning_count;
} mv_fleet;

static bool opencl_has_gpu(void) {
    int count;
    mv_device_info info;
    return !mv_device_count("opencl", &count) && !mv_device_describe("opencl", 0, &info) && info.is_gpu;
}

/* OpenCL's number for the card of this model, or -1. With several alike, the one at the same index. */
static int opencl_twin(const mv_device_info *card, int index) {
    int count = 0, twin = -1;
    mv_device_info info;
    if (mv_device_count("opencl", &count))
        return -1;
    for (int i = 0; i < count; i++)
        if (!mv_device_describe("opencl", i, &info) && strcmp(info.model, card->model) == 0 &&
            (twin < 0 || i == index))
            twin = i;
    return twin;
}

static mivox_status open_member(const mv_fleet *fleet, const char *kind, int index, member *joining) {
    int count;
    const mivox_status status = mv_device_count(kind, &count);
    joining->absent = status == MIVOX_ERROR_UNSUPPORTED || (!status && index >= count);
    MV_TRY(status);
    if (joining->absent)
        return mv_fail(MIVOX_ERROR_DEVICE, "the last %s device is %s:%d", kind, kind, count - 1);
    mv_device_info info;
    MV_TRY(mv_device_describe(kind, index, &info));
    if (*info.unusable) {
        kind = "opencl";
        index = opencl_twin(&info, index);
        if (index < 0)
            return mv_fail(MIVOX_ERROR_DEVICE, "%s, and OpenCL does not offer it", info.unusable);
        mv_format(joining->message, sizeof joining->message, "%s runs through OpenCL: %s", info.name,
                  info.unusable);
    }
    return mv_device_open(kind, index, fleet->memory_cap, &joining->device);
}

/* The processes on one machine take its GPUs in turn. */
static int usual_index(const mv_fleet *fleet, const char *kind) {
    int count = 0, gpus = 0;
    mv_device_info info;
    if (fleet->node_rank && !mv_device_count(kind, &count))
        while (gpus < count && !mv_device_describe(kind, gpus, &info) && info.is_gpu)
            gpus++;
    return gpus ? fleet->node_rank % gpus : 0;
}

static void start_member(const mv_fleet *fleet, const char *kind, int index, member *joining) {
    index = index < 0 ? usual_index(fleet, kind) : index;
    *joining = (member){0};
    mv_format(joining->name, sizeof joining->name, "%s:%d", kind, index);
    joining->trouble = open_member(fleet, kind, index, joining);
    if (joining->trouble)
        mv_format(joining->message, sizeof joining->message, "%s", mivox_error_message());
}

static void *start_members(void *shared) {
    mv_fleet *fleet = shared;
    if (fleet->automatic) {
        start_member(fleet, "cuda", -1, fleet->members);
        if (fleet->members->absent && opencl_has_gpu())
            start_member(fleet, "opencl", -1, fleet->members);
        return NULL;
    }
    for (int i = 0; i < fleet->count; i++)
        if (strcmp(fleet->named[i].kind, "cpu") != 0)
            start_member(fleet, fleet->named[i].kind, fleet->named[i].index, &fleet->members[i]);
    return NULL;
}

static void drop_fleet(mv_fleet *fleet) {
    if (fleet->process == mv_process_id()) {
        if (fleet->starting)
            pthread_join(fleet->starter, NULL);
        for (int i = 0; i < fleet->count; i++)
            mv_device_close(fleet->members[i].device);
        mv_device_close(fleet->compiler.device);
    }
    free(fleet);
}

static mv_fleet *fleet_of(mivox_context *context) {
    mv_fleet *fleet = context->fleet;
    if (fleet && fleet->process == mv_process_id())
        return fleet;
    if (fleet)
        drop_fleet(fleet);
    context->fleet = fleet = calloc(1, sizeof *fleet);
    context->drop_fleet = drop_fleet;
    if (fleet) {
        memcpy(fleet->named, context->named, sizeof fleet->named);
        fleet->automatic = context->named_count == 0;
        fleet->count = (int)mv_max(context->named_count, 1);
        fleet->memory_cap = context->device_memory;
        fleet->node_rank = context->team.node_rank;
        fleet->process = mv_process_id();
    }
    return fleet;
}

/* A run of short jobs starts the GPU once it would have paid for its start, which is never worse than
 * twice the best choice in hindsight. */
static bool worth_starting(const mv_fleet *fleet, mv_estimate estimate) {
    return !fleet->automatic || fleet->missed_ms + estimate.cpu_ms - estimate.gpu_ms > START_MS;
}

void mv_start_crew_early(mivox_context *context, mv_estimate estimate) {
    mv_fleet *fleet = fleet_of(context);
    if (fleet && !fleet->started && !fleet->starting && worth_starting(fleet, estimate))
        fleet->starting = pthread_create(&fleet->starter, NULL, start_members, fleet) == 0;
}

static void finish_starting(mv_fleet *fleet) {
    if (fleet->starting)
        pthread_join(fleet->starter, NULL);
    else if (!fleet->started)
        start_members(fleet);
    fleet->starting = false;
    fleet->started = true;
}

/* A cohort's thousand files should not repeat one warning a thousand times. */
static void warn_once(mivox_context *context, const char *message) {
    mv_fleet *fleet = context->fleet;
    const uint64_t hash = mv_hash_text(MV_HASH_START, message);
    for (int i = 0; fleet && i < REMEMBERED_WARNINGS; i++)
        if (fleet->warnings[i] == hash)
            return;
    if (fleet)
        fleet->warnings[fleet->warning_count++ % REMEMBERED_WARNINGS] = hash;
    mv_warn(context, "%s", message);
}

static mivox_status enlist(mivox_context *context, const member *candidate, mv_crew *crew) {
    if (candidate->absent && context->fleet->automatic)
        return MIVOX_OK;
    if (candidate->absent)
        return mv_fail(MIVOX_ERROR_DEVICE, "there is no device %s: %s; mivox devices lists them",
                       candidate->name, candidate->message);
    if (candidate->trouble) {
        mv_set_message("%s did not start: %s", candidate->name, candidate->message);
        if (context->strict)
            return MIVOX_ERROR_DEVICE;
        mv_set_message("%s; going on %s", mivox_error_message(),
                       context->fleet->count > 1 ? "without it" : "on the CPU");
        warn_once(context, mivox_error_message());
        return MIVOX_OK;
    }
    if (*candidate->message)
        warn_once(context, candidate->message);
    if (candidate->retired && context->strict)
        return mv_fail(MIVOX_ERROR_DEVICE, "%s has failed for good", candidate->name);
    if (!candidate->retired)
        crew->members[crew->count++] = candidate->device;
    return MIVOX_OK;
}

mivox_status mv_choose_crew(mivox_context *context, mv_estimate estimate, mv_crew *crew) {
    mv_fleet *fleet = fleet_of(context);
    if (!fleet)
        return mv_fail_memory();
    *crew = (mv_crew){.count = 1};
    const bool under_way = fleet->started || fleet->starting;
    const bool wanted = under_way ? estimate.gpu_ms < estimate.cpu_ms : worth_starting(fleet, estimate);
    if (fleet->automatic) {
        mv_format(crew->reason, sizeof crew->reason, "auto: about %.3g ms on the CPU, and %.3g ms on a GPU%s",
                  estimate.cpu_ms, estimate.gpu_ms + (under_way ? 0 : START_MS),
                  under_way ? "" : " with its start");
        if (!wanted) {
            fleet->missed_ms += estimate.cpu_ms > estimate.gpu_ms ? estimate.cpu_ms - estimate.gpu_ms : 0;
            return MIVOX_OK;
        }
    } else {
        mv_format(crew->reason, sizeof crew->reason, "named by the user");
    }
    finish_starting(fleet);
    crew->count = 0;
    for (int i = 0; i < fleet->count; i++)
        MV_TRY(enlist(context, &fleet->members[i], crew));
    if (crew->count == 0) {
        crew->count = 1;
        mv_format(crew->reason, sizeof crew->reason, "%sthere is no working GPU",
                  fleet->automatic ? "auto: " : "");
    }
    return MIVOX_OK;
}

static const member *start_compiler(mv_fleet *fleet, const mv_device *card) {
    if (!*fleet->compiler.name) {
        const mv_device_info *info = card ? mv_device_about(card) : NULL;
        const int twin = info ? opencl_twin(info, (int)strtol(strchr(info->name, ':') + 1, NULL, 10)) : -1;
        start_member(fleet, "opencl", (int)mv_max(twin, 0), &fleet->compiler);
    }
    return &fleet->compiler;
}

mv_device *mv_first_device(const mv_crew *crew) {
    for (int i = 0; i < crew->count; i++)
        if (crew->members[i])
            return crew->members[i];
    return NULL;
}

mivox_status mv_opencl_stand_in(mivox_context *context, const mv_device *card, const char *work, bool cpu_can,
                                mv_device **device) {
    const bool cpu_was_named = !card && context->named_count;
    if (cpu_was_named && context->strict)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "cpu cannot run %s: it needs an OpenCL device", work);
    if (!fleet_of(context))
        return mv_fail_memory();
    const member *compiler = start_compiler(context->fleet, card);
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
    mv_format(message, sizeof message, "%s cannot run %s: %s", mv_member_name(device), work,
              mivox_error_message());
    mv_device_lock(device, context->threads);
    mv_device_finish(device);
    const bool fails_again = mv_device_finish(device) != MIVOX_OK;
    mv_device_unlock(device);
    for (int i = 0; context->fleet && i < context->fleet->count; i++)
        if (fails_again && context->fleet->members[i].device == device)
            context->fleet->members[i].retired = true;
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

const char *mv_member_name(const mv_device *device) {
    return device ? mv_device_about(device)->name : "cpu";
}
