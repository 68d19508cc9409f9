// tosa-jit: runs TOSA graphs on the CPU.
//
// An engine owns the threads and the cache. A graph is a loaded function of a model. A session
// holds the scratch memory and the variables of one caller. Destroy them in the reverse order.
//
// A function that can fail returns a status and, if `error` is not NULL, describes the failure
// there. Handles stay usable after any failure. The library never prints, exits or aborts.
#ifndef TOSA_JIT_H
#define TOSA_JIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The library's version, as "major.minor.patch".
const char *tj_version(void);

// ---- Errors ------------------------------------------------------------------------------------

typedef enum tj_status {
  TJ_OK,
  TJ_BAD_ARGUMENT, // the call breaks a contract in this header
  TJ_BAD_MODEL,    // the model is malformed, unsupported or past a limit
  TJ_BAD_INPUT,    // the inputs do not fit the model
  TJ_NO_MEMORY,
  TJ_SYSTEM_ERROR, // a file, a thread or LLVM failed
  TJ_CANCELLED,
} tj_status;

typedef struct tj_error {
  tj_status status;
  char file[1024];   // the model's name, or empty
  int line, column;  // from 1, the column in bytes; 0 if the failure has no place
  char message[512]; // one line, free of control characters
} tj_error;

// ---- Tensors -----------------------------------------------------------------------------------

// Elements are in the host's byte order. Floats narrower than f32 cross as their bit patterns.
typedef enum tj_type {
  TJ_BOOL, // one byte: 0 is false, anything else true
  TJ_I4,   // sign-extended in an int8_t
  TJ_I8,
  TJ_I16,
  TJ_I32,
  TJ_I48, // sign-extended in an int64_t
  TJ_I64,
  TJ_U8,
  TJ_U16,
  TJ_U32,
  TJ_F8E4M3,
  TJ_F8E5M2,
  TJ_F16,
  TJ_BF16,
  TJ_F32,
  TJ_F64,
  TJ_SHAPE, // a !tosa.shape<n>: a tensor of rank 1 that holds n int64_t
  TJ_TYPE_COUNT
} tj_type;

enum { TJ_MAX_RANK = 16, TJ_DYNAMIC = -1 };

// Dense and row-major. The data is borrowed, and needs no padding or alignment.
typedef struct tj_tensor {
  tj_type type;
  int rank;
  int64_t shape[TJ_MAX_RANK];
  void *data;
} tj_tensor;

// The name as MLIR spells it ("f32", "i1", "ui8"), or NULL for no type.
const char *tj_type_name(tj_type type);
// Bytes in one element, or 0 for no type.
size_t tj_type_size(tj_type type);
// Bytes in the tensor's data; 0 if its type, rank or an extent is invalid, or the size overflows.
size_t tj_tensor_bytes(const tj_tensor *tensor);

// ---- Engines: any number of threads may use one at once ----------------------------------------

typedef struct tj_engine tj_engine;

// When kernels are compiled with a signature's extents baked in. A signature is the shapes of all
// inputs and the values of the TJ_SHAPE ones. Results are the same under every policy.
typedef enum tj_policy {
  TJ_ADAPTIVE, // for the first signature; later ones run generic code until they prove hot
  TJ_ALWAYS,   // for each signature, before it runs
  TJ_NEVER,
} tj_policy;

// Replaces malloc and free for all of an engine's memory but LLVM's. Any thread may call both.
typedef struct tj_allocator {
  void *(*allocate)(void *context, size_t bytes); // aligned as malloc's; NULL on failure
  void (*release)(void *context, void *memory);
  void *context;
} tj_allocator;

// Zero in any field chooses its default.
typedef struct tj_engine_options {
  int threads; // the caller's included; default: the cores that the process may use
  tj_policy policy;
  size_t cache_bytes;    // bounds plans and machine code; default 64 MiB
  const char *cache_dir; // keeps machine code on disk; created private; default: none
  const char *cpu;       // "sse4", "avx2" or "avx512", to use less than the host offers
  tj_allocator allocator;
} tj_engine_options;

// `options` may be NULL.
tj_status tj_engine_create(const tj_engine_options *options, tj_engine **engine, tj_error *error);
// Every destroy function accepts NULL.
void tj_engine_destroy(tj_engine *engine);

typedef struct tj_stats {
  uint64_t hits, misses;          // requests whose signature had a plan, or had none
  uint64_t waits;                 // requests that waited for the compiler
  uint64_t compiles;              // kernels compiled
  uint64_t disk_loads;            // kernels read from cache_dir instead
  uint64_t swaps;                 // plans specialised in the background
  uint64_t evictions;             // plans
  uint64_t plans, kernels, bytes; // in the cache now
  double compile_ms;              // summed over threads
} tj_stats;

