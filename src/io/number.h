/* Numbers in text. These need the C locale. */
#pragma once

#include "io/source.h"

typedef struct {
    double real;
    int64_t integer; /* Only if is_integer. */
    bool is_integer; /* It was written as one, and fits. -0 is not one. */
} number;

static inline number integer_number(int64_t x)
{
    return (number){(double)x, x, true};
}

static inline number real_number(double x)
{
    return (number){x, 0, false};
}

/* The whole text is a decimal number, an infinity or NaN. */
bool is_number(const char *text);

cumat_status parse_number(source *s, const char *text, number *out);

/* `what` names it in the message. NULL text counts as missing. */
cumat_status parse_whole(source *s, const char *what, const char *text, int64_t low, int64_t high, int64_t *out);

/* Holds integers as i64 until the first number that is not one, and from then on everything as f64. */
typedef struct {
    buffer values;
    bool has_reals;
} number_list;

cumat_status append_number(number_list *list, number x);
number number_at(const number_list *list, int64_t i);

static inline int64_t length_of(const number_list *list)
{
    return COUNT(list->values, double);
}

/* Settles the type of `values`. Integers stay i64 if they are `declared` so, or if f64 would change one. */
cumat_type settle_type(number_list *list, bool declared);

/* f64 holds it exactly. */
static inline bool fits_f64(int64_t x)
{
    return (double)x < 0x1p63 && (int64_t)(double)x == x;
}
