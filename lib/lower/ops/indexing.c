// PyTorch's x[i, j, k] reaches TOSA as a gather from the flattened x: the coordinates are
// broadcast, concatenated, multiplied by the strides and summed. Resizing and reflection padding
// arrive so. Taken as it stands, that stores every coordinate of every element.
//
// If the coordinates are constants within their extents, x can be read where it lies. Those that
// step evenly become index arithmetic, and the others stay small tables. Otherwise only the sum
// need be in range, so it is formed as written, but without the concatenation.
#include <math.h>

#include "lower/lowering.h"

enum { MAX_POINTS = 1 << 14 }; // of a coordinate, before it is broadcast

typedef struct Indexing {
  int count, rank;                           // of the coordinates; of the shape that they share
  Value *const *coordinates;                 // that shape's last extent is 1
  Extent from[TJ_MAX_RANK], to[TJ_MAX_RANK]; // x's shape and the result's; both end in the channels
  int64_t strides[TJ_MAX_RANK];
} Indexing;

// What made a value, looking through reshapes, if it is of that kind.
static const Op *made_by(const Lowering *l, const Value *value, OpKind kind) {
  const Op *op = l->producers[value->id];
  while (op && op->kind == OP_RESHAPE) op = l->producers[op->operands.items[0]->id];
  return op && op->kind == kind ? op : NULL;
}

static bool is_matrix(const Value *value, Extent rows, int columns) {
  return value->rank == 2 && value->shape[0] == rows && extent_is(value->shape[1], columns);
}

// Each stride must divide the one before it.
static bool find_shape(Lowering *l, Indexing *x, View strides) {
  int64_t size = operand(l, 0).shape[1]->value;
  for (int i = 0; i < x->count; i++) {
    double stride = evaluate(read_at(l, strides, (Extent[]){number(l, 0), number(l, i)}), NULL);
    if (!(stride >= 1) || size % (int64_t)stride) return false;
    x->from[i] = number(l, size / (int64_t)stride);
    size = x->strides[i] = (int64_t)stride;
  }
  x->from[x->count] = x->to[x->rank - 1] = operand(l, 0).shape[2];
  return size == 1;
}

static bool recognise(Lowering *l, Indexing *x) {
  const Op *sum = made_by(l, l->op->operands.items[1], OP_REDUCE_SUM);
  const Op *product = sum ? l->producers[sum->operands.items[0]->id] : NULL;
  if (!product || product->kind != OP_MUL || sum->attributes.axis != 1) return false;
  Value *const *factors = product->operands.items;
  const Op *concat = made_by(l, factors[0], OP_CONCAT);
  if (!concat) return false;
  const Value *all = concat->results.items[0];
  *x = (Indexing){concat->operands.count, all->rank, .coordinates = concat->operands.items};
  const Extent *values = operand(l, 0).shape, rows = operand(l, 1).shape[1];
  for (int i = 0; i < x->rank; i++)
    if (!extent_is_constant(x->to[i] = all->shape[i])) return false;
  return x->count < TJ_MAX_RANK && concat->attributes.axis == x->rank - 1 &&
         extent_is(all->shape[x->rank - 1], x->count) && extent_is(values[0], 1) &&
         extent_is_constant(values[1]) && values[1]->value <= INT32_MAX &&
         extent_is_constant(values[2]) && extent_is_constant(rows) && factors[0]->type == TJ_I32 &&
         is_matrix(factors[0], rows, x->count) && is_matrix(factors[1], number(l, 1), x->count) &&
         node_is_zero(read_broadcast(l, l->views[factors[2]->id], 0, NULL, NULL)) &&
         find_shape(l, x, l->views[factors[1]->id]);
}

// Coordinate number i of the result's element `at`.
static Node coordinate(Lowering *l, const Indexing *x, int i, const Extent *at) {
  Extent own[TJ_MAX_RANK];
  for (int d = 0; d < x->rank; d++) own[d] = d < x->rank - 1 ? at[d] : number(l, 0);
  return read_at(l, l->views[x->coordinates[i]->id], own);
}

// Steps through the values of the variables that a node has. False after the last.
static bool advance(const Indexing *x, Node n, Range *point) {
  for (int d = x->rank - 2; d >= 0; d--) {
    if (!(n->variables & VARIABLE_BIT(d))) continue;
    point[d].low = point[d].high = (point[d].low + 1) % x->to[d]->value;
    if (point[d].low) return true;
  }
  return false;
}

