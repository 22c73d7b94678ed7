/* Operations element by element, and norms. */
#include "dense/view.h"

static keel__grid grid_of(keel_view v)
{
    return (keel__grid){keel__reals_of(v), keel__row_step(v), keel__col_step(v)};
}

/* A column, repeated as the scale of each row or of each column. */
static keel__grid scale_grid(keel_view column, bool of_rows)
{
    return (keel__grid){keel__reals_of(column), of_rows * keel__row_step(column),
                        !of_rows * keel__row_step(column)};
}

static bool is_packed(keel_view v)
{
    return v.stride == keel__stored_rows(v);
}

/* A packed view as one column, in the order of its memory. */
static keel_view flattened(keel_view v)
{
    return keel_column_major(v.stream, v.precision, v.data, v.rows * v.cols, 1, v.rows * v.cols);
}

static int64_t items_of(const keel__map_args *a)
{
    int64_t rows = keel__divide_up(a->batch_step, a->strip) * a->strip;
    if (!a->in_patches) return keel__divide_up(rows * a->cols, a->run);
    int64_t patches =
        keel__divide_up(rows * keel__divide_up(a->cols, KEEL__PATCH_COLS), KEEL__PATCH_ROWS);
    return patches * KEEL__PATCH_ROWS * KEEL__PATCH_COLS;
}

keel_status keel__map_view(keel__mapping m)
{
    if (keel__is_empty(m.to)) return KEEL_OK;
    if (m.to.transposed)
        m = (keel__mapping){
            m.alpha,  keel_view_transpose(m.from),
            m.beta,   keel_view_transpose(m.to),
            m.by_col, m.by_row,
            m.divide, m.region ? KEEL__LOWER + KEEL__UPPER - m.region : KEEL__EVERYWHERE};
    bool on_cpu = m.to.stream->queue.device == KEEL_CPU,
         turns = m.from.transposed && m.from.cols > 1;
    if (!turns && !m.region && !m.by_row.data && !m.by_col.data && is_packed(m.to) &&
        is_packed(m.from))
        m.from = flattened(m.from), m.to = flattened(m.to);

    /* Strips and patches let a transposition use whole cache lines on both sides. */
    int64_t batch_step = keel__divide_up(m.to.rows, on_cpu ? 1 : KEEL__GPU_BATCH),
            strip = turns ? keel__min(on_cpu ? 128 : 1024, batch_step) : batch_step;
    bool in_patches = turns && !on_cpu && strip >= KEEL__PATCH_ROWS;
    keel__map_args args = {m.to.rows,
                           m.to.cols,
                           batch_step,
                           strip,
                           on_cpu ? 1024 : 1,
                           m.region,
                           m.alpha,
                           m.beta,
                           grid_of(m.from),
                           scale_grid(m.by_row, true),
                           scale_grid(m.by_col, false),
                           grid_of(m.to),
                           m.divide,
                           in_patches};
    return KEEL__RUN(&(keel__job){m.to.stream}, map, &keel__no_shape, items_of(&args), &args);
}

