// The element-wise kernel for a mix of f32, f16 and bf16, with an optimiser's factor and its copy of the weights. It
// takes operands without gaps, which are one long row, and is compiled once for each formula that draws no number.
//
// A thread takes a few packs of four elements from every operand. A pack of 16-bit values is only 8 bytes, so with
// fewer inputs it takes more packs, to keep as many bytes in flight.
#include "kernels/common/stored_row.cuh"
#include "kernels/elementwise/formula.cuh"

namespace
{

constexpr int block_threads = 256, pack = vector_length<float>;
using Row = StoredRow<float, pack, true>;

constexpr __host__ __device__ int block_elements(int inputs)
{
    return block_threads * pack * (inputs <= 2 ? 2 : 1);
}

template <formula F, int Inputs, int Outputs>
__global__ void __launch_bounds__(block_threads)
    mixed_formula_kernel(const __grid_constant__ mixed_map_job job, const Scalars<float> rounded)
{
    constexpr int step = block_threads * pack, packs = block_elements(Inputs) / step;
    const int64_t first = int64_t{blockIdx.x} * block_elements(Inputs);
    const auto length = static_cast<int>(min(job.map.cols - first, int64_t{block_elements(Inputs)}));
    const int own_col = static_cast<int>(threadIdx.x) * pack;
    const auto input = [&](int i) { return Row(job.map.x[i].data, job.x_types[i], first); };
    pdl_launch_dependents();
    pdl_wait();

    Row::Values fetched[MAX_INPUTS][packs] = {};
#pragma unroll
    for (int i = 0; i < Inputs; i++)
        input(i).fetch(fetched[i], own_col, step, length / pack * pack);
    const bool has_factor = (F == SGD_STEP || F == ADAM_STEP) && job.factor.data;
    const float factor[MAX_SCALARS] = {has_factor ? static_cast<float>(number_in(job.factor)) : 0};
    float k[MAX_SCALARS];
    get_scalars<float, F>(job.map, rounded, k);
#pragma unroll
    for (int i = 0; i < Inputs; i++)
        input(i).decode(fetched[i]);

#pragma unroll
    for (int p = 0; p < packs; p++) {
        const int col = own_col + p * step, left = length - col;
        Row::Values inputs[MAX_INPUTS] = {}, outputs[MAX_OUTPUTS];
#pragma unroll
        for (int i = 0; i < Inputs; i++)
            inputs[i] = left >= pack ? fetched[i][p] : input(i).load_up_to(col, left);
        if (has_factor) {
            apply_to_packs<SCALED, 1>(inputs, factor, outputs);
            inputs[0] = outputs[0];
        }
        apply_to_packs<F, Outputs>(inputs, k, outputs);
#pragma unroll
        for (int i = 0; i < Outputs; i++)
            Row(job.map.y[i].data, job.y_types[i], first).store_up_to(col, left, outputs[i]);
        if constexpr (F == SGD_STEP || F == ADAM_STEP)
            Row(job.copy.data, job.copy_type, first).store_up_to(col, left, outputs[0]);
    }
}

template <formula F, int Inputs, int Outputs, draw_kind Draw>
cudaError_t launch_formula(launch_site site, const mixed_map_job &job)
{
    if constexpr (Draw == NO_DRAW) {
        Grid grid = {ceil_div(job.map.cols, block_elements(Inputs)), block_threads};
        grid.use_pdl = true;
        return launch(site, grid, mixed_formula_kernel<F, Inputs, Outputs>, job, rounded_scalars<float>(job.map));
    } else {
        return cudaErrorInvalidValue;
    }
}

bool is_one_aligned_row(const strided &s, cumat_type type)
{
    return !s.data || (s.col_stride == 1 && type != CUMAT_F64 && has_aligned_rows({s.data, type}, pack));
}

#define LAUNCH_FORMULA(name, inputs, outputs, draw)                                                                    \
    case name:                                                                                                         \
        return launch_formula<name, inputs, outputs, draw>(site, *job);

} // namespace

bool mixed_map_kernel_takes(const mixed_map_job *job)
{
    const map_job &map = job->map;
    const bool is_step = map.formula == SGD_STEP || map.formula == ADAM_STEP;
    bool takes = map.type == CUMAT_F32 && map.count * map.rows == 1 && !map.generator &&
                 (is_step ? is_one_aligned_row(job->copy, job->copy_type) : !job->factor.data && !job->copy.data);
    for (int i = 0; i < MAX_INPUTS; i++)
        takes &= is_one_aligned_row(map.x[i], job->x_types[i]);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        takes &= is_one_aligned_row(map.y[i], job->y_types[i]);
    return takes;
}

cudaError_t launch_mixed_map(launch_site site, const mixed_map_job *job)
{
    switch (job->map.formula) {
        FORMULAS(LAUNCH_FORMULA)
    }
    return cudaErrorInvalidValue;
}
