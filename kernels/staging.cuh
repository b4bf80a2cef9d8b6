// Moving a block's share of a batch of small matrices between global and shared memory.
//
// In shared memory every row starts on a vector boundary, whatever the matrix's own strides and alignment. Those decide
// only how wide each copy is, so the arithmetic that follows is the same for all layouts.
#pragma once

#include "common.cuh"

#include <cuda_pipeline_primitives.h>

// One matrix in global memory. Sizes are in bytes.
struct Stored {
    char *data;
    int64_t row_stride;
    int rows, row_bytes;
};

// One operand's place in shared memory, and how a block's threads share its copies.
//
// Consecutive threads take consecutive pieces of a row, then consecutive rows, then consecutive items, so a pass of the
// block over packed matrices is one contiguous stretch. A thread keeps its column: its loops only add strides.
struct Panel {
    int offset, pitch, item_pitch; // Bytes. An item pitch of 0 means one matrix that serves every item.
    int access;                    // Bytes in a piece.
    Divisor pieces_per_row, rows_per_pass;
    int items_per_pass;

    void share_among(int threads, int rows, int row_bytes)
    {
        pieces_per_row = Divisor(row_bytes / access);
        const int lines = threads / pieces_per_row.value();
        rows_per_pass = Divisor(static_cast<int>(min_i64(rows, lines)));
        items_per_pass = lines / rows_per_pass.value();
    }
};

// Calls move(global address, shared offset) for this thread's pieces of the matrices locate(0) to locate(items - 1).
template <class Locate, class Move>
__device__ void for_each_piece(const Panel &panel, int items, Locate locate, Move move)
{
    const int thread = static_cast<int>(threadIdx.x);
    const int line = panel.pieces_per_row.quotient(thread);
    const int column = panel.pieces_per_row.remainder(thread) * panel.access;
    const int first_row = panel.rows_per_pass.remainder(line);
    const int first_item = panel.rows_per_pass.quotient(line);
    const int row_step = panel.rows_per_pass.value();
    if (first_item >= panel.items_per_pass)
        return;

#pragma unroll 1
    for (int item = first_item; item < items; item += panel.items_per_pass) {
        const Stored matrix = locate(item);
        if (column >= matrix.row_bytes)
            continue;
        char *global = matrix.data + first_row * matrix.row_stride + column;
        int shared = panel.offset + item * panel.item_pitch + first_row * panel.pitch + column;
#pragma unroll 1
        for (int row = first_row; row < matrix.rows; row += row_step) {
            move(global, shared);
            global += row_step * matrix.row_stride;
            shared += row_step * panel.pitch;
        }
    }
}

// Calls `body` with a value of `access` bytes.
template <class T, class Body>
__device__ void with_piece(int access, Body body)
{
    if (access == 16)
        body(uint4{});
    else if (access == 8 || sizeof(T) == 8)
        body(uint2{});
    else
        body(unsigned{});
}

// Starts the copies into shared memory. From sm_80 on they bypass the registers, so all of them are in flight at once.
template <class T, class Locate>
__device__ void start_loading(char *shared, const Panel &panel, int items, Locate locate)
{
    with_piece<T>(panel.access, [&](auto piece) {
        for_each_piece(panel, panel.item_pitch == 0 ? 1 : items, locate, [&](const char *global, int offset) {
            __pipeline_memcpy_async(shared + offset, global, sizeof piece);
        });
    });
}

__device__ inline void finish_loading()
{
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

template <class T, class Locate>
__device__ void store(const char *shared, const Panel &panel, int items, Locate locate)
{
    with_piece<T>(panel.access, [&](auto piece) {
        using Piece = decltype(piece);
        for_each_piece(panel, items, locate, [&](char *global, int offset) {
            __stwb(reinterpret_cast<Piece *>(global), *reinterpret_cast<const Piece *>(shared + offset));
        });
    });
}
