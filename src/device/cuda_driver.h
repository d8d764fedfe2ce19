/* The part of the CUDA driver API that mivox calls, loaded at run time so that no toolkit is needed.
 * Handles and device addresses are pointer-sized; every call gives 0 or an error code. */
#ifndef MV_DEVICE_CUDA_DRIVER_H
#define MV_DEVICE_CUDA_DRIVER_H

#include <stddef.h>

enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_STUB_LIBRARY = 34,
    CUDA_NO_DEVICE = 100,
    CUDA_ATTRIBUTE_MULTIPROCESSORS = 16,
    CUDA_ATTRIBUTE_PCI_BUS = 33,
    CUDA_ATTRIBUTE_PCI_DEVICE = 34,
    CUDA_ATTRIBUTE_PCI_DOMAIN = 50,
    CUDA_ATTRIBUTE_MAJOR = 75,
    CUDA_ATTRIBUTE_MINOR = 76,
    CUDA_STREAM_NON_BLOCKING = 1,
    CUDA_POINTER_MEMORY_TYPE = 2,
    CUDA_POINTER_CARD = 9,
    CUDA_MEMORY_ON_DEVICE = 2,
    CUDA_CAPTURE_ACTIVE = 1,
    CUDA_CAPTURE_MODE_RELAXED = 2,
    CUDA_CAPTURE_INVALIDATED = 901,
    CUDA_OBJECT_NO_DESTRUCTOR_SYNC = 1,
    CUDA_OBJECT_MOVE = 1,
};

/* X(name, the symbol's version suffix, parameters). The suffixes pin the signatures. */
#define MV_CUDA_FUNCTIONS(X)                                                                                 \
    X(cuInit, "", (unsigned flags))                                                                          \
    X(cuDriverGetVersion, "", (int *version))                                                                \
    X(cuGetErrorString, "", (int error, const char **text))                                                  \
    X(cuDeviceGetCount, "", (int *count))                                                                    \
    X(cuDeviceGet, "", (int *card, int index))                                                               \
    X(cuDeviceGetName, "", (char *name, int size, int card))                                                 \
    X(cuDeviceGetAttribute, "", (int *value, int attribute, int card))                                       \
    X(cuDeviceTotalMem, "_v2", (size_t * bytes, int card))                                                   \
    X(cuDevicePrimaryCtxRetain, "", (void **context, int card))                                              \
    X(cuCtxGetCurrent, "", (void **context))                                                                 \
    X(cuCtxPushCurrent, "_v2", (void *context))                                                              \
    X(cuCtxPopCurrent, "_v2", (void **context))                                                              \
    X(cuCtxSynchronize, "", (void))                                                                          \
    X(cuPointerGetAttribute, "", (void *value, int attribute, void *memory))                                 \
    X(cuMemGetInfo, "_v2", (size_t * free_bytes, size_t * total_bytes))                                      \
    X(cuMemAlloc, "_v2", (void **memory, size_t bytes))                                                      \
    X(cuMemFree, "_v2", (void *memory))                                                                      \
    X(cuMemHostAlloc, "", (void **host, size_t bytes, unsigned flags))                                       \
    X(cuMemFreeHost, "", (void *host))                                                                       \
    X(cuMemcpyHtoDAsync, "_v2", (void *to, const void *from, size_t bytes, void *stream))                    \
    X(cuMemcpyDtoHAsync, "_v2", (void *to, void *from, size_t bytes, void *stream))                          \
    X(cuMemcpyDtoDAsync, "_v2", (void *to, void *from, size_t bytes, void *stream))                          \
    X(cuMemsetD8Async, "", (void *to, unsigned char byte, size_t bytes, void *stream))                       \
    X(cuStreamCreate, "", (void **stream, unsigned flags))                                                   \
    X(cuStreamDestroy, "_v2", (void *stream))                                                                \
    X(cuStreamSynchronize, "", (void *stream))                                                               \
    X(cuStreamWaitEvent, "", (void *stream, void *event, unsigned flags))                                    \
    X(cuStreamIsCapturing, "", (void *stream, int *status))                                                  \
    X(cuStreamGetCaptureInfo, "_v2",                                                                         \
      (void *stream, int *status, void *id, void **graph, void *nodes, void *count))                         \
    X(cuThreadExchangeStreamCaptureMode, "", (int *mode))                                                    \
    X(cuUserObjectCreate, "",                                                                                \
      (void **object, void *owner, void (*destroy)(void *owner), unsigned references, unsigned flags))       \
    X(cuUserObjectRelease, "", (void *object, unsigned references))                                          \
    X(cuGraphRetainUserObject, "", (void *graph, void *object, unsigned references, unsigned flags))         \
    X(cuEventCreate, "", (void **event, unsigned flags))                                                     \
    X(cuEventDestroy, "_v2", (void *event))                                                                  \
    X(cuEventRecord, "", (void *event, void *stream))                                                        \
    X(cuEventSynchronize, "", (void *event))                                                                 \
    X(cuEventElapsedTime, "", (float *ms, void *start, void *stop))                                          \
    X(cuModuleLoadData, "", (void **module, const void *image))                                              \
    X(cuModuleUnload, "", (void *module))                                                                    \
    X(cuModuleGetFunction, "", (void **function, void *module, const char *name))                            \
    X(cuLaunchKernel, "",                                                                                    \
      (void *function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned threads_x,          \
       unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream, const void **arguments,  \
       void **extra))

#endif
