// Transcendental functions of f32, inline and alike for all lanes; LLVM's own would be a call for
// each lane. Each polynomial is a minimax fit on the range beside it, lowest coefficient first.
#include <float.h>
#include <math.h>

#include "lower/emit/emit.h"

enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127 };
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

// Within its limits, or NaN.
static Val clamped(Emitter *e, Val x, double low, double high) {
  x = choose(e, is(e, x, LLVMRealOGT, high), like_real(x, high), x);
  return choose(e, is(e, x, LLVMRealOLT, low), like_real(x, low), x);
}

// 2^(x * factor) is the result times 2^n. Sets *exponent to n + bias, shifted to an f32's exponent.
// The rounding of the factor grows with x, as the specification's bounds do.
static Val split_power(Emitter *e, Val x, double factor, int bias, Val *exponent) {
  Val rounded = multiply_add(e, x, like_real(x, factor), like_real(x, ROUNDER_F32 + bias));
  Val minus_n = op(e, LLVMFSub, like_real(x, ROUNDER_F32 + bias), rounded);
  Val f = multiply_add(e, x, like_real(x, factor), minus_n);
  // |f| <= 1 / 2
  Val p = POLYNOMIAL(e, f, 1, 0.693147004, 0.240222469, 0.055507116, 0.00967129972, 0.00132692605);
  *exponent = op(e, LLVMShl, bits_of(e, rounded), like_int(bits_of(e, rounded), FRACTION_BITS));
  return p;
}

// A subnormal result is 0, as the specification allows; computing one is very slow.
static Val emit_exp(Emitter *e, Val x) {
  Val exponent, p = split_power(e, x, M_LOG2E, 0, &exponent);
  Val y = real_of(e, add(e, bits_of(e, p), exponent));
  y = choose(e, is(e, x, LLVMRealOLT, -87.33654), like_real(x, 0), y);
  return choose(e, is(e, x, LLVMRealOLE, 88.72283), y, with(e, LLVMFAdd, x, INFINITY));
}

// At the low limit 2^n is infinite, and at the high one it is lost beside 1.
static Val emit_sigmoid(Emitter *e, Val x) {
  Val exponent, p = split_power(e, clamped(e, x, -89, 20), -M_LOG2E, EXPONENT_BIAS, &exponent);
  return op(e, LLVMFDiv, like_real(x, 1),
            multiply_add(e, p, real_of(e, exponent), like_real(x, 1)));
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

// x / (|x| + p / q), where p / q vanishes as |x| grows. With q on both sides of the division, its
// rounding cancels where the result nears 1. The callers' limits give exactly 1.
static Val saturating(Emitter *e, Val x, Val p, Val q) {
  Val top = op(e, LLVMFMul, x, q);
  return op(e, LLVMFDiv, top, multiply_add(e, magnitude(e, x), q, p));
}

static Val emit_tanh(Emitter *e, Val x) {
  x = clamped(e, x, -8.5, 8.5);
  // p / q is a / tanh(a) - a
  Val a = magnitude(e, x);
  Val q = POLYNOMIAL(e, a, 1, 0.495240278, 0.260043549, 0.0856567346, 0.0230999042, 0.00341478033,
                     0.00105404046);
  Val p = POLYNOMIAL(e, a, 1, -0.504750492, 0.0980002596, -0.00863013843, 0.000289264612);
  return saturating(e, x, p, q);
}

static Val emit_erf(Emitter *e, Val x) {
  x = clamped(e, x, -3.9375, 3.9375);
  // p / q is a / erf(a) - a. Highest coefficients of 1 spare two multiplies.
  Val a = magnitude(e, x);
  Val q = POLYNOMIAL(e, a, 698.727295, -165.511322, 104.87561, 28.8314075, 8.17539406, 4.26058817,
                     0.00371963927, 1);
  Val p = POLYNOMIAL(e, a, 619.230957, -845.410217, 464.916595, -128.631592, 17.8912354, -1);
  return saturating(e, x, p, q);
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
  case NODE_SIGMOID: return emit_sigmoid(e, a);
  case NODE_LOG: return emit_log(e, a);
  case NODE_TANH: return emit_tanh(e, a);
  case NODE_ERF: return emit_erf(e, a);
  case NODE_SIN: return emit_sine(e, a, 0);
  case NODE_COS: return emit_sine(e, a, 1);
  case NODE_POW: return emit_pow(e, a, b);
  default: fail(e->arena, TJ_BAD_MODEL, NOWHERE, "an operator on integers was given floats");
  }
}
