/* mivox._native: the few things that ctypes cannot do safely, or soon enough. The package calls the rest of
 * the library through ctypes, and passes pointers to this module as integers. */
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include <mivox/mivox.h>

static int as_pointer(PyObject *number, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

/* Ctrl-C and SIGTERM. Python runs a handler only once the call has returned. */

enum { STOP_SIGNALS = 2 };
static const int stop_signals[STOP_SIGNALS] = {SIGINT, SIGTERM};
static struct sigaction python_actions[STOP_SIGNALS];
static mivox_context *_Atomic interruptible;

static void cancel_too(int number, siginfo_t *info, void *state) {
    const struct sigaction *action = &python_actions[number == stop_signals[1]];
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, state);
    else
        action->sa_handler(number);
    mivox_context_cancel(interruptible);
}

static bool hook_signal(int index) {
    struct sigaction action;
    sigaction(stop_signals[index], NULL, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return false;
    if (action.sa_sigaction != cancel_too) /* as it is in a child that was forked during a call */
        python_actions[index] = action;
    action.sa_sigaction = cancel_too;
    action.sa_flags |= SA_SIGINFO;
    return sigaction(stop_signals[index], &action, NULL) == 0;
}

typedef struct hooks {
    mivox_context *context;
    bool are_set, hooked[STOP_SIGNALS];
} hooks;

static void set_hooks(hooks *own) {
    interruptible = own->context;
    for (int i = 0; i < STOP_SIGNALS; i++)
        own->hooked[i] = hook_signal(i);
    own->are_set = true;
}

static int set_hooks_to_wait(void *own, const char *task, double fraction) {
    (void)fraction;
    if (!((hooks *)own)->are_set && strcmp(task, MIVOX_TASK_WAITING) == 0)
        set_hooks(own);
    return 0;
}

/* Most queued calls take less time than the hooks' system calls, so they set them only once they wait. */
static PyObject *call(PyObject *module, PyObject *arguments) {
    (void)module;
    hooks own = {0};
    PyObject *function, *passed;
    int is_queued;
    if (!PyArg_ParseTuple(arguments, "O&OO!p", as_pointer, &own.context, &function, &PyTuple_Type, &passed,
                          &is_queued))
        return NULL;
    mivox_context_resume(own.context);
    if (is_queued)
        mivox_context_on_progress(own.context, set_hooks_to_wait, &own);
    else
        set_hooks(&own);
    PyObject *result = PyErr_CheckSignals() ? NULL : PyObject_CallObject(function, passed);
    mivox_context_on_progress(own.context, NULL, NULL);
    for (int i = 0; i < STOP_SIGNALS; i++)
        if (own.hooked[i])
            sigaction(stop_signals[i], &python_actions[i], NULL);
    interruptible = NULL;
    mivox_context_resume(own.context);
    return result;
}

/* Pipelines on the caller's stream */

static void release_object(void *object) {
    if (!Py_IsInitialized())
        return;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(state);
}

typedef struct allocator {
    PyObject *function;
    PyThreadState *thread;
} allocator;

static void *allocate_in_python(void *user, mivox_type type, const mivox_geometry *geometry,
                                mivox_holds holds) {
    allocator *python = user;
    PyEval_RestoreThread(python->thread);
    const int axes = geometry->dimensions;
    PyObject *shape = PyTuple_New(axes), *address = NULL;
    for (int axis = 0; shape && axis < axes; axis++)
        PyTuple_SetItem(shape, axes - 1 - axis, PyLong_FromLongLong(geometry->size[axis]));
    if (!PyErr_Occurred())
        address = PyObject_CallFunction(python->function, "Oii", shape, type, holds == MIVOX_HOLDS_MASK);
    void *memory = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(address);
    python->thread = PyEval_SaveThread();
    return memory;
}

/* A step whose one parameter is a second array, on the same stream. */
typedef struct paired_step {
    const char *name, *parameter;
    const mivox_geometry *geometry;
    void *voxels;
    int type;
    mivox_holds holds;
    PyObject *owner;
} paired_step;

static int as_holds(PyObject *is_mask, void *holds) {
    *(mivox_holds *)holds = is_mask == Py_True ? MIVOX_HOLDS_MASK : MIVOX_HOLDS_UNSTATED;
    return 1;
}

/* Takes over a reference to the array's owner. */
static mivox_status make_pipeline(mivox_context *context, const paired_step *step, void *stream,
                                  mivox_pipeline **pipeline) {
    mivox_image *image;
    mivox_options *options = NULL;
    mivox_meaning meaning = MIVOX_MEANING_INIT;
    meaning.holds = (int32_t)step->holds;
    mivox_status status = mivox_image_wrap_queued(context, step->type, step->geometry, step->voxels, stream,
                                                  release_object, step->owner, &image);
    if (status) {
        release_object(step->owner);
        return status;
    }
    if (!(status = mivox_image_set_meaning(image, &meaning)) && !(status = mivox_options_create(&options)) &&
        !(status = mivox_options_set_image(options, step->parameter, image)) &&
        !(status = mivox_pipeline_create(pipeline)))
        status = mivox_pipeline_add_step(context, *pipeline, step->name, options);
    mivox_options_destroy(options);
    mivox_image_release(image);
    return status;
}

static PyObject *queue(PyObject *module, PyObject *arguments) {
    (void)module;
    mivox_context *context;
    PyObject *steps;
    mivox_pipeline *pipeline = NULL;
    const mivox_geometry *geometry;
    void *voxels, *stream;
    int type;
    mivox_holds holds;
    allocator python;
    paired_step step = {0};
    if (!PyArg_ParseTuple(arguments, "O&OO&O&O&iO&O", as_pointer, &context, &steps, as_pointer, &geometry,
                          as_pointer, &voxels, as_pointer, &stream, &type, as_holds, &holds,
                          &python.function) ||
        !(PyTuple_Check(steps)
              ? PyArg_ParseTuple(steps, "ssO&O&iO&O", &step.name, &step.parameter, as_pointer, &step.geometry,
                                 as_pointer, &step.voxels, &step.type, as_holds, &step.holds, &step.owner)
              : as_pointer(steps, &pipeline)))
        return NULL;
    Py_XINCREF(step.owner);
    python.thread = PyEval_SaveThread();
    mivox_status status = step.owner ? make_pipeline(context, &step, stream, &pipeline) : MIVOX_OK;
    if (!status)
        status = mivox_pipeline_queue(context, pipeline, type, geometry, holds, voxels, stream,
                                      allocate_in_python, &python);
    if (step.owner)
        mivox_pipeline_destroy(pipeline);
    PyEval_RestoreThread(python.thread);
    return PyErr_Occurred() ? NULL : PyLong_FromLong(status);
}

/* Regions */

/* In Python, making these would take longer than a GPU takes to find them. */
static PyObject *box_of(const double *row, int axes) {
    PyObject *box = PyTuple_New(axes);
    for (int axis = 0; box && axis < axes; axis++) {
        PyObject *start = PyLong_FromDouble(row[1 + axis]), *stop = PyLong_FromDouble(row[4 + axis] + 1);
        PyObject *span = start && stop ? PySlice_New(start, stop, NULL) : NULL;
        Py_XDECREF(start);
        Py_XDECREF(stop);
        if (!span || PyTuple_SetItem(box, axes - 1 - axis, span))
            Py_CLEAR(box);
    }
    return box;
}

static PyObject *boxes(PyObject *module, PyObject *arguments) {
    (void)module;
    const double *row;
    Py_ssize_t count;
    int columns, axes;
    if (!PyArg_ParseTuple(arguments, "O&nii", as_pointer, &row, &count, &columns, &axes))
        return NULL;
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++, row += columns) {
        PyObject *box = row[0] > 0 ? box_of(row, axes) : Py_NewRef(Py_None);
        if (!box || PyList_SetItem(list, i, box))
            Py_CLEAR(list);
    }
    return list;
}

