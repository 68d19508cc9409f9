// What the numbers of the .tosa schema mean.
#include <inttypes.h>
#include <string.h>

#include "frontend/flatbuffer/tosa_file.h"

void check_schema_version(Flatbuffer *f, Table version) {
  int major = (int32_t)field_scalar(f, version, VERSION_MAJOR, 4, UINT32_MAX);
  int minor = (int32_t)field_scalar(f, version, VERSION_MINOR, 4, UINT32_MAX);
  int patch = (int32_t)field_scalar(f, version, VERSION_PATCH, 4, UINT32_MAX);
  bool is_draft = field_scalar(f, version, VERSION_DRAFT, 1, true);
  // Drafts of 1.0.0 number their operators and types differently from the release.
  if (major == 1 && (minor == 1 || (minor == 0 && (patch > 0 || !is_draft)))) return;
  refuse_file(
      f,
      "this .tosa file has version %d.%d.%d%s, but only 1.0 and 1.1 can be read; export it again "
      "with a converter for TOSA 1.0",
      major, minor, patch, is_draft ? " (draft)" : "");
}

// ---- Tensors

static tj_type element_type(Flatbuffer *f, uint64_t code, const char *owner) {
  static const tj_type types[] = {TJ_BOOL, TJ_I4,  TJ_I8,   TJ_I16,  TJ_I32,    TJ_I48,
                                  TJ_F32,  TJ_F16, TJ_BF16, NO_TYPE, TJ_F8E4M3, TJ_F8E5M2};
  static const char *const later[] = {"fp6e2m3", "fp6e3m2", "fp4e2m1", "fp8ue8m0", NULL, "mxint8"};
  uint64_t index = code - 1, later_index = index - COUNT_OF(types);
  if (index < COUNT_OF(types) && types[index] != NO_TYPE) return types[index];
  if (later_index >= COUNT_OF(later))
    refuse_file(f, "%s: type number %" PRIu64 " is not an element type", owner, code);
  if (!later[later_index]) return TJ_I64;
  refuse_file(f, "%s: the block-scaled type %s is not supported", owner, later[later_index]);
}

static TensorType tensor_type(Flatbuffer *f, Table tensor, const char *name) {
  tj_type element = element_type(f, field_scalar(f, tensor, TENSOR_TYPE, 4, 0), name);
  if (field_scalar(f, tensor, TENSOR_SCALE_TYPE, 4, 0))
    refuse_file(f, "%s: block-scaled tensors are not supported", name);
  if (field_scalar(f, tensor, TENSOR_IS_UNRANKED, 1, false)) return unranked(element);
  Vector extents = field_vector(f, tensor, TENSOR_SHAPE, sizeof(int32_t));
  if (extents.count > TJ_MAX_RANK)
    refuse_file(f, "%s: a rank of %d is past the limit of %d", name, extents.count, TJ_MAX_RANK);
  int64_t *shape = NEW_ARRAY(f->arena, int64_t, extents.count);
  for (int i = 0; i < extents.count; i++) {
    shape[i] = item_int32(f, extents, i);
    if (shape[i] < TJ_DYNAMIC) refuse_file(f, "%s: %d is no extent", name, (int)shape[i]);
  }
  return (TensorType){element, extents.count, shape};
}

Declaration read_tensor_declaration(Flatbuffer *f, Table tensor) {
  const char *name = field_string(f, tensor, TENSOR_NAME);
  Vector data = field_vector(f, tensor, TENSOR_DATA, 1);
  Declaration d = {name, NULL, tensor_type(f, tensor, name), data.start, (uint64_t)data.count};
  // A file past 2 GiB keeps its data after the FlatBuffer. An offset of 1 is a placeholder.
  uint64_t offset = field_scalar(f, tensor, TENSOR_OFFSET, 8, 0);
  if (offset > 1) {
    d.data = offset;
    d.data_length = field_scalar(f, tensor, TENSOR_SIZE, 8, 0);
  }
  if (field_scalar(f, tensor, TENSOR_IS_VARIABLE, 1, false)) {
    d.variable = field_string(f, tensor, TENSOR_VARIABLE_NAME);
    if (!d.variable[0]) d.variable = name;
  }
  return d;
}

