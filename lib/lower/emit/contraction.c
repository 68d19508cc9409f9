// The register-tiled contraction. For each panel of columns and each tile of rows, the sums are
// built up in registers from broadcast elements of `a` and vectors of `b`.
//
// Unless the kernel is `direct`, that part is a function of its own. Inline, LLVM would keep the
// constants of the epilogue's loop in registers across it, and spill the sums.
#include "lower/emit/tile.h"

enum { MAX_UNROLLED_DEPTH = 4, LONG_SUM = 256, MAX_VECTORS = 4, FEW_SUMS = 8 };
// The parameters of that function, after the kernel's buffers and symbols.
enum { MEMORY = 2, PANEL, PANEL_STEP, TABLE, PART, LOOP_VALUES };

// Some rows of a tile.
typedef struct Block {
  const Tile *tile;
  int lanes, vectors; // in a register; in a row
  int used;           // of those vectors
  Type vector;
  Val first_row;
  int height, count;
  int tail;              // steps of the sum that each row takes just before it is stored
  Val sums[MAX_CARRIED]; // and after them, the address to fetch ahead
} Block;

int steps_per_turn(const Emitter *e) {
  Node dot = e->kernel->tile;
  Extent extent = dot->count ? dot->extents[dot->count - 1]->terms[0].extent : NULL;
  bool few = target_has_few_registers(e->target); // then a step is brief beside the loop's own work
  if (!extent || !extent_is_constant(extent) || uses_matrix_unit(e->kernel) ||
      extent->value < (few ? MAX_UNROLLED_DEPTH + 1 : LONG_SUM))
    return 1;
  return few && is_float(dot->type) && extent->value % 4 == 0 ? 4 : extent->value % 2 ? 1 : 2;
}

// The first `lanes` sums of neighbouring lanes, in `a` and then in `b`.
static Val add_neighbours(Emitter *e, LLVMOpcode addition, Val a, Val b, int lanes) {
  int even[MAX_LANES], odd[MAX_LANES];
  for (int i = 0; i < lanes; i++) odd[i] = (even[i] = 2 * i) + 1;
  return op(e, addition, shuffle(e, a, b, even, lanes), shuffle(e, a, b, odd, lanes));
}

// Sums neighbouring pairs of i16 products, in the form that LLVM knows as pmaddwd.
static Val dot_pairs(Emitter *e, Val a, Val b) {
  Type halves = LLVMVectorType(LLVMInt16TypeInContext(e->context), 2 * (unsigned)lane_count(b));
  a = cast(e, LLVMSExt, reinterpret(e, a, halves), e->i32);
  Val products = op(e, LLVMMul, a, cast(e, LLVMSExt, reinterpret(e, b, halves), e->i32));
  return add_neighbours(e, LLVMAdd, products, products, lane_count(b));
}

static Val accumulate(Emitter *e, Val sum, Val a, Val b) {
  Node dot = e->kernel->tile;
  if (is_float(dot->type)) return multiply_add(e, a, b, sum);
  if (dot->value.integer < 4)
    return add(e, sum, dot->value.integer == 2 ? dot_pairs(e, a, b) : op(e, LLVMMul, a, b));
  Type bytes = LLVMVectorType(e->i8, 4 * (unsigned)lane_count(b));
  Val arguments[] = {sum, reinterpret(e, a, bytes), reinterpret(e, b, bytes)};
  in_place(e);
  return call(e, e->target->dot4, NULL, 0, arguments, 3);
}

// A group of `a`, once for each column of a vector.
static Val load_repeated(Emitter *e, const Block *block, Val place) {
  int group = lanes_per_column(e->kernel), order[MAX_LANES];
  Val a = load(in_place(e), LLVMVectorType(block->tile->element, (unsigned)group), place);
  for (int i = 0; i < block->lanes; i++) order[i] = i % group;
  return shuffle(e, a, a, order, block->lanes);
}

