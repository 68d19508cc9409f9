// Operators that only move elements, to places that their shapes decide.
#include "lower/lowering.h"

static Extent *result_variables(Lowering *l) {
  return variables_over(l, 0, result_of(l)->rank, result_of(l)->shape);
}

static View result_reading(Lowering *l, const Extent *at) {
  return mapped_view(l, operand(l, 0), result_of(l)->rank, result_of(l)->shape, at);
}

View lower_reshape(Lowering *l) {
  return reshaped_view(l, operand(l, 0), result_of(l)->rank, result_of(l)->shape);
}

View lower_transpose(Lowering *l) {
  View input = operand(l, 0);
  const int *perms = l->op->attributes.perms;
  Extent *own = result_variables(l), at[TJ_MAX_RANK];
  for (int i = 0; i < input.rank; i++) at[perms[i]] = own[i];
  View view = result_reading(l, at);
  if (input.at && view.stage == input.stage) {
    for (int i = 0; i < input.rank; i++) own[i] = input.at[perms[i]];
    view.at = own;
  }
  return view;
}

View lower_slice(Lowering *l) {
  Extent *at = result_variables(l);
  const Extent *start = l->op->operands.items[1]->elements;
  for (int i = 0; i < result_of(l)->rank; i++) at[i] = extent_add(l->extents, at[i], start[i]);
  return result_reading(l, at);
}

View lower_reverse(Lowering *l) {
  Extent *at = result_variables(l);
  int axis = l->op->attributes.axis;
  at[axis] =
      extent_sub(l->extents, extent_affine(l->extents, result_of(l)->shape[axis], 1, -1), at[axis]);
  return result_reading(l, at);
}

View lower_tile(Lowering *l) {
  Extent *at = result_variables(l);
  for (int i = 0; i < result_of(l)->rank; i++)
    at[i] = extent_mod(l->extents, at[i], operand(l, 0).shape[i]);
  return result_reading(l, at);
}

// The dimension that runs fastest in the view's memory.
static int innermost(Lowering *l, View view) {
  Extent *at = variables_over(l, 0, view.rank, view.shape);
  Node load = read_at(l, view, at);
  int dimension = view.rank - 1;
  while (dimension >= 0 && load->offset &&
         !extent_is(stride_along(l, load->offset, at[dimension]), 1))
    dimension--;
  return dimension < 0 ? view.rank - 1 : dimension;
}

Node read_or(Lowering *l, View view, const Extent *at, Node fill) {
  Extents *x = l->extents;
  Extent inside = number(l, 0);
  int last = view.rank - 1, per_vector = l->target->vector_bytes / type_info[view.stage->type].size;
  // Testing a few channels as part of their line lets the two loops merge, and fill vectors.
  bool joined = last > 0 && view.shape[last]->range.high < per_vector &&
                extent_is(within(l, at[last], view.shape[last]), 0) && innermost(l, view) == last;
  for (int i = 0; i <= last; i++) {
    Extent index = at[i], extent = view.shape[i];
    if (joined && i == last - 1) {
      index = extent_add(x, extent_mul(x, index, view.shape[last]), at[last]);
      extent = extent_mul(x, extent, view.shape[last]);
    }
    inside = extent_all(x, inside, within(l, index, extent));
  }
  Node value = node_guard(l->nodes, inside, read_at(l, view, at));
  return node_select(l->nodes, node_test(l->nodes, inside), value, fill);
}

View lower_pad(Lowering *l) {
  View input = operand(l, 0);
  View view = new_view(l, input.rank, result_of(l)->shape, &input);
  const Extent *padding = l->op->operands.items[1]->elements;
  Extent at[TJ_MAX_RANK];
  for (int i = 0; i < input.rank; i++, padding += 2)
    at[i] = extent_sub(l->extents, view.at[i], padding[0]);
  return define(l, view, read_or(l, input, at, read_scalar(l, 2)), NULL);
}

// One definition for each operand, over that operand's own stage where it can be, so that the
// operand is computed straight into its place. Like operands differ in their origins alone, and so
// share a kernel.
View concatenated(Lowering *l, const View *parts, int count, int axis, const Extent *shape) {
  View view = new_view(l, parts->rank, shape, parts);
  view.stage->type = parts->stage->type;
  Extent *point = variables_over(l, 0, view.rank, shape), start = number(l, 0);
  Extent stride = stride_along(l, read_at(l, view, point)->offset, point[axis]);
  for (int i = 0; i < count; i++) {
    View part = parts[i];
    bool own = part.at && part.stage->rank == part.rank && innermost(l, part) == innermost(l, view);
    View domain = own ? part : new_view(l, part.rank, part.shape, &view);
    add_definition(l, domain.stage->rank, domain.stage->shape, read_at(l, view, domain.at),
                   read_at(l, part, domain.at))
        ->origin = extent_mul(l->extents, start, stride);
    start = extent_add(l->extents, start, part.shape[axis]);
  }
  return view;
}

View lower_concat(Lowering *l) {
  const Value *result = result_of(l);
  int count = l->op->operands.count;
  View *parts = NEW_ARRAY(l->arena, View, count), grouped;
  if (lower_groups(l, &grouped)) return grouped;
  for (int i = 0; i < count; i++) parts[i] = operand(l, i);
  return count == 1 ? reshaped_view(l, *parts, result->rank, result->shape)
                    : concatenated(l, parts, count, l->op->attributes.axis, result->shape);
}
