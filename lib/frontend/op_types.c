// The element types of each operator: those of TOSA 1.0.2, with i64 from the 1.1 draft. Operators
// whose tables in the specification are alike share one here.
#include "frontend/op_table.h"

enum {
  BOOL = 1 << TJ_BOOL,
  I4 = 1 << TJ_I4,
  I8 = 1 << TJ_I8,
  I16 = 1 << TJ_I16,
  I32 = 1 << TJ_I32,
  I48 = 1 << TJ_I48,
  I64 = 1 << TJ_I64,
  F8 = 1 << TJ_F8E4M3 | 1 << TJ_F8E5M2,
  F16 = 1 << TJ_F16,
  BF16 = 1 << TJ_BF16,
  F32 = 1 << TJ_F32,
  INT = I8 | I16 | I32,
  FP = F16 | BF16 | F32,
  INTEGERS = I4 | INT | I48 | I64 | 1 << TJ_U8 | 1 << TJ_U16 | 1 << TJ_U32,
  FLOATS = F8 | FP | 1 << TJ_F64,
  NUMBERS = INTEGERS | FLOATS,
  ALL = NUMBERS | BOOL,
  NONE = 1 << NO_TYPE,
};

// clang-format off
#define TABLE(name, ...) static const TypeTable name##_types = {__VA_ARGS__}
#define PLAIN(...) .plain = {.t = __VA_ARGS__}
#define ROW(...) {.t = __VA_ARGS__}

TABLE(floats, PLAIN(FLOATS), {ROW(FP)});
TABLE(product, PLAIN(NUMBERS), {ROW(FP)});
TABLE(numbers, PLAIN(NUMBERS), {ROW(I32 | I64, .needs = PRO_INT), ROW(FP)});
TABLE(any_width, PLAIN(NUMBERS), {ROW(INT | I64, .needs = PRO_INT), ROW(FP)});
TABLE(sum, PLAIN(NUMBERS), {ROW(I32 | I64 | FP)});
TABLE(intdiv, PLAIN(INTEGERS), {ROW(I32 | I64)});
TABLE(clz, PLAIN(INTEGERS), {ROW(I32 | I64, .needs = PRO_INT)});
TABLE(shift, PLAIN(INTEGERS), {ROW(INT | I64)});
TABLE(signed_shift, PLAIN(INTEGERS), {ROW(INT | I64, .needs = PRO_INT)});
TABLE(bitwise, PLAIN(INTEGERS | BOOL), {ROW(INT | I64, .needs = PRO_INT)});
TABLE(logical, PLAIN(BOOL), {ROW(BOOL)});
TABLE(comparison, PLAIN(ALL), {ROW(I32 | I64, .needs = PRO_INT), ROW(FP)});
TABLE(select, PLAIN(ALL), {ROW(INT | I64, .needs = PRO_INT), ROW(BOOL | FP)});
TABLE(layout, PLAIN(ALL), {ROW(INT | I64, .needs = PRO_INT), ROW(BOOL | F8 | FP)});
TABLE(data, PLAIN(ALL), {ROW(BOOL | I4 | INT | I48 | I64 | F8 | FP)});
TABLE(fft, PLAIN(FLOATS), {ROW(F32, .needs = EXT_FFT)});
TABLE(none, PLAIN(NONE), {ROW(NONE)});
TABLE(shapes, PLAIN(NONE), {ROW(NONE, .needs = EXT_SHAPE)});
TABLE(control_flow, PLAIN(NONE), {ROW(NONE, .needs = EXT_CONTROLFLOW)});

TABLE(variable, PLAIN(ALL), {
  ROW(I8, .needs = PRO_INT | EXT_VARIABLE),
  ROW(F16 | F32, .needs = EXT_VARIABLE)});
TABLE(concat, PLAIN(ALL), {
  ROW(I8 | I32 | I64, .needs = PRO_INT),
  ROW(I16, .needs = PRO_INT | EXT_INT16),
  ROW(BOOL | F8 | FP)});
TABLE(clamp, PLAIN(NUMBERS), {
  ROW(I8, .needs = PRO_INT),
  ROW(I16, .needs = PRO_INT | EXT_INT16),
  ROW(FP)});
TABLE(max_pool, PLAIN(NUMBERS), {
  ROW(I8, .needs = PRO_INT),
  ROW(I16, .needs = PRO_INT | EXT_INT16),
  ROW(F8 | FP)});
TABLE(avg_pool, PLAIN(NUMBERS, .acc = KIN), {
  ROW(I8, .acc = I32, .needs = PRO_INT),
  ROW(I16, .acc = I32, .needs = PRO_INT | EXT_INT16),
  ROW(F8 | F16, .acc = F16),
  ROW(FP, .acc = F32)});
