#include "check.h"
#include "sparse/order.h"

DEVICE_TEST(sort_is_stable)
{
    static const int64_t cases[][2] = {{1, 1}, {129, 2}, {5000, INT32_MAX}, {400000, 70000}};
    uint64_t random = 5;
    for (int c = 0; c < LENGTH(cases); c++) {
        int64_t count = cases[c][0], bytes = count * (int64_t)sizeof(int32_t);
        int32_t *key = zeroed(count, sizeof *key), *order = zeroed(count, sizeof *order);
        for (int64_t i = 0; i < count; i++) key[i] = (int32_t)random_below(&random, cases[c][1]);
        int32_t *sorted = device_copy(stream, NULL, bytes);
        OK(keel__sort(&(keel__job){stream}, count, device_copy(stream, key, bytes), cases[c][1],
                      NULL, sorted));
        OK(keel_download(stream, order, sorted, bytes));
        /* Strictly rising pairs are distinct, so this is a permutation too. */
        for (int64_t i = 0; i < count; i++) {
            CHECK(order[i] >= 0 && order[i] < count);
            CHECK(i == 0 || key[order[i - 1]] < key[order[i]] ||
                  (key[order[i - 1]] == key[order[i]] && order[i - 1] < order[i]));
        }
    }
}
