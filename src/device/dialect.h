/* The kernel dialect: OpenCL C 1.2 without its vector operators, spelled so that it is also CUDA.
 * It comes before every *.cl file.
 *
 * A file lists the macro settings that it is compiled with, in lines such as
 *
 *     // variants: T=u8|i16 R=1|2
 *
 * which gives "T=u8 R=1" and three more. It may #include "path/under/src.h", to share structs and
 * functions with its launcher or with other kernels. `#if CUDA` fences code for CUDA alone.
 * Nothing is contracted behind your back: write fma() where you want one.
 *
 * A PLAIN_KERNEL is also compiled for the CPU, as C: see cpu_dialect.h. It finds its work with FOR_ITEMS,
 * FOR_VOXELS or FOR_ALL, and never counts on the size of a group. It stands in the .cl file itself, outside
 * any #if. A KERNEL, which only devices run, goes in the same file under `#ifdef MV_KERNEL_CODE`. */

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#if defined(__CUDACC__) || defined(__OPENCL_VERSION__)
#define MV_KERNEL_CODE 1 /* for a device */
#if defined(__CUDACC__) || IS_GPU
#define UNROLL _Pragma("unroll")
#else /* OpenCL for a CPU takes half a minute to compile an unrolled kernel, and gains nothing */
#define UNROLL _Pragma("unroll 1")
#endif
#define NO_UNROLL _Pragma("unroll 1")

typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;
typedef float f32;

#ifdef __CUDACC__
#define CUDA 1
#define NVIDIA_SM (__CUDA_ARCH__ / 10) /* also set under NVIDIA's OpenCL, which takes inline PTX; else 0 */
typedef unsigned long long u64;
typedef long long i64;
typedef double f64;

/* KERNEL(name, most threads in a group)(parameters) { ... } */
#define KERNEL(name, threads) extern "C" __global__ void __launch_bounds__(threads) JOIN(name, VARIANT_SUFFIX)
/* The same, with few enough registers for `groups` groups on a multiprocessor. */
#define KERNEL_DENSE(name, threads, groups)                                                                  \
    extern "C" __global__ void __launch_bounds__(threads, groups) JOIN(name, VARIANT_SUFFIX)
#define DEVICE __device__ __forceinline__ /* before a function */
#define GLOBAL                            /* before a pointer to device memory */
#define LOCAL                             /* before a pointer to a group's memory */
#define SHARED __shared__                 /* before a group's array, at the top of a kernel */
#define RESTRICT __restrict__
#define BARRIER() __syncthreads()

#define THREAD_X ((int)threadIdx.x)
#define THREAD_Y ((int)threadIdx.y)
#define THREAD_Z ((int)threadIdx.z)
#define THREADS_X ((int)blockDim.x)
#define GROUP_X ((int)blockIdx.x)
#define GROUP_Y ((int)blockIdx.y)
#define GROUP_Z ((int)blockIdx.z)
#define GROUPS_X ((int)gridDim.x)
#define GROUPS_Y ((int)gridDim.y)

/* OpenCL's names. The atomics are for 32-bit integers. */
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_or atomicOr
#define atomic_and atomicAnd
#define atomic_xchg atomicExch
#define atomic_cmpxchg atomicCAS
#define popcount __popc
#define clz __clz
#define mul_hi __umulhi
#define native_exp __expf
#define native_exp2 exp2f
#define native_log __logf
#define native_rsqrt rsqrtf
#define native_divide __fdividef
#define clamp(value, low, high) min(max(value, low), high)
#define f32_bits __float_as_uint
#define f32_from_bits __uint_as_float
#define f64_bits(value) ((u64)__double_as_longlong(value))
#define f64_from_bits(bits) __longlong_as_double((i64)(bits))

#else
#define CUDA 0
#pragma OPENCL FP_CONTRACT OFF
typedef ulong u64;
typedef long i64;
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

#define KERNEL(name, threads) __kernel void name
#define KERNEL_DENSE(name, threads, groups) __kernel void name
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#define THREAD_X ((int)get_local_id(0))
#define THREAD_Y ((int)get_local_id(1))
#define THREAD_Z ((int)get_local_id(2))
#define THREADS_X ((int)get_local_size(0))
#define GROUP_X ((int)get_group_id(0))
#define GROUP_Y ((int)get_group_id(1))
#define GROUP_Z ((int)get_group_id(2))
#define GROUPS_X ((int)get_num_groups(0))
#define GROUPS_Y ((int)get_num_groups(1))

