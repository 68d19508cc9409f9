// Kernels and programs as text. A kernel's text is also its key in the cache, so it must say
// everything that the emitters read.
#include <ctype.h>
#include <inttypes.h>

#include "lower/lowering.h"

static const char *const kind_names[] = {
#define X(KIND) #KIND,
    NODE_KINDS(X)
#undef X
};

typedef struct Printer {
  Text text;
  Kernel *kernel;
} Printer;

static void note_symbols(Printer *p, Extent e) {
  for (int i = 0; i < e->count && e->symbolic; i++) note_symbols(p, e->terms[i].extent);
  if (e->kind != EXTENT_SYMBOL) return;
  for (int i = 0; i < p->kernel->symbols.count; i++)
    if (p->kernel->symbols.items[i] == e->value) return;
  PUSH(p->text.arena, p->kernel->symbols, (int)e->value);
  if (e->range.low < 1) text_add(&p->text, " (s%d has any sign)", (int)e->value);
}

static void add_extent(Printer *p, const char *before, Extent e) {
  text_add(&p->text, "%s", before);
  extent_print(&p->text, e, NULL);
  note_symbols(p, e);
}

static void add_variable(Printer *p, const char *before, Extent variable) {
  add_extent(p, before, variable);
  if (variable->variables) add_extent(p, " < ", variable->terms[0].extent);
}

static void add_lanes(Printer *p, Lanes lanes) {
  add_variable(p, " lanes ", lanes.lane);
  add_extent(p, " full ", lanes.full);
  add_extent(p, " rest ", lanes.rest);
}

static void add_kind(Printer *p, int64_t kind) {
  size_t start = p->text.length;
  text_add(&p->text, " %s", kind_names[kind]);
  for (char *c = p->text.chars + start; *c; c++) *c = (char)tolower(*c);
}

static void add_place(Printer *p, Node load) {
  text_add(&p->text, " %c%d", load->stage->kind == STAGE_CONSTANT ? 'c' : 'b',
           kernel_slot(p->kernel, load->stage));
  add_extent(p, "[", load->offset);
  if (load->args[0]) {
    text_add(&p->text, " + %%%d", load->args[0]->place);
    add_extent(p, " times ", load->stride);
  }
  text_add(&p->text, "]");
  if (!extent_is(load->index, 0)) add_extent(p, " if ", load->index);
}

static void add_node(Printer *p, Node n) {
  text_add(&p->text, "  %%%d = %s", n->place, tj_type_name(n->type));
  add_kind(p, n->kind);
  if (n->kind == NODE_REDUCE) add_kind(p, n->value.integer);
  if (n->kind == NODE_LITERAL && is_float(n->type))
    text_add(&p->text, " %.17g", n->value.real);
  else if (n->kind == NODE_LITERAL || (n->kind != NODE_REDUCE && n->value.integer))
    text_add(&p->text, " %" PRId64, n->value.integer);
  if (n->kind == NODE_LOAD) {
    add_place(p, n);
  } else {
    for (int i = 0; i < COUNT_OF(n->args) && n->args[i]; i++)
      text_add(&p->text, " %%%d", n->args[i]->place);
    if (n->index) add_extent(p, " ", n->index);
    for (int i = 0; i < (n->kind == NODE_REDUCE ? 1 : n->count); i++)
      add_variable(p, " over ", n->extents[i]);
    if (n->kind == NODE_REDUCE && n->count > 1) add_lanes(p, node_lanes(n));
  }
  text_add(&p->text, n == p->kernel->tile ? " (tile)\n" : "\n");
}

static void add_lookahead(Printer *p, const char *verb, Lookahead ahead) {
  text_add(&p->text, "  %s", verb);
  add_place(p, ahead.access);
  add_extent(p, " + ", ahead.distance);
  text_add(&p->text, "\n");
}

