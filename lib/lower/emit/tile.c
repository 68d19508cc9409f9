#include "lower/emit/tile.h"

Tile describe_tile(Emitter *e) {
  const Kernel *k = e->kernel;
  Tile t = {.rows = &k->loops[k->unit_loops - 1], .lanes = lane_width(k->lanes)};
  t.element = memory_type(e, k->tile->type);
  t.row = LLVMVectorType(t.element, (unsigned)t.lanes);
  return t;
}

void set_first_row(Emitter *e, Tile *t, Val first_row) {
  int64_t rows;
  Val extent = emit_extent(e, t->rows->extent), most = integer(e, t->rows->step);
  bool exact = is_known(extent, &rows) && rows % t->rows->step == 0;
  t->first_row = first_row;
  t->height = exact ? most : least(e, sub(e, extent, first_row), most);
}

void store_row(Emitter *e, const Tile *t, Val row) {
  Node node = e->kernel->tile;
  bind_variable(e, t->rows->variable, add(e, t->first_row, row));
  Val place = element_at(e, t->element, t->memory, times(e, row, t->lanes));
  Type type = node->variables & VARIABLE_BIT(LANE_VARIABLE) ? t->row : t->element;
  assume(e, node, from_memory(e, node->type, load(in_place(e), type, place)));
  emit_stores(e);
}

void store_tile(Emitter *e, void *tile, Val vector) {
  (void)vector;
  const Tile *t = tile;
  Counter row = {integer(e, 0), t->height, .count = 0};
  open_loop(e, &row);
  store_row(e, t, row.index);
  close_loop(e, &row);
}
