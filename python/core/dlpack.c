/* DLPack's capsules, of version 1 and of the form before it. */
#include "binding.h"

enum { DL_CPU = 1, DL_CUDA = 2, READ_ONLY = 1, MOST_AXES = 2 };

typedef struct tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t axes;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct legacy {
    tensor tensor;
    void *context;
    void (*deleter)(struct legacy *self);
} legacy;

typedef struct versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct versioned *self);
    uint64_t flags;
    tensor tensor;
} versioned;

static const char *const fresh[] = {"dltensor", "dltensor_versioned"},
                         *const used[] = {"used_dltensor", "used_dltensor_versioned"},
                         *const taken[] = {"keel_dltensor", "keel_dltensor_versioned"};

static void call_deleter(void *managed, bool is_versioned)
{
    PyObject *type, *value, *trace; /* the deleter may run Python while an exception passes */
    PyErr_Fetch(&type, &value, &trace);
    if (is_versioned && ((versioned *)managed)->deleter) ((versioned *)managed)->deleter(managed);
    if (!is_versioned && ((legacy *)managed)->deleter) ((legacy *)managed)->deleter(managed);
    PyErr_Restore(type, value, trace);
}

/* keel's work on an array that it took is ordered on the default stream, which its owner does not
 * watch. */
static void release_taken(PyObject *capsule)
{
    bool is_versioned = PyCapsule_IsValid(capsule, taken[1]);
    void *managed = PyCapsule_GetPointer(capsule, taken[is_versioned]);
    const tensor *t = is_versioned ? &((versioned *)managed)->tensor : &((legacy *)managed)->tensor;
    keel_stream *stream;
    keel_status status = t->device_type == DL_CPU ? KEEL_ERR_UNAVAILABLE
                                                  : keel_stream_default(t->device_id, &stream);
    if (status == KEEL_OK) UNLOCKED(status, keel_stream_wait(stream));
    call_deleter(managed, is_versioned);
}

static PyObject *tuple_of(const int64_t *numbers, int count)
{
    if (!numbers && count > 0) Py_RETURN_NONE;
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, PyLong_FromSsize_t(numbers[i]));
    return tuple;
}

/* Gives (owner, address, shape, strides or None, (code, bits, lanes), read-only). */
FUNCTION(core_dlpack_take)
{
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule)) return NULL;
    bool is_versioned = PyCapsule_IsValid(capsule, fresh[1]);
    void *managed = PyCapsule_GetPointer(capsule, fresh[is_versioned]);
    if (!managed) return NULL;
    const versioned *v = managed;
    if (is_versioned && v->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", v->major);
    const tensor *t = is_versioned ? &v->tensor : &((legacy *)managed)->tensor;
    PyObject *owner = PyCapsule_New(managed, taken[is_versioned], release_taken);
    if (!owner) return NULL;
    PyCapsule_SetName(capsule, used[is_versioned]);
    return Py_BuildValue("NnNN(iii)i", owner, (uintptr_t)t->data + t->byte_offset,
                         tuple_of(t->shape, t->axes), tuple_of(t->strides, t->axes), t->code,
                         t->bits, t->lanes, is_versioned && v->flags & READ_ONLY);
}

typedef struct gift {
    legacy legacy;
    versioned versioned;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
    PyObject *owner;
} gift;

/* From any thread, and even after Python has ended. The consumer's streams are unknown, so the
 * memory is safe to reuse only once the whole GPU has caught up. */
static void end_gift(gift *g)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        keel_status status = KEEL_OK;
        if (g->legacy.tensor.device_type == DL_CUDA)
            UNLOCKED(status, keel_device_wait(g->legacy.tensor.device_id));
        if (status == KEEL_OK) Py_DECREF(g->owner);
        PyGILState_Release(gil);
    }
    free(g);
}

static void delete_legacy(legacy *self)
{
    end_gift(self->context);
}

static void delete_versioned(versioned *self)
{
    end_gift(self->context);
}

static void release_unless_used(PyObject *capsule)
{
    for (int k = 0; k < 2; k++)
        if (PyCapsule_IsValid(capsule, fresh[k]))
            call_deleter(PyCapsule_GetPointer(capsule, fresh[k]), k);
}

FUNCTION(core_dlpack_give)
{
    gift made = {};
    Py_ssize_t address;
    keel_device device;
    int axes, read_only, is_versioned;
    unsigned char code, bits;
    if (!PyArg_ParseTuple(args, "Onii(nn)(nn)bbpp", &made.owner, &address, &device, &axes,
                          &made.shape[0], &made.shape[1], &made.strides[0], &made.strides[1], &code,
                          &bits, &read_only, &is_versioned))
        return NULL;
    gift *g = malloc(sizeof *g);
    if (!g) return PyErr_NoMemory();
    bool on_cpu = device == KEEL_CPU;
    const tensor t = {(void *)address,
                      on_cpu ? DL_CPU : DL_CUDA,
                      on_cpu ? 0 : device,
                      axes,
                      code,
                      bits,
                      1,
                      g->shape,
                      g->strides};
    *g = made;
    g->legacy = (legacy){t, g, delete_legacy};
    g->versioned = (versioned){1, 0, g, delete_versioned, read_only ? READ_ONLY : 0, t};
    Py_INCREF(g->owner);
    PyObject *capsule = PyCapsule_New(is_versioned ? (void *)&g->versioned : (void *)&g->legacy,
                                      fresh[is_versioned], release_unless_used);
    if (!capsule) end_gift(g);
    return capsule;
}
