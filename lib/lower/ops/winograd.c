// 3x3 convolution by Winograd's F(2x2, 3x3) or F(4x4, 3x3), as three ordinary stages: transform
// each tile of the input, multiply by the transformed weights at each point of the tile, and
// transform back. The specification allows this unless local_bound is set.
#include <math.h>

#include "lower/lowering.h"

enum { MAX_SIDE = 6, MIN_CHANNELS = 16 };

// The transforms' gain would overflow what the plain algorithm can hold, so the input and the
// weights are each scaled down by this, and the result is scaled back.
#define HEADROOM 32.0
// A channel whose weights are all below the first would underflow, and is scaled up by the second.
#define TINY_WEIGHT 0x1p-80
#define TINY_BOOST 0x1p48

// The polynomials are evaluated at 0, at these pairs +-p, and at infinity. 5/8 and 3/2 round far
// less than the usual 1 and 2, and cost the same.
typedef struct Transform {
  Nodes *nodes;
  int tile, side;
  double points[MAX_SIDE - 1];
} Transform;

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
    if (k == 0 || k == t->side - 1) {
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
    double p = t->points[k], scale = 1;
    for (int i = 0; i < t->side - 1; i++) scale /= i == k ? 1 : p - t->points[i];
    out[k] = combination(t->nodes, (double[]){scale, scale * p, scale * p * p}, in, 0, 1, 3);
  }
  out[t->side - 1] = in[2];
}

static void output_pass(const Transform *t, const Node *in, Node *out) {
  for (int j = 0; j < t->tile; j++) {
    double factors[MAX_SIDE] = {j == 0};
    Node terms[MAX_SIDE] = {in[0]};
    for (int k = 1; k < t->side - 1; k += 2) {
      factors[k] = pow(t->points[k], j);
      terms[k] = node_apply(t->nodes, j % 2 ? NODE_SUB : NODE_ADD, in[k], in[k + 1]);
    }
    factors[t->side - 1] = j == t->tile - 1;
    terms[t->side - 1] = in[t->side - 1];
    out[j] = combination(t->nodes, factors, terms, 0, 1, t->side);
  }
}

// options[index]. Unrolling makes the index a constant, and the choice folds away.
static Node choose(Lowering *l, Extent index, const Node *options, int count) {
  Node chosen = options[count - 1];
  for (int i = count - 2; i >= 0; i--)
    chosen = node_select(l->nodes, node_test(l->nodes, extent_affine(l->extents, index, -1, i)),
                         options[i], chosen);
  return chosen;
}

// Element `at` of a square of side `from`, transformed along both axes to one of side `to`.
static Node transformed(Lowering *l, const Transform *t, Pass *pass, const Node *square, int from,
                        int to, const Extent *at) {
  Node column[MAX_SIDE], out[MAX_SIDE];
  for (int y = 0; y < from; y++, square += from) {
    pass(t, square, out);
    column[y] = choose(l, at[1], out, to);
  }
  pass(t, column, out);
  return choose(l, at[0], out, to);
}

// Rough cycles for one image. Weights stream from memory on every run, which is what makes larger
// tiles lose on small images.
static double cost(Lowering *l, int tile) {
  const Extent *out = result_of(l)->shape;
  double lanes = target_lanes(l->target);
  double in_channels = typical(operand(l, 1).shape[3]);
  double tiles = ceil(typical(out[1]) / tile) * ceil(typical(out[2]) / tile) *
                 (double)MAX(out[0]->range.low, 1);
  double points = (tile + 2) * (tile + 2);
  double weights = points * in_channels * typical(out[3]);
  double multiplying = tiles * weights / (2 * lanes);
  double streaming = weights * sizeof(float) / 5;
  double transforming =
      tile == 1 ? 0 : tiles * points * (in_channels + typical(out[3])) / lanes * 4;
  return fmax(multiplying, streaming) + 0.2 * fmin(multiplying, streaming) + transforming;
}

int winograd_tile(Lowering *l) {
  const Attributes *a = &l->op->attributes;
  View weights = operand(l, 1);
  if (l->op->kind != OP_CONV2D || a->local_bound || working_type(result_of(l)->type) != TJ_F32 ||
      weights.stage->kind != STAGE_CONSTANT || weights.shape[0]->range.low < MIN_CHANNELS ||
      weights.shape[3]->range.low < MIN_CHANNELS)
    return 0;
  for (int i = 0; i < 2; i++)
    if (!extent_is(weights.shape[1 + i], 3) || !extent_is(a->stride[i], 1) ||
        !extent_is(a->dilation[i], 1))
      return 0;
  int best = 1;
  for (int tile = 2; tile <= 4; tile += 2)
    if (cost(l, tile) < cost(l, best)) best = tile;
  return best == 1 ? 0 : best;
}

