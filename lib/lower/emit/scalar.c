// The value of a node: a vector if it depends on the lane, else a scalar. What the specification
// calls unpredictable gets some value here, and never a trap or LLVM's poison.
#include <math.h>

#include "lower/emit/emit.h"

Type memory_type(Emitter *e, tj_type type) {
  if (type == TJ_F32 || type == TJ_F64) return type == TJ_F32 ? e->f32 : e->f64;
  return LLVMIntTypeInContext(e->context, 8 * (unsigned)type_info[type].size);
}

Val from_memory(Emitter *e, tj_type type, Val v) {
  return type == TJ_BOOL ? compare(e, LLVMIntNE, v, like_int(v, 0)) : v;
}

Val to_memory(Emitter *e, tj_type type, Val v) {
  return type == TJ_BOOL ? cast(e, LLVMZExt, v, e->i8) : v;
}

static Val emit_literal(Emitter *e, Node n) {
  Val zero = LLVMConstNull(n->type == TJ_BOOL ? e->i1 : memory_type(e, n->type));
  if (n->type == TJ_F32 || n->type == TJ_F64) return like_real(zero, n->value.real);
  int64_t bits = is_float(n->type) ? 0 : n->value.integer;
  if (is_float(n->type)) write_float(n->type, &bits, n->value.real);
  return like_int(zero, bits);
}

// Written so that the usual case, a constant bound, is one instruction on x86.
static Val real_extremum(Emitter *e, NodeKind kind, Val a, Val b, bool b_is_number) {
  LLVMRealPredicate beats = kind == NODE_MIN || kind == NODE_MIN_NUMBER ? LLVMRealOLT : LLVMRealOGT;
  bool propagates = kind == NODE_MIN || kind == NODE_MAX;
  Val first = propagates ? b : a, second = propagates ? a : b;
  Val result = choose(e, compare_real(e, beats, first, second), first, second);
  return b_is_number ? result : choose(e, compare_real(e, LLVMRealUNO, b, b), first, result);
}

static Val real_operation(Emitter *e, NodeKind kind, Val a, Val b, bool b_is_number) {
  switch (kind) {
  case NODE_ADD: return op(e, LLVMFAdd, a, b);
  case NODE_SUB: return op(e, LLVMFSub, a, b);
  case NODE_MUL: return op(e, LLVMFMul, a, b);
  case NODE_DIV: return op(e, LLVMFDiv, a, b);
  case NODE_MIN:
  case NODE_MAX:
  case NODE_MIN_NUMBER:
  case NODE_MAX_NUMBER: return real_extremum(e, kind, a, b, b_is_number);
  case NODE_EQ: return compare_real(e, LLVMRealOEQ, a, b);
  case NODE_GT: return compare_real(e, LLVMRealOGT, a, b);
  case NODE_GE: return compare_real(e, LLVMRealOGE, a, b);
  case NODE_NEG: return LLVMBuildFNeg(after(e, &a, 1), a, "");
  case NODE_ABS: return intrinsic(e, "llvm.fabs", &a, 1);
  case NODE_FLOOR: return intrinsic(e, "llvm.floor", &a, 1);
  case NODE_CEIL: return intrinsic(e, "llvm.ceil", &a, 1);
  case NODE_SQRT: return intrinsic(e, "llvm.sqrt", &a, 1);
  default: return emit_math(e, kind, a, b);
  }
}

static Val divide(Emitter *e, bool is_signed, Val a, Val b) {
  Val one = like_int(b, 1);
  Val safe = choose(e, compare(e, LLVMIntEQ, b, like_int(b, 0)), one, b);
  if (!is_signed) return op(e, LLVMUDiv, a, safe);
  Val negates = compare(e, LLVMIntEQ, b, like_int(b, -1));
  return choose(e, negates, sub(e, like_int(a, 0), a),
                op(e, LLVMSDiv, a, choose(e, negates, one, safe)));
}

static Val integer_operation(Emitter *e, NodeKind kind, tj_type type, Val a, Val b) {
  bool is_signed = !type_info[type].is_unsigned;
  LLVMIntPredicate greater = is_signed ? LLVMIntSGT : LLVMIntUGT;
  if (kind == NODE_SHL || kind == NODE_SHR || kind == NODE_SHR_LOGICAL)
    b = op(e, LLVMAnd, b, like_int(b, type == TJ_BOOL ? 0 : 8 * type_info[type].size - 1));
  switch (kind) {
  case NODE_ADD: return add(e, a, b);
  case NODE_SUB: return sub(e, a, b);
  case NODE_MUL: return op(e, LLVMMul, a, b);
  case NODE_DIV: return divide(e, is_signed, a, b);
  case NODE_MIN: return choose(e, compare(e, greater, b, a), a, b);
  case NODE_MAX: return choose(e, compare(e, greater, a, b), a, b);
  case NODE_AND: return op(e, LLVMAnd, a, b);
  case NODE_OR: return op(e, LLVMOr, a, b);
  case NODE_XOR: return op(e, LLVMXor, a, b);
  case NODE_SHL: return op(e, LLVMShl, a, b);
  case NODE_SHR: return op(e, is_signed ? LLVMAShr : LLVMLShr, a, b);
  case NODE_SHR_LOGICAL: return op(e, LLVMLShr, a, b);
  case NODE_EQ: return compare(e, LLVMIntEQ, a, b);
  case NODE_GT: return compare(e, greater, a, b);
  case NODE_GE: return compare(e, is_signed ? LLVMIntSGE : LLVMIntUGE, a, b);
  case NODE_NEG: return sub(e, like_int(a, 0), a);
  case NODE_ABS: return is_signed ? greatest(e, a, sub(e, like_int(a, 0), a)) : a;
  case NODE_CLZ: return intrinsic(e, "llvm.ctlz", (Val[]){a, LLVMConstNull(e->i1)}, 2);
  default:
    fail(e->arena, TJ_BAD_MODEL, NOWHERE, "an operator on floats was given %s", tj_type_name(type));
  }
}

