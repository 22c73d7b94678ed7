#include "io/number.h"

#include <float.h>
#include <pthread.h>
#include <stdio.h>

enum { LEAST_POWER = -345, MOST_POWER = 340, MOST_DIGITS = 19 };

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

/* Writes backwards from `end`, and gives the start. */
static char *digits_before(char *end, uint64_t number)
{
    for (; number >= 10; number /= 100) {
        unsigned pair = (unsigned)(number % 100);
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
        if (number < 100) return end;
    }
    *--end = (char)('0' + number);
    return end;
}

static char *append(char *at, const char *from, int64_t count)
{
    return (char *)memcpy(at, from, (size_t)count) + count;
}

char *keel__print_integer(char *at, int64_t value)
{
    char room[MOST_DIGITS + 1],
        *end = room + sizeof room,
        *first = digits_before(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
    if (value < 0) *--first = '-';
    return append(at, first, end - first);
}

/* Seventeen digits lie within 0.51 of their last place, and the next double is over 1.1 places
 * away, so they read back. Fifteen are preferred, since they give a number as someone typed it. */
static uint64_t decimal_of(double size, int *exponent)
{
    int leading = (int)floor(ilogb(size) * (M_LN2 / M_LN10));
    leading += size >= powers_of_ten[leading + 1 - LEAST_POWER];
    *exponent = leading - 16;
    uint64_t mantissa = (uint64_t)(int64_t)(size * powers_of_ten[-*exponent - LEAST_POWER] + 0.5L),
             shorter = (mantissa + 50) / 100;
    double back;
    if (round_quickly(shorter, *exponent + 2, &back) && back == size)
        mantissa = shorter, *exponent += 2;
    for (; mantissa % 10 == 0; mantissa /= 10) ++*exponent;
    return mantissa;
}

char *keel__print_real(char *at, double value)
{
    static const char zeros[] = "0000000000000000";
    if (LDBL_MANT_DIG < 64) {
        locale_t previous = uselocale(c_locale);
        at += snprintf(at, KEEL__NUMBER_BYTES, "%.17g", value);
        uselocale(previous);
        return at;
    }
    if (signbit(value)) *at++ = '-';
    if (value == 0) return append(at, zeros, 1);
    int exponent;
    char room[MOST_DIGITS], *end = room + sizeof room,
                            *first = digits_before(end, decimal_of(fabs(value), &exponent));
    int64_t count = end - first, whole = count + exponent;
    bool plain = whole > -4 && whole <= 17;
    if (plain && whole <= 0)
        return append(append(append(at, "0.", 2), zeros, -whole), first, count);
    if (plain && exponent >= 0) return append(append(at, first, count), zeros, exponent);
    int64_t before = plain ? whole : 1;
    at = append(at, first, before);
    if (count > before) at = append(append(at, ".", 1), first + before, count - before);
    return plain ? at : keel__print_integer(append(at, "e", 1), whole - 1);
}
