// What the two peers that call cuSPARSE share: a handle, device memory, and a matrix's arrays.
#pragma once

#define DISABLE_CUSPARSE_DEPRECATED
#include "peers/cuda_peers.cuh"

#include <cusparse.h>

#include <vector>

inline void check(cusparseStatus_t status)
{
    if (status != CUSPARSE_STATUS_SUCCESS)
        die("cuSPARSE: %s", cusparseGetErrorString(status));
}

class Session
{
public:
    Session(const Session &) = delete;
    Session &operator=(const Session &) = delete;

protected:
    struct Arrays {
        int *starts, *col;
        void *value;
    };

    Session()
    {
        check(cusparseCreate(&handle_));
        check(cusparseSetStream(handle_, stream));
    }

    ~Session()
    {
        check(cusparseDestroy(handle_));
        for (void *block : memory_)
            check(cudaFree(block));
    }

    void *new_memory(int64_t bytes)
    {
        void *block = nullptr;
        check(cudaMalloc(&block, bytes));
        memory_.push_back(block);
        return block;
    }

    Arrays new_arrays(const peer_spmm &p, int64_t rows)
    {
        return {static_cast<int *>(new_memory((rows + 1) * int{sizeof(int)})),
                static_cast<int *>(new_memory(p.entries * int{sizeof(int)})),
                new_memory(p.entries * cumat_type_size(p.type))};
    }

    static void upload(const peer_spmm &p, const Arrays &to)
    {
        check(cudaMemcpyAsync(to.starts, p.starts, (p.rows + 1) * sizeof(int), cudaMemcpyDefault, stream));
        check(cudaMemcpyAsync(to.col, p.col, p.entries * sizeof(int), cudaMemcpyDefault, stream));
        check(cudaMemcpyAsync(to.value, p.value, p.entries * cumat_type_size(p.type), cudaMemcpyDefault, stream));
    }

    static constexpr float f32_one = 1, f32_zero = 0;
    static constexpr double f64_one = 1, f64_zero = 0;

    static const void *one(const peer_spmm &p)
    {
        return p.type == CUMAT_F32 ? static_cast<const void *>(&f32_one) : &f64_one;
    }
    static const void *zero(const peer_spmm &p)
    {
        return p.type == CUMAT_F32 ? static_cast<const void *>(&f32_zero) : &f64_zero;
    }

    cusparseHandle_t handle_ = nullptr;

private:
    std::vector<void *> memory_;
};
