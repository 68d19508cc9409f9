// Transcendental functions of f32, inline and alike for all lanes; LLVM's own would be a call for
// each lane. Each polynomial is a minimax fit on the range beside it, lowest coefficient first.
#include <float.h>
#include <math.h>

#include "lower/emit/emit.h"

enum { FRACTION_BITS = 23 };
// Adding this rounds to an integer, and leaves that integer in the low bits.
#define ROUNDER_F32 0x1.8p23
#define ROUNDER_F64 0x1.8p52
// ln 2 in two parts, of which the first times any exponent is exact.
#define LN2_HIGH 0x1.62e4p-1
#define LN2_LOW (M_LN2 - LN2_HIGH)

static Val with(Emitter *e, LLVMOpcode opcode, Val x, double y) {
  return op(e, opcode, x, like_real(x, y));
}
static Val is(Emitter *e, Val x, LLVMRealPredicate predicate, double y) {
  return compare_real(e, predicate, x, like_real(x, y));
}
static Val bits_of(Emitter *e, Val x) { return cast(e, LLVMBitCast, x, e->i32); }
static Val real_of(Emitter *e, Val bits) { return cast(e, LLVMBitCast, bits, e->f32); }
static Val magnitude(Emitter *e, Val x) { return intrinsic(e, "llvm.fabs", &x, 1); }
static Val signed_as(Emitter *e, Val x, Val sign) {
  return intrinsic(e, "llvm.copysign", (Val[]){x, sign}, 2);
}

// With x86's few registers, LLVM would finish one part of a wide vector before it began the next,
// and every step would wait for the last. Passing them through empty assembly keeps them abreast.
static Val abreast(Emitter *e, Val v) {
  static const char ties[] = "=x,=x,=x,=x,0,1,2,3";
  int lanes = target_lanes(e->target), count = lane_count(v) / lanes, order[MAX_LANES];
  if (!target_has_few_registers(e->target) || count < WIDE_VECTORS || count & (count - 1)) return v;
  Type part = LLVMVectorType(e->f32, (unsigned)lanes), types[] = {part, part, part, part};
  Type type = LLVMFunctionType(LLVMStructTypeInContext(e->context, types, WIDE_VECTORS, false),
                               types, WIDE_VECTORS, false);
  Val code = LLVMGetInlineAsm(type, "", 0, ties, sizeof ties - 1, false, false,
                              LLVMInlineAsmDialectATT, false);
  Val parts[count];
  for (int i = 0; i < lane_count(v); i++) order[i] = i;
  for (int i = 0; i < count; i++) parts[i] = shuffle(e, v, v, &order[(ptrdiff_t)i * lanes], lanes);
  for (int first = 0; first < count; first += WIDE_VECTORS) {
    Val all = LLVMBuildCall2(after(e, &v, 1), type, code, parts + first, WIDE_VECTORS, "");
    for (int i = 0; i < WIDE_VECTORS; i++)
      parts[first + i] = LLVMBuildExtractValue(e->builder, all, (unsigned)i, "");
  }
  for (int step = 1; step < count; step *= 2)
    for (int i = 0; i < count; i += 2 * step)
      parts[i] = shuffle(e, parts[i], parts[i + step], order, 2 * step * lanes);
  return parts[0];
}

