// The fused kernel's tiles on tensor cores.
#include "tf32_engine.cuh"
#include "tiled_gemm.cuh"

namespace
{

// A block's share of an H100's multiprocessor, and no more than any card with TF32 allows.
constexpr int shared_bytes_for(int blocks)
{
    return std::min(228 / blocks - 1, 99) << 10;
}

template <int Rows, int Cols, int Blocks>
cudaError_t launch_tile(const TiledSum &s)
{
    return s.with_stored_layouts<float, Rows, Cols>([&](auto a, auto b) {
        using Engine = Tf32Engine<decltype(a), decltype(b), Rows == 32 ? 1 : 2, 2>;
        constexpr int stages = 3 * (decltype(a)::bytes + decltype(b)::bytes) <= shared_bytes_for(Blocks) ? 3 : 2;
        return s.launch_with<Engine, stages, Blocks>();
    });
}

} // namespace

bool has_tf32(launch_site site)
{
    return site.architecture >= 80;
}

cudaError_t launch_tf32_tiles(const TiledSum &s)
{
#define TRY_TILE(rows, cols, blocks, rate)                                                                             \
    if (s.plan.tile_rows == (rows) && s.plan.tile_cols == (cols))                                                      \
        return launch_tile<rows, cols, blocks>(s);
    F32_TENSOR_TILES(TRY_TILE)
    return cudaErrorInvalidValue;
}
