/* Loads kernels on first use, and launches them. */
#include <stdlib.h>
#include <string.h>

#include "core/parallel.h"
#include "core/text.h"
#include "device/internal.h"

enum { NAME_SIZE = 96, VARIANT_SIZE = 160 };

typedef struct mv_loaded_kernel {
    void *handle;
    char name[NAME_SIZE], variant[VARIANT_SIZE];
    struct mv_loaded_kernel *next;
} mv_loaded_kernel;

typedef struct mv_program {
    void *handle;
    char file[NAME_SIZE], variant[VARIANT_SIZE];
    mv_loaded_kernel *kernels;
    struct mv_program *next;
} mv_program;

int mv_variant_number(const char *variant, const char *setting) {
    return (int)strtol(strstr(variant, setting) + strlen(setting), NULL, 10);
}

/* OpenCL could build any variant, but is held to the list so that it tests what CUDA has. */
static mivox_status find_variant(const mv_kernel_file *file, const char *variant, int *index) {
    *index = 0;
    while (file->variants && file->variants[*index] && strcmp(file->variants[*index], variant) != 0)
        ++*index;
    if (file->variants && !file->variants[*index])
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s has no variant '%s'", file->name, variant);
    return MIVOX_OK;
}

static mivox_status get_program(mv_device *device, const mv_kernel_file *file, const char *variant,
                                mv_program **found) {
    if (!device->driver->program_per_variant)
        variant = "";
    for (*found = device->programs; *found; *found = (*found)->next)
        if (strcmp((*found)->file, file->name) == 0 && strcmp((*found)->variant, variant) == 0)
            return MIVOX_OK;
    mv_program *program = calloc(1, sizeof *program);
    if (!program)
        return mv_fail_memory();
    const mivox_status status = device->driver->load_program(device->link, file, variant, &program->handle);
    if (status) {
        free(program);
        return status;
    }
    mv_format(program->file, sizeof program->file, "%s", file->name);
    mv_format(program->variant, sizeof program->variant, "%s", variant);
    program->next = device->programs;
    *found = device->programs = program;
    return MIVOX_OK;
}

static mv_loaded_kernel *loaded_kernel(const mv_device *device, const mv_kernel_file *file, const char *name,
                                       const char *variant) {
    for (const mv_program *program = device->programs; program; program = program->next)
        if (strcmp(program->file, file->name) == 0)
            for (mv_loaded_kernel *kernel = program->kernels; kernel; kernel = kernel->next)
                if (strcmp(kernel->name, name) == 0 && strcmp(kernel->variant, variant) == 0)
                    return kernel;
    return NULL;
}

static mivox_status load_kernel(mv_device *device, const mv_kernel_file *file, const char *name,
                                const char *variant, mv_loaded_kernel **found) {
    int variant_index;
    mv_program *program;
    MV_TRY(find_variant(file, variant, &variant_index));
    if (!device->info.has_f64 && strstr(variant, "f64"))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the device has no 64-bit floating point");
    MV_TRY(get_program(device, file, variant, &program));
    mv_loaded_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return mv_fail_memory();
    const mivox_status status =
        device->driver->load_kernel(device->link, program->handle, name, variant_index, &kernel->handle);
    if (status) {
        free(kernel);
        return mv_fail_within(status, "kernel %s", name);
    }
    mv_format(kernel->name, sizeof kernel->name, "%s", name);
    mv_format(kernel->variant, sizeof kernel->variant, "%s", variant);
    kernel->next = program->kernels;
    *found = program->kernels = kernel;
    return MIVOX_OK;
}

static mivox_status find_plain_kernel(const mv_kernel_file *file, const char *name, const char *variant,
                                      mv_cpu_kernel_fn *found) {
    int index;
    MV_TRY(find_variant(file, variant, &index));
    *found = file->find_plain_kernel ? file->find_plain_kernel(index, name) : NULL;
    return *found ? MIVOX_OK
                  : mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s has no plain kernel %s", file->name, name);
}

