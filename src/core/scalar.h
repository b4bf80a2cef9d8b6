/* The scalar formulas that both back ends compile, so that they agree bit for bit. Contraction is off in every
 * translation unit: a multiply-add is fused only where it is written so. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SCALAR static inline __host__ __device__
#else
#define SCALAR static inline
#endif

SCALAR uint32_t bits_of_f32(float x)
{
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

SCALAR float f32_of_bits(uint32_t bits)
{
    float x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* IEEE's half: 5 bits of exponent and 10 of fraction. */
typedef struct {
    uint16_t bits;
} f16;

SCALAR float f32_from_f16(f16 x)
{
    const uint32_t magnitude = x.bits & 0x7FFFU;
    const uint32_t exponent_shift = magnitude >= 0x7C00U ? 255 - 31 : 127 - 15;
    const uint32_t wide =
        magnitude < 0x400U ? bits_of_f32((float)magnitude * 0x1p-24F) : (magnitude << 13) + (exponent_shift << 23);
    return f32_of_bits(wide | (x.bits & 0x8000U) << 16);
}

/* Every conversion widens exactly, to a real (double) or an integer (int64_t), and then rounds once. */

SCALAR float f32_from_real(double x)
{
    return (float)x;
}

SCALAR float f32_from_integer(int64_t x)
{
    return (float)x;
}

SCALAR double f64_from_real(double x)
{
    return x;
}

SCALAR double f64_from_integer(int64_t x)
{
    return (double)x;
}

SCALAR int64_t i64_from_real(double x)
{
    if (x >= 0x1p63)
        return INT64_MAX;
    if (x <= -0x1p63)
        return INT64_MIN;
    return isnan(x) ? 0 : (int64_t)rint(x);
}

SCALAR int64_t i64_from_integer(int64_t x)
{
    return x;
}

SCALAR int32_t i32_from_integer(int64_t x)
{
    if (x > INT32_MAX)
        return INT32_MAX;
    return x < INT32_MIN ? INT32_MIN : (int32_t)x;
}

SCALAR int32_t i32_from_real(double x)
{
    return i32_from_integer(i64_from_real(x));
}

/* One step of a sum of products. */

SCALAR float f32_fma(float x, float y, float sum)
{
    return fmaf(x, y, sum);
}

SCALAR double f64_fma(double x, double y, double sum)
{
    return fma(x, y, sum);
}

/* The last step of a product: alpha * sum + beta * c. A caller whose beta is 0 passes 0 for c. */

SCALAR float f32_blend(float alpha, float sum, float beta, float c)
{
    return fmaf(alpha, sum, beta * c);
}

SCALAR double f64_blend(double alpha, double sum, double beta, double c)
{
    return fma(alpha, sum, beta * c);
}
