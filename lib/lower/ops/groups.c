// TOSA has no grouped convolution, so exporters slice the input's channels, convolve each slice and
// concatenate the results. One convolution of all the groups has work enough for threads, and can
// take an epilogue. The separate ones are left dead.
#include "lower/lowering.h"

enum { INPUT, WEIGHTS, BIAS, INPUT_ZERO, WEIGHT_ZERO };
enum { BYTES_IN_A_PRODUCT = 4 };

static const Op *producer(const Lowering *l, const Value *value) { return l->producers[value->id]; }
static const Op *part(const Lowering *l, int i) { return producer(l, l->op->operands.items[i]); }

static bool are_alike(const Value *a, const Value *b) {
  return a->type == b->type && have_same_shape(a, b);
}

static bool have_same_window(const Attributes *a, const Attributes *b) {
  for (int i = 0; i < COUNT_OF(a->pad); i++)
    if (a->pad[i] != b->pad[i] || a->stride[i / 2] != b->stride[i / 2] ||
        a->dilation[i / 2] != b->dilation[i / 2])
      return false;
  return a->acc_type == b->acc_type && a->local_bound == b->local_bound;
}

static Node first_element(Lowering *l, const Op *op, int operand) {
  return read_broadcast(l, l->views[op->operands.items[operand]->id], 0, NULL, NULL);
}

// Whether they differ only in the elements of their inputs, weights and biases.
static bool convolve_alike(Lowering *l, const Op *a, const Op *b) {
  if (!b || b->kind != a->kind || !have_same_window(&a->attributes, &b->attributes)) return false;
  for (int i = INPUT; i <= WEIGHT_ZERO; i++)
    if (!are_alike(a->operands.items[i], b->operands.items[i]) ||
        (i > BIAS && first_element(l, a, i) != first_element(l, b, i)))
      return false;
  return are_alike(a->results.items[0], b->results.items[0]);
}

// The value of which `group` holds the channels of share number i, or NULL.
static Value *whole_of(Lowering *l, const Value *group, int i) {
  const Op *slice = producer(l, group);
  if (!slice || slice->kind != OP_SLICE) return NULL;
  Value *whole = slice->operands.items[0];
  for (int d = 0; d < group->rank; d++) {
    bool last = d == group->rank - 1;
    Extent extent = group->shape[d], start = slice->operands.items[1]->elements[d];
    if (start != extent_affine(l->extents, extent, last ? i : 0, 0) ||
        whole->shape[d] != extent_affine(l->extents, extent, last ? l->op->operands.count : 1, 0))
      return NULL;
  }
  return whole;
}

// What l->op's operands are the groups of, or NULL.
static Value *shared_input(Lowering *l) {
  const Op *first = part(l, 0);
  int last = result_of(l)->rank - 1;
  if (!first || (first->kind != OP_CONV2D && first->kind != OP_CONV3D) ||
      l->op->attributes.axis != last || l->op->operands.count < 2)
    return NULL;
  const Value *weights = first->operands.items[WEIGHTS];
  Extent channels = weights->shape[last];
  if (!extent_is_constant(channels) || !extent_is_constant(weights->shape[0]) ||
      !extent_is_constant(first->operands.items[BIAS]->shape[0]))
    return NULL;
  // Integers are multiplied a few channels at a time, which must not reach into the next group.
  if (!is_float(weights->type) && channels->value % BYTES_IN_A_PRODUCT) return NULL;
  Value *whole = whole_of(l, first->operands.items[INPUT], 0);
  for (int i = 1; whole && i < l->op->operands.count; i++)
    if (!convolve_alike(l, first, part(l, i)) ||
        whole_of(l, part(l, i)->operands.items[INPUT], i) != whole)
      return NULL;
  return whole;
}

// The weights or biases of all the groups, one output channel after another.
static View joined(Lowering *l, int operand) {
  const Value *like = part(l, 0)->operands.items[operand];
  int count = l->op->operands.count;
  Extent shape[TJ_MAX_RANK] = {part(l, 0)->operands.items[WEIGHTS]->shape[0]};
  for (int d = 1; d < like->rank; d++) shape[d] = like->shape[d];
  View *parts = NEW_ARRAY(l->arena, View, count);
  bool uniform = true;
  for (int i = 0; i < count; i++) {
    parts[i] = l->views[part(l, i)->operands.items[operand]->id];
    uniform &= parts[i].stage->literal && parts[i].stage->literal == parts[0].stage->literal;
    if (like->shape[0] != shape[0])
      parts[i] = mapped_view(l, parts[i], 1, shape, (Extent[]){number(l, 0)});
  }
  shape[0] = extent_affine(l->extents, shape[0], count, 0);
  return uniform ? mapped_view(l, parts[0], like->rank, shape, NULL)
                 : concatenated(l, parts, count, 0, shape);
}

bool lower_groups(Lowering *l, View *result) {
  Value *input = shared_input(l);
  if (!input) return false;
  const Op *concat = l->op, *first = part(l, 0);
  Convolution whole = {l->views[input->id], joined(l, WEIGHTS), joined(l, BIAS),
                       result_of(l)->shape, &first->attributes, .groups = concat->operands.count,
                       .density = 1};
  l->op = first;
  *result = convolve(l, &whole);
  l->op = concat;
  return true;
}
