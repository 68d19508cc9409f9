// Reductions down the columns of a large matrix. Memory is quick only along the rows, so a long run
// of totals lies on the stack, and a few rows at a time sweep across it. Each total still takes its
// terms in order, so none of this changes a result.
#include "lower/emit/emit.h"

enum { SWEPT_LANES = 4096 };

typedef struct Sweep {
  Val vectors[2], rows[2]; // the first and the end
  Val totals[MAX_SWEPT];
  int done; // of the kernel's swept reductions
} Sweep;

static Val place_of_total(Emitter *e, const Sweep *s, int i, Val vector) {
  Val lane = times(e, sub(e, vector, s->vectors[0]), lane_width(e->kernel->lanes));
  return element_at(e, memory_type(e, e->kernel->swept.items[i]->type), s->totals[i], lane);
}

static Val load_total(Emitter *e, const Sweep *s, int i, Val vector) {
  tj_type type = e->kernel->swept.items[i]->type;
  Val place = place_of_total(e, s, i, vector);
  return from_memory(
      e, type, load(in_place(e), LLVMVectorType(memory_type(e, type), (unsigned)e->lanes), place));
}

static void assume_done(Emitter *e, const Sweep *s, Val vector) {
  for (int i = 0; i < s->done; i++)
    assume(e, e->kernel->swept.items[i], load_total(e, s, i, vector));
}

static void add_rows(Emitter *e, void *context, Val vector) {
  const Sweep *s = context;
  Node n = e->kernel->swept.items[s->done];
  assume_done(e, s, vector);
  Val starts = compare(e, LLVMIntEQ, s->rows[0], integer(e, 0));
  Val total = choose(e, starts, splat(e, emit_node(e, n->args[1]), e->lanes),
                     load_total(e, s, s->done, vector));
  total = to_memory(e, n->type, reduce_range(e, n, total, s->rows[0], s->rows[1]));
  Val place = place_of_total(e, s, s->done, vector);
  store(in_place(e), total, place);
}

static void store_totals(Emitter *e, void *context, Val vector) {
  assume_done(e, context, vector);
  vector_stores(e, NULL, vector);
}

void emit_sweep(Emitter *e, Val begin, Val end) {
  const Kernel *k = e->kernel;
  Sweep s = {.vectors = {begin, end}};
  Counter blocks;
  open_blocks(e, &blocks, s.vectors, integer(e, SWEPT_LANES / lane_width(k->lanes)));
  for (; s.done < k->swept.count; s.done++) {
    Node n = k->swept.items[s.done];
    s.totals[s.done] = stack_array(e, memory_type(e, n->type), SWEPT_LANES);
    s.rows[0] = integer(e, 0);
    s.rows[1] = emit_extent(e, n->extents[0]->terms[0].extent);
    Counter groups;
    open_blocks(e, &groups, s.rows, emit_extent(e, k->swept_rows));
    each_vector(e, k->lanes, s.vectors[0], s.vectors[1], NULL, add_rows, &s);
    close_loop(e, &groups);
  }
  each_vector(e, k->lanes, s.vectors[0], s.vectors[1], NULL, store_totals, &s);
  close_loop(e, &blocks);
}
