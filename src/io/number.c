#include "io/number.h"

#include <pthread.h>

static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t keel__c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return c_locale;
}

/* Appends the digits at *text to *number, which wraps after 19 of them. Returns their count. */
static int take_digits(const char **text, uint64_t *number)
{
    const char *start = *text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        *number = 10 * *number + (uint64_t)(**text - '0');
    return (int)(*text - start);
}

static bool take_sign(const char **text)
{
    bool negative = **text == '-';
    if (negative || **text == '+') ++*text;
    return negative;
}

bool keel__parse_real(char *word, double *value)
{
    static const double power[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *at = word;
    uint64_t mantissa = 0, written_exponent = 0;
    bool negative = take_sign(&at), negative_exponent = false;
    int digits = take_digits(&at, &mantissa), decimals = 0, exponent_digits = 0;
    if (*at == '.') {
        at++;
        decimals = take_digits(&at, &mantissa);
    }
    if (digits + decimals == 0) return false;
    char *letter = *at && strchr("eEdD", *at) ? word + (at++ - word) : NULL;
    if (letter) {
        negative_exponent = take_sign(&at);
        exponent_digits = take_digits(&at, &written_exponent);
        if (exponent_digits == 0) return false;
    }
    if (*at) return false;

    /* With both the mantissa and the power of ten exact, one operation rounds correctly. */
    if (digits + decimals <= 19 && mantissa <= UINT64_C(1) << 53 && exponent_digits <= 4) {
        int exponent = (negative_exponent ? -1 : 1) * (int)written_exponent - decimals;
        if (abs(exponent) < KEEL__LENGTH(power)) {
            double size = exponent < 0 ? (double)mantissa / power[-exponent]
                                       : (double)mantissa * power[exponent];
            *value = negative ? -size : size;
            return true;
        }
    }
    if (letter) *letter = 'e';
    *value = strtod_l(word, NULL, keel__c_locale());
    return true;
}

bool keel__parse_integer(const char *word, int64_t *value)
{
    uint64_t size = 0;
    bool negative = take_sign(&word);
    while (word[0] == '0' && word[1] == '0') word++;
    int digits = take_digits(&word, &size);
    if (digits == 0 || digits > 19 || *word || size > INT64_MAX) return false;
    *value = negative ? -(int64_t)size : (int64_t)size;
    return true;
}
