/* Other libraries' arrays, in the order of their streams. */
#include "binding.h"

int to_operand(PyObject *array, void *operand_pointer)
{
    operand *o = operand_pointer;
    Py_buffer *b = &o->buffer;
    Py_ssize_t address = 0, item = 8, rows = 0, cols = 0, native = 0;
    int by_rows = false;
    o->device = KEEL_CPU;
    if (PyTuple_Check(array)) {
        if (!PyArg_ParseTuple(array, "nnnnpin", &address, &item, &rows, &cols, &by_rows, &o->device,
                              &native))
            return false;
    } else if (array != Py_None) {
        if (PyObject_GetBuffer(array, b, PyBUF_ANY_CONTIGUOUS) != 0) return false;
        address = (Py_ssize_t)b->buf, item = b->itemsize;
        rows = b->ndim > 0 ? b->shape[0] : 1, cols = b->ndim > 1 ? b->shape[1] : 1;
        by_rows = PyBuffer_IsContiguous(b, 'C');
    }
    by_rows = by_rows && cols > 1;
    o->native = (void *)native;
    o->view = (keel_view){NULL, item == 4 ? KEEL_F32 : KEEL_F64, (void *)address, rows,
                          cols, by_rows ? cols : rows,           by_rows};
    return true;
}

void release_operands(operand *operands, int count)
{
    for (int i = 0; i < count; i++)
        if (operands[i].buffer.obj) PyBuffer_Release(&operands[i].buffer);
}

static int64_t bytes_of(keel_view v)
{
    return v.rows * v.cols * (v.precision == KEEL_F32 ? 4 : 8);
}

/* An array on another GPU than the line's is copied over. */
static keel_status arrive(line *l, operand *o, bool read, const operand *before)
{
    if (o->device == KEEL_CPU) return KEEL_OK;
    o->view.stream = l->stream;
    if (o->device == keel_stream_device(l->stream))
        return before && before->device == o->device && before->native == o->native
                   ? KEEL_OK
                   : line_order(l, o->native, false);
    void *copy;
    KEEL_PASS(keel_alloc(l->stream, bytes_of(o->view), &copy));
    o->original = o->view.data;
    o->view.data = copy;
    KEEL_PASS(line_borrow(l, o->device, o->native));
    return keel_copy_between(l->stream, copy, l->callers, o->original, read * bytes_of(o->view));
}

/* Its owner's later work waits also for an input, whose memory it might otherwise reuse. */
static keel_status depart(line *l, const operand *o, bool written, const operand *before)
{
    if (o->device == KEEL_CPU || !o->view.stream) return KEEL_OK;
    if (o->device == keel_stream_device(l->stream))
        return before && before->device == o->device && before->native == o->native
                   ? KEEL_OK
                   : line_order(l, o->native, true);
    if (!o->original) return KEEL_OK;
    keel_status status = line_borrow(l, o->device, o->native);
    if (status == KEEL_OK && written)
        status =
            keel_copy_between(l->callers, o->original, l->stream, o->view.data, bytes_of(o->view));
    keel_free(l->stream, o->view.data);
    return status;
}

keel_status run_errand(line *l, errand e)
{
    keel_status status = KEEL_OK;
    operand *o = e.operands;
    for (int i = 0; i < e.count && status == KEEL_OK; i++)
        status = arrive(l, &o[i], i < e.inputs, i ? &o[i - 1] : NULL);
    if (status == KEEL_OK) status = e.work(l->stream, o, e.context);
    bool has_result = status == KEEL_OK || status == KEEL_ERR_CONVERGENCE;
    for (int i = 0; i < e.count; i++) {
        keel_status left =
            depart(l, &o[i], has_result && i >= e.first_output, i ? &o[i - 1] : NULL);
        if (left != KEEL_OK) status = left;
    }
    return status;
}
