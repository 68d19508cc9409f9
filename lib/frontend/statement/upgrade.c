// Rewrites a statement of any era into its TOSA 1.0 form. Files mix eras, so nothing here asks for
// a version: each function looks at the operands and attributes that it finds. What is still wrong
// afterwards is left for build_node to refuse.
#include <math.h>
#include <string.h>

#include "frontend/statement/build.h"

static void older(Builder *b, const Statement *s) {
  depart(b, s, OLDER_SPELLING, "this is not its TOSA 1.0 form");
}

static TensorType operand_type(const Statement *s, int index) {
  return s->operands.items[index]->type;
}

static TensorType result_type(const Statement *s) {
  return s->types.count ? s->types.items[0] : unranked(operand_type(s, 0).element);
}

// ---- Attributes

static void rename_attribute(Statement *s, const char *old_name, const char *name) {
  Attribute *a = attribute_find(s->attributes, old_name);
  if (a && !attribute_find(s->attributes, name)) a->name = name;
}

static void supply(Builder *b, Statement *s, Attribute attribute) {
  if (attribute_find(s->attributes, attribute.name)) return;
  older(b, s);
  PUSH(b->arena, s->attributes, attribute);
}

static Attribute *take_required(Builder *b, Statement *s, const char *name) {
  attribute_require(b, s, name);
  return attribute_take(s, name);
}

static Integers take_integers(Builder *b, Statement *s, const char *name, int count) {
  Integers list = attribute_integers(b, s, take_required(b, s, name));
  if (list.count != count) refuse(b, s, "%s must hold %d integers", name, count);
  return list;
}

static Attribute constant_as_attribute(Builder *b, const Statement *s, const char *name,
                                       const Definition *operand) {
  if (!operand->constant) refuse(b, s, "%s must be a constant", name);
  return (Attribute){name, ATTRIBUTE_TENSOR, .type = operand->type, .constant = operand->constant};
}

// ---- Operands that were attributes

static void append_vector(Builder *b, Statement *s, const char *name, tj_type type,
                          const int64_t *values, int count) {
  older(b, s);
  PUSH(b->arena, s->operands, build_vector(b, s, name, type, values, count));
}

static void append_attribute(Builder *b, Statement *s, const char *name, tj_type type) {
  Integers list = attribute_integers(b, s, take_required(b, s, name));
  append_vector(b, s, name, type, list.items, list.count);
}

// From an attribute of its own or from quantization_info; else 0.
static void append_scalar(Builder *b, Statement *s, const char *name, tj_type type) {
  Attribute *info = attribute_find(s->attributes, "quantization_info");
  Attribute *a = attribute_take(s, name);
  if (!a && info && info->kind != ATTRIBUTE_LIST) refuse(b, s, "cannot read quantization_info");
  if (!a && info) a = attribute_find(info->list, name);
  append_vector(b, s, name, type, &(int64_t){a ? attribute_integer(b, s, a) : 0}, 1);
}

static void append_zero_points(Builder *b, Statement *s, const char *first, const char *second,
                               tj_type second_type) {
  append_scalar(b, s, first, operand_type(s, 0).element);
  append_scalar(b, s, second, second_type);
  attribute_take(s, "quantization_info");
}

// Makes operand `index` a !tosa.shape, from the attribute or the constant tensor that it was.
static void shape_operand(Builder *b, Statement *s, int index, const char *name) {
  if (s->operands.count == index && attribute_find(s->attributes, name))
    append_attribute(b, s, name, TJ_SHAPE);
  if (s->operands.count <= index || operand_type(s, index).element == TJ_SHAPE) return;
  older(b, s);
  Attribute tensor = constant_as_attribute(b, s, name, s->operands.items[index]);
  Integers list = attribute_integers(b, s, &tensor);
  s->operands.items[index] = build_vector(b, s, name, TJ_SHAPE, list.items, list.count);
}

// ---- Tensor operators

