// cp.async: copies from global to shared memory that bypass the registers and do not block the thread. Before sm_80
// they are ordinary loads and stores.
#pragma once

#include "kernels/common/common.cuh"

// cp.async takes 32-bit addresses in the shared window. This is that of the block's dynamic shared memory.
__device__ inline unsigned shared_window()
{
    return static_cast<unsigned>(__cvta_generic_to_shared(shared_memory<char>()));
}

// The object at such an address.
template <class T>
__device__ T &in_shared(unsigned address)
{
    return *static_cast<T *>(__cvta_shared_to_generic(address));
}

// The object at an address that came from a table. The compiler cannot tell that it is in global memory, and would use
// the slower generic instructions.
template <class T, class Byte>
__device__ auto &in_global(Byte *address)
{
    __builtin_assume(__isGlobal(address));
    return *reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T> *>(address);
}

// `Bytes` bytes that move in one access.
template <int Bytes>
using Words = Pack<unsigned, Bytes / sizeof(unsigned)>;

// Starts a copy of 4, 8 or 16 bytes.
template <int Bytes>
__device__ void start_copy(unsigned shared, const char *global)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (Bytes == VECTOR_BYTES)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(global) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(global), "n"(Bytes) : "memory");
#else
    in_shared<Words<Bytes>>(shared) = in_global<Words<Bytes>>(global);
#endif
}

// The same for one object of such a size.
template <class T>
__device__ void start_element_copy(T *shared, const T *global)
{
    start_copy<sizeof(T)>(static_cast<unsigned>(__cvta_generic_to_shared(shared)),
                          reinterpret_cast<const char *>(global));
}

// The same for an aligned vector of which only the first `bytes` may be read. That is an even number up to 16.
// The rest of the vector in shared memory may become zeros.
__device__ inline void start_partial_copy(unsigned shared, const char *global, int bytes)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(global), "r"(bytes) : "memory");
#else
    if (bytes == VECTOR_BYTES)
        return start_copy<VECTOR_BYTES>(shared, global);
    for (int at = 0; at < bytes; at += 2)
        in_shared<uint16_t>(shared + at) = in_global<uint16_t>(global + at);
#endif
}

// Starts a copy for a tile. If `wanted` is false, it reads nothing and writes zeros.
//
// A vector copy that misses L2 fetches 256 bytes into it. The rows of a tile are short and far apart, and without this
// prefetch memory serves them 4% slower.
template <int Bytes>
__device__ void copy_or_zero(unsigned shared, const char *global, bool wanted)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (Bytes == VECTOR_BYTES)
        asm volatile(
            "{ .reg .pred p; setp.eq.s32 p, %2, 0; cp.async.cg.shared.global.L2::256B [%0], [%1], 16, p; }" ::"r"(
                shared),
            "l"(global), "r"(int{wanted})
            : "memory");
    else
        asm volatile(
            "{ .reg .pred p; setp.eq.s32 p, %2, 0; cp.async.ca.shared.global.L2::128B [%0], [%1], %3, p; }" ::"r"(
                shared),
            "l"(global), "r"(int{wanted}), "n"(Bytes)
            : "memory");
#else
    in_shared<Words<Bytes>>(shared) = wanted ? in_global<Words<Bytes>>(global) : Words<Bytes>{};
#endif
}

// Makes one group of the copies that this thread has started since the last call.
__device__ inline void end_copy_group()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until all but the `Latest` most recent of this thread's groups have arrived. Other threads may read the data
// only after a barrier.
template <int Latest>
__device__ void await_copy_groups()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
#endif
}

// Returns x through a shuffle, which the compiler cannot see through. When it is short of registers, it would otherwise
// recompute x in every iteration of a loop. The whole warp must call this.
__device__ inline unsigned kept_in_register(unsigned x)
{
    return __shfl_sync(whole_warp, x, lane_of_thread());
}

// The opposite: what is computed from the result is computed again, and not kept from an earlier use of x.
__device__ inline int64_t opaque(int64_t x)
{
#ifdef __CUDA_ARCH__
    asm volatile("" : "+l"(x));
#endif
    return x;
}
