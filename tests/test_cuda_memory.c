#include "cuda_support.h"
#include "suites.h"

#include <pthread.h>

#define N CUMAT_NO_TRANS

static int64_t free_device_bytes(void)
{
    size_t available = 0;
    size_t total = 0;
    CUDA_OK(cudaMemGetInfo(&available, &total));
    return (int64_t)available;
}

/* Returns NULL on failure. */
static void *create_multiply_destroy(void *route)
{
    cumat_context *own = NULL;
    cumat_matrix *a = NULL;
    cumat_matrix *c = NULL;
    bool good = cumat_context_create(&own, device_name) == CUMAT_OK &&
                cumat_context_set_route(own, *(cumat_route *)route) == CUMAT_OK &&
                cumat_matrix_create(&a, own, CUMAT_F32, 8, 8) == CUMAT_OK &&
                cumat_matrix_create(&c, own, CUMAT_F32, 8, 8) == CUMAT_OK &&
                cumat_gemm(1, a, N, a, N, 0, c) == CUMAT_OK;
    cumat_matrix_destroy(a);
    cumat_matrix_destroy(c);
    cumat_context_destroy(own);
    return good ? route : NULL;
}

static void run_thread(cumat_route route)
{
    pthread_t thread;
    void *result = NULL;
    REQUIRE(pthread_create(&thread, NULL, create_multiply_destroy, &route) == 0, "no thread");
    pthread_join(thread, &result);
    REQUIRE(result, "the thread's calls failed");
}

START_TEST(a_thousand_short_lived_contexts_leave_device_memory_level)
{
    run_thread(CUMAT_ROUTE_OWN);
    run_thread(CUMAT_ROUTE_VENDOR);
    int64_t before = free_device_bytes();
    for (int i = 0; i < 1000; i++)
        run_thread(i % 10 ? CUMAT_ROUTE_OWN : CUMAT_ROUTE_VENDOR);
    ck_assert_int_le(before - free_device_bytes(), 4 << 20);
}
END_TEST

START_TEST(a_steady_loop_does_not_grow_the_pool)
{
    cumat_memory_usage early = {0};
    cumat_memory_usage late = {0};
    for (int step = 0; step < 200; step++) {
        filled(CUMAT_F32, 1, 2048, 2048, step);
        destroy_kept();
        OK(cumat_context_memory(context, step == 2 ? &early : &late));
    }
    ck_assert_int_eq(late.reserved, early.reserved);
}
END_TEST

START_TEST(more_than_2_to_the_31_elements_are_all_reached)
{
    const int64_t count = (INT64_C(1) << 27) + 3;
    cumat_matrix *c = filled(CUMAT_F32, count, 4, 4, 1);
    cumat_matrix *ones = filled(CUMAT_F32, 1, 4, 4, 1);
    OK(cumat_gemm_strided_batched(1, ones, N, ones, N, 1, c));
    OK(cumat_scale(2, block(c, 0, 0, 4, 3)));
    for (int64_t item = 0; item < count; item += (count - 1) / 2) {
        expect_all(view(c, 16 * item, (cumat_layout){1, 4, 3, 0, 4}), 10);
        expect_all(view(c, 16 * item + 3, (cumat_layout){1, 4, 1, 0, 4}), 5);
    }
}
END_TEST

void cuda_memory_cases(Suite *suite)
{
    tcase_add_test(add_case(suite, "pool", ""), a_steady_loop_does_not_grow_the_pool);
    TCase *large = add_case(suite, "large", "heavy");
    tcase_add_test(large, a_thousand_short_lived_contexts_leave_device_memory_level);
    tcase_add_test(large, more_than_2_to_the_31_elements_are_all_reached);
}
