// SDDMM, the sampled product. For each entry (row, col) of a sparse pattern,
//
//     c[slot] = alpha * dot(line `row` of a, line `col` of b) + beta * c[slot]
//
// This kernel takes any job. It reads both lines of every entry from global memory.
#include "kernels/sparse/sddmm.cuh"

namespace
{

template <class T, class Sum, bool Wide>
__global__ void __launch_bounds__(sparse_threads) sddmm_kernel(const sddmm_job p)
{
    sample_slot<T, Sum, Wide>(p, thread_number() / SDDMM_PARTIALS, p.pattern.nnz);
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
