// What every kernel file needs: vector accesses, fast division, launching, and the step from a run-time type to a
// template argument.
#pragma once

#include "kernels/common/launch_site.h"
#include "spec/half.h"
#include "spec/long_sums.h"

#include <cstdint>
#include <type_traits>

#define CUDA_TRY(call)                                                                                                 \
    do {                                                                                                               \
        const cudaError_t error_ = (call);                                                                             \
        if (error_ != cudaSuccess)                                                                                     \
            return error_;                                                                                             \
    } while (0)

constexpr int warp_threads = 32;
constexpr unsigned whole_warp = 0xffffffff; // The mask of all lanes, for the *_sync intrinsics.

__device__ inline int lane_of_thread()
{
    return static_cast<int>(threadIdx.x) % warp_threads;
}

// The number of bits needed to write x. So bits_in(n - 1) is log2(n), rounded up.
inline int bits_in(uint64_t x)
{
    return x == 0 ? 0 : 64 - __builtin_clzll(x);
}

// N consecutive elements, aligned so that one instruction loads or stores them all.
template <class T, int N>
struct alignas(N * sizeof(T)) Pack {
    T at[N];
};

// The elements in a vector, which is the widest pack: 16 bytes.
template <class T>
constexpr int vector_length = VECTOR_BYTES / sizeof(T);

// Divides by a number that is fixed at launch, with one multiplication by its reciprocal. The host constructs it. The
// result is exact for operands below 2^15.
class Divisor
{
public:
    Divisor() = default;
    explicit Divisor(int value) : value_(value), inverse_((0x80000000U + value - 1) / value) {}

    __host__ __device__ int value() const { return value_; }
    __device__ int quotient(int x) const { return static_cast<int>(__umulhi(2 * x, inverse_)); }
    __device__ int remainder(int x) const { return x - quotient(x) * value_; }

private:
    int value_;
    unsigned inverse_;
};

// The same for any non-negative 64-bit operands. The compiler's own 64-bit division is a long routine with branches,
// whose cost is measurable in a kernel that runs for a few microseconds.
class LongDivisor
{
public:
    explicit LongDivisor(int64_t value) : value_(value), inverse_(value > 0 ? UINT64_MAX / value : 0) {}

    __host__ __device__ int64_t value() const { return value_; }

    // Returns the quotient, and leaves the remainder in x.
    __device__ int64_t divide(int64_t &x) const
    {
        // The reciprocal was rounded down, so the estimate is the quotient or one less.
        const auto estimate = static_cast<int64_t>(__umul64hi(x, inverse_));
        x -= estimate * value_;
        const bool short_by_one = x >= value_;
        x -= short_by_one ? value_ : 0;
        return estimate + short_by_one;
    }

private:
    int64_t value_;
    uint64_t inverse_;
};

// How many of the `length` ascending numbers are less than `key`, by binary search, as in std::lower_bound.
template <class Number>
__device__ unsigned count_below(const Number *numbers, unsigned length, int64_t key)
{
    unsigned first = 0;
    while (first < length) {
        const unsigned middle = first + (length - first) / 2;
        if (numbers[middle] < key)
            first = middle + 1;
        else
            length = middle;
    }
    return first;
}

// Returns the address in a way that the compiler cannot see through. It then adds an index to it in one instruction,
// where it would otherwise derive each address from the kernel's parameters again.
template <class T>
__device__ T *held(T *address)
{
#ifdef __CUDA_ARCH__
    asm("" : "+l"(address));
#endif
    return address;
}

__device__ inline void prefetch_to_l2(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// The block's dynamic shared memory.
template <class T>
__device__ T *shared_memory()
{
    extern __shared__ __align__(128) unsigned char block_memory[];
    return reinterpret_cast<T *>(block_memory);
}

// Programmatic dependent launch. A kernel launched with `use_pdl` may start as soon as every block of the previous
// kernel has called pdl_launch_dependents() or ended, which saves about 1 us. It must call pdl_wait() before it touches
// memory that earlier kernels use: that waits until they have finished.

__device__ inline void pdl_launch_dependents()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void pdl_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// The configuration of a launch.
struct Grid {
    int64_t blocks; // gridDim.x
    dim3 threads;
    int shared_bytes = 0;        // Dynamic shared memory.
    int static_shared_bytes = 0; // An upper bound, needed only if the kernel has both kinds.
    unsigned layers = 1;         // gridDim.y
    bool use_pdl = false;
    unsigned planes = 1; // gridDim.z
};

// Spreads a long grid over x and z. A kernel that is launched with the result must number its blocks with
// block_number(), and must allow for a few more blocks than it asked for.
//
// CUDA allows fewer than 2^31 blocks along x. That is enough for a kernel whose threads each write their own memory,
// but a broadcast input can ask for any amount of work. The grid starts to use z long before it must, so that tests can
// reach this code.
inline Grid of_any_length(Grid grid)
{
    constexpr int64_t usual_blocks = 1 << 20, most_planes = 65535;
    grid.planes = static_cast<unsigned>(min_i64(grid.blocks / usual_blocks + 1, most_planes));
    grid.blocks = ceil_div(grid.blocks, grid.planes);
    return grid;
}

__device__ inline int64_t block_number()
{
    return int64_t{blockIdx.z} * gridDim.x + blockIdx.x;
}

// Launches a kernel and returns that launch's own error, which the <<<>>> syntax cannot. An empty grid does nothing.
template <class... Parameters, class... Arguments>
cudaError_t launch(launch_site site, Grid grid, void (*kernel)(Parameters...), const Arguments &...arguments)
{
    constexpr int shared_bytes_without_asking = 48 << 10;
    if (grid.blocks == 0)
        return cudaSuccess;
    if (grid.blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    // More than 48 KiB needs an opt-in. The attribute is shared by all host threads, which may launch the same kernel
    // with other sizes, so it is always set to the card's limit.
    if (grid.shared_bytes + grid.static_shared_bytes > shared_bytes_without_asking)
        CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      site.card->shared_bytes - grid.static_shared_bytes));
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(static_cast<unsigned>(grid.blocks), grid.layers, grid.planes);
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = site.stream;
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    config.attrs = &early;
    config.numAttrs = grid.use_pdl && site.card->architecture >= 90;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// These turn a run-time argument into a compile-time one. They call the generic lambda `body` with a dummy value, whose
// type is the element type, or std::true_type or std::false_type for a flag.

// f32 or f64.
template <class Body>
auto with_floating_type(cumat_type type, Body body)
{
    return type == CUMAT_F32 ? body(float{}) : body(double{});
}

// Those two, f16 or bf16.
template <class Body>
auto with_stored_floating_type(cumat_type type, Body body)
{
    if (is_16_bit(type))
        return type == CUMAT_F16 ? body(f16{}) : body(bf16{});
    return with_floating_type(type, body);
}

// Any element type.
template <class Body>
auto with_type(cumat_type type, Body body)
{
    if (is_floating(type))
        return with_stored_floating_type(type, body);
    return type == CUMAT_I32 ? body(int32_t{}) : body(int64_t{});
}

template <class Body>
auto with_flag(bool flag, Body body)
{
    return flag ? body(std::true_type{}) : body(std::false_type{});
}
