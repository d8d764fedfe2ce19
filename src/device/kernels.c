/* Loads kernels on first use, and launches them. */
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "device/internal.h"

enum { NAME_SIZE = 96, VARIANT_SIZE = 160 };

struct mv_kernel {
    mv_device *device;
    void *handle;
    char name[NAME_SIZE], variant[VARIANT_SIZE];
    mv_kernel *next;
};

typedef struct mv_program {
    void *handle;
    char file[NAME_SIZE], variant[VARIANT_SIZE];
    mv_kernel *kernels;
    struct mv_program *next;
} mv_program;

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
    if (!device->backend->program_per_variant)
        variant = "";
    for (*found = device->programs; *found; *found = (*found)->next)
        if (strcmp((*found)->file, file->name) == 0 && strcmp((*found)->variant, variant) == 0)
            return MIVOX_OK;
    mv_program *program = calloc(1, sizeof *program);
    if (!program)
        return mv_fail_memory();
    const mivox_status status = device->backend->load_program(device->link, file, variant, &program->handle);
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

static mv_kernel *loaded_kernel(const mv_device *device, const mv_kernel_file *file, const char *name,
                                const char *variant) {
    for (const mv_program *program = device->programs; program; program = program->next)
        if (strcmp(program->file, file->name) == 0)
            for (mv_kernel *kernel = program->kernels; kernel; kernel = kernel->next)
                if (strcmp(kernel->name, name) == 0 && strcmp(kernel->variant, variant) == 0)
                    return kernel;
    return NULL;
}

static mivox_status load_kernel(mv_device *device, const mv_kernel_file *file, const char *name,
                                const char *variant, mv_kernel **found) {
    int variant_index;
    mv_program *program;
    MV_TRY(find_variant(file, variant, &variant_index));
    if (!device->info.has_f64 && strstr(variant, "f64"))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the device has no 64-bit floating point");
    MV_TRY(get_program(device, file, variant, &program));
    mv_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return mv_fail_memory();
    const mivox_status status =
        device->backend->load_kernel(device->link, program->handle, name, variant_index, &kernel->handle);
    if (status) {
        free(kernel);
        return mv_fail_within(status, "kernel %s", name);
    }
    kernel->device = device;
    mv_format(kernel->name, sizeof kernel->name, "%s", name);
    mv_format(kernel->variant, sizeof kernel->variant, "%s", variant);
    kernel->next = program->kernels;
    *found = program->kernels = kernel;
    return MIVOX_OK;
}

mv_kernel *mv_kernel_get(mv_device *device, const mv_kernel_file *file, const char *name, const char *variant,
                         ...) {
    char spelled[VARIANT_SIZE] = "";
    if (variant) {
        va_list arguments;
        va_start(arguments, variant);
        mv_vformat(spelled, sizeof spelled, variant, arguments);
        va_end(arguments);
    }
    if (device->failure)
        return NULL;
    mv_kernel *kernel = loaded_kernel(device, file, name, spelled);
    if (!kernel)
        mv_device_note(device, load_kernel(device, file, name, spelled, &kernel));
    return kernel;
}

static mivox_status launch(mv_kernel *kernel, const mv_grid *grid, const mv_arg *args, int count) {
    static void *const no_memory = NULL;
    mv_device *device = kernel->device;
    if (grid->groups[0] > INT32_MAX || grid->groups[1] > 65535 || grid->groups[2] > 65535 ||
        count > MV_MAX_ARGS)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "an axis is too long for the device's grid");
    device->lost |= mv_fault_due(device, MV_FAULT_LOST);
    if (mv_fault_due(device, MV_FAULT_LAUNCH))
        return mv_fail(MIVOX_ERROR_DEVICE, "MIVOX_FAULT failed a launch");
    if (device->lost || grid->groups[0] * grid->groups[1] * grid->groups[2] == 0)
        return MIVOX_OK;
    const void *values[MV_MAX_ARGS];
    size_t sizes[MV_MAX_ARGS];
    for (int i = 0; i < count; i++) {
        values[i] = args[i].value ? args[i].value : args[i].mem ? &args[i].mem->handle : &no_memory;
        sizes[i] = args[i].value ? args[i].size : sizeof no_memory;
    }
    const mivox_status status =
        device->backend->launch(device->link, kernel->handle, grid, values, sizes, count);
    return status ? mv_fail_within(status, "kernel %s", kernel->name) : MIVOX_OK;
}

void mv_launch_list(mv_kernel *kernel, mv_grid grid, const mv_arg *args, int count) {
    if (kernel && !kernel->device->failure)
        mv_device_note(kernel->device, launch(kernel, &grid, args, count));
}

void mv_programs_destroy(mv_device *device) {
    for (mv_program *program; (program = device->programs);) {
        for (mv_kernel *kernel; (kernel = program->kernels);) {
            if (device->backend->unload_kernel)
                device->backend->unload_kernel(kernel->handle);
            program->kernels = kernel->next;
            free(kernel);
        }
        device->backend->unload_program(device->link, program->handle);
        device->programs = program->next;
        free(program);
    }
}
