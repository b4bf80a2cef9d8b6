/* Checks an element-wise call, turns it into a map_job, and dispatches that. */
#include "api/elementwise/map.h"

#include "api/check/check.h"

bool is_zero_for(const cumat_matrix *c, double scalar)
{
    return is_zero(rounded_to(cumat_matrix_type(c), scalar));
}

static cumat_status check_outputs(const operand *y)
{
    for (int i = 0; i < MAX_OUTPUTS && y[i].name; i++) {
        TRY(check_floating_output(y[i].name, y[i].matrix));
        const span s = span_of(y[i].matrix);
        for (int other = 0; other < i; other++)
            TRY(check_apart(y[other].name, span_of(y[other].matrix), y[i].name, s));
        if (i > 0)
            TRY(check_elementwise(y[i].name, y[i].matrix, CUMAT_NO_TRANS, y->name, y->matrix));
        TRY(check_same_count(y[i].name, s, y->name, span_of(y->matrix)));
    }
    return CUMAT_OK;
}

static cumat_status check_input(const operand *x, const operand *y)
{
    if (x->role <= TRANSPOSED)
        return check_elementwise(x->name, x->matrix, (cumat_op)x->role, y->name, y->matrix);
    const span c = span_of(y->matrix);
    TRY(x->role == ONE_PER_ROW ? check_vector_for(x->name, x->matrix, y->name, c.rows, "rows")
                               : check_vector_for(x->name, x->matrix, y->name, c.cols, "columns"));
    TRY(check_computed_alike(x->name, x->matrix, y->name, y->matrix));
    TRY(check_serves_items(x->name, span_of(x->matrix), y->name, c));
    return check_apart(x->name, span_of(x->matrix), y->name, c);
}

static cumat_status check_device_scalar(const operand *scalar, const operand *y)
{
    TRY(check_plain(scalar->name, scalar->matrix));
    TRY(check_not_16_bit(scalar->name, scalar->matrix));
    TRY(check_same_context(scalar->name, scalar->matrix->context, y->name, y->matrix->context));
    TRY(check_one_element(scalar->name, span_of(scalar->matrix)));
    return check_apart(scalar->name, span_of(scalar->matrix), y->name, span_of(y->matrix));
}

cumat_status check_device_scalars(const map_call *call, const operand *y)
{
    for (int i = 0; i < DEVICE_SCALARS; i++)
        TRY(call->on_device[i].name ? check_device_scalar(&call->on_device[i], y) : CUMAT_OK);
    return call->factor.name ? check_device_scalar(&call->factor, y) : CUMAT_OK;
}

/* The copy may have any floating type, and shares no element with any other operand. */
static cumat_status check_copy(const map_call *call)
{
    const operand *copy = &call->copy;
    const operand *y = call->y;
    TRY(check_floating_output(copy->name, copy->matrix));
    TRY(check_same_context(copy->name, copy->matrix->context, y->name, y->matrix->context));
    TRY(check_item_shape(copy->name, span_of(copy->matrix), CUMAT_NO_TRANS, y->name, span_of(y->matrix)));
    TRY(check_same_count(copy->name, span_of(copy->matrix), y->name, span_of(y->matrix)));
    const operand *others[] = {call->x,     call->x + 1, call->x + 2,     call->x + 3,         call->y,
                               call->y + 1, call->y + 2, call->on_device, call->on_device + 1, &call->factor};
    for (size_t i = 0; i < sizeof others / sizeof(const operand *); i++) {
        if (others[i]->name)
            TRY(check_apart(others[i]->name, span_of(others[i]->matrix), copy->name, span_of(copy->matrix)));
    }
    return CUMAT_OK;
}

static cumat_status check_call(const map_call *call)
{
    TRY(check_outputs(call->y));
    for (const operand *y = call->y; y < call->y + MAX_OUTPUTS && y->name; y++) {
        for (int i = 0; i < MAX_INPUTS; i++)
            TRY(call->x[i].name ? check_input(&call->x[i], y) : CUMAT_OK);
        TRY(check_device_scalars(call, y));
        if (call->generator)
            TRY(check_apart("generator", span_of(call->generator), y->name, span_of(y->matrix)));
    }
    return call->copy.name ? check_copy(call) : CUMAT_OK;
}

static strided strides_of(const operand *o)
{
    return !o->name || o->is_unread ? (strided){0} : strided_as(o->role, span_of(o->matrix));
}

static device_scalar scalar_of(const operand *o)
{
    return (device_scalar){cumat_matrix_data(o->matrix), cumat_matrix_type(o->matrix)};
}

void read_device_scalars(device_scalar out[DEVICE_SCALARS], const map_call *call)
{
    for (int i = 0; i < DEVICE_SCALARS; i++)
        out[i] = scalar_of(&call->on_device[i]);
}

static mixed_map_job job_of(const map_call *call)
{
    const span c = span_of(call->y->matrix);
    mixed_map_job job = {{call->formula, computing_type(c.type), c.count, c.rows, c.cols,
                          .generator = cumat_matrix_data(call->generator)},
                         .factor = scalar_of(&call->factor),
                         .copy = strides_of(&call->copy),
                         .copy_type = cumat_matrix_type(call->copy.matrix)};
    for (int i = 0; i < MAX_INPUTS; i++) {
        job.map.x[i] = strides_of(&call->x[i]);
        job.x_types[i] = cumat_matrix_type(call->x[i].matrix);
    }
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        job.map.y[i] = strides_of(&call->y[i]);
        job.y_types[i] = cumat_matrix_type(call->y[i].matrix);
    }
    memcpy(job.map.k, call->k, sizeof job.map.k);
    read_device_scalars(job.map.on_device, call);
    simplify_map(&job);
    return job;
}

/* Appends to `list`, which ends in NULL, each operand's handle that is not in it yet. */
static void list_operands(const cumat_matrix **list, const operand *operands, int count)
{
    for (const operand *o = operands; o < operands + count; o++) {
        const cumat_matrix **slot = list;
        while (*slot && *slot != o->matrix)
            slot++;
        *slot = o->matrix;
    }
}

cumat_status run_map(const map_call *call)
{
    TRY(check_call(call));
    const cumat_matrix *c = call->y->matrix;
    const cumat_matrix *operands[MAX_INPUTS + MAX_OUTPUTS + DEVICE_SCALARS + 4] = {call->generator};
    list_operands(operands, call->x, MAX_INPUTS);
    list_operands(operands, call->on_device, DEVICE_SCALARS);
    list_operands(operands, &call->factor, 1);
    list_operands(operands, call->y, MAX_OUTPUTS);
    list_operands(operands, &call->copy, 1);
    const mixed_map_job job = job_of(call);
    device *dev = device_of(c);
    TRY(begin_operation(c->context, operands, sizeof operands / sizeof(cumat_matrix *)));
    if (is_empty(span_of(c)) && !call->generator)
        return end_operation(c->context, CUMAT_OK);
    return end_operation(c->context, is_plain_map(&job) ? dispatch_map(dev, &job.map) : dispatch_mixed_map(dev, &job));
}
