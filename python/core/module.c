/* The module, its errors, and the calls that need no stream. */
#include "binding.h"

PyObject *raise_error(keel_status status)
{
    if (PyErr_Occurred()) return NULL;
    const char *message = keel_last_error();
    PyObject *text = PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace"),
             *errors = text ? PyImport_ImportModule("keel._errors") : NULL,
             *error = errors ? PyObject_CallMethod(errors, "error_for", "iO", status, text) : NULL;
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(text);
    return NULL;
}

PyObject *none_unless_failed(keel_status status)
{
    return status == KEEL_OK ? Py_NewRef(Py_None) : raise_error(status);
}

/* Taking the GIL can mean waiting for another thread, so signals are looked at only now and then.
 */
static bool look_up(watcher *w, const keel_solve_progress *p)
{
    const double period = 0.1, now = keel_clock();
    if (w->due == 0) w->due = now + period;
    if (w->callback == Py_None && now < w->due) return true;
    w->due = now + period;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (PyErr_CheckSignals() == 0 && p && w->callback != Py_None)
        Py_XDECREF(PyObject_CallFunction(w->callback, "sLd", keel_method_name(p->method),
                                         (long long)p->iterations, p->residual));
    bool go_on = !PyErr_Occurred();
    PyGILState_Release(gil);
    return go_on;
}

bool watch_solve(void *context, const keel_solve_progress *progress)
{
    return look_up(context, progress);
}

bool watch_reading(void *context, int64_t, int64_t)
{
    return look_up(context, NULL);
}

static FUNCTION(core_version)
{
    return PyUnicode_FromString(keel_version());
}

static FUNCTION(core_cuda_count)
{
    int count;
    UNLOCKED(count, keel_cuda_count());
    return Py_BuildValue("iz", count, keel_cuda_unavailable());
}

static FUNCTION(core_device_parse)
{
    const char *text;
    keel_device device;
    if (!PyArg_ParseTuple(args, "s", &text)) return NULL;
    keel_status status = keel_device_parse(text, &device);
    if (status == KEEL_OK) UNLOCKED(status, keel_device_validate(device));
    return status == KEEL_OK ? PyLong_FromLong(device) : raise_error(status);
}

static FUNCTION(core_device_properties)
{
    keel_device device;
    keel_device_properties p;
    if (!PyArg_ParseTuple(args, "i", &device)) return NULL;
    keel_status status = keel_device_get_properties(device, &p);
    return status == KEEL_OK ? Py_BuildValue("sL", p.name, (long long)p.memory_bytes)
                             : raise_error(status);
}

static FUNCTION(core_device_for_solve)
{
    long long entries;
    keel_device device;
    if (!PyArg_ParseTuple(args, "L", &entries)) return NULL;
    UNLOCKED(device, keel_device_for_solve(entries));
    return PyLong_FromLong(device);
}

static FUNCTION(core_pool_configure)
{
    keel_device device;
    const char *source;
    long long limit;
    if (!PyArg_ParseTuple(args, "isL", &device, &source, &limit)) return NULL;
    keel_pool_options options = {.limit_bytes = limit};
    keel_status status = keel_pool_source_parse(source, &options.source);
    if (status == KEEL_OK)
        UNLOCKED(status, keel_pool_configure(device, KEEL_DEVICE_MEMORY, &options));
    return none_unless_failed(status);
}

static FUNCTION(core_pool_stats)
{
    keel_device device;
    keel_pool_stats s;
    keel_status status;
    if (!PyArg_ParseTuple(args, "i", &device)) return NULL;
    UNLOCKED(status, keel_pool_get_stats(device, KEEL_DEVICE_MEMORY, &s));
    if (status != KEEL_OK) return raise_error(status);
    return Py_BuildValue("snnnnnnnn", keel_pool_source_name(s.source), s.requested_bytes,
                         s.requested_peak, s.reserved_bytes, s.reserved_peak, s.largest_free_block,
                         s.allocations, s.frees, s.driver_calls);
}

static FUNCTION(core_pool_trim)
{
    keel_status status;
    UNLOCKED(status, keel_pool_trim_all());
    return none_unless_failed(status);
}

/* Gives the addresses of the two hooks that PyTorch does not look up by name. */
static FUNCTION(core_torch_bind)
{
    keel_status status = keel_torch_bind();
    if (status != KEEL_OK) return raise_error(status);
    return Py_BuildValue("nn", (uintptr_t)keel_torch_record_stream,
                         (uintptr_t)keel_torch_empty_cache);
}

static FUNCTION(core_native_alloc)
{
    keel_device device;
    Py_ssize_t native, bytes;
    void *memory;
    keel_status status;
    if (!PyArg_ParseTuple(args, "inn", &device, &native, &bytes)) return NULL;
    UNLOCKED(status, keel_native_alloc(device, (void *)native, bytes, &memory));
    return status == KEEL_OK ? PyLong_FromVoidPtr(memory) : raise_error(status);
}

static FUNCTION(core_native_free)
{
    keel_device device;
    Py_ssize_t native, memory;
    keel_status status;
    if (!PyArg_ParseTuple(args, "inn", &device, &native, &memory)) return NULL;
    UNLOCKED(status, keel_native_free(device, (void *)native, (void *)memory));
    return none_unless_failed(status);
}

static void release_triplets(PyObject *capsule)
{
    keel_triplets *t = PyCapsule_GetPointer(capsule, NULL);
    keel_triplets_release(t);
    free(t);
}

/* Gives the arrays' owner, the sizes, and the arrays' addresses. */
static FUNCTION(core_mtx_read)
{
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
    keel_triplets *t = calloc(1, sizeof *t);
    PyObject *owner = t ? PyCapsule_New(t, NULL, release_triplets) : NULL;
    if (!owner) {
        free(t);
        return PyErr_NoMemory();
    }
    keel_status status;
    keel_read_options options = {watch_reading, &(watcher){0, Py_None}};
    UNLOCKED(status, keel_mtx_read(path, &options, t));
    if (status == KEEL_OK)
        return Py_BuildValue("Nnnnnnn", owner, t->rows, t->cols, t->count, t->row, t->col,
                             t->value);
    Py_DECREF(owner);
    return raise_error(status);
}

#define METHOD(name) {#name, core_##name, METH_VARARGS},
#define OWN_FUNCTIONS(X)                                                                           \
    X(version)                                                                                     \
    X(cuda_count)                                                                                  \
    X(device_parse)                                                                                \
    X(device_properties)                                                                           \
    X(device_for_solve)                                                                            \
    X(pool_configure)                                                                              \
    X(pool_stats)                                                                                  \
    X(pool_trim)                                                                                   \
    X(torch_bind)                                                                                  \
    X(native_alloc)                                                                                \
    X(native_free)                                                                                 \
    X(mtx_read)

static PyMethodDef methods[] = {OWN_FUNCTIONS(METHOD) STREAM_FUNCTIONS(METHOD)
                                    SOLVING_FUNCTIONS(METHOD) DLPACK_FUNCTIONS(METHOD){}};

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "keel._core", .m_methods = methods};
    return PyModuleDef_Init(&definition);
}
