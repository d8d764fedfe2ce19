#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "core/text.h"
#include "device/opencl_driver.h"

enum { MOST_DEVICES = 64, MOST_PLATFORMS = 16 };
enum { NVIDIA_PCI_BUS = 0x4008, NVIDIA_PCI_SLOT = 0x4009, NVIDIA_PCI_DOMAIN = 0x400A };

mv_opencl_functions mv_cl;
static bool loader_found;
static cl_device_id device_ids[MOST_DEVICES];
static int device_count;

mivox_status mv_opencl_checked(cl_int error) {
    switch (error) {
    case CL_SUCCESS:
        return MIVOX_OK;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:
        return mv_fail(MIVOX_ERROR_MEMORY, "OpenCL error %d: out of memory", error);
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "OpenCL error %d: the device's work groups are too small",
                       error);
    default:
        return mv_fail(MIVOX_ERROR_DEVICE, "OpenCL error %d", error);
    }
}

/* GPUs are numbered first, so that plain "opencl" means one where there is one. */
static void find_devices(void) {
    void *library = mv_library_open("libOpenCL.so.1");
    loader_found = library != NULL;
#define BIND(name) loader_found = loader_found && mv_library_bind(library, "cl" #name, &mv_cl.name);
    MV_OPENCL_FUNCTIONS(BIND)
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (!loader_found || mv_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    for (size_t pass = 0; pass < MV_COUNT(types); pass++)
        for (cl_uint p = 0; p < platform_count && p < MOST_PLATFORMS; p++) {
            cl_device_id ids[MOST_DEVICES];
            cl_uint found = 0;
            if (mv_cl.GetDeviceIDs(platforms[p], types[pass], MOST_DEVICES, ids, &found) != CL_SUCCESS)
                continue;
            for (cl_uint d = 0; d < found && d < MOST_DEVICES && device_count < MOST_DEVICES; d++) {
                bool listed = false;
                for (int i = 0; i < device_count; i++)
                    listed |= device_ids[i] == ids[d];
                if (!listed)
                    device_ids[device_count++] = ids[d];
            }
        }
}

static mivox_status count_devices(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_devices);
    if (!loader_found)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "no OpenCL loader is installed (ocl-icd-libopencl1)");
    *count = device_count;
    return device_count ? MIVOX_OK : mv_fail(MIVOX_ERROR_UNSUPPORTED, "no OpenCL driver offers a device");
}

static mivox_status describe(int index, mv_device_info *info) {
    cl_device_id id = device_ids[index];
    char model[1024] = "";
    cl_device_type type = 0;
    cl_device_fp_config f64_support = 0;
    cl_ulong memory = 0, largest = 0, local = 0;
    cl_uint units = 1, domain, bus, slot;
#define ASK(what, answer) mv_opencl_checked(mv_cl.GetDeviceInfo(id, what, sizeof(answer), &(answer), NULL))
    MV_TRY(ASK(CL_DEVICE_NAME, model));
    MV_TRY(ASK(CL_DEVICE_TYPE, type));
    MV_TRY(ASK(CL_DEVICE_GLOBAL_MEM_SIZE, memory));
    MV_TRY(ASK(CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest));
    MV_TRY(ASK(CL_DEVICE_MAX_COMPUTE_UNITS, units));
    MV_TRY(ASK(CL_DEVICE_LOCAL_MEM_SIZE, local));
    MV_TRY(ASK(CL_DEVICE_MAX_PARAMETER_SIZE, info->argument_bytes));
    /* The slot's lowest three bits are its function. */
    if (!ASK(NVIDIA_PCI_DOMAIN, domain) && !ASK(NVIDIA_PCI_BUS, bus) && !ASK(NVIDIA_PCI_SLOT, slot))
        mv_format(info->address, sizeof info->address, "%04x:%02x:%02x", domain, bus, slot >> 3);
    info->local_memory = local;
    info->has_f64 = ASK(CL_DEVICE_DOUBLE_FP_CONFIG, f64_support) == MIVOX_OK && f64_support;
    mv_format(info->model, sizeof info->model, "%s", model);
    info->is_gpu = !(type & CL_DEVICE_TYPE_CPU);
    info->memory = memory;
    info->largest_buffer = largest;
    info->units = (int)units;
    return MIVOX_OK;
}

