// matmul, conv2d, conv3d and transpose_conv2d as contractions. Their operands are, in order: the
// input, the weights, a bias (not for matmul), and the two zero points.
#include "lower/lowering.h"

// With fewer input channels than this, testing each tap for padding costs more than a padded copy.
// It is three times as many if one vector holds all the output channels.
enum { FEW_CHANNELS = 16, LONG_LINE = 24 };
enum { MANY_WEIGHTS = 1 << 18 };

static Node zero_point(Lowering *l, int which) {
  return read_scalar(l, l->op->operands.count - 2 + which);
}

// Those of l->op, which may also be a matmul or a transpose_conv2d.
static Convolution operands_of(Lowering *l) {
  View bias = l->op->kind == OP_MATMUL ? (View){0} : operand(l, 2);
  return (Convolution){operand(l, 0),      operand(l, 1), bias,        result_of(l)->shape,
                       &l->op->attributes, .groups = 1,   .density = 1};
}

static Products choose_products(Lowering *l, const Convolution *given) {
  tj_type sum = sum_type(result_of(l)->type);
  const Stage *a = given->input.stage, *b = given->weights.stage;
  if (sum != TJ_I32 || type_info[a->type].bits > 8 || type_info[b->type].bits > 8)
    return (Products){sum, sum, sum, 1};
  bool signed_bytes = !type_info[b->type].is_unsigned && node_is_zero(zero_point(l, 1));
  if (signed_bytes && l->target->dot4 && l->op->kind != OP_TRANSPOSE_CONV2D)
    return (Products){TJ_U8, TJ_I8, sum, 4};
  // Many weights are left as bytes, to halve their memory, and are widened as they are loaded.
  bool narrow = signed_bytes && b->size->range.low >= MANY_WEIGHTS;
  return (Products){TJ_I16, narrow ? TJ_I8 : TJ_I16, sum, 2};
}

// An element of the input as the products want it. Bytes cannot hold x - zero_point, so they are
// only made unsigned, and finish() takes the zero point out.
static Node prepared(Lowering *l, Products p, Node x) {
  Nodes *n = l->nodes;
  if (p.group == 4)
    return node_apply_number(n, NODE_XOR, node_cast(n, TJ_U8, x),
                             type_info[x->type].is_unsigned ? 0 : 128);
  if (is_float(p.a)) return node_cast(n, p.a, x);
  return node_apply(n, NODE_SUB, node_cast(n, p.a, x), node_cast(n, p.a, zero_point(l, 0)));
}

// Before or after a dimension of the input.
static Extent padding(Lowering *l, const Convolution *given, int dimension, int side) {
  bool spatial = dimension > 0 && dimension < given->input.rank - 1;
  return spatial ? given->attributes->pad[2 * (dimension - 1) + side] : number(l, 0);
}

typedef enum Margins {
  WHOLE_GROUPS, // of channels
  PADDED,       // that, and the convolution's padding
  PADDED_LINES, // that padding, and room for a group to run past the end of a line
} Margins;

// The input in memory.
static View prepare_input(Lowering *l, const Convolution *given, Products p, Margins margins) {
  View input = given->input;
  int last = input.rank - 1;
  bool pad = margins != WHOLE_GROUPS;
  Extent shape[TJ_MAX_RANK], at[TJ_MAX_RANK], *own = variables_over(l, 0, input.rank, input.shape);
  for (int i = 0; i < last; i++)
    shape[i] =
        pad ? extent_add(l->extents, input.shape[i],
                         extent_add(l->extents, padding(l, given, i, 0), padding(l, given, i, 1)))
            : input.shape[i];
  shape[last] = extent_affine(
      l->extents, extent_ceil_div(l->extents, input.shape[last], number(l, p.group)), p.group, 0);
  if (margins == PADDED_LINES) {
    shape[last] = input.shape[last];
    shape[last - 1] = extent_affine(l->extents, shape[last - 1], 1, p.group - 1);
  }

  Node load = read_at(l, input, own);
  bool few = typical(input.shape[last]) < FEW_CHANNELS && p.group == 1;
  bool fits = load->offset && (few || is_contiguous(l, load->offset, own[last], 0));
  for (int i = 0; i <= last; i++) fits &= shape[i] == input.shape[i];
  if (fits && prepared(l, p, load) == load) return input;

  View view = few && !fits       ? lined_view(l, shape, input)
              : fits && input.at ? twin_view(l, input)
                                 : new_view(l, input.rank, shape, few ? &input : NULL);
  for (int i = 0; i <= last; i++)
    at[i] = pad ? extent_sub(l->extents, view.at[i], padding(l, given, i, 0)) : view.at[i];
  Node fill = is_float(load->type) ? node_number(l->nodes, load->type, 0)
                                   : node_cast(l->nodes, load->type, zero_point(l, 0));
  view.stage->stored = true;
  return define_in_full(l, view, prepared(l, p, read_or(l, input, at, fill)), NULL);
}

