// Rules of the operators on !tosa.shape values. Each works its result out in full, as extents, so
// none of them runs.
#include "frontend/shape/shape.h"

static Extent *same_length_result(Shaper *s) {
  return set_length(s, result(s, 0), shape_length(operand(s, 0)));
}

void rule_dim(Shaper *s) {
  int axis = checked_axis(s);
  set_length(s, result(s, 0), 1)[0] = operand(s, 0)->shape[axis];
}

void rule_arithmetic(Shaper *s) {
  static Extent (*const functions[OP_COUNT])(Extents *, Extent, Extent) = {
      [OP_ADD_SHAPE] = extent_add,       [OP_SUB_SHAPE] = extent_sub,
      [OP_MUL_SHAPE] = extent_mul,       [OP_MOD_SHAPE] = extent_mod,
      [OP_DIV_FLOOR_SHAPE] = extent_div, [OP_DIV_CEIL_SHAPE] = extent_ceil_div,
      [OP_MAX_SHAPE] = extent_max,       [OP_MIN_SHAPE] = extent_min,
  };
  Extent *elements = same_length_result(s);
  for (int i = 0; i < shape_length(result(s, 0)); i++)
    elements[i] =
        functions[s->op->kind](s->pool, operand(s, 0)->elements[i], operand(s, 1)->elements[i]);
}

static void require_elements_from(Shaper *s, int index, int least) {
  for (int i = 0; i < shape_length(operand(s, index)); i++)
    require(s, AT_MOST, number(s, least), operand(s, index)->elements[i],
            "%s holds $2, but each element must be at least $1",
            s->node->form->operands.items[index].name);
}

void rule_division(Shaper *s) {
  require_elements_from(s, 0, 0);
  require_elements_from(s, 1, 1);
  rule_arithmetic(s);
}

void rule_exp2(Shaper *s) {
  require_elements_from(s, 0, 0);
  Extent *elements = same_length_result(s);
  for (int i = 0; i < shape_length(result(s, 0)); i++) {
    Extent power = operand(s, 0)->elements[i];
    require(s, AT_MOST, power, number(s, 62), "2 to the power of $1 is too large");
    elements[i] = extent_exp2(s->pool, power);
  }
}

void rule_log2(Shaper *s) {
  require_elements_from(s, 0, 1);
  Extent *elements = same_length_result(s);
  for (int i = 0; i < shape_length(result(s, 0)); i++) {
    Extent x = operand(s, 0)->elements[i];
    // 2x - 1 reaches the next power of two exactly if x is past this one.
    if (s->op->kind == OP_LOG2_CEIL_SHAPE) x = extent_affine(s->pool, x, 2, -1);
    elements[i] = extent_log2(s->pool, x);
  }
}

void rule_concat_shape(Shaper *s) {
  int64_t length = 0;
  for (int i = 0; i < s->op->operands.count; i++) {
    if (!shape_length(operand(s, i))) reject(s, "operand %d is an empty shape", i);
    length += shape_length(operand(s, i));
  }
  Extent *next = set_length(s, result(s, 0), length);
  for (int i = 0; i < s->op->operands.count; i++)
    for (int j = 0; j < shape_length(operand(s, i)); j++) *next++ = operand(s, i)->elements[j];
}

void rule_slice_shape(Shaper *s) {
  double start, size;
  int length = shape_length(operand(s, 0));
  if (!known_scalar(operand(s, 1), &start) || !known_scalar(operand(s, 2), &size))
    reject(s, "start and size must be constants");
  if (start < 0 || size < 1 || start + size > length)
    reject(s, "start %d and size %d do not lie within a shape of %d", (int)start, (int)size,
           length);
  Extent *elements = set_length(s, result(s, 0), (int)size);
  for (int i = 0; i < size; i++) elements[i] = operand(s, 0)->elements[(int)start + i];
}

void rule_assert_equal_shape(Shaper *s) {
  for (int i = 0; i < shape_length(operand(s, 0)); i++) {
    Extent a = operand(s, 0)->elements[i], b = operand(s, 1)->elements[i];
    if (s->op->attributes.allow_broadcast)
      require_broadcastable(s, a, b, i);
    else
      require(s, EQUAL, a, b, "extents $1 and $2 differ on axis %d", i);
  }
}