Declaration read_shape_declaration(Flatbuffer *f, Table shape) {
  const char *name = field_string(f, shape, SHAPE_NAME);
  int64_t length = (int64_t)field_scalar(f, shape, SHAPE_RANK, 4, 0);
  Vector data = field_vector(f, shape, SHAPE_DATA, 1);
  if (length > MAX_SHAPE_LENGTH)
    refuse_file(f, "%s: a shape holds at most %d", name, MAX_SHAPE_LENGTH);
  return (Declaration){name, NULL, vector_type(f->arena, TJ_SHAPE, length), data.start,
                       (uint64_t)data.count};
}

// A bool takes a byte, i4 half of one and i48 six. Writers may pad the whole.
Attribute read_declared_values(Flatbuffer *f, const Declaration *d, const char *name) {
  Attribute a = {name, ATTRIBUTE_TENSOR, .type = d->type, .constant = NEW(f->arena, Constant)};
  if (a.type.element == TJ_SHAPE) a.type.element = TJ_I64;
  int64_t count = type_element_count(a.type);
  int bits = a.type.element == TJ_BOOL ? 8 : type_info[a.type.element].bits;
  if (count == TJ_DYNAMIC) refuse_file(f, "%s: a constant must have a static shape", d->name);
  if (count && !d->data_length) return a;
  const char *data = flatbuffer_bytes(f, d->data, d->data_length);
  if (count > (int64_t)d->data_length * 8 / bits)
    refuse_file(f, "%s: %" PRIu64 " bytes are too few for %s", d->name, d->data_length,
                type_text(f->arena, d->type));
  size_t length = (size_t)ceil_div(count * bits, 8);
  void *copy = memcpy(arena_block(f->arena, length), data, length);
  a.constant = constant_unpack(f->arena, a.type.element, count, copy, bits);
  return a;
}

// ---- Operators

// Numbers start at 1 and follow the specification's order, as ops.def does, up to const_shape.
static const char *operator_name(uint64_t code) {
  static const char *const later[] = {"matmul_t_block_scaled",
                                      "cast_from_block_scaled",
                                      "cast_to_block_scaled",
                                      "dim",
                                      "concat_shape",
                                      "add_shape",
                                      "sub_shape",
                                      "mul_shape",
                                      "slice_shape",
                                      "exp2_shape",
                                      "log2_ceil_shape",
                                      "log2_floor_shape",
                                      "max_shape",
                                      "min_shape",
                                      "mod_shape",
                                      "div_ceil_shape",
                                      "div_floor_shape",
                                      "assert_equal_shape",
                                      "conv2d_block_scaled",
                                      "max_pool2d_adaptive",
                                      "avg_pool2d_adaptive",
                                      "reshape_block_scaled",
                                      "row_gather_block_scaled",
                                      "row_gather",
                                      "matmul_t",
                                      "argmin"};
  _Static_assert(OP_CONST_SHAPE + 1 == 75, "the schema numbers the operators of TOSA 1.0 in order");
  if (code - 1 <= OP_CONST_SHAPE) return op_name((OpKind)(code - 1));
  uint64_t index = code - 2 - OP_CONST_SHAPE;
  return index < COUNT_OF(later) ? later[index] : NULL;
}

Statement start_operator(Flatbuffer *f, Builder *b, Table op, int index) {
  uint64_t code = field_scalar(f, op, OPERATOR_CODE, 4, 0);
  const char *name = operator_name(code);
  if (!name) refuse_file(f, "unknown operator number %" PRIu64, code);
  Statement s = statement_start(b, arena_format(f->arena, "tosa.%s", name), f->where);
  s.name = arena_format(f->arena, "%s (operator %d)", s.name, index);
  return s;
}

