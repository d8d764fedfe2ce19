/* Launching the kernels of *.cl files in a scope. dialect.h says how they are written. */
#ifndef MV_DEVICE_KERNEL_H
#define MV_DEVICE_KERNEL_H

#include "device/scope.h"

typedef struct mv_grid {
    int64_t groups[3]; /* at most 65535 along y and z */
    int threads[3];
} mv_grid;

/* Runs the groups from `first` up to `end`, counted with x fastest. values[i] points at an argument. */
typedef void (*mv_cpu_kernel_fn)(const void *const *values, const mv_grid *grid, int64_t first, int64_t end);

/* The build turns each NAME.cl into one of these, called mv_kernels_NAME. */
typedef struct mv_kernel_file {
    const char *name; /* unique to the source */
    const char *source;
    const void *cuda_image;      /* NULL in a build without CUDA */
    const char *const *variants; /* ended by NULL; or NULL to allow any */
    mv_cpu_kernel_fn (*find_plain_kernel)(int variant, const char *name); /* NULL if it has none */
} mv_kernel_file;

#define MV_KERNEL_FILE(name) extern const mv_kernel_file mv_kernels_##name

/* The number that a variant gives a setting, such as " HALO=". It must have one. */
int mv_variant_number(const char *variant, const char *setting);

typedef struct mv_kernel {
    mv_scope *scope;
    struct mv_loaded_kernel *on_device;
    mv_cpu_kernel_fn on_cpu;
} mv_kernel;

/* A kernel in the variant that the format spells, such as "T=%s R=%d"; NULL for a file with none. Only plain
 * kernels run on the CPU. */
MV_PRINTF(4)
mv_kernel mv_kernel_get(mv_scope *scope, const mv_kernel_file *file, const char *name, const char *variant,
                        ...);

/* Enough groups of `threads` to give each of `count` items a thread. */
static inline mv_grid mv_grid_1d(int64_t count, int threads) {
    return (mv_grid){{mv_ceil_div(count, threads), 1, 1}, {threads, 1, 1}};
}

/* A thread for each voxel, in groups of 64x4: see FOR_VOXELS in dialect.h. */
static inline mv_grid mv_grid_3d(int64_t nx, int64_t ny, int64_t nz) {
    return (mv_grid){{mv_ceil_div(nx, 64), mv_ceil_div(ny, 4), nz}, {64, 4, 1}};
}

typedef struct mv_arg {
    const void *value; /* NULL for memory */
    size_t size;
    mv_array array; /* may be empty for a pointer that the kernel does not follow */
} mv_arg;

#define MV_ARRAY(memory) ((mv_arg){.array = (memory)})
/* For a kernel that only devices run. */
#define MV_MEM(memory) ((mv_arg){.array.mem = (memory)})
/* A struct or number, by value. Its members must have the same sizes in the kernel. */
#define MV_BYTES(pointer, count) ((mv_arg){.value = (pointer), .size = (count)})
#define MV_VALUE(variable) MV_BYTES(&(variable), sizeof(variable))
#define MV_I32(number) MV_VALUE((int32_t){(int32_t)(number)})
#define MV_U32(number) MV_VALUE((uint32_t){(uint32_t)(number)})
#define MV_I64(number) MV_VALUE((int64_t){(int64_t)(number)})
#define MV_F32(number) MV_VALUE((float){(float)(number)})
#define MV_F64(number) MV_VALUE((double){(double)(number)})

enum { MV_MAX_ARGS = 32 };

void mv_launch_list(mv_kernel kernel, mv_grid grid, const mv_arg *args, int count);
#define mv_launch(kernel, grid, ...)                                                                         \
    mv_launch_list(kernel, grid, (mv_arg[]){__VA_ARGS__}, (int)MV_COUNT(((mv_arg[]){__VA_ARGS__})))

#endif
