// The shaped graph: what the frontend hands to the lowering. Every operator is in its TOSA 1.0
// form, has been verified, and has results whose extents come from its shape rule.
#ifndef TJ_FRONTEND_GRAPH_H
#define TJ_FRONTEND_GRAPH_H

#include "frontend/extent.h"
#include "frontend/ops.h"
#include "support/type.h"

// Elements in the layout of tj_tensor. It belongs to the module, which all its graphs share.
typedef struct Constant {
  void *data; // an arena_block of the module's arena, or NULL if the file elides it
  bool splat; // `data` holds one element, which stands for all
} Constant;

typedef struct Value {
  int id; // dense over the graph, regions included
  const char *name;
  tj_type type;
  int rank;
  Extent *shape;      // each at least 1 once the guards hold
  Extent *elements;   // of a TJ_SHAPE value: shape[0] of them, which is a constant
  Constant *constant; // of the result of OP_CONST
} Value;

typedef union Scalar {
  int64_t integer;
  double real;
} Scalar;

// An operator uses only its own. Windows list depth (conv3d only), height, width; `pad` has a
// before and an after for each, and holds out_pad too. The adaptive pools fill these in from their
// shape operands.
typedef struct Attributes {
  int axis;
  int perms[TJ_MAX_RANK];
  Extent kernel[2], stride[3], dilation[3], pad[6];
  tj_type acc_type;
  Scalar min_val, max_val; // of the operand's kind
  bool local_bound, ignore_nan, round, inverse, bilinear, allow_broadcast;
  bool scale32, double_round, per_channel, input_unsigned, output_unsigned;
  int variable;     // index into Graph.variables
  const char *name; // tosa.custom's operator_name
} Attributes;

typedef struct Op Op;

// Operators in order. They may use the values of the regions round them.
typedef struct Region {
  LIST(Value *) arguments, results;
  LIST(Op *) ops;
} Region;

// Operands are in the specification's order, with zero points, shifts and pad values always
// present, as tensors of one element that need not be constant. Operands of an elementwise operator
// may still differ in rank. An operator whose results are TJ_SHAPE needs no code. The extents that
// -1 stood for in reshape and slice are found in the result's shape.
struct Op {
  OpKind kind;
  Location where;
  LIST(Value *) operands, results;
  Attributes attributes;
  // cond_if: then and else, each with an argument for every operand after the condition.
  // while_loop: the condition and the body.
  Region *regions[2];
};

typedef struct Variable {
  const char *name;
  Value *value; // static in shape; its constant is the initial value, or NULL for zeros
} Variable;

// Where a symbol's value is found: an extent of an input, or an element of a TJ_SHAPE input.
typedef struct Symbol {
  int input, index;
} Symbol;

typedef struct Guard Guard;

typedef struct Graph {
  const char *name;
  Region body;
  int value_count;
  Extents extents;
  LIST(Symbol) symbols;
  LIST(Guard *) guards;
  LIST(Guard *) size_guards;  // that values fit in memory; checked last, and never printed
  unsigned needs, departures; // sets of Need and of Departure
  LIST(Variable) variables;
} Graph;

#endif
