// Prefetching. A contraction's multiply loop has issue slots to spare, so each turn of it asks
// for a line or two of what comes next; a burst before the loop would only stall it. There are
// three streams: the next panel of weights, the next tile's rows of `a`, and what the epilogue will
// touch. Other kernels prefetch what traffic.c has listed.
#include "lower/emit/tile.h"

enum { MAX_FETCHES = 12, MANY_TILES = 16, LONE_LEAD = 4096, TABLE_LINES = 64, TILES_DOWN = 3 };

// Of the panel, for one turn.
static int64_t turn_bytes(const Emitter *e) {
  const Kernel *k = e->kernel;
  return steps_per_turn(e) * (int64_t)lane_width(k->lanes) * k->tile->value.integer *
         type_info[k->tile->args[1]->type].size;
}

// A tile that is alone uses each weight once, and so fetches its own panel, just ahead.
static bool is_alone(Emitter *e) {
  int64_t units;
  return is_known(emit_extent(e, e->kernel->units), &units) && units == 1;
}

// Lines of the next panel for each turn. Weights come from far away on every run, but
// `rows_first` has only a few, which its first tile brings.
static int panel_fetches(Emitter *e) {
  if (e->kernel->tile->args[1]->stage->kind != STAGE_CONSTANT || e->kernel->rows_first) return 0;
  const Loop *rows = &e->kernel->loops[e->kernel->unit_loops - 1];
  int64_t count; // a single row does little but load
  if (e->target->follows_streams && is_alone(e) && is_known(emit_extent(e, rows->extent), &count) &&
      count == 1)
    return 0;
  int64_t sharers = rows->count->range.low >= MANY_TILES ? MANY_TILES / 2 : is_alone(e) ? 1 : 2;
  return (int)MIN(ceil_div(turn_bytes(e), sharers * CACHE_LINE), MAX_FETCHES);
}

// The variable of the sum, if it is one long loop of vector instructions.
static Extent plain_depth(const Kernel *k, int64_t least_extent) {
  Node dot = k->tile;
  bool plain =
      dot->count == 1 && !uses_matrix_unit(k) && dot->extents[0]->range.high >= least_extent - 1;
  return plain ? dot->extents[0] : NULL;
}

// Bytes from this panel to the next. After the last comes the next kernel's, unless more rows will
// need the first and it is gone.
static Val to_next_panel(Emitter *e, const Val *range, Val column, Val panel) {
  Val all = op(e, LLVMMul, panel, sub(e, range[3], range[2]));
  Val returns = both(e, compare(e, LLVMIntEQ, column, sub(e, range[3], integer(e, 1))),
                     both(e, compare(e, LLVMIntNE, range[1], emit_extent(e, e->kernel->units)),
                          compare(e, LLVMIntSGT, all, integer(e, e->target->cache_bytes / 2))));
  return choose(e, returns, sub(e, panel, all), panel);
}

// Bytes from one fetch to the next, for a whole tile. The rows of the call share out a panel.
static Val fetch_spacing(Emitter *e, const Tile *t, const Val *range) {
  Val bytes = integer(e, turn_bytes(e)),
      shares = times(e, sub(e, range[1], range[0]), panel_fetches(e));
  if (!is_alone(e)) {
    bytes = op(e, LLVMMul, bytes, times(e, emit_extent(e, t->rows->count), t->rows->step));
    shares = op(e, LLVMMul, shares, emit_extent(e, t->rows->extent));
  }
  return least(e, divide_up(e, bytes, shares), integer(e, CACHE_LINE));
}

