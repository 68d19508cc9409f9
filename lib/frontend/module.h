// A module: one function of a model and those that it calls, between reading and shaping. Its
// operators are in their TOSA 1.0 form with attributes and element types verified. Its shapes are
// only what the file declares, so one module can be shaped for arguments of several ranks.
#ifndef TJ_FRONTEND_MODULE_H
#define TJ_FRONTEND_MODULE_H

#include "frontend/op_table.h"

enum {
  MAX_NESTING = 64,        // of regions and calls together, and of attributes and aliases
  MAX_OPERATORS = 1 << 18, // once calls are inlined
  MAX_OPERANDS = 1 << 21,  // operands and results in all, likewise
  MAX_SHAPE_LENGTH = 64,   // elements in a !tosa.shape
};

// Ways of departing from the specification that only a strict reader refuses.
typedef enum Departure {
  UNEQUAL_RANKS = 1 << 0,
  INFERRED_EXTENT = 1 << 1,
  STRIDE_REMAINDER = 1 << 2,
  UNLISTED_TYPES = 1 << 3,
  OLDER_SPELLING = 1 << 4,
  UNKNOWN_ATTRIBUTE = 1 << 5,
} Departure;

// As declared: the rank and any extent may be TJ_DYNAMIC.
typedef struct TensorType {
  tj_type element;
  int rank;
  const int64_t *shape;
} TensorType;

typedef LIST(TensorType) TypeList;

static inline TensorType unranked(tj_type element) {
  return (TensorType){element, TJ_DYNAMIC, NULL};
}
TensorType vector_type(Arena *arena, tj_type element, int64_t length);
// TJ_DYNAMIC unless the type has that axis and states its extent.
static inline int64_t type_extent(TensorType type, int axis) {
  return type.shape && axis < type.rank ? type.shape[axis] : TJ_DYNAMIC;
}
// TJ_DYNAMIC unless the type is static; INT64_MAX if the count overflows.
int64_t type_element_count(TensorType type);
// Whether one tensor could have both shapes.
bool shapes_compatible(TensorType a, TensorType b);
// As MLIR spells it.
const char *type_text(Arena *arena, TensorType type);

// An argument or a result.
typedef struct Definition {
  int id; // dense over the module
  const char *name;
  TensorType type;
  Constant *constant; // of the result of a const or const_shape
} Definition;

typedef LIST(Definition *) Definitions;

typedef struct Block {
  Definitions arguments, results;
  LIST(struct Node *) nodes;
  Location end;
} Block;

typedef struct Function {
  const char *name;
  Location where;
  Block body;
  TypeList result_types;
} Function;

typedef struct Node {
  OpKind kind;
  const Function *callee; // if set, this is a call and `kind` means nothing
  const Form *form;
  const char *name; // as the file spelt it
  Location where;
  Definitions operands, results;
  Attributes attributes;
  Window window;
  int perm_count;
  Block *blocks[2];
} Node;

struct Module {
  const Function *entry;
  Ports ports;
  Definitions variables;
  int definition_count;
  bool strict;
  unsigned needs, departures;
};

// One element in memory, as the member that suits `type`.
Scalar scalar_load(tj_type type, const void *element);
void scalar_store(tj_type type, void *element, Scalar scalar);
// Element `index` of an integer constant that has its data.
int64_t constant_integer(const Constant *constant, tj_type type, int64_t index);

#endif
