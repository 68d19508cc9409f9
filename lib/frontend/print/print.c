// Prints a graph's signature and its operators.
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

void print_shape(Text *text, const Value *value, const int64_t *symbols) {
  for (int i = 0; i < value->rank; i++) {
    Extent e = value->shape[i];
    bool is_simple = symbols || extent_is_constant(e) || e->kind == EXTENT_SYMBOL;
    text_add(text, "%s", is_simple ? "" : "(");
    extent_print(text, e, symbols);
    text_add(text, "%sx", is_simple ? "" : ")");
  }
  text_add(text, "%s", tj_type_name(value->type));
}

static void print_type(Text *text, const Value *value, const int64_t *symbols) {
  if (value->type == TJ_SHAPE) {
    text_add(text, "!tosa.shape<%d> ", shape_length(value));
    print_extents(text, value->elements, shape_length(value), symbols);
    return;
  }
  text_add(text, "tensor<");
  print_shape(text, value, symbols);
  text_add(text, ">");
}

// ---- The signature

static void print_ports(Text *text, const char *label, const tj_port *ports, int count,
                        Value *const *values, const int64_t *symbols) {
  for (int i = 0; i < count; i++) {
    text_add(text, "  %s %d (", label, i);
    print_name(text, ports[i].name);
    text_add(text, "): ");
    Type declared = {ports[i].type, ports[i].rank, ports[i].shape};
    if (values)
      print_type(text, values[i], symbols);
    else
      text_add(text, "%s", type_text(text->arena, declared));
    text_add(text, "\n");
  }
}

static void print_guard(Text *text, const Guard *guard) {
  static const char *const relations[] = {
      [EQUAL] = " == ",
      [AT_MOST] = " <= ",
      [BROADCASTS] = " broadcasts with ",
      [BROADCASTS_TO] = " is 1 or ",
      [MULTIPLE_OF] = " is a multiple of ",
      [POWER_OF_TWO] = " is a power of two",
  };
  text_add(text, "  guard: ");
  extent_print(text, guard->a, NULL);
  text_add(text, "%s", relations[guard->relation]);
  if (guard->relation != POWER_OF_TWO) extent_print(text, guard->b, NULL);
  text_add(text, "  (");
  print_name(text, guard->subject.name);
  if (guard->subject.where.line) text_add(text, ", line %d", guard->subject.where.line);
  text_add(text, ")\n");
}

void print_signature(Text *text, const Module *module, const Graph *graph, const int64_t *symbols) {
  Ports ports = module->ports;
  text_add(text, "function @");
  print_name(text, module->entry->name);
  text_add(text, "\n");
  print_ports(text, "input", ports.inputs, ports.input_count,
              graph ? graph->body.arguments.items : NULL, symbols);
  print_ports(text, "output", ports.outputs, ports.output_count,
              graph ? graph->body.results.items : NULL, symbols);
  // Given symbols have passed the guards, so there is nothing left to say of those.
  for (int i = 0; graph && !symbols && i < graph->guards.count; i++)
    print_guard(text, graph->guards.items[i]);
  if (!graph) text_add(text, "  shapes are checked once the ranks of the inputs are known\n");
  print_conformance(text, module, graph, symbols);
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

static void start_attribute(Printer *p, const char *name, bool has_value) {
  text_add(p->text, "%s%s%s", p->count++ ? ", " : " {", name, has_value ? " = " : "");
}

const Extent *window_attribute(const Attributes *a, const char *name) {
  return *name == 'k' ? a->kernel : *name == 's' ? a->stride : *name == 'd' ? a->dilation : a->pad;
}

// Prints the attribute of `slot`, unless it is a flag.
static void print_attribute(Printer *p, const Op *op, const Slot *slot) {
  const Attributes *a = &op->attributes;
  const char *name = slot->name;
  const Value *input = op->operands.count ? op->operands.items[0] : NULL;
  if (slot->rank == 1) {
    start_attribute(p, name, true);
    print_extents(p->text, window_attribute(a, name), slot->extents[0][0] - '0', p->symbols);
  } else if (input && !strcmp(name, "perms")) {
    start_attribute(p, "perms = [", false);
    for (int i = 0; i < input->rank; i++) text_add(p->text, "%s%d", i ? ", " : "", a->perms[i]);
    text_add(p->text, "]");
  } else if (input && strstr(name, "_val")) {
    start_attribute(p, name, true);
    print_scalar(p->text, input->type, !strcmp(name, "min_val") ? a->min_val : a->max_val);
  } else if (!strcmp(name, "axis")) {
    start_attribute(p, name, true);
    text_add(p->text, "%d", a->axis);
  } else if (!strcmp(name, "acc_type") || !strcmp(name, "name") || !strcmp(name, "operator_name")) {
    start_attribute(p, name, true);
    print_name(p->text, a->name ? a->name : tj_type_name(a->acc_type));
  }
}

static void print_attributes(Printer *p, const Op *op) {
  const Attributes *a = &op->attributes;
  const struct {
    const char *name;
    bool is_set;
  } flags[] = {
      {"local_bound", a->local_bound},
      {"ignore_nan", a->ignore_nan},
      {"round", a->round},
      {"inverse", a->inverse},
      {"bilinear", a->bilinear},
      {"scale32", a->scale32},
      {"double_round", a->double_round},
      {"per_channel", a->per_channel},
      {"input_unsigned", a->input_unsigned},
      {"output_unsigned", a->output_unsigned},
  };
  Form form;
  op_form(op->kind, &form);
  p->count = 0;
  for (int i = 0; i < form.attributes.count; i++) print_attribute(p, op, &form.attributes.items[i]);
  for (int i = 0; i < COUNT_OF(flags); i++)
    if (flags[i].is_set) start_attribute(p, flags[i].name, false);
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
