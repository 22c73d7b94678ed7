/* Types and markers for code that a C or C++ compiler, nvcc and NVRTC all compile. */
#ifndef KEEL_DEVICE_BASE_H
#define KEEL_DEVICE_BASE_H

#ifdef __CUDACC_RTC__ /* NVRTC has no standard headers */
typedef int int32_t;
typedef long int64_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef unsigned long uintptr_t;
#else
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __CUDACC__
#define KEEL_HOST_DEVICE __host__ __device__
#define KEEL_FORCE_INLINE __forceinline__
#else
#define KEEL_HOST_DEVICE
#define KEEL_FORCE_INLINE inline __attribute__((always_inline))
#endif

/** Starts the definition of a small function for both host and device. */
#define KEEL_INLINE static KEEL_HOST_DEVICE KEEL_FORCE_INLINE

/** In device code, the version being compiled for, such as 900; on the host, 0. */
#ifdef __CUDA_ARCH__
#define KEEL_PTX_VERSION __CUDA_ARCH__
#else
#define KEEL_PTX_VERSION 0
#endif

#define KEEL__UNWRAP(...) __VA_ARGS__

/** Unrolls the next loop on a GPU, where an array stays in registers only if it is unrolled. */
#ifdef __CUDA_ARCH__
#define KEEL_UNROLL _Pragma("unroll")
#else
#define KEEL_UNROLL
#endif

#endif
