// Shape rules of the operators on images: convolutions, pools, resize and the Fourier transforms.
// The notation has given each result its batch and channels, so only the spatial axes remain.
#include "frontend/shape/shape.h"

// Of spatial axis `index`, out of `count`.
static const char *axis_name(int index, int count) {
  static const char *const names[] = {"depth", "height", "width"};
  return names[3 - count + index];
}

static void load_window(Shaper *s, int axes) {
  const Window *window = &s->node->window;
  Attributes *a = &s->op->attributes;
  for (int i = 0; i < axes; i++) {
    if (i < 2) a->kernel[i] = number(s, window->kernel[i]);
    a->stride[i] = number(s, window->stride[i]);
    a->dilation[i] = number(s, window->dilation[i]);
  }
  for (int i = 0; i < 2 * axes; i++) a->pad[i] = number(s, window->pad[i]);
}

static void require_at_least(Shaper *s, Extent e, int64_t least, const char *name) {
  require(s, AT_MOST, number(s, least), e, "%s is $2, but must be at least $1", name);
}

static void require_at_most(Shaper *s, Extent e, Extent most, const char *name) {
  require(s, AT_MOST, e, most, "%s is $1, but must be at most $2", name);
}

// Sets an extent of the result to the number of places, `stride` apart, from 0 up to `span`.
static void set_places(Shaper *s, int index, Extent span, Extent stride, const char *stride_name) {
  const char *name = axis_name(index, result(s, 0)->rank - 2);
  Extent places = extent_affine(s->pool, extent_div(s->pool, span, stride), 1, 1);
  require(s, AT_MOST, number(s, 1), places, "the padded input's %s is too small for one window",
          name);
  bool is_stated = type_extent(declared_type(s, 0), 1 + index) != TJ_DYNAMIC;
  if (!is_stated || s->module->strict) {
    require(s, MULTIPLE_OF, span, stride,
            "%s of $2 leaves a remainder in the %s, where the window travels $1", stride_name,
            name);
  } else {
    Extent remainder = extent_mod(s->pool, span, stride);
    if (remainder->range.low > 0) tolerate(s, STRIDE_REMAINDER, "a stride leaves a remainder");
  }
  result(s, 0)->shape[1 + index] = places;
}

// Slides a window that covers `reach` elements along one spatial axis.
static void slide(Shaper *s, int index, Extent reach) {
  const Attributes *a = &s->op->attributes;
  require_at_least(s, a->stride[index], 1, "stride");
  Extent padded = operand(s, 0)->shape[1 + index];
  for (int i = 2 * index; i < 2 * index + 2; i++) {
    require_at_least(s, a->pad[i], 0, "pad");
    padded = extent_add(s->pool, padded, a->pad[i]);
  }
  set_places(s, index, extent_sub(s->pool, padded, reach), a->stride[index], "a stride");
}

static void require_bias(Shaper *s) {
  const Value *output = result(s, 0);
  require(s, BROADCASTS_TO, operand(s, 2)->shape[0], output->shape[output->rank - 1],
          "the bias holds $1, but there are $2 output channels");
}

void rule_convolution(Shaper *s) {
  const Value *input = operand(s, 0), *weight = operand(s, 1);
  bool is_depthwise = s->op->kind == OP_DEPTHWISE_CONV2D;
  load_window(s, input->rank - 2);
  for (int i = 0; i < input->rank - 2; i++) {
    Extent dilation = s->op->attributes.dilation[i];
    Extent taps = weight->shape[i + !is_depthwise];
    require_at_least(s, dilation, 1, "dilation");
    Extent gaps = extent_mul(s->pool, extent_affine(s->pool, taps, 1, -1), dilation);
    slide(s, i, extent_affine(s->pool, gaps, 1, 1));
  }
  if (is_depthwise)
    result(s, 0)->shape[3] =
        extent_mul(s->pool, simpler(input->shape[3], weight->shape[2]), weight->shape[3]);
  require_bias(s);
}

