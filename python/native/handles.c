// Engines, graphs and sessions. The GIL is released wherever the library may compile or wait.
#include "native.h"

#include <string.h>

#include "tosa-jit/system.h"

PyObject *raise_error(const tj_error *error) {
  PyObject *module = PyImport_ImportModule("tosa_jit._error");
  if (!module) return NULL;
  PyObject *exception =
      PyObject_CallMethod(module, "from_c", "iyyii", (int)error->status, error->message,
                          error->file, error->line, error->column);
  if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
  Py_XDECREF(exception);
  Py_DECREF(module);
  return NULL;
}

static void destroy(const char *kind, void *handle) {
  if (!strcmp(kind, SESSION)) tj_session_destroy(handle);
  if (!strcmp(kind, GRAPH)) tj_graph_destroy(handle);
  if (!strcmp(kind, ENGINE)) tj_engine_destroy(handle);
}

static void unwrap(PyObject *capsule) {
  const char *kind = PyCapsule_GetName(capsule);
  destroy(kind, PyCapsule_GetPointer(capsule, kind));
  Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

// A capsule holds its parent, so handles are destroyed in the right order whatever Python's is.
static PyObject *wrap(const char *kind, void *handle, PyObject *parent) {
  PyObject *capsule = PyCapsule_New(handle, kind, unwrap);
  if (capsule)
    PyCapsule_SetContext(capsule, Py_XNewRef(parent));
  else
    destroy(kind, handle);
  return capsule;
}

// ---- Engines

PyObject *engine_create(PyObject *Py_UNUSED(module), PyObject *arguments) {
  tj_engine_options options = {0};
  int policy;
  Py_ssize_t cache_bytes;
  const char *cache_dir;
  if (!PyArg_ParseTuple(arguments, "iinyz", &options.threads, &policy, &cache_bytes, &cache_dir,
                        &options.cpu))
    return NULL;
  options.policy = (tj_policy)policy;
  options.cache_bytes = (size_t)cache_bytes;
  options.cache_dir = *cache_dir ? cache_dir : NULL;
  tj_engine *engine;
  tj_error error;
  if (tj_engine_create(&options, &engine, &error)) return raise_error(&error);
  return wrap(ENGINE, engine, NULL);
}

PyObject *engine_stats(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tj_engine *engine = PyCapsule_GetPointer(capsule, ENGINE);
  if (!engine) return NULL;
  tj_stats s = tj_engine_stats(engine);
  return Py_BuildValue("kkkkkkkkkkd", s.hits, s.misses, s.waits, s.compiles, s.disk_loads, s.swaps,
                       s.evictions, s.plans, s.kernels, s.bytes, s.compile_ms);
}

PyObject *engine_clear_cache(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tj_engine *engine = PyCapsule_GetPointer(capsule, ENGINE);
  if (!engine) return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  tj_engine_clear_cache(engine);
  PyEval_RestoreThread(thread);
  Py_RETURN_NONE;
}

// ---- Graphs

typedef struct Loading {
  Arena arena;
  tj_engine *engine;
  Bytes model;
  tj_graph_options options;
  tj_graph *graph;
} Loading;

static void load(void *context) {
  Loading *l = context;
  if (!l->model.data) {
    fail_unless_ok(&l->arena, tj_graph_load_file(l->engine, l->options.name, &l->options, &l->graph,
                                                 l->arena.error));
    return;
  }
  Source source = without_bytecode(&l->arena, (Source){l->options.name, l->model});
  l->options.name = source.name;
  fail_unless_ok(&l->arena, tj_graph_load(l->engine, source.text.data, source.text.length,
                                          &l->options, &l->graph, l->arena.error));
}

// The result borrows from the dictionary. NULL with an exception set.
static tj_custom *bind_customs(PyObject *by_name) {
  tj_custom *customs = PyMem_Calloc((size_t)PyDict_Size(by_name), sizeof *customs);
  if (!customs) return (void *)PyErr_NoMemory();
  PyObject *name, *custom;
  for (Py_ssize_t i = 0, at = 0; PyDict_Next(by_name, &at, &name, &custom); i++) {
    customs[i] = (tj_custom){.function = (void (*)(void))call_custom, .context = custom};
    if (PyArg_Parse(name, "s", &customs[i].name)) continue;
    PyMem_Free(customs);
    return NULL;
  }
  return customs;
}

PyObject *graph_load(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Loading l = {.arena.allocator = &system_allocator};
  PyObject *engine, *by_name;
  Py_ssize_t length;
  int strict;
  if (!PyArg_ParseTuple(arguments, "Oz#yzpO!", &engine, &l.model.data, &length, &l.options.name,
                        &l.options.function, &strict, &PyDict_Type, &by_name) ||
      !(l.engine = PyCapsule_GetPointer(engine, ENGINE)) ||
      !(l.options.customs = bind_customs(by_name)))
    return NULL;
  l.model.length = (size_t)length;
  l.options.strict = strict;
  l.options.custom_count = (int)PyDict_Size(by_name);

  tj_error error;
  PyThreadState *thread = PyEval_SaveThread();
  tj_status status = arena_try(&l.arena, &error, load, &l);
  arena_free(&l.arena);
  PyEval_RestoreThread(thread);
  PyMem_Free((void *)l.options.customs);
  return status ? raise_error(&error) : wrap(GRAPH, l.graph, engine);
}

PyObject *graph_ports(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *capsule;
  int outputs;
  tj_graph *graph;
  if (!PyArg_ParseTuple(arguments, "Op", &capsule, &outputs) ||
      !(graph = PyCapsule_GetPointer(capsule, GRAPH)))
    return NULL;
  int count = outputs ? tj_graph_output_count(graph) : tj_graph_input_count(graph);
  PyObject *ports = PyList_New(count);
  for (int i = 0; ports && i < count; i++) {
    const tj_port *port = outputs ? tj_graph_output(graph, i) : tj_graph_input(graph, i);
    PyObject *item = Py_BuildValue("ysN", port->name, tj_type_name(port->type),
                                   port->rank == TJ_DYNAMIC ? Py_NewRef(Py_None)
                                                            : tuple_of(port->shape, port->rank));
    if (!item || PyList_SetItem(ports, i, item)) Py_CLEAR(ports);
  }
  return ports;
}

PyObject *graph_compile(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *capsule, *arrays, *result = NULL;
  tj_graph *graph;
  Tensors inputs = {0};
  if (PyArg_ParseTuple(arguments, "OO", &capsule, &arrays) &&
      (graph = PyCapsule_GetPointer(capsule, GRAPH)) && tensors_of_inputs(&inputs, graph, arrays)) {
    tj_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tj_status status = tj_graph_compile(graph, inputs.items, inputs.count, &error);
    PyEval_RestoreThread(thread);
    result = status ? raise_error(&error) : Py_NewRef(Py_None);
  }
  tensors_release(&inputs);
  return result;
}

static void append_text(void *context, const char *text, size_t length) {
  PyObject **whole = context;
  PyGILState_STATE gil = PyGILState_Ensure();
  if (*whole) PyBytes_ConcatAndDel(whole, PyBytes_FromStringAndSize(text, (Py_ssize_t)length));
  PyGILState_Release(gil);
}

PyObject *graph_print(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *capsule, *arrays, *text = NULL;
  tj_graph *graph;
  int view;
  Tensors inputs = {0};
  if (PyArg_ParseTuple(arguments, "OiO", &capsule, &view, &arrays) &&
      (graph = PyCapsule_GetPointer(capsule, GRAPH)) &&
      (arrays == Py_None || tensors_of_inputs(&inputs, graph, arrays)) &&
      (text = PyBytes_FromString(""))) {
    tj_error error;
    PyThreadState *thread = PyEval_SaveThread();
    tj_status status = tj_graph_print(graph, (tj_view)view, inputs.items, inputs.count, append_text,
                                      (void *)&text, &error);
    PyEval_RestoreThread(thread);
    if (status) {
      Py_CLEAR(text);
      raise_error(&error);
    }
  }
  tensors_release(&inputs);
  return text;
}

// ---- Sessions

PyObject *session_create(PyObject *Py_UNUSED(module), PyObject *capsule) {
  tj_graph *graph = PyCapsule_GetPointer(capsule, GRAPH);
  if (!graph) return NULL;
  tj_session *session;
  tj_error error;
  if (tj_session_create(graph, &session, &error)) return raise_error(&error);
  return wrap(SESSION, session, capsule);
}

static PyObject *apply(void (*function)(tj_session *), PyObject *capsule) {
  tj_session *session = PyCapsule_GetPointer(capsule, SESSION);
  if (!session) return NULL;
  function(session);
  Py_RETURN_NONE;
}

PyObject *session_reset(PyObject *Py_UNUSED(module), PyObject *capsule) {
  return apply(tj_session_reset, capsule);
}

PyObject *session_cancel(PyObject *Py_UNUSED(module), PyObject *capsule) {
  return apply(tj_session_cancel, capsule);
}

PyObject *session_stop(PyObject *Py_UNUSED(module), PyObject *capsule) {
  return apply(tj_session_stop, capsule);
}

PyObject *session_resume(PyObject *Py_UNUSED(module), PyObject *capsule) {
  return apply(tj_session_resume, capsule);
}