mv_kernel mv_kernel_get(mv_scope *scope, const mv_kernel_file *file, const char *name, const char *variant,
                        ...) {
    char spelled[VARIANT_SIZE] = "";
    if (variant) {
        va_list arguments;
        va_start(arguments, variant);
        mv_vformat(spelled, sizeof spelled, variant, arguments);
        va_end(arguments);
    }
    mv_kernel kernel = {.scope = scope};
    if (mv_scope_status(scope))
        return kernel;
    if (!scope->device)
        mv_scope_note(scope, find_plain_kernel(file, name, spelled, &kernel.on_cpu));
    else if (!(kernel.on_device = loaded_kernel(scope->device, file, name, spelled)))
        mv_scope_note(scope, load_kernel(scope->device, file, name, spelled, &kernel.on_device));
    return kernel;
}

static mivox_status launch_on_device(mv_device *device, const mv_loaded_kernel *kernel, const mv_grid *grid,
                                     const mv_arg *args, int count) {
    static void *const no_memory = NULL;
    if (grid->groups[0] > INT32_MAX || grid->groups[1] > 65535 || grid->groups[2] > 65535)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "an axis is too long for the device's grid");
    device->lost |= mv_fault_due(device, MV_FAULT_LOST);
    if (mv_fault_due(device, MV_FAULT_LAUNCH))
        return mv_fail(MIVOX_ERROR_DEVICE, "MIVOX_FAULT failed a launch");
    if (device->lost || grid->groups[0] * grid->groups[1] * grid->groups[2] == 0)
        return MIVOX_OK;
    const void *values[MV_MAX_ARGS];
    size_t sizes[MV_MAX_ARGS];
    for (int i = 0; i < count; i++) {
        if (!args[i].value && args[i].array.mem)
            mv_mem_use(args[i].array.mem);
        values[i] = args[i].value       ? args[i].value
                    : args[i].array.mem ? &args[i].array.mem->handle
                                        : &no_memory;
        sizes[i] = args[i].value ? args[i].size : sizeof no_memory;
    }
    MV_TRY(mv_device_status(device));
    const mivox_status status =
        device->driver->launch(device->link, kernel->handle, grid, values, sizes, count);
    return status ? mv_fail_within(status, "kernel %s", kernel->name) : MIVOX_OK;
}

typedef struct cpu_launch {
    mv_cpu_kernel_fn run;
    const mv_grid *grid;
    int64_t groups, grain;
    const void *values[MV_MAX_ARGS];
} cpu_launch;

static mivox_status run_groups(void *shared, int64_t item, int worker) {
    (void)worker;
    const cpu_launch *launch = shared;
    launch->run(launch->values, launch->grid, item * launch->grain,
                mv_min((item + 1) * launch->grain, launch->groups));
    return MIVOX_OK;
}

static mivox_status launch_on_cpu(const mivox_context *context, mv_cpu_kernel_fn run, const mv_grid *grid,
                                  const mv_arg *args, int count) {
    enum { TURNS_A_THREAD = 8, MOST_GROUPS_A_TURN = 128 };
    cpu_launch launch = {
        .run = run, .grid = grid, .groups = grid->groups[0] * grid->groups[1] * grid->groups[2]};
    launch.grain =
        mv_clamp(launch.groups / (TURNS_A_THREAD * (int64_t)context->threads), 1, MOST_GROUPS_A_TURN);
    for (int i = 0; i < count; i++)
        launch.values[i] = args[i].value ? args[i].value : &args[i].array.host;
    return mv_parallel(context, mv_ceil_div(launch.groups, launch.grain), run_groups, &launch);
}

void mv_launch_list(mv_kernel kernel, mv_grid grid, const mv_arg *args, int count) {
    mv_scope *scope = kernel.scope;
    if (mv_scope_status(scope))
        return;
    mv_scope_note(scope,
                  count > MV_MAX_ARGS ? mv_fail(MIVOX_ERROR_ARGUMENT, "a kernel has too many arguments")
                  : scope->device     ? launch_on_device(scope->device, kernel.on_device, &grid, args, count)
                                      : launch_on_cpu(scope->context, kernel.on_cpu, &grid, args, count));
}

void mv_programs_destroy(mv_device *device) {
    for (mv_program *program; (program = device->programs);) {
        for (mv_loaded_kernel *kernel; (kernel = program->kernels);) {
            if (device->driver->unload_kernel)
                device->driver->unload_kernel(kernel->handle);
            program->kernels = kernel->next;
            free(kernel);
        }
        device->driver->unload_program(device->link, program->handle);
        device->programs = program->next;
        free(program);
    }
}