void rule_transpose_conv2d(Shaper *s) {
  const Attributes *a = &s->op->attributes;
  load_window(s, 2);
  for (int i = 0; i < 2; i++) {
    Extent kernel = operand(s, 1)->shape[1 + i];
    Extent steps = extent_affine(s->pool, operand(s, 0)->shape[1 + i], 1, -1);
    require_at_least(s, a->stride[i], 1, "stride");
    Extent extent = extent_add(s->pool, extent_mul(s->pool, steps, a->stride[i]), kernel);
    for (int j = 2 * i; j < 2 * i + 2; j++) {
      require(s, AT_MOST, extent_affine(s->pool, kernel, -1, 1), a->pad[j],
              "out_pad is $2, but must be at least $1 for this kernel");
      extent = extent_add(s->pool, extent, a->pad[j]);
    }
    result(s, 0)->shape[1 + i] = extent;
  }
  require_bias(s);
}

static void slide_pool(Shaper *s) {
  const Attributes *a = &s->op->attributes;
  for (int i = 0; i < 2; i++) {
    require_at_least(s, a->kernel[i], 1, "kernel");
    for (int j = 2 * i; j < 2 * i + 2; j++)
      require(s, AT_MOST, a->pad[j], extent_affine(s->pool, a->kernel[i], 1, -1),
              "pad is $1, but must be at most $2 for this kernel");
    slide(s, i, a->kernel[i]);
  }
}

void rule_pool(Shaper *s) {
  load_window(s, 2);
  slide_pool(s);
}

void rule_adaptive_pool(Shaper *s) {
  Op *op = s->op;
  Attributes *a = &op->attributes;
  int first = op->operands.count - 3;
  Extent *fields[] = {a->kernel, a->stride, a->pad};
  load_window(s, 2);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < shape_length(operand(s, first + i)); j++)
      fields[i][j] = operand(s, first + i)->elements[j];
  for (int i = 0; i < 2; i++) {
    require_at_most(s, a->kernel[i], number(s, INT32_MAX), "kernel");
    require_at_most(s, a->stride[i], number(s, INT32_MAX), "stride");
  }
  slide_pool(s);
  op->kind = op->kind == OP_AVG_POOL2D_ADAPTIVE ? OP_AVG_POOL2D : OP_MAX_POOL2D;
  op->operands.count = first;
}

// Requires low * unit <= e < high * unit.
static void require_between(Shaper *s, Extent e, Extent unit, int low, int high, const char *name) {
  require(s, AT_MOST, extent_affine(s->pool, unit, low, 0), e,
          "%s is $2, but must be at least $1 at this scale", name);
  require(s, AT_MOST, e, extent_affine(s->pool, unit, high, -1),
          "%s is $1, but must be at most $2 at this scale", name);
}

void rule_resize(Shaper *s) {
  Extent largest = number(s, 16383);
  for (int i = 0; i < 2; i++) {
    const Extent *scale = &operand(s, 1)->elements[(ptrdiff_t)2 * i];
    Extent numerator = scale[0];
    Extent denominator = scale[1];
    Extent in = operand(s, 0)->shape[1 + i];
    Extent offset = operand(s, 2)->elements[i], border = operand(s, 3)->elements[i];
    require_at_most(s, in, largest, "an extent of the input");
    require_at_least(s, numerator, 1, "a numerator of scale");
    require_at_most(s, numerator, number(s, 2048), "a numerator of scale");
    require_at_least(s, denominator, 1, "a denominator of scale");
    require_at_most(s, denominator, extent_affine(s->pool, numerator, 16, -1),
                    "a denominator of scale");
    require_between(s, offset, numerator, -1, 16, "offset");
    require_between(s, border, numerator, -16, 1, "border");
    Extent span = extent_mul(s->pool, extent_affine(s->pool, in, 1, -1), numerator);
    span = extent_add(s->pool, span, extent_sub(s->pool, border, offset));
    set_places(s, i, span, denominator, "scale's denominator");
    require_at_most(s, result(s, 0)->shape[1 + i], largest, "an extent of the result");
  }
}

void rule_fft(Shaper *s) {
  const Extent *shape = operand(s, 0)->shape;
  for (int i = 0; i < 2; i++)
    require(s, POWER_OF_TWO, shape[1 + i], shape[1 + i], "the %s is $1, which is no power of two",
            axis_name(i, 2));
  if (s->op->kind == OP_RFFT2D)
    result(s, 0)->shape[2] = result(s, 1)->shape[2] =
        extent_affine(s->pool, extent_div(s->pool, shape[2], number(s, 2)), 1, 1);
}
