/* keel._core: the C API, for the Python beside it. Objects travel as capsules. */
#ifndef KEEL_PYTHON_BINDING_H
#define KEEL_PYTHON_BINDING_H

#include <Python.h>
#include <keel.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION(name) PyObject *name(PyObject *, [[maybe_unused]] PyObject *args)

/* Sets `status` without the GIL. */
#define UNLOCKED(status, ...)                                                                      \
    do {                                                                                           \
        PyThreadState *thread_ = PyEval_SaveThread();                                              \
        (status) = (__VA_ARGS__);                                                                  \
        PyEval_RestoreThread(thread_);                                                             \
    } while (0)

/* The same, with the stream and all that was made on it reserved for this thread. */
#define ON_STREAM(status, line, ...)                                                               \
    UNLOCKED(status, (line_lock(line), line_unlock(line, (__VA_ARGS__))))

/* module.c */

/* Raises keel's last error, unless a callback has raised its own. Returns NULL. */
PyObject *raise_error(keel_status status);
PyObject *none_unless_failed(keel_status status);

/* Lets a long call notice signals, and feed the caller's callback. */
typedef struct watcher {
    double due;
    PyObject *callback; /* or None */
} watcher;

bool watch_solve(void *context, const keel_solve_progress *progress);
bool watch_reading(void *context, int64_t done, int64_t size);

/* streams.c */

/* A stream, with the lock that keeps Python's threads from using it at once. */
typedef struct line {
    keel_stream *stream;
    pthread_mutex_t lock;
    keel_event *event;
    keel_stream *callers; /* the last stream of another library, borrowed */
} line;

void line_lock(line *l);
keel_status line_unlock(line *l, keel_status status);

/* Sets l->callers. */
keel_status line_borrow(line *l, keel_device device, void *native);

/* Holds the later work of the line, or of the caller's stream on its GPU, until the other's. */
keel_status line_order(line *l, void *native, bool line_leads);

/* An object that was made on a stream, or from another such object, which it keeps alive. */
typedef struct handle {
    void *object;
    void (*destroy)(line *l, void *object);
    line *line;
    PyObject *parent;
    bool busy; /* in a solve, whose callback might use it again */
} handle;

/* Takes the object over, also if it fails. */
PyObject *handle_new(handle made);

/* A converter for "O&". The Python side passes the right kind. */
int to_handle(PyObject *capsule, void *handle_pointer);

#define STREAM_FUNCTIONS(X)                                                                        \
    X(stream_create) X(stream_wait) X(stream_lead) X(scope_enter) X(scope_leave) X(allocate) X(copy)

/* operands.c */

/* Another library's contiguous array: a buffer, or the tuple
 * (address, item size, rows, columns, by rows, device, stream). None gives no data. */
typedef struct operand {
    keel_view view; /* integers count as reals of their size */
    keel_device device;
    void *native;
    Py_buffer buffer;
    void *original; /* if the view is of a copy */
} operand;

/* Start from zeros, and release the operand even if this fails. */
int to_operand(PyObject *array, void *operand_pointer);
void release_operands(operand *operands, int count);

/* Runs `work` with each operand's view on the host or on the line, in order with the stream of its
 * owner. The first `inputs` are read, and those from `first_output` on are written. */
typedef struct errand {
    operand *operands;
    int count, inputs, first_output;
    keel_status (*work)(keel_stream *stream, const operand *operands, void *context);
    void *context;
} errand;

keel_status run_errand(line *l, errand e);

/* solving.c */
#define SOLVING_FUNCTIONS(X)                                                                       \
    X(matrix_create) X(matrix_set_values) X(multiply) X(solver_create) X(solve)

/* dlpack.c */
#define DLPACK_FUNCTIONS(X) X(dlpack_take) X(dlpack_give)

#define DECLARE(name) FUNCTION(core_##name);
STREAM_FUNCTIONS(DECLARE)
SOLVING_FUNCTIONS(DECLARE)
DLPACK_FUNCTIONS(DECLARE)

#endif
