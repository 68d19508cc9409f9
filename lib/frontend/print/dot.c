// Draws a graph for Graphviz. Each computed value is a box, and each kernel a cluster of them.
// Constants and shapes are left out, since they would outnumber the rest.
#include "frontend/print/print.h"

typedef struct Drawing {
  Text *text;
  const int64_t *symbols;
  const int *groups;
} Drawing;

static bool is_drawn(const Value *value) { return !value->constant && value->type != TJ_SHAPE; }

static void draw_edge(const Drawing *d, const Value *from, const Value *to, const char *style) {
  if (is_drawn(from)) text_add(d->text, "  v%d -> v%d%s;\n", from->id, to->id, style);
}

// `op` is NULL for an argument.
static void draw_value(const Drawing *d, const Value *value, const Op *op) {
  text_add(d->text, "  v%d [label=\"%%", value->id);
  print_name(d->text, value->name);
  if (op) text_add(d->text, " = %s", op_name(op->kind));
  text_add(d->text, "\\n");
  print_shape(d->text, value->type, value->rank, value->shape, d->symbols);
  text_add(d->text, "\"%s];\n", op ? "" : ", shape=ellipse");
  int group = op ? d->groups[value->id] : -1;
  if (group >= 0)
    text_add(d->text, "  subgraph cluster_%d { label=\"kernel %d\"; v%d; }\n", group, group,
             value->id);
}

static void draw_region(const Drawing *d, const Region *region);

// Dashed edges carry values into and out of regions.
static void draw_regions(const Drawing *d, const Op *op) {
  const char *dashed = " [style=dashed]";
  bool is_loop = op->kind == OP_WHILE_LOOP;
  for (int i = 0; i < 2; i++) {
    const Region *region = op->regions[i];
    draw_region(d, region);
    for (int j = 0; j < region->arguments.count; j++)
      draw_edge(d, op->operands.items[j + !is_loop], region->arguments.items[j], dashed);
    for (int j = 0; j < MIN(region->results.count, op->results.count); j++)
      draw_edge(d, region->results.items[j], op->results.items[j], dashed);
  }
}

static void draw_op(const Drawing *d, const Op *op) {
  if (op->regions[0]) draw_regions(d, op);
  // The operands of control flow enter its regions; only a condition bears on the results.
  int direct = op->regions[0] ? op->kind == OP_COND_IF : op->operands.count;
  for (int i = 0; i < op->results.count; i++) {
    const Value *value = op->results.items[i];
    if (!is_drawn(value)) continue;
    draw_value(d, value, op);
    for (int j = 0; j < direct; j++) draw_edge(d, op->operands.items[j], value, "");
  }
}

static void draw_region(const Drawing *d, const Region *region) {
  for (int i = 0; i < region->arguments.count; i++)
    if (is_drawn(region->arguments.items[i])) draw_value(d, region->arguments.items[i], NULL);
  for (int i = 0; i < region->ops.count; i++) draw_op(d, region->ops.items[i]);
}

void print_dot(Text *text, const Graph *graph, const int64_t *symbols, const int *groups) {
  text_add(text, "digraph \"");
  print_name(text, graph->name);
  text_add(text, "\" {\n"
                 "  graph [fontname=Helvetica, fontsize=10, labeljust=l, style=\"rounded,filled\", "
                 "color=lightsteelblue, fillcolor=aliceblue];\n"
                 "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, "
                 "fillcolor=white];\n");
  draw_region(&(Drawing){text, symbols, groups}, &graph->body);
  for (int i = 0; i < graph->body.results.count; i++) {
    const Value *value = graph->body.results.items[i];
    text_add(text, "  out%d [label=\"output %d\", shape=ellipse];\n", i, i);
    if (is_drawn(value)) text_add(text, "  v%d -> out%d;\n", value->id, i);
  }
  text_add(text, "}\n");
}