/* Images over memory that Python objects own */

/* `context` is NULL for host memory. */
static PyObject *wrap(PyObject *module, PyObject *arguments) {
    (void)module;
    mivox_context *context;
    int type;
    const mivox_geometry *geometry;
    void *voxels, *stream;
    PyObject *owner;
    mivox_image **image;
    int is_queued = false;
    if (!PyArg_ParseTuple(arguments, "O&iO&O&O&OO&|p", as_pointer, &context, &type, as_pointer, &geometry,
                          as_pointer, &voxels, as_pointer, &stream, &owner, as_pointer, &image, &is_queued))
        return NULL;
    Py_INCREF(owner);
    PyThreadState *waiting = context ? PyEval_SaveThread() : NULL;
    const mivox_status status =
        context ? (is_queued ? mivox_image_wrap_queued : mivox_image_wrap_cuda)(
                      context, type, geometry, voxels, stream, release_object, owner, image)
                : mivox_image_wrap(type, geometry, voxels, release_object, owner, image);
    if (waiting)
        PyEval_RestoreThread(waiting);
    if (status)
        Py_DECREF(owner);
    return PyLong_FromLong(status);
}

/* DLPack */

#define CAPSULE_NAME "dltensor"
enum { DL_CUDA = 2, DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2 };

/* DLPack's DLManagedTensor. */
typedef struct tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
    void *owner;
    void (*deleter)(struct tensor *self);
} tensor;

