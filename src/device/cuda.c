#include <stdlib.h>

#include "core/system.h"
#include "core/text.h"
#include "device/cards.h"
#include "device/cuda_driver.h"
#include "device/driver.h"

static struct {
#define DECLARE(name, suffix, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    MV_CUDA_FUNCTIONS(DECLARE)
} cu;

static bool driver_found;
static int start_error;

typedef struct cuda_link {
    int index;
    void *context;
    void *streams[MV_QUEUE_COUNT];
    void *const *callers_stream; /* which stands in for them, or NULL */
} cuda_link;

static void start_driver(void) {
    void *library = mv_library_open("libcuda.so.1");
    driver_found = library != NULL;
#define BIND(name, suffix, parameters)                                                                       \
    driver_found = driver_found && mv_library_bind(library, #name suffix, &cu.name);
    MV_CUDA_FUNCTIONS(BIND)
    if (driver_found)
        start_error = cu.cuInit(0);
}

static mivox_status checked(int error) {
    if (!error)
        return MIVOX_OK;
    const char *text = NULL;
    cu.cuGetErrorString(error, &text);
    return mv_fail(error == CUDA_OUT_OF_MEMORY ? MIVOX_ERROR_MEMORY : MIVOX_ERROR_DEVICE, "CUDA error %d: %s",
                   error, text ? text : "unknown");
}

static _Thread_local int capture_mode;
static _Thread_local bool has_pushed;

static void enter(const cuda_link *link) {
    void *current = NULL;
    cu.cuCtxGetCurrent(&current);
    if ((has_pushed = current != link->context))
        cu.cuCtxPushCurrent(link->context);
    capture_mode = CUDA_CAPTURE_MODE_RELAXED;
    cu.cuThreadExchangeStreamCaptureMode(&capture_mode);
}

static int leave(int error) {
    void *context;
    cu.cuThreadExchangeStreamCaptureMode(&capture_mode);
    if (has_pushed)
        cu.cuCtxPopCurrent(&context);
    return error;
}

/* Makes a call with the link's context current, and leaves the thread's own as it was: PyTorch and
 * CuPy may be using another card on it. Without the relaxed mode, an allocation would break any capture that
 * is under way in the process. */
#define ON(link, call) (enter(link), leave(call))

static void *stream_of(void *link, mv_queue queue) {
    const cuda_link *own = link;
    return own->callers_stream ? *own->callers_stream : own->streams[queue];
}

static mivox_status count_cards(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_driver);
    if (!driver_found || start_error == CUDA_STUB_LIBRARY)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "no NVIDIA driver is installed");
    if (start_error == CUDA_NO_DEVICE)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the NVIDIA driver sees no card");
    return checked(start_error ? start_error : cu.cuDeviceGetCount(count));
}

static void check_kernels_suit(int capability, mv_device_info *info) {
#ifdef MV_CUDA_ARCHITECTURES
    static const int built[] = {MV_CUDA_ARCHITECTURES};
    const mv_cuda_build build = {MV_CUDA_VERSION, built, (int)MV_COUNT(built)};
#else
    const mv_cuda_build build = {0};
#endif
    int driver = 0;
    cu.cuDriverGetVersion(&driver);
    mv_check_cuda_build(&build, capability, driver, info);
}

static mivox_status describe(int index, mv_device_info *info) {
    int card, major, minor;
    MV_TRY(checked(cu.cuDeviceGet(&card, index)));
    MV_TRY(checked(cu.cuDeviceGetName(info->model, sizeof info->model, card)));
    MV_TRY(checked(cu.cuDeviceTotalMem(&info->memory, card)));
    MV_TRY(checked(cu.cuDeviceGetAttribute(&info->units, CUDA_ATTRIBUTE_MULTIPROCESSORS, card)));
    MV_TRY(checked(cu.cuDeviceGetAttribute(&major, CUDA_ATTRIBUTE_MAJOR, card)));
    MV_TRY(checked(cu.cuDeviceGetAttribute(&minor, CUDA_ATTRIBUTE_MINOR, card)));
    info->is_gpu = info->has_f64 = info->is_cuda = true;
    info->largest_buffer = info->memory;
    info->local_memory = 48 << 10;
    info->argument_bytes = 4 << 10;
    int domain, bus, slot;
    if (!cu.cuDeviceGetAttribute(&domain, CUDA_ATTRIBUTE_PCI_DOMAIN, card) &&
        !cu.cuDeviceGetAttribute(&bus, CUDA_ATTRIBUTE_PCI_BUS, card) &&
        !cu.cuDeviceGetAttribute(&slot, CUDA_ATTRIBUTE_PCI_DEVICE, card))
        mv_format(info->address, sizeof info->address, "%04x:%02x:%02x", domain, bus, slot);
    check_kernels_suit(10 * major + minor, info);
    return MIVOX_OK;
}

