/* Streams, and the objects on them. */
#include "binding.h"

void line_lock(line *l)
{
    pthread_mutex_lock(&l->lock);
}

keel_status line_unlock(line *l, keel_status status)
{
    pthread_mutex_unlock(&l->lock);
    return status;
}

static void destroy_line(line *l)
{
    keel_stream_destroy(l->callers);
    keel_event_destroy(l->event);
    keel_stream_destroy(l->stream);
    pthread_mutex_destroy(&l->lock);
    free(l);
}

/* A stream's own handle has no object. */
static void handle_end(const handle *h)
{
    PyThreadState *thread = PyEval_SaveThread();
    if (h->destroy) {
        line_lock(h->line);
        h->destroy(h->line, h->object);
        line_unlock(h->line, KEEL_OK);
    } else {
        destroy_line(h->line);
    }
    PyEval_RestoreThread(thread);
    Py_XDECREF(h->parent);
}

static void release_handle(PyObject *capsule)
{
    handle *h = PyCapsule_GetPointer(capsule, "keel");
    handle_end(h);
    free(h);
}

PyObject *handle_new(handle made)
{
    Py_XINCREF(made.parent);
    handle *h = malloc(sizeof *h);
    if (h) *h = made;
    PyObject *capsule = h ? PyCapsule_New(h, "keel", release_handle) : PyErr_NoMemory();
    if (capsule) return capsule;
    handle_end(&made);
    free(h);
    return NULL;
}

int to_handle(PyObject *capsule, void *handle_pointer)
{
    return (*(handle **)handle_pointer = PyCapsule_GetPointer(capsule, "keel")) != NULL;
}

static keel_status open_line(line *l, keel_device device, bool borrows, void *native)
{
    pthread_mutexattr_t recursive; /* a callback may use the stream, or collect garbage */
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&l->lock, &recursive);
    KEEL_PASS(borrows ? keel_stream_borrow(device, native, &l->stream)
                      : keel_stream_create(device, &l->stream));
    return keel_event_create(device, false, &l->event);
}

/* Gives the handle and the cudaStream_t. */
FUNCTION(core_stream_create)
{
    keel_device device;
    int borrows;
    Py_ssize_t native;
    keel_status status;
    if (!PyArg_ParseTuple(args, "ipn", &device, &borrows, &native)) return NULL;
    line *l = calloc(1, sizeof *l);
    if (!l) return PyErr_NoMemory();
    UNLOCKED(status, open_line(l, device, borrows, (void *)native));
    if (status == KEEL_OK) {
        void *own = keel_stream_native(l->stream);
        return Py_BuildValue("Nn", handle_new((handle){.line = l}), own);
    }
    raise_error(status);
    destroy_line(l);
    return NULL;
}

FUNCTION(core_stream_wait)
{
    handle *h;
    keel_status status;
    if (!PyArg_ParseTuple(args, "O&", to_handle, &h)) return NULL;
    ON_STREAM(status, h->line, keel_stream_wait(h->line->stream));
    return none_unless_failed(status);
}

keel_status line_borrow(line *l, keel_device device, void *native)
{
    if (l->callers && keel_stream_device(l->callers) == device &&
        keel_stream_native(l->callers) == native)
        return KEEL_OK;
    keel_stream_destroy(l->callers);
    return keel_stream_borrow(device, native, &l->callers);
}

keel_status line_order(line *l, void *native, bool line_leads)
{
    if (native == keel_stream_native(l->stream)) return KEEL_OK;
    KEEL_PASS(line_borrow(l, keel_stream_device(l->stream), native));
    KEEL_PASS(keel_event_record(l->event, line_leads ? l->stream : l->callers));
    return keel_stream_wait_event(line_leads ? l->callers : l->stream, l->event);
}

FUNCTION(core_stream_lead)
{
    handle *h;
    Py_ssize_t native;
    keel_status status;
    if (!PyArg_ParseTuple(args, "O&n", to_handle, &h, &native)) return NULL;
    ON_STREAM(status, h->line, line_order(h->line, (void *)native, true));
    return none_unless_failed(status);
}

/* A scope is plain data, and so can travel as bytes. */
FUNCTION(core_scope_enter)
{
    keel_device device;
    keel_scope scope = {};
    keel_status status;
    if (!PyArg_ParseTuple(args, "i", &device)) return NULL;
    UNLOCKED(status, keel_scope_device(&scope, device));
    return status == KEEL_OK ? PyBytes_FromStringAndSize((char *)&scope, sizeof scope)
                             : raise_error(status);
}

FUNCTION(core_scope_leave)
{
    keel_scope scope;
    PyObject *bytes;
    if (!PyArg_ParseTuple(args, "S", &bytes)) return NULL;
    keel_scope_leave(memcpy(&scope, PyBytes_AsString(bytes), sizeof scope));
    Py_RETURN_NONE;
}

static void free_block(line *l, void *memory)
{
    keel_free(l->stream, memory);
}

/* Gives the handle and the address. */
FUNCTION(core_allocate)
{
    handle *h;
    Py_ssize_t bytes;
    void *memory;
    keel_status status;
    if (!PyArg_ParseTuple(args, "O&n", to_handle, &h, &bytes)) return NULL;
    ON_STREAM(status, h->line, keel_alloc(h->line->stream, bytes, &memory));
    if (status != KEEL_OK) return raise_error(status);
    return Py_BuildValue(
        "Nn", handle_new((handle){memory, free_block, h->line, PyTuple_GetItem(args, 0)}), memory);
}

static keel_status copy(keel_stream *, const operand *operands, void *)
{
    return keel_view_copy(operands[0].view, operands[1].view);
}

FUNCTION(core_copy)
{
    handle *h;
    operand o[2] = {};
    keel_status status = KEEL_ERR_ARG;
    if (PyArg_ParseTuple(args, "O&O&O&", to_handle, &h, to_operand, &o[0], to_operand, &o[1]))
        ON_STREAM(status, h->line, run_errand(h->line, (errand){o, 2, 1, 1, copy}));
    release_operands(o, 2);
    return none_unless_failed(status);
}