tj_stats tj_engine_stats(tj_engine *engine);
// Evicts every plan. One that a session ran last is freed when that session moves on.
void tj_engine_clear_cache(tj_engine *engine);

// ---- Graphs: immutable, so any number of threads may use one at once ---------------------------

typedef struct tj_graph tj_graph;

// Binds the tosa.custom operators whose operator_name is `name`. The function's real type is
//   int function(void *context, int inputs, int results, const tj_tensor *input...,
//                const tj_tensor *result...)
// with one pointer per tensor. The model decides the counts, types and shapes, so check them
// first. It fills the results' data, and returns 0 for success.
typedef struct tj_custom {
  const char *name;
  void (*function)(void);
  void *context;
} tj_custom;

typedef struct tj_graph_options {
  const char *function; // default: the only function, else "main"
  const char *name;     // for messages; default: the path, or "<memory>"
  bool strict;          // refuse every departure from the specification
  const tj_custom *customs;
  int custom_count;
  bool shorthand; // text may leave out what can be inferred, as docs/repl.md describes
} tj_graph_options;

// Reads MLIR text or a .tosa flatbuffer, told apart by content, and verifies it. Nothing passed
// here is borrowed past the call. `options` may be NULL.
tj_status tj_graph_load(tj_engine *engine, const void *model, size_t bytes,
                        const tj_graph_options *options, tj_graph **graph, tj_error *error);
tj_status tj_graph_load_file(tj_engine *engine, const char *path, const tj_graph_options *options,
                             tj_graph **graph, tj_error *error);
void tj_graph_destroy(tj_graph *graph);

// An argument or result as the model declares it. The rank and any extent may be TJ_DYNAMIC.
typedef struct tj_port {
  const char *name;
  tj_type type;
  int rank;
  int64_t shape[TJ_MAX_RANK];
} tj_port;

// The function's name, which lives as long as the graph.
const char *tj_graph_name(const tj_graph *graph);
int tj_graph_input_count(const tj_graph *graph);
int tj_graph_output_count(const tj_graph *graph);
// NULL if `index` is out of range. A port lives as long as its graph.
const tj_port *tj_graph_input(const tj_graph *graph, int index);
const tj_port *tj_graph_output(const tj_graph *graph, int index);

// Specialises the signature of `inputs` now, whatever the policy, so that no run waits for it.
// Here and wherever only a signature is needed, only TJ_SHAPE inputs need data.
tj_status tj_graph_compile(tj_graph *graph, const tj_tensor *inputs, int input_count,
                           tj_error *error);

typedef enum tj_view {
  TJ_VIEW_SIGNATURE, // symbolic extents, guards, and the profile, extensions and level needed
  TJ_VIEW_GRAPH,     // every operator with its result shapes
  TJ_VIEW_DOT,       // the same for Graphviz, with the fusion groups
  TJ_VIEW_KERNELS,   // the fused kernels
  TJ_VIEW_LLVM,
  TJ_VIEW_ASM,
  TJ_VIEW_CACHE, // the cached signatures, one a line
  // TOSA 1.0 text for MLIR 22. A graph releases its constants once it has packed them, so ask for
  // this before the graph is first run or compiled.
  TJ_VIEW_MLIR,
} tj_view;

typedef void tj_writer(void *context, const char *text, size_t length);

// Describes the graph for the signature of `inputs`, or for any signature if `inputs` is NULL.
// Under TJ_NEVER, code is shown generic either way.
tj_status tj_graph_print(tj_graph *graph, tj_view view, const tj_tensor *inputs, int input_count,
                         tj_writer *write, void *context, tj_error *error);

// ---- Operators ---------------------------------------------------------------------------------

// Without the dialect, as "conv2d"; NULL if `index` is out of range.
const char *tj_operator_name(int index);
// Describes an operator's operands, attributes and types, in Markdown. "tosa." may come first.
tj_status tj_operator_print(const char *name, tj_writer *write, void *context, tj_error *error);

// ---- Builders make a graph with no text: one caller at a time ----------------------------------
//
// Everything passed to a builder is copied. A call that fails changes nothing. An error's line is
// the number of the operator, counting from 1 and counting constants.

typedef struct tj_builder tj_builder;

// An input or a result, which means something only to the builder that gave it.
typedef struct tj_value {
  int id;
} tj_value;

