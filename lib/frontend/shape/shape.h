// Shaping: a walk over a module that makes the shaped graph. For each operator, shape.c applies
// the notation of the operator table, calls the operator's rule for the extents that remain, and
// checks the declared result types against the outcome. Rules state their conditions through
// `require`, which proves them, refutes them, or keeps them as guards.
#ifndef TJ_FRONTEND_SHAPE_H
#define TJ_FRONTEND_SHAPE_H

#include "frontend/module.h"

typedef enum Relation {
  EQUAL,
  AT_MOST,
  BROADCASTS,    // a is 1, b is 1, or they are equal
  BROADCASTS_TO, // a is 1 or b
  MULTIPLE_OF,
  POWER_OF_TWO, // a is one
} Relation;

// What a guard or a refusal blames.
typedef struct Subject {
  const char *name;
  Location where;
  const Op *op; // may be NULL
} Subject;

struct Guard {
  Relation relation;
  Extent a, b;
  const Value *value; // of a size guard, which has no relation: it must fit MAX_TENSOR_BYTES
  Subject subject;
  const char *message; // in which $1 and $2 stand for a and b
};

typedef struct Shaper {
  Arena *arena;
  const Module *module;
  Graph *graph;
  Extents *pool;
  Value **values; // by Definition.id
  int capacity;   // of `values`
  Region *region; // takes the next operator
  const Node *node;
  Op *op;
  Subject subject;
  const struct Call *calls;
  int depth, op_count, operand_count;
  Map guards, size_guards, names;
} Shaper;

// ---- guard.c

void require(Shaper *s, Relation relation, Extent a, Extent b, const char *format, ...)
    PRINTF_LIKE(5);
// Requires that every extent is at least 1, and that the whole fits in memory.
void require_size(Shaper *s, const Value *value);
// Of two extents that are required to be equal, the one to carry on with.
Extent simpler(Extent a, Extent b);
#define reject(s, ...) fail_about((s)->arena, (s)->subject.where, (s)->subject.name, __VA_ARGS__)
// Notes the departure, or rejects it if the module is strict.
void tolerate(Shaper *s, Departure departure, const char *what);

// ---- shape.c

static inline Extent number(Shaper *s, int64_t value) { return extent_constant(s->pool, value); }
static inline Value *operand(const Shaper *s, int index) { return s->op->operands.items[index]; }
static inline Value *result(const Shaper *s, int index) { return s->op->results.items[index]; }
static inline TensorType declared_type(const Shaper *s, int index) {
  return s->node->results.items[index]->type;
}
static inline int shape_length(const Value *shape) { return (int)shape->shape[0]->value; }

// Each gives `value` room, and returns it for the caller to fill.
Extent *set_rank(Shaper *s, Value *value, int rank);
Extent *set_length(Shaper *s, Value *value, int64_t length);
// Gives `value` the shape of `like`.
Extent *copy_shape(Shaper *s, Value *value, const Value *like);
// Gives `value` the extents that `type` states; the others are left NULL.
Extent *set_declared(Shaper *s, Value *value, TensorType type);
// Requires one type and shape of both. `what` names the two for messages.
void require_alike(Shaper *s, const Value *a, const Value *b, const char *what);
// Shapes a block into a new region, whose arguments are like `arguments`.
Region *shape_region(Shaper *s, const Block *block, Value *const *arguments, int count);
// The axis attribute, checked against the first operand.
int checked_axis(Shaper *s);
// Whether the operand is a constant that has its data, and if so, its first element.
bool known_scalar(const Value *value, double *scalar);

// For a module whose entry function is still growing.
Shaper *shaper_start(Arena *arena, const Module *module);
void shape_argument(Shaper *s, int index);
// Shapes the nodes from `first` on.
void shape_more(Shaper *s, int first);
// Recovers from a failure, given a copy from before it.
void shaper_undo(Shaper *s, const Shaper *before);
// What is static about a definition that has been shaped.
TensorType shaped_type(Shaper *s, const Definition *definition);

// ---- notation.c

// Checks the current operator's operands, and gives its results the extents that are named.
void apply_notation(Shaper *s);

// ---- rule_*.c

typedef void Rule(Shaper *s);
#define OP(KIND, name, types, rule, ...) Rule rule_##rule;
#include "frontend/ops.def"

void require_broadcastable(Shaper *s, Extent a, Extent b, int axis);

#endif
