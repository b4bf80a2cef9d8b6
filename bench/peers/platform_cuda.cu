// The GPU: device events around a run that starts with an empty L2, and cuBLAS and plain atomics as the peers.
#include "peers/cuda_peers.cuh"

#include <string>
#include <vector>

#define QUOTED(x) #x
#define DOTTED(major, minor) QUOTED(major) "." QUOTED(minor)

namespace
{

constexpr size_t flush_bytes = size_t{256} << 20;
constexpr size_t workspace_bytes = size_t{32} << 20;

cudaEvent_t start, stop;
void *flush_buffer, *workspace;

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
    cumat_device_info info = {};
    cumat_context_describe(context, &info);
    check(cudaSetDevice(std::stoi(info.device + sizeof "cuda:" - 1)));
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

void allow_tf32(bool allowed)
{
    check(cublasSetMathMode(blas, allowed ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH));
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

cudaDataType data_type(cumat_type type)
{
    if (type == CUMAT_F16 || type == CUMAT_BF16)
        return type == CUMAT_F16 ? CUDA_R_16F : CUDA_R_16BF;
    return type == CUMAT_F32 ? CUDA_R_32F : CUDA_R_64F;
}

// A peer_gemm for column-major cuBLAS, which computes c' = op(b)' op(a)'. Sums are in f32 unless the inputs are f64.
struct Gemm {
    explicit Gemm(void *argument)
        : p(*static_cast<const peer_gemm *>(argument)), op_a(p.op_a == CUMAT_TRANS ? CUBLAS_OP_T : CUBLAS_OP_N),
          op_b(p.op_b == CUMAT_TRANS ? CUBLAS_OP_T : CUBLAS_OP_N), m(static_cast<int>(p.m)), n(static_cast<int>(p.n)),
          k(static_cast<int>(p.k)), batch(static_cast<int>(p.batch)), lda(lda_of(&p)), ldb(ldb_of(&p)),
          ldc(row_stride_of(&p, p.n)), a_step((p.op_a == CUMAT_TRANS ? p.k : p.m) * lda),
          b_step((p.op_b == CUMAT_TRANS ? p.n : p.k) * ldb), c_step(p.m * ldc), type(data_type(p.type)),
          c_type(data_type(c_type_of(&p))), compute(p.type == CUMAT_F64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F)
    {
    }

    // The address of 0 or 1 in the type of the sums.
    const void *scalar(int value) const
    {
        static constexpr float in_f32[] = {0, 1};
        static constexpr double in_f64[] = {0, 1};
        return p.type == CUMAT_F64 ? static_cast<const void *>(in_f64 + value) : in_f32 + value;
    }

    // Multiplies one item of a and b into one of c.
    void multiply(int item, int beta, int c_item) const
    {
        const int64_t size = cumat_type_size(p.type);
        check(cublasGemmEx(blas, op_b, op_a, n, m, k, scalar(1), static_cast<char *>(p.b) + item * b_step * size, type,
                           ldb, static_cast<char *>(p.a) + item * a_step * size, type, lda, scalar(beta),
                           static_cast<char *>(p.c) + c_item * c_step * cumat_type_size(c_type_of(&p)), c_type, ldc,
                           compute, CUBLAS_GEMM_DEFAULT));
    }

    const peer_gemm &p;
    cublasOperation_t op_a, op_b;
    int m, n, k, batch, lda, ldb, ldc;
    int64_t a_step, b_step, c_step;
    cudaDataType type, c_type;
    cublasComputeType_t compute;
};

void looped(void *argument)
{
    const Gemm g(argument);
    for (int i = 0; i < g.batch; i++)
        g.multiply(i, 0, i);
}

// cuBLAS has this call from 12.5 on. To it, each product is a group of one.
#if CUBLAS_VERSION >= 120500
void grouped(void *argument)
{
    const auto &p = *static_cast<const peer_groups *>(argument);
    const Gemm first(p.products);
    const auto count = static_cast<size_t>(p.count);
    const auto each = [&](int Gemm::*member) {
        std::vector<int> values(count);
        for (size_t i = 0; i < count; i++)
            values[i] = Gemm(p.products + i).*member;
        return values;
    };
    const std::vector<cublasOperation_t> op_a(count, first.op_a), op_b(count, first.op_b);
    const auto multiply = [&](auto one) {
        const std::vector<decltype(one)> ones(count, 1), zeros(count, 0);
        check(cublasGemmGroupedBatchedEx(blas, op_b.data(), op_a.data(), each(&Gemm::n).data(), each(&Gemm::m).data(),
                                         each(&Gemm::k).data(), ones.data(), p.table + count, first.type,
                                         each(&Gemm::ldb).data(), p.table, first.type, each(&Gemm::lda).data(),
                                         zeros.data(), p.table + 2 * count, first.c_type, each(&Gemm::ldc).data(),
                                         static_cast<int>(count), each(&Gemm::batch).data(), first.compute));
    };
    first.p.type == CUMAT_F64 ? multiply(1.0) : multiply(1.0F);
}
#else
constexpr void (*grouped)(void *) = nullptr;
#endif

void looped_reduce(void *argument)
{
    const Gemm g(argument);
    for (int i = 0; i < g.batch; i++)
        g.multiply(i, i > 0 ? 1 : 0, 0);
}

void strided(void *argument)
{
    const Gemm g(argument);
    check(cublasGemmStridedBatchedEx(blas, g.op_b, g.op_a, g.n, g.m, g.k, g.scalar(1), g.p.b, g.type, g.ldb, g.b_step,
                                     g.p.a, g.type, g.lda, g.a_step, g.scalar(0), g.p.c, g.c_type, g.ldc, g.c_step,
                                     g.batch, g.compute, CUBLAS_GEMM_DEFAULT));
}

void pointers(void *argument)
{
    const Gemm g(argument);
    check(cublasGemmBatchedEx(blas, g.op_b, g.op_a, g.n, g.m, g.k, g.scalar(1), g.p.table + g.batch, g.type, g.ldb,
                              g.p.table, g.type, g.lda, g.scalar(0), g.p.table + 2 * g.p.batch, g.c_type, g.ldc,
                              g.batch, g.compute, CUBLAS_GEMM_DEFAULT));
}

template <class T, class Gemv>
void times_ones(const peer_sum &p, Gemv call)
{
    const T one = 1;
    const T zero = 0;
    const int length = static_cast<int>(p.length);
    check(call(blas, CUBLAS_OP_N, length, static_cast<int>(p.batch), &one, static_cast<const T *>(p.a), length,
               static_cast<const T *>(p.ones), 1, &zero, static_cast<T *>(p.c), 1));
}

void gemv(void *argument)
{
    const auto &p = *static_cast<const peer_sum *>(argument);
    if (p.type == CUMAT_F32)
        times_ones<float>(p, cublasSgemv);
    else
        times_ones<double>(p, cublasDgemv);
}

void strided_and_gemv(void *argument)
{
    peer_gemm p = *static_cast<const peer_gemm *>(argument);
    peer_sum sum = {c_type_of(&p), p.m * p.n, p.batch, p.products, p.ones, p.c};
    p.c = p.products;
    strided(&p);
    gemv(&sum);
}

template <class T, class Axpy>
void add_each_line(const peer_update &p, Axpy axpy)
{
    const T one = 1;
    for (int64_t i = 0; i < p.n; i++)
        check(axpy(blas, static_cast<int>(p.width), &one, static_cast<const T *>(p.a) + i * p.width, 1,
                   static_cast<T *>(p.table) + p.host_index[i] * p.width, 1));
}

void line_by_line(void *argument)
{
    const auto &p = *static_cast<const peer_update *>(argument);
    if (p.type == CUMAT_F32)
        add_each_line<float>(p, cublasSaxpy);
    else
        add_each_line<double>(p, cublasDaxpy);
}

// A thread for each T of a.
template <class T>
__global__ void add_atomically(const T *a, const int32_t *index, T *table, size_t width, size_t total)
{
    const size_t at = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (at >= total)
        return;
    T *place = table + index[at / width] * width + at % width;
#if __CUDA_ARCH__ < 900
    if constexpr (sizeof(T) == sizeof(float4)) {
        for (int i = 0; i < 4; i++)
            atomicAdd(reinterpret_cast<float *>(place) + i, reinterpret_cast<const float *>(a + at)[i]);
    } else
#endif
        atomicAdd(place, a[at]);
}

template <class T>
void launch_atomics(const peer_update &p)
{
    constexpr unsigned threads = 256;
    const size_t width = p.width * cumat_type_size(p.type) / sizeof(T);
    const size_t total = p.n * width;
    add_atomically<<<(total + threads - 1) / threads, threads, 0, stream>>>(static_cast<const T *>(p.a), p.index,
                                                                            static_cast<T *>(p.table), width, total);
}

void atomic(void *argument)
{
    const auto &p = *static_cast<const peer_update *>(argument);
    (p.type == CUMAT_F32 ? launch_atomics<float> : launch_atomics<double>)(p);
}

void atomic_x4(void *argument)
{
    launch_atomics<float4>(*static_cast<const peer_update *>(argument));
}

} // namespace

const platform cuda_platform = {
    true,
    DOTTED(__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__),
    open_gpu,
    close_gpu,
    allow_tf32,
    time_once,
    copy,
    looped,
    strided,
    pointers,
    looped_reduce,
    strided_and_gemv,
    grouped,
    gemv,
    line_by_line,
    atomic,
    atomic_x4,
    &cusparse_peer,
    &cusparse_sddmm_peer,
};
