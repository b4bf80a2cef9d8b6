// The fused kernel's tiles in full precision, and its launcher.
#include "fma_engine.cuh"
#include "tiled_gemm.cuh"

namespace
{

constexpr int stages = 3;

// A small tile is bound by memory, so it takes its operands as they are stored, in whole vectors. A large one is bound
// by arithmetic, which runs fastest from rows across k: there a line's register is in the same bank at every step. Its
// loaders turn the operands as needed, an element at a time.
template <class T, int Rows, int Cols, int Blocks>
cudaError_t launch_tile(const TiledSum &s)
{
    if constexpr (Rows <= 32 && Cols <= 32) {
        return s.with_stored_layouts<T, Rows, Cols>([&](auto a, auto b) {
            return s.launch_with<FmaEngine<decltype(a), decltype(b), Rows / 8, Cols / 8>, stages, Blocks>();
        });
    } else {
        constexpr int threads = Rows * Cols * sizeof(T) > 64 * 64 * sizeof(float) ? 128 : 64;
        constexpr int across = Rows > Cols ? 8 : threads / (Rows == 32 ? 4 : 8);
        using A = AcrossK<T, Rows, 16, vector_length<T>>;
        using B = AcrossK<T, Cols, 16, vector_length<T>>;
        return s.launch_with<FmaEngine<A, B, Rows / (threads / across), Cols / across>, stages, Blocks>();
    }
}

#define TRY_TILE(rows, cols, blocks, rate)                                                                             \
    if (s.plan.tile_rows == (rows) && s.plan.tile_cols == (cols))                                                      \
        return launch_tile<T, rows, cols, blocks>(s);

cudaError_t launch_f32_tiles(const TiledSum &s)
{
    using T = float;
    F32_FMA_TILES(TRY_TILE)
    return cudaErrorInvalidValue;
}

cudaError_t launch_f64_tiles(const TiledSum &s)
{
    using T = double;
    F64_FMA_TILES(TRY_TILE)
    return cudaErrorInvalidValue;
}

} // namespace

cudaError_t launch_tiled_gemm(launch_site site, const gemm_sum *s, const tiling *t, void *partials)
{
    TiledSum tiled = {site, *s, *t};
    if (t->chunks > 1) {
        tiled.sum.c = sum_of_chunks(s, t, partials).a;
        tiled.sum.form.alpha = 1;
        tiled.sum.form.beta = 0;
    }
    if (t->kind == F32_TENSOR)
        return launch_tf32_tiles(tiled);
    return t->kind == F32_FMA ? launch_f32_tiles(tiled) : launch_f64_tiles(tiled);
}