static View transform_input(Lowering *l, const Transform *t, const Extent *shape) {
  View input = channels_last(l, centred_view(l, operand(l, 0), NULL, TJ_F32));
  View view = new_view(l, 6, shape, NULL);
  Node square[MAX_SIDE * MAX_SIDE];
  for (int i = 0; i < t->side * t->side; i++) {
    Extent at[] = {view.at[0], NULL, NULL, view.at[5]}, inside = number(l, 0);
    for (int axis = 0; axis < 2; axis++) {
      at[1 + axis] =
          window_position(l, axis, extent_affine(l->extents, view.at[1 + axis], t->tile, 0),
                          number(l, axis ? i % t->side : i / t->side));
      inside = extent_all(l->extents, inside, within(l, at[1 + axis], input.shape[1 + axis]));
    }
    Node x = node_guard(l->nodes, inside, read_at(l, input, at));
    square[i] = node_apply_number(l->nodes, NODE_MUL, x, 1 / HEADROOM);
  }
  Tiling tiling = {.unroll = {[3] = t->side, t->side}};
  return define_in_full(
      l, view, transformed(l, t, input_pass, square, t->side, t->side, view.at + 3), &tiling);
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

static View multiply(Lowering *l, const Transform *t, View input, View scales,
                     const Extent *shape) {
  Nodes *n = l->nodes;
  Contraction c = {new_view(l, 6, shape, NULL), .end_row = 3, .depth = 1, .unroll_packing = true};
  const Extent *at = c.result.at;
  c.products = (Products){TJ_F32, TJ_F32, TJ_F32, 1};
  c.reduced = variables_over(l, REDUCED_VARIABLE, 1, input.shape + 5);
  c.a = read_at(l, input, (Extent[]){at[0], at[1], at[2], at[3], at[4], c.reduced[0]});
  Node square[9], factor = node_apply(n, NODE_DIV, node_number(n, TJ_F32, HEADROOM),
                                      read_at(l, scales, at + 5));
  for (int i = 0; i < COUNT_OF(square); i++) {
    Node w = read_at(l, operand(l, 1),
                     (Extent[]){at[5], number(l, i / 3), number(l, i % 3), c.reduced[0]});
    square[i] = node_apply(n, NODE_MUL, node_cast(n, TJ_F32, w), factor);
  }
  c.b = transformed(l, t, weight_pass, square, 3, t->side, at + 3);
  Tiling tiling;
  return define_in_full(l, c.result, contract(l, &c, &tiling), &tiling);
}

View lower_winograd(Lowering *l, int tile) {
  Extents *x = l->extents;
  Nodes *n = l->nodes;
  Transform t = tile == 2 ? (Transform){n, 2, 4, {0, 1, -1}}
                          : (Transform){n, 4, 6, {0, 0.625, -0.625, 1.5, -1.5}};
  const Extent *out = result_of(l)->shape;
  Extent step = number(l, tile), side = number(l, t.side);
  Extent shape[] = {out[0],
                    extent_ceil_div(x, out[1], step),
                    extent_ceil_div(x, out[2], step),
                    side,
                    side,
                    operand(l, 1).shape[3]};
  View input = transform_input(l, &t, shape), scales = channel_scales(l);
  shape[5] = out[3];
  View products = multiply(l, &t, input, scales, shape), view = new_view(l, 4, out, NULL);

  const Extent *at = view.at;
  Node square[MAX_SIDE * MAX_SIDE];
  for (int i = 0; i < t.side * t.side; i++)
    square[i] = read_at(l, products,
                        (Extent[]){at[0], extent_div(x, at[1], step), extent_div(x, at[2], step),
                                   number(l, i / t.side), number(l, i % t.side), at[3]});
  Node sum = transformed(l, &t, output_pass, square, t.side, tile,
                         (Extent[]){extent_mod(x, at[1], step), extent_mod(x, at[2], step)});
  sum = node_fma(n, sum, read_at(l, scales, at + 3), read_bias(l, at[3], TJ_F32));
  return define(l, view, node_cast(n, result_of(l)->type, sum),
                &(Tiling){.unroll = {0, tile, tile}});
}