// Vector number `j` of a step of the panel. Pairs of bytes become pairs of words.
static Val load_columns(Emitter *e, const Block *block, Val panel, int j) {
  Node dot = e->kernel->tile;
  bool widens = dot->args[0]->type == TJ_I16 && dot->args[1]->type == TJ_I8;
  Type type = widens ? LLVMVectorType(e->i8, 2 * (unsigned)block->lanes) : block->vector;
  Val place = element_at(e, type, panel, integer(e, j)), b = load(in_place(e), type, place);
  if (!widens) return b;
  return reinterpret(e, cast(e, LLVMSExt, b, LLVMInt16TypeInContext(e->context)), block->vector);
}

// One step of the rows [first, end).
static void multiply_vectors(Emitter *e, Block *block, int first, int end) {
  const Tile *t = block->tile;
  Node dot = e->kernel->tile;
  Val panel = emit_address(e, dot->args[1]), b[MAX_VECTORS],
      *sum = block->sums + first * block->vectors;
  for (int j = 0; j < block->used; j++) b[j] = load_columns(e, block, panel, j);
  for (int i = first; i < end; i++, sum += block->vectors) {
    bind_variable(e, t->rows->variable, add(e, block->first_row, integer(e, i)));
    Val place = emit_guarded_address(
        e, dot->args[0], dot->count ? dot->extents[dot->count - 1] : NULL, dot->value.integer);
    Val a = load_repeated(e, block, place);
    for (int j = 0; j < block->used; j++) sum[j] = accumulate(e, sum[j], a, b[j]);
  }
}

// One turn of the innermost loop, which is over `variable` if that is not NULL.
static void multiply_turn(Emitter *e, Block *block, Extent variable, Val turn) {
  for (int i = 0; i < steps_per_turn(e); i++) {
    if (variable)
      bind_variable(e, variable, add(e, times(e, turn, steps_per_turn(e)), integer(e, i)));
    if (uses_matrix_unit(e->kernel))
      matrix_multiply(e, block->tile);
    else
      multiply_vectors(e, block, 0, block->height);
  }
  fetch_step(e, block->tile, block->height == block->tile->rows->step, turn,
             &block->sums[block->count - 1]);
}

// The part of a's guard that is the same for all rows and all steps of `inner`, or NULL. Where it
// fails there is nothing to add, as for a tap that a phase of transpose_conv2d lacks.
static Val shared_guard(Emitter *e, const Tile *t, Extent inner) {
  return emit_condition_part(e, e->kernel->tile->args[0]->index,
                             t->rows->variable->variables | inner->variables, false);
}

static void multiply_from(Emitter *e, Block *block, int depth) {
  Node dot = e->kernel->tile;
  if (!dot->count) {
    multiply_turn(e, block, NULL, NULL);
    return;
  }
  Extent variable = dot->extents[depth], extent = variable->terms[0].extent;
  bool last = depth == dot->count - 1;
  if (last && extent_is_constant(extent) && extent->value <= MAX_UNROLLED_DEPTH) {
    for (int i = 0; i < extent->value; i++) multiply_turn(e, block, variable, integer(e, i));
    return;
  }
  int steps = last ? steps_per_turn(e) : 1;
  Val turns =
      op(e, LLVMUDiv, sub(e, emit_extent(e, extent), integer(e, block->tail)), integer(e, steps));
  Counter loop = {integer(e, 0), turns, .carried = block->sums, .count = block->count};
  if (!depth && e->kernel->part_length) {
    loop.begin = times(e, block->tile->part, e->kernel->part_length / steps);
    loop.end = least(e, add(e, loop.begin, integer(e, e->kernel->part_length / steps)), turns);
  }
  Val holds = last ? shared_guard(e, block->tile, variable) : NULL;
  if (holds) loop.end = choose(e, holds, loop.end, integer(e, 0));
  loop.may_be_empty = holds != NULL;
  if (!open_loop(e, &loop)) return;
  bind_variable(e, variable, loop.index);
  if (last)
    multiply_turn(e, block, variable, loop.index);
  else
    multiply_from(e, block, depth + 1);
  close_loop(e, &loop);
}