// ---- Rescaling

// Of a value, a multiplier and a shift, as i64. x[3] has the value's sign in bit 31. With `excess`,
// the sum is offset so that its shift needs no sign, and the result is that much too large.
static Val scale_wide(Emitter *e, const Val *x, Rounding rounding, Val *excess) {
  Val shift = op(e, LLVMAnd, x[2], like_int(x[2], 63)), one = like_int(shift, 1);
  Val round = op(e, LLVMLShr, op(e, LLVMShl, one, shift), one);
  if (excess) {
    round = add(e, round, like_int(shift, INT64_MIN));
    *excess = op(e, LLVMLShr, like_int(shift, INT64_MIN), shift);
  }
  if (rounding != ROUND_ONCE) {
    // A long shift adds 2^30, or takes it away if the value is negative.
    Val sign = choose(e, compare(e, LLVMIntSGT, shift, like_int(shift, 31)),
                      like_int(shift, INT64_C(1) << 31), like_int(shift, 0));
    round = add(e, round, op(e, LLVMLShr, sign, one));
    if (rounding == ROUND_TWICE) round = sub(e, round, op(e, LLVMAnd, x[3], sign));
  }
  return op(e, excess ? LLVMLShr : LLVMAShr, add(e, op(e, LLVMMul, x[0], x[1]), round), shift);
}

// The low words of the even lanes' results and of the odd ones'.
static Val join_halves(Emitter *e, const Val *halves) {
  int lanes = 2 * lane_count(halves[0]), order[MAX_LANES];
  Type words = LLVMVectorType(e->i32, (unsigned)lanes);
  for (int i = 0; i < lanes; i++) order[i] = i % 2 ? lanes + i - 1 : i;
  return shuffle(e, reinterpret(e, halves[0], words), reinterpret(e, halves[1], words), order,
                 lanes);
}

// Widening the even lanes and the odd ones where they lie saves moving them.
static Val emit_scale(Emitter *e, Node n, const Val *x) {
  int lanes = MAX(lane_count(x[0]), MAX(lane_count(x[1]), lane_count(x[2])));
  Val wide[4], halves[2], excess[2];
  bool shifts_signs = e->target->vector_bytes == 64; // of 64-bit lanes
  bool narrow = n->args[0]->type == TJ_I32 && n->args[1]->type == TJ_I32;
  if (lanes < 4 || !narrow || !e->target->multiplies_even_lanes) {
    for (int i = 0; i < 3; i++) wide[i] = cast(e, LLVMSExt, x[i], e->i64);
    wide[3] = op(e, LLVMLShr, wide[0], like_int(wide[0], 32));
    return cast(e, LLVMTrunc, scale_wide(e, wide, (Rounding)n->value.integer, NULL), e->i32);
  }
  for (int odd = 0; odd < 2; odd++) {
    for (int i = 0; i < 3; i++) {
      Val v = reinterpret(e, splat(e, x[i], lanes), LLVMVectorType(e->i64, (unsigned)lanes / 2));
      if (odd) v = op(e, LLVMLShr, v, like_int(v, 32));
      if (!i) wide[3] = v;
      // LLVM knows this pair of shifts as a word even when it is hoisted from the multiply.
      wide[i] = op(e, LLVMAShr, op(e, LLVMShl, v, like_int(v, 32)), like_int(v, 32));
    }
    halves[odd] =
        scale_wide(e, wide, (Rounding)n->value.integer, shifts_signs ? NULL : &excess[odd]);
  }
  return shifts_signs ? join_halves(e, halves)
                      : sub(e, join_halves(e, halves), join_halves(e, excess));
}

// ---- Reductions

typedef struct Reduction {
  Node node;
  Val total;
} Reduction;

static Val combine(Emitter *e, Node reduce, Val a, Val b) {
  NodeKind kind = (NodeKind)reduce->value.integer;
  return is_float(reduce->type) ? real_operation(e, kind, a, b, false)
                                : integer_operation(e, kind, reduce->type, a, b);
}

