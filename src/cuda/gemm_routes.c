/* Which of the small kernel, the tiled kernel and cuBLAS is fastest for a batch or a list of products.
 *
 * The rules depend on the shape, the count, the alignment and the card, so a route never changes between runs. They
 * were drawn from timings of all three on an H200 with CUDA 13.0, for about 650 shapes in each of f32, f64 and bf16.
 * The tables give a few of those, in microseconds for 200 MB of operands. Where cuBLAS is about as fast, it gets the
 * call.
 *
 * Two things decide most cases. cuBLAS and the tiled kernel waste the part of a tile that lies outside c, and cuBLAS's
 * fast kernels need rows that are aligned to 16 bytes. */
#include "cuda/planners.h"
#include "cuda/vendor/cublas.h"
#include "kernels/gemm/tuning.h"

/* What the rules ask about. */
typedef struct {
    int64_t shorter, longer, k; /* The first two are min(m, n) and max(m, n). */
    int64_t middle, longest;    /* Of all three. */
    double fill_32, fill_64;    /* The share of square tiles of that side that c fills. */
    double tiles;               /* Of 32 x 32, in the whole batch, for each multiprocessor. */
    bool is_aligned;
    bool suits_warpgroups; /* The warpgroup kernel would stand in for the tiled one. */
    bool has_odd_gaps;     /* Rows move one element at a time, and those of c are not packed. */
} traits;

static double fill_of(const gemm_shape *s, int side)
{
    return (double)s->m / (double)round_up(s->m, side) * (double)s->n / (double)round_up(s->n, side);
}

static traits traits_of(const card *on, const gemm_outline *g)
{
    const gemm_shape *s = &g->shape;
    traits t = {min_i64(s->m, s->n), max_i64(s->m, s->n), s->k, .is_aligned = g->access == VECTOR_BYTES};
    t.has_odd_gaps = g->access == cumat_type_size(g->form->type) && s->ldc != s->n;
    t.suits_warpgroups = on->has_wgmma && is_16_bit(g->form->type) && t.is_aligned && !g->is_listed;
    t.middle = min_i64(max_i64(t.shorter, t.k), t.longer);
    t.longest = max_i64(t.longer, t.k);
    t.fill_32 = fill_of(s, 32);
    t.fill_64 = fill_of(s, 64);
    t.tiles = (double)g->count * (double)ceil_div(s->m, 32) * (double)ceil_div(s->n, 32) / on->multiprocessors;
    return t;
}

static bool allows_tensor_cores(const card *on, cumat_type type)
{
    if (on->architecture < 80)
        return false;
    if (type == CUMAT_F64)
        return on->has_exact_f64_mma;
    return type == CUMAT_F32 ? on->chosen.math == CUMAT_MATH_TF32 : !is_portable(on);
}

gemm_engine best_engine(const card *on, cumat_type type)
{
    if (follows_tensor_rule(on, type))
        return on->has_tensor_rule ? BY_TENSOR_CORES : BY_SOFTWARE_MMA;
    return allows_tensor_cores(on, type) ? BY_TENSOR_CORES : BY_FMA;
}

/* bf16           4^3   8^3   12^3   16^3   1000x3x3   9x9x125   1x128x128
 * widening        61    68     72     90         77       142         143
 * tensor cores   542   140     86     62        280        73          57 */
gemm_engine small_gemm_engine(const card *on, cumat_type type, const gemm_shape *s)
{
    const int64_t shorter = min_i64(s->m, s->n);
    const bool is_tiny =
        (shorter <= 12 && s->k <= 12) || (s->k <= 32 && shorter * s->k < 56) || (s->m <= 2 && s->n <= 2);
    return follows_tensor_rule(on, type) || (is_16_bit(type) && !is_tiny) ? best_engine(on, type) : BY_FMA;
}

/* The batch is too short to fill the card, so the time is one product's latency. The small kernel gives a product one
 * multiprocessor, and the others spread it. */
static bool is_short_batch(traits t, bool tensor_cores)
{
    return t.tiles < (tensor_cores ? 8 : 2);
}

/* ---- With fused multiply-adds ----
 *
 * f32      48^3   56^3   64^3   65^3   88^3   112^3   9x9x125   32x32x256   96x16x96   200x200x8
 * small      88     89     81    127    117     174       102          86         62         157
 * tiled      90     90     75    214    134     121       112          72         93         123
 * cuBLAS    104     93     80    217    139     140       368          69         97         108 */

static bool tiled_beats_small_by_fma(traits t)
{
    const bool fills_one_tile = t.is_aligned && t.longest <= 64 && t.k >= 32 && t.fill_64 >= 0.85;
    const bool has_long_k = t.shorter >= 16 && t.k > max_i64(64, 2 * t.longer);
    return t.shorter > 92 || (t.shorter > 16 && t.middle > 92) || fills_one_tile || has_long_k;
}

static bool cublas_wins_by_fma(traits t)
{
    if (t.shorter > (t.has_odd_gaps ? 82 : 88))
        return !(t.is_aligned && t.longest <= 96);
    if (t.k <= 16)
        return false;
    if (t.is_aligned && t.longest <= 64 && t.fill_64 >= 0.85)
        return t.tiles < 64;
    return t.fill_64 >= 0.68 || (t.shorter > 16 && t.middle > 96) || (t.k > 128 && t.fill_32 >= 0.85);
}

/* With TF32 allowed cuBLAS has tensor cores, and the small kernel does not. On an H100 it leads from 44^3 if rows are
 * aligned, and otherwise from 55^3. */
