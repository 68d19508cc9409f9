// Operators that are a scalar expression of their operands.
#include <math.h>

#include "lower/lowering.h"

tj_type working_type(tj_type type) { return is_float(type) && type != TJ_F64 ? TJ_F32 : type; }

tj_type sum_type(tj_type type) {
  if (is_float(type)) return working_type(type);
  return type_info[type].bits > 32 ? TJ_I64 : TJ_I32;
}

NodeKind extremum(const Lowering *l, NodeKind kind, tj_type type) {
  if (!is_float(type) || !l->op->attributes.ignore_nan) return kind;
  return kind == NODE_MIN ? NODE_MIN_NUMBER : NODE_MAX_NUMBER;
}

Node saturate(Lowering *l, tj_type type, Node value) {
  Nodes *n = l->nodes;
  if (type_info[type].bits >= type_info[value->type].bits) return node_cast(n, type, value);
  value = node_apply(n, NODE_MAX, value, node_integer(n, value->type, type_min(type)));
  value = node_apply(n, NODE_MIN, value, node_integer(n, value->type, type_max(type)));
  return node_exact_cast(n, type, value);
}

Node apply_scale(Lowering *l, Node value, Node multiplier, Node shift, Rounding rounding) {
  Nodes *n = l->nodes;
  struct Node scale = {.kind = NODE_SCALE, .type = TJ_I32, .value.integer = rounding};
  scale.args[0] = node_cast(n, sum_type(value->type), value);
  scale.args[1] = node_cast(n, sum_type(multiplier->type), multiplier);
  scale.args[2] = node_cast(n, TJ_I32, shift);
  return node_make(n, &scale, NULL);
}

static tj_type with_sign(tj_type type, bool is_unsigned) {
  return is_unsigned ? unsigned_twin(type) : type;
}

// x - zero_point, both read as `as`, in a type wide enough for the difference.
static Node centred(Nodes *n, tj_type as, Node x, Node zero_point) {
  tj_type wide = sum_type(as);
  return node_apply(n, NODE_SUB, node_cast(n, wide, node_cast(n, as, x)),
                    node_cast(n, wide, node_cast(n, as, zero_point)));
}

View centred_view(Lowering *l, View view, Node zero_point, tj_type type) {
  bool shifted = !is_float(view.stage->type) && !node_is_zero(zero_point);
  if (view.stage->type == type && !shifted) return view;
  View result = twin_view(l, view);
  Node x = read_at(l, view, result.at);
  if (shifted) x = centred(l->nodes, x->type, x, zero_point);
  return define(l, result, node_cast(l->nodes, type, x), NULL);
}

// apply_scale without 64-bit lanes, for a value of `bits` bits and a short, known shift: the
// multiplier's whole part needs no rounding, and its fraction is small. Such a shift never rounds
// twice. Else NULL.
static Node scale_in_words(Nodes *n, Node value, int bits, Node multiplier, Node shift) {
  if (multiplier->kind != NODE_LITERAL || shift->kind != NODE_LITERAL) return NULL;
  int64_t count = shift->value.integer, factor = multiplier->value.integer;
  if (count < 1 || count > 31) return NULL;
  for (; count > 1 && factor % 2 == 0; count--) factor /= 2;
  if (bits + count > 31) return NULL;
  int64_t unit = INT64_C(1) << count, whole = floor_div(factor, unit);
  int64_t fraction = factor - whole * unit;
  Node scaled = node_apply(n, NODE_MUL, value, node_integer(n, TJ_I32, whole));
  if (!fraction) return scaled;
  Node rest =
      node_fma(n, value, node_integer(n, TJ_I32, fraction), node_integer(n, TJ_I32, unit / 2));
  return node_apply(n, NODE_ADD, scaled,
                    node_apply(n, NODE_SHR, rest, node_integer(n, TJ_I32, count)));
}

static Node rescale(Lowering *l, const Node *x) {
  Nodes *n = l->nodes;
  const Attributes *a = &l->op->attributes;
  tj_type out = with_sign(result_of(l)->type, a->output_unsigned);
  Node value = centred(n, with_sign(x[0]->type, a->input_unsigned), x[0], x[3]);
  Node zero = node_cast(n, TJ_I32, node_cast(n, out, x[4]));
  // With the lowest zero point, as after a ReLU, every negative value saturates however it rounds.
  bool rectified = type_info[out].bits < 32 && zero == node_integer(n, TJ_I32, type_min(out));
  Rounding rounding = !a->double_round ? ROUND_ONCE : rectified ? ROUND_TWICE_UP : ROUND_TWICE;
  Node words = scale_in_words(n, value, type_info[x[0]->type].bits + 1, x[1], x[2]);
  value = words ? words : apply_scale(l, value, x[1], x[2], rounding);
  return saturate(l, out, node_apply(n, NODE_ADD, value, zero));
}

