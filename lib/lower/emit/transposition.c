// A square tile of a load that is contiguous down the rows instead of across the lanes.
#include "lower/emit/tile.h"

enum { INTERLEAVED_BYTES = 16 }; // the runs within which every processor interleaves
enum { CACHED_ROWS = 256, STREAMED_ROWS = 1024, LEAST_TILES = 4 };
// Crowded rows all have the same place in their pages. Writing a few lines of each varies it.
enum { ABREAST = 4, WIDE_STREAMED_ABREAST = 2 };

// Part of a tile, which is transposed in `rows` registers. Each has `columns` lanes, and is
// shuffled only within runs of `rows`.
typedef struct Block {
  int rows, columns;
  bool masked;
  Val down, across; // in the tile
} Block;

// The block's part of one column of the tile.
static Val load_column(Emitter *e, const Tile *t, const Block *b, Val column) {
  Node node = e->kernel->tile;
  Val first = add(e, t->first_row, b->down), rest = emit_extent(e, e->kernel->lanes.rest);
  Val left = cast(e, LLVMTrunc, sub(e, t->height, b->down), e->i32);
  Val inside = b->masked ? compare(e, LLVMIntSLT, iota(e->i32, b->rows), left) : NULL;
  bind_variable(e, e->kernel->lanes.lane, column);
  bind_variable(e, t->rows->variable, add(e, iota(e->i64, b->rows), first));
  Val holds = emit_condition(e, node->index);
  if (e->mask) holds = both(e, holds, compare(e, LLVMIntSLT, column, rest));
  bind_variable(e, t->rows->variable, first);
  Val address = emit_lane_address(e, node, column);
  // Even a load that is wholly masked is slow if its page is absent.
  bool uniform = holds && !lane_count(holds);
  if (uniform) address = choose(e, holds, address, e->zeros);
  return load_vector(e, t->element, address, uniform ? inside : both(e, inside, holds));
}

// So many lanes, from every `rows`-th column.
static Val load_columns(Emitter *e, const Tile *t, const Block *b, int first, int lanes) {
  if (lanes == b->rows) return load_column(e, t, b, add(e, b->across, integer(e, first)));
  int order[MAX_LANES];
  for (int i = 0; i < lanes; i++) order[i] = i;
  Val low = load_columns(e, t, b, first, lanes / 2);
  return shuffle(e, low, load_columns(e, t, b, first + lanes / 2, lanes / 2), order, lanes);
}

// Interleaves the first half of the vectors with the second.
static void interleave(Emitter *e, const Block *b, Val *v) {
  Val before[MAX_TILE_HEIGHT] = {0};
  int order[2][CACHE_LINE], rows = b->rows;
  for (int i = 0; i < b->columns; i++)
    order[1][i] = (order[0][i] = i / rows * rows + i % rows / 2 + i % 2 * b->columns) + rows / 2;
  for (int i = 0; i < rows; i++) before[i] = v[i];
  for (int i = 0; i < rows; i++)
    v[i] = shuffle(e, before[i / 2], before[(i + rows) / 2], order[i % 2], b->columns);
}

// Interleaving log2(rows) times over turns columns into rows. More than two rounds stay a loop,
// since LLVM is slow to think about chains of shuffles.
static void transpose_block(Emitter *e, const Tile *t, const Block *b) {
  Val v[MAX_TILE_HEIGHT] = {0};
  int rows = e->lanes = b->rows, rounds = __builtin_ctz((unsigned)rows),
      each = rounds > 2 ? 1 : rounds;
  Binding lane = e->bindings[LANE_VARIABLE];
  for (int i = 0; i < rows; i++) v[i] = load_columns(e, t, b, i, b->columns);
  e->bindings[LANE_VARIABLE] = lane;
  e->lanes = t->lanes;
  Counter loop = {integer(e, 0), integer(e, rounds / each), .carried = v, .count = rows};
  open_loop(e, &loop);
  for (int i = 0; i < each; i++) interleave(e, b, v);
  close_loop(e, &loop);
  Val corner = element_at(e, t->element, element_at(e, t->row, t->memory, b->down), b->across);
  for (int i = 0; i < rows; i++) {
    Val place = element_at(e, t->row, corner, integer(e, i));
    store(in_place(e), v[i], place);
  }
}