static void supply_acc_type(Builder *b, Statement *s) {
  tj_type result = result_type(s).element;
  tj_type usual = is_float(result) ? TJ_F32 : TJ_I32;
  tj_type acc = type_info[result].bits > 32 ? result : usual;
  supply(b, s, type_attribute("acc_type", (TensorType){.element = acc}));
}

static void upgrade_convolution(Builder *b, Statement *s) {
  if (s->operands.count == 3)
    append_zero_points(b, s, "input_zp", "weight_zp", operand_type(s, 1).element);
  supply_acc_type(b, s);
}

// The total out_pad along an axis that gives the stated output, if all extents are known.
static bool needed_out_pad(const Statement *s, Integers stride, Integers out_shape, int axis,
                           int64_t *total) {
  int64_t in = type_extent(operand_type(s, 0), axis), out = type_extent(result_type(s), axis);
  int64_t kernel = type_extent(operand_type(s, 1), axis);
  int64_t step = stride.items[axis - 1];
  if (out < 1) out = out_shape.items[axis];
  if (MIN(MIN(in, out), MIN(kernel, step)) < 1 || (in | out | kernel | step) > INT32_MAX)
    return false;
  *total = out - (in - 1) * step - kernel;
  return true;
}

// Until 2022 out_pad was taken away and not added, and at first it gave only the top and the left,
// leaving the rest to out_shape. The extents tell which is meant.
static void upgrade_out_pad(Builder *b, Statement *s) {
  Integers out_shape = take_integers(b, s, "out_shape", 4);
  Integers stride = take_integers(b, s, "stride", 2);
  Integers old = attribute_integers(b, s, take_required(b, s, "out_pad"));
  if (old.count != 2 && old.count != 4) refuse(b, s, "out_pad must hold 4 integers");
  int64_t pad[4], total;
  for (int i = 0; i < 4; i++) {
    pad[i] = old.items[i * old.count / 4];
    if (pad[i] != (int32_t)pad[i]) refuse(b, s, "out_pad is past 32 bits");
  }
  bool takes_away = false;
  for (int i = 0; i < 4; i += 2) {
    bool known = needed_out_pad(s, stride, out_shape, 1 + i / 2, &total);
    if (old.count == 2 && !known) refuse(b, s, "an out_pad of two integers needs static extents");
    if (old.count == 2) pad[i + 1] = -total - pad[i];
    takes_away |= old.count == 2 || (known && total && total == -pad[i] - pad[i + 1]);
  }
  for (int i = 0; i < 4 && takes_away; i++) pad[i] = -pad[i];
  supply(b, s, list_attribute(b, "out_pad", pad, 4));
  supply(b, s, list_attribute(b, "stride", stride.items, 2));
}

static void upgrade_transpose_conv2d(Builder *b, Statement *s) {
  upgrade_convolution(b, s);
  if (attribute_find(s->attributes, "dilation")) {
    Integers dilation = take_integers(b, s, "dilation", 2);
    if (dilation.items[0] != 1 || dilation.items[1] != 1) refuse(b, s, "dilation must be 1");
    older(b, s);
  }
  if (s->operands.count > 1 && attribute_find(s->attributes, "out_shape")) upgrade_out_pad(b, s);
}

static void upgrade_avg_pool2d(Builder *b, Statement *s) {
  if (s->operands.count == 1)
    append_zero_points(b, s, "input_zp", "output_zp", result_type(s).element);
  supply_acc_type(b, s);
}

// An extent of a tensor, or 1 if `of` is NULL.
typedef struct Pick {
  Definition *of;
  int axis;
} Pick;