static Node negate(Lowering *l, const Node *x) {
  Nodes *n = l->nodes;
  if (is_float(x[0]->type)) return node_apply(n, NODE_NEG, x[0], NULL);
  Node value = centred(n, x[0]->type, x[0], x[1]);
  return saturate(l, x[0]->type, node_apply(n, NODE_SUB, node_cast(n, value->type, x[2]), value));
}

static Node multiply(Lowering *l, const Node *x) {
  Nodes *n = l->nodes;
  tj_type type = working_type(result_of(l)->type);
  if (!is_float(type) && !node_is_zero(x[2]) && x[0]->type == TJ_I32)
    return apply_scale(l, x[0], x[1], x[2], ROUND_ONCE);
  return node_apply(n, NODE_MUL, node_cast(n, type, x[0]), node_cast(n, type, x[1]));
}

static Node shift_right(Lowering *l, const Node *x) {
  Nodes *n = l->nodes;
  Node shifted = node_apply(n, NODE_SHR, x[0], x[1]);
  if (!l->op->attributes.round) return shifted;
  // The last bit shifted out, or 0 for a shift of 0.
  Node doubled = node_apply_number(n, NODE_SHL, x[0], 1);
  Node bit = node_apply_number(n, NODE_AND, node_apply(n, NODE_SHR, doubled, x[1]), 1);
  return node_apply(n, NODE_ADD, shifted, bit);
}

static Node clamp(Lowering *l, const Node *x) {
  const Attributes *a = &l->op->attributes;
  Node value = x[0];
  for (int top = 0; top < 2; top++) {
    struct Node limit = {.kind = NODE_LITERAL, .type = value->type};
    limit.value = top ? a->max_val : a->min_val;
    value = node_apply(l->nodes, extremum(l, top ? NODE_MIN : NODE_MAX, value->type), value,
                       node_make(l->nodes, &limit, NULL));
  }
  return value;
}

static Node power(Nodes *n, Node base, Node exponent) {
  bool literal = exponent->kind == NODE_LITERAL;
  if (!literal || (exponent->value.real != 2 && exponent->value.real != 3))
    return node_apply(n, NODE_POW, base, exponent);
  Node square = node_apply(n, NODE_MUL, base, base);
  return exponent->value.real == 2 ? square : node_apply(n, NODE_MUL, square, base);
}

static Node reciprocal(Nodes *n, Node x) {
  return node_apply(n, NODE_DIV, node_number(n, x->type, 1), x);
}

// Operators that are one node.
static const NodeKind node_kinds[OP_COUNT] = {
    [OP_ADD] = NODE_ADD,
    [OP_SUB] = NODE_SUB,
    [OP_INTDIV] = NODE_DIV,
    [OP_BITWISE_AND] = NODE_AND,
    [OP_BITWISE_OR] = NODE_OR,
    [OP_BITWISE_XOR] = NODE_XOR,
    [OP_LOGICAL_AND] = NODE_AND,
    [OP_LOGICAL_OR] = NODE_OR,
    [OP_LOGICAL_XOR] = NODE_XOR,
    [OP_LOGICAL_LEFT_SHIFT] = NODE_SHL,
    [OP_LOGICAL_RIGHT_SHIFT] = NODE_SHR_LOGICAL,
    [OP_EQUAL] = NODE_EQ,
    [OP_GREATER] = NODE_GT,
    [OP_GREATER_EQUAL] = NODE_GE,
    [OP_ABS] = NODE_ABS,
    [OP_CLZ] = NODE_CLZ,
    [OP_FLOOR] = NODE_FLOOR,
    [OP_CEIL] = NODE_CEIL,
    [OP_EXP] = NODE_EXP,
    [OP_SIGMOID] = NODE_SIGMOID,
    [OP_LOG] = NODE_LOG,
    [OP_TANH] = NODE_TANH,
    [OP_ERF] = NODE_ERF,
    [OP_SIN] = NODE_SIN,
    [OP_COS] = NODE_COS,
};

