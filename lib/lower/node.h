// Scalar expressions over indexed loads. Nodes are interned, so a repeated subexpression is one
// node, and unrolling a loop shares whatever its copies have in common.
#ifndef TJ_LOWER_NODE_H
#define TJ_LOWER_NODE_H

#include "frontend/graph.h"

// Integer nodes take their signedness from their type. MIN and MAX propagate a NaN, and the
// _NUMBER ones ignore it.
// clang-format off
#define NODE_KINDS(X) \
  X(LITERAL) X(INDEX) X(TEST) X(LOAD) X(REDUCE) X(DOT) X(CAST) X(SELECT) X(FMA) \
  X(ADD) X(SUB) X(MUL) X(DIV) X(MIN) X(MAX) X(MIN_NUMBER) X(MAX_NUMBER) \
  X(AND) X(OR) X(XOR) X(SHL) X(SHR) X(SHR_LOGICAL) X(EQ) X(GT) X(GE) \
  X(NEG) X(ABS) X(CLZ) X(FLOOR) X(CEIL) X(SQRT) X(SCALE) \
  X(EXP) X(SIGMOID) X(LOG) X(TANH) X(ERF) X(SIN) X(COS) X(POW)
// clang-format on

typedef enum NodeKind {
#define X(KIND) NODE_##KIND,
  NODE_KINDS(X)
#undef X
} NodeKind;

// Loop variables: a stage's own are numbered by dimension, and the rest from here.
enum { REDUCED_VARIABLE = 32, MAX_REDUCED = 4, LANE_VARIABLE = 63 };
#define VARIABLE_BIT(number) (UINT64_C(1) << (number))

// ROUND_TWICE_UP is double rounding that is right only for values that are not negative. The others
// still give a result that is not positive, since no valid multiplier is negative.
typedef enum Rounding { ROUND_ONCE, ROUND_TWICE, ROUND_TWICE_UP } Rounding;

typedef struct Stage Stage;
typedef struct Node *Node;

// What each kind uses besides `args`:
//   LITERAL  value.
//   INDEX    `index` as an i64.
//   TEST     whether `index` is not negative.
//   LOAD     the element of `stage` at `extents`, which is at `offset`, plus args[0] * `stride`
//            elements if there is an args[0]. A negative `index` gives 0 and reads nothing.
//   REDUCE   args[0] combined by the kind value.integer over the variable extents[0], starting from
//            args[1]. Once scheduled across lanes, `extents` are the fields of a Lanes.
//   CAST     value.integer is 1 if args[0] is known to hold an integer that fits.
//   SCALE    the specification's apply_scale of a value, a multiplier and a shift. value.integer is
//            a Rounding.
//   DOT      the sum of the load args[0] times the packed load args[1] over the variables
//            in `extents`. The last one counts groups of value.integer neighbouring elements.
struct Node {
  // Derived from the fields after them.
  uint64_t variables; // free ones
  int mark;           // of the last walk that met it
  int place;          // in the last node_list that held it
  Node image;         // under that walk

  // What is interned.
  NodeKind kind;
  tj_type type;
  Node args[3];
  Scalar value;
  Stage *stage;
  Extent index, offset, stride;
  int64_t count;
  Extent extents[];
};

// A loop over `variable` whose iterations each cover the values of `lane`: `full` whole vectors,
// then a partial one if `rest` is not 0.
typedef struct Lanes {
  Extent variable, lane, full, rest;
} Lanes;

typedef LIST(Node) NodeList;

typedef struct Nodes {
  Map interned;
  Extents *extents;
  int walks;
  NodeList listed; // by the last walk
} Nodes;

Nodes nodes_start(Arena *arena, Extents *extents);

// Interns `fields` with `extents`, after folding what is trivial.
Node node_make(Nodes *pool, const struct Node *fields, const Extent *extents);

// A number of either kind of type.
Node node_number(Nodes *pool, tj_type type, double value);
Node node_integer(Nodes *pool, tj_type type, int64_t value);
Node node_index(Nodes *pool, Extent index);
Node node_test(Nodes *pool, Extent condition);
Node node_cast(Nodes *pool, tj_type type, Node a);
Node node_exact_cast(Nodes *pool, tj_type type, Node a);
Node node_select(Nodes *pool, Node condition, Node a, Node b);
// a * b + c, fused if the target can
Node node_fma(Nodes *pool, Node a, Node b, Node c);
// `b` is NULL for a unary kind.
Node node_apply(Nodes *pool, NodeKind kind, Node a, Node b);
// The same, with a number of a's type as b.
Node node_apply_number(Nodes *pool, NodeKind kind, Node a, double b);
Node node_load(Nodes *pool, Stage *stage, const Extent *at);
Node node_displace(Nodes *pool, Node load, Node steps, Extent stride);
// What a reduction starts from.
Node node_identity(Nodes *pool, NodeKind combine, tj_type type);
Node node_reduce(Nodes *pool, NodeKind combine, Node body, const Extent *variables, int count);
// `a` where the condition holds and 0 elsewhere, where it reads nothing outside a stage.
Node node_guard(Nodes *pool, Extent condition, Node a);
// The same for one load, and not for what displaces it. A visitor may call this.
Node node_guard_load(Nodes *pool, Node load, Extent condition);

static inline bool node_is_zero(Node n) { return n->kind == NODE_LITERAL && !n->value.integer; }

// Only a table of 256 entries has an index of this type.
static inline bool node_is_byte_table(Node n) {
  return n->kind == NODE_LOAD && n->args[0] && n->args[0]->type == TJ_U8 &&
         type_info[n->type].size == 1;
}

static inline int lane_width(Lanes lanes) { return (int)lanes.lane->terms[0].extent->value; }
static inline Lanes node_lanes(Node reduce) {
  return (Lanes){reduce->extents[0], reduce->extents[1], reduce->extents[2], reduce->extents[3]};
}

// Rebuilds `root` from its leaves up: variables are replaced by `values` (MAX_VARIABLES of them),
// then each node by what `visit` makes of it. Either may be NULL.
typedef Node NodeVisitor(void *context, Node node);
Node node_rewrite(Nodes *pool, Node root, const Extent *values, NodeVisitor *visit, void *context);
// Every node under the roots, once each, operands first.
NodeList node_list(Nodes *pool, const Node *roots, int count);
// Whether it depends on no input and no symbol.
bool node_is_constant(Nodes *pool, Node root);
// The first node of a kind in a list, or NULL.
Node node_find(NodeList list, NodeKind kind);

#endif