static Definition *build_picked_shape(Builder *b, const Statement *s, const Pick *picks, int rank) {
  int64_t extents[4];
  bool is_static = true;
  for (int i = 0; i < rank; i++) {
    extents[i] = picks[i].of ? type_extent(picks[i].of->type, picks[i].axis) : 1;
    is_static &= extents[i] != TJ_DYNAMIC;
  }
  if (is_static) return build_vector(b, s, "shape", TJ_SHAPE, extents, rank);
  Statement concat = helper_statement(b, s, OP_CONCAT_SHAPE, NULL);
  for (int i = 0; i < rank; i++) {
    Statement dim = helper_statement(b, s, OP_DIM, picks[i].of);
    PUSH(b->arena, dim.attributes, integer_attribute("axis", picks[i].axis));
    PUSH(b->arena, concat.operands,
         extents[i] == TJ_DYNAMIC ? build_helper(b, &dim, "extent")
                                  : build_vector(b, s, "extent", TJ_SHAPE, &extents[i], 1));
  }
  return build_helper(b, &concat, "shape");
}

// Runs `s` on its two matrices given `rank`, with their rows on `row_axis`, and leaves in its place
// the reshape that makes a matrix of the result.
static void lift_matrices(Builder *b, Statement *s, int rank, int row_axis, Pick columns) {
  Pick result[] = {{s->operands.items[0], 0}, columns};
  for (int i = 0; i < 2; i++) {
    Definition *matrix = s->operands.items[i];
    if (matrix->type.rank != 2 && matrix->type.rank != TJ_DYNAMIC)
      refuse(b, s, "%s is not a matrix", type_text(b->arena, matrix->type));
    Pick picks[4] = {0};
    picks[row_axis] = (Pick){matrix, 0};
    picks[rank - 1] = (Pick){matrix, 1};
    Statement reshape = helper_statement(b, s, OP_RESHAPE, matrix);
    PUSH(b->arena, reshape.operands, build_picked_shape(b, s, picks, rank));
    s->operands.items[i] = build_helper(b, &reshape, matrix->name);
  }
  TypeList declared = s->types;
  s->types = (TypeList){0};
  if (declared.count) PUSH(b->arena, s->types, unranked(declared.items[0].element));
  *s = helper_statement(b, s, OP_RESHAPE, build_helper(b, s, "product"));
  PUSH(b->arena, s->operands, build_picked_shape(b, s, result, 2));
  s->types = declared;
}

static void upgrade_matmul(Builder *b, Statement *s) {
  if (s->operands.count == 2) append_zero_points(b, s, "a_zp", "b_zp", operand_type(s, 1).element);
  if (s->operands.count != 4 || operand_type(s, 0).rank != 2) return;
  older(b, s);
  lift_matrices(b, s, 3, 1, (Pick){s->operands.items[1], 1});
}

static void upgrade_fully_connected(Builder *b, Statement *s) {
  if (s->operands.count != (s->is_brief ? 5 : 3))
    refuse(b, s, "expected an input, a weight and a bias");
  upgrade_convolution(b, s);
  supply(b, s, list_attribute(b, "pad", (int64_t[]){0, 0, 0, 0}, 4));
  supply(b, s, list_attribute(b, "stride", (int64_t[]){1, 1}, 2));
  supply(b, s, list_attribute(b, "dilation", (int64_t[]){1, 1}, 2));
  lift_matrices(b, s, 4, 0, (Pick){s->operands.items[1], 0});
}

// ---- Elementwise operators

static void upgrade_clamp(Builder *b, Statement *s) {
  static const char *const names[][3] = {{"min_val", "min_int", "min_fp"},
                                         {"max_val", "max_int", "max_fp"}};
  for (int i = 0; i < 2; i++) {
    Attribute *integer = attribute_take(s, names[i][1]), *real = attribute_take(s, names[i][2]);
    Attribute *old = is_float(operand_type(s, 0).element) ? real : integer;
    if (!old) continue;
    Attribute bound = *old;
    bound.name = names[i][0];
    bound.taken = false;
    supply(b, s, bound);
  }
}

static void upgrade_relu_n(Builder *b, Statement *s) {
  supply(b, s, integer_attribute("min_val", 0));
  upgrade_clamp(b, s);
}

static void upgrade_mul(Builder *b, Statement *s) {
  if (s->operands.count == 2) append_scalar(b, s, "shift", TJ_I8);
}