// The tiles of one call fetch the next panel, or the next part of this one.
static void aim_at_panel(Emitter *e, const Tile *t, const Val *range, Val unit, Val column,
                         Fetches *f) {
  const Kernel *k = e->kernel;
  Node dot = k->tile;
  int64_t fetches = panel_fetches(e), bytes = turn_bytes(e);
  if (!fetches) return;
  for (int i = 0; i < dot->count; i++) bind_variable(e, dot->extents[i], integer(e, 0));
  f->step = fetch_spacing(e, t, range);
  Val all_turns = op(e, LLVMUDiv, emit_extent(e, k->depth), integer(e, steps_per_turn(e)));
  Val turns = k->part_length ? op(e, LLVMUDiv, times(e, all_turns, k->part_length),
                                  emit_extent(e, dot->extents[0]->terms[0].extent))
                             : all_turns;
  Val part = times(e, turns, bytes), start = op(e, LLVMMul, t->part, part);
  Val lead = is_alone(e) ? add(e, start, integer(e, LONE_LEAD))
                         : choose(e, compare(e, LLVMIntEQ, t->part, integer(e, k->parts - 1)),
                                  to_next_panel(e, range, column, times(e, all_turns, bytes)),
                                  add(e, start, part));
  Val next = element_at(e, e->i8, emit_address(e, dot->args[1]), lead);
  Val done =
      op(e, LLVMMul, sub(e, unit, range[0]), op(e, LLVMMul, f->step, times(e, turns, fetches)));
  f->panel = element_at(e, e->i8, next, done);
}

static bool needs_table(const Emitter *e) {
  return e->kernel->large_result && !target_finds_rows(e->target) &&
         plain_depth(e->kernel, SHALLOW_SUM);
}

// The epilogue's rows are short and far apart, which the processor does not foresee.
static Val list_lines(Emitter *e, const Tile *t) {
  const Kernel *k = e->kernel;
  Val table = stack_array(e, e->pointer, TABLE_LINES), idle = splat(e, table, TABLE_LINES);
  store(after(e, NULL, 0), idle, table);
  uint64_t both_ways = t->rows->variable->variables | VARIABLE_BIT(LANE_VARIABLE);
  int height = t->rows->step, used = 0;
  Counter row = {integer(e, 0), integer(e, height), .count = 0};
  open_loop(e, &row);
  bind_variable(e, t->rows->variable, add(e, t->first_row, row.index));
  for (int i = -1; i < k->loads.count; i++) {
    Node n = i < 0 ? k->stores.items[0].target : k->loads.items[i];
    int lines = (int)ceil_div((int64_t)t->lanes * type_info[n->type].size, CACHE_LINE);
    if ((n->offset->variables & both_ways) != both_ways || n->args[0] || n == k->tile->args[1] ||
        used + height * lines > TABLE_LINES)
      continue;
    Val places = element_at(e, e->pointer, table, times(e, row.index, lines));
    for (int64_t j = 0; j < lines; j++) {
      Val line = element_at(e, e->i8, emit_address(e, n), integer(e, j * CACHE_LINE));
      Val place = element_at(e, e->pointer, places, integer(e, used + j));
      store(in_place(e), line, place);
    }
    used += height * lines;
  }
  close_loop(e, &row);
  bind_variable(e, t->rows->variable, t->first_row);
  return table;
}

Fetches fetch_prepare(Emitter *e, const Tile *tile, const Val *range, Val unit, Val column) {
  Fetches f = {LLVMConstNull(e->pointer), integer(e, 0), LLVMConstNull(e->pointer)};
  aim_at_panel(e, tile, range, unit, column, &f);
  if (needs_table(e)) f.table = list_lines(e, tile);
  return f;
}