typedef enum tj_attribute_kind {
  TJ_INTEGER, // booleans too
  TJ_INTEGERS,
  TJ_REAL,
  TJ_WORD, // a name, or an enumerator such as "BILINEAR"
  TJ_ELEMENT_TYPE,
  TJ_TENSOR,
} tj_attribute_kind;

// Only the field that `kind` names is read.
typedef struct tj_attribute {
  const char *name;
  tj_attribute_kind kind;
  int64_t integer;
  const int64_t *integers;
  int count; // of `integers`
  double real;
  const char *word;
  tj_type type;
  const tj_tensor *tensor;
} tj_attribute;

// Names and order are those of tj_operator_print. A trailing operand that is a shape or a vector
// may be given as an attribute of its name. Zero points, pad_const and mul's shift default to 0.
typedef struct tj_operation {
  const char *name;
  const tj_value *operands;
  int operand_count;
  const tj_attribute *attributes;
  int attribute_count;
  const tj_port *types; // one for each result, or NULL to infer; cast, rescale and custom need them
} tj_operation;

// `options` may be NULL; its `function` names the graph.
tj_status tj_builder_create(tj_engine *engine, const tj_graph_options *options,
                            tj_builder **builder, tj_error *error);
void tj_builder_destroy(tj_builder *builder);

// Adds an argument to the graph, or to the region that is open. Any extent may be TJ_DYNAMIC, and
// in a region the rank too. The name may be NULL.
tj_status tj_builder_input(tj_builder *builder, const tj_port *port, tj_value *value,
                           tj_error *error);
tj_status tj_builder_constant(tj_builder *builder, const tj_tensor *tensor, tj_value *value,
                              tj_error *error);
// Verifies and adds an operator. Shapes inside a region are verified with the operator that has it.
tj_status tj_builder_operator(tj_builder *builder, const tj_operation *operation, tj_value *results,
                              int result_count, tj_error *error);

// These open and end a region. cond_if and while_loop take the two that ended last.
tj_status tj_builder_region(tj_builder *builder, tj_error *error);
tj_status tj_builder_yield(tj_builder *builder, const tj_value *values, int count, tj_error *error);

// Makes the graph that returns `results`. After success the builder can only be destroyed.
tj_status tj_builder_finish(tj_builder *builder, const tj_value *results, int result_count,
                            tj_graph **graph, tj_error *error);

// ---- Sessions: one caller at a time, but for cancelling, stopping and resuming -----------------

typedef struct tj_session tj_session;

tj_status tj_session_create(tj_graph *graph, tj_session **session, tj_error *error);
void tj_session_destroy(tj_session *session);

// Runs the graph and overwrites `outputs`. Their data belongs to the session until its next run,
// and may be passed to that run as input. A repeated signature compiles and allocates nothing.
// A failed run leaves the variables as they were.
tj_status tj_session_run(tj_session *session, const tj_tensor *inputs, int input_count,
                         tj_tensor *outputs, int output_count, tj_error *error);

// Checks `inputs` and sets the type and shape of each output, with NULL for data.
tj_status tj_session_shapes(tj_session *session, const tj_tensor *inputs, int input_count,
                            tj_tensor *outputs, int output_count, tj_error *error);
// Runs into the caller's buffers. `outputs` have the shapes that tj_session_shapes gives, and
// overlap no input and no other output.
tj_status tj_session_run_into(tj_session *session, const tj_tensor *inputs, int input_count,
                              const tj_tensor *outputs, int output_count, tj_error *error);

// Gives every variable its initial value.
void tj_session_reset(tj_session *session);

// These three are safe from any thread and from a signal handler.
// Makes the run in progress, if there is one, return TJ_CANCELLED before its next kernel.
void tj_session_cancel(tj_session *session);
// The same, and later runs return TJ_CANCELLED at once, until tj_session_resume. Use this if the
// run may not have begun, since a cancel would then miss it.
void tj_session_stop(tj_session *session);
void tj_session_resume(tj_session *session);

typedef struct tj_kernel_time {
  const char *operators; // those fused into the kernel, as "conv2d:12 clamp:13" (name:line)
  const char *shape;     // of what it computes, as "1x56x56x64xf32"
  double milliseconds;
  double flops; // multiplies and adds in its dot products
} tj_kernel_time;

typedef void tj_profiler(void *context, const tj_kernel_time *kernel);

// Runs once, discards the results, and reports each kernel in order.
tj_status tj_session_profile(tj_session *session, const tj_tensor *inputs, int input_count,
                             tj_profiler *report, void *context, tj_error *error);

#ifdef __cplusplus
}
#endif
#endif
