// Pooling and depthwise convolution: a reduction over a window, for each channel by itself. A small
// window is written out, with a few neighbouring outputs that then share their loads.
#include "lower/lowering.h"

enum {
  MAX_UNROLLED_TAPS = 128,
  MAX_MASKED_TAPS = 9,
  MAX_UNROLLED_TERMS = 200, // in one line of more than two outputs
  LARGE_WINDOW = 16,        // taps
  MANY_LINES = 8,
  // 255 * 255 * this is under 2^24, so f32 sums 8-bit products exactly.
  MAX_EXACT_TAPS = 256,
};

Extent window_position(Lowering *l, const Attributes *a, int axis, Extent at, Extent tap) {
  Extents *x = l->extents;
  if (a->dilation[axis]) tap = extent_mul(x, tap, a->dilation[axis]);
  Extent start = extent_sub(x, extent_mul(x, at, a->stride[axis]), a->pad[2 * (ptrdiff_t)axis]);
  return extent_add(x, start, tap);
}

View channels_last(Lowering *l, View view) {
  Extent *at = variables_over(l, 0, view.rank, view.shape);
  Node load = read_at(l, view, at);
  if (!load->offset || is_contiguous(l, load->offset, at[view.rank - 1], target_lanes(l->target)))
    return view;
  return copied(l, view);
}

Node read_bias(Lowering *l, View bias, Extent channels, Extent channel, tj_type type) {
  return node_cast(l->nodes, type, read_broadcast(l, bias, 1, &channels, &channel));
}

typedef struct Window {
  View result;
  const Extent *size;
  Extent *taps, position[2], inside;
  int64_t tap_count; // 0 if the window is not to be written out
  Tiling tiling;
} Window;

static int outputs_to_share(Lowering *l, const Window *w) {
  Extent width = w->result.shape[2];
  if (typical(l->op->attributes.stride[1]) >= typical(w->size[1])) return 1;
  int most = (int)MIN(7, MAX(2, MAX_UNROLLED_TERMS / w->tap_count)), usual = MIN(most, 4);
  if (!extent_is_constant(width)) return usual;
  for (int count = usual; count <= most; count++)
    if (width->value % count == 0) return count;
  return (int)MIN(usual, width->value);
}

// Whether two lines of outputs are written out together. A small window waits for the cache to
// bring its lines, so it gains too if they overlap closely and there are registers for both.
static bool lines_share(Lowering *l, const Window *w) {
  Extent stride = l->op->attributes.stride[0], dilation = l->op->attributes.dilation[0];
  return w->tap_count >= LARGE_WINDOW ||
         (extent_is(stride, 1) && (!dilation || extent_is(dilation, 1)) && w->size[0]->value > 2 &&
          l->target->registers >= 32 && typical(w->result.shape[1]) >= MANY_LINES);
}

static Window window_over(Lowering *l, View input, const Extent *size) {
  Window w = {.result = new_view(l, 4, result_of(l)->shape, NULL), .size = size};
  w.taps = variables_over(l, REDUCED_VARIABLE, 2, size);
  w.inside = number(l, 0);
  for (int i = 0; i < 2; i++) {
    w.position[i] = window_position(l, &l->op->attributes, i, w.result.at[1 + i], w.taps[i]);
    const Extent *pad = l->op->attributes.pad + 2 * (ptrdiff_t)i;
    if (!extent_is(pad[0], 0) || !extent_is(pad[1], 0))
      w.inside = extent_all(l->extents, w.inside, within(l, w.position[i], input.shape[1 + i]));
  }
  Extent count = extent_product(l->extents, size, 2);
  // Under a mask that is not known yet, LLVM may load narrow elements one by one, with branches.
  bool masked = input.shape[3]->symbolic && type_info[input.stage->type].size < 4;
  if (extent_is_constant(count) && count->value <= (masked ? MAX_MASKED_TAPS : MAX_UNROLLED_TAPS)) {
    w.tap_count = count->value;
    w.tiling.unroll[2] = outputs_to_share(l, &w);
    w.tiling.unroll[1] = w.tiling.unroll[2] > 1 && lines_share(l, &w) ? 2 : 1;
  }
  return w;
}

// An input that only pads another with zeros is not worth storing: the taps can test for that.
static Node read_tap(Lowering *l, const Window *w, View input, const Extent *at) {
  Node load = read_at(l, input, at);
  const Definition *d = load->kind == NODE_LOAD ? load->stage->definition : NULL;
  if (!d || d->epoch != l->epoch || load->stage->stored || load->stage->rewritten) return load;
  bool pads = d->body->kind == NODE_LOAD && !d->body->args[0] && !extent_is(d->body->index, 0);
  if (!pads) return load;
  // Each tap must still be a plain vector of channels, or the copy is quicker.
  Node source = body_at(l, d, load->extents);
  Extent channel = w->result.at[3];
  return source->kind == NODE_LOAD && !(source->index->variables & channel->variables) &&
                 is_contiguous(l, source->offset, channel, target_lanes(l->target))
             ? source
             : load;
}

static Node read_padded(Lowering *l, const Window *w, View input, Extent channel) {
  Extent at[] = {w->result.at[0], w->position[0], w->position[1], channel};
  return node_guard(l->nodes, w->inside, read_tap(l, w, input, at));
}

