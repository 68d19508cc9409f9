// Reductions along one axis.
#include "lower/lowering.h"

enum { WIDE_ROW = 128, BLOCK_ROWS = 256 };

// A view of `input`'s shape with `extent` along the axis, and where to read `input`, reducing.
static View reduced_view(Lowering *l, View input, Extent extent, Extent *at) {
  int axis = l->op->attributes.axis;
  Extent shape[TJ_MAX_RANK];
  for (int i = 0; i < input.rank; i++) shape[i] = i == axis ? extent : input.shape[i];
  View view = new_view(l, input.rank, shape, &input);
  for (int i = 0; i < input.rank; i++) at[i] = view.at[i];
  at[axis] = extent_variable(l->extents, REDUCED_VARIABLE, input.shape[axis]);
  return view;
}

// A tall matrix has too few runs of columns to share among threads, so blocks of its rows are
// reduced first. Returns what is left to reduce.
static View reduce_blocks(Lowering *l, NodeKind combine, View input) {
  Extents *x = l->extents;
  int axis = l->op->attributes.axis;
  Extent *own = variables_over(l, 0, input.rank, input.shape);
  Node load = read_at(l, input, own);
  if (!load->offset || input.shape[axis]->range.high < 4 * BLOCK_ROWS) return input;
  Extent stride = stride_along(l, load->offset, own[axis]);
  if (stride->range.high < WIDE_ROW) return input;
  Extent most = number(l, BLOCK_ROWS);
  Extent blocks = extent_ceil_div(x, input.shape[axis], most);
  Extent rows = extent_min(x, extent_ceil_div(x, input.shape[axis], blocks), most);
  Extent at[TJ_MAX_RANK], row = extent_variable(x, REDUCED_VARIABLE, rows);
  View view = reduced_view(l, input, blocks, at);
  at[axis] = extent_add(x, extent_mul(x, view.at[axis], rows), row);
  tj_type type = working_type(load->type);
  Extent inside = within(l, at[axis], input.shape[axis]);
  Node element = node_cast(l->nodes, type, node_guard(l->nodes, inside, read_at(l, input, at)));
  element = node_select(l->nodes, node_test(l->nodes, inside), element,
                        node_identity(l->nodes, combine, type));
  return define(l, view, node_reduce(l->nodes, combine, element, &row, 1), NULL);
}

static View reduce_by(Lowering *l, NodeKind combine) {
  Extent at[TJ_MAX_RANK];
  View input = reduce_blocks(l, combine, operand(l, 0));
  View view = reduced_view(l, input, number(l, 1), at);
  Node x = read_at(l, input, at);
  Node total = node_reduce(l->nodes, combine, node_cast(l->nodes, working_type(x->type), x),
                           at + l->op->attributes.axis, 1);
  return define(l, view, node_cast(l->nodes, operand(l, 0).stage->type, total), NULL);
}

View lower_reduce(Lowering *l) {
  switch (l->op->kind) {
  case OP_REDUCE_ALL: return reduce_by(l, NODE_AND);
  case OP_REDUCE_ANY: return reduce_by(l, NODE_OR);
  case OP_REDUCE_MAX: return reduce_by(l, extremum(l, NODE_MAX, result_of(l)->type));
  case OP_REDUCE_MIN: return reduce_by(l, extremum(l, NODE_MIN, result_of(l)->type));
  case OP_REDUCE_PRODUCT: return reduce_by(l, NODE_MUL);
  default: return reduce_by(l, NODE_ADD);
  }
}

static Node is_nan(Nodes *n, Node x) {
  return node_apply_number(n, NODE_XOR, node_apply(n, NODE_EQ, x, x), 1);
}

// Indices as narrow as the elements keep all the lanes of their comparison.
static tj_type index_type(tj_type element, Extent extent, tj_type result) {
  for (tj_type type = TJ_U8; type <= TJ_U16; type++)
    if (type_info[type].size >= type_info[element].size && extent->range.high <= type_max(type))
      return type;
  return result;
}

// The least index that holds the greatest value.
View lower_argmax(Lowering *l) {
  Nodes *n = l->nodes;
  const Value *result = result_of(l);
  tj_type type = working_type(l->op->operands.items[0]->type);
  View greatest = reduce_by(l, extremum(l, NODE_MAX, type));
  Extent at[TJ_MAX_RANK], *along = at + l->op->attributes.axis;
  View view = reduced_view(l, operand(l, 0), number(l, 1), at);
  Node x = node_cast(n, type, read_at(l, operand(l, 0), at));
  Node top = node_cast(n, type, read_at(l, greatest, view.at));
  Node found = node_apply(n, NODE_EQ, x, top);
  if (is_float(type)) {
    Node both = l->op->attributes.ignore_nan ? is_nan(n, top) : is_nan(n, x); // implies the other
    found = node_apply(n, NODE_OR, found, both);
  }
  tj_type narrow = index_type(type, extent_of(l, *along), result->type);
  Node index = node_select(n, found, node_cast(n, narrow, node_index(n, *along)),
                           node_identity(n, NODE_MIN, narrow));
  view =
      define(l, view, node_cast(n, result->type, node_reduce(n, NODE_MIN, index, along, 1)), NULL);
  return reshaped_view(l, view, result->rank, result->shape);
}
