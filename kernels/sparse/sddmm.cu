// SDDMM, the sampled product. For each entry (row, col) of a sparse pattern,
//
//     c[slot] = alpha * dot(line `row` of a, line `col` of b) + beta * c[slot]
//
// SDDMM_PARTIALS neighbouring lanes take one slot. They take the lines' vectors in turn, so together they read whole
// cache lines, and then add their partials in pairs with shuffles. That is the order of spec/sparse.h.
#include "kernels/sparse/sddmm.cuh"

namespace
{

template <class T, class Sum, bool Wide>
__global__ void __launch_bounds__(sparse_threads) sddmm_kernel(const sddmm_job p)
{
    constexpr int length = vector_length<T>;
    const sparse_span &s = p.pattern;
    const int64_t slot = thread_number() / SDDMM_PARTIALS;
    const int own_partial = lane_of_thread() % SDDMM_PARTIALS;
    const int32_t col = slot < s.nnz ? s.col[slot] : -1;
    const unsigned row = slot < s.nnz ? row_of(s, slot) : 0;
    Sum sum = 0;
    if (col >= 0) {
        const T *a = element_of<T>(p.a, 0, row, 0);
        const T *b = element_of<T>(p.b, 0, col, 0);
#pragma unroll 4
        for (int64_t first = own_partial * length; first < p.a.width; first += SDDMM_PARTIALS * length) {
            if constexpr (Wide) {
                const auto x = *reinterpret_cast<const Pack<T, length> *>(a + first);
                const auto y = *reinterpret_cast<const Pack<T, length> *>(b + first);
#pragma unroll
                for (int i = 0; i < length; i++)
                    sum = fma(Sum{x.at[i]}, Sum{y.at[i]}, sum);
            } else {
#pragma unroll
                for (int64_t i = first; i < first + length; i++)
                    sum =
                        i < p.a.width ? fma(Sum{a[i * p.a.element_stride]}, Sum{b[i * p.b.element_stride]}, sum) : sum;
            }
        }
    }
    for (int distance = 1; distance < SDDMM_PARTIALS; distance *= 2)
        sum += __shfl_xor_sync(whole_warp, sum, distance);
    if (slot < s.nnz && own_partial == 0)
        store_sample(p, row, slot, col >= 0, static_cast<T>(sum));
}

} // namespace

cudaError_t launch_sddmm(launch_site site, const sddmm_job *p)
{
    return with_floating_type(p->c.type, [&](auto element) {
        return with_flag(is_wide(p->a) && is_wide(p->b), [&](auto wide) {
            using T = decltype(element);
            constexpr bool is_wide = decltype(wide)::value;
            return launch(
                site, thread_for_each(p->pattern.nnz * SDDMM_PARTIALS),
                p->a.width > MAX_SERIAL_TERMS ? sddmm_kernel<T, double, is_wide> : sddmm_kernel<T, T, is_wide>, *p);
        });
    });
}
