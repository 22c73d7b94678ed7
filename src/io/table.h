/* What the reading and the writing of tables share. */
#ifndef KEEL_IO_TABLE_H
#define KEEL_IO_TABLE_H

#include "core/common.h"

#include <keel/text.h>

keel_status keel__table_check(const keel_table *table, int64_t count);

/* Runs work(context, i) for each i below `count`. Threads take them in order, as they come free. */
keel_status keel__for_each_piece(int count, void (*work)(void *context, int i), void *context);

static inline int64_t keel__field_at(const keel_field *field, int64_t row)
{
    return row * keel__max(field->step, 1);
}

#endif
