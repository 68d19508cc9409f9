// Stores that bypass the cache, which must be aligned and should fill whole lines. traffic.c says
// when a kernel has them.
#include <string.h>

#include "lower/emit/emit.h"

Val emit_streams(Emitter *e) {
  int64_t known;
  if (!e->kernel->streams) return NULL;
  Val holds = both(e, LLVMConstAllOnes(e->i1), emit_condition(e, e->kernel->streams));
  return is_known(holds, &known) && !known ? NULL : holds;
}

static Val negated(Emitter *e, Val v) { return op(e, LLVMXor, v, LLVMConstAllOnes(LLVMTypeOf(v))); }
static Val is(Emitter *e, Val v, int64_t n) { return compare(e, LLVMIntEQ, v, like_int(v, n)); }

static Val bytes_past(Emitter *e, Val address, int alignment) {
  return op(e, LLVMAnd, cast(e, LLVMPtrToInt, address, e->i64), integer(e, alignment - 1));
}

static void stream_if(Emitter *e, Val condition, Val value, Val address, int alignment) {
  LLVMBasicBlockRef branch = open_branch(e);
  Val instruction = LLVMBuildStore(in_place(e), value, address);
  Val one = LLVMConstInt(e->i32, 1, false);
  LLVMSetAlignment(instruction, (unsigned)alignment);
  LLVMSetMetadata(instruction,
                  LLVMGetMDKindIDInContext(e->context, "nontemporal", strlen("nontemporal")),
                  LLVMMDNodeInContext(e->context, &one, 1));
  close_branch(e, branch, condition);
}

// In a loop nest, one store completes the line that the last began.
static void stream_in_order(Emitter *e, Node target, Val value, Val address) {
  int widest = MIN(e->target->vector_bytes, e->lanes * type_info[target->type].size);
  int least = e->kernel->row_alignment;
  Val wide = widest > least ? is(e, bytes_past(e, emit_row_address(e, target), widest), 0)
                            : LLVMConstAllOnes(e->i1);
  stream_if(e, wide, value, address, widest);
  if (widest > least) stream_if(e, negated(e, wide), value, address, least);
}

// Lane i takes lane i - count, in the form that LLVM knows as one permutation.
static Val rotated_register(Emitter *e, Val v, Val count) {
  int lanes = lane_count(v);
  Val from = sub(e, iota(e->i32, lanes), count), result = LLVMGetPoison(LLVMTypeOf(v));
  from = op(e, LLVMAnd, from, like_int(from, lanes - 1));
  LLVMBuilderRef b = in_place(e);
  for (int i = 0; i < lanes; i++) {
    Val source = LLVMBuildExtractElement(b, from, integer(e, i), "");
    result = LLVMBuildInsertElement(b, result, LLVMBuildExtractElement(b, v, source, ""),
                                    integer(e, i), "");
  }
  return result;
}

// The same for several registers: each is rotated, and then every lane picks one of them.
static Val rotated(Emitter *e, Val v, Val count) {
  int lanes = target_lanes(e->target), order[MAX_LANES];
  Val from = sub(e, iota(e->i32, e->lanes), count), result = NULL;
  from = op(e, LLVMAnd, from, like_int(from, e->lanes - 1));
  for (int first = 0; first < e->lanes; first += lanes) {
    for (int i = 0; i < e->lanes; i++) order[i] = first + i % lanes;
    Val part = rotated_register(e, shuffle(e, v, v, order, lanes), count);
    for (int i = 0; i < e->lanes; i++) order[i] = i % lanes;
    part = shuffle(e, part, part, order, e->lanes);
    result =
        first ? choose(e, compare(e, LLVMIntSLT, from, like_int(from, first)), result, part) : part;
  }
  return result;
}

// The same place in the next tile down.
static Val address_below(Emitter *e, Node target, const Loop *rows) {
  Val row = emit_extent(e, rows->variable);
  bind_variable(e, rows->variable, add(e, row, integer(e, rows->step)));
  Val address = emit_address(e, target);
  bind_variable(e, rows->variable, row);
  return address;
}

// A transposition comes back to a row much later, so it keeps the lanes that overhang a line until
// then. The two ends of such a row go through the cache.
static void stream_realigned(Emitter *e, Node target, Val value, Val address, Val past) {
  const Kernel *k = e->kernel;
  const Loop *rows = &k->loops[k->unit_loops - 1];
  Type type = LLVMTypeOf(value);
  Val line = element_at(e, e->i8, address, sub(e, integer(e, 0), past));
  Val shift =
      cast(e, LLVMTrunc, op(e, LLVMUDiv, past, integer(e, type_info[target->type].size)), e->i32);
  Val old = compare(e, LLVMIntULT, iota(e->i32, e->lanes), shift);
  Val kept = element_at(e, type, e->leftovers, emit_extent(e, rows->variable));
  value = rotated(e, value, shift);
  Val joined = choose(e, old, load(in_place(e), type, kept), value);
  store(in_place(e), value, kept);

  Val vector = emit_extent(e, k->lanes.variable);
  stream_if(e, negated(e, is(e, vector, 0)), joined, line, CACHE_LINE);
  LLVMBasicBlockRef branch = open_branch(e);
  prefetch(e, address_below(e, target, rows), 1);
  store_masked(e, value, line, negated(e, old));
  close_branch(e, branch, is(e, vector, 0));
  branch = open_branch(e);
  store_masked(e, value, element_at(e, type, line, integer(e, 1)), old);
  close_branch(e, branch, is(e, sub(e, emit_extent(e, k->lanes.full), vector), 1));
}

static void stream_tile_row(Emitter *e, Node target, Val value, Val address) {
  Val past = bytes_past(e, address, e->lanes * type_info[target->type].size);
  stream_if(e, is(e, past, 0), value, address, CACHE_LINE);
  LLVMBasicBlockRef branch = open_branch(e);
  stream_realigned(e, target, value, address, past);
  close_branch(e, branch, negated(e, is(e, past, 0)));
}

void store_whole(Emitter *e, Node target, Val value, Val address) {
  Val streams = emit_streams(e);
  if (streams) {
    // Every row of a transposition is aligned to its elements if the result is.
    const Kernel *k = e->kernel;
    Val start = k->tile ? e->buffers[kernel_slot(k, target->stage)] : emit_row_address(e, target);
    streams = both(e, streams, is(e, bytes_past(e, start, k->row_alignment), 0));
    LLVMBasicBlockRef branch = open_branch(e);
    (k->tile ? stream_tile_row : stream_in_order)(e, target, value, address);
    close_branch(e, branch, streams);
  }
  LLVMBasicBlockRef branch = streams ? open_branch(e) : NULL;
  fetch_ahead(e, target);
  store(in_place(e), value, address);
  if (branch) close_branch(e, branch, negated(e, streams));
}