// Adds up the lanes that share a column, and leaves the sums densely packed. Returns their count.
static int add_shared_lanes(Emitter *e, Block *block) {
  Val *sums = block->sums;
  int count = block->height * block->vectors;
  for (int share = lanes_per_column(e->kernel); share > 1; share /= 2, count = (count + 1) / 2)
    for (int i = 0; i < count; i += 2)
      sums[i / 2] = add_neighbours(e, LLVMFAdd, sums[i], sums[MIN(i + 1, count - 1)], block->lanes);
  int rest = block->height * block->tile->lanes - (count - 1) * block->lanes;
  sums[count - 1] = first_lanes(e, sums[count - 1], rest);
  return count;
}

// Each part of a deep sum adds to those before it, and the first to the zeros.
static void store_sums(Emitter *e, Block *block, Val first) {
  Val starts = compare(e, LLVMIntEQ, block->tile->part, integer(e, 0));
  for (int i = 0, count = add_shared_lanes(e, block); i < count; i++) {
    Val sum = block->sums[i], place = element_at(e, block->vector, first, integer(e, i));
    if (e->kernel->part_length) {
      Val earlier = element_at(e, block->vector, choose(e, starts, e->zeros, first), integer(e, i));
      sum = op(e, is_float(e->kernel->tile->type) ? LLVMFAdd : LLVMAdd, sum,
               load(in_place(e), LLVMTypeOf(sum), earlier));
    }
    store(in_place(e), sum, place);
  }
}

// A VectorBody that runs the epilogue on the sums where they are.
static void store_rows(Emitter *e, void *context, Val vector) {
  (void)vector;
  const Kernel *k = e->kernel;
  Block own = *(const Block *)context, *block = &own; // a partial panel is emitted apart
  Type wide = LLVMVectorType(block->tile->element, (unsigned)(block->vectors * block->lanes));
  const Val *sum = block->sums;
  for (int i = 0; i < block->height; i++) {
    for (int64_t step = k->depth->value - block->tail; step < k->depth->value; step++) {
      bind_variable(e, k->tile->extents[0], integer(e, step));
      multiply_vectors(e, block, i, i + 1);
    }
    Val row = LLVMGetPoison(wide);
    for (int64_t j = 0; j < block->vectors; j++) {
      Val arguments[] = {row, *sum++, integer(e, j * block->lanes)};
      in_place(e);
      row = call(e, "llvm.vector.insert", (Type[]){wide, block->vector}, 2, arguments, 3);
    }
    while (lane_count(row) > e->lanes)
      row = add_neighbours(e, LLVMFAdd, row, row, lane_count(row) / 2);
    bind_variable(e, block->tile->rows->variable, add(e, block->first_row, integer(e, i)));
    assume(e, k->tile, row);
    emit_stores(e);
  }
}

// Computes `height` rows of the tile, from row `skip`, if the condition holds.
static void multiply_block(Emitter *e, const Tile *t, Val condition, Val skip, int height) {
  int64_t known;
  bool certain = is_known(condition, &known);
  if (certain && !known) return;
  LLVMBasicBlockRef branch = certain ? NULL : open_branch(e);
  bind_variable(e, e->kernel->lanes.variable, t->panel);
  Block block = {t, e->target->vector_bytes / type_info[e->kernel->tile->type].size,
                 .height = height};
  block.vectors = t->lanes * lanes_per_column(e->kernel) / block.lanes;
  block.used = t->used ? t->used : block.vectors;
  block.vector = LLVMVectorType(t->element, (unsigned)block.lanes);
  block.first_row = add(e, t->first_row, skip);
  while (block.count < height * block.vectors)
    block.sums[block.count++] = LLVMConstNull(block.vector);
  block.sums[block.count++] = t->fetches.panel;
  // A short tile comes too seldom to repay compiling one.
  block.tail = height == t->rows->step && height * block.used > FEW_SUMS ? e->kernel->tail : 0;
  multiply_from(e, &block, 0);
  Level *root = e->root;
  set_root(e, e->level); // or the epilogue's loads would leave the branch
  if (e->kernel->direct)
    each_vector(e, e->kernel->lanes, t->panel, add(e, t->panel, integer(e, 1)), NULL, store_rows,
                &block);
  else
    store_sums(e, &block, element_at(e, t->element, t->memory, times(e, skip, t->lanes)));
  set_root(e, root);
  if (branch) close_branch(e, branch, condition);
}

