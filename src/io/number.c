#include "io/number.h"

#include <float.h>
#include <pthread.h>
#include <stdio.h>

enum { LEAST_POWER = -345, MOST_POWER = 310, MOST_DIGITS = 19 };

static locale_t c_locale;
static long double powers_of_ten[MOST_POWER - LEAST_POWER + 1];

static void make_tables(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    for (int k = LEAST_POWER; k <= MOST_POWER; k++) {
        char text[16];
        snprintf(text, sizeof text, "1e%d", k);
        powers_of_ten[k - LEAST_POWER] = strtold(text, NULL);
    }
}

keel_status keel__numbers_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    return c_locale ? KEEL_OK : keel__out_of_host_memory(__func__);
}

locale_t keel__c_locale(void)
{
    return c_locale;
}

/* The long runs of digits come after the point. Eight at a time, each step joins neighbours. */
static const char *take_decimals(const char *text, uint64_t *number)
{
    const uint64_t each_byte = UINT64_MAX / 255;
    for (uint64_t d; __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__; text += 8) {
        memcpy(&d, text, 8);
        d ^= '0' * each_byte;
        if ((d | (d + 6 * each_byte)) & 0xf0 * each_byte) break;
        d = (10 * d + (d >> 8)) & 0x00ff00ff00ff00ff;
        d = (100 * d + (d >> 16)) & 0x0000ffff0000ffff;
        *number = 100000000 * *number + (uint32_t)(10000 * d + (d >> 32));
    }
    return keel__take_digits(text, number);
}

/* In long double the product is off by little more than one unit. Where both ends of a wider range
 * round to the same double, so does the true value. That fails for about one number in 200. */
static bool round_quickly(uint64_t mantissa, int64_t exponent, double *size)
{
    if (LDBL_MANT_DIG < 64 || exponent < LEAST_POWER || exponent > MOST_POWER) return false;
    long double product = (long double)mantissa * powers_of_ten[exponent - LEAST_POWER];
    *size = (double)(product * (1 - 3 * LDBL_EPSILON));
    return *size == (double)(product * (1 + 3 * LDBL_EPSILON));
}

static double round_surely(const char *digits, const char *end, int64_t written_exponent)
{
    char text[KEEL__LONGEST_WORD + 32];
    snprintf(text, sizeof text, "%.*se%" PRId64, (int)(end - digits), digits, written_exponent);
    return strtod_l(text, NULL, c_locale);
}

/* Fortran drops the letter from an exponent of three digits. */
static const char *take_exponent(const char *at, bool after_decimals, int64_t *exponent)
{
    bool lettered = (*at | 0x20) == 'e' || (*at | 0x20) == 'd';
    *exponent = 0;
    if (!lettered && *at != '+' && *at != '-') return at;
    at += lettered;
    bool negative = *at == '-';
    const char *digits = at += negative || *at == '+';
    for (; keel__is_digit(*at); at++) *exponent = keel__min(10 * *exponent + (*at - '0'), 1 << 20);
    if (negative) *exponent = -*exponent;
    return (lettered ? at > digits : after_decimals && at == digits + 3) ? at : NULL;
}

const char *keel__parse_real(const char *text, double *value)
{
    uint64_t mantissa = 0;
    int64_t exponent;
    const char *start = text + (*text == '-' || *text == '+'),
               *point = keel__take_digits(start, &mantissa),
               *last = *point == '.' ? take_decimals(point + 1, &mantissa) : point;
    int64_t decimals = last - point - (last > point), digits = point - start + decimals;
    const char *end = take_exponent(last, decimals > 0, &exponent);
    if (digits == 0 || !end || end - text > KEEL__LONGEST_WORD) return NULL;

    for (const char *c = start; digits > MOST_DIGITS && (*c == '0' || *c == '.'); c++)
        digits -= *c == '0';
    if (digits > MOST_DIGITS || !round_quickly(mantissa, exponent - decimals, value))
        *value = round_surely(start, last, exponent);
    *value = copysign(*value, 0.5 - (*text == '-'));
    return end;
}
