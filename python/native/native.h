// tosa_jit._native: the C API call for call, on Python's limited API. Handles cross as capsules and
// types by their names. What can be said in Python is, in the package beside this folder, whose
// _native.pyi gives each function's arguments.
#ifndef TJ_PYTHON_NATIVE_H
#define TJ_PYTHON_NATIVE_H

#include <Python.h>

#include "tosa_jit.h"

// ---- handles.c

// A capsule's name is checked, so one kind of handle cannot be passed for another.
#define ENGINE "tj_engine"
#define GRAPH "tj_graph"
#define SESSION "tj_session"

// Raises tosa_jit.Error, and returns NULL.
PyObject *raise_error(const tj_error *error);

typedef PyObject *Function(PyObject *module, PyObject *arguments);
Function engine_create, engine_stats, engine_clear_cache;
Function graph_load, graph_ports, graph_compile, graph_print;
Function session_create, session_reset, session_cancel, session_stop, session_resume;

// ---- tensors.c

// Tensors that borrow the memory of Python objects. Start it zeroed, and release it in any case.
typedef struct Tensors {
  int count;
  tj_tensor *items;
  Py_buffer *views;
} Tensors;

// These three return false with an exception set.
bool tensors_reserve(Tensors *tensors, int count);
// `arrays` is a list with one for each input, which the caller has made the right type.
bool tensors_of_inputs(Tensors *tensors, const tj_graph *graph, PyObject *arrays);
// Gives each tensor the data of allocate(type, shape), and sets *arrays to a list of those.
bool tensors_allocate(Tensors *tensors, PyObject *allocate, PyObject **arrays);
void tensors_release(Tensors *tensors);

PyObject *tuple_of(const int64_t *numbers, int count);
Function dlpack_describe;

// ---- run.c

Function session_run;
// A tj_custom's function. Its context is a tosa_jit._custom.Custom.
int call_custom(void *context, int operands, int results, ...);

#endif