static void accumulate_lanes(Emitter *e, void *context, Val vector) {
  (void)vector;
  Reduction *r = context;
  Val next = combine(e, r->node, r->total, emit_node(e, r->node->args[0]));
  r->total = e->mask ? choose(e, e->mask, next, r->total) : next;
}

// Each lane takes every so-many-th element; then the halves of the vector meet until one is left.
static Val reduce_across_lanes(Emitter *e, Node n) {
  Lanes lanes = node_lanes(n);
  int width = lane_width(lanes), order[MAX_LANES];
  Reduction r = {n, splat(e, emit_node(e, n->args[1]), width)};
  Val count =
      lanes.variable->variables ? emit_extent(e, lanes.variable->terms[0].extent) : integer(e, 1);
  each_vector(e, lanes, integer(e, 0), count, &r.total, accumulate_lanes, &r);
  // Narrower than a register, LLVM would finish in scalars.
  int least = MIN(width, 16 / type_info[n->type].size);
  while ((width /= 2)) {
    int kept = MAX(width, least);
    for (int i = 0; i < kept; i++) order[i] = width + i % width;
    r.total =
        combine(e, n, first_lanes(e, r.total, kept), shuffle(e, r.total, r.total, order, kept));
  }
  return LLVMBuildExtractElement(after(e, &r.total, 1), r.total, integer(e, 0), "");
}

Val reduce_range(Emitter *e, Node n, Val total, Val begin, Val end) {
  Counter loop = {begin, end, .carried = &total, .count = 1};
  open_loop(e, &loop);
  bind_variable(e, n->extents[0], loop.index);
  total = combine(e, n, total, emit_node(e, n->args[0]));
  close_loop(e, &loop);
  return total;
}

static Val reduce_in_order(Emitter *e, Node n) {
  int lanes = n->variables & VARIABLE_BIT(LANE_VARIABLE) ? e->lanes : 0;
  return reduce_range(e, n, splat(e, emit_node(e, n->args[1]), lanes), integer(e, 0),
                      emit_extent(e, n->extents[0]->terms[0].extent));
}

// Its loop goes just inside the innermost loop that it depends on.
static Val emit_reduction(Emitter *e, Node n) {
  Val free[MAX_VARIABLES];
  int count = 0;
  for (int i = 0; i < MAX_VARIABLES; i++)
    if (n->variables & VARIABLE_BIT(i)) free[count++] = e->bindings[i].value;
  Level *level = e->level;
  Extent variable = n->extents[0];
  Binding shadowed = e->bindings[variable->value];
  e->level = level_after(e, free, count);
  Val total = n->count > 1 ? reduce_across_lanes(e, n) : reduce_in_order(e, n);
  e->bindings[variable->value] = shadowed;
  e->level = level;
  return total;
}

// ---- Nodes

// A value holds until one of its node's variables is bound again.
static Val *known_value(Emitter *e, Node n) {
  struct {
    Node node;
    int64_t time;
  } key = {n, 0};
  for (uint64_t rest = n->variables; rest; rest &= rest - 1)
    key.time = MAX(key.time, e->bindings[__builtin_ctzll(rest)].time);
  return (Val *)map_at(&e->nodes, &key, sizeof key);
}

void assume(Emitter *e, Node node, Val value) { *known_value(e, node) = value; }

static Val evaluate(Emitter *e, Node n) {
  switch (n->kind) {
  case NODE_LITERAL: return emit_literal(e, n);
  case NODE_INDEX: return emit_extent(e, n->index);
  case NODE_TEST: {
    Val holds = emit_condition(e, n->index);
    return holds ? holds : LLVMConstAllOnes(e->i1);
  }
  case NODE_LOAD: return emit_load(e, n);
  case NODE_REDUCE: return emit_reduction(e, n);
  default: break;
  }
  Val x[3] = {0};
  if (n->kind == NODE_CAST && n->args[0]->kind == NODE_INDEX && !is_float(n->type) &&
      n->type != TJ_BOOL)
    return emit_cast(e, n, emit_truncated(e, n->args[0]->index, memory_type(e, n->type)));
  for (int i = 0; i < COUNT_OF(x) && n->args[i]; i++) x[i] = emit_node(e, n->args[i]);
  if (n->kind == NODE_CAST) return emit_cast(e, n, x[0]);
  if (n->kind == NODE_SELECT) return choose(e, x[0], x[1], x[2]);
  if (n->kind == NODE_SCALE) return emit_scale(e, n, x);
  if (n->kind == NODE_FMA) return multiply_add(e, x[0], x[1], x[2]);
  if (!is_float(n->args[0]->type))
    return integer_operation(e, n->kind, n->args[0]->type, x[0], x[1]);
  Node b = n->args[1];
  return real_operation(e, n->kind, x[0], x[1],
                        b && b->kind == NODE_LITERAL && !isnan(b->value.real));
}

Val emit_node(Emitter *e, Node node) {
  Val *known = known_value(e, node);
  if (!*known) *known = evaluate(e, node);
  return *known;
}