// A short last tile is one block if its height is known, and else a block for each bit of that.
static void multiply_tile(Emitter *e, const Tile *t) {
  int64_t rows;
  int most = t->rows->step;
  Val zero = integer(e, 0);
  Val full = compare(e, LLVMIntEQ, t->height, integer(e, most));
  multiply_block(e, t, full, zero, most);
  if (is_known(emit_extent(e, t->rows->extent), &rows)) {
    if (rows % most)
      multiply_block(e, t, compare(e, LLVMIntNE, t->height, integer(e, most)), zero,
                     (int)(rows % most));
    return;
  }
  Val rest = choose(e, full, zero, t->height);
  for (int bit = MAX_TILE_HEIGHT; bit; bit /= 2)
    if (bit < most)
      multiply_block(e, t, compare(e, LLVMIntNE, op(e, LLVMAnd, rest, integer(e, bit)), zero),
                     op(e, LLVMAnd, rest, integer(e, -2 * (int64_t)bit)), bit);
}

// A last panel leaves out the vectors that it does not need, if that repays compiling it apart.
static void multiply_panel(Emitter *e, Tile *t) {
  const Kernel *k = e->kernel;
  int64_t full, rest, each = e->target->vector_bytes / type_info[k->tile->type].size;
  int64_t vectors = t->lanes / each;
  if (lanes_per_column(k) > 1 || !is_known(emit_extent(e, k->lanes.full), &full) ||
      !is_known(emit_extent(e, k->lanes.rest), &rest) || !rest ||
      !narrows_last_panel(full, vectors, ceil_div(rest, each))) {
    multiply_tile(e, t);
    return;
  }
  Val is_last = compare(e, LLVMIntEQ, t->panel, integer(e, full));
  LLVMBasicBlockRef branch = full ? open_branch(e) : NULL;
  if (branch) {
    multiply_tile(e, t);
    close_branch(e, branch, compare(e, LLVMIntNE, t->panel, integer(e, full)));
    branch = open_branch(e);
  }
  t->panel = integer(e, full);
  t->used = (int)ceil_div(rest, each);
  multiply_tile(e, t);
  if (branch) close_branch(e, branch, is_last);
}

// Emits the function for one tile, and calls it. Loop values that are constants stay so inside.
static void call_multiply(Emitter *outer, Val *arguments, const Val *values) {
  const Kernel *k = outer->kernel;
  int count = LOOP_VALUES;
  Type types[LOOP_VALUES + MAX_LOOPS];
  for (int i = 0; i < k->loop_count; i++)
    if (!LLVMIsConstant(values[i])) arguments[count++] = values[i];
  for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);

  Emitter inner = *outer, *e = &inner;
  open_function(e, "multiply_tile", types, count);
  LLVMSetLinkage(e->function, LLVMInternalLinkage);
  Tile t = describe_tile(e);
  t.memory = LLVMGetParam(e->function, MEMORY);
  t.part = LLVMGetParam(e->function, PART);
  t.fetches = (Fetches){LLVMGetParam(e->function, PANEL), LLVMGetParam(e->function, PANEL_STEP),
                        LLVMGetParam(e->function, TABLE)};
  for (int i = 0, next = LOOP_VALUES; i < k->loop_count; i++) {
    Val value = LLVMIsConstant(values[i]) ? values[i] : LLVMGetParam(e->function, (unsigned)next++);
    bind_variable(e, k->loops[i].variable, value);
    if (&k->loops[i] == t.rows) set_first_row(e, &t, value);
  }
  t.panel = emit_extent(e, k->lanes.variable);
  if (uses_matrix_unit(k)) {
    matrix_begin(e, &t);
    multiply_from(e, &(Block){&t, .count = 1, .sums = {t.fetches.panel}}, 0);
    matrix_end(e, &t);
  } else {
    multiply_panel(e, &t);
  }
  LLVMBuildRetVoid(in_place(e));
  LLVMBuildCall2(in_place(outer), LLVMGlobalGetValueType(e->function), e->function, arguments,
                 (unsigned)count, "");
}

