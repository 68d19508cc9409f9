// Casts. Floats narrower than f32 are kept as their bits, and pass through f32.
#include <math.h>

#include "lower/emit/emit.h"

enum { F32_FRACTION = 23, F32_BIAS = 127, F32_INFINITY = 0x7F800000, F32_MAGNITUDE = 0x7FFFFFFF };

static Val with(Emitter *e, LLVMOpcode opcode, Val a, int64_t b) {
  return op(e, opcode, a, like_int(a, b));
}

// The bits of a value in a narrow type.
static int64_t encoded(tj_type type, double value) {
  int64_t bits = 0;
  write_float(type, &bits, value);
  return bits;
}

static int bias(tj_type type) {
  return (1 << (type_info[type].bits - type_info[type].fraction_bits - 2)) - 1;
}

static Val widen(Emitter *e, tj_type type, Val v) {
  if (type == TJ_F16 && e->target->has_f16)
    return cast(e, LLVMFPExt, cast(e, LLVMBitCast, v, LLVMHalfTypeInContext(e->context)), e->f32);
  int bits = type_info[type].bits;
  Val word = cast(e, LLVMZExt, v, e->i32), top = with(e, LLVMShl, word, 32 - bits);
  if (type == TJ_BF16) return cast(e, LLVMBitCast, top, e->f32);
  Val magnitude = with(e, LLVMAnd, word, (1 << (bits - 1)) - 1);
  Val placed = with(e, LLVMShl, magnitude, F32_FRACTION - type_info[type].fraction_bits);
  Val real = cast(e, LLVMBitCast, placed, e->f32);
  Val scaled =
      cast(e, LLVMBitCast, op(e, LLVMFMul, real, like_real(real, ldexp(1, F32_BIAS - bias(type)))),
           e->i32);
  Val special = compare(e, LLVMIntSGE, magnitude, like_int(word, encoded(type, INFINITY)));
  scaled = choose(e, special, with(e, LLVMOr, placed, F32_INFINITY), scaled);
  return cast(e, LLVMBitCast, op(e, LLVMOr, scaled, with(e, LLVMAnd, top, INT32_MIN)), e->f32);
}

static Val narrow(Emitter *e, tj_type type, Val v) {
  Type result = memory_type(e, type);
  if (type == TJ_F16 && e->target->has_f16)
    return cast(e, LLVMBitCast, cast(e, LLVMFPTrunc, v, LLVMHalfTypeInContext(e->context)), result);
  int dropped = F32_FRACTION - type_info[type].fraction_bits;
  int64_t rebias = (int64_t)(F32_BIAS - bias(type)) << F32_FRACTION;
  Val word = cast(e, LLVMBitCast, v, e->i32);
  Val magnitude = with(e, LLVMAnd, word, F32_MAGNITUDE);
  Val odd = with(e, LLVMAnd, with(e, LLVMLShr, magnitude, dropped), 1);
  Val bits = with(e, LLVMAdd, add(e, magnitude, odd), (1 << (dropped - 1)) - 1 - rebias);
  bits = least(e, with(e, LLVMAShr, bits, dropped), like_int(word, encoded(type, INFINITY)));
  if (rebias) {
    // Adding a number whose last place is the least subnormal rounds to a subnormal.
    Val magic = like_real(v, ldexp(1, 1 - bias(type) + dropped));
    Val sum = op(e, LLVMFAdd, cast(e, LLVMBitCast, magnitude, e->f32), magic);
    Val subnormal = sub(e, cast(e, LLVMBitCast, sum, e->i32), cast(e, LLVMBitCast, magic, e->i32));
    bits =
        choose(e, compare(e, LLVMIntSLT, magnitude, like_int(word, rebias + (1 << F32_FRACTION))),
               subnormal, bits);
  }
  bits = choose(e, compare_real(e, LLVMRealUNO, v, v), like_int(word, encoded(type, NAN)), bits);
  Val sign = with(e, LLVMLShr, with(e, LLVMAnd, word, INT32_MIN), 32 - type_info[type].bits);
  return cast(e, LLVMTrunc, op(e, LLVMOr, bits, sign), result);
}

