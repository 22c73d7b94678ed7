/* Numbers in text, whatever the process's locale. */
#ifndef KEEL_IO_NUMBER_H
#define KEEL_IO_NUMBER_H

#include "core/common.h"

#include <locale.h>

locale_t keel__c_locale(void);

/* Whether the whole word is a decimal number, with e, E, d or D before any exponent. The value is
 * correctly rounded, and infinite if it is too large. May change the exponent's letter. */
bool keel__parse_real(char *word, double *value);

/* Whether the whole word is a whole number that fits. */
bool keel__parse_integer(const char *word, int64_t *value);

#endif
