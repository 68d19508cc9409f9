// Convolution by Winograd's algorithm, as three ordinary stages: transform each tile of the input,
// multiply by the transformed weights at each point of the tile, and transform back. The
// specification allows this unless local_bound is set.
//
// Under a dilation, a tile's outputs are as far apart as the taps. conv3d's depth is not
// transformed, but is summed over with the channels.
//
// Bytes take small tiles, and are exact: each axis halves the weights at most, so four times the
// result is computed, from words.
#include <math.h>
#include <string.h>

#include "lower/ops/transform.h"

enum {
  MAX_TILE = 4,
  MAX_TAPS = 1024,
  MAX_DILATION = 1024,
  MIN_STEPS = 8,
  MIN_OUTPUTS = 8,
  MAX_RANK = 5
};
enum { MIN_CORNER_TERMS = 32, MIN_TERMS = 16 };

// The transforms' gain would overflow what the plain algorithm can hold, so the input and the
// weights are each scaled down by this, and the result is scaled back.
#define HEADROOM 32.0
// A channel whose weights are all below the first would underflow, and is scaled up by the second.
#define TINY_WEIGHT 0x1p-80
#define TINY_BOOST 0x1p48

// Weights also take memory, so a larger tile must gain this much of their streaming. It does not
// count against the plain algorithm, which a quicker memory than the model's leaves far behind.
#define KEEPING 0.25

enum { WHOLE_SHIFT = 2, MAX_WHOLE_DEPTH = (INT32_MAX >> WHOLE_SHIFT) / (255 * 255) };
// Transformed words take several times the bytes' memory, which is why the model was quantised.
enum { MAX_WHOLE_WEIGHTS = 1 << 20 };

static bool is_whole(Lowering *l) { return result_of(l)->type == TJ_I32; }

// `axis` is 0 for the height and 1 for the width.
static Axis axis_of(Lowering *l, const Convolution *c, int axis, int tile) {
  const Attributes *a = c->attributes;
  Axis x = {c->input.rank - 3 + axis, .tile = tile};
  x.taps = (int)c->weights.shape[x.dimension]->value;
  x.stride = (int)MIN(a->stride[x.dimension - 1]->value, MAX_TAPS); // any longer one acts alike
  x.dilation = (int)a->dilation[x.dimension - 1]->value;
  x.side = x.stride * (tile - 1) + x.taps;
  x.tiles = count_spaced(l, c->shape[x.dimension], tile, x.dilation);
  return x;
}

// Rough cycles for one image. Weights stream from memory on every run, which is what makes larger
// tiles lose on small images. Tiles of 1 by 1 stand for the plain algorithm.
static double cost(Lowering *l, const Convolution *c, const Axis *axes, double keeping) {
  const Extent *out = c->shape, *size = c->weights.shape;
  int last = c->input.rank - 1;
  double lanes = target_lanes(l->target), points = axes[0].side * axes[1].side;
  double tiles =
      typical(axes[0].tiles) * typical(axes[1].tiles) * (double)MAX(out[0]->range.low, 1);
  double weights = points * typical(size[last]) * typical(size[0]);
  if (l->op->kind == OP_CONV3D) {
    tiles *= typical(out[1]);
    weights *= typical(size[1]);
  }
  double multiplying = tiles * weights / ((is_whole(l) ? 3 : 2) * lanes);
  double streaming = weights * (is_whole(l) ? 2 : 4) / 5;
  bool plain = axes[0].tile * axes[1].tile == 1;
  if (!plain && is_whole(l) && weights > MAX_WHOLE_WEIGHTS) return INFINITY;
  double transforming =
      plain ? 0 : tiles * points * (c->groups * typical(size[last]) + typical(size[0])) / lanes * 4;
  double both = fmax(multiplying, streaming) + 0.2 * fmin(multiplying, streaming);
  return both * (plain ? c->density : 1) + transforming + keeping * streaming;
}

