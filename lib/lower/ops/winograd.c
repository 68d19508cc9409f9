// conv2d by Winograd's algorithm, as three ordinary stages: transform each tile of the input,
// multiply by the transformed weights at each point of the tile, and transform back. The
// specification allows this unless local_bound is set.
//
// Each axis has its own tile. Under a stride, the taps fall into phases that each meet every so
// many inputs; those are convolutions of stride 1, and their results are added.
#include <math.h>
#include <string.h>

#include "lower/lowering.h"

enum { MAX_SIDE = 6, MAX_TILE = 4, MIN_CHANNELS = 16 };

// The transforms' gain would overflow what the plain algorithm can hold, so the input and the
// weights are each scaled down by this, and the result is scaled back.
#define HEADROOM 32.0
// A channel whose weights are all below the first would underflow, and is scaled up by the second.
#define TINY_WEIGHT 0x1p-80
#define TINY_BOOST 0x1p48

// `tile` outputs come from `side` inputs, and from as many points.
typedef struct Axis {
  int taps, stride, tile, side;
} Axis;

// One phase of an axis. Its polynomials are evaluated at `side` - 1 points and at infinity.
typedef struct Transform {
  Nodes *nodes;
  int taps, tile, side;
  const double *points;
} Transform;

// Pairs +-p, after 0 if one more is needed. 5/8 and 3/2 round far less than the usual 1 and 2, and
// cost the same.
static const double *points_for(int side) {
  static const double few[] = {0, 1, -1}, many[] = {0, 0.625, -0.625, 1.5, -1.5};
  return (side <= 4 ? few : many) + side % 2;
}

typedef void Pass(const Transform *t, const Node *in, Node *out);

// The sum of factors[i] * x[i], for i = first, first + step... below count.
static Node combination(Nodes *n, const double *factors, const Node *x, int first, int step,
                        int count) {
  Node sum = NULL;
  for (int i = first + (count - 1 - first) / step * step; i >= first; i -= step) {
    if (factors[i] == 0) continue;
    Node factor = node_number(n, TJ_F32, factors[i]);
    if (sum)
      sum = node_fma(n, x[i], factor, sum);
    else
      sum = factors[i] == 1 ? x[i] : node_apply(n, NODE_MUL, x[i], factor);
  }
  return sum;
}

// The coefficients of the product of (x - p) over every point but number `skip`.
static void polynomial(const Transform *t, int skip, double *c) {
  for (int i = 0; i < t->side; i++) c[i] = i == 0;
  for (int k = 0; k < t->side - 1; k++)
    for (int i = t->side - 1; i >= 0 && k != skip; i--)
      c[i] = (i ? c[i - 1] : 0) - t->points[k] * c[i];
}

static void input_pass(const Transform *t, const Node *in, Node *out) {
  for (int k = 0; k < t->side; k++) {
    double c[MAX_SIDE] = {0};
    polynomial(t, k, c);
    if (k == t->side - 1 || t->points[k] == 0) {
      out[k] = combination(t->nodes, c, in, 0, 1, t->side);
      continue;
    }
    // Apart from a factor of p, +p and -p have the same even and odd halves.
    for (int i = 1; i < t->side; i += 2) c[i] /= t->points[k];
    out[k] = node_fma(t->nodes, combination(t->nodes, c, in, 1, 2, t->side),
                      node_number(t->nodes, TJ_F32, t->points[k]),
                      combination(t->nodes, c, in, 0, 2, t->side));
  }
}

static void weight_pass(const Transform *t, const Node *in, Node *out) {
  for (int k = 0; k < t->side - 1; k++) {
    double p = t->points[k], factors[MAX_SIDE] = {1};
    for (int i = 0; i < t->side - 1; i++) factors[0] /= i == k ? 1 : p - t->points[i];
    for (int i = 1; i < t->taps; i++) factors[i] = factors[i - 1] * p;
    out[k] = combination(t->nodes, factors, in, 0, 1, t->taps);
  }
  out[t->side - 1] = in[t->taps - 1];
}

static void output_pass(const Transform *t, const Node *in, Node *out) {
  for (int j = 0; j < t->tile; j++) {
    double factors[MAX_SIDE] = {j == 0};
    Node terms[MAX_SIDE] = {in[0]};
    for (int k = 1 - t->side % 2; k < t->side - 1; k += 2) {
      factors[k] = pow(t->points[k], j);
      terms[k] = node_apply(t->nodes, j % 2 ? NODE_SUB : NODE_ADD, in[k], in[k + 1]);
    }
    factors[t->side - 1] = j == t->tile - 1;
    terms[t->side - 1] = in[t->side - 1];
    out[j] = combination(t->nodes, factors, terms, 0, 1, t->side);
  }
}