static Node read_weight(Lowering *l, View weights, Products p, const Extent *at) {
  Node w = node_cast(l->nodes, p.b, read_at(l, weights, at));
  if (is_float(p.b)) return w;
  return node_apply(l->nodes, NODE_SUB, w, node_cast(l->nodes, p.b, zero_point(l, 1)));
}

// What the sum starts from, for each column: the bias, less what the zero point adds to fours.
static Node starting_value(Lowering *l, const Contraction *c, Node start) {
  Nodes *n = l->nodes;
  int last = c->result.rank - 1;
  tj_type type = c->products.sum;
  if (c->products.group != 4) return start;

  Node sum = node_reduce(n, NODE_ADD, node_cast(n, type, c->b), c->reduced, c->depth);
  Node zero = prepared(l, c->products, node_cast(n, operand(l, 0).stage->type, zero_point(l, 0)));
  start = node_apply(n, NODE_SUB, start ? start : node_integer(n, type, 0),
                     node_apply(n, NODE_MUL, sum, node_cast(n, type, zero)));
  Extent shape[TJ_MAX_RANK], at[TJ_MAX_RANK];
  for (int i = 0; i <= last; i++) {
    bool used = start->variables & VARIABLE_BIT(i);
    shape[i] = used ? c->result.shape[i] : number(l, 1);
    at[i] = used ? c->result.at[i] : number(l, 0);
  }
  return read_at(l, dense(l, define(l, new_view(l, last + 1, shape, NULL), start, NULL)), at);
}

static View finish(Lowering *l, const Convolution *given, const Contraction *c, Extent channel) {
  Tiling tiling;
  Node bias = given->bias.stage ? read_bias(l, given->bias, given->shape[given->input.rank - 1],
                                            channel, c->products.sum)
                                : NULL;
  Node start = starting_value(l, c, bias), sum = contract(l, c, &tiling);
  if (start && !node_is_zero(start)) sum = node_apply(l->nodes, NODE_ADD, sum, start);
  return define(l, c->result, node_cast(l->nodes, result_of(l)->type, sum),
                tiling.height ? &tiling : NULL);
}

View lower_matmul(Lowering *l) {
  Convolution own = operands_of(l);
  Contraction c = {.first_row = 1, .end_row = 2, .depth = 1, .products = choose_products(l, &own)};
  View input = prepare_input(l, &own, c.products, WHOLE_GROUPS);
  c.result = new_view(l, 3, own.shape, NULL);
  const Extent *at = c.result.at;
  c.reduced = variables_over(l, REDUCED_VARIABLE, 1, own.input.shape + 2);
  c.a = read_at(l, input, (Extent[]){at[0], at[1], c.reduced[0]});
  c.b = read_weight(l, own.weights, c.products, (Extent[]){at[0], c.reduced[0], at[2]});
  if (!(c.b->variables & at[0]->variables)) c.first_row = 0;
  return finish(l, &own, &c, at[2]);
}

View convolve(Lowering *l, const Convolution *given) {
  View fast;
  if (lower_in_pieces(l, given, &fast) || lower_winograd(l, given, &fast)) return fast;

  int last = given->input.rank - 1;
  const Extent *size = given->weights.shape, *pad = given->attributes->pad;
  Contraction c = {.end_row = last, .depth = last, .products = choose_products(l, given)};
  bool narrow = typical(size[0]) <= target_lanes(l->target);
  bool brief = typical(size[last]) < (narrow ? 3 : 1) * FEW_CHANNELS;
  bool padded = brief || c.products.group == 4;
  // Channels that do not fill their groups share them with the next taps of the line.
  bool lined = brief && extent_is_constant(size[last]) && size[last]->value % c.products.group &&
               extent_is(given->attributes->dilation[last - 2], 1) && !extent_is(size[last - 1], 1);
  View input = prepare_input(l, given, c.products,
                             lined    ? PADDED_LINES
                             : padded ? PADDED
                                      : WHOLE_GROUPS);
  Channels channels = group_columns(l, &c, last + 1, given->shape, given->groups, size[last]);
  Extent *reduced = variables_over(l, REDUCED_VARIABLE, last, size + 1);
  Extent at[TJ_MAX_RANK] = {c.result.at[0]};
  Extent tap[TJ_MAX_RANK] = {channels.output};
  for (int i = 1; i <= last; i++) tap[i] = reduced[i - 1];
  if (lined) {
    Extent length = extent_mul(l->extents, size[last - 1], size[last]);
    Extent line = reduced[last - 2] =
        extent_variable(l->extents, REDUCED_VARIABLE + last - 2, length);
    c.depth--;
    tap[last - 1] = extent_div(l->extents, line, size[last]);
    tap[last] = extent_mod(l->extents, line, size[last]);
  }
  c.reduced = reduced;

  Extent inside = number(l, 0);
  for (int i = 1; i < last; i++, pad += 2) {
    at[i] = window_position(l, given->attributes, i - 1, c.result.at[i], tap[i]);
    if (padded)
      at[i] = extent_add(l->extents, at[i], pad[0]);
    else if (!extent_is(pad[0], 0) || !extent_is(pad[1], 0))
      inside = extent_all(l->extents, inside, within(l, at[i], input.shape[i]));
  }
  at[last] = extent_add(l->extents, channels.first_input, tap[last]);
  c.a = node_guard(l->nodes, inside, read_at(l, input, at));
  c.b = read_weight(l, given->weights, c.products, tap);
  // A short sum cannot repay finding each row's place, so a tile then stays within a line.
  if (brief && !extent_is(size[last - 1], 1) && typical(c.result.shape[last - 1]) >= LONG_LINE)
    c.first_row = last - 1;
  View result = finish(l, given, &c, channels.output);
  return given->groups > 1 ? reshaped_view(l, result, last + 1, given->shape) : result;
}