// Only where products come in pairs: fours of bytes are quicker than this can be.
static bool suits_words(Lowering *l, const Convolution *c) {
  View weights = c->weights;
  Extent depth = extent_product(l->extents, weights.shape + 1, weights.rank - 1);
  return !l->target->dot4 && l->op->kind != OP_TRANSPOSE_CONV2D &&
         type_info[c->input.stage->type].bits <= 8 && type_info[weights.stage->type].bits <= 8 &&
         node_is_constant(l->nodes, read_scalar(l, 4)) && extent_is_constant(depth) &&
         depth->value <= MAX_WHOLE_DEPTH && weights.shape[weights.rank - 1]->value % 2 == 0;
}

// The fewest products in an output's sum that are not padding, for one step of conv3d's depth.
// That is at a corner of a large image or, with `any_image`, in the least that the types allow.
static int64_t fewest_terms(const Convolution *c, bool any_image) {
  int last = c->weights.rank - 1;
  int64_t terms = MIN(c->weights.shape[last]->range.low, INT32_MAX);
  for (int i = last - 2; i < last; i++) {
    const Extent *pad = c->attributes->pad + 2 * (ptrdiff_t)(i - 1);
    int64_t taps = c->weights.shape[i]->value, dilation = c->attributes->dilation[i - 1]->value;
    int64_t before = ceil_div(MIN(pad[0]->range.high, INT32_MAX), dilation);
    int64_t after = ceil_div(MIN(pad[1]->range.high, INT32_MAX), dilation);
    int64_t image = any_image ? MAX(c->input.shape[i]->range.low / dilation, 1) : taps;
    terms *= MAX(MIN(taps - MAX(before, after), MAX(image, taps - before - after)), 0);
  }
  return terms;
}

// The error follows all the weights, but its bound only those that meet no padding. With fewer
// terms than these, the corners fail the specification's data sets.
static bool suits_floats(Lowering *l, const Convolution *c) {
  return !c->attributes->local_bound && working_type(result_of(l)->type) == TJ_F32 &&
         fewest_terms(c, false) >= MIN_CORNER_TERMS && fewest_terms(c, true) >= MIN_TERMS;
}

bool allows_winograd(Lowering *l, const Convolution *c) {
  const Attributes *a = c->attributes;
  View weights = c->weights;
  for (int i = weights.rank - 3; i < weights.rank - 1; i++) {
    Extent taps = weights.shape[i], stride = a->stride[i - 1], dilation = a->dilation[i - 1];
    if (!extent_is_constant(taps) || !extent_is_constant(stride) || !extent_is_constant(dilation) ||
        taps->value > MAX_TAPS || dilation->value > (stride->value == 1 ? MAX_DILATION : 1))
      return false;
  }
  return weights.stage->kind == STAGE_CONSTANT &&
         weights.shape[0]->range.low >= c->groups * MIN_OUTPUTS &&
         (is_whole(l) ? suits_words(l, c) : suits_floats(l, c));
}

static bool fits(Lowering *l, Axis x) {
  int64_t phase = x.tile - 1 + ceil_div(x.taps, x.stride);
  return x.side <= MAX_SIDE && (!is_whole(l) || phase <= MAX_WHOLE_SIDE);
}

// Returns whether any tile beats the plain algorithm. An axis whose windows do not overlap has
// nothing to share, and keeps a tile of 1.
static bool choose_tiles(Lowering *l, const Convolution *c, Axis *best) {
  for (int i = 0; i < 2; i++) best[i] = axis_of(l, c, i, 1);
  if (c->weights.shape[c->weights.rank - 1]->range.low < (is_whole(l) ? 2 : 1) * MIN_STEPS)
    return false;
  for (int tile = 2; tile <= MAX_TILE; tile++) {
    Axis axes[2];
    for (int i = 0; i < 2; i++)
      axes[i] = axis_of(l, c, i, best[i].taps > best[i].stride ? tile : 1);
    double keeping = best[0].tile * best[1].tile > 1 ? KEEPING : 0;
    if (fits(l, axes[0]) && fits(l, axes[1]) &&
        cost(l, c, axes, keeping) < cost(l, c, best, keeping))
      memcpy(best, axes, sizeof axes);
  }
  return best[0].tile * best[1].tile > 1;
}

double winograd_cycles(Lowering *l, const Convolution *c) {
  Axis axes[2];
  choose_tiles(l, c, axes);
  return cost(l, c, axes, 0);
}