// f64 to f32 with an inexact result made odd, so that rounding twice is as good as once.
static Val round_to_odd(Emitter *e, Val v) {
  Val near = cast(e, LLVMFPTrunc, v, e->f32), back = cast(e, LLVMFPExt, near, e->f64);
  Val grew = compare_real(e, LLVMRealOGT, intrinsic(e, "llvm.fabs", &back, 1),
                          intrinsic(e, "llvm.fabs", &v, 1));
  Val bits = add(e, cast(e, LLVMBitCast, near, e->i32), cast(e, LLVMSExt, grew, e->i32));
  Val inexact = cast(e, LLVMZExt, compare_real(e, LLVMRealONE, back, v), e->i32);
  return cast(e, LLVMBitCast, op(e, LLVMOr, bits, inexact), e->f32);
}

static Val resize_integer(Emitter *e, tj_type from, tj_type to, Val v) {
  int from_bits = from == TJ_BOOL ? 1 : 8 * type_info[from].size;
  int to_bits = 8 * type_info[to].size;
  LLVMOpcode opcode = to_bits < from_bits           ? LLVMTrunc
                      : type_info[from].is_unsigned ? LLVMZExt
                                                    : LLVMSExt;
  v = cast(e, opcode, v, memory_type(e, to));
  int spare = to_bits - type_info[to].bits;
  return spare && type_info[from].bits > type_info[to].bits
             ? with(e, LLVMAShr, with(e, LLVMShl, v, spare), spare)
             : v;
}

// Rounds to even and saturates; NaN gives 0.
static Val real_to_integer(Emitter *e, tj_type to, Val v) {
  tj_type word = type_max(to) > INT32_MAX ? TJ_I64 : TJ_I32;
  Val low = like_real(v, (double)type_min(to)), zero = like_real(v, 0);
  Val limit = like_real(v, ldexp(1, type_info[to].bits - !type_info[to].is_unsigned));
  v = intrinsic(e, "llvm.roundeven", &v, 1);
  Val inside = choose(e, compare_real(e, LLVMRealOLT, v, limit), v, zero);
  inside = choose(e, compare_real(e, LLVMRealOGT, inside, low), inside, low);
  Val whole = cast(e, LLVMFPToSI, inside, memory_type(e, word));
  whole = choose(e, compare_real(e, LLVMRealOGE, v, limit), like_int(whole, type_max(to)), whole);
  return cast(e, LLVMTrunc, whole, memory_type(e, to));
}

static bool is_narrow(tj_type type) { return is_float(type) && type_info[type].bits < 32; }

Val emit_cast(Emitter *e, Node n, Val v) {
  tj_type from = n->args[0]->type, to = n->type;
  if (is_narrow(from)) {
    v = widen(e, from, v);
    from = TJ_F32;
  }
  if (to == TJ_BOOL)
    return is_float(from) ? compare_real(e, LLVMRealUNE, v, like_real(v, 0))
                          : compare(e, LLVMIntNE, v, like_int(v, 0));
  if (n->value.integer && is_float(from)) return cast(e, LLVMFPToSI, v, memory_type(e, to));
  if (!is_float(to))
    return is_float(from) ? real_to_integer(e, to, v) : resize_integer(e, from, to, v);

  if (!is_float(from)) {
    bool wide = to == TJ_F64 || (is_narrow(to) && type_info[from].bits > F32_FRACTION);
    v = cast(e, type_info[from].is_unsigned ? LLVMUIToFP : LLVMSIToFP, v, wide ? e->f64 : e->f32);
    from = wide ? TJ_F64 : TJ_F32;
  }
  if (is_narrow(to)) return narrow(e, to, from == TJ_F64 ? round_to_odd(e, v) : v);
  return cast(e, to == TJ_F64 ? LLVMFPExt : LLVMFPTrunc, v, memory_type(e, to));
}
