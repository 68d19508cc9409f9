// Shape rules of constants, variables, calls to the host and control flow. A result has one shape
// whichever way control goes, so the guards of both branches always apply.
#include "frontend/shape/shape.h"

void rule_constant(Shaper *s) {
  Constant *constant = s->node->results.items[0]->constant;
  Value *value = result(s, 0);
  TensorType type = declared_type(s, 0);
  if (s->op->kind == OP_CONST) {
    set_declared(s, value, type);
    value->constant = constant;
    return;
  }
  if (!constant->data) reject(s, "its values are elided, but shapes depend on them");
  set_length(s, value, type.shape[0]);
  for (int i = 0; i < type.shape[0]; i++)
    value->elements[i] = number(s, constant_integer(constant, TJ_I64, i));
}

static const Value *variable(const Shaper *s) {
  return s->graph->variables.items[s->op->attributes.variable].value;
}

void rule_variable_read(Shaper *s) {
  result(s, 0)->type = variable(s)->type;
  copy_shape(s, result(s, 0), variable(s));
}

void rule_variable_write(Shaper *s) {
  require_alike(s, variable(s), operand(s, 0), "the variable and its new value");
}

// Only the declared types can tell. A result that they leave open must have the rank of the first
// operand, and takes from it the extents that are not stated.
void rule_custom(Shaper *s) {
  const Value *first = s->op->operands.count ? operand(s, 0) : NULL;
  for (int i = 0; i < s->op->results.count; i++) {
    TensorType type = declared_type(s, i);
    bool is_open = type_element_count(type) == TJ_DYNAMIC;
    if (is_open && (!first || first->rank != type.rank))
      reject(s, "result %d is %s; it must be static, or have the rank of the first operand", i,
             type_text(s->arena, type));
    Extent *shape = set_declared(s, result(s, i), type);
    for (int axis = 0; is_open && axis < type.rank; axis++)
      if (!shape[axis]) shape[axis] = first->shape[axis];
  }
}

static void require_condition(Shaper *s, const Value *condition) {
  if (condition->type != TJ_BOOL) reject(s, "the condition must hold i1");
  for (int i = 0; i < condition->rank; i++)
    require(s, EQUAL, condition->shape[i], number(s, 1),
            "the condition has an extent of $1, but must be one element");
}

static void require_yields(Shaper *s, const Region *region, int count) {
  if (region->results.count != count)
    reject(s, "a region yields %d values, but must yield %d", region->results.count, count);
}

// Gives result `index` the shape that both `a` and `b` must have.
static void join(Shaper *s, int index, const Value *a, const Value *b, const char *what) {
  require_alike(s, a, b, what);
  result(s, index)->type = a->type;
  Extent *shape = set_rank(s, result(s, index), a->rank);
  for (int i = 0; i < a->rank; i++) shape[i] = simpler(a->shape[i], b->shape[i]);
  if (a->type == TJ_SHAPE) reject(s, "a region cannot yield a shape");
}

void rule_cond_if(Shaper *s) {
  Op *op = s->op;
  require_condition(s, operand(s, 0));
  for (int i = 0; i < 2; i++) {
    op->regions[i] =
        shape_region(s, s->node->blocks[i], op->operands.items + 1, op->operands.count - 1);
    require_yields(s, op->regions[i], op->results.count);
  }
  for (int i = 0; i < op->results.count; i++)
    join(s, i, op->regions[0]->results.items[i], op->regions[1]->results.items[i],
         "the results of its branches");
}

void rule_while_loop(Shaper *s) {
  Op *op = s->op;
  int count = op->operands.count;
  if (op->results.count != count)
    reject(s, "it has %d operands but %d results", count, op->results.count);
  for (int i = 0; i < 2; i++)
    op->regions[i] = shape_region(s, s->node->blocks[i], op->operands.items, count);
  require_yields(s, op->regions[0], 1);
  require_condition(s, op->regions[0]->results.items[0]);
  require_yields(s, op->regions[1], count);
  for (int i = 0; i < count; i++)
    join(s, i, operand(s, i), op->regions[1]->results.items[i],
         "a value before and after the body");
}