// The shape of a tensor's transform: [..., tile, tile, point, point, channel].
static Extent *points_of(Lowering *l, const Axis *axes, const Extent *plain) {
  int height = axes[0].dimension;
  Extent *shape = NEW_ARRAY(l->arena, Extent, height + 5);
  for (int i = 0; i < height; i++) shape[i] = plain[i];
  for (int i = 0; i < 2; i++) {
    shape[height + i] = axes[i].tiles;
    shape[height + 2 + i] = number(l, axes[i].side);
  }
  shape[height + 4] = plain[height + 2];
  return shape;
}

static View transform_input(Lowering *l, const Convolution *c, const Axis *axes) {
  View input = channels_last(l, is_whole(l) ? centred_view(l, c->input, read_scalar(l, 3), TJ_I16)
                                            : centred_view(l, c->input, NULL, TJ_F32));
  View view = new_view(l, input.rank + 2, points_of(l, axes, input.shape), NULL);
  int point = axes[0].dimension + 2;
  Extent at[MAX_RANK] = {view.at[0], view.at[1]};
  at[input.rank - 1] = view.at[view.rank - 1];
  Node patch[MAX_SIDE][MAX_SIDE];
  for (int i = 0; i < axes[0].side * axes[1].side; i++) {
    int place[] = {i / axes[1].side, i % axes[1].side};
    Extent inside = number(l, 0);
    for (int axis = 0; axis < 2; axis++) {
      int d = axes[axis].dimension;
      Extent first = first_spaced(l, view.at[d], axes[axis].tile, axes[axis].dilation);
      at[d] = window_position(l, c->attributes, d - 1, first, number(l, place[axis]));
      inside = extent_all(l->extents, inside, within(l, at[d], input.shape[d]));
    }
    Node x = node_guard(l->nodes, inside, read_at(l, input, at));
    patch[place[0]][place[1]] =
        is_whole(l) ? x : node_apply_number(l->nodes, NODE_MUL, x, 1 / HEADROOM);
  }
  Tiling tiling = {0};
  for (int i = 0; i < 2; i++) tiling.unroll[point + i] = axes[i].side;
  return define_in_full(l, view, transformed(l, axes, OF_INPUTS, patch, view.at + point), &tiling);
}

// For each output channel, what scales its result back.
static View channel_scales(Lowering *l, const Convolution *c) {
  Nodes *n = l->nodes;
  View weights = c->weights, scales = new_view(l, 1, weights.shape, NULL);
  Extent at[MAX_RANK] = {scales.at[0]};
  for (int i = 1; i < weights.rank; i++)
    at[i] = extent_variable(l->extents, REDUCED_VARIABLE + i - 1, weights.shape[i]);
  Node w = node_apply(n, NODE_ABS, node_cast(n, TJ_F32, read_at(l, weights, at)), NULL);
  Node largest = node_reduce(n, NODE_MAX, w, at + 1, weights.rank - 1);
  Node scale = node_select(n, node_apply_number(n, NODE_GE, largest, TINY_WEIGHT),
                           node_number(n, TJ_F32, HEADROOM * HEADROOM),
                           node_number(n, TJ_F32, HEADROOM * HEADROOM / TINY_BOOST));
  return define(l, scales, scale, NULL);
}

static Node scaled_weight(Lowering *l, const Convolution *c, View scales, const Extent *tap) {
  Nodes *n = l->nodes;
  Node w = node_cast(n, TJ_F32, read_at(l, c->weights, tap));
  if (is_whole(l))
    return node_apply_number(n, NODE_MUL,
                             node_apply(n, NODE_SUB, w, node_cast(n, TJ_F32, read_scalar(l, 4))),
                             1 << WHOLE_SHIFT);
  return node_apply(
      n, NODE_MUL, w,
      node_apply(n, NODE_DIV, node_number(n, TJ_F32, HEADROOM), read_at(l, scales, tap)));
}