// Runs a pass on each phase. Their points are interleaved as their inputs are. A phase of one tap
// needs no transform. Returns the number of results.
static int along(Nodes *n, Axis axis, Pass *pass, const Node *in, Node *out) {
  bool back = pass == output_pass;
  for (int phase = 0; phase < MIN(axis.stride, axis.taps); phase++) {
    int taps = (int)ceil_div(axis.taps - phase, axis.stride), side = axis.tile + taps - 1;
    Node own[MAX_SIDE], result[MAX_SIDE];
    int count = pass == weight_pass ? taps : side;
    for (int i = 0; i < side; i++) result[i] = own[i] = in[phase + i % count * axis.stride];
    if (taps > 1) pass(&(Transform){n, taps, axis.tile, side, points_for(side)}, own, result);
    for (int i = 0; i < side && !back; i++) out[phase + i * axis.stride] = result[i];
    for (int i = 0; i < axis.tile && back; i++)
      out[i] = phase ? node_apply(n, NODE_ADD, out[i], result[i]) : result[i];
  }
  return back ? axis.tile : axis.side;
}

// options[index]. Unrolling makes the index a constant, and the choice folds away.
static Node choose(Lowering *l, Extent index, const Node *options, int count) {
  Node chosen = options[count - 1];
  for (int i = count - 2; i >= 0; i--)
    chosen = node_select(l->nodes, node_test(l->nodes, extent_affine(l->extents, index, -1, i)),
                         options[i], chosen);
  return chosen;
}

// Element `at` of a patch, transformed along both axes.
static Node transformed(Lowering *l, const Axis *axes, Pass *pass, Node patch[][MAX_SIDE],
                        const Extent *at) {
  Node column[MAX_SIDE], out[MAX_SIDE];
  for (int y = 0; y < (pass == weight_pass ? axes[0].taps : axes[0].side); y++)
    column[y] = choose(l, at[1], out, along(l->nodes, axes[1], pass, patch[y], out));
  return choose(l, at[0], out, along(l->nodes, axes[0], pass, column, out));
}

static Axis axis_of(Lowering *l, int axis, int tile) {
  int taps = (int)operand(l, 1).shape[1 + axis]->value;
  int stride = (int)MIN(l->op->attributes.stride[axis]->value, MAX_SIDE);
  return (Axis){taps, stride, tile, stride * (tile - 1) + taps};
}

// Rough cycles for one image. Weights stream from memory on every run, which is what makes larger
// tiles lose on small images. Tiles of 1 by 1 stand for the plain algorithm.
static double cost(Lowering *l, const Axis *axes) {
  const Extent *out = result_of(l)->shape;
  double lanes = target_lanes(l->target);
  double in_channels = typical(operand(l, 1).shape[3]);
  double tiles = ceil(typical(out[1]) / axes[0].tile) * ceil(typical(out[2]) / axes[1].tile) *
                 (double)MAX(out[0]->range.low, 1);
  double points = axes[0].side * axes[1].side;
  double weights = points * in_channels * typical(out[3]);
  double multiplying = tiles * weights / (2 * lanes);
  double streaming = weights * sizeof(float) / 5;
  double transforming = axes[0].tile * axes[1].tile == 1
                            ? 0
                            : tiles * points * (in_channels + typical(out[3])) / lanes * 4;
  return fmax(multiplying, streaming) + 0.2 * fmin(multiplying, streaming) + transforming;
}

static bool is_allowed(Lowering *l) {
  const Attributes *a = &l->op->attributes;
  View weights = operand(l, 1);
  if (l->op->kind != OP_CONV2D || a->local_bound || working_type(result_of(l)->type) != TJ_F32 ||
      weights.stage->kind != STAGE_CONSTANT || weights.shape[0]->range.low < MIN_CHANNELS ||
      weights.shape[3]->range.low < MIN_CHANNELS)
    return false;
  for (int i = 0; i < 2; i++)
    if (!extent_is_constant(weights.shape[1 + i]) || weights.shape[1 + i]->value > MAX_SIDE ||
        !extent_is_constant(a->stride[i]) || !extent_is(a->dilation[i], 1))
      return false;
  return true;
}

// Returns whether any tile beats the plain algorithm. An axis whose windows do not overlap has
// nothing to share, and keeps a tile of 1.
static bool choose_tiles(Lowering *l, Axis *best) {
  for (int i = 0; i < 2; i++) best[i] = axis_of(l, i, 1);
  for (int tile = 2; tile <= MAX_TILE; tile++) {
    Axis axes[2];
    for (int i = 0; i < 2; i++) axes[i] = axis_of(l, i, best[i].taps > best[i].stride ? tile : 1);
    if (MAX(axes[0].side, axes[1].side) <= MAX_SIDE && cost(l, axes) < cost(l, best))
      memcpy(best, axes, sizeof axes);
  }
  return best[0].tile * best[1].tile > 1;
}