// Covers `height` rows of the tile. Without a mask, the last block overlaps the one before.
static void transpose_blocks(Emitter *e, const Tile *t, Block b, Val height) {
  Val rows = integer(e, b.rows);
  Counter across = {integer(e, 0), .end = integer(e, t->lanes / b.columns)};
  Counter down = {integer(e, 0), divide_up(e, height, rows), .may_be_empty = true};
  open_loop(e, &across);
  if (open_loop(e, &down)) {
    b.across = times(e, across.index, b.columns);
    b.down = times(e, down.index, b.rows);
    if (!b.masked) b.down = least(e, b.down, sub(e, height, rows));
    transpose_block(e, t, &b);
    close_loop(e, &down);
  }
  close_loop(e, &across);
}

// Only a processor with a line in each register shuffles cheaply across all of it.
static Block block_of(const Emitter *e, const Tile *t) {
  int size = type_info[e->kernel->tile->type].size, bytes = e->target->vector_bytes;
  int run = bytes == CACHE_LINE && size == 4 ? bytes : INTERLEAVED_BYTES;
  return (Block){MIN(run / size, t->lanes), .columns = MIN(bytes / size, t->lanes)};
}

// Whether the tile can do without masks, which are slow.
static Val holds_block(Emitter *e, const Tile *t, int rows) {
  const Kernel *k = e->kernel;
  int64_t all;
  // A guard that differs from row to row is itself a mask.
  if (k->tile->index->variables & t->rows->variable->variables) return LLVMConstNull(e->i1);
  // align_rows may shorten the first tile and the last to any height.
  bool moves = k->spare_tile && !LLVMIsNull(emit_extent(e, k->crowded));
  bool known = !moves && is_known(emit_extent(e, t->rows->extent), &all);
  if (known && (all - 1) % t->lanes + 1 >= rows) return LLVMConstAllOnes(e->i1);
  return compare(e, LLVMIntSGE, t->height, integer(e, rows));
}

static void transpose_tile(Emitter *e, Tile *t) {
  Block whole = block_of(e, t);
  // Narrow elements are masked one by one, so a large block of them would be slow to compile.
  int lanes = target_lanes(e->target);
  Block masked = {MIN(whole.rows, lanes), lanes, .masked = true};
  Val fits = holds_block(e, t, whole.rows), none = integer(e, 0);
  transpose_blocks(e, t, whole, choose(e, fits, t->height, none));
  transpose_blocks(e, t, masked, choose(e, fits, none, t->height));
}

typedef struct Column {
  Tile tile;
  Val units[2];
  Type stored;   // a vector of the result
  Val leftovers; // one of those for each row of the block, if the result may stream
  bool in_runs;  // a row is stored across the tiles that lie abreast, not a tile at a time
} Column;

// Moves the tile up, to where the vectors that it loads start lines. It may then be empty.
static void align_rows(Emitter *e, Tile *t, Val crowded) {
  Node load = e->kernel->tile;
  Val address = cast(e, LLVMPtrToInt, e->buffers[kernel_slot(e->kernel, load->stage)], e->i64);
  Val past = op(e, LLVMUDiv, address, integer(e, type_info[load->type].size));
  Val first = sub(e, t->first_row, op(e, LLVMAnd, past, times(e, crowded, t->lanes - 1)));
  Val end = least(e, add(e, first, integer(e, t->lanes)), emit_extent(e, t->rows->extent));
  t->first_row = greatest(e, first, integer(e, 0));
  t->height = sub(e, end, t->first_row);
}

// Opens a loop over tiles that lie side by side, and gives the one at hand.
static Tile open_abreast(Emitter *e, const Tile *first, Counter *column) {
  Tile t = *first;
  open_loop(e, column);
  bind_variable(e, e->kernel->lanes.variable, column->index);
  t.memory =
      element_at(e, t.row, t.memory, times(e, sub(e, column->index, column->begin), t.lanes));
  return t;
}

// Each row is stored across all the tiles before the next.
static void transpose_abreast(Emitter *e, const Tile *first, Counter columns) {
  Counter column = columns, row = {integer(e, 0), first->height, .count = 0};
  Tile t = open_abreast(e, first, &column);
  transpose_tile(e, &t);
  close_loop(e, &column);
  open_loop(e, &row);
  t = open_abreast(e, first, &columns);
  fetch_column(e, &t, row.index);
  store_row(e, &t, row.index);
  close_loop(e, &columns);
  close_loop(e, &row);
}