// Whether coordinate number i is known to be within its extent. If it also steps evenly, it is
// given in `even`, which is else NULL.
static bool examine(Lowering *l, const Indexing *x, int i, const Extent *at, Extent *even) {
  Node n = coordinate(l, x, i, at);
  double points = 1;
  for (int d = 0; d < x->rank; d++)
    points *= n->variables & VARIABLE_BIT(d) ? typical(x->to[d]) : 1;
  if (points > MAX_POINTS) return false;
  Range point[TJ_MAX_RANK] = {0};
  int64_t first = 0, slopes[TJ_MAX_RANK] = {0};
  bool is_even = true;
  do {
    double value = evaluate(n, point);
    if (!(value >= 0 && value < (double)x->from[i]->value)) return false;
    int64_t distance = 0, rest = (int64_t)value - first, last = 0;
    for (int d = 0; d < x->rank; d++) {
      distance += point[d].low;
      rest -= slopes[d] * point[d].low;
      if (point[d].low) last = d;
    }
    if (distance <= 1)
      *(distance ? &slopes[last] : &first) = rest;
    else
      is_even &= !rest;
  } while (advance(x, n, point));
  *even = is_even ? number(l, first) : NULL;
  for (int d = 0; is_even && d < x->rank; d++)
    *even = extent_add(l->extents, *even, extent_affine(l->extents, at[d], slopes[d], 0));
  return true;
}

// Whether each dimension of the source has a known stride in memory, which is then in `strides`.
static bool has_strides(Lowering *l, View source, int64_t *strides) {
  Extent *at = variables_over(l, 0, source.rank, source.shape);
  Extent offset = read_at(l, source, at)->offset;
  for (int i = 0; i < source.rank; i++) {
    Extent stride = stride_along(l, offset, at[i]);
    if (!extent_is_constant(stride) || !is_linear(l, offset, at[i], 0)) return false;
    strides[i] = stride->value;
  }
  return true;
}

// The result lies in memory as the source does: a table is taken to follow its own dimensions.
static View new_result(Lowering *l, const Indexing *x, View source, const Extent *even) {
  Extent *at = variables_over(l, 0, x->rank, x->to), near[TJ_MAX_RANK];
  for (int i = 0; i <= x->count; i++) {
    near[i] = even[i] ? even[i] : number(l, 0);
    for (int d = 0; !even[i] && d < x->rank; d++)
      if (coordinate(l, x, i, at)->variables & VARIABLE_BIT(d))
        near[i] = extent_add(l->extents, near[i], at[d]);
  }
  View like = mapped_view(l, source, x->rank, x->to, near);
  return new_view(l, x->rank, x->to, &like);
}

static View look_up(Lowering *l, const Indexing *x, View source, const int64_t *strides,
                    const Extent *even) {
  Nodes *n = l->nodes;
  View view = new_result(l, x, source, even);
  tj_type type = source.stage->size->range.high <= INT32_MAX ? TJ_I32 : TJ_I64;
  Extent first[TJ_MAX_RANK];
  Node steps = NULL;
  for (int i = 0; i <= x->count; i++) {
    first[i] = even[i] ? extent_substitute(l->extents, even[i], view.at) : number(l, 0);
    if (even[i]) continue;
    Node step = node_apply(n, NODE_MUL, node_cast(n, type, coordinate(l, x, i, view.at)),
                           node_integer(n, type, strides[i]));
    steps = steps ? node_apply(n, NODE_ADD, steps, step) : step;
  }
  return define(l, view, node_displace(n, read_at(l, source, first), steps, number(l, 1)), NULL);
}

View flat_indices(Lowering *l) {
  Indexing x;
  if (!recognise(l, &x)) return operand(l, 1);
  View view = new_view(l, x.rank - 1, x.to, NULL);
  Node sum = node_integer(l->nodes, TJ_I32, 0);
  for (int i = 0; i < x.count; i++)
    sum = node_fma(l->nodes, coordinate(l, &x, i, view.at),
                   node_integer(l->nodes, TJ_I32, x.strides[i]), sum);
  return reshaped_view(l, define(l, view, sum, NULL), 2, operand(l, 1).shape);
}

bool lower_indexing(Lowering *l, View *result) {
  Indexing x;
  const Stage *stage = operand(l, 0).stage;
  if (stage->literal || stage->kind == STAGE_CONSTANT || !recognise(l, &x)) return false;
  Extent *at = variables_over(l, 0, x.rank, x.to), even[TJ_MAX_RANK];
  bool has_table = false;
  for (int i = 0; i < x.count; i++) {
    if (!examine(l, &x, i, at, &even[i])) return false;
    has_table |= !even[i];
  }
  even[x.count] = at[x.rank - 1];
  View source = reshaped_view(l, operand(l, 0), x.count + 1, x.from);
  int64_t strides[TJ_MAX_RANK];
  if (has_table && !has_strides(l, source, strides) &&
      !has_strides(l, source = dense(l, source), strides))
    return false;
  View view = has_table ? look_up(l, &x, source, strides, even)
                        : mapped_view(l, source, x.rank, x.to, even);
  *result = reshaped_view(l, view, 3, result_of(l)->shape);
  return true;
}
