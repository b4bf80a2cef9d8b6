#include "ops/elementwise.h"

#include "core/check.h"

#include <cumat/elementwise.h>

#include <math.h>

static cumat_status check_representable(double value, cumat_type type)
{
    double limit = type == CUMAT_I32 ? 0x1p31 : 0x1p63;
    if (is_floating(type) || (value == trunc(value) && value >= -limit && value < limit))
        return CUMAT_OK;
    return fail(CUMAT_INVALID_ARGUMENT, "value is %.17g, which an %s matrix cannot hold", value, cumat_type_name(type));
}

static cumat_status fill(device *dev, double value, span c)
{
    return is_empty(c) ? CUMAT_OK : dev->backend->fill(dev, value, c);
}

cumat_status scale(device *dev, double factor, span c)
{
    if (factor == 0)
        return fill(dev, 0, c);
    return is_empty(c) || factor == 1 ? CUMAT_OK : dev->backend->scale(dev, factor, c);
}

cumat_status cumat_fill(double value, cumat_matrix *c)
{
    begin_call(__func__);
    TRY(check_operand("c", c));
    TRY(check_representable(value, c->type));
    TRY(check_writable("c", span_of(c)));
    TRY(BEGIN_OPERATION(c->context, c));
    return end_operation(c->context, fill(device_of(c), value, span_of(c)));
}

cumat_status cumat_scale(double alpha, cumat_matrix *c)
{
    begin_call(__func__);
    TRY(check_operand("c", c));
    TRY(check_f32_or_f64("c", c));
    TRY(check_writable("c", span_of(c)));
    TRY(BEGIN_OPERATION(c->context, c));
    return end_operation(c->context, scale(device_of(c), rounded_to(c->type, alpha), span_of(c)));
}
