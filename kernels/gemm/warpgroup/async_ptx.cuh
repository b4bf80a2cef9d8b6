// The PTX by which Hopper moves tiles without a thread's help: mbarriers, and the tensor memory accelerator (TMA).
// Addresses are those of the shared window.
#pragma once

#include "kernels/common/async_copy.cuh"

#include <cuda.h>

// True for one lane of the warp, all of which must call it. Unlike a test of the lane's number, this tells the compiler
// that a single thread gives TMA its operands.
__device__ inline bool is_elected()
{
    unsigned elected = 0;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected != 0;
}

// ---- mbarriers ----

// A phase ends when it has had all its arrivals, and all the bytes that it was told to expect.
struct Mbarrier {
    static constexpr int bytes = 8;
    unsigned address;

    __device__ void make(int arrivals) const
    {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
    }

    __device__ void arrive_expecting(int copied_bytes) const
    {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(copied_bytes)
                     : "memory");
    }

    __device__ void arrive() const
    {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
    }

    // Waits for the end of the phase with this parity. For a new mbarrier, the phase with parity 1 counts as ended.
    __device__ void wait(unsigned parity) const
    {
        asm volatile("{ .reg .pred ended;"
                     "  again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
                     "  @!ended bra again; }" ::"r"(address),
                     "r"(parity)
                     : "memory");
    }
};

// ---- TMA ----

// A batch of matrices, of which TMA copies boxes. A box is some rows of 128 bytes. In shared memory, vector v of its
// row r lies at position v ^ r % 8 of that row, so that a column's vectors fall in different banks. What a box has
// outside the matrix is read as zeros, and is not written.
struct TensorMap {
    CUtensorMap descriptor;
    int box_rows;
    bool is_interleaved; // The descriptor's axes ascend by stride, and here the items come before the rows.
    bool is_one_item;    // It serves for any item.

    __device__ void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(&descriptor)); }

    __device__ void start_load(unsigned shared, int item, int row, int col, Mbarrier arrival) const
    {
        const int2 at = outer_axes(item, row);
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared),
                     "l"(&descriptor), "r"(col), "r"(at.x), "r"(at.y), "r"(arrival.address)
                     : "memory");
    }

    __device__ void start_store(unsigned shared, int item, int row, int col) const
    {
        const int2 at = outer_axes(item, row);
        asm volatile(
            "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&descriptor),
            "r"(col), "r"(at.x), "r"(at.y), "r"(shared)
            : "memory");
    }

private:
    __device__ int2 outer_axes(int item, int row) const
    {
        return is_interleaved ? int2{item, row} : int2{row, is_one_item ? 0 : item};
    }
};

constexpr int box_row_bytes = 128;

// The address of a vector in a box, which must start on a multiple of 1,024 bytes.
__device__ inline unsigned vector_in_box(unsigned box, int row, int vector)
{
    return box + row * box_row_bytes + (vector ^ row % 8) * VECTOR_BYTES;
}

// Makes one group of the stores that this thread has started since the last call. It may be empty.
__device__ inline void end_store_group()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until all but the `Latest` most recent of this thread's groups have read their shared memory.
template <int Latest>
__device__ void await_stores_reading()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Latest) : "memory");
}

// Lets TMA and wgmma see what this thread has written to shared memory, mbarriers included. A barrier must follow.
__device__ inline void fence_shared_writes()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
