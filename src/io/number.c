#include "io/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

/* Leaves ERANGE in errno if the number does not fit. */
static bool convert(const char *text, number *out)
{
    char *end = NULL;
    errno = 0;
    const int64_t integer = strtoll(text, &end, 10);
    if (end != text && *end == '\0' && errno == 0 && (integer != 0 || *text != '-')) {
        *out = integer_number(integer);
        return true;
    }
    const bool hexadecimal = tolower((unsigned char)*end) == 'x';
    errno = 0;
    *out = real_number(strtod(text, &end));
    return end != text && *end == '\0' && !hexadecimal;
}

bool is_number(const char *text)
{
    return convert(text, &(number){0});
}

cumat_status parse_number(source *s, const char *text, number *out)
{
    if (convert(text, out)) {
        if (errno == ERANGE && isinf(out->real))
            return bad_file(s, "%s is too large for f64", shown(text).text);
        return CUMAT_OK;
    }
    const char *comma = strchr(text, ',');
    if (comma && isdigit((unsigned char)comma[1]))
        return bad_file(s, "\"%s\" has a decimal comma or a thousands separator: write numbers as 1234.5",
                        shown(text).text);
    return bad_file(s, "\"%s\" is not a number", shown(text).text);
}

cumat_status parse_whole(source *s, const char *what, const char *text, int64_t low, int64_t high, int64_t *out)
{
    if (!text)
        return bad_file(s, "%s is missing", what);
    number x = {0};
    const bool converted = convert(text, &x);
    if (converted && !x.is_integer && fabs(x.real) < 0x1p53 && x.real == trunc(x.real))
        x = integer_number((int64_t)x.real);
    if (!converted || !x.is_integer || x.integer < low || x.integer > high)
        return bad_file(s, "%s is \"%s\" but must be a whole number from %" PRId64 " to %" PRId64, what,
                        shown(text).text, low, high);
    *out = x.integer;
    return CUMAT_OK;
}

typedef union {
    int64_t integer;
    double real;
} slot;

static void make_real(number_list *list)
{
    slot *slots = (slot *)list->values.data;
    for (int64_t i = 0; !list->has_reals && i < length_of(list); i++)
        slots[i].real = (double)slots[i].integer;
    list->has_reals = true;
}

cumat_status append_number(number_list *list, number x)
{
    if (!x.is_integer)
        make_real(list);
    return list->has_reals ? APPEND(&list->values, slot, .real = x.real)
                           : APPEND(&list->values, slot, .integer = x.integer);
}

number number_at(const number_list *list, int64_t i)
{
    const slot x = ((const slot *)list->values.data)[i];
    return list->has_reals ? real_number(x.real) : integer_number(x.integer);
}

cumat_type settle_type(number_list *list, bool declared)
{
    bool needs_integers = declared;
    for (int64_t i = 0; !list->has_reals && !needs_integers && i < length_of(list); i++)
        needs_integers = !fits_f64(number_at(list, i).integer);
    if (!needs_integers)
        make_real(list);
    return list->has_reals ? CUMAT_F64 : CUMAT_I64;
}
