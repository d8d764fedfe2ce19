/* The OpenCL functions that mivox calls, loaded at run time, and an open device's state. */
#ifndef MV_DEVICE_OPENCL_DRIVER_H
#define MV_DEVICE_OPENCL_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "device/driver.h"

#define MV_OPENCL_FUNCTIONS(X)                                                                               \
    X(GetPlatformIDs)                                                                                        \
    X(GetDeviceIDs)                                                                                          \
    X(GetDeviceInfo)                                                                                         \
    X(CreateContext)                                                                                         \
    X(ReleaseContext)                                                                                        \
    X(CreateCommandQueue)                                                                                    \
    X(ReleaseCommandQueue)                                                                                   \
    X(Flush)                                                                                                 \
    X(Finish)                                                                                                \
    X(CreateBuffer)                                                                                          \
    X(ReleaseMemObject)                                                                                      \
    X(EnqueueMapBuffer)                                                                                      \
    X(EnqueueUnmapMemObject)                                                                                 \
    X(EnqueueWriteBuffer)                                                                                    \
    X(EnqueueReadBuffer)                                                                                     \
    X(EnqueueCopyBuffer)                                                                                     \
    X(EnqueueFillBuffer)                                                                                     \
    X(CreateProgramWithSource)                                                                               \
    X(CreateProgramWithBinary)                                                                               \
    X(BuildProgram)                                                                                          \
    X(GetProgramInfo)                                                                                        \
    X(GetProgramBuildInfo)                                                                                   \
    X(ReleaseProgram)                                                                                        \
    X(CreateKernel)                                                                                          \
    X(ReleaseKernel)                                                                                         \
    X(SetKernelArg)                                                                                          \
    X(EnqueueNDRangeKernel)                                                                                  \
    X(EnqueueMarkerWithWaitList)                                                                             \
    X(EnqueueBarrierWithWaitList)                                                                            \
    X(WaitForEvents)                                                                                         \
    X(GetEventProfilingInfo)                                                                                 \
    X(ReleaseEvent)

typedef struct mv_opencl_functions {
#define MV_OPENCL_DECLARE(name) __typeof__(cl##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    MV_OPENCL_FUNCTIONS(MV_OPENCL_DECLARE)
} mv_opencl_functions;

extern mv_opencl_functions mv_cl;

typedef struct mv_opencl_link {
    cl_device_id id;
    cl_context context;
    cl_command_queue queues[MV_QUEUE_COUNT];
} mv_opencl_link;

mivox_status mv_opencl_checked(cl_int error);

/* Builds a variant of a kernel file, or takes it from the cache on disk. */
mivox_status mv_opencl_load_program(void *link, const mv_kernel_file *file, const char *variant,
                                    void **program);

#endif