static void upgrade_negate(Builder *b, Statement *s) {
  rename_attribute(s, "input1_zp", "input_zp");
  if (s->operands.count == 1)
    append_zero_points(b, s, "input_zp", "output_zp", result_type(s).element);
}

static void upgrade_rounding(Builder *b, Statement *s) {
  Attribute *old = attribute_take(s, "double_round");
  if (!old) return;
  const char *mode = attribute_integer(b, s, old) ? "DOUBLE_ROUND" : "SINGLE_ROUND";
  supply(b, s, word_attribute("rounding_mode", mode));
}

static void upgrade_rescale(Builder *b, Statement *s) {
  Attribute *scale32 = attribute_find(s->attributes, "scale32");
  if (s->operands.count == 1) {
    bool is_wide = !scale32 || attribute_integer(b, s, scale32);
    append_attribute(b, s, "multiplier", is_wide ? TJ_I32 : TJ_I16);
    append_attribute(b, s, "shift", TJ_I8);
  }
  if (s->operands.count == 3)
    append_zero_points(b, s, "input_zp", "output_zp", result_type(s).element);
  upgrade_rounding(b, s);
  supply(b, s, integer_attribute("input_unsigned", false));
  supply(b, s, integer_attribute("output_unsigned", false));
}

// The 1.1 draft lets cast read its input as unsigned, which a cast to the unsigned type says too.
static void upgrade_cast(Builder *b, Statement *s) {
  Attribute *flag = attribute_take(s, "input_unsigned");
  if (!flag || !attribute_integer(b, s, flag)) return;
  tj_type to = unsigned_twin(operand_type(s, 0).element);
  if (!type_info[to].is_unsigned) refuse(b, s, "input_unsigned needs i8, i16 or i32");
  Statement reinterpret = helper_statement(b, s, OP_CAST, s->operands.items[0]);
  PUSH(b->arena, reinterpret.types, unranked(to));
  s->operands.items[0] = build_helper(b, &reinterpret, "unsigned");
}

// arith takes true for -1 and truncates to the lowest bit, so there it is no cast.
static void upgrade_arith_cast(Builder *b, Statement *s) {
  if (operand_type(s, 0).element == TJ_BOOL || result_type(s).element == TJ_BOOL)
    refuse(b, s, "i1 is not supported here; use tosa.cast");
}

// ---- Layout and resize

static void upgrade_pad(Builder *b, Statement *s) {
  shape_operand(b, s, 1, "padding");
  if (s->operands.count == 2) append_scalar(b, s, "input_zp", operand_type(s, 0).element);
  if (attribute_take(s, "quantization_info")) older(b, s);
}

static void upgrade_reshape(Builder *b, Statement *s) { shape_operand(b, s, 1, "new_shape"); }
static void upgrade_tile(Builder *b, Statement *s) { shape_operand(b, s, 1, "multiples"); }

static void upgrade_slice(Builder *b, Statement *s) {
  shape_operand(b, s, 1, "start");
  shape_operand(b, s, 2, "size");
}

static void upgrade_transpose(Builder *b, Statement *s) {
  if (s->operands.count == 2)
    supply(b, s, constant_as_attribute(b, s, "perms", s->operands.items[--s->operands.count]));
}

// One of the two numbers of stride or offset, in input pixels.
static double old_resize_number(Builder *b, Statement *s, const char *name, int axis) {
  bool is_real = is_float(operand_type(s, 0).element);
  Attribute *pair =
      attribute_find(s->attributes, is_real ? arena_format(b->arena, "%s_fp", name) : name);
  if (!pair || pair->kind != ATTRIBUTE_LIST || pair->list.count != 2)
    refuse(b, s, "%s must hold 2 numbers", name);
  pair->list.items[axis].name = name;
  return attribute_real(b, s, &pair->list.items[axis]);
}

static bool nearly_whole(double x) { return fabs(x - round(x)) <= 1e-6 * MAX(1, fabs(x)); }