// ---- Attributes

typedef struct Field {
  Flatbuffer *f;
  Builder *b;
  const Statement *s;
  Table table;
  int number;
  const char *name;
} Field;

static uint64_t field_value(const Field *x, size_t size) {
  return field_scalar(x->f, x->table, x->number, size, 0);
}

static Attribute read_integers(const Field *x) {
  Attribute a = {x->name, ATTRIBUTE_LIST, .list = {0}};
  Vector items = field_vector(x->f, x->table, x->number, sizeof(int32_t));
  if (items.count > TJ_MAX_RANK) refuse(x->b, x->s, "%s is too long", x->name);
  for (int i = 0; i < items.count; i++)
    PUSH(x->f->arena, a.list, integer_attribute(x->name, item_int32(x->f, items, i)));
  return a;
}

// One element of the operand's type.
static Attribute read_bound(const Field *x) {
  tj_type type = x->s->operands.count ? x->s->operands.items[0]->type.element : TJ_I8;
  Vector bytes = field_vector(x->f, x->table, x->number, 1);
  if (bytes.count < type_info[type].size) refuse(x->b, x->s, "%s is missing", x->name);
  return element_attribute(x->name, type, flatbuffer_bytes(x->f, bytes.start, tj_type_size(type)));
}

// Words are numbered from 1. Writers leave nan_mode, the one that is optional, unset on integers.
static Attribute read_enumerator(const Field *x, const Slot *slot) {
  const Choice *choice = slot->row->choice;
  uint64_t code = field_value(x, 4), index = !code && slot->optional ? 0 : code - 1;
  return word_attribute(x->name,
                        index < (uint64_t)choice->count ? choice->words[index] : "UNKNOWN");
}

static Attribute read_field(const Field *x, const Slot *slot) {
  switch (slot->row->holds) {
  case HOLDS_FLAG: return integer_attribute(x->name, (int64_t)field_value(x, 1));
  case HOLDS_CHOICE: return read_enumerator(x, slot);
  case HOLDS_AXIS: return integer_attribute(x->name, (int32_t)field_value(x, 4));
  case HOLDS_PERMS:
  case HOLDS_WINDOW: return read_integers(x);
  case HOLDS_TYPE:
    return type_attribute(
        x->name, (TensorType){.element = element_type(x->f, field_value(x, 4), x->s->name)});
  case HOLDS_BOUND: return read_bound(x);
  default: return word_attribute(x->name, field_string(x->f, x->table, x->number));
  }
}

// The schema lists an operator's attributes as ops.def does, but for acc_type, which it puts last.
static int field_number(const Slots *slots, int index) {
  for (int i = 0; i <= index; i++)
    if (slots->items[i].row->holds == HOLDS_TYPE) return i == index ? slots->count - 1 : index - 1;
  return index;
}

void read_operator_attributes(Flatbuffer *f, Builder *b, Table op, Statement *s) {
  Table table = field_table(f, op, OPERATOR_ATTRIBUTE);
  bool is_its_own = field_scalar(f, op, OPERATOR_ATTRIBUTE_CODE, 1, 0) ==
                    field_scalar(f, op, OPERATOR_CODE, 4, 0);
  const Slots *slots = &form_of(b, s->kind)->attributes;
  if (slots->count && table && !is_its_own)
    refuse(b, s, "it has the attributes of another operator");
  for (int i = 0; table && i < slots->count; i++) {
    const Slot *slot = &slots->items[i];
    Field field = {f, b, s, table, field_number(slots, i), slot->name};
    PUSH(f->arena, s->attributes, read_field(&field, slot));
  }
  if (s->kind == OP_CAST && is_its_own && field_scalar(f, table, 0, 1, false))
    PUSH(f->arena, s->attributes, integer_attribute("input_unsigned", true));
}