static Node expression(Lowering *l, const Node *x) {
  Nodes *n = l->nodes;
  switch (l->op->kind) {
  case OP_CAST: return x[0];
  case OP_SELECT: return node_select(n, x[0], x[1], x[2]);
  case OP_CLAMP: return clamp(l, x);
  case OP_MAXIMUM: return node_apply(n, extremum(l, NODE_MAX, x[0]->type), x[0], x[1]);
  case OP_MINIMUM: return node_apply(n, extremum(l, NODE_MIN, x[0]->type), x[0], x[1]);
  case OP_MUL: return multiply(l, x);
  case OP_NEGATE: return negate(l, x);
  case OP_POW: return power(n, x[0], x[1]);
  case OP_ARITHMETIC_RIGHT_SHIFT: return shift_right(l, x);
  case OP_BITWISE_NOT: return node_apply_number(n, NODE_XOR, x[0], -1);
  case OP_LOGICAL_NOT: return node_apply_number(n, NODE_XOR, x[0], 1);
  case OP_RECIPROCAL: return reciprocal(n, x[0]);
  case OP_RSQRT: return reciprocal(n, node_apply(n, NODE_SQRT, x[0], NULL));
  case OP_RESCALE: return rescale(l, x);
  case OP_APPLY_SCALE:
    return apply_scale(l, x[0], x[1], x[2],
                       l->op->attributes.double_round ? ROUND_TWICE : ROUND_ONCE);
  default: return node_apply(n, node_kinds[l->op->kind], x[0], x[1]);
  }
}

// Whether the operands can be read at `at`, in the variables of `stage`, without a division in
// each lane.
static bool reads_well(Lowering *l, const Stage *stage, const Extent *at) {
  int last = last_long_dimension(stage->rank, stage->shape), lanes = target_lanes(l->target);
  if (last < 0) return true;
  Extent variable = extent_variable(l->extents, last, stage->shape[last]);
  for (int i = 0; i < l->op->operands.count; i++) {
    Node load = read_broadcast(l, operand(l, i), result_of(l)->rank, result_of(l)->shape, at);
    if (load->offset && !is_linear(l, load->offset, variable, lanes)) return false;
  }
  return true;
}

// The result is laid out as its newest whole operand, the one most likely to be fused with it.
static View result_view(Lowering *l) {
  const Value *result = result_of(l);
  Extent size = extent_product(l->extents, result->shape, result->rank);
  View leader = {0};
  bool whole_leader = false;
  for (int i = 0; i < l->op->operands.count; i++) {
    View view = operand(l, i);
    if (view.rank != result->rank || view.stage->literal) continue;
    bool whole = view.at || typical(view.stage->size) >= typical(size); // or it is broadcast
    whole &= same_point(view.shape, result->shape, view.rank);
    bool newer =
        leader.stage && view.stage->id > leader.stage->id && view.stage->kind != STAGE_CONSTANT;
    if (!leader.stage || whole > whole_leader || (whole == whole_leader && newer)) {
      leader = view;
      whole_leader = whole;
    }
  }
  if (whole_leader && leader.at && reads_well(l, leader.stage, leader.at))
    return twin_view(l, leader);
  return new_view(l, result->rank, result->shape, leader.stage ? &leader : NULL);
}

Node elementwise_element(Lowering *l, Node *x) {
  for (int i = 0; i < l->op->operands.count && l->op->kind != OP_SELECT; i++)
    x[i] = node_cast(l->nodes, working_type(x[i]->type), x[i]);
  Node body = expression(l, x);
  if (result_of(l)->type == TJ_F64 && body->kind >= NODE_EXP)
    fail(l->arena, TJ_BAD_MODEL, l->op->where, "tosa.%s is not supported on f64",
         op_name(l->op->kind));
  return node_cast(l->nodes, result_of(l)->type, body);
}

View lower_elementwise(Lowering *l) {
  const Value *result = result_of(l);
  View view = result_view(l);
  Node x[MAX_ELEMENTWISE_OPERANDS] = {0};
  for (int i = 0; i < l->op->operands.count; i++)
    x[i] = read_broadcast(l, operand(l, i), result->rank, result->shape, view.at);
  return shorten_chain(l, define(l, view, elementwise_element(l, x), NULL));
}
