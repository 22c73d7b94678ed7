#include "dense/view.h"

/* Rows or columns at each end, and the most that are shown in full. */
enum { EDGE = 4, SHOWN = 2 * EDGE + 2 };

/* Gathers the whole of a small view, or its corners. */
static keel_status gather_shown(keel_view a, keel_view shown)
{
    for (int corner = 0; corner < 4; corner++) {
        bool bottom = corner & 1, right = corner & 2;
        int64_t rows = bottom ? shown.rows / 2 : (shown.rows + 1) / 2,
                cols = right ? shown.cols / 2 : (shown.cols + 1) / 2;
        KEEL_PASS(keel_view_copy(
            keel_view_block(a, bottom * (a.rows - rows), right * (a.cols - cols), rows, cols),
            keel_view_block(shown, bottom * (shown.rows - rows), right * (shown.cols - cols), rows,
                            cols)));
    }
    return KEEL_OK;
}

keel_status keel_view_print(keel_view a, FILE *to)
{
    KEEL__NOT_NULL(to);
    KEEL_PASS(keel__view_check(&a, "the matrix"));
    double values[SHOWN][SHOWN] = {};
    int64_t rows = a.rows > SHOWN ? 2L * EDGE : a.rows, cols = a.cols > SHOWN ? 2L * EDGE : a.cols;
    KEEL_PASS(gather_shown(a, keel_row_major(NULL, KEEL_F64, values, rows, cols, SHOWN)));
    fprintf(to, KEEL__SHAPE_FORMAT ", %s\n", a.rows, a.cols,
            a.precision == KEEL_F32 ? "f32" : "f64");
    for (int i = 0; i < rows && cols > 0; i++) {
        if (i == EDGE && rows < a.rows) fprintf(to, " %12s\n", "...");
        for (int j = 0; j < cols; j++)
            fprintf(to, "%s %12.6g", j == EDGE && cols < a.cols ? " ..." : "", values[i][j]);
        fputc('\n', to);
    }
    return ferror(to) ? KEEL_FAIL(KEEL_ERR_IO, "the matrix could not be printed") : KEEL_OK;
}