void fetch_step(Emitter *e, const Tile *t, bool whole, Val turn, Val *panel) {
  const Fetches *f = &t->fetches;
  // A short tile is over sooner, and would wait for memory if it took a whole share.
  Val step = whole || is_alone(e)
                 ? f->step
                 : divide_up(e, op(e, LLVMMul, f->step, t->height), integer(e, t->rows->step));
  for (int i = 0; i < panel_fetches(e); i++) {
    prefetch(e, *panel, is_alone(e) ? 1 : e->target->fetch_level);
    *panel = element_at(e, e->i8, *panel, step);
  }
  Extent variable = plain_depth(e->kernel, TABLE_LINES / 2);
  if (!variable || is_alone(e) || target_finds_rows(e->target)) return;

  if (needs_table(e)) {
    Val place =
        element_at(e, e->pointer, f->table, op(e, LLVMAnd, turn, integer(e, TABLE_LINES - 1)));
    prefetch(e, load(in_place(e), e->pointer, place), 2);
  }
  // Dense rows follow one another, so the next tile's are one run. Parts of them are not, nor are
  // the rows of one of Winograd's points.
  if (e->kernel->part_length || e->kernel->loop_count - e->kernel->unit_loops > 1) return;
  bind_variable(e, t->rows->variable, add(e, t->first_row, integer(e, t->rows->step)));
  bind_variable(e, variable, integer(e, 0));
  Val next = emit_address(e, e->kernel->tile->args[0]);
  int64_t each = (int64_t)steps_per_turn(e) * t->rows->step * lanes_per_column(e->kernel);
  prefetch(e, element_at(e, t->element, next, times(e, turn, each)), e->target->fetch_level);
}

// The distance of the kernel's Lookahead for the access, or NULL if it has none.
static Extent distance_ahead(const Kernel *k, Node access) {
  for (int i = 0; i < k->lookaheads.count; i++)
    if (k->lookaheads.items[i].access == access) return k->lookaheads.items[i].distance;
  return NULL;
}

static void fetch_vector(Emitter *e, Node access, Extent distance, int level) {
  Val address = element_at(e, memory_type(e, access->type), emit_address(e, access),
                           emit_extent(e, distance));
  int lanes = kernel_dot(e->kernel) ? lane_width(e->kernel->lanes) : e->lanes;
  for (int at = 0; at < lanes * type_info[access->type].size; at += CACHE_LINE)
    prefetch(e, element_at(e, e->i8, address, integer(e, at)), level);
}

void fetch_ahead(Emitter *e, Node access) {
  Extent distance = distance_ahead(e->kernel, access);
  if (distance) fetch_vector(e, access, distance, 1);
}

void claim_ahead(Emitter *e, const Loop *rows) {
  const Kernel *k = e->kernel;
  if (!k->claims.count) return;
  Val first = rows ? emit_extent(e, rows->variable) : NULL;
  LLVMBasicBlockRef branch = open_branch(e);
  for (int row = 0; row < (rows ? rows->step : 1); row++) {
    if (rows) bind_variable(e, rows->variable, add(e, first, integer(e, row)));
    for (int i = 0; i < k->claims.count; i++)
      fetch_vector(e, k->claims.items[i].access, k->claims.items[i].distance, FOR_WRITING);
  }
  close_branch(e, branch, e->contested);
  if (rows) bind_variable(e, rows->variable, first);
}

void fetch_column(Emitter *e, const Tile *t, Val lane) {
  Node load = e->kernel->tile;
  bind_variable(e, t->rows->variable, t->first_row);
  if (!distance_ahead(e->kernel, load)) return;
  Val here = emit_lane_address(e, load, lane);
  prefetch(e, element_at(e, t->row, here, integer(e, TILES_DOWN)), 1);
  if (target_finds_rows(e->target) && !LLVMIsNull(emit_extent(e, e->kernel->crowded))) return;
  // Crowded rows are quick only in runs, so a few tiles swap their places with those of the lanes.
  Val run = times(e, emit_extent(e, e->kernel->crowded), RUN_LINES - 1);
  Val tile = divide_up(e, t->first_row, integer(e, t->lanes));
  Val swap = sub(e, op(e, LLVMAnd, tile, run), op(e, LLVMAnd, lane, run));
  Val across = add(e, add(e, lane, swap), times(e, t->abreast, t->lanes));
  prefetch(
      e, element_at(e, t->row, emit_lane_address(e, load, across), sub(e, integer(e, 0), swap)), 2);
}
