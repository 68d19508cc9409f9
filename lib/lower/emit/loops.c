// Loops and branches. The code before one stays open for hoisted instructions, so the jump into it
// is made only when it is closed.
#include "lower/emit/emit.h"

enum { NARROW_VECTORS = 8 }; // registers

static void move_to_new_block(Emitter *e, Level *level, const char *name) {
  level->block = LLVMAppendBasicBlockInContext(e->context, e->function, name);
  *map_at_pointer(&e->levels, level->block) = level;
}

Level *new_level(Emitter *e, const char *name) {
  Level *level = NEW(e->arena, Level);
  *level = (Level){e->level, e->level ? e->level->depth + 1 : 0, NULL};
  move_to_new_block(e, level, name);
  return e->level = level;
}

void set_root(Emitter *e, Level *level) {
  e->root = level;
  e->instructions = e->nodes = (Map){.arena = e->arena};
}

// Returns to the enclosing level, in a new block; gives the block before the level that was left.
static LLVMBasicBlockRef leave_level(Emitter *e) {
  e->level = e->level->parent;
  LLVMBasicBlockRef before = e->level->block;
  move_to_new_block(e, e->level, "after");
  return before;
}

static LLVMBuilderRef at_end(Emitter *e, LLVMBasicBlockRef block) {
  LLVMPositionBuilderAtEnd(e->builder, block);
  return e->builder;
}

bool open_loop(Emitter *e, Counter *loop) {
  int64_t begin, end;
  loop->index = loop->begin;
  loop->header = NULL;
  if (!loop->end) return true;
  if (is_known(loop->begin, &begin) && is_known(loop->end, &end)) {
    if (end - begin < 2) return end > begin;
    loop->may_be_empty = false;
  }
  loop->header = new_level(e, "loop")->block;
  loop->index = LLVMBuildPhi(in_place(e), e->i64, "i");
  for (int i = 0; i < loop->count; i++) {
    loop->initial[i] = loop->carried[i];
    loop->carried[i] = loop->phis[i] = LLVMBuildPhi(e->builder, LLVMTypeOf(loop->carried[i]), "");
  }
  return true;
}

void close_loop(Emitter *e, Counter *loop) {
  if (!loop->header) return;
  Val enters = loop->may_be_empty ? compare(e, LLVMIntSLT, loop->begin, loop->end) : NULL;
  Val next = LLVMBuildNSWAdd(in_place(e), loop->index, integer(e, 1), "");
  Val repeats = LLVMBuildICmp(e->builder, LLVMIntNE, next, loop->end, "");
  LLVMBasicBlockRef from[] = {NULL, e->level->block};
  from[0] = leave_level(e);
  LLVMBuildCondBr(at_end(e, from[1]), repeats, loop->header, e->level->block);
  if (enters)
    LLVMBuildCondBr(at_end(e, from[0]), enters, loop->header, e->level->block);
  else
    LLVMBuildBr(at_end(e, from[0]), loop->header);

  LLVMAddIncoming(loop->index, (Val[]){loop->begin, next}, from, 2);
  for (int i = 0; i < loop->count; i++) {
    Val values[] = {loop->initial[i], loop->carried[i]};
    LLVMAddIncoming(loop->phis[i], values, from, 2);
    // Even with one way in, a phi is what puts the final value at this level.
    loop->carried[i] = LLVMBuildPhi(in_place(e), LLVMTypeOf(values[0]), "");
    LLVMAddIncoming(loop->carried[i], values + !enters, from + !enters, enters ? 2 : 1);
  }
}

LLVMBasicBlockRef open_branch(Emitter *e) { return new_level(e, "then")->block; }

void close_branch(Emitter *e, LLVMBasicBlockRef first, Val condition) {
  LLVMBasicBlockRef last = e->level->block, before = leave_level(e);
  LLVMBuildBr(at_end(e, last), e->level->block);
  LLVMBuildCondBr(at_end(e, before), condition, first, e->level->block);
}

void open_blocks(Emitter *e, Counter *loop, Val *range, Val most) {
  Val count = sub(e, range[1], range[0]);
  Val size = divide_up(e, count, divide_up(e, count, most));
  *loop = (Counter){integer(e, 0), .end = divide_up(e, count, size)};
  open_loop(e, loop);
  range[0] = add(e, range[0], op(e, LLVMMul, loop->index, size));
  range[1] = least(e, add(e, range[0], size), range[1]);
}

