/* What a driver provides. `link` is its state for one open device. */
#ifndef MV_DEVICE_DRIVER_H
#define MV_DEVICE_DRIVER_H

#include "device/control.h"
#include "device/kernel.h"

typedef struct mv_driver {
    const char *kind;
    mivox_status (*count)(int *count);
    mivox_status (*describe)(int index, mv_device_info *info);
    mivox_status (*open)(int index, void **link);
    void (*close)(void *link);
    mivox_status (*finish)(void *link);

    size_t (*free_memory)(void *link); /* NULL if the driver cannot say */
    mivox_status (*allocate)(void *link, size_t bytes, void **memory);
    void (*deallocate)(void *link, void *memory);
    mivox_status (*pin)(void *link, size_t bytes, void **host, void **pinned);
    void (*unpin)(void *link, void *host, void *pinned);

    mivox_status (*upload)(void *link, mv_queue queue, void *memory, size_t offset, const void *host,
                           size_t bytes);
    mivox_status (*download)(void *link, mv_queue queue, void *memory, size_t offset, void *host,
                             size_t bytes);
    mivox_status (*copy)(void *link, void *to, size_t to_offset, void *from, size_t from_offset,
                         size_t bytes);
    mivox_status (*fill)(void *link, void *memory, size_t offset, uint8_t byte, size_t bytes);

    /* `program_per_variant` says whether a program serves one variant or all of a file's. */
    bool program_per_variant;
    mivox_status (*load_program)(void *link, const mv_kernel_file *file, const char *variant, void **program);
    void (*unload_program)(void *link, void *program);
    mivox_status (*load_kernel)(void *link, void *program, const char *name, int variant_index,
                                void **kernel);
    void (*unload_kernel)(void *kernel); /* may be NULL */
    /* values[i] points at the argument, which for memory is the handle that `allocate` gave. */
    mivox_status (*launch)(void *link, void *kernel, const mv_grid *grid, const void **values,
                           const size_t *sizes, int count);

    /* Sets *event, which is NULL or an earlier event, to the present end of the queue. */
    mivox_status (*mark)(void *link, mv_queue queue, void **event);
    mivox_status (*await)(void *link, void *event);
    mivox_status (*queue_await)(void *link, mv_queue queue, void *event);
    mivox_status (*elapsed_ms)(void *link, void *start, void *stop, double *ms);
    void (*drop_event)(void *link, void *event);

    /* For memory and streams shared with other libraries; NULL if the driver shares none. */
    mivox_status (*admit)(void *link, void *memory); /* checks that it is this card's */
    mivox_status (*await_stream)(void *link, void *stream);
    mivox_status (*await_card)(void *link); /* everybody's work */
    /* Makes every queue *stream, or for NULL the link's own again. */
    void (*redirect)(void *link, void *const *stream);
    mivox_status (*is_capturing)(void *link, void *stream, bool *capturing);
    /* Has `release` called when the graph that the stream is capturing is gone, or soon after a failure. */
    mivox_status (*leave_to_graph)(void *link, void *stream, void (*release)(void *owner), void *owner);
} mv_driver;

extern const mv_driver mv_cuda_driver, mv_opencl_driver;

#endif