static View multiply(Lowering *l, const Convolution *c, const Axis *axes, View input, View scales) {
  Nodes *n = l->nodes;
  View weights = c->weights;
  int height = axes[0].dimension, last = input.rank - 1, depth = l->op->kind == OP_CONV3D ? 2 : 1;
  Contraction m = {.end_row = height + 2,
                   .depth = depth,
                   .products = {TJ_F32, TJ_F32, TJ_F32, 1},
                   .end_unrolled = last};
  Extent *shape = points_of(l, axes, c->shape), taken = weights.shape[weights.rank - 1];
  Channels channels = group_columns(l, &m, input.rank, shape, c->groups, taken);
  if (is_whole(l)) m.products = (Products){TJ_I16, TJ_I16, TJ_I32, 2};
  Extent summed[] = {weights.shape[1], NULL}, at[MAX_RANK + 2], inside = number(l, 0);
  summed[m.depth - 1] = taken;
  m.reduced = variables_over(l, REDUCED_VARIABLE, m.depth, summed);
  for (int i = 0; i < last; i++) at[i] = m.result.at[i];
  at[last] = extent_add(l->extents, channels.first_input, m.reduced[m.depth - 1]);
  if (l->op->kind == OP_CONV3D) {
    at[1] = window_position(l, c->attributes, 0, at[1], m.reduced[0]);
    inside = within(l, at[1], input.shape[1]);
  }
  m.a = node_guard(n, inside, read_at(l, input, at));

  Extent tap[MAX_RANK] = {channels.output, m.reduced[0]};
  tap[weights.rank - 1] = m.reduced[m.depth - 1];
  Node patch[MAX_SIDE][MAX_SIDE];
  for (int y = 0; y < axes[0].taps; y++)
    for (int x = 0; x < axes[1].taps; x++) {
      tap[height] = number(l, y);
      tap[height + 1] = number(l, x);
      patch[y][x] = scaled_weight(l, c, scales, tap);
    }
  m.b = transformed(l, axes, OF_WEIGHTS, patch, m.result.at + height + 2);
  if (is_whole(l)) m.b = node_cast(n, TJ_I16, node_exact_cast(n, TJ_I32, m.b));
  Tiling tiling;
  Node sum = contract(l, &m, &tiling);
  View products = define_in_full(l, m.result, sum, tiling.height ? &tiling : NULL);
  return reshaped_view(l, products, input.rank, shape);
}

static View transform_output(Lowering *l, const Convolution *c, const Axis *axes, View products,
                             View scales) {
  Extents *x = l->extents;
  View view = new_view(l, c->input.rank, c->shape, NULL);
  Extent channel = view.at[view.rank - 1], at[MAX_RANK + 2] = {view.at[0], view.at[1]}, in_tile[2];
  at[products.rank - 1] = channel;
  Tiling tiling = {0};
  for (int i = 0; i < 2; i++) {
    int d = axes[i].dimension;
    Extent dilation = number(l, axes[i].dilation), tile = number(l, axes[i].tile);
    Extent step = extent_div(x, view.at[d], dilation); // these undo first_spaced
    at[d] = extent_add(x, extent_mul(x, extent_div(x, step, tile), dilation),
                       extent_mod(x, view.at[d], dilation));
    in_tile[i] = extent_mod(x, step, tile);
    tiling.unroll[d] = axes[i].tile;
    tiling.gap[d] = axes[i].dilation - 1;
  }
  Node patch[MAX_SIDE][MAX_SIDE];
  for (int i = 0; i < axes[0].side; i++)
    for (int j = 0; j < axes[1].side; j++) {
      at[products.rank - 3] = number(l, i);
      at[products.rank - 2] = number(l, j);
      patch[i][j] = read_at(l, products, at);
    }
  Nodes *n = l->nodes;
  Node sum = transformed(l, axes, OF_PRODUCTS, patch, in_tile);
  Node bias = read_bias(l, c->bias, view.shape[view.rank - 1], channel, sum->type);
  sum = is_whole(l)
            ? node_apply(n, NODE_ADD, node_apply_number(n, NODE_SHR, sum, WHOLE_SHIFT), bias)
            : node_fma(n, sum, read_at(l, scales, &channel), bias);
  return define(l, view, node_cast(n, result_of(l)->type, sum), &tiling);
}

bool lower_winograd(Lowering *l, const Convolution *c, View *result) {
  Axis axes[2];
  if (!allows_winograd(l, c) || !choose_tiles(l, c, axes)) return false;
  View input = transform_input(l, c, axes), scales = is_whole(l) ? (View){0} : channel_scales(l, c);
  *result = transform_output(l, c, axes, multiply(l, c, axes, input, scales), scales);
  return true;
}
