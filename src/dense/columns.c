/* The columns of a view, for calls that work on vectors. */
#include "dense/view.h"

keel_status keel__columns_open(keel__arrays *temporary, keel_view given, const char *name,
                               bool read, keel_view *columns)
{
    keel_stream *stream = temporary->stream;
    KEEL_PASS(keel__view_check(&given, name));
    KEEL__REQUIRE(!given.stream || given.stream == stream, "%s is on another stream", name);
    *columns = given;
    columns->stream = stream;
    if ((given.stream || stream->queue.device == KEEL_CPU) && keel__row_step(given) == 1)
        return KEEL_OK;
    columns->transposed = false;
    KEEL_PASS(keel__new_view(temporary, *columns, columns));
    return read ? keel_view_copy(given, *columns) : KEEL_OK;
}

keel_status keel__columns_write_back(keel_view columns, keel_view given)
{
    return columns.data == given.data ? KEEL_OK : keel_view_copy(columns, given);
}

keel_vector keel__column(keel_view columns, int64_t j)
{
    return (keel_vector){
        {columns.stream},
        columns.rows,
        keel__reals_from(keel__reals_of(columns), columns.rows ? j * keel__col_step(columns) : 0)};
}