/* The primary context stays until the process ends: closing it, or starting it again, takes longer
 * than most jobs. */
static void close_card(void *link) {
    for (mv_queue queue = 0; queue < MV_QUEUE_COUNT; queue++)
        if (stream_of(link, queue))
            ON(link, cu.cuStreamDestroy(stream_of(link, queue)));
    free(link);
}

static mivox_status open_card(int index, void **opened) {
    int card;
    MV_TRY(checked(cu.cuDeviceGet(&card, index)));
    cuda_link *link = calloc(1, sizeof *link);
    if (!link)
        return mv_fail_memory();
    link->index = index;
    int mode = CUDA_CAPTURE_MODE_RELAXED;
    cu.cuThreadExchangeStreamCaptureMode(&mode);
    int error = cu.cuDevicePrimaryCtxRetain(&link->context, card);
    cu.cuThreadExchangeStreamCaptureMode(&mode);
    for (int queue = 0; queue < MV_QUEUE_COUNT && !error; queue++)
        error = ON(link, cu.cuStreamCreate(&link->streams[queue], CUDA_STREAM_NON_BLOCKING));
    if (error)
        close_card(link);
    else
        *opened = link;
    return checked(error);
}

static mivox_status finish(void *link) {
    int first_error = 0;
    for (mv_queue queue = 0; queue < MV_QUEUE_COUNT; queue++) {
        const int error = ON(link, cu.cuStreamSynchronize(stream_of(link, queue)));
        first_error = first_error ? first_error : error;
    }
    return checked(first_error);
}

static size_t free_memory(void *link) {
    size_t free_bytes = 0, total_bytes;
    ON(link, cu.cuMemGetInfo(&free_bytes, &total_bytes));
    return free_bytes;
}

static mivox_status allocate(void *link, size_t bytes, void **memory) {
    return checked(ON(link, cu.cuMemAlloc(memory, bytes)));
}

static void deallocate(void *link, void *memory) {
    ON(link, cu.cuMemFree(memory));
}

static mivox_status pin(void *link, size_t bytes, void **host, void **pinned) {
    *pinned = NULL;
    return checked(ON(link, cu.cuMemHostAlloc(host, bytes, 0)));
}

static void unpin(void *link, void *host, void *pinned) {
    (void)pinned;
    ON(link, cu.cuMemFreeHost(host));
}

static mivox_status upload(void *link, mv_queue queue, void *memory, size_t offset, const void *host,
                           size_t bytes) {
    return checked(
        ON(link, cu.cuMemcpyHtoDAsync((char *)memory + offset, host, bytes, stream_of(link, queue))));
}

static mivox_status download(void *link, mv_queue queue, void *memory, size_t offset, void *host,
                             size_t bytes) {
    return checked(
        ON(link, cu.cuMemcpyDtoHAsync(host, (char *)memory + offset, bytes, stream_of(link, queue))));
}

static mivox_status copy(void *link, void *to, size_t to_offset, void *from, size_t from_offset,
                         size_t bytes) {
    return checked(ON(link, cu.cuMemcpyDtoDAsync((char *)to + to_offset, (char *)from + from_offset, bytes,
                                                 stream_of(link, MV_QUEUE_COMPUTE))));
}

static mivox_status fill(void *link, void *memory, size_t offset, uint8_t byte, size_t bytes) {
    return checked(ON(
        link, cu.cuMemsetD8Async((char *)memory + offset, byte, bytes, stream_of(link, MV_QUEUE_COMPUTE))));
}

static mivox_status load_program(void *link, const mv_kernel_file *file, const char *variant,
                                 void **program) {
    (void)variant;
    if (!file->cuda_image)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "a kernel given as text needs an OpenCL device");
    return checked(ON(link, cu.cuModuleLoadData(program, file->cuda_image)));
}

static void unload_program(void *link, void *program) {
    ON(link, cu.cuModuleUnload(program));
}

static mivox_status load_kernel(void *link, void *program, const char *name, int variant_index,
                                void **kernel) {
    char symbol[128];
    mv_format(symbol, sizeof symbol, "%s_v%d", name, variant_index);
    return checked(ON(link, cu.cuModuleGetFunction(kernel, program, symbol)));
}