TABLE(argmax, PLAIN(NUMBERS, .r = INTEGERS), {
  ROW(I8, .r = I32, .needs = PRO_INT),
  ROW(I16, .r = I32, .needs = PRO_INT | EXT_INT16),
  ROW(F8 | FP, .r = I32 | I64),
  ROW(INT | I64, .r = I64, .needs = PRO_INT)});
TABLE(convolution, PLAIN(NUMBERS, .u = KIN, .r = WIDER, .acc = KIN), {
  ROW(I8, .u = I4 | I8, .r = I32, .acc = I32, .needs = PRO_INT),
  ROW(I16, .u = I8, .r = I48, .acc = I48),
  ROW(F8 | F16, .r = F16, .acc = F16),
  ROW(FP, .acc = F32)});
TABLE(matmul, PLAIN(NUMBERS, .u = KIN, .r = WIDER), {
  ROW(I8, .r = I32, .needs = PRO_INT),
  ROW(I16, .r = I48),
  ROW(F8 | F16, .r = F16),
  ROW(FP, .r = F32)});
TABLE(mul, PLAIN(NUMBERS, .r = WIDER), {
  ROW(I8 | I16, .r = I32, .needs = PRO_INT),
  ROW(I32 | I64 | FP)});
TABLE(table, PLAIN(I8 | I16, .r = WIDER), {
  ROW(I8, .needs = PRO_INT),
  ROW(I16, .r = I32, .needs = PRO_INT | EXT_INT16)});
TABLE(indexed, PLAIN(ALL, .u = INTEGERS), {
  ROW(INT, .u = I32 | I64, .needs = PRO_INT),
  ROW(F8 | FP, .u = I32 | I64),
  ROW(BOOL | I64, .u = I64)});
TABLE(resize, PLAIN(NUMBERS, .r = WIDER), {
  ROW(I8, .r = I8 | I32, .needs = PRO_INT),
  ROW(I16, .r = I16 | I48, .needs = PRO_INT | EXT_INT16),
  ROW(FP)});
TABLE(cast, PLAIN(ALL, .r = ALL), {
  ROW(BOOL | INT, .r = BOOL | INT, .needs = PRO_INT),
  ROW(INT | F8, .r = FP),
  ROW(FP, .r = INT | F8),
  ROW(F16 | BF16, .r = F32),
  ROW(F32, .r = F16 | BF16),
  ROW(BOOL | I32, .r = I64),
  ROW(I64, .r = BOOL | I32)});
TABLE(rescale, PLAIN(INTEGERS, .u = INTEGERS, .r = INTEGERS), {
  ROW(INT | I48, .u = I16 | I32, .r = INT, .needs = PRO_INT)});
TABLE(apply_scale, PLAIN(INTEGERS, .u = INTEGERS, .r = INTEGERS), {
  ROW(INT | I48, .u = I16 | I32, .r = I32, .needs = PRO_INT)});
// clang-format on

const TypeTable *op_types(OpKind kind) {
  static const TypeTable *const tables[OP_COUNT] = {
#define OP(KIND, name, types, ...) &types##_types,
#include "frontend/ops.def"
  };
  return tables[kind];
}

static bool column_holds(TypeSet set, tj_type type, tj_type t) {
  if (type == NO_TYPE) return true;
  if (set == SAME) return type == t;
  if (set == WIDER && type_info[type].bits < type_info[t].bits) return false;
  if (set == WIDER || set == KIN) set = is_float(t) ? FLOATS : INTEGERS;
  return set >> type & 1;
}

bool type_row_holds(const TypeRow *row, Columns types) {
  return (row->t >> types.t & 1) && column_holds(row->u, types.u, types.t) &&
         column_holds(row->r, types.r, types.t) && column_holds(row->acc, types.acc, types.t);
}

unsigned type_needs(tj_type type) {
  static const unsigned needs[NO_TYPE + 1] = {
      [TJ_I4] = PRO_INT | EXT_INT4,
      [TJ_I48] = PRO_INT | EXT_INT16,
      [TJ_I64] = EXT_INT64,
      [TJ_F8E4M3] = PRO_FP | EXT_FP8E4M3,
      [TJ_F8E5M2] = PRO_FP | EXT_FP8E5M2,
      [TJ_BF16] = PRO_FP | EXT_BF16,
      [TJ_F16] = PRO_FP,
      [TJ_F32] = PRO_FP,
  };
  return needs[type];
}
