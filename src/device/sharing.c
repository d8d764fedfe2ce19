/* Device memory that other libraries, such as PyTorch, own or read. */
#include <stdlib.h>

#include "device/internal.h"

enum { ALIGNMENT = 256 }; /* what kernels may assume */

static mivox_status copy_aligned(mv_mem *foreign, mv_mem **copy) {
    mv_device *device = foreign->device;
    pthread_mutex_lock(&device->lock);
    *copy = mv_mem_alloc(device, foreign->bytes);
    mv_mem_copy(*copy, 0, foreign, 0, foreign->bytes);
    const mivox_status status = mv_device_finish(device);
    pthread_mutex_unlock(&device->lock);
    if (status)
        mv_mem_release(*copy);
    else if (foreign->give_back)
        foreign->give_back(foreign->owner);
    return status;
}

mivox_status mv_mem_borrow(mv_device *device, void *address, size_t bytes, void *stream,
                           void (*release)(void *owner), void *owner, mv_mem **mem) {
    if (!device || !device->driver->admit)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s cannot take CUDA memory",
                       device ? device->info.name : "cpu");
    MV_TRY(device->driver->admit(device->link, address, stream));
    mv_mem foreign = {.device = device,
                      .handle = address,
                      .bytes = bytes,
                      .references = 1,
                      .borrowed = true,
                      .give_back = release,
                      .owner = owner};
    if ((uintptr_t)address % ALIGNMENT)
        return copy_aligned(&foreign, mem);
    *mem = malloc(sizeof **mem);
    if (!*mem)
        return mv_fail_memory();
    **mem = foreign;
    device->references++;
    return MIVOX_OK;
}

void mv_mem_give_back(mv_mem *borrowed) {
    if (borrowed->give_back)
        borrowed->give_back(borrowed->owner);
    mv_device_release(borrowed->device);
    free(borrowed);
}

void *mv_mem_lend(mv_mem *mem) {
    if (!mem->device->driver->admit || !mv_device_is_ours(mem->device))
        return NULL;
    mem->lent = true;
    return mem->handle;
}