static cl_command_queue queue_of(void *link, mv_queue queue) {
    return ((mv_opencl_link *)link)->queues[queue];
}

static void close_device(void *opened) {
    mv_opencl_link *link = opened;
    for (int queue = 0; queue < MV_QUEUE_COUNT; queue++)
        if (link->queues[queue])
            mv_cl.ReleaseCommandQueue(link->queues[queue]);
    if (link->context)
        mv_cl.ReleaseContext(link->context);
    free(link);
}

static mivox_status open_device(int index, void **opened) {
    mv_opencl_link *link = calloc(1, sizeof *link);
    if (!link)
        return mv_fail_memory();
    cl_int error;
    link->id = device_ids[index];
    link->context = mv_cl.CreateContext(NULL, 1, &link->id, NULL, NULL, &error);
    for (int queue = 0; queue < MV_QUEUE_COUNT && !error; queue++)
        link->queues[queue] =
            mv_cl.CreateCommandQueue(link->context, link->id, CL_QUEUE_PROFILING_ENABLE, &error);
    if (error)
        close_device(link);
    else
        *opened = link;
    return mv_opencl_checked(error);
}

static mivox_status finish(void *link) {
    cl_int first_error = CL_SUCCESS;
    for (mv_queue queue = 0; queue < MV_QUEUE_COUNT; queue++) {
        const cl_int error = mv_cl.Finish(queue_of(link, queue));
        first_error = first_error ? first_error : error;
    }
    return mv_opencl_checked(first_error);
}

