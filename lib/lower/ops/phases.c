// transpose_conv2d as a conv2d, for Winograd's algorithm. Before out_pad crops it, the output at
// i * stride + phase takes every stride-th tap, going back through the input from position i. So
// all phases read the same window, and can be the channels of one convolution.
#include "lower/lowering.h"

enum { MAX_STRIDE = 64 };

// Every output must have a tap, since one that has none must be exactly its bias.
static bool has_phases(Lowering *l) {
  const Attributes *a = &l->op->attributes;
  View weights = operand(l, 1);
  for (int i = 0; i < 4; i++)
    if (!extent_is_constant(weights.shape[i]) || a->pad[i]->range.high > 0) return false;
  for (int i = 0; i < 2; i++)
    if (!extent_is_constant(a->stride[i]) ||
        a->stride[i]->value > MIN(weights.shape[1 + i]->value, MAX_STRIDE))
      return false;
  return weights.stage->kind == STAGE_CONSTANT;
}

// `shape` is [phase, phase, OC, tap, tap, IC]. Taps past the kernel are zeros.
static View phase_weights(Lowering *l, const Extent *shape, Extent channels) {
  Extents *x = l->extents;
  View view = new_view(l, 6, shape, NULL), weights = operand(l, 1);
  Extent at[] = {view.at[2], NULL, NULL, view.at[5]}, real = number(l, 0);
  for (int i = 0; i < 2; i++) {
    Extent back = extent_sub(x, extent_affine(x, shape[3 + i], 1, -1), view.at[3 + i]);
    at[1 + i] = extent_add(x, view.at[i], extent_mul(x, back, shape[i]));
    real = extent_all(x, real, within(l, at[1 + i], weights.shape[1 + i]));
  }
  view.stage->stored = true;
  view = define_in_full(l, view, node_guard(l->nodes, real, read_at(l, weights, at)), NULL);
  return reshaped_view(l, view, 4, (Extent[]){channels, shape[3], shape[4], shape[5]});
}

static View phase_bias(Lowering *l, const Extent *shape, Extent channels) {
  View view = new_view(l, 3, shape, NULL);
  view.stage->stored = true;
  view = define(l, view,
                read_bias(l, operand(l, 2), shape[2], view.at[2], operand(l, 2).stage->type), NULL);
  return reshaped_view(l, view, 1, &channels);
}

bool lower_transposed_winograd(Lowering *l, View *result) {
  if (!has_phases(l)) return false;
  Extents *x = l->extents;
  const Extent *size = operand(l, 1).shape, *out = result_of(l)->shape;
  Attributes a = l->op->attributes;
  Extent split[] = {a.stride[0], a.stride[1], out[3], NULL, NULL, size[3]};
  Extent shape[] = {out[0], NULL, NULL, extent_product(x, split, 3)};
  Extent *own = variables_over(l, 0, 4, out), at[] = {own[0], NULL, NULL, number(l, 0)};
  Convolution c = {operand(l, 0), .shape = shape, .attributes = &a, .groups = 1, .density = 1};
  for (int i = 0; i < 2; i++) {
    Extent stride = split[i], *before = &a.pad[2 * (ptrdiff_t)i];
    Extent uncropped = extent_sub(x, own[1 + i], *before);
    split[3 + i] = extent_ceil_div(x, size[1 + i], stride);
    shape[1 + i] = extent_ceil_div(x, extent_sub(x, out[1 + i], *before), stride);
    at[1 + i] = extent_div(x, uncropped, stride);
    at[3] = extent_add(x, extent_mul(x, at[3], stride), extent_mod(x, uncropped, stride));
    c.density *= typical(size[1 + i]) / typical(stride) / typical(split[3 + i]);
    *before = extent_affine(x, split[3 + i], 1, -1);
    a.stride[i] = a.dilation[i] = number(l, 1);
  }
  at[3] = extent_add(x, extent_mul(x, at[3], out[3]), own[3]);
  c.weights = phase_weights(l, split, shape[3]);
  c.bias = phase_bias(l, split, shape[3]);
  if (!lower_winograd(l, &c, result)) return false;
  *result = mapped_view(l, *result, 4, out, at);
  return true;
}
