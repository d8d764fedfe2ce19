/* Device memory that other libraries, such as PyTorch, own or read. */
#include <stdlib.h>

#include "device/internal.h"

mv_mem *mv_mem_over(mv_device *device, void *address, size_t bytes) {
    mv_mem *mem = malloc(sizeof *mem);
    if (!mem) {
        mv_device_note(device, mv_fail_memory());
        return NULL;
    }
    *mem = (mv_mem){.device = device, .handle = address, .bytes = bytes, .references = 1, .borrowed = true};
    device->references++;
    return mem;
}

static mivox_status await_stream(const mv_device *device, void *stream) {
    bool is_capturing;
    MV_TRY(device->driver->is_capturing(device->link, stream, &is_capturing));
    return is_capturing ? mv_refuse_capture() : device->driver->await_stream(device->link, stream);
}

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

mivox_status mv_check_is_cuda(const mv_device *device) {
    return device && device->driver->admit ? MIVOX_OK
                                           : mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s cannot take CUDA memory",
                                                     device ? device->info.name : "cpu");
}

mivox_status mv_mem_borrow(mv_device *device, const mv_loan *loan, mv_mem **mem) {
    MV_TRY(mv_check_is_cuda(device));
    bool is_capturing;
    MV_TRY(device->driver->is_capturing(device->link, loan->stream, &is_capturing));
    if (!is_capturing)
        MV_TRY(device->driver->admit(device->link, loan->address));
    if (loan->waits)
        MV_TRY(await_stream(device, loan->stream));
    mv_mem foreign = {.device = device,
                      .handle = loan->address,
                      .bytes = loan->bytes,
                      .references = 1,
                      .borrowed = true,
                      .is_pending = !loan->waits,
                      .stream = loan->stream,
                      .give_back = loan->release,
                      .owner = loan->owner};
    if (!mv_is_aligned(loan->address))
        return copy_aligned(&foreign, mem);
    *mem = malloc(sizeof **mem);
    if (!*mem)
        return mv_fail_memory();
    **mem = foreign;
    device->references++;
    return MIVOX_OK;
}

static mivox_status await_filling(mv_mem *mem) {
    if (mem->is_pending)
        MV_TRY(await_stream(mem->device, mem->stream));
    mem->is_pending = false;
    return MIVOX_OK;
}

void mv_mem_use(mv_mem *mem) {
    if (mem->is_pending)
        mv_device_note(mem->device, await_filling(mem));
    if (mem->device->serves_streams)
        mv_stream_use(mem);
}

static void release_original(void *original) {
    mv_mem_release(original);
}

mv_mem *mv_mem_share(mv_mem *mem, mv_device *device) {
    if (!mem || mem->device == device)
        return mv_mem_retain(mem);
    const mv_device *holder = mem->device;
    if (!device->serves_streams || holder->driver != device->driver || holder->index != device->index ||
        !mv_device_is_ours(holder))
        return NULL;
    /* A library reuses memory in the order of the stream that filled it. */
    if (!mem->borrowed || mem->stream != device->call.stream) {
        mv_device_note(device, await_filling(mem));
        mem->lent = true;
    }
    mv_mem *alias = mv_mem_over(device, mem->handle, mem->bytes);
    if (alias) {
        alias->give_back = release_original;
        alias->owner = mv_mem_retain(mem);
    }
    return alias;
}

void mv_mem_give_back(mv_mem *borrowed) {
    if (borrowed->lent)
        borrowed->device->driver->await_card(borrowed->device->link); /* a failure shows again later */
    if (borrowed->give_back)
        borrowed->give_back(borrowed->owner);
    mv_device_release(borrowed->device);
    free(borrowed);
}

void *mv_mem_lend(mv_mem *mem) {
    if (!mem->device->driver->admit || !mv_device_is_ours(mem->device) || await_filling(mem))
        return NULL;
    if (!mem->borrowed)
        mem->lent = true;
    return mem->handle;
}