static mivox_status allocate(void *link, size_t bytes, void **memory) {
    cl_int error;
    *memory = mv_cl.CreateBuffer(((mv_opencl_link *)link)->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    return mv_opencl_checked(error);
}

static void deallocate(void *link, void *memory) {
    (void)link;
    mv_cl.ReleaseMemObject(memory);
}

/* OpenCL has no call that pins memory, but drivers pin a mapped host buffer. */
static mivox_status pin(void *link, size_t bytes, void **host, void **pinned) {
    cl_int error;
    *pinned =
        mv_cl.CreateBuffer(((mv_opencl_link *)link)->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &error);
    MV_TRY(mv_opencl_checked(error));
    *host = mv_cl.EnqueueMapBuffer(queue_of(link, MV_QUEUE_UPLOAD), *pinned, CL_TRUE,
                                   CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &error);
    if (error)
        mv_cl.ReleaseMemObject(*pinned);
    return mv_opencl_checked(error);
}

static void unpin(void *link, void *host, void *pinned) {
    mv_cl.EnqueueUnmapMemObject(queue_of(link, MV_QUEUE_UPLOAD), pinned, host, 0, NULL, NULL);
    mv_cl.Finish(queue_of(link, MV_QUEUE_UPLOAD));
    mv_cl.ReleaseMemObject(pinned);
}

static mivox_status upload(void *link, mv_queue queue, void *memory, size_t offset, const void *host,
                           size_t bytes) {
    return mv_opencl_checked(mv_cl.EnqueueWriteBuffer(queue_of(link, queue), memory, CL_FALSE, offset, bytes,
                                                      host, 0, NULL, NULL));
}

static mivox_status download(void *link, mv_queue queue, void *memory, size_t offset, void *host,
                             size_t bytes) {
    return mv_opencl_checked(
        mv_cl.EnqueueReadBuffer(queue_of(link, queue), memory, CL_FALSE, offset, bytes, host, 0, NULL, NULL));
}

static mivox_status copy(void *link, void *to, size_t to_offset, void *from, size_t from_offset,
                         size_t bytes) {
    return mv_opencl_checked(mv_cl.EnqueueCopyBuffer(queue_of(link, MV_QUEUE_COMPUTE), from, to, from_offset,
                                                     to_offset, bytes, 0, NULL, NULL));
}

static mivox_status fill(void *link, void *memory, size_t offset, uint8_t byte, size_t bytes) {
    const uint8_t pattern[4] = {byte, byte, byte, byte};
    const size_t width = (offset | bytes) % sizeof pattern ? 1 : sizeof pattern;
    return mv_opencl_checked(mv_cl.EnqueueFillBuffer(queue_of(link, MV_QUEUE_COMPUTE), memory, pattern, width,
                                                     offset, bytes, 0, NULL, NULL));
}

static void unload_program(void *link, void *program) {
    (void)link;
    mv_cl.ReleaseProgram(program);
}

static mivox_status load_kernel(void *link, void *program, const char *name, int variant_index,
                                void **kernel) {
    (void)link;
    (void)variant_index;
    cl_int error;
    *kernel = mv_cl.CreateKernel(program, name, &error);
    return mv_opencl_checked(error);
}

static void unload_kernel(void *kernel) {
    mv_cl.ReleaseKernel(kernel);
}

static mivox_status launch(void *link, void *kernel, const mv_grid *grid, const void **values,
                           const size_t *sizes, int count) {
    for (int i = 0; i < count; i++)
        if (mv_opencl_checked(mv_cl.SetKernelArg(kernel, (cl_uint)i, sizes[i], values[i])))
            return mv_fail_within(MIVOX_ERROR_DEVICE, "argument %d", i);
    size_t local[3], global[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = (size_t)grid->threads[axis];
        global[axis] = local[axis] * (size_t)grid->groups[axis];
    }
    return mv_opencl_checked(mv_cl.EnqueueNDRangeKernel(queue_of(link, MV_QUEUE_COMPUTE), kernel, 3, NULL,
                                                        global, local, 0, NULL, NULL));
}

static void drop_event(void *link, void *event) {
    (void)link;
    mv_cl.ReleaseEvent(event);
}

static mivox_status mark(void *link, mv_queue queue, void **event) {
    cl_event marker;
    MV_TRY(mv_opencl_checked(mv_cl.EnqueueMarkerWithWaitList(queue_of(link, queue), 0, NULL, &marker)));
    if (*event)
        drop_event(link, *event);
    *event = marker;
    return mv_opencl_checked(mv_cl.Flush(queue_of(link, queue))); /* another queue may wait for it */
}

static mivox_status await(void *link, void *event) {
    (void)link;
    return mv_opencl_checked(mv_cl.WaitForEvents(1, &(cl_event){event}));
}

static mivox_status queue_await(void *link, mv_queue queue, void *event) {
    return mv_opencl_checked(
        mv_cl.EnqueueBarrierWithWaitList(queue_of(link, queue), 1, &(cl_event){event}, NULL));
}

static mivox_status elapsed_ms(void *link, void *start, void *stop, double *ms) {
    (void)link;
    cl_ulong from = 0, to = 0;
    MV_TRY(mv_opencl_checked(
        mv_cl.GetEventProfilingInfo(start, CL_PROFILING_COMMAND_END, sizeof from, &from, NULL)));
    MV_TRY(
        mv_opencl_checked(mv_cl.GetEventProfilingInfo(stop, CL_PROFILING_COMMAND_END, sizeof to, &to, NULL)));
    *ms = to > from ? (double)(to - from) * 1e-6 : 0;
    return MIVOX_OK;
}

const mv_driver mv_opencl_driver = {
    .kind = "opencl",
    .count = count_devices,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .finish = finish,
    .allocate = allocate,
    .deallocate = deallocate,
    .pin = pin,
    .unpin = unpin,
    .upload = upload,
    .download = download,
    .copy = copy,
    .fill = fill,
    .program_per_variant = true,
    .load_program = mv_opencl_load_program,
    .unload_program = unload_program,
    .load_kernel = load_kernel,
    .unload_kernel = unload_kernel,
    .launch = launch,
    .mark = mark,
    .await = await,
    .queue_await = queue_await,
    .elapsed_ms = elapsed_ms,
    .drop_event = drop_event,
};
