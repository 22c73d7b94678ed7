/* Hands a CRS view's arrays to cuSPARSE, and compares its product with keel's own. */
#include <cusparse.h>
#include <keel.h>
#include <stdio.h>

#define CUSPARSE(call)                                                                             \
    ((call) == CUSPARSE_STATUS_SUCCESS ? KEEL_OK : KEEL_FAIL(KEEL_ERR_BACKEND, "%s failed", #call))

enum { ROW_BLOCKS = 500, COL_BLOCKS = 40, CELLS = 3 * ROW_BLOCKS, MOST_VALUES = 16 * CELLS };

static keel_status multiply(keel_stream *stream, keel_crs crs, keel_vector *x, keel_vector *y)
{
    keel_status status;
    cusparseHandle_t handle = NULL;
    cusparseSpMatDescr_t a = NULL;
    cusparseDnVecDescr_t from = NULL, to = NULL;
    cusparseIndexType_t index =
        crs.index_type == KEEL_INT64 ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
    void *buffer = NULL;
    size_t bytes;
    KEEL_TRY(CUSPARSE(cusparseCreate(&handle)));
    KEEL_TRY(CUSPARSE(cusparseSetStream(handle, keel_stream_native(stream))));
    KEEL_TRY(CUSPARSE(cusparseCreateCsr(&a, crs.rows, crs.cols, crs.entries, (void *)crs.offsets,
                                        (void *)crs.columns, (void *)crs.values, index, index,
                                        CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F)));
    KEEL_TRY(CUSPARSE(cusparseCreateDnVec(&from, crs.cols, keel_vector_data(x), CUDA_R_64F)));
    KEEL_TRY(CUSPARSE(cusparseCreateDnVec(&to, crs.rows, keel_vector_data(y), CUDA_R_64F)));
#define PRODUCT                                                                                    \
    handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &(double){1}, a, from, &(double){}, to, CUDA_R_64F,  \
        CUSPARSE_SPMV_ALG_DEFAULT
    KEEL_TRY(CUSPARSE(cusparseSpMV_bufferSize(PRODUCT, &bytes)));
    KEEL_TRY(keel_alloc(stream, (int64_t)bytes + 1, &buffer));
    KEEL_TRY(CUSPARSE(cusparseSpMV(PRODUCT, buffer)));
done:
    keel_free(stream, buffer);
    if (to) cusparseDestroyDnVec(to);
    if (from) cusparseDestroyDnVec(from);
    if (a) cusparseDestroySpMat(a);
    if (handle) cusparseDestroy(handle);
    return status;
}

static keel_status compare(keel_stream *stream, const keel_structure *s, const double *values,
                           keel_crs_view_options options)
{
    keel_status status;
    keel_crs_view *view = NULL;
    keel_sparse *a = NULL;
    keel_vector *x = NULL, *y = NULL;
    double size, difference;
    KEEL_TRY(keel_sparse_from_structure(stream, s, NULL, &a));
    KEEL_TRY(keel_sparse_set_values(a, KEEL_F64, values));
    KEEL_TRY(keel_crs_view_create(stream, s, &options, &view));
    KEEL_TRY(keel_crs_view_set_values(view, values));
    keel_crs crs = keel_crs_view_arrays(view);
    KEEL_TRY(keel_vector_create(stream, KEEL_F64, crs.cols, values, &x));
    KEEL_TRY(keel_vector_create(stream, KEEL_F64, crs.rows, NULL, &y));
    KEEL_TRY(multiply(stream, crs, x, y));
    KEEL_TRY(keel_vector_norm(y, &size));
    KEEL_TRY(keel_sparse_multiply_part(a, options.part, KEEL_PLAIN, -1, x, 1, y));
    KEEL_TRY(keel_vector_norm(y, &difference));
    if (!(size > 1 && difference < 1e-14 * size))
        status = KEEL_FAIL(KEEL_ERR_NUMERIC, "the products differ by %g of %g", difference, size);
done:
    keel_vector_destroy(y);
    keel_vector_destroy(x);
    keel_crs_view_destroy(view);
    keel_sparse_destroy(a);
    return status;
}

int main(void)
{
    static keel_block rows[ROW_BLOCKS], cols[COL_BLOCKS];
    static int32_t first_cell[ROW_BLOCKS + 1], block[CELLS];
    static double values[MOST_VALUES];
    for (int i = 0, at = 0; i < ROW_BLOCKS; at += rows[i++].size) {
        rows[i] = (keel_block){1 + i % 4, at};
        first_cell[i + 1] = 3 * (i + 1);
    }
    for (int j = 0, at = 0; j < COL_BLOCKS; at += cols[j++].size)
        cols[j] = (keel_block){1 + j % 3, at};
    for (int k = 0; k < CELLS; k++) block[k] = 13 * (k % 3) + k * 7 % 13;
    for (int k = 0; k < MOST_VALUES; k++) values[k] = sin(k);
    const keel_structure s = {ROW_BLOCKS, COL_BLOCKS, CELLS, rows,
                              cols,       first_cell, block, .e_blocks = 13};

    keel_status status;
    keel_stream *stream = NULL;
    KEEL_TRY(keel_device_set(0));
    KEEL_TRY(keel_stream_create(0, &stream));
    for (int i = 0; i < 6; i++)
        KEEL_TRY(compare(stream, &s, values,
                         (keel_crs_view_options){(keel_part)(i / 2), (keel_index_type)(i % 2)}));
done:
    if (status != KEEL_OK) fprintf(stderr, "%s\n", keel_last_error());
    keel_stream_destroy(stream);
    return status != KEEL_OK;
}