static bool cublas_wins_in_tf32(traits t)
{
    return min_i64(t.shorter, t.k) >= (t.is_aligned ? 44 : 55) || cublas_wins_by_fma(t);
}

/* ---- f64, where the tiled kernel and cuBLAS have tensor cores ----
 *
 * f64      24^3   33^3   40^3   63^3   64^3   72^3   96^3   112^3   127^3   16x16x512
 * small      58     82     74     87     82     97    147     176     170          67
 * tiled      63    119     80     76     59     77     62      73      76          64
 * cuBLAS     69    153     66     64     52    100     75      67      93          53 */

static bool tiled_beats_small_in_f64(traits t)
{
    return t.shorter >= 16 && t.k >= 16 && !(t.fill_32 < 0.6 && t.shorter < 48 && t.k <= 64);
}

/* Through a table of addresses cuBLAS is about a third slower, and the tiled kernel is not. */
static bool cublas_wins_in_f64(traits t, bool is_listed)
{
    if (t.k <= 16 || is_listed)
        return t.shorter > (is_listed ? 256 : 92);
    if (t.shorter > 64)
        return t.longer > (t.is_aligned ? 96 : 92);
    if (t.k > 128 && t.longer >= 16)
        return true;
    return t.is_aligned ? t.fill_64 >= 0.35 || (t.k >= 32 && t.longer >= 48) || t.fill_32 >= 0.85
                        : t.fill_64 >= 0.53 || t.fill_32 >= 0.7;
}

/* ---- 16 bits, where all three have tensor cores ----
 *
 * bf16     33^3   36^3   40^3   47^3   64^3   88^3   100^3   112^3   9x9x125   64x500x16
 * small     195    100     84     84     60     79      90     101        73          77
 * tiled     336    197    158    197     67     83     109      81       352         134
 * cuBLAS    400    304     89    136     50     63     105      52       267         164
 *
 * On an H100   72^3   80^3   96^3   128^3   200x200x8   256x256x16
 * small          81     82     92
 * warpgroups     89     72     70      66         111           83
 * cuBLAS         80     66     65      63         147           81 */

static bool tiled_beats_small_in_16_bits(traits t)
{
    return t.shorter > (t.suits_warpgroups && t.k > 16 ? 72 : 104) || (t.shorter > 16 && t.middle > 128);
}

/* Rows of c that are neither aligned nor packed end in narrow stores. */
static bool cublas_wins_in_16_bits(traits t, const gemm_outline *g)
{
    const bool has_gaps = g->shape.ldc != g->shape.n;
    if (t.suits_warpgroups && t.shorter >= 192 && t.k < 16)
        return false;
    if (t.k <= 16)
        return t.shorter > 128 || (has_gaps && t.fill_64 >= 0.9);
    if (g->shape.n == 1) /* A matrix times a vector leaves most of a tensor core idle. */
        return t.longer >= 64 && t.k >= 64;
    if (t.is_aligned)
        return t.shorter >= 40 || (t.k >= 96 && t.longer >= 24);
    if (t.shorter > 92)
        return !(g->access == 8 && t.longest <= 104);
    if (t.shorter > 16 && t.middle > 128)
        return true;
    if (t.longer <= 32 && has_gaps)
        return t.fill_32 >= 0.65;
    if (t.has_odd_gaps)
        return t.fill_32 >= (t.longer <= 64 ? 0.68 : 0.8);
    return t.fill_64 >= 0.9 && g->access == 2;
}

bool takes_tiled_gemm(const card *on, const gemm_outline *g)
{
    const cumat_type type = g->form->type;
    const traits t = traits_of(on, g);
    const bool tensor_cores = type != CUMAT_F32 && best_engine(on, type) != BY_FMA;
    if (t.longest <= TILED_GEMM_ABOVE)
        return false;
    if (t.longest >= SMALL_GEMM_SIZE_LIMIT || splits_in_mode(on, type, &g->shape).length < t.k)
        return true;
    if (is_short_batch(t, tensor_cores) && t.k > 32)
        return true;
    if (!tensor_cores)
        return tiled_beats_small_by_fma(t) || (is_16_bit(type) && t.shorter > 40);
    return type == CUMAT_F64 ? tiled_beats_small_in_f64(t) : tiled_beats_small_in_16_bits(t);
}

static bool cublas_wins(const card *on, const gemm_outline *g)
{
    const cumat_type type = g->form->type;
    const traits t = traits_of(on, g);
    const bool tensor_cores = type != CUMAT_F32 && best_engine(on, type) != BY_FMA;
    if (is_16_bit(type) && !tensor_cores) /* On a T4, cuBLAS has tensor cores for f16 and we do not. */
        return t.shorter > 16;
    if (t.k > MAX_SERIAL_TERMS && t.longer <= 256 && g->count == 1) /* It would take a call for each segment. */
        return false;
    if (is_short_batch(t, tensor_cores))
        return tensor_cores ? t.k > 12 : t.k > 48 && t.longer > 16;
    if (t.shorter == 1 && t.k >= 128) /* Its kernels for a matrix times a vector reach the floor. */
        return t.longer >= 128 || t.k > 1024;
    if (tensor_cores)
        return type == CUMAT_F64 ? cublas_wins_in_f64(t, g->is_listed) : cublas_wins_in_16_bits(t, g);
    return type == CUMAT_F32 && on->chosen.math == CUMAT_MATH_TF32 ? cublas_wins_in_tf32(t) : cublas_wins_by_fma(t);
}

bool wants_cublas(const card *on, const gemm_outline *g)
{
    return (route_of(on) == CUMAT_ROUTE_VENDOR || cublas_wins(on, g)) && may_use_blas(on, g->form->type);
}