keel_status keel__reduce_columns(keel_view a, keel__reduction how, keel_view by_row,
                                 keel_view by_col, double *out)
{
    keel_status status;
    keel__arrays temporary = {a.stream};
    do {
        bool on_cpu = a.stream->queue.device == KEEL_CPU,
             across = on_cpu && (a.transposed ? a.cols >= 4 : a.rows < 32);
        int64_t run = across ? KEEL__SHORTEN_WAYS : 1, by = 32;
        if (on_cpu && !across) by = 2048;
        keel_view shorter = {a.stream, KEEL_F64, out, keel__divide_up(a.rows, by), a.cols, 1};
        if (shorter.rows > 1) {
            shorter.transposed = a.transposed;
            KEEL_TRY(keel__new_view(&temporary, shorter, &shorter));
        }
        keel__shorten_args args = {a.rows,
                                   a.cols,
                                   by,
                                   shorter.rows,
                                   how,
                                   grid_of(a),
                                   scale_grid(by_row, true),
                                   scale_grid(by_col, false),
                                   grid_of(shorter),
                                   run};
        KEEL_TRY(KEEL__RUN(&(keel__job){a.stream}, shorten, &keel__no_shape,
                           shorter.rows * keel__divide_up(a.cols, run), &args));
        a = shorter;
        by_row = by_col = (keel_view){};
        if (how == KEEL__SQUARES) how = KEEL__MAGNITUDES;
    } while (a.rows > 1);
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel__find_scales(keel_view size, bool root, bool again, double *scale)
{
    return KEEL__RUN(&(keel__job){size.stream}, scales, &keel__no_shape, size.rows,
                     &(keel__scales_args){grid_of(size), root, again, scale});
}

/* An output may be its input, but must not overlap it otherwise. */
static keel_status check_elementwise(keel_view a, keel_view c, const char *names)
{
    KEEL__REQUIRE(a.rows == c.rows && a.cols == c.cols,
                  "the shapes do not match: %c is " KEEL__SHAPE_FORMAT
                  " and %c " KEEL__SHAPE_FORMAT,
                  names[0], a.rows, a.cols, names[1], c.rows, c.cols);
    bool same = a.data == c.data && a.precision == c.precision &&
                (a.rows == 1 || keel__row_step(a) == keel__row_step(c)) &&
                (a.cols == 1 || keel__col_step(a) == keel__col_step(c));
    KEEL__REQUIRE(same || !keel__views_overlap(a, c), "%c overlaps %c in part", names[0], names[1]);
    return KEEL_OK;
}

keel_status keel_axpy(double alpha, keel_view a, keel_view b)
{
    KEEL_PASS(keel__operands_check((keel_view *[]){&a, &b}, "AB"));
    KEEL_PASS(check_elementwise(a, b, "AB"));
    return keel__map_view((keel__mapping){alpha, a, 1, b});
}

static keel_status scale(keel_view a, keel_view d, keel_view c, bool rows)
{
    KEEL_PASS(keel__operands_check((keel_view *[]){&a, &d, &c}, "AdC"));
    KEEL__REQUIRE(keel__as_column(&d, rows ? a.rows : a.cols) && a.rows == c.rows &&
                      a.cols == c.cols,
                  "the shapes do not match to scale %s: A is " KEEL__SHAPE_FORMAT
                  ", d " KEEL__SHAPE_FORMAT " and C " KEEL__SHAPE_FORMAT,
                  rows ? "rows" : "columns", a.rows, a.cols, d.rows, d.cols, c.rows, c.cols);
    KEEL_PASS(check_elementwise(a, c, "AC"));
    KEEL__REQUIRE(!keel__views_overlap(d, c), "d overlaps C");
    return keel__map_view(
        (keel__mapping){1, a, 0, c, rows ? d : (keel_view){}, rows ? (keel_view){} : d});
}

keel_status keel_scale_rows(keel_view d, keel_view a, keel_view c)
{
    return scale(a, d, c, true);
}

keel_status keel_scale_cols(keel_view a, keel_view d, keel_view c)
{
    return scale(a, d, c, false);
}

keel_status keel_view_zero(keel_view a)
{
    KEEL_PASS(keel__operands_check((keel_view *[]){&a}, "A"));
    if (!is_packed(a)) return keel__map_view((keel__mapping){.to = a});
    return keel_fill(a.stream, a.data, 0,
                     a.rows * a.cols * keel__real_size(a.precision == KEEL_F32));
}

/* Reduces the columns of scale A, and then the results. Waits. */
static keel_status reduce_all(keel_view a, double scale, keel__reduction down,
                              keel__reduction across, double *result)
{
    keel_status status;
    keel__arrays temporary = {a.stream};
    double *of_column, *total;
    keel_view every_row = {a.stream, .rows = a.rows, 1, .transposed = true}; /* a stride of 0 */
    KEEL_TRY(KEEL__NEW(&temporary, of_column, a.cols));
    KEEL_TRY(KEEL__NEW_FROM(&temporary, total, 1, scale == 1 ? NULL : &scale));
    if (scale != 1) every_row.data = total;
    KEEL_TRY(keel__reduce_columns(a, down, every_row, (keel_view){}, of_column));
    if (a.cols > 1)
        KEEL_TRY(keel__reduce_columns((keel_view){a.stream, KEEL_F64, of_column, a.cols, 1, a.cols},
                                      across, (keel_view){}, (keel_view){}, total));
    KEEL_TRY(KEEL__FETCH(a.stream, *result, a.cols > 1 ? total : of_column));
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_view_norm(keel_view a, keel_norm kind, double *norm)
{
    KEEL__NOT_NULL(norm);
    KEEL_PASS(keel__operands_check((keel_view *[]){&a}, "A"));
    KEEL__REQUIRE((unsigned)kind <= KEEL_NORM_MAX, "%d is not a keel_norm", (int)kind);
    *norm = 0;
    if (keel__is_empty(a)) return KEEL_OK;
    if (kind == KEEL_NORM_ONE || kind == KEEL_NORM_INFINITY)
        return reduce_all(kind == KEEL_NORM_ONE ? a : keel_view_transpose(a), 1, KEEL__MAGNITUDES,
                          KEEL__LARGEST, norm);
    if (is_packed(a) && kind == KEEL_NORM_FROBENIUS)
        return keel_vector_norm(&(keel_vector){{a.stream}, a.rows * a.cols, keel__reals_of(a)},
                                norm);
    if (is_packed(a)) a = flattened(a);
    if (a.cols > a.rows) a = keel_view_transpose(a);
    double squares = 0;
    if (kind == KEEL_NORM_FROBENIUS)
        KEEL_PASS(reduce_all(a, 1, KEEL__SQUARES, KEEL__MAGNITUDES, &squares));
    *norm = sqrt(squares);
    if (keel__squares_suffice(squares)) return KEEL_OK;
    KEEL_PASS(reduce_all(a, 1, KEEL__LARGEST, KEEL__LARGEST, norm));
    if (kind == KEEL_NORM_MAX || *norm == 0 || !isfinite(*norm)) return KEEL_OK;
    double scale = ldexp(1, (int)keel__min(-ilogb(*norm), 1023));
    KEEL_PASS(reduce_all(a, scale, KEEL__SQUARES, KEEL__MAGNITUDES, &squares));
    *norm = sqrt(squares) / scale;
    return KEEL_OK;
}
