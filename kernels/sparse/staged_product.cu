// A dense matrix times a sparse one with few entries, without transposing either.
//
// This is the SpMM whose b and c are taken by columns, so the usual kernel would gather single elements from all over
// b. Here a block copies a few whole rows of the dense matrix to shared memory, where gathers are cheap. (Row e of that
// matrix is element e of every line of b.) A thread then takes one row of s at a time, with a chain for each staged
// row. Neighbouring threads write neighbouring elements of c.
#include "kernels/common/async_copy.cuh"
#include "kernels/sparse/product.cuh"

namespace
{

constexpr int block_threads = 512;
constexpr int most_staged = 8;

template <class T>
struct Job : SparseProduct<T> {
    int staged, pitch; // The dense rows that a block stages, and their stride in shared memory.
    bool wide;
};

template <int Bytes, class T>
__device__ void stage(const Job<T> &job, int64_t first_element, int elements)
{
    constexpr int length = Bytes / sizeof(T);
    for (int i = 0; i < elements; i++) {
        const T *from = element_of<T>(job.b, 0, 0, first_element + i);
        const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared_memory<T>() + i * job.pitch));
        for (int line = static_cast<int>(threadIdx.x) * length; line < job.b.lines; line += block_threads * length)
            copy_or_zero<Bytes>(to + line * sizeof(T), reinterpret_cast<const char *>(from + line), true);
    }
    end_copy_group();
}

template <class T>
__device__ void multiply_row(const Job<T> &job, int64_t row, int64_t first_element, int elements)
{
    constexpr int burst = 4;
    const sparse_span &s = job.s;
    T sums[most_staged] = {};
    for (unsigned first = row_begin(&s, row), end = row_begin(&s, row + 1); first < end; first += burst) {
        int32_t cols[burst];
        T values[burst];
#pragma unroll
        for (int i = 0; i < burst; i++) {
            cols[i] = first + i < end ? s.col[first + i] : -1;
            values[i] = first + i < end ? *job.value_at(first + i) : 0;
        }
#pragma unroll
        for (int i = 0; i < burst && cols[i] >= 0; i++) {
#pragma unroll
            for (int j = 0; j < most_staged; j++)
                sums[j] = j < elements ? fma(values[i], shared_memory<T>()[j * job.pitch + cols[i]], sums[j]) : 0;
        }
    }
    T *c = element_of<T>(job.c, 0, row, first_element);
#pragma unroll
    for (int j = 0; j < most_staged; j++, c += job.c.element_stride) {
        if (j < elements)
            *c = job.result(sums[j], *c);
    }
}

template <class T>
__global__ void __launch_bounds__(block_threads, 2) staged_spmm_kernel(const __grid_constant__ Job<T> job)
{
    const int64_t first_element = int64_t{blockIdx.x} * job.staged;
    const int elements = static_cast<int>(min(job.c.width - first_element, int64_t{job.staged}));
    int64_t row = threadIdx.x;
    if (job.wide)
        stage<VECTOR_BYTES>(job, first_element, elements);
    else
        stage<sizeof(T)>(job, first_element, elements);
    // Fetch the thread's first entries while the dense rows are on their way.
    if (row < job.s.rows) {
        prefetch_to_l2(job.s.col + row_begin(&job.s, row));
        prefetch_to_l2(job.s.source
                           ? job.s.source + row_begin(&job.s, row)
                           : static_cast<const void *>(static_cast<const T *>(job.s.value) + row_begin(&job.s, row)));
    }
    await_copy_groups<0>();
    __syncthreads();
    for (; row < job.s.rows; row += block_threads)
        multiply_row(job, row, first_element, elements);
}

// One staged row of the dense matrix, in whole vectors.
int64_t staged_row_bytes(const spmm_job &p)
{
    return round_up(p.b.lines * cumat_type_size(p.b.type), VECTOR_BYTES);
}

} // namespace

bool staged_spmm_fits(const card *on, const spmm_job *p)
{
    return p->s.slots <= PIECE_ENTRIES && p->b.element_stride != 1 && p->c.element_stride != 1 &&
           staged_row_bytes(*p) <= on->shared_bytes;
}

cudaError_t launch_staged_spmm(launch_site site, const spmm_job *p)
{
    return with_floating_type(p->c.type, [&](auto element) {
        using T = decltype(element);
        const int64_t bytes = staged_row_bytes(*p);
        const int64_t in_one_wave = ceil_div(p->c.width, site.card->multiprocessors);
        const int64_t staged = min_i64(min_i64(in_one_wave, most_staged), site.card->shared_bytes / bytes);
        const Job<T> job = {SparseProduct<T>(*p), static_cast<int>(staged), static_cast<int>(bytes / sizeof(T)),
                            access_bytes(as_stored(p->b)) == VECTOR_BYTES};
        return launch(site, {ceil_div(p->c.width, staged), block_threads, static_cast<int>(staged * bytes)},
                      staged_spmm_kernel<T>, job);
    });
}
