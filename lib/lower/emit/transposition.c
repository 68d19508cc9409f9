// A square tile of a load that is contiguous down the rows instead of across the lanes.
#include "lower/emit/tile.h"

enum { CACHED_ROWS = 256, STREAMED_ROWS = 1024, LEAST_TILES = 4 };
// Crowded rows all have the same place in their pages. Writing a few lines of each varies it.
enum { CACHED_ABREAST = 4, STREAMED_ABREAST = 2 };

// As many as there are lanes, from row `down` and column `across` of the tile.
static void load_columns(Emitter *e, const Tile *t, Val down, Val across, Val *columns) {
  Node node = e->kernel->tile;
  Binding lane = e->bindings[LANE_VARIABLE];
  Val first = add(e, t->first_row, down), rest = emit_extent(e, e->kernel->lanes.rest);
  int64_t height;
  bool whole = is_known(t->height, &height) && height == t->lanes;
  Val left = cast(e, LLVMTrunc, sub(e, t->height, down), e->i32);
  Val inside = whole ? NULL : compare(e, LLVMIntSLT, iota(e->i32, e->lanes), left);
  for (int i = 0; i < e->lanes; i++) {
    Val column = add(e, across, integer(e, i));
    bind_variable(e, e->kernel->lanes.lane, column);
    bind_variable(e, t->rows->variable, add(e, iota(e->i64, e->lanes), first));
    Val holds = emit_condition(e, node->index);
    if (e->mask) holds = both(e, holds, compare(e, LLVMIntSLT, column, rest));
    bind_variable(e, t->rows->variable, first);
    Val address = emit_lane_address(e, node, column);
    // Even a load that is wholly masked is slow if its page is absent.
    bool uniform = holds && !lane_count(holds);
    if (uniform) address = choose(e, holds, address, e->zeros);
    columns[i] = load_vector(e, t->element, address, uniform ? inside : both(e, inside, holds));
  }
  e->bindings[LANE_VARIABLE] = lane;
}

// Swaps the two quarters that are off the diagonal, so that each can be transposed where it is.
static void swap_quarters(Emitter *e, Val *v, int side) {
  int half = side / 2, order[2][MAX_TILE_HEIGHT];
  for (int i = 0; i < side; i++) order[1][i] = (order[0][i] = i % half + i / half * side) + half;
  for (int i = 0; i < half; i++) {
    Val upper = v[i], lower = v[half + i];
    v[i] = shuffle(e, upper, lower, order[0], side);
    v[half + i] = shuffle(e, upper, lower, order[1], side);
  }
}

// Interleaving the first half of the vectors with the second, log2(lanes) times over, turns columns
// into rows. The rounds stay a loop, since LLVM is slow to think about chains of shuffles.
static void transpose_square(Emitter *e, const Tile *t, Val down, Val across) {
  int side = e->lanes;
  Val v[MAX_TILE_HEIGHT] = {0}, before[MAX_TILE_HEIGHT] = {0};
  int order[2][MAX_TILE_HEIGHT];
  load_columns(e, t, down, across, v);
  // AVX2 interleaves only within the halves of a register.
  int group = side * type_info[e->kernel->tile->type].size == 32 && side == 8 ? side / 2 : side;
  if (group < side) swap_quarters(e, v, side);
  for (int i = 0; i < side; i++)
    order[1][i] = (order[0][i] = i / group * group + i % group / 2 + i % 2 * side) + group / 2;
  Counter rounds = {integer(e, 0), integer(e, __builtin_ctz((unsigned)group)), .carried = v,
                    .count = side};
  open_loop(e, &rounds);
  for (int i = 0; i < side; i++) before[i] = v[i];
  for (int i = 0; i < side; i++) {
    int first = i / group * group + i % group / 2;
    v[i] = shuffle(e, before[first], before[first + group / 2], order[i % 2], side);
  }
  close_loop(e, &rounds);
  Val corner = element_at(e, t->element, element_at(e, t->row, t->memory, down), across);
  for (int i = 0; i < side; i++) {
    Val place = element_at(e, t->row, corner, integer(e, i));
    store(in_place(e), v[i], place);
  }
}

// A tile may be larger than the registers, and is then done in squares.
static void transpose_tile(Emitter *e, Tile *t) {
  int side = e->lanes = target_lanes(e->target);
  Counter across = {integer(e, 0), .end = integer(e, t->lanes / side)}, down = across;
  open_loop(e, &across);
  open_loop(e, &down);
  transpose_square(e, t, times(e, down.index, side), times(e, across.index, side));
  close_loop(e, &down);
  close_loop(e, &across);
  e->lanes = t->lanes;
  store_tile(e, t, NULL);
}

typedef struct Column {
  Tile tile;
  Val units[2];
  Type stored;   // a vector of the result
  Val leftovers; // one of those for each row of the block, if the result may stream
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

static void transpose_if(Emitter *e, Tile *t, Val condition) {
  Level *root = e->root;
  LLVMBasicBlockRef branch = condition ? open_branch(e) : NULL;
  if (branch) set_root(e, e->level); // keeps the loads inside
  transpose_tile(e, t);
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
  Walk units;
  open_loop(e, &once);
  open_walk(e, &units, k->loops, k->unit_loops, c->units[0], c->units[1]);
  open_loop(e, &column);
  bind_variable(e, k->lanes.variable, column.index);
  set_first_row(e, t, units.values[units.count - 1]);
  if (k->spare_tile && !LLVMIsNull(crowded)) {
    align_rows(e, t, crowded);
    runs = compare(e, LLVMIntSGT, t->height, integer(e, 0));
  }
  if (c->leftovers) {
    Val first = times(e, sub(e, units.counter.index, c->units[0]), t->lanes);
    e->leftovers = element_at(e, c->stored, c->leftovers, sub(e, first, t->first_row));
  }
  transpose_if(e, t, runs);
  close_loop(e, &column);
  close_walk(e, &units);
  close_loop(e, &once);
}

// Going down a block of tiles before moving across reads long runs. The block is short if the
// rows that it writes have to stay in cache.
void emit_transposition(Emitter *e, const Val *range) {
  const Kernel *k = e->kernel;
  Column c = {describe_tile(e), .units = {range[0], range[1]}};
  c.tile.memory = stack_array(e, c.tile.row, c.tile.lanes);
  Val size = integer(e, CACHED_ROWS / c.tile.lanes);
  Val streams = emit_streams(e);
  Val abreast = integer(e, CACHED_ABREAST);
  if (streams) {
    if (e->target->vector_bytes == CACHE_LINE)
      abreast = choose(e, streams, integer(e, STREAMED_ABREAST), abreast);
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
