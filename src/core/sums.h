/* Adding to a keel__sums from many threads, and taking the totals.
 *
 * Rounded sums depend on the order in which the terms arrive. Exact ones do not, and take two
 * rounds of the same launches. The first finds each sum's largest term. The second adds the terms
 * as integers, in two words, down to 2^-62 of that bound: more than a double holds. Their array has
 * the bounds first, and then two words for each sum in each copy. */
#ifndef KEEL_CORE_SUMS_H
#define KEEL_CORE_SUMS_H

#include "core/entry.h"

enum { KEEL__WORD_BITS = 31 }; /* leaves room for 2^32 terms */

/* One part's way into the sums. */
typedef struct keel__adder {
    double *copy;
    uint64_t *bounds; /* the bits of a magnitude rise with it, and a NaN's are highest */
    bool exact, bounding, contended;
} keel__adder;

KEEL_INLINE keel__adder keel__adder_of(const keel__sums *sums, const keel__shape *shape,
                                       const keel__part *part)
{
    int64_t copy = sums->copies > 1 ? part->index % sums->copies : 0;
    keel__adder adder = {sums->values + (shape->exact ? 1 + 2 * copy : copy) * sums->size,
                         (uint64_t *)sums->values, shape->exact != 0, part->bounding,
                         sums->contended};
    return adder;
}

/* The e with |term| < 2^e. Above 1024 if a term is not finite. */
KEEL_INLINE int keel__exponent_above(uint64_t bound)
{
    return (int)(bound >> 52) - 1022;
}

KEEL_INLINE void keel__add(keel__adder to, int64_t i, double term)
{
    if (!to.exact) {
        keel__add_real(to.copy + i, term, to.contended);
    } else if (to.bounding) {
        keel__atomic_max(to.bounds + i, keel__bits_of(fabs(term)));
    } else if (isfinite(term)) {
        double scaled = ldexp(term, KEEL__WORD_BITS - keel__exponent_above(to.bounds[i]));
        int64_t high = (int64_t)scaled, *words = (int64_t *)to.copy + 2 * i;
        keel__add_integer(words, high, to.contended);
        keel__add_integer(words + 1, (int64_t)rint((scaled - (double)high) * 0x1p31), to.contended);
    }
}

/* Gives sum i, and leaves it zero. */
KEEL_INLINE double keel__take_sum(const keel__sums *sums, int64_t i)
{
    if (!sums->exact) {
        double sum = 0, *first = sums->values + i;
        const bool loads_first = KEEL__LARGEST_TEAM > 1; /* a GPU then has several in flight */
        KEEL__UNROLL_BY_8
        for (int c = 0; c < sums->copies; c++) {
            sum += first[c * sums->size];
            if (!loads_first) first[c * sums->size] = 0;
        }
        for (int c = 0; loads_first && c < sums->copies; c++) first[c * sums->size] = 0;
        return sum;
    }
    int64_t high = 0, low = 0;
    for (int c = 0; c < sums->copies; c++) {
        int64_t *words = (int64_t *)sums->values + (1 + 2 * c) * sums->size + 2 * i;
        high += words[0], low += words[1];
        words[0] = words[1] = 0;
    }
    uint64_t *bound = (uint64_t *)sums->values + i;
    int exponent = keel__exponent_above(*bound);
    *bound = 0;
    return exponent > 1024
               ? nan("")
               : ldexp((double)high + (double)low * 0x1p-31, exponent - KEEL__WORD_BITS);
}

#endif