// Combines `term` over the taps, and `first` if there is one.
static Node over_taps(Lowering *l, const Window *w, NodeKind combine, Node term, Node first) {
  Nodes *n = l->nodes;
  if (!w->tap_count) {
    Node total = node_reduce(n, combine, term, w->taps, 2);
    return first ? node_apply(n, combine, total, first) : total;
  }
  Node total = first;
  for (int64_t i = 0; i < w->tap_count; i++) {
    Extent values[MAX_VARIABLES] = {0};
    values[REDUCED_VARIABLE] = number(l, i / w->size[1]->value);
    values[REDUCED_VARIABLE + 1] = number(l, i % w->size[1]->value);
    Node x = node_rewrite(n, term, values, NULL, NULL);
    if (total && x->kind == NODE_MUL)
      total = node_fma(n, x->args[0], x->args[1], total);
    else
      total = total ? node_apply(n, combine, total, x) : x;
  }
  return total;
}

static View define_result(Lowering *l, const Window *w, Node value) {
  return define(l, w->result, node_cast(l->nodes, result_of(l)->type, value), &w->tiling);
}

View lower_max_pool(Lowering *l) {
  View input = channels_last(l, operand(l, 0));
  Window w = window_over(l, input, l->op->attributes.kernel);
  // Every window holds an element, so padding may repeat the nearest one.
  Extent at[] = {w.result.at[0], w.position[0], w.position[1], w.result.at[3]};
  for (int i = 1; i <= 2 && !extent_is(w.inside, 0); i++)
    at[i] = extent_min(l->extents, extent_max(l->extents, at[i], number(l, 0)),
                       extent_affine(l->extents, input.shape[i], 1, -1));
  Node x = node_cast(l->nodes, working_type(input.stage->type), read_tap(l, &w, input, at));
  return define_result(l, &w, over_taps(l, &w, extremum(l, NODE_MAX, x->type), x, NULL));
}

// How many taps of the window are not padding.
static Node count_inside(Lowering *l, const Window *w, View input) {
  Extents *x = l->extents;
  Node count = node_integer(l->nodes, TJ_I64, 1);
  for (int i = 0; i < 2; i++) {
    Extent start = window_position(l, &l->op->attributes, i, w->result.at[1 + i], number(l, 0));
    Extent end = extent_min(x, extent_add(x, start, w->size[i]), input.shape[1 + i]);
    Extent length = extent_is(w->inside, 0)
                        ? w->size[i]
                        : extent_sub(x, end, extent_max(x, start, number(l, 0)));
    // Outputs past the edge, computed beside real ones, must not divide by zero.
    count = node_apply(l->nodes, NODE_MUL, count,
                       node_index(l->nodes, extent_max(x, length, number(l, 1))));
  }
  return count;
}

View lower_avg_pool(Lowering *l) {
  Nodes *n = l->nodes;
  View input = channels_last(l, operand(l, 0));
  Window w = window_over(l, input, l->op->attributes.kernel);
  tj_type type = sum_type(input.stage->type);
  Node sum = over_taps(l, &w, NODE_ADD,
                       node_cast(n, type, read_padded(l, &w, input, w.result.at[3])), NULL);
  Node count = count_inside(l, &w, input);
  if (is_float(type))
    return define_result(l, &w, node_apply(n, NODE_DIV, sum, node_cast(n, type, count)));

  sum = node_apply(
      n, NODE_SUB, sum,
      node_apply(n, NODE_MUL, node_cast(n, type, count), node_cast(n, type, read_scalar(l, 1))));
  // The specification's reciprocal_scale.
  Node zeros = node_apply(n, NODE_CLZ, node_apply_number(n, NODE_SUB, count, 1), NULL);
  Node bits = node_apply(n, NODE_SUB, node_integer(n, TJ_I64, 64), zeros);
  Node numerator = node_apply(n, NODE_SHL, node_integer(n, TJ_I64, (1 << 30) + 1), bits);
  Node multiplier = node_cast(n, TJ_I32, node_apply(n, NODE_DIV, numerator, count));
  Node mean = apply_scale(l, sum, multiplier, node_apply_number(n, NODE_ADD, bits, 30), ROUND_ONCE);
  mean = node_apply(n, NODE_ADD, mean, node_cast(n, TJ_I32, read_scalar(l, 2)));
  return define_result(l, &w, saturate(l, result_of(l)->type, mean));
}

View lower_depthwise(Lowering *l) {
  Nodes *n = l->nodes;
  View input = operand(l, 0), weights = operand(l, 1);
  const Extent *size = weights.shape;
  tj_type sum = sum_type(result_of(l)->type), type = sum;
  bool bytes = type_info[input.stage->type].bits <= 8 && type_info[weights.stage->type].bits <= 8;
  if (sum == TJ_I32 && bytes && extent_product(l->extents, size, 2)->range.high <= MAX_EXACT_TAPS)
    type = TJ_F32; // multiplies and adds in one instruction, where i32 takes three

  input = channels_last(l, centred_view(l, input, read_scalar(l, 3), type));
  weights = centred_view(l, weights, read_scalar(l, 4), type);
  weights = channels_last(
      l, reshaped_view(l, weights, 3, (Extent[]){size[0], size[1], result_of(l)->shape[3]}));
  Window w = window_over(l, input, size);
  Extent channel = w.result.at[3];
  Node x = read_padded(l, &w, input, extent_div(l->extents, channel, size[3]));
  Node term =
      node_apply(n, NODE_MUL, x, read_at(l, weights, (Extent[]){w.taps[0], w.taps[1], channel}));
  Node bias = read_bias(l, operand(l, 2), result_of(l)->shape[3], channel, sum);
  if (type == sum) return define_result(l, &w, over_taps(l, &w, NODE_ADD, term, bias));
  Node total = node_exact_cast(n, sum, over_taps(l, &w, NODE_ADD, term, NULL));
  return define_result(l, &w, node_apply(n, NODE_ADD, total, bias));
}
