// The GPU: device events around a run that starts with an empty L2, and cuBLAS called directly as the peer.
#include <cublas_v2.h>
#include <cuda_runtime.h>

extern "C" {
#include "platform.h"
}

#define QUOTED(x) #x
#define DOTTED(major, minor) QUOTED(major) "." QUOTED(minor)

namespace
{

constexpr size_t flush_bytes = size_t{256} << 20;
constexpr size_t workspace_bytes = size_t{32} << 20;

cudaStream_t stream;
cudaEvent_t start, stop;
cublasHandle_t blas;
void *flush_buffer, *workspace;

void check(cudaError_t error)
{
    if (error != cudaSuccess)
        die("CUDA: %s", cudaGetErrorString(error));
}

void check(cublasStatus_t status)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        die("cuBLAS: %s", cublasGetStatusString(status));
}

// Reads only: a write would leave dirty lines for the timed run to evict. The store never happens, but keeps the load.
__global__ void read_all(uint4 *buffer)
{
    uint4 &mine = buffer[blockIdx.x * blockDim.x + threadIdx.x];
    const uint4 value = mine;
    if ((value.x ^ value.y ^ value.z ^ value.w) == 1)
        mine.x = 1;
}

void open_gpu(cumat_context *context)
{
    stream = static_cast<cudaStream_t>(cumat_context_stream(context));
    int ordinal = 0;
    check(cudaStreamGetDevice(stream, &ordinal));
    check(cudaSetDevice(ordinal));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    check(cudaMalloc(&flush_buffer, flush_bytes));
    check(cudaMemsetAsync(flush_buffer, 0x5a, flush_bytes, stream));
    check(cudaMalloc(&workspace, workspace_bytes));
    check(cublasCreate(&blas));
    check(cublasSetStream(blas, stream));
    check(cublasSetWorkspace(blas, workspace, workspace_bytes));
}

void close_gpu()
{
    check(cublasDestroy(blas));
    check(cudaFree(workspace));
    check(cudaFree(flush_buffer));
    check(cudaEventDestroy(stop));
    check(cudaEventDestroy(start));
}

double time_once(task work)
{
    constexpr unsigned threads = 512;
    read_all<<<flush_bytes / sizeof(uint4) / threads, threads, 0, stream>>>(static_cast<uint4 *>(flush_buffer));
    check(cudaEventRecord(start, stream));
    work.run(work.argument);
    check(cudaEventRecord(stop, stream));
    check(cudaEventSynchronize(stop));
    check(cudaGetLastError());
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    return 1000.0 * milliseconds;
}

void copy(void *argument)
{
    const auto &p = *static_cast<const peer_copy *>(argument);
    check(cudaMemcpyAsync(p.to, p.from, p.bytes, cudaMemcpyDeviceToDevice, stream));
}

// A peer_gemm for column-major cuBLAS, which computes c' = op(b)' op(a)'.
template <class T>
struct Gemm {
    explicit Gemm(const peer_gemm &p)
        : op_a(p.op_a == CUMAT_TRANS ? CUBLAS_OP_T : CUBLAS_OP_N),
          op_b(p.op_b == CUMAT_TRANS ? CUBLAS_OP_T : CUBLAS_OP_N), m(static_cast<int>(p.m)), n(static_cast<int>(p.n)),
          k(static_cast<int>(p.k)), batch(static_cast<int>(p.batch)), lda(lda_of(&p)), ldb(ldb_of(&p)),
          a_step(p.m * p.k), b_step(p.k * p.n), c_step(p.m * p.n), a(static_cast<T *>(p.a)), b(static_cast<T *>(p.b)),
          c(static_cast<T *>(p.c)), table(reinterpret_cast<T *const *>(p.table))
    {
    }

    cublasOperation_t op_a, op_b;
    int m, n, k, batch, lda, ldb;
    int64_t a_step, b_step, c_step;
    T *a, *b, *c;
    T *const *table;
    T one = 1, zero = 0;
};

template <class Single, class Double, class Body>
void with_gemm(void *argument, Single f32_call, Double f64_call, Body body)
{
    const auto &p = *static_cast<const peer_gemm *>(argument);
    if (p.type == CUMAT_F32)
        body(f32_call, Gemm<float>(p));
    else
        body(f64_call, Gemm<double>(p));
}

void looped(void *argument)
{
    with_gemm(argument, cublasSgemm, cublasDgemm, [](auto call, const auto &g) {
        for (int i = 0; i < g.batch; i++)
            check(call(blas, g.op_b, g.op_a, g.n, g.m, g.k, &g.one, g.b + i * g.b_step, g.ldb, g.a + i * g.a_step,
                       g.lda, &g.zero, g.c + i * g.c_step, g.n));
    });
}

void strided(void *argument)
{
    with_gemm(argument, cublasSgemmStridedBatched, cublasDgemmStridedBatched, [](auto call, const auto &g) {
        check(call(blas, g.op_b, g.op_a, g.n, g.m, g.k, &g.one, g.b, g.ldb, g.b_step, g.a, g.lda, g.a_step, &g.zero,
                   g.c, g.n, g.c_step, g.batch));
    });
}

void pointers(void *argument)
{
    with_gemm(argument, cublasSgemmBatched, cublasDgemmBatched, [](auto call, const auto &g) {
        check(call(blas, g.op_b, g.op_a, g.n, g.m, g.k, &g.one, g.table + g.batch, g.ldb, g.table, g.lda, &g.zero,
                   g.table + 2 * int64_t{g.batch}, g.n, g.batch));
    });
}

} // namespace

const platform cuda_platform = {
    true,    DOTTED(__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__), open_gpu, close_gpu, time_once, copy, looped, strided,
    pointers};