// The first resize stepped through the input by a float, or by a fixed-point number with `shift`
// bits of fraction. Either is a ratio, and the border follows from output_size.
static void upgrade_first_resize(Builder *b, Statement *s) {
  enum { MAX_NUMERATOR = 1 << 11, MAX_EXTENT = 1 << 14 };
  Integers size = take_integers(b, s, "output_size", 2);
  int64_t shift = attribute_integer(b, s, take_required(b, s, "shift"));
  int64_t scale[4], offset[2], border[2];
  for (int axis = 0, k = 0; axis < 2; axis++, k += 2) {
    double step = old_resize_number(b, s, "stride", axis), unit = 1;
    double start = old_resize_number(b, s, "offset", axis);
    bool is_real = is_float(operand_type(s, 0).element);
    while (is_real && unit <= MAX_NUMERATOR &&
           !(nearly_whole(step * unit) && nearly_whole(start * unit)))
      unit++;
    int64_t in = type_extent(operand_type(s, 0), 1 + axis), out = size.items[axis];
    if (MIN(in, out) < 1 || MAX(in, out) > MAX_EXTENT || shift < 0 || shift > 11 ||
        unit > MAX_NUMERATOR || !(fabs(step) + fabs(start) < INT32_MAX))
      refuse(b, s, "this form needs static extents and a stride that is a small ratio");
    scale[k] = is_real ? (int64_t)unit : INT64_C(1) << shift;
    scale[k + 1] = llround(step * unit);
    offset[axis] = llround(start * unit);
    border[axis] = (out - 1) * scale[k + 1] - (in - 1) * scale[k] + offset[axis];
  }
  append_vector(b, s, "scale", TJ_SHAPE, scale, 4);
  append_vector(b, s, "offset", TJ_SHAPE, offset, 2);
  append_vector(b, s, "border", TJ_SHAPE, border, 2);
  static const char *const spent[] = {"stride", "offset", "stride_fp", "offset_fp"};
  for (int i = 0; i < COUNT_OF(spent); i++) attribute_take(s, spent[i]);
}

static void upgrade_resize(Builder *b, Statement *s) {
  if (s->operands.count == 1 && attribute_find(s->attributes, "output_size"))
    upgrade_first_resize(b, s);
  shape_operand(b, s, 1, "scale");
  shape_operand(b, s, 2, "offset");
  shape_operand(b, s, 3, "border");
}

// ---- Data and control flow

static void upgrade_const(Builder *b, Statement *s) {
  Attribute *a = attribute_find(s->attributes, "value");
  if (!a) return;
  older(b, s);
  a->name = "values";
  if (a->kind != ATTRIBUTE_INTEGER && a->kind != ATTRIBUTE_REAL) return;
  Constant *scalar = NEW(b->arena, Constant);
  *scalar = (Constant){arena_block(b->arena, sizeof a->number), true};
  scalar_store(a->type.element, scalar->data, a->number);
  a->kind = ATTRIBUTE_TENSOR;
  a->constant = scalar;
}

static void upgrade_custom(Builder *b, Statement *s) {
  if (attribute_find(s->attributes, "identifier")) older(b, s);
  rename_attribute(s, "identifier", "operator_name");
  rename_attribute(s, "config", "domain_name");
}

// A branch that takes what it needs from outside may leave its arguments out.
static void upgrade_cond_if(Builder *b, Statement *s) {
  for (int i = 0; i < 2; i++)
    if (s->blocks[i] && !s->blocks[i]->arguments.count)
      for (int j = 1; j < s->operands.count; j++)
        build_argument(b, s->blocks[i], "unused", operand_type(s, j));
}

static void upgrade_variable(Builder *b, Statement *s) {
  (void)b;
  rename_attribute(s, "sym_name", "name");
}

// ---- Tables

typedef void Upgrade(Builder *b, Statement *s);

