#include "core/context.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/params.h"
#include "core/system.h"
#include "core/text.h"

static int all_threads(void) {
    return (int)mv_min(mv_core_count(), MV_MAX_THREADS);
}

mivox_status mivox_context_create(mivox_context **context) {
    MV_REQUIRE(context);
    *context = calloc(1, sizeof **context);
    if (!*context)
        return mv_fail_memory();
    (*context)->threads = all_threads();
    (*context)->team = (mivox_team){.size = 1, .node_size = 1};
    pthread_mutex_init(&(*context)->callback_lock, NULL);
    return MIVOX_OK;
}

mivox_status mv_context_create_child(const mivox_context *parent, mivox_context **child) {
    MV_TRY(mivox_context_create(child));
    (*child)->threads = parent->threads;
    (*child)->parent = parent;
    return MIVOX_OK;
}

void mv_context_hand_over_devices(mivox_context *from, mivox_context *to) {
    memcpy(to->named, from->named, sizeof to->named);
    to->named_count = from->named_count;
    to->strict = from->strict;
    to->device_memory = from->device_memory;
    to->team.node_rank = from->team.node_rank;
    to->devices = from->devices;
    to->close_devices = from->close_devices;
    from->devices = NULL;
}

static void drop_devices(mivox_context *context) {
    if (context->devices)
        context->close_devices(context->devices);
    context->devices = NULL;
}

void mivox_context_destroy(mivox_context *context) {
    if (!context)
        return;
    drop_devices(context);
    pthread_mutex_destroy(&context->callback_lock);
    free(context);
}

static bool parse_device_name(const char *text, size_t length, mv_named_device *name) {
    static const char *const kinds[] = {"cpu", "cuda", "opencl"};
    char entry[24] = "";
    if (length >= sizeof entry)
        return false;
    memcpy(entry, text, length);
    char *index = strchr(entry, ':');
    if (index)
        *index++ = '\0';
    if (index && (!*index || strlen(index) > 4 || index[strspn(index, "0123456789")]))
        return false;
    for (size_t i = 0; i < MV_COUNT(kinds); i++)
        if (mv_same_text(entry, kinds[i]) && !(index && i == 0)) {
            mv_format(name->kind, sizeof name->kind, "%s", kinds[i]);
            name->index = index ? (int)strtol(index, NULL, 10) : -1;
            return true;
        }
    return false;
}

static mivox_status set_devices(mivox_context *context, const char *list) {
    mv_named_device named[MV_MAX_DEVICES] = {0};
    int count = 0;
    for (const char *entry = mv_same_text(list, "auto") ? NULL : list; entry; count++) {
        const size_t length = strcspn(entry, ",");
        if (count == MV_MAX_DEVICES)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "at most %d devices can share the work", MV_MAX_DEVICES);
        if (!parse_device_name(entry, length, &named[count]))
            return mv_fail(MIVOX_ERROR_ARGUMENT,
                           "unknown device '%.*s': use auto, cpu, cuda[:N], opencl[:N] or a list of the "
                           "last three",
                           (int)length, entry);
        entry = entry[length] ? entry + length + 1 : NULL;
    }
    drop_devices(context);
    memcpy(context->named, named, sizeof named);
    context->named_count = count;
    return MIVOX_OK;
}

mivox_status mivox_context_set(mivox_context *context, const char *name, const char *value) {
    enum { DEVICE, THREADS, DEVICE_MEMORY, STRICT };
    static const mv_param settings[] = {
        [DEVICE] = {.name = "device", .kind = MV_PARAM_TEXT},
        [THREADS] = {.name = "threads", .kind = MV_PARAM_INTEGER, .high = MV_MAX_THREADS},
        [DEVICE_MEMORY] = {.name = "device-memory", .kind = MV_PARAM_BYTES},
        [STRICT] = {.name = "strict", .kind = MV_PARAM_FLAG},
        {0},
    };
    MV_REQUIRE(context);
    MV_REQUIRE(name);
    MV_REQUIRE(value);
    int setting;
    mv_value parsed;
    MV_TRY(mv_param_find(settings, name, &setting));
    MV_TRY(mv_param_parse(&settings[setting], value, &parsed));
    switch (setting) {
    case DEVICE:
        return set_devices(context, value);
    case THREADS:
        context->threads = parsed.integer ? (int)parsed.integer : all_threads();
        break;
    case DEVICE_MEMORY:
        drop_devices(context);
        context->device_memory = (size_t)parsed.integer;
        break;
    default:
        context->strict = parsed.integer;
    }
    return MIVOX_OK;
}

mivox_status mivox_context_join(mivox_context *context, const mivox_team *team) {
    MV_REQUIRE(context);
    MV_REQUIRE(team);
    if (team->struct_size < sizeof *team || !team->take_ticket || !team->sum || team->rank < 0 ||
        team->rank >= team->size || team->node_rank < 0 || team->node_rank >= team->node_size)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "a team needs its struct_size, both functions, and ranks below its sizes");
    drop_devices(context);
    context->team = *team;
    context->tickets_taken = 0;
    context->threads = (int)mv_clamp(mv_machine_cores() / team->node_size, 1, context->threads);
    return MIVOX_OK;
}

void mv_team_sum(const mivox_context *context, double *values, size_t count) {
    if (context->team.size > 1)
        context->team.sum(context->team.user, values, count);
}

mivox_status mv_team_agree(const mivox_context *context, mivox_status status) {
    double failures = status != MIVOX_OK;
    mv_team_sum(context, &failures, 1);
    if (failures > 0 && !status)
        return mv_fail(MIVOX_ERROR_DEVICE, "%.0f of the %d processes failed", failures, context->team.size);
    return status;
}

void mivox_context_on_warning(mivox_context *context, mivox_warning_fn callback, void *user) {
    if (!context)
        return;
    context->on_warning = callback;
    context->warning_user = user;
}

void mivox_context_on_progress(mivox_context *context, mivox_progress_fn callback, void *user) {
    if (!context)
        return;
    context->on_progress = callback;
    context->progress_user = user;
}

void mivox_context_cancel(mivox_context *context) {
    if (context)
        atomic_store(&context->cancelled, true);
}

void mivox_context_resume(mivox_context *context) {
    if (context)
        atomic_store(&context->cancelled, false);
}

void mv_warn(mivox_context *context, const char *format, ...) {
    if (!context->on_warning)
        return;
    char message[MV_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    mv_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&context->callback_lock);
    context->on_warning(context->warning_user, message);
    pthread_mutex_unlock(&context->callback_lock);
}

mivox_status mv_progress(mivox_context *context, const char *task, double fraction) {
    int stop = 0;
    if (context->on_progress) {
        pthread_mutex_lock(&context->callback_lock);
        stop = context->on_progress(context->progress_user, task, fraction);
        pthread_mutex_unlock(&context->callback_lock);
    }
    return stop ? mv_fail(MIVOX_CANCELLED, "cancelled") : mv_check_cancelled(context);
}

mivox_status mv_check_cancelled(const mivox_context *context) {
    for (; context; context = context->parent)
        if (atomic_load(&context->cancelled))
            return mv_fail(MIVOX_CANCELLED, "cancelled");
    return MIVOX_OK;
}