Text kernel_text(Lowering *l, Kernel *k, Text buffer) {
  buffer.length = 0;
  Printer p = {buffer, k};
  for (int i = 0; i < k->loop_count; i++) {
    add_variable(&p, i < k->unit_loops ? "  units " : "  loop ", k->loops[i].variable);
    if (k->loops[i].step > 1) text_add(&p.text, " step %d", k->loops[i].step);
    if (i == k->loop_count - 1 && k->lanes.lane) add_lanes(&p, k->lanes);
    text_add(&p.text, "\n");
  }
  NodeList roots = {0};
  for (int i = 0; i < k->stores.count; i++) {
    PUSH(l->arena, roots, k->stores.items[i].value);
    PUSH(l->arena, roots, k->stores.items[i].target->args[0]);
  }
  NodeList nodes = node_list(l->nodes, roots.items, roots.count);
  for (int i = 0; i < nodes.count; i++) add_node(&p, nodes.items[i]);
  for (int i = 0; i < k->stores.count; i++) {
    text_add(&p.text, "  store %%%d to", k->stores.items[i].value->place);
    add_place(&p, k->stores.items[i].target);
    text_add(&p.text, "\n");
  }
  for (int i = 0; i < k->lookaheads.count; i++)
    add_lookahead(&p, "prefetch", k->lookaheads.items[i]);
  for (int i = 0; i < k->claims.count; i++) add_lookahead(&p, "claim", k->claims.items[i]);
  if (k->swept.count) {
    add_extent(&p, "  swept by ", k->swept_rows);
    text_add(&p.text, " rows\n");
  }
  if (k->cold) text_add(&p.text, "  cold\n");
  if (k->part_length) text_add(&p.text, "  in parts of %" PRId64 "\n", k->part_length);
  if (k->crowded && !extent_is(k->crowded, 0)) {
    add_extent(&p, "  crowded if ", k->crowded);
    text_add(&p.text, k->spare_tile ? ", with a spare tile\n" : "\n");
  }
  if (k->direct) text_add(&p.text, "  direct\n");
  if (k->tail) text_add(&p.text, "  the last %d steps by rows\n", k->tail);
  if (k->rows_first) text_add(&p.text, "  rows first\n");
  if (k->large_result) text_add(&p.text, "  large\n");
  if (k->streams) {
    add_extent(&p, "  past the cache if ", k->streams);
    text_add(&p.text, ", aligned to %d\n", k->row_alignment);
  }
  // The plan reads these from the first of several equal kernels.
  if (k->run_size) {
    add_extent(&p, "  in runs of ", k->run_size);
    add_extent(&p, " within ", k->batch_size);
    text_add(&p.text, "\n");
  }
  return p.text;
}

static void print_step(Text *text, const Step *step, const int64_t *symbols) {
  static const char *const steps[] = {"kernel", "label", "jump", "check", "call"};
  static const char *const stages[] = {"t", "const", "in", "out"};
  text_add(text, "%4d: %s", step->index, steps[step->kind]);
  if (step->kernel || step->label)
    text_add(text, " %d", step->kernel ? step->kernel->id : step->label->index);
  for (int i = 0; i < step->buffers.count; i++) {
    const Stage *stage = step->buffers.items[i];
    text_add(text, " %s%d", stages[stage->kind],
             stage->kind >= STAGE_INPUT ? stage->port : stage->id);
    if (step->kernel && !extent_is(step->origins[i], 0)) {
      text_add(text, "[");
      extent_print(text, step->origins[i], symbols);
      text_add(text, ":]");
    }
    if (i || !step->kernel) continue;
    text_add(text, " : ");
    print_shape(text, stage->type, stage->rank, stage->shape, symbols);
    text_add(text, " <-");
  }
  text_add(text, step->message ? "  // %s\n" : "\n", step->message);
}

void print_program(Text *text, const Program *program, const int64_t *symbols) {
  if (program->folds.count) text_add(text, "once:\n");
  for (int i = 0; i < program->folds.count; i++) print_step(text, program->folds.items[i], symbols);
  text_add(text, "each run:\n");
  for (int i = 0; i < program->steps.count; i++) print_step(text, program->steps.items[i], symbols);
  for (int i = 0; i < program->kernels.count; i++)
    text_add(text, "\nkernel %d:\n%s", i, program->kernels.items[i]->text);
}
