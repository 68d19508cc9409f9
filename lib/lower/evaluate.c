// Works out an element of a small constant while lowering, long before the kernels that fold it are
// compiled. It knows only the exact arithmetic that exporters compute indices with, and gives up on
// anything else, so what it does give is what those kernels will.
#include <math.h>

#include "lower/lowering.h"

enum { MAX_STEPS = 1024 }; // which also bounds the recursion
#define LARGEST 0x1p52     // doubles hold every integer up to here

static double evaluate_at(Node n, const Range *point, int *steps);

static double element(const Stage *stage, int64_t offset, int *steps) {
  if (stage->kind != STAGE_CONSTANT || stage->rewritten) return NAN;
  if (stage->source) {
    if (!stage->source->data) return NAN;
    const char *place = (const char *)stage->source->data + offset * type_info[stage->type].size;
    return is_float(stage->type) ? read_float(stage->type, place)
                                 : (double)read_integer(stage->type, place);
  }
  Range point[TJ_MAX_RANK];
  for (int i = stage->rank - 1; i >= 0; offset /= stage->shape[i--]->value)
    point[i] = (Range){offset % stage->shape[i]->value, offset % stage->shape[i]->value};
  return evaluate_at(stage->definition->body, point, steps);
}

static double apply(Node n, const double *x) {
  switch (n->kind) {
  case NODE_CAST: return x[0];
  case NODE_SELECT: return x[0] != 0 ? x[1] : x[2];
  case NODE_FMA: return x[1] == 0.5 ? x[0] / 2 + x[2] : NAN; // the same fused or not
  case NODE_ADD: return x[0] + x[1];
  case NODE_SUB: return x[0] - x[1];
  case NODE_MUL: return x[0] * x[1];
  case NODE_DIV: return is_float(n->type) ? x[0] / x[1] : trunc(x[0] / x[1]);
  case NODE_MIN: return fmin(x[0], x[1]);
  case NODE_MAX: return fmax(x[0], x[1]);
  case NODE_EQ: return x[0] == x[1];
  case NODE_GT: return x[0] > x[1];
  case NODE_GE: return x[0] >= x[1];
  case NODE_NEG: return -x[0];
  case NODE_ABS: return fabs(x[0]);
  case NODE_FLOOR: return floor(x[0]);
  case NODE_CEIL: return ceil(x[0]);
  default: return NAN;
  }
}

// A double has bits enough that rounding it again gives the right f32.
static double in_type(tj_type type, double x) {
  if (is_float(type)) return type == TJ_F32 && isfinite((float)x) ? (float)x : NAN;
  bool fits = fabs(x) < LARGEST && x >= (double)type_min(type) && x <= (double)type_max(type);
  return fits && x == floor(x) ? x : NAN;
}

static double evaluate_at(Node n, const Range *point, int *steps) {
  if (--*steps < 0) return NAN;
  if (n->kind == NODE_LITERAL)
    return in_type(n->type, is_float(n->type) ? n->value.real : (double)n->value.integer);
  if (n->kind == NODE_LOAD) {
    if (n->args[0] || !extent_is(n->index, 0) || n->offset->symbolic) return NAN;
    return in_type(n->type, element(n->stage, extent_range(n->offset, NULL, point).low, steps));
  }
  if (n->count) return NAN; // a reduction has variables of its own
  double x[COUNT_OF(n->args)] = {0};
  for (int i = 0; i < COUNT_OF(x) && n->args[i]; i++)
    if (isnan(x[i] = evaluate_at(n->args[i], point, steps))) return NAN;
  return in_type(n->type, apply(n, x));
}

double evaluate(Node n, const Range *point) { return evaluate_at(n, point, &(int){MAX_STEPS}); }
