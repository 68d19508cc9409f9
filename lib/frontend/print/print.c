// Prints a graph's operators, and holds what the other printers share.
#include "frontend/print/print.h"

#include <inttypes.h>
#include <string.h>

void print_name(Text *text, const char *name) {
  size_t start = text->length;
  text_add(text, "%s", name);
  defuse(text->chars + start);
  for (char *c = text->chars + start; (c = strpbrk(c, "\"\\"));) *c = '?';
}

void print_real(Text *text, double value, int precision, bool with_exponent) {
  size_t start = text->length;
  text_add(text, with_exponent ? "%.*e" : "%.*g", precision, value);
  char *comma = strchr(text->chars + start, ',');
  if (comma) *comma = '.';
}

static void print_extents(Text *text, const Extent *extents, int count, const int64_t *symbols) {
  text_add(text, "[");
  for (int i = 0; i < count; i++) {
    text_add(text, "%s", i ? ", " : "");
    extent_print(text, extents[i], symbols);
  }
  text_add(text, "]");
}

void print_shape(Text *text, tj_type type, int rank, const Extent *shape, const int64_t *symbols) {
  for (int i = 0; i < rank; i++) {
    bool is_simple = symbols || !shape[i]->count;
    text_add(text, "%s", is_simple ? "" : "(");
    extent_print(text, shape[i], symbols);
    text_add(text, "%sx", is_simple ? "" : ")");
  }
  text_add(text, "%s", tj_type_name(type));
}

void print_type(Text *text, const Value *value, const int64_t *symbols) {
  if (value->type == TJ_SHAPE) {
    text_add(text, "!tosa.shape<%d> ", shape_length(value));
    print_extents(text, value->elements, shape_length(value), symbols);
    return;
  }
  text_add(text, "tensor<");
  print_shape(text, value->type, value->rank, value->shape, symbols);
  text_add(text, ">");
}

// ---- Operators as text

typedef struct Printer {
  Text *text;
  const int64_t *symbols;
  int count; // of the attributes printed for this operator
} Printer;

static void print_values(Printer *p, Value *const *values, int count, bool with_types) {
  for (int i = 0; i < count; i++) {
    text_add(p->text, "%s%%", i ? ", " : "");
    print_name(p->text, values[i]->name);
    if (!with_types) continue;
    text_add(p->text, ": ");
    print_type(p->text, values[i], p->symbols);
  }
}

static void print_scalar(Text *text, tj_type type, Scalar scalar) {
  if (is_float(type))
    print_real(text, scalar.real, 9, false);
  else
    text_add(text, "%" PRId64, scalar.integer);
}

static void print_constant(Printer *p, const Value *value) {
  const Constant *constant = value->constant;
  text_add(p->text, " %s", !constant->data ? "elided" : constant->splat ? "" : "[...]");
  if (constant->data && constant->splat)
    print_scalar(p->text, value->type, scalar_load(value->type, constant->data));
}

static void start_attribute(Printer *p, const char *name) {
  text_add(p->text, "%s%s", p->count++ ? ", " : " {", name);
}

static bool is_switch(const AttributeRow *row) {
  return row->holds == HOLDS_FLAG || row->holds == HOLDS_CHOICE;
}

static void print_attribute(Printer *p, const Op *op, const Slot *slot) {
  const void *field = attribute_field(&op->attributes, slot->row);
  start_attribute(p, slot->name);
  text_add(p->text, " = ");
  switch (slot->row->holds) {
  case HOLDS_AXIS: text_add(p->text, "%d", *(const int *)field); break;
  case HOLDS_PERMS:
    text_add(p->text, "[");
    for (int i = 0; i < op->operands.items[0]->rank; i++)
      text_add(p->text, "%s%d", i ? ", " : "", ((const int *)field)[i]);
    text_add(p->text, "]");
    break;
  case HOLDS_WINDOW: print_extents(p->text, field, slot_length(slot), p->symbols); break;
  case HOLDS_TYPE: text_add(p->text, "%s", tj_type_name(*(const tj_type *)field)); break;
  case HOLDS_BOUND:
    print_scalar(p->text, op->operands.items[0]->type, *(const Scalar *)field);
    break;
  default: print_name(p->text, *(const char *const *)field);
  }
}

// Flags and choices come last, by the names of their fields, and only if they are set.
static void print_attributes(Printer *p, const Op *op) {
  Form form;
  op_form(op->kind, &form);
  p->count = 0;
  for (int i = 0; i < form.attributes.count; i++) {
    const Slot *slot = &form.attributes.items[i];
    if (slot->row->holds != HOLDS_OTHER && !is_switch(slot->row)) print_attribute(p, op, slot);
  }
  for (const AttributeRow *row = attribute_rows; row->name; row++)
    if (is_switch(row) && *(const bool *)attribute_field(&op->attributes, row))
      start_attribute(p, row->field);
  if (p->count) text_add(p->text, "}");
}

static void print_region(Printer *p, const Region *region, int indent);

static void print_op(Printer *p, const Op *op, int indent) {
  text_add(p->text, "%*s", indent, "");
  print_values(p, op->results.items, op->results.count, false);
  text_add(p->text, "%s%s%s", op->results.count ? " = " : "", op_name(op->kind),
           op->operands.count ? " " : "");
  print_values(p, op->operands.items, op->operands.count, false);
  if (op->kind == OP_CONST) print_constant(p, op->results.items[0]);
  print_attributes(p, op);
  for (int i = 0; i < op->results.count; i++) {
    text_add(p->text, "%s", i ? ", " : " : ");
    print_type(p->text, op->results.items[i], p->symbols);
  }
  for (int i = 0; i < 2 && op->regions[i]; i++) {
    text_add(p->text, " %s", !i ? "" : op->kind == OP_COND_IF ? "else " : "do ");
    print_region(p, op->regions[i], indent);
  }
  text_add(p->text, "\n");
}

static void print_region(Printer *p, const Region *region, int indent) {
  text_add(p->text, "(");
  print_values(p, region->arguments.items, region->arguments.count, true);
  text_add(p->text, ") {\n");
  for (int i = 0; i < region->ops.count; i++) print_op(p, region->ops.items[i], indent + 2);
  text_add(p->text, "%*s%s%s", indent + 2, "", indent ? "yield" : "return",
           region->results.count ? " " : "");
  print_values(p, region->results.items, region->results.count, false);
  text_add(p->text, "\n%*s}", indent, "");
}

void print_graph(Text *text, const Graph *graph, const int64_t *symbols) {
  for (int i = 0; i < graph->variables.count; i++) {
    text_add(text, "variable @");
    print_name(text, graph->variables.items[i].name);
    text_add(text, " : ");
    print_type(text, graph->variables.items[i].value, symbols);
    text_add(text, "\n");
  }
  text_add(text, "function @");
  print_name(text, graph->name);
  print_region(&(Printer){text, symbols, 0}, &graph->body, 0);
  text_add(text, "\n");
}