static Upgrade *const upgrades[OP_COUNT] = {
    [OP_AVG_POOL2D] = upgrade_avg_pool2d,
    [OP_CONV2D] = upgrade_convolution,
    [OP_CONV3D] = upgrade_convolution,
    [OP_DEPTHWISE_CONV2D] = upgrade_convolution,
    [OP_TRANSPOSE_CONV2D] = upgrade_transpose_conv2d,
    [OP_MATMUL] = upgrade_matmul,
    [OP_CLAMP] = upgrade_clamp,
    [OP_MUL] = upgrade_mul,
    [OP_NEGATE] = upgrade_negate,
    [OP_PAD] = upgrade_pad,
    [OP_RESHAPE] = upgrade_reshape,
    [OP_SLICE] = upgrade_slice,
    [OP_TILE] = upgrade_tile,
    [OP_TRANSPOSE] = upgrade_transpose,
    [OP_RESIZE] = upgrade_resize,
    [OP_CAST] = upgrade_cast,
    [OP_RESCALE] = upgrade_rescale,
    [OP_APPLY_SCALE] = upgrade_rounding,
    [OP_CONST] = upgrade_const,
    [OP_CONST_SHAPE] = upgrade_const,
    [OP_CUSTOM] = upgrade_custom,
    [OP_COND_IF] = upgrade_cond_if,
    [OP_VARIABLE] = upgrade_variable,
};

// Names other than "tosa." and the table's.
static const struct Alias {
  const char *name;
  OpKind kind;
  Upgrade *upgrade; // in place of the operator's own
} aliases[] = {
    {"tosa.fully_connected", OP_CONV2D, upgrade_fully_connected},
    {"tosa.reluN", OP_CLAMP, upgrade_relu_n},
    {"tosa.div", OP_INTDIV, NULL},
    {"tosa.int_div", OP_INTDIV, NULL},
    {"tosa.reduce_prod", OP_REDUCE_PRODUCT, NULL},
    {"tosa.variable.read", OP_VARIABLE_READ, NULL},
    {"tosa.variable.write", OP_VARIABLE_WRITE, NULL},
    {"constant", OP_CONST, NULL},
    {"std.constant", OP_CONST, NULL},
    {"arith.constant", OP_CONST, NULL},
    {"arith.extsi", OP_CAST, upgrade_arith_cast},
    {"arith.trunci", OP_CAST, upgrade_arith_cast},
    {"arith.extf", OP_CAST, NULL},
    {"arith.truncf", OP_CAST, NULL},
    {"tensor.cast", OP_IDENTITY, NULL},
};

static const struct Alias *find_alias(const char *name) {
  for (int i = 0; i < COUNT_OF(aliases); i++)
    if (!strcmp(aliases[i].name, name)) return &aliases[i];
  return NULL;
}

Statement statement_start(Builder *b, const char *name, Location where) {
  const struct Alias *alias = find_alias(name);
  bool is_tosa = !strncmp(name, "tosa.", 5);
  OpKind kind = alias ? alias->kind : is_tosa ? op_find(name + 5) : OP_COUNT;
  if (kind != OP_COUNT) return (Statement){.kind = kind, .name = name, .where = where};
  if (!is_tosa) fail(b->arena, TJ_BAD_MODEL, where, "%s is not an operator of TOSA", name);
  if (strstr(name, "block_scaled"))
    fail(b->arena, TJ_BAD_MODEL, where, "%s: block-scaled operators are not supported", name);
  fail(b->arena, TJ_BAD_MODEL, where, "unknown operator %s", name);
}

void upgrade(Builder *b, Statement *s) {
  const struct Alias *alias = find_alias(s->name);
  // tensor.cast only restates a type, so even a strict file may have it.
  if (alias && s->kind != OP_IDENTITY) older(b, s);
  Upgrade *rewrite = alias && alias->upgrade ? alias->upgrade : upgrades[s->kind];
  bool reads_operand =
      rewrite != upgrade_const && rewrite != upgrade_variable && rewrite != upgrade_custom;
  if (rewrite && (s->operands.count || !reads_operand)) rewrite(b, s);
}