#define make_float2(x, y) ((float2)(x, y))
#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define make_uint2(x, y) ((uint2)(x, y))
#define make_uint4(x, y, z, w) ((uint4)(x, y, z, w))
#define make_int4(x, y, z, w) ((int4)(x, y, z, w))
#define f32_bits as_uint
#define f32_from_bits(bits) as_float((u32)(bits))
#define f64_bits as_ulong
#define f64_from_bits(bits) as_double((u64)(bits))
#endif

/* The thread's item under mv_grid_1d, and its voxel under mv_grid_3d. Both may be past the end. */
#define ITEM ((i64)GROUP_X * THREADS_X + THREAD_X)
#define VOXEL_X (GROUP_X * 64 + THREAD_X)
#define VOXEL_Y (GROUP_Y * 4 + THREAD_Y)
#define VOXEL_Z GROUP_Z

#define PLAIN_KERNEL KERNEL
/* The same for a plain kernel: each is followed by the statement for one item or voxel. */
#define FOR_ITEMS(item, count) for (i64 item = ITEM, once_ = item < (count); once_; once_ = 0)
#define FOR_VOXELS(x, y, z, nx, ny)                                                                          \
    for (int x = VOXEL_X, y = VOXEL_Y, z = VOXEL_Z, once_ = x < (nx) && y < (ny); once_; once_ = 0)
#define local_add atomic_add /* to a group's own memory */

/* The element `count` times `stride` bytes after `base`. On NVIDIA cards this is one instruction, where
 * the compiler would spend up to seven on merging it with the arithmetic that made `base`. */
#define STRIDED(T, base, count, stride)                                                                      \
    (*(GLOBAL T *)strided_address((GLOBAL const char *)(base), count, stride))
DEVICE GLOBAL const char *strided_address(GLOBAL const char *base, u32 count, u32 stride) {
#if NVIDIA_SM
    /* The assembler joins these two, though it splits a mad.wide into three. */
    u32 low = (u32)(u64)base, high = (u32)((u64)base >> 32);
    __asm__("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.u32 %1, %2, %3, %1;"
            : "+r"(low), "+r"(high)
            : "r"(count), "r"(stride));
    const u64 address = (u64)high << 32 | low;
#if CUDA
    return (const char *)__cvta_global_to_generic(address);
#else
    return (GLOBAL const char *)address;
#endif
#else
    return base + (u64)count * stride;
#endif
}
#endif

/* A loop whose turns a group's threads share. */
#define FOR_ALL(i, count) for (int i = THREAD_X, i##_end = (count); i < i##_end; i += THREADS_X)

#define ALIGNED(bytes) __attribute__((aligned(bytes)))
/* A type of `count` values, `v[]`, that moves in one access. Its address must be a multiple of its size. */
#define DEFINE_PACK(name, T, count)                                                                          \
    typedef struct ALIGNED(BYTES(T) * (count)) name {                                                        \
        T v[count];                                                                                          \
    } name

/* Facts about a voxel type, which #if can test. */
#define BYTES(T) JOIN(BYTES_, T)
#define IS_FLOAT(T) JOIN(IS_FLOAT_, T)
#define LOWEST(T) JOIN(LOWEST_, T)
#define HIGHEST(T) JOIN(HIGHEST_, T)
/* clang-format off */
#define BYTES_u8 1
#define BYTES_i8 1
#define BYTES_u16 2
#define BYTES_i16 2
#define BYTES_u32 4
#define BYTES_i32 4
#define BYTES_f32 4
#define BYTES_f64 8
#define IS_FLOAT_u8 0
#define IS_FLOAT_i8 0
#define IS_FLOAT_u16 0
#define IS_FLOAT_i16 0
#define IS_FLOAT_u32 0
#define IS_FLOAT_i32 0
#define IS_FLOAT_f32 1
#define IS_FLOAT_f64 1
/* For integer types only. */
#define LOWEST_u8 0
#define LOWEST_i8 (-128)
#define LOWEST_u16 0
#define LOWEST_i16 (-32768)
#define LOWEST_u32 0
#define LOWEST_i32 (-2147483647 - 1)
#define HIGHEST_u8 255
#define HIGHEST_i8 127
#define HIGHEST_u16 65535
#define HIGHEST_i16 32767
#define HIGHEST_u32 4294967295U
#define HIGHEST_i32 2147483647
/* clang-format on */
