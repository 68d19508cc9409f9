// Writes a shaped graph as TOSA 1.0 in MLIR's generic form. Calls have been inlined and older
// spellings upgraded already. Here a shape whose elements are known becomes a const_shape, a -1
// becomes its extent where that is known, and operands of too low a rank are reshaped.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontend/print/print.h"

typedef struct Writer {
  Arena *arena;
  Text *text;
  const int64_t *symbols;
  const char **names; // by Value.id
  Map taken;
  int indent, unnamed;
  Location where;
} Writer;

// A value in the text, which need not be one of the graph's.
typedef struct Use {
  const char *name;
  TensorType type;
} Use;

typedef LIST(Use) Uses;

// ---- Names and types

static const char *fresh_name(Writer *w, const char *wish) {
  bool is_plain = *wish && !(*wish >= '0' && *wish <= '9') &&
                  !wish[strspn(wish, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.$"
                                     "0123456789")];
  void **seen = map_at(&w->taken, wish, strlen(wish));
  if (*seen || !is_plain) return arena_format(w->arena, "%d", w->unnamed++);
  *seen = w;
  return wish;
}

static void write_string(Text *text, const char *string) {
  text_add(text, "\"");
  for (const unsigned char *c = (const unsigned char *)string; *c; c++)
    text_add(text, *c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\%02X" : "%c", *c);
  text_add(text, "\"");
}

static void write_symbol(Text *text, const char *name) {
  bool is_plain = *name > '9' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")];
  text_add(text, "@%s", is_plain ? name : "");
  if (!is_plain) write_string(text, name);
}

static bool evaluate(const Writer *w, Extent e, int64_t *value) {
  return (w->symbols || extent_is_constant(e)) && extent_evaluate(e, w->symbols, value);
}

// NULL unless all are known.
static int64_t *known_values(const Writer *w, const Extent *extents, int count) {
  int64_t *values = NEW_ARRAY(w->arena, int64_t, count + 1);
  for (int i = 0; i < count; i++)
    if (!evaluate(w, extents[i], &values[i])) return NULL;
  return values;
}

static Use use_of(Writer *w, const Value *value) {
  int64_t *shape = NEW_ARRAY(w->arena, int64_t, value->rank);
  for (int i = 0; i < value->rank; i++)
    if (!evaluate(w, value->shape[i], &shape[i])) shape[i] = TJ_DYNAMIC;
  if (!w->names[value->id]) w->names[value->id] = fresh_name(w, value->name);
  return (Use){w->names[value->id], {value->type, value->rank, shape}};
}

static Uses uses_of(Writer *w, Value *const *values, int count) {
  Uses uses = {0};
  for (int i = 0; i < count; i++) PUSH(w->arena, uses, use_of(w, values[i]));
  return uses;
}

typedef enum Parts { NAMES = 1, TYPES = 2 } Parts;

static void write_uses(Writer *w, const char *before, Uses uses, unsigned parts,
                       const char *after) {
  text_add(w->text, "%s", before);
  for (int i = 0; i < uses.count; i++) {
    text_add(w->text, "%s", i ? ", " : "");
    if (parts & NAMES) text_add(w->text, "%%%s%s", uses.items[i].name, parts & TYPES ? ": " : "");
    if (parts & TYPES) text_add(w->text, "%s", type_text(w->arena, uses.items[i].type));
  }
  text_add(w->text, "%s", after);
}

// ---- Constants

static void write_element(Text *text, tj_type type, const void *element) {
  Scalar scalar = scalar_load(type, element);
  if (type == TJ_BOOL) {
    text_add(text, "%s", scalar.integer ? "true" : "false");
  } else if (!is_float(type)) {
    text_add(text, "%" PRId64, scalar.integer);
  } else if (isfinite(scalar.real)) {
    print_real(text, scalar.real, type == TJ_F64 ? 16 : 8, true);
  } else {
    uint64_t bits = 0;
    memcpy(&bits, element, tj_type_size(type));
    text_add(text, "0x%" PRIX64, bits);
  }
}

// Returns the place after the last element.
static const char *write_nested(Text *text, TensorType type, int axis, const char *element) {
  if (axis == type.rank) {
    write_element(text, type.element, element);
    return element + tj_type_size(type.element);
  }
  for (int64_t i = 0; i < type.shape[axis]; i++) {
    text_add(text, "%s", i ? ", " : "[");
    element = write_nested(text, type, axis + 1, element);
  }
  text_add(text, "%s", type.shape[axis] ? "]" : "");
  return element;
}

static void write_hex(Text *text, const unsigned char *bytes, size_t length) {
  char digits[1024];
  text_add(text, "\"0x");
  for (size_t done = 0, count; done < length; done += count) {
    count = MIN(length - done, sizeof digits / 2);
    for (size_t i = 0; i < 2 * count; i++)
      digits[i] = "0123456789ABCDEF"[bytes[done + i / 2] >> (i % 2 ? 0 : 4) & 15];
    text_add(text, "%.*s", (int)(2 * count), digits);
  }
  text_add(text, "\"");
}

// Releases of MLIR disagree on the hex of types that do not fill their bytes, so those are listed.
static void write_dense(Writer *w, const Value *value) {
  enum { MAX_LISTED = 64 };
  const Constant *constant = value->constant;
  if (!constant->data)
    fail(w->arena, TJ_BAD_MODEL, w->where,
         "a constant's values are elided, or were released when the graph first ran");
  TensorType type = use_of(w, value).type;
  const TypeInfo *info = &type_info[type.element];
  int64_t count = type_element_count(type);
  text_add(w->text, "dense<");
  if (constant->splat)
    write_element(w->text, type.element, constant->data);
  else if (count <= MAX_LISTED || info->bits != 8 * info->size)
    write_nested(w->text, type, 0, constant->data);
  else
    write_hex(w->text, constant->data, (size_t)(count * info->size));
  text_add(w->text, "> : %s", type_text(w->arena, type));
}

static Use write_shape(Writer *w, const char *name, const int64_t *elements, int count) {
  Use shape = {name, vector_type(w->arena, TJ_SHAPE, count)};
  text_add(w->text, "%*s%%%s = \"tosa.const_shape\"() <{values = dense<", w->indent, "", name);
  write_nested(w->text, shape.type, 0, (const char *)elements);
  text_add(w->text, "> : tensor<%dxindex>}> : () -> !tosa.shape<%d>\n", count, count);
  return shape;
}

// ---- Attributes

static void write_window(Writer *w, const Extent *extents, int count) {
  const int64_t *values = known_values(w, extents, count);
  if (!values) fail(w->arena, TJ_BAD_INPUT, w->where, "writing a computed window needs inputs");
  for (int i = 0; i < count; i++)
    text_add(w->text, "%s%" PRId64, i ? ", " : "array<i64: ", values[i]);
  text_add(w->text, ">");
}

static void write_bound(Writer *w, tj_type type, Scalar bound) {
  int64_t element = 0;
  scalar_store(type, &element, bound);
  write_element(w->text, type, &element);
  text_add(w->text, " : %s", tj_type_name(type));
}

static void write_attribute(Writer *w, const Op *op, const Slot *slot) {
  const void *field = attribute_field(&op->attributes, slot->row);
  const Choice *choice = slot->row->choice;
  switch (slot->row->holds) {
  case HOLDS_FLAG: text_add(w->text, "%s", *(const bool *)field ? "true" : "false"); break;
  case HOLDS_CHOICE:
    text_add(w->text, "#tosa.%s<%s>", choice->mnemonic,
             choice->words[*(const bool *)field ? choice->count - 1 : 0]);
    break;
  case HOLDS_AXIS: text_add(w->text, "%d : i32", *(const int *)field); break;
  case HOLDS_PERMS:
    text_add(w->text, "array<i32");
    for (int i = 0; i < op->results.items[0]->rank; i++)
      text_add(w->text, "%s %d", i ? "," : ":", ((const int *)field)[i]);
    text_add(w->text, ">");
    break;
  case HOLDS_WINDOW: write_window(w, field, slot_length(slot)); break;
  case HOLDS_TYPE: text_add(w->text, "%s", tj_type_name(*(const tj_type *)field)); break;
  case HOLDS_BOUND: write_bound(w, op->results.items[0]->type, *(const Scalar *)field); break;
  case HOLDS_NAME: write_string(w->text, *(const char *const *)field); break;
  case HOLDS_OTHER:
    if (op->kind == OP_CONST)
      write_dense(w, op->results.items[0]);
    else
      write_string(w->text, "");
  }
}

// ---- Operators

// Gives `use` leading extents of 1, or takes them away.
static Use write_rank_change(Writer *w, Use use, int rank) {
  int64_t *shape = NEW_ARRAY(w->arena, int64_t, rank);
  int open = 0;
  for (int i = 0, from = use.type.rank - rank; i < rank; i++, from++) {
    shape[i] = from < 0 ? 1 : use.type.shape[from];
    open += shape[i] == TJ_DYNAMIC;
  }
  if (open > 1) fail(w->arena, TJ_BAD_INPUT, w->where, "making these ranks equal needs inputs");
  Use operands[] = {use, write_shape(w, fresh_name(w, ""), shape, rank)};
  Use result = {fresh_name(w, ""), {use.type.element, rank, shape}};
  text_add(w->text, "%*s%%%s = ", w->indent, "", result.name);
  write_uses(w, "\"tosa.reshape\"(", (Uses){operands, 2, 2}, NAMES, ")");
  write_uses(w, " : (", (Uses){operands, 2, 2}, TYPES, ")");
  write_uses(w, " -> ", (Uses){&result, 1, 1}, TYPES, "\n");
  return result;
}

// Whether the operator broadcasts this operand. Only one that does has a second tensor of any rank
// in a column of its type table.
static bool broadcasts(const Form *form, const Slot *slot) {
  const Slot *second = &form->operands.items[1];
  return slot->rank == TJ_DYNAMIC && form->operands.count > 1 && second->column &&
         second->rank == TJ_DYNAMIC;
}

static Uses write_operands(Writer *w, const Op *op, const Form *form) {
  Uses uses = uses_of(w, op->operands.items, op->operands.count);
  const Value *result = op->results.count ? op->results.items[0] : NULL;
  for (int i = 0; result && i < uses.count; i++) {
    const Slot *slot = slot_at(&form->operands, i);
    Use *use = &uses.items[i];
    int rank = slot_length(slot) == 1 ? 1 : broadcasts(form, slot) ? result->rank : use->type.rank;
    if (rank != use->type.rank) *use = write_rank_change(w, *use, rank);
    if (i != uses.count - 1 || (op->kind != OP_RESHAPE && op->kind != OP_SLICE)) continue;
    const int64_t *extents = known_values(w, result->shape, result->rank);
    const int64_t *stated = known_values(w, op->operands.items[i]->elements, result->rank);
    if (extents && (!stated || memcmp(extents, stated, sizeof *stated * (size_t)result->rank) != 0))
      *use = write_shape(w, fresh_name(w, ""), extents, result->rank);
  }
  return uses;
}

static void write_body(Writer *w, const Region *region, const char *terminator);

static void write_region(Writer *w, const Region *region) {
  text_add(w->text, "{\n%*s", w->indent, "");
  write_uses(w, "^bb0(", uses_of(w, region->arguments.items, region->arguments.count),
             NAMES | TYPES, "):\n");
  write_body(w, region, "tosa.yield");
}

// An operator on shapes leaves no trace but its result, if that is known.
static bool write_folded(Writer *w, const Op *op) {
  if (op->kind == OP_ASSERT_EQUAL_SHAPE) return true;
  const Value *shape = op->results.count ? op->results.items[0] : NULL;
  if (!shape || shape->type != TJ_SHAPE) return false;
  const int64_t *elements = known_values(w, shape->elements, shape_length(shape));
  if (elements) write_shape(w, use_of(w, shape).name, elements, shape_length(shape));
  return elements != NULL;
}

static void write_op(Writer *w, const Op *op) {
  w->where = op->where;
  if (write_folded(w, op)) return;
  Form *form = NEW(w->arena, Form);
  op_form(op->kind, form);
  Uses operands = write_operands(w, op, form);
  Uses results = uses_of(w, op->results.items, op->results.count);
  text_add(w->text, "%*s", w->indent, "");
  write_uses(w, "", results, NAMES, results.count ? " = " : "");
  text_add(w->text, "\"tosa.%s\"", op_name(op->kind));
  write_uses(w, "(", operands, NAMES, ")");
  for (int i = 0; i < form->attributes.count; i++) {
    text_add(w->text, "%s%s = ", i ? ", " : " <{", form->attributes.items[i].name);
    write_attribute(w, op, &form->attributes.items[i]);
  }
  text_add(w->text, "%s", form->attributes.count ? "}>" : "");
  for (int i = 0; i < 2 && op->regions[i]; i++) {
    text_add(w->text, "%s", i ? ", " : " (");
    write_region(w, op->regions[i]);
  }
  write_uses(w, op->regions[0] ? ") : (" : " : (", operands, TYPES, ") -> ");
  write_uses(w, results.count == 1 ? "" : "(", results, TYPES, results.count == 1 ? "\n" : ")\n");
}

// Through the closing brace.
static void write_body(Writer *w, const Region *region, const char *terminator) {
  w->indent += 2;
  for (int i = 0; i < region->ops.count; i++) write_op(w, region->ops.items[i]);
  Uses results = uses_of(w, region->results.items, region->results.count);
  text_add(w->text, "%*s\"%s\"", w->indent, "", terminator);
  write_uses(w, "(", results, NAMES, ")");
  write_uses(w, " : (", results, TYPES, ") -> ()\n");
  w->indent -= 2;
  text_add(w->text, "%*s}", w->indent, "");
}

static void write_variable(Writer *w, const Variable *variable) {
  text_add(w->text, "tosa.variable ");
  write_symbol(w->text, variable->name);
  text_add(w->text, " %s ", variable->value->constant ? "=" : ":");
  if (variable->value->constant)
    write_dense(w, variable->value);
  else
    text_add(w->text, "%s", type_text(w->arena, use_of(w, variable->value).type));
  text_add(w->text, "\n");
}

void write_mlir(Text *text, const Graph *graph, const int64_t *symbols) {
  Arena *arena = text->arena;
  Writer *w = &(Writer){arena, text, symbols, .taken.arena = arena};
  w->names = NEW_ARRAY(arena, const char *, graph->value_count);
  const Region *body = &graph->body;
  Uses arguments = uses_of(w, body->arguments.items, body->arguments.count);
  Uses results = uses_of(w, body->results.items, body->results.count);
  for (int i = 0; i < graph->variables.count; i++) write_variable(w, &graph->variables.items[i]);
  text_add(text, "func.func ");
  write_symbol(text, graph->name);
  write_uses(w, "(", arguments, NAMES | TYPES, ")");
  write_uses(w, " -> (", results, TYPES, ") {\n");
  write_body(w, body, "func.return");
  text_add(text, "\n");
}