typedef struct exported {
    tensor tensor;
    int64_t shape[4], strides[4];
} exported;

static void delete_tensor(tensor *self) {
    mivox_image_release(self->owner);
    free(self);
}

/* A consumer renames the capsule when it takes the tensor over. */
static void delete_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, CAPSULE_NAME))
        delete_tensor(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* For an image on a CUDA card. NumPy exports those on the host. */
static PyObject *to_capsule(PyObject *module, PyObject *arguments) {
    (void)module;
    mivox_image *image;
    void *voxels;
    int card;
    if (!PyArg_ParseTuple(arguments, "O&O&i", as_pointer, &image, as_pointer, &voxels, &card))
        return NULL;
    exported *made = malloc(sizeof *made);
    if (!made)
        return PyErr_NoMemory();
    const mivox_geometry *geometry = mivox_image_geometry(image);
    const mivox_type type = mivox_image_type(image);
    const char kind = *mivox_type_name(type);
    made->tensor = (tensor){.data = voxels,
                            .device_type = DL_CUDA,
                            .device_id = card,
                            .ndim = geometry->dimensions,
                            .code = kind == 'f'   ? DL_FLOAT
                                    : kind == 'u' ? DL_UINT
                                                  : DL_INT,
                            .bits = (uint8_t)(8 * mivox_type_size(type)),
                            .lanes = 1,
                            .shape = made->shape,
                            .strides = made->strides,
                            .owner = mivox_image_retain(image),
                            .deleter = delete_tensor};
    int64_t stride = 1;
    for (int axis = 0, place = geometry->dimensions - 1; place >= 0; axis++, place--) {
        made->shape[place] = geometry->size[axis];
        made->strides[place] = stride;
        stride *= geometry->size[axis];
    }
    PyObject *capsule = PyCapsule_New(made, CAPSULE_NAME, delete_if_unused);
    if (!capsule)
        delete_tensor(&made->tensor);
    return capsule;
}

static bool is_contiguous(const tensor *self) {
    int64_t stride = 1;
    for (int axis = self->ndim - 1; self->strides && axis >= 0; stride *= self->shape[axis--])
        if (self->shape[axis] > 1 && self->strides[axis] != stride)
            return false;
    return self->lanes == 1;
}

/* The capsule keeps its tensor, so whoever holds the capsule holds the memory. */
static PyObject *inspect_capsule(PyObject *module, PyObject *capsule) {
    (void)module;
    const tensor *self = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    if (!self)
        return NULL;
    return Py_BuildValue("Niii", PyLong_FromVoidPtr((char *)self->data + self->byte_offset), self->code,
                         self->bits, is_contiguous(self));
}

static PyMethodDef functions[] = {
    {"call", call, METH_VARARGS, "Calls a function on the main thread, while signals cancel the context."},
    {"queue", queue, METH_VARARGS, "Queues a pipeline, and asks a function for its result's memory."},
    {"boxes", boxes, METH_VARARGS, "The slices that bound each label, from the table of its box."},
    {"wrap", wrap, METH_VARARGS, "Makes an image that keeps the owner of its voxels alive."},
    {"to_capsule", to_capsule, METH_VARARGS, "An image as a DLPack capsule."},
    {"inspect_capsule", inspect_capsule, METH_O,
     "Its address, type code, bits, and whether it is contiguous."},
    {0},
};

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier) */

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "mivox._native",
                                     .m_methods = functions};
    return PyModule_Create(&definition);
}