static Val horner(Emitter *e, Val x, const double *coefficients, int count) {
  double highest = coefficients[count - 1];
  Val sum = like_real(x, coefficients[count - 2]);
  sum = fabs(highest) == 1 ? op(e, highest > 0 ? LLVMFAdd : LLVMFSub, sum, x)
                           : multiply_add(e, like_real(x, highest), x, sum);
  for (int i = count - 3; i >= 0; i--)
    sum = abreast(e, multiply_add(e, sum, x, like_real(x, coefficients[i])));
  return sum;
}
#define POLYNOMIAL(e, x, ...)                                                                      \
  horner((e), (x), (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

// For an x whose result is a normal number.
static Val exp_in_range(Emitter *e, Val x) {
  Val rounded = multiply_add(e, x, like_real(x, M_LOG2E), like_real(x, ROUNDER_F32));
  Val n = with(e, LLVMFSub, rounded, ROUNDER_F32);
  Val r =
      multiply_add(e, n, like_real(x, -LN2_LOW), multiply_add(e, n, like_real(x, -LN2_HIGH), x));
  // |r| <= ln(2) / 2
  Val p =
      POLYNOMIAL(e, r, 1, 1, 0.49999994, 0.166665211, 0.041668389, 0.00836871564, 0.00138146023);
  Val exponent = bits_of(e, rounded);
  return real_of(
      e, add(e, bits_of(e, p), op(e, LLVMShl, exponent, like_int(exponent, FRACTION_BITS))));
}

// A subnormal result is 0, as the specification allows; computing one is very slow.
static Val emit_exp(Emitter *e, Val x) {
  Val y = choose(e, is(e, x, LLVMRealOLT, -87.33654), like_real(x, 0), exp_in_range(e, x));
  return choose(e, is(e, x, LLVMRealOLE, 88.72283), y, with(e, LLVMFAdd, x, INFINITY));
}

static Val emit_log(Emitter *e, Val x) {
  Val tiny = is(e, x, LLVMRealOLT, FLT_MIN);
  Val bits = bits_of(e, op(e, LLVMFMul, x, choose(e, tiny, like_real(x, 0x1p23), like_real(x, 1))));
  Val exponent = op(e, LLVMAShr, sub(e, bits, bits_of(e, like_real(x, M_SQRT1_2))),
                    like_int(bits, FRACTION_BITS));
  Val f =
      with(e, LLVMFSub,
           real_of(e, sub(e, bits, op(e, LLVMShl, exponent, like_int(bits, FRACTION_BITS)))), 1);
  Val n = op(e, LLVMFSub, cast(e, LLVMSIToFP, exponent, e->f32),
             choose(e, tiny, like_real(x, 23), like_real(x, 0)));
  // sqrt(1/2) <= 1 + f < sqrt(2)
  Val p = POLYNOMIAL(e, f, -0.499999911, 0.333339512, -0.250017524, 0.199620441, -0.165706024,
                     0.149184242, -0.143069148, 0.0873258561);
  Val small = multiply_add(e, p, op(e, LLVMFMul, f, f), with(e, LLVMFMul, n, LN2_LOW));
  Val y = multiply_add(e, n, like_real(x, LN2_HIGH), op(e, LLVMFAdd, f, small));
  y = choose(e, is(e, x, LLVMRealOLT, INFINITY), y, x);
  y = choose(e, is(e, x, LLVMRealOEQ, 0), like_real(x, -INFINITY), y);
  return choose(e, is(e, x, LLVMRealOLT, 0), like_real(x, NAN), y);
}

// min(|x|, limit), or NaN
static Val capped(Emitter *e, Val x, double limit) {
  Val a = magnitude(e, x);
  return choose(e, is(e, a, LLVMRealOGT, limit), like_real(x, limit), a);
}

static Val emit_tanh(Emitter *e, Val x) {
  Val z = op(e, LLVMFMul, x, x), a = capped(e, x, 10);
  // |x| < 0.55
  Val near = op(e, LLVMFMul, x,
                POLYNOMIAL(e, z, 1, -0.333329588, 0.133209422, -0.0526841469, 0.0164587628));
  Val rest = op(e, LLVMFDiv, like_real(x, 2),
                with(e, LLVMFAdd, exp_in_range(e, op(e, LLVMFAdd, a, a)), 1));
  Val far = signed_as(e, op(e, LLVMFSub, like_real(x, 1), rest), x);
  return choose(e, is(e, z, LLVMRealOGE, 0.55 * 0.55), far, near);
}

// x / (|x| + p / q), where p / q vanishes as |x| grows. With q on both sides of the division, its
// rounding cancels where the result nears 1. Highest coefficients of 1 spare two multiplies.
static Val emit_erf(Emitter *e, Val x) {
  double limit = 3.9375; // which gives exactly 1
  x = choose(e, is(e, x, LLVMRealOGT, limit), like_real(x, limit), x);
  x = choose(e, is(e, x, LLVMRealOLT, -limit), like_real(x, -limit), x);
  // p / q is a * erfc(a) / erf(a)
  Val a = magnitude(e, x);
  Val q = POLYNOMIAL(e, a, 698.727295, -165.511322, 104.87561, 28.8314075, 8.17539406, 4.26058817,
                     0.00371963927, 1);
  Val p = POLYNOMIAL(e, a, 619.230957, -845.410217, 464.916595, -128.631592, 17.8912354, -1);
  Val top = op(e, LLVMFMul, x, q);
  return op(e, LLVMFDiv, top, multiply_add(e, a, q, p));
}

// sin(x + quarter_turns * pi / 2). The argument is reduced in f64, so large ones stay accurate.
static Val emit_sine(Emitter *e, Val x, int quarter_turns) {
  Val wide = cast(e, LLVMFPExt, x, e->f64);
  Val rounded = multiply_add(e, wide, like_real(wide, M_2_PI), like_real(wide, ROUNDER_F64));
  Val n = with(e, LLVMFSub, rounded, ROUNDER_F64);
  wide = multiply_add(e, n, like_real(wide, -M_PI_2), wide);
  Val r = cast(e, LLVMFPTrunc, multiply_add(e, n, like_real(wide, -6.123233995736766e-17), wide),
               e->f32);
  r = choose(e, is(e, magnitude(e, r), LLVMRealOGT, 1), like_real(r, 0),
             r); // x is past all meaning
  r = choose(e, is(e, x, LLVMRealOEQ, 0), x, r);
  // |r| <= pi / 4
  Val z = op(e, LLVMFMul, r, r);
  Val sine = op(e, LLVMFMul, r, POLYNOMIAL(e, z, 1, -0.166666552, 0.008332178, -0.000195172208));
  Val cosine = POLYNOMIAL(e, z, 1, -0.5, 0.0416666232, -0.00138867623, 2.43903523e-05);
  Val turns = cast(e, LLVMTrunc, cast(e, LLVMBitCast, rounded, e->i64), e->i32);
  turns = add(e, turns, like_int(turns, quarter_turns));
  Val y = choose(e, cast(e, LLVMTrunc, turns, e->i1), cosine, sine);
  Val flip = op(e, LLVMAnd, op(e, LLVMShl, turns, like_int(turns, 30)), like_int(turns, INT32_MIN));
  return real_of(e, op(e, LLVMXor, bits_of(e, y), flip));
}

// The specification wants x >= 0, but models raise negative numbers to whole powers, so C's rules
// apply.
static Val emit_pow(Emitter *e, Val x, Val y) {
  Val a = magnitude(e, x), half = with(e, LLVMFMul, y, 0.5);
  Val result = emit_exp(e, op(e, LLVMFMul, y, emit_log(e, a)));
  Val one = op(e, LLVMOr, is(e, a, LLVMRealOEQ, 1), is(e, y, LLVMRealOEQ, 0));
  result = choose(e, one, like_real(result, 1), result);
  Val whole = compare_real(e, LLVMRealOEQ, intrinsic(e, "llvm.floor", &y, 1), y);
  Val odd =
      both(e, whole, compare_real(e, LLVMRealONE, intrinsic(e, "llvm.floor", &half, 1), half));
  result = choose(e, odd, signed_as(e, result, x), result);
  Val defined = op(e, LLVMOr, whole,
                   op(e, LLVMOr, is(e, x, LLVMRealUGE, 0), is(e, a, LLVMRealOEQ, INFINITY)));
  return choose(e, defined, result, like_real(result, NAN));
}

Val emit_math(Emitter *e, NodeKind kind, Val a, Val b) {
  switch (kind) {
  case NODE_EXP: return emit_exp(e, a);
  case NODE_LOG: return emit_log(e, a);
  case NODE_TANH: return emit_tanh(e, a);
  case NODE_ERF: return emit_erf(e, a);
  case NODE_SIN: return emit_sine(e, a, 0);
  case NODE_COS: return emit_sine(e, a, 1);
  case NODE_POW: return emit_pow(e, a, b);
  default: fail(e->arena, TJ_BAD_MODEL, NOWHERE, "an operator on integers was given floats");
  }
}