static mivox_status launch(void *link, void *kernel, const mv_grid *grid, const void **values,
                           const size_t *sizes, int count) {
    (void)sizes;
    (void)count;
    const int64_t *groups = grid->groups;
    const int *threads = grid->threads;
    return checked(
        ON(link, cu.cuLaunchKernel(kernel, (unsigned)groups[0], (unsigned)groups[1], (unsigned)groups[2],
                                   (unsigned)threads[0], (unsigned)threads[1], (unsigned)threads[2], 0,
                                   stream_of(link, MV_QUEUE_COMPUTE), values, NULL)));
}

static mivox_status mark(void *link, mv_queue queue, void **event) {
    if (!*event)
        MV_TRY(checked(ON(link, cu.cuEventCreate(event, 0))));
    return checked(ON(link, cu.cuEventRecord(*event, stream_of(link, queue))));
}

static mivox_status await(void *link, void *event) {
    return checked(ON(link, cu.cuEventSynchronize(event)));
}

static mivox_status queue_await(void *link, mv_queue queue, void *event) {
    return checked(ON(link, cu.cuStreamWaitEvent(stream_of(link, queue), event, 0)));
}

static mivox_status elapsed_ms(void *link, void *start, void *stop, double *ms) {
    float elapsed = 0;
    MV_TRY(checked(ON(link, cu.cuEventElapsedTime(&elapsed, start, stop))));
    *ms = elapsed;
    return MIVOX_OK;
}

static void drop_event(void *link, void *event) {
    ON(link, cu.cuEventDestroy(event));
}

static mivox_status admit(void *link, void *memory) {
    const int own = ((cuda_link *)link)->index;
    int type = 0, card = 0;
    if (ON(link, cu.cuPointerGetAttribute(&type, CUDA_POINTER_MEMORY_TYPE, memory)) ||
        type != CUDA_MEMORY_ON_DEVICE)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the voxels are not in a CUDA device's memory");
    MV_TRY(checked(ON(link, cu.cuPointerGetAttribute(&card, CUDA_POINTER_CARD, memory))));
    if (card != own)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the voxels are on cuda:%d, and the device is cuda:%d", card,
                       own);
    return MIVOX_OK;
}

static mivox_status await_stream(void *link, void *stream) {
    return checked(ON(link, cu.cuStreamSynchronize(stream)));
}

static void redirect(void *link, void *const *stream) {
    ((cuda_link *)link)->callers_stream = stream;
}

static mivox_status is_capturing(void *link, void *stream, bool *capturing) {
    int status = 0;
    MV_TRY(checked(ON(link, cu.cuStreamIsCapturing(stream, &status))));
    *capturing = status != 0;
    return MIVOX_OK;
}

static mivox_status leave_to_graph(void *link, void *stream, void (*release)(void *owner), void *owner) {
    int status = 0;
    void *graph, *object;
    int error = ON(link, cu.cuStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL));
    if (!error)
        error =
            status == CUDA_CAPTURE_ACTIVE
                ? ON(link, cu.cuUserObjectCreate(&object, owner, release, 1, CUDA_OBJECT_NO_DESTRUCTOR_SYNC))
                : CUDA_CAPTURE_INVALIDATED;
    if (error)
        release(owner);
    else if ((error = ON(link, cu.cuGraphRetainUserObject(graph, object, 1, CUDA_OBJECT_MOVE))))
        ON(link, cu.cuUserObjectRelease(object, 1));
    return checked(error);
}

static mivox_status await_card(void *link) {
    return checked(ON(link, cu.cuCtxSynchronize()));
}

const mv_driver mv_cuda_driver = {
    .kind = "cuda",
    .count = count_cards,
    .describe = describe,
    .open = open_card,
    .close = close_card,
    .finish = finish,
    .free_memory = free_memory,
    .allocate = allocate,
    .deallocate = deallocate,
    .pin = pin,
    .unpin = unpin,
    .upload = upload,
    .download = download,
    .copy = copy,
    .fill = fill,
    .load_program = load_program,
    .unload_program = unload_program,
    .load_kernel = load_kernel,
    .launch = launch,
    .mark = mark,
    .await = await,
    .queue_await = queue_await,
    .elapsed_ms = elapsed_ms,
    .drop_event = drop_event,
    .admit = admit,
    .await_stream = await_stream,
    .await_card = await_card,
    .redirect = redirect,
    .is_capturing = is_capturing,
    .leave_to_graph = leave_to_graph,
};