// Only the first iteration divides to find its indices. After that they count like an odometer.
void open_walk(Emitter *e, Walk *walk, const Loop *loops, int count, Val begin, Val end) {
  *walk = (Walk){{begin, end, .carried = walk->indices, .count = count > 1 ? count : 0},
                 loops,
                 count,
                 {0},
                 {0}};
  Val rest = begin;
  for (int i = count - 1; i >= 0; i--) {
    walk->indices[i] = i ? op(e, LLVMURem, rest, emit_extent(e, loops[i].count)) : rest;
    if (i) rest = op(e, LLVMUDiv, rest, emit_extent(e, loops[i].count));
  }
  open_loop(e, &walk->counter);
  if (count == 1) walk->indices[0] = walk->counter.index;
  for (int i = 0; i < count; i++) {
    int64_t known;
    bool single = is_known(emit_extent(e, loops[i].count), &known) && known == 1;
    walk->values[i] = single ? integer(e, 0) : times(e, walk->indices[i], loops[i].step);
    bind_variable(e, loops[i].variable, walk->values[i]);
  }
}

void close_walk(Emitter *e, Walk *walk) {
  Val carry = integer(e, 1);
  for (int i = walk->counter.count - 1; i >= 0; i--) {
    Val next = add(e, walk->indices[i], carry);
    Val wraps = compare(e, LLVMIntEQ, next, emit_extent(e, walk->loops[i].count));
    walk->indices[i] = i ? choose(e, wraps, integer(e, 0), next) : next;
    carry = cast(e, LLVMZExt, wraps, e->i64);
  }
  close_loop(e, &walk->counter);
}

// Emits `body` for the vectors that `loop` counts. With `rest`, only that many lanes are in use.
static void loop_vectors(Emitter *e, Lanes lanes, Counter loop, Val rest, VectorBody *body,
                         void *context) {
  if (!open_loop(e, &loop)) return;
  e->mask = rest ? compare(e, LLVMIntULT, iota(e->i32, e->lanes), cast(e, LLVMTrunc, rest, e->i32))
                 : NULL;
  e->used = rest;
  bind_variable(e, lanes.lane, iota(e->i64, e->lanes));
  bind_variable(e, lanes.variable, loop.index);
  body(e, context, loop.index);
  close_loop(e, &loop);
}

// A very wide vector of a loop nest would mostly be idle for a short rest, so that gets fewer
// lanes.
static void loop_rest(Emitter *e, Lanes lanes, Counter loop, Val rest, VectorBody *body,
                      void *context) {
  int64_t count, narrow = (int64_t)NARROW_VECTORS * target_lanes(e->target);
  // Half of it, where few registers make it dear and masks are slow.
  if (target_has_few_registers(e->target) && e->lanes >= WIDE_VECTORS * target_lanes(e->target))
    narrow = MIN(narrow, e->lanes / 2);
  if (e->kernel->tile || loop.carried || e->lanes <= narrow) {
    loop_vectors(e, lanes, loop, rest, body, context);
    return;
  }
  if (is_known(rest, &count)) {
    while (e->lanes / 2 >= MAX(count, target_lanes(e->target))) e->lanes /= 2;
    loop_vectors(e, lanes, loop, rest, body, context);
    return;
  }
  Val end = loop.end, fits = compare(e, LLVMIntULE, rest, integer(e, narrow));
  loop.may_be_empty = true;
  loop.end = choose(e, fits, loop.begin, end);
  loop_vectors(e, lanes, loop, rest, body, context);
  e->lanes = (int)narrow;
  loop.end = choose(e, fits, end, loop.begin);
  loop_vectors(e, lanes, loop, rest, body, context);
}

void each_vector(Emitter *e, Lanes lanes, Val begin, Val end, Val *carried, VectorBody *body,
                 void *context) {
  int64_t known;
  Val full = emit_extent(e, lanes.full), rest = emit_extent(e, lanes.rest);
  bool exact = is_known(rest, &known) && !known, only_rest = is_known(full, &known) && !known;
  Binding outer_lane = e->bindings[LANE_VARIABLE];
  int outer_lanes = e->lanes;
  Val outer_mask = e->mask, outer_used = e->used;
  e->lanes = lane_width(lanes);
  for (int partial = only_rest; partial <= !exact; partial++) {
    Counter loop = {begin, end, !exact && !only_rest, .carried = carried, .count = carried != NULL};
    if (partial) loop.begin = only_rest ? integer(e, 0) : greatest(e, begin, full);
    if (partial && only_rest) loop.end = integer(e, 1);
    if (!partial && !exact) loop.end = least(e, end, full);
    // A range of one vector needs no loop.
    if (exact && end == add(e, begin, integer(e, 1))) loop.end = NULL;
    (partial ? loop_rest : loop_vectors)(e, lanes, loop, partial ? rest : NULL, body, context);
  }
  e->bindings[LANE_VARIABLE] = outer_lane;
  e->lanes = outer_lanes;
  e->mask = outer_mask;
  e->used = outer_used;
}
