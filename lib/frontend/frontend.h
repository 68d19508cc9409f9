// The frontend as the other layers see it. Functions that take an arena fail through it.
#ifndef TJ_FRONTEND_FRONTEND_H
#define TJ_FRONTEND_FRONTEND_H

#include "frontend/graph.h"
#include "frontend/source.h"

// One function of a model as it was read, with its declared types and whatever it calls.
typedef struct Module Module;

// Reads any format that we know. Nothing points into `source` or `options` afterwards.
Module *module_read(Arena *arena, const Source *source, const tj_graph_options *options);

typedef struct Ports {
  const tj_port *inputs, *outputs;
  int input_count, output_count;
} Ports;

const char *module_name(const Module *module);
Ports module_ports(const Module *module);

// Checks the count, types, ranks and static extents of `inputs` against the declared arguments,
// that each extent is positive, and that TJ_SHAPE inputs have data. Allocates nothing.
tj_status module_check_inputs(const Module *module, const tj_tensor *inputs, int count,
                              tj_error *error);

// Verifies the function and works out every shape, into `arena`, without changing the module.
// `inputs` give the ranks of unranked arguments, and may be NULL if there are none.
Graph *module_shape(Arena *arena, const Module *module, const tj_tensor *inputs);

// Fills `symbols` from inputs that passed module_check_inputs, and checks the guards. Afterwards no
// value has more than MAX_TENSOR_BYTES. Allocates nothing.
tj_status graph_bind(const Graph *graph, const tj_tensor *inputs, int64_t *symbols,
                     tj_error *error);
#define MAX_TENSOR_BYTES (INT64_C(1) << 46)

// In these, `symbols` may be NULL. `graph` is NULL if an argument is unranked and no inputs came.
void print_signature(Text *text, const Module *module, const Graph *graph, const int64_t *symbols);
void print_graph(Text *text, const Graph *graph, const int64_t *symbols);
// As s0x3xf32, with parentheses round an extent that is more than a number or a symbol.
void print_shape(Text *text, tj_type type, int rank, const Extent *shape, const int64_t *symbols);
// groups[id] numbers the kernel that computes each value, or is -1.
void print_dot(Text *text, const Graph *graph, const int64_t *symbols, const int *groups);
// As TOSA 1.0 text.
void write_mlir(Text *text, const Graph *graph, const int64_t *symbols);

// Without the dialect: "conv2d".
const char *op_name(OpKind kind);
// OP_COUNT if no operator has that name.
OpKind op_find(const char *name);
// What the operator does, and its operands, attributes and legal types, as Markdown.
void print_operator(Text *text, OpKind kind);

#endif
