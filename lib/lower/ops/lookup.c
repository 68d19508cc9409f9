// Operators that compute where to read or write.
#include "lower/lowering.h"

// The nearest to an index in [0, limit).
static Node clamped(Lowering *l, Node index, Extent limit) {
  Nodes *n = l->nodes;
  tj_type type = index->type == TJ_I32 ? TJ_I32 : TJ_I64;
  Extent last = extent_affine(l->extents, limit, 1, -1);
  if (type == TJ_I32) last = extent_min(l->extents, last, number(l, INT32_MAX));
  index = node_apply_number(n, NODE_MAX, node_cast(n, type, index), 0);
  return node_apply(n, NODE_MIN, index, node_cast(n, type, node_index(n, last)));
}

// Fails the run if an index is outside [0, limit).
static void check_indices(Lowering *l, View indices, Extent limit) {
  Nodes *n = l->nodes;
  Extent size = extent_product(l->extents, indices.shape, indices.rank);
  Extent *at = variables_over(l, REDUCED_VARIABLE, 1, &size);
  Node index = read_at(l, reshaped_view(l, indices, 1, &size), at), near = clamped(l, index, limit);
  Node changes = node_apply(n, NODE_XOR, near, node_cast(n, near->type, index));
  Node none = node_apply_number(n, NODE_EQ, node_reduce(n, NODE_OR, changes, at, 1), 0);
  View any = define(l, new_view(l, 0, NULL, NULL), node_apply_number(n, NODE_XOR, none, 1), NULL);
  add_step(l, STEP_CHECK, dense(l, any).stage)->message =
      arena_format(l->arena, "tosa.%s: an index is out of range", op_name(l->op->kind));
}

// Element [at[0], indices[at[0], at[1]], at[2]] of a dense view. The index is clamped too, since
// constants are folded before any check runs.
static Node indexed(Lowering *l, View values, View indices, const Extent *at) {
  Node index = clamped(l, read_at(l, indices, at), values.shape[1]);
  Node first = read_at(l, values, (Extent[]){at[0], number(l, 0), at[2]});
  return node_displace(l->nodes, first, index, values.shape[2]);
}

View lower_gather(Lowering *l) {
  View values = operand(l, 0), direct;
  if (lower_indexing(l, &direct)) return direct;
  View indices = flat_indices(l);
  if (!values.stage->literal) values = dense(l, values);
  check_indices(l, indices, values.shape[1]);
  View view = new_view(l, 3, result_of(l)->shape, NULL);
  return define(l, view, indexed(l, values, indices, view.at), NULL);
}

View lower_scatter(Lowering *l) {
  View indices = flat_indices(l), updates = operand(l, 2);
  check_indices(l, indices, result_of(l)->shape[1]);
  // Not copied(), which might share its stage.
  View view = typed_view(l, result_of(l)->type, 3, result_of(l)->shape);
  assign(l, view, operand(l, 0));
  Extent *at = variables_over(l, 0, 3, updates.shape);
  add_definition(l, 3, updates.shape, indexed(l, view, indices, at), read_at(l, updates, at));
  return view;
}

static Node look_up_byte(Lowering *l, View table, Node x) {
  Nodes *n = l->nodes;
  Node index = node_apply_number(n, NODE_XOR, node_cast(n, TJ_U8, x), -INT8_MIN);
  return node_displace(n, read_at(l, dense(l, table), (Extent[]){number(l, 0)}), index,
                       number(l, 1));
}

static Node interpolate(Lowering *l, View entries, Node x) {
  Nodes *n = l->nodes;
  // Processors gather nothing narrower than 32 bits.
  View table = new_view(l, 1, entries.shape, NULL);
  table = dense(l, define(l, table, node_cast(n, TJ_I32, read_at(l, entries, table.at)), NULL));
  x = node_cast(n, TJ_I32, node_cast(n, TJ_I16, x));
  Node first = read_at(l, table, (Extent[]){number(l, 0)});
  Node index = node_apply_number(n, NODE_ADD, node_apply_number(n, NODE_SHR, x, 7), 256);
  Node value = node_displace(n, first, index, number(l, 1));
  Node next = node_displace(n, first, node_apply_number(n, NODE_ADD, index, 1), number(l, 1));
  return node_fma(n, node_apply(n, NODE_SUB, next, value), node_apply_number(n, NODE_AND, x, 127),
                  node_apply_number(n, NODE_SHL, value, 7));
}

Node table_element(Lowering *l, View table, Node x) {
  Node found = type_info[x->type].bits > 8 ? interpolate(l, table, x) : look_up_byte(l, table, x);
  return node_cast(l->nodes, result_of(l)->type, found);
}

View looked_up(Lowering *l, View table, View input) {
  View view = twin_view(l, input);
  // Bytes start a kernel of their own, since no tile has enough in a row to fill a shuffle.
  if (type_info[input.stage->type].bits <= 8 && typical(view.stage->size) >= MANY_BYTES)
    input.stage->stored = true;
  return define(l, view, table_element(l, table, read_at(l, input, view.at)), NULL);
}

View lower_table(Lowering *l) {
  return shorten_chain(l, looked_up(l, operand(l, 1), operand(l, 0)));
}

// The two input positions that an output position lies between, along one axis.
typedef struct Between {
  Extent position[2], nearest;
  Node weight[2];
} Between;

static Between between(Lowering *l, int axis, Extent at, tj_type type) {
  Extents *x = l->extents;
  Nodes *n = l->nodes;
  const Extent *scale = l->op->operands.items[1]->elements + 2 * (ptrdiff_t)axis;
  Extent unit = scale[0];
  Extent last = extent_affine(x, operand(l, 0).shape[1 + axis], 1, -1);
  Extent fine =
      extent_add(x, extent_mul(x, at, scale[1]), l->op->operands.items[2]->elements[axis]);
  Extent places[] = {extent_div(x, fine, unit), extent_affine(x, extent_div(x, fine, unit), 1, 1),
                     extent_div(x, extent_add(x, extent_affine(x, fine, 2, 0), unit),
                                extent_affine(x, unit, 2, 0))};
  for (int i = 0; i < COUNT_OF(places); i++)
    places[i] = extent_min(x, extent_max(x, places[i], number(l, 0)), last);

  Node whole = node_cast(n, type, node_index(n, unit));
  Node part = node_cast(n, type, node_index(n, extent_mod(x, fine, unit)));
  if (is_float(type)) {
    part = node_apply(n, NODE_DIV, part, whole);
    whole = node_number(n, type, 1);
  }
  return (Between){{places[0], places[1]}, places[2], {node_apply(n, NODE_SUB, whole, part), part}};
}

View lower_resize(Lowering *l) {
  Nodes *n = l->nodes;
  View input = operand(l, 0), view = new_view(l, 4, result_of(l)->shape, NULL);
  tj_type type = sum_type(result_of(l)->type);
  const Extent *at = view.at;
  Between y = between(l, 0, at[1], type), x = between(l, 1, at[2], type);
  Node value = read_at(l, input, (Extent[]){at[0], y.nearest, x.nearest, at[3]});
  for (int i = 0; i < 4 && l->op->attributes.bilinear; i++) {
    Node corner = read_at(l, input, (Extent[]){at[0], y.position[i / 2], x.position[i % 2], at[3]});
    Node weight = node_apply(n, NODE_MUL, y.weight[i / 2], x.weight[i % 2]);
    corner = node_cast(n, type, corner);
    value = i ? node_fma(n, corner, weight, value) : node_apply(n, NODE_MUL, corner, weight);
  }
  return define(l, view, node_cast(n, result_of(l)->type, value), NULL);
}