static void transpose_if(Emitter *e, Tile *t, Counter columns, Val condition) {
  Level *root = e->root;
  LLVMBasicBlockRef branch = condition ? open_branch(e) : NULL;
  if (branch) set_root(e, e->level); // keeps the loads inside
  transpose_abreast(e, t, columns);
  if (!branch) return;
  set_root(e, root);
  close_branch(e, branch, condition);
}

// Emits the tiles of some columns side by side, if `vector` is the first of them.
static void transpose_columns(Emitter *e, void *context, Val vector) {
  const Kernel *k = e->kernel;
  Column *c = context;
  Tile *t = &c->tile;
  Val crowded = emit_extent(e, k->crowded), runs = NULL;
  Counter column = {vector, .end = NULL}, once = {integer(e, 0), .end = NULL};
  if (!LLVMIsNull(crowded) && !e->mask) {
    column.end = least(e, add(e, vector, t->abreast), emit_extent(e, k->lanes.full));
    Val past = op(e, LLVMAnd, vector, sub(e, t->abreast, integer(e, 1)));
    once = (Counter){past, integer(e, 1), .may_be_empty = true};
  }
  // One of these two loops goes over the columns, and the other runs once.
  Counter together = {.end = c->in_runs ? column.end : NULL};
  if (c->in_runs) column.end = NULL;
  Walk units;
  open_loop(e, &once);
  open_walk(e, &units, k->loops, k->unit_loops, c->units[0], c->units[1]);
  open_loop(e, &column);
  together.begin = column.index;
  set_first_row(e, t, units.values[units.count - 1]);
  if (k->spare_tile && !LLVMIsNull(crowded)) {
    align_rows(e, t, crowded);
    runs = compare(e, LLVMIntSGT, t->height, integer(e, 0));
  }
  if (c->leftovers) {
    Val first = times(e, sub(e, units.counter.index, c->units[0]), t->lanes);
    e->leftovers = element_at(e, c->stored, c->leftovers, sub(e, first, t->first_row));
  }
  transpose_if(e, t, together, runs);
  close_loop(e, &column);
  close_walk(e, &units);
  close_loop(e, &once);
}

// Going down a block of tiles before moving across reads long runs. The block is short if the
// rows that it writes have to stay in cache.
void emit_transposition(Emitter *e, const Val *range) {
  const Kernel *k = e->kernel;
  Column c = {describe_tile(e), .units = {range[0], range[1]}};
  Val size = integer(e, CACHED_ROWS / c.tile.lanes);
  Val streams = emit_streams(e);
  bool wide = e->target->vector_bytes == CACHE_LINE;
  // Runs speed up streamed stores of part of a line, and slow down those of a whole one.
  c.in_runs = streams && !wide;
  c.tile.memory = stack_array(e, c.tile.row, (c.in_runs ? ABREAST : 1) * c.tile.lanes);
  Val abreast = integer(e, ABREAST);
  if (streams) {
    if (wide) abreast = choose(e, streams, integer(e, WIDE_STREAMED_ABREAST), abreast);
    size = choose(e, streams, integer(e, STREAMED_ROWS / c.tile.lanes), size);
    c.stored =
        LLVMVectorType(memory_type(e, k->stores.items[0].target->type), (unsigned)c.tile.lanes);
    c.leftovers = stack_array(e, c.stored, STREAMED_ROWS);
  }
  Val crowded = compare(e, LLVMIntNE, emit_extent(e, k->crowded), integer(e, 0));
  c.tile.abreast = choose(e, crowded, abreast, integer(e, 1));
  // Going on into the next matrix of a batch would only scatter the writes.
  size = least(e, size, greatest(e, emit_extent(e, c.tile.rows->count), integer(e, LEAST_TILES)));
  Counter blocks;
  open_blocks(e, &blocks, c.units, size);
  each_vector(e, k->lanes, integer(e, 0), emit_extent(e, k->loops[k->loop_count - 1].count), NULL,
              transpose_columns, &c);
  close_loop(e, &blocks);
}
