#include "native.h"

static PyMethodDef functions[] = {
    {"engine_create", engine_create, METH_VARARGS, NULL},
    {"engine_stats", engine_stats, METH_O, NULL},
    {"engine_clear_cache", engine_clear_cache, METH_O, NULL},
    {"graph_load", graph_load, METH_VARARGS, NULL},
    {"graph_ports", graph_ports, METH_VARARGS, NULL},
    {"graph_compile", graph_compile, METH_VARARGS, NULL},
    {"graph_print", graph_print, METH_VARARGS, NULL},
    {"session_create", session_create, METH_O, NULL},
    {"session_run", session_run, METH_VARARGS, NULL},
    {"session_reset", session_reset, METH_O, NULL},
    {"session_cancel", session_cancel, METH_O, NULL},
    {"session_stop", session_stop, METH_O, NULL},
    {"session_resume", session_resume, METH_O, NULL},
    {"dlpack_describe", dlpack_describe, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tosa_jit._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && PyModule_AddStringConstant(module, "version", tj_version())) Py_CLEAR(module);
  return module;
}