View lower_conv(Lowering *l) {
  Convolution own = operands_of(l);
  return convolve(l, &own);
}

// Output position i * stride + phase takes every stride-th tap, going back through the input from
// near position i. So each phase is a plain convolution: they are computed as
// [N, I, J, phase, phase, OC], and the result is a view of that.
View lower_transpose_conv(Lowering *l) {
  Convolution given = operands_of(l);
  const Extent *size = given.weights.shape, *out = given.shape, *pad = given.attributes->pad;
  // No stride changes what a lone pixel gives, and one as long as the kernel multiplies no padding.
  bool lone = true;
  for (int i = 1; i <= 2; i++)
    lone &= extent_is(given.input.shape[i], 1) && extent_is_constant(size[i]);
  const Extent *stride = lone ? size + 1 : given.attributes->stride;
  View fast;
  if (!lone && lower_transposed_winograd(l, &fast)) return fast;

  Extents *x = l->extents;
  Contraction c = {.end_row = 3, .depth = 3, .products = choose_products(l, &given)};
  View input = prepare_input(l, &given, c.products, WHOLE_GROUPS);

  Extent shape[] = {out[0], NULL, NULL, stride[0], stride[1], out[3]};
  Extent taps[] = {NULL, NULL, size[3]};
  Extent *own = variables_over(l, 0, 4, out);
  Extent place[] = {own[0], NULL, NULL, NULL, NULL, own[3]};
  for (int i = 0; i < 2; i++) {
    shape[1 + i] = extent_ceil_div(x, out[1 + i], stride[i]);
    taps[i] = extent_ceil_div(x, size[1 + i], stride[i]);
    place[1 + i] = extent_div(x, own[1 + i], stride[i]);
    place[3 + i] = extent_mod(x, own[1 + i], stride[i]);
  }
  c.result = new_view(l, 6, shape, NULL);
  c.reduced = variables_over(l, REDUCED_VARIABLE, 3, taps);

  Extent at[] = {c.result.at[0], NULL, NULL, c.reduced[2]};
  Extent tap[] = {c.result.at[5], NULL, NULL, c.reduced[2]};
  Extent *position = NEW_ARRAY(l->arena, Extent, 4), real = number(l, 0), inside = real;
  position[0] = c.result.at[0];
  position[3] = c.result.at[5];
  bool exact = true;
  for (int i = 0; i < 2; i++, pad += 2) {
    Extent phase = extent_sub(x, c.result.at[3 + i], pad[0]);
    Extent nearest = extent_add(x, c.result.at[1 + i], extent_div(x, phase, stride[i]));
    at[1 + i] = extent_sub(x, nearest, c.reduced[i]);
    tap[1 + i] =
        extent_add(x, extent_mod(x, phase, stride[i]), extent_mul(x, c.reduced[i], stride[i]));
    real = extent_all(x, real, within(l, tap[1 + i], size[1 + i]));
    inside = extent_all(x, inside, within(l, at[1 + i], input.shape[1 + i]));
    position[1 + i] =
        extent_add(x, extent_mul(x, c.result.at[1 + i], stride[i]), c.result.at[3 + i]);
    exact &= extent_mul(x, shape[1 + i], stride[i]) == out[1 + i];
  }
  // A tap past the kernel has zeros on both sides, so that an infinite input makes no NaN there.
  c.a = node_guard(l->nodes, extent_all(x, inside, real), read_at(l, input, at));
  c.b = node_guard(l->nodes, real, read_weight(l, given.weights, c.products, tap));
  View phases = finish(l, &given, &c, tap[0]), view = mapped_view(l, phases, 4, out, place);
  if (exact && phases.at && view.stage == phases.stage) view.at = position;
  return view;
}