static View transform_input(Lowering *l, const Axis *axes, const Extent *shape) {
  View input = channels_last(l, centred_view(l, operand(l, 0), NULL, TJ_F32));
  View view = new_view(l, 6, shape, NULL);
  Node patch[MAX_SIDE][MAX_SIDE];
  for (int i = 0; i < axes[0].side * axes[1].side; i++) {
    int place[] = {i / axes[1].side, i % axes[1].side};
    Extent at[] = {view.at[0], NULL, NULL, view.at[5]}, inside = number(l, 0);
    for (int axis = 0; axis < 2; axis++) {
      Extent first = extent_affine(l->extents, view.at[1 + axis], axes[axis].tile, 0);
      at[1 + axis] = window_position(l, axis, first, number(l, place[axis]));
      inside = extent_all(l->extents, inside, within(l, at[1 + axis], input.shape[1 + axis]));
    }
    Node x = node_guard(l->nodes, inside, read_at(l, input, at));
    patch[place[0]][place[1]] = node_apply_number(l->nodes, NODE_MUL, x, 1 / HEADROOM);
  }
  Tiling tiling = {.unroll = {[3] = axes[0].side, axes[1].side}};
  return define_in_full(l, view, transformed(l, axes, input_pass, patch, view.at + 3), &tiling);
}

// For each output channel, what scales its result back.
static View channel_scales(Lowering *l) {
  Nodes *n = l->nodes;
  View weights = operand(l, 1), scales = new_view(l, 1, weights.shape, NULL);
  Extent *tap = variables_over(l, REDUCED_VARIABLE, 3, weights.shape + 1);
  Node w = read_at(l, weights, (Extent[]){scales.at[0], tap[0], tap[1], tap[2]});
  Node largest =
      node_reduce(n, NODE_MAX, node_apply(n, NODE_ABS, node_cast(n, TJ_F32, w), NULL), tap, 3);
  Node scale = node_select(n, node_apply_number(n, NODE_GE, largest, TINY_WEIGHT),
                           node_number(n, TJ_F32, HEADROOM * HEADROOM),
                           node_number(n, TJ_F32, HEADROOM * HEADROOM / TINY_BOOST));
  return define(l, scales, scale, NULL);
}

static View multiply(Lowering *l, const Axis *axes, View input, View scales, const Extent *shape) {
  Nodes *n = l->nodes;
  Contraction c = {new_view(l, 6, shape, NULL), .end_row = 3, .depth = 1, .unroll_packing = true};
  const Extent *at = c.result.at;
  c.products = (Products){TJ_F32, TJ_F32, TJ_F32, 1};
  c.reduced = variables_over(l, REDUCED_VARIABLE, 1, input.shape + 5);
  c.a = read_at(l, input, (Extent[]){at[0], at[1], at[2], at[3], at[4], c.reduced[0]});
  Node patch[MAX_SIDE][MAX_SIDE];
  Node factor =
      node_apply(n, NODE_DIV, node_number(n, TJ_F32, HEADROOM), read_at(l, scales, at + 5));
  for (int y = 0; y < axes[0].taps; y++)
    for (int x = 0; x < axes[1].taps; x++) {
      Node w =
          read_at(l, operand(l, 1), (Extent[]){at[5], number(l, y), number(l, x), c.reduced[0]});
      patch[y][x] = node_apply(n, NODE_MUL, node_cast(n, TJ_F32, w), factor);
    }
  c.b = transformed(l, axes, weight_pass, patch, at + 3);
  Tiling tiling;
  return define_in_full(l, c.result, contract(l, &c, &tiling), &tiling);
}

static View transform_output(Lowering *l, const Axis *axes, View products, View scales) {
  View view = new_view(l, 4, result_of(l)->shape, NULL);
  Extent at[] = {view.at[0], NULL, NULL, NULL, NULL, view.at[3]}, in_tile[2];
  for (int i = 0; i < 2; i++) {
    at[1 + i] = extent_div(l->extents, view.at[1 + i], number(l, axes[i].tile));
    in_tile[i] = extent_mod(l->extents, view.at[1 + i], number(l, axes[i].tile));
  }
  Node patch[MAX_SIDE][MAX_SIDE];
  for (int y = 0; y < axes[0].side; y++)
    for (int x = 0; x < axes[1].side; x++) {
      at[3] = number(l, y);
      at[4] = number(l, x);
      patch[y][x] = read_at(l, products, at);
    }
  Node sum = node_fma(l->nodes, transformed(l, axes, output_pass, patch, in_tile),
                      read_at(l, scales, view.at + 3), read_bias(l, view.at[3], TJ_F32));
  return define(l, view, node_cast(l->nodes, result_of(l)->type, sum),
                &(Tiling){.unroll = {0, axes[0].tile, axes[1].tile}});
}

bool lower_winograd(Lowering *l, View *result) {
  Axis axes[2];
  if (!is_allowed(l) || !choose_tiles(l, axes)) return false;
  const Extent *out = result_of(l)->shape;
  Extent shape[] = {out[0], NULL, NULL, NULL, NULL, operand(l, 1).shape[3]};
  for (int i = 0; i < 2; i++) {
    shape[1 + i] = extent_ceil_div(l->extents, out[1 + i], number(l, axes[i].tile));
    shape[3 + i] = number(l, axes[i].side);
  }
  View input = transform_input(l, axes, shape), scales = channel_scales(l);
  shape[5] = out[3];
  *result = transform_output(l, axes, multiply(l, axes, input, scales, shape), scales);
  return true;
}
