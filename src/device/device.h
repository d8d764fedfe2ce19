/* A GPU, whichever driver runs it.
 *
 * Work is queued, and runs in the order given. The first failure sticks: later calls do nothing and
 * give NULL, so a launcher is a plain list of calls that ends with mv_device_status. */
#ifndef MV_DEVICE_DEVICE_H
#define MV_DEVICE_DEVICE_H

#include "core/buffer.h"
#include "core/error.h"
#include "core/numbers.h"

typedef struct mv_device mv_device;
typedef struct mv_kernel mv_kernel;

typedef struct mv_device_info {
    char name[16];   /* as in the device setting: "cuda:0" */
    char model[128]; /* as its maker calls it */
    bool is_gpu;     /* OpenCL also offers CPUs */
    bool has_f64;
    bool is_cuda; /* runs the kernels' `#if CUDA` parts */
    int units;    /* multiprocessors: launch several groups for each */
    size_t memory, largest_buffer;
    char unusable[160]; /* why this build cannot use it, or empty */
} mv_device_info;

const mv_device_info *mv_device_about(const mv_device *device);
/* The failure so far, without waiting. */
mivox_status mv_device_status(const mv_device *device);
/* Waits for all queued work. Gives the first failure and clears it. */
mivox_status mv_device_finish(mv_device *device);

/* Memory is uninitialised and aligned to 256 bytes. It may be released as soon as the work that
 * uses it is queued. It keeps its device alive. */
mv_mem *mv_mem_alloc(mv_device *device, size_t bytes);
mv_mem *mv_mem_retain(mv_mem *mem);
void mv_mem_release(mv_mem *mem);
mv_device *mv_mem_device(const mv_mem *mem);
/* How much more may be allocated. */
size_t mv_device_room(mv_device *device);

/* Memory that lasts until mv_scratch_rewind; the engine rewinds after each operator. */
mv_mem *mv_scratch(mv_device *device, size_t bytes);
mv_mem *mv_scratch_copy(mv_device *device, const void *host, size_t bytes);
int mv_scratch_mark(const mv_device *device);
void mv_scratch_rewind(mv_device *device, int mark);

/* `host` is free to change on return. */
void mv_upload(mv_mem *to, size_t offset, const void *host, size_t bytes);
/* Waits until the bytes have arrived. */
void mv_download(void *host, mv_mem *from, size_t offset, size_t bytes);
void mv_mem_copy(mv_mem *to, size_t to_offset, mv_mem *from, size_t from_offset, size_t bytes);
void mv_mem_fill(mv_mem *mem, size_t offset, uint8_t byte, size_t bytes);

/* The buffer's copy on this device, uploaded if need be. Release it after use. */
mv_mem *mv_buffer_to_device(mv_buffer *buffer, mv_device *device);
/* Makes finished `mem` the buffer's device copy. The buffer takes its own reference. */
void mv_buffer_keep(mv_buffer *buffer, mv_mem *mem);

/* The build turns each NAME.cl into one of these, called mv_kernels_NAME. See dialect.h. */
typedef struct mv_kernel_file {
    const char *name; /* unique to the source */
    const char *source;
    const void *cuda_image;      /* NULL in a build without CUDA */
    const char *const *variants; /* ended by NULL; or NULL to allow any */
} mv_kernel_file;

#define MV_KERNEL_FILE(name) extern const mv_kernel_file mv_kernels_##name

/* A kernel in the variant that the format spells, such as "T=%s R=%d"; NULL for a file with none. */
MV_PRINTF(4)
mv_kernel *mv_kernel_get(mv_device *device, const mv_kernel_file *file, const char *name, const char *variant,
                         ...);

typedef struct mv_grid {
    int64_t groups[3]; /* at most 65535 along y and z */
    int threads[3];
} mv_grid;

/* Enough groups of `threads` to give each of `count` items a thread. */
static inline mv_grid mv_grid_1d(int64_t count, int threads) {
    return (mv_grid){{mv_ceil_div(count, threads), 1, 1}, {threads, 1, 1}};
}

/* A thread for each voxel, in groups of 64x4: see VOXEL_X in dialect.h. */
static inline mv_grid mv_grid_3d(int64_t nx, int64_t ny, int64_t nz) {
    return (mv_grid){{mv_ceil_div(nx, 64), mv_ceil_div(ny, 4), nz}, {64, 4, 1}};
}

typedef struct mv_arg {
    const void *value; /* NULL for memory */
    size_t size;
    mv_mem *mem; /* may be NULL for a pointer that the kernel does not follow */
} mv_arg;

#define MV_MEM(memory) ((mv_arg){.mem = (memory)})
/* A struct or number, by value. Its members must have the same sizes in the kernel. */
#define MV_VALUE(variable) ((mv_arg){.value = &(variable), .size = sizeof(variable)})
#define MV_I32(number) MV_VALUE((int32_t){(int32_t)(number)})
#define MV_U32(number) MV_VALUE((uint32_t){(uint32_t)(number)})
#define MV_I64(number) MV_VALUE((int64_t){(int64_t)(number)})
#define MV_F32(number) MV_VALUE((float){(float)(number)})
#define MV_F64(number) MV_VALUE((double){(double)(number)})

enum { MV_MAX_ARGS = 32 };

void mv_launch_list(mv_kernel *kernel, mv_grid grid, const mv_arg *args, int count);
#define mv_launch(kernel, grid, ...)                                                                         \
    mv_launch_list(kernel, grid, (mv_arg[]){__VA_ARGS__}, (int)MV_COUNT(((mv_arg[]){__VA_ARGS__})))

#endif
