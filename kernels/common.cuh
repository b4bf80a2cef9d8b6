// What every kernel file needs: launching, run-time types as template arguments, and wide accesses.
#pragma once

#include "launchers.h"

#include <cstdint>
#include <type_traits>

constexpr int warp_threads = 32;

// N elements that move in one access.
template <class T, int N>
struct alignas(N * sizeof(T)) Pack {
    T at[N];
};

template <class T>
constexpr int vector_length = VECTOR_BYTES / sizeof(T);

// Division by a constant that is known only at launch, in one multiplication. Exact for operands below 2^15.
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

struct Grid {
    int64_t blocks;
    dim3 threads;
    int shared_bytes = 0;
};

// Returns this launch's own error, which the <<<>>> syntax cannot.
template <class... Parameters, class... Arguments>
cudaError_t launch(launch_site site, Grid grid, void (*kernel)(Parameters...), const Arguments &...arguments)
{
    constexpr int shared_bytes_without_asking = 48 << 10;
    if (grid.blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    if (grid.shared_bytes > shared_bytes_without_asking) {
        // Always the card's limit: other threads launch the same kernel with other sizes.
        cudaError_t error =
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, site.shared_bytes);
        if (error != cudaSuccess)
            return error;
    }
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = site.stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// These call `body` with a value whose C++ type stands for the run-time argument.

template <class Body>
auto with_floating_type(cumat_type type, Body body)
{
    return type == CUMAT_F32 ? body(float{}) : body(double{});
}

template <class Body>
auto with_type(cumat_type type, Body body)
{
    if (is_floating(type))
        return with_floating_type(type, body);
    return type == CUMAT_I32 ? body(int32_t{}) : body(int64_t{});
}

template <class Body>
auto with_flag(bool flag, Body body)
{
    return flag ? body(std::true_type{}) : body(std::false_type{});
}
