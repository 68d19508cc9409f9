// Prints a graph's inputs, outputs and guards, and what it asks of an implementation in the
// specification's terms: its profiles and extensions, its level, and its departures.
#include "frontend/print/print.h"

static void print_set(Text *text, unsigned set, const char *const *names) {
  for (const char *separator = ""; set; set &= set - 1, separator = ", ")
    text_add(text, "%s%s", separator, names[__builtin_ctz(set)]);
}

void print_needs(Text *text, unsigned needs) {
  static const char *const names[] = {
      "PRO-INT",         "PRO-FP",      "EXT-INT16",       "EXT-INT4",         "EXT-INT64",
      "EXT-BF16",        "EXT-FP8E4M3", "EXT-FP8E5M2",     "EXT-FFT",          "EXT-VARIABLE",
      "EXT-CONTROLFLOW", "EXT-DYNAMIC", "EXT-DOUBLEROUND", "EXT-INEXACTROUND", "EXT-SHAPE",
  };
  if (!(needs & (PRO_INT | PRO_FP))) text_add(text, "PRO-INT or PRO-FP%s", needs ? ", " : "");
  print_set(text, needs, names);
}

// ---- Level 8K

enum { LEVEL_RANK = 6, LEVEL_WINDOW = 8192, LEVEL_SCALE = 256, LEVEL_NESTING = 6, LEVEL_LIST = 64 };

typedef struct Level {
  const int64_t *symbols;
  bool is_open;       // something depends on symbols that were not given
  const char *excess; // the first thing found that is past the level
} Level;

// An extent that is not known counts as 1. A double cannot overflow in the products below.
static double size_of(Level *level, Extent e) {
  int64_t value = 1;
  if (e && e->symbolic && !level->symbols)
    level->is_open = true;
  else if (e)
    extent_evaluate(e, level->symbols, &value);
  return (double)value;
}

static void limit(Level *level, double value, double most, const char *what) {
  if (value > most && !level->excess) level->excess = what;
}

static void measure_value(Level *level, const Value *value) {
  double bytes = type_info[value->type].bits < 8 ? 1 : type_info[value->type].bits / 8.0;
  for (int i = 0; i < value->rank; i++) bytes *= size_of(level, value->shape[i]);
  limit(level, value->rank, LEVEL_RANK, "a rank");
  limit(level, bytes, UINT32_MAX, "a tensor's size");
}

// The extent of the kernel or the transform along spatial axis `i`, if the operator has one.
static Extent kernel_extent(const Op *op, int i) {
  switch (op->kind) {
  case OP_CONV2D:
  case OP_CONV3D:
  case OP_TRANSPOSE_CONV2D: return op->operands.items[1]->shape[1 + i];
  case OP_DEPTHWISE_CONV2D: return op->operands.items[1]->shape[i];
  case OP_FFT2D:
  case OP_RFFT2D: return op->operands.items[0]->shape[1 + i];
  default: return op->attributes.kernel[i];
  }
}

static void measure_window(Level *level, const Op *op) {
  const Attributes *a = &op->attributes;
  for (int i = 0; i < (op->kind == OP_CONV3D ? 3 : 2); i++) {
    double reach = size_of(level, kernel_extent(op, i)) * size_of(level, a->dilation[i]);
    limit(level, reach, LEVEL_WINDOW, "a kernel");
    limit(level, size_of(level, a->stride[i]), LEVEL_WINDOW, "a stride");
  }
  for (int i = 0; i < COUNT_OF(a->pad); i++)
    limit(level, size_of(level, a->pad[i]), LEVEL_WINDOW, "a pad");
  for (int i = 0; op->kind == OP_RESIZE && i < 4; i += 2) {
    const Extent *scale = &op->operands.items[1]->elements[i];
    limit(level, size_of(level, scale[0]) / size_of(level, scale[1]), LEVEL_SCALE, "a scale");
  }
}

static void measure_region(Level *level, const Region *region, int depth) {
  limit(level, depth, LEVEL_NESTING, "the nesting");
  for (int i = 0; i < region->arguments.count; i++)
    measure_value(level, region->arguments.items[i]);
  for (int i = 0; i < region->ops.count; i++) {
    const Op *op = region->ops.items[i];
    int listed = MAX(op->operands.count - (op->kind == OP_COND_IF), op->results.count);
    limit(level, listed, LEVEL_LIST, "a list of tensors");
    measure_window(level, op);
    for (int j = 0; j < op->results.count; j++) measure_value(level, op->results.items[j]);
    for (int j = 0; j < 2 && op->regions[j]; j++) measure_region(level, op->regions[j], depth + 1);
  }
}

static void print_level(Text *text, const Graph *graph, const int64_t *symbols) {
  Level level = {.symbols = symbols};
  measure_region(&level, &graph->body, 0);
  if (level.excess)
    text_add(text, "  level: none, since %s is past level 8K\n", level.excess);
  else
    text_add(text, "  level: 8K%s\n", level.is_open ? ", for inputs that keep within it" : "");
}

// ---- The signature

static void print_conformance(Text *text, const Module *module, const Graph *graph,
                              const int64_t *symbols) {
  static const char *const departure_names[] = {
      "ranks that differ from the rule", "-1 as an extent", "strides that leave a remainder",
      "types outside the tables",        "older spellings", "unknown attributes",
  };
  text_add(text, "  needs: ");
  print_needs(text, module->needs | (graph ? graph->needs : 0));
  text_add(text, "\n");
  if (graph) print_level(text, graph, symbols);
  unsigned departures = module->departures | (graph ? graph->departures : 0);
  if (!departures) return;
  text_add(text, "  not strict TOSA: ");
  print_set(text, departures, departure_names);
  text_add(text, "\n");
}

static void print_ports(Text *text, const char *label, const tj_port *ports, int count,
                        Value *const *values, const int64_t *symbols) {
  for (int i = 0; i < count; i++) {
    text_add(text, "  %s %d (", label, i);
    print_name(text, ports[i].name);
    text_add(text, "): ");
    TensorType declared = {ports[i].type, ports[i].rank, ports[i].shape};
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
