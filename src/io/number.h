/* Numbers in text, whatever the process's locale. The parsers may look at KEEL__READ_PAST bytes
 * beyond the character that ends a number. */
#ifndef KEEL_IO_NUMBER_H
#define KEEL_IO_NUMBER_H

#include "core/common.h"

#include <locale.h>

enum { KEEL__READ_PAST = 8 };

#ifdef KEEL__TINY_BLOCKS /* so that a fuzzer's short texts are cut up too */
enum { KEEL__LONGEST_WORD = 63, KEEL__PIECE_BYTES = 32 };
#else
enum { KEEL__LONGEST_WORD = 1023, KEEL__PIECE_BYTES = 1 << 18 };
#endif

/* Call this once before the rest. */
keel_status keel__numbers_prepare(void);
locale_t keel__c_locale(void);

/* A decimal number, with e, E, d, D, or as Fortran has it a bare sign, before any exponent. The
 * value is correctly rounded, and infinite if it is too large. Gives its end, or NULL. */
const char *keel__parse_real(const char *text, double *value);

/* These write less than KEEL__NUMBER_BYTES, and give the end. A real is finite, and reads back bit
 * for bit. */
enum { KEEL__NUMBER_BYTES = 26 };
char *keel__print_real(char *at, double value);
char *keel__print_integer(char *at, int64_t value);

static inline bool keel__is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Appends the digits at `text` to *number, which wraps after 19 of them. Gives their end. */
static inline const char *keel__take_digits(const char *text, uint64_t *number)
{
    uint64_t sum = *number;
    for (; keel__is_digit(*text); text++) sum = 10 * sum + (uint64_t)(*text - '0');
    *number = sum;
    return text;
}

#endif
