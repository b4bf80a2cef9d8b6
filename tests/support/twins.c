#include "support/twins.h"

#include <inttypes.h>

enum { MOST_DRAWN = 16 };

static struct {
    cumat_matrix *memory[MOST_DRAWN];
    int count;
} made;

cumat_matrix *drawn(cumat_type type, cumat_layout layout)
{
    const int64_t length = layout.count * layout.batch_stride + layout.rows * layout.row_stride + layout.cols;
    cumat_matrix *values = zeros(type == CUMAT_F64 ? type : CUMAT_F32, 1, 1, length);
    OK(cumat_random_uniform(generator_with((uint64_t)random_between(0, INT32_MAX)), -1, 1, values));
    REQUIRE(made.count < MOST_DRAWN, "the scenario draws too many matrices");
    made.memory[made.count] = copy_in_type(values, type);
    return view(made.memory[made.count++], 0, layout);
}

cumat_layout aligned_layout(int64_t count, int64_t rows, int64_t cols)
{
    const int64_t padded = (cols + 7) / 8 * 8 + 8 * random_between(0, 1);
    if (random_between(0, 3) == 0)
        return (cumat_layout){count, rows, cols, padded, count * padded};
    return (cumat_layout){count, rows, cols, rows * padded, padded};
}

const char *expect_bits_of_cpu(scenario *run, int variant, cumat_math math)
{
    const uint64_t seed = (uint64_t)random_between(0, INT32_MAX);
    cumat_context *usual = use_logging_context();
    cumat_context *contexts[] = {context, NULL};
    OK(cumat_context_create(&contexts[1], "cpu"));
    __typeof__(made) results[2];
    capture_stderr();
    for (int side = 0; side < 2; side++) {
        context = contexts[side];
        OK(cumat_context_set_math(context, math));
        seed_random(seed);
        made.count = 0;
        run(variant);
        results[side] = made;
    }
    context = contexts[0];
    int differing = 0;
    int64_t at = -1;
    for (; differing < made.count && at < 0; differing++)
        at = first_difference(results[0].memory[differing], results[1].memory[differing]);
    const char *log = captured_stderr();
    restore_context(usual);
    cumat_context_destroy(contexts[1]);
    REQUIRE(at < 0, "variant %d: element %" PRId64 " of matrix %d is not the CPU's: %.2000s", variant, at,
            differing - 1, log);
    return log;
}