// Runs the tile at hand, and the epilogue if that was the last part of its sum.
static void emit_tile(Emitter *e, Tile *t, const Val *range, const Walk *units,
                      const Walk *columns) {
  const Kernel *k = e->kernel;
  set_first_row(e, t, units->values[units->count - 1]);
  claim_ahead(e, t->rows);
  Fetches f = t->fetches = fetch_prepare(e, t, range, units->counter.index, columns->counter.index);
  t->panel = columns->values[columns->count - 1];
  if (k->direct) {
    multiply_panel(e, t);
    return;
  }
  Val buffers = LLVMGetParam(e->function, 0), symbols = LLVMGetParam(e->function, 1);
  Val arguments[LOOP_VALUES + MAX_LOOPS] = {buffers, symbols, t->memory, f.panel,
                                            f.step,  f.table, t->part};
  Val values[MAX_LOOPS] = {0};
  for (int i = 0; i < k->loop_count; i++)
    values[i] = i < units->count ? units->values[i] : columns->values[i - units->count];
  call_multiply(e, arguments, values);

  LLVMBasicBlockRef branch = k->part_length ? open_branch(e) : NULL;
  each_vector(e, k->lanes, t->panel, add(e, t->panel, integer(e, 1)), NULL, store_tile, t);
  if (branch) close_branch(e, branch, compare(e, LLVMIntEQ, t->part, integer(e, k->parts - 1)));
}

void emit_contraction(Emitter *e, const Val *whole) {
  const Kernel *k = e->kernel;
  Val range[] = {whole[0], whole[1], whole[2], whole[3]};
  Tile t = describe_tile(e);
  int size = t.rows->step * t.lanes;
  Val memory = t.memory = stack_array(e, t.element, (k->part_length ? PARTED_TILES : 1) * size);
  if (uses_matrix_unit(k)) matrix_configure(e, integer(e, t.rows->step));
  Counter blocks = {0}, parts = {integer(e, 0), .end = integer(e, k->parts)};
  if (k->part_length) open_blocks(e, &blocks, range, integer(e, PARTED_TILES));
  Walk columns, units;
  if (k->rows_first) open_walk(e, &units, k->loops, k->unit_loops, range[0], range[1]);
  open_walk(e, &columns, k->loops + k->unit_loops, k->loop_count - k->unit_loops, range[2],
            range[3]);
  open_loop(e, &parts);
  t.part = parts.index;
  if (!k->rows_first) open_walk(e, &units, k->loops, k->unit_loops, range[0], range[1]);
  if (k->part_length)
    t.memory =
        element_at(e, t.element, memory, times(e, sub(e, units.counter.index, range[0]), size));
  emit_tile(e, &t, range, &units, &columns);
  close_walk(e, k->rows_first ? &columns : &units);
  close_loop(e, &parts);
  close_walk(e, k->rows_first ? &units : &columns);
  close_loop(e, &blocks);
  if (uses_matrix_unit(k)) matrix_release(e);
}
