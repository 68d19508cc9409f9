// Indices, and the loads and stores that they address. A symbol is a constant here if the kernel is
// specialised and a load if it is generic; nothing else tells the two apart.
#include <stdio.h>
#include <stdlib.h>

#include "lower/emit/emit.h"

#define LANE_BIT VARIABLE_BIT(LANE_VARIABLE)

void bind_variable(Emitter *e, Extent variable, Val value) {
  if (variable->variables) e->bindings[variable->value] = (Binding){value, ++e->clock};
}

static Val emit_symbol(Emitter *e, Extent symbol) {
  if (e->symbols) return integer(e, e->symbols[symbol->value]);
  Val *known = (Val *)map_at_pointer(&e->nodes, symbol);
  if (!*known) {
    Val place = element_at(e, e->i64, LLVMGetParam(e->function, 1), integer(e, symbol->value));
    *known = load(after(e, NULL, 0), e->i64, place);
    char name[32];
    LLVMSetValueName2(*known, name, (size_t)snprintf(name, sizeof name, "s%d", (int)symbol->value));
  }
  return *known;
}

// Rounds down: a negative dividend is complemented before and after.
static Val emit_quotient(Emitter *e, Extent dividend, Val a, Val b) {
  if (dividend->range.low >= 0) return op(e, LLVMUDiv, a, b);
  Val sign = op(e, LLVMAShr, a, like_int(a, 63));
  return op(e, LLVMXor, op(e, LLVMUDiv, op(e, LLVMXor, a, sign), b), sign);
}

// The terms of a sum, outermost first, so that its partial sums hoist. `skip` is left out.
static int emit_terms(Emitter *e, Extent sum, Extent skip, Val *values) {
  int count = 0;
  for (int i = 0; i < extent_term_count(sum); i++) {
    Term term = extent_term(sum, i);
    if (term.extent == skip) continue;
    Val value = times(e, emit_extent(e, term.extent), term.factor);
    int at = count++, depth = level_after(e, &value, 1)->depth;
    for (; at > 0 && level_after(e, &values[at - 1], 1)->depth > depth; at--)
      values[at] = values[at - 1];
    values[at] = value;
  }
  return count;
}

static Val emit_sum(Emitter *e, Extent sum, Extent skip) {
  Val terms[sum->count + 1], total = integer(e, extent_offset(sum));
  for (int i = 0, count = emit_terms(e, sum, skip, terms); i < count; i++)
    total = add(e, total, terms[i]);
  return total;
}

Val emit_extent(Emitter *e, Extent x) {
  int64_t known;
  if (!x->variables && (e->symbols || !x->symbolic) && extent_evaluate(x, e->symbols, &known))
    return integer(e, known);
  if (x->kind == EXTENT_SYMBOL) return emit_symbol(e, x);
  if (x->kind == EXTENT_VARIABLE) return e->bindings[x->value].value;
  if (x->kind == EXTENT_SUM) return emit_sum(e, x, NULL);
  Val a = emit_extent(e, x->terms[0].extent);
  if (x->kind == EXTENT_EXP2) return op(e, LLVMShl, integer(e, 1), a);
  if (x->kind == EXTENT_LOG2) {
    Val operands[] = {greatest(e, a, integer(e, 1)), LLVMConstNull(e->i1)};
    return sub(e, integer(e, 63), intrinsic(e, "llvm.ctlz", operands, 2));
  }
  for (int i = 1; i < x->count; i++) {
    Val b = emit_extent(e, x->terms[i].extent);
    if (x->kind == EXTENT_PRODUCT)
      a = op(e, LLVMMul, a, b);
    else if (x->kind == EXTENT_QUOTIENT)
      a = emit_quotient(e, x->terms[0].extent, a, b);
    else
      a = x->kind == EXTENT_MIN || x->kind == EXTENT_ALL ? least(e, a, b) : greatest(e, a, b);
  }
  return a;
}

Val emit_truncated(Emitter *e, Extent sum, Type type) {
  Val total = cast(e, LLVMTrunc, integer(e, extent_offset(sum)), type), terms[sum->count + 1];
  for (int i = 0, count = emit_terms(e, sum, NULL, terms); i < count; i++)
    total = add(e, total, cast(e, LLVMTrunc, terms[i], type));
  return total;
}

// A condition of the form x + lane or x - lane is a comparison of narrow lanes with a clamped x.
// NULL for any other. A lane variable that is bound to a vector always counts from 0.
static Val emit_lane_bound(Emitter *e, Extent condition) {
  Term lane = {0};
  for (int i = 0; i < extent_term_count(condition); i++) {
    Term term = extent_term(condition, i);
    if (!(term.extent->variables & LANE_BIT)) continue;
    if (lane.extent || term.extent->kind != EXTENT_VARIABLE || llabs(term.factor) != 1) return NULL;
    lane = term;
  }
  if (!lane.extent || !lane_count(e->bindings[LANE_VARIABLE].value)) return NULL;
  Val x = emit_sum(e, condition, lane.extent);
  if (lane_count(x)) return NULL;
  if (lane.factor > 0) x = sub(e, integer(e, 0), x);
  // One register's worth, if that can count the lanes.
  int bits = MIN(MAX(8 * e->target->vector_bytes / e->lanes, e->lanes > INT8_MAX ? 16 : 8), 32);
  if (bits < 32 || condition->range.low < INT32_MIN / 2 || condition->range.high > INT32_MAX / 2)
    x = least(e, greatest(e, x, integer(e, -1)), integer(e, e->lanes));
  Type narrow = LLVMIntTypeInContext(e->context, (unsigned)bits);
  return compare(e, lane.factor > 0 ? LLVMIntSGE : LLVMIntSLE, iota(narrow, e->lanes),
                 cast(e, LLVMTrunc, x, narrow));
}

Val emit_condition(Emitter *e, Extent condition) {
  Val all = NULL;
  for (int i = 0; i < condition->count && condition->kind == EXTENT_ALL; i++)
    all = both(e, all, emit_condition(e, condition->terms[i].extent));
  if (condition->kind == EXTENT_ALL) return all;
  Val bound = emit_lane_bound(e, condition);
  if (bound) return bound;
  int64_t known;
  Val value = emit_extent(e, condition);
  return is_known(value, &known) && known >= 0 ? NULL
                                               : compare(e, LLVMIntSGE, value, integer(e, 0));
}

Val emit_condition_part(Emitter *e, Extent condition, uint64_t variables, bool depends) {
  Val all = NULL;
  for (int i = 0; i < (condition->kind == EXTENT_ALL ? condition->count : 1); i++) {
    Extent part = condition->kind == EXTENT_ALL ? condition->terms[i].extent : condition;
    if (!(part->variables & variables) != depends) all = both(e, all, emit_condition(e, part));
  }
  return all;
}

// ---- Addresses

static Val displacement(Emitter *e, Node load) {
  Val steps = emit_node(e, load->args[0]);
  LLVMOpcode widening = type_info[load->args[0]->type].is_unsigned ? LLVMZExt : LLVMSExt;
  return op(e, LLVMMul, cast(e, widening, steps, e->i64), emit_extent(e, load->stride));
}

// With the lane variable at `lane`, and without the term in `skip`.
static Val base_without(Emitter *e, Node load, Val lane, Extent skip) {
  Type element = memory_type(e, load->type);
  Val terms[extent_term_count(load->offset) + 1], lanes = e->bindings[LANE_VARIABLE].value;
  e->bindings[LANE_VARIABLE].value = lane;
  int count = emit_terms(e, load->offset, skip, terms);
  e->bindings[LANE_VARIABLE].value = lanes;
  // Constants go last, where they become part of the instruction.
  Val address = e->buffers[kernel_slot(e->kernel, load->stage)];
  Val constant = integer(e, extent_offset(load->offset));
  for (int i = 0; i < count; i++) {
    Val part = split_constant(e, &terms[i]);
    if (part) constant = add(e, constant, part);
    if (LLVMIsConstant(terms[i]))
      constant = add(e, constant, terms[i]);
    else
      address = element_at(e, element, address, terms[i]);
  }
  return element_at(e, element, address, constant);
}

static Val address_without(Emitter *e, Node load, Val lane, Extent skip) {
  Val base = base_without(e, load, lane, skip);
  return load->args[0] ? element_at(e, memory_type(e, load->type), base, displacement(e, load))
                       : base;
}

Val emit_base_address(Emitter *e, Node load) { return base_without(e, load, integer(e, 0), NULL); }

Val emit_lane_address(Emitter *e, Node load, Val lane) {
  return address_without(e, load, lane, NULL);
}

Val emit_address(Emitter *e, Node load) { return emit_lane_address(e, load, integer(e, 0)); }

Val emit_row_address(Emitter *e, Node load) {
  return address_without(e, load, integer(e, 0), e->kernel->lanes.variable);
}

Val emit_guarded_address(Emitter *e, Node load, Extent inner, int64_t step) {
  Val holds = emit_condition(e, load->index);
  if (!holds) return emit_address(e, load);
  // Choosing between two rows keeps the choice out of the innermost loop.
  Extent skip = NULL;
  for (int i = 0; i < extent_term_count(load->offset); i++) {
    Term term = extent_term(load->offset, i);
    if (term.extent == inner && term.factor == step) skip = inner;
  }
  Val row = choose(e, holds, address_without(e, load, integer(e, 0), skip), e->zeros);
  return skip ? element_at(e, memory_type(e, load->type), row, times(e, emit_extent(e, skip), step))
              : row;
}

// Elements between one lane and the next, or NULL if they are not evenly spaced.
static Val lane_stride(Emitter *e, Node load, Range *range) {
  if (load->args[0] && load->args[0]->variables & LANE_BIT) return NULL;
  Val stride = integer(e, 0);
  *range = (Range){0, 0};
  for (int i = 0; i < extent_term_count(load->offset); i++) {
    Term term = extent_term(load->offset, i);
    if (!(term.extent->variables & LANE_BIT)) continue;
    bool is_product = term.extent->kind == EXTENT_PRODUCT, flag = term.factor == 1 && !range->high;
    Val factor = integer(e, term.factor);
    for (int j = 0, seen = 0; j < (is_product ? term.extent->count : 1); j++) {
      Extent atom = is_product ? term.extent->terms[j].extent : term.extent;
      if (atom->variables & LANE_BIT) {
        if (atom->kind != EXTENT_VARIABLE || seen++) return NULL;
        continue;
      }
      factor = op(e, LLVMMul, factor, emit_extent(e, atom));
      flag &= atom->range.low >= 0 && atom->range.high <= 1;
    }
    *range = flag ? (Range){0, 1} : (Range){INT64_MIN, INT64_MAX};
    stride = add(e, stride, factor);
  }
  return stride;
}

static Val lane_addresses(Emitter *e, Node load, Val stride) {
  int64_t known;
  if (!stride)
    return splat(e, emit_lane_address(e, load, e->bindings[LANE_VARIABLE].value), e->lanes);
  // Indices of 32 bits gather twice as many lanes at once.
  bool narrow =
      is_known(stride, &known) && known > INT32_MIN / MAX_LANES && known < INT32_MAX / MAX_LANES;
  Val offsets = narrow ? times(e, iota(e->i32, e->lanes), known)
                       : op(e, LLVMMul, iota(e->i64, e->lanes), stride);
  return element_at(e, memory_type(e, load->type), emit_address(e, load), offsets);
}

// ---- Loads and stores

static Val lane_mask(Emitter *e, Val mask) {
  return splat(e, mask ? mask : LLVMConstAllOnes(e->i1), e->lanes);
}

Val load_vector(Emitter *e, Type element, Val address, Val mask) {
  Type type = LLVMVectorType(element, (unsigned)e->lanes);
  if (!mask && !lane_count(address)) return load(after(e, &address, 1), type, address);
  Val arguments[] = {address, lane_mask(e, mask), LLVMConstNull(type)};
  after(e, arguments, 2);
  return call(e, lane_count(address) ? "llvm.masked.gather" : "llvm.masked.load",
              (Type[]){type, LLVMTypeOf(address)}, 2, arguments, 3);
}

static Val load_elements(Emitter *e, Node n, Type element) {
  Range range;
  int64_t known = -1;
  Val stride = n->variables & LANE_BIT ? lane_stride(e, n, &range) : integer(e, 0);
  bool uniform_guard = !(n->index->variables & LANE_BIT);
  if (stride && uniform_guard &&
      (is_known(stride, &known) ? known == 0 || known == 1 : range.low == 0)) {
    // Only the kernel's own lanes have a row of zeros to match.
    bool own = e->kernel->lanes.lane && e->lanes == lane_width(e->kernel->lanes);
    Val address = emit_guarded_address(e, n, own ? e->kernel->lanes.variable : NULL, e->lanes);
    // Few targets have masked loads of narrow elements.
    Val picked = known == 1 && e->mask && type_info[n->type].size < 4 ? emit_picked(e, n) : NULL;
    if (known == 1) return picked ? picked : load_vector(e, element, address, e->mask);
    Val first = load(after(e, &address, 1), element, address);
    if (known == 0) return first;
    // An extent that may be 1 when the code runs.
    Val moves = compare(e, LLVMIntNE, stride, integer(e, 0));
    return choose(e, moves, load_vector(e, element, choose(e, moves, address, e->zeros), e->mask),
                  first);
  }
  Val picked = node_is_byte_table(n) ? emit_table(e, n) : emit_picked(e, n);
  if (picked) return picked;
  if (!stride || !is_known(stride, &known) || known != 1)
    return load_vector(e, element, lane_addresses(e, n, stride),
                       both(e, e->mask, emit_condition(e, n->index)));
  // Choosing an address is cheaper than spreading a condition over the lanes.
  Val address = emit_address(e, n), holds = emit_condition_part(e, n->index, LANE_BIT, false);
  return load_vector(e, element, holds ? choose(e, holds, address, e->zeros) : address,
                     both(e, e->mask, emit_condition_part(e, n->index, LANE_BIT, true)));
}

Val emit_load(Emitter *e, Node load) {
  fetch_ahead(e, load);
  return from_memory(e, load->type, load_elements(e, load, memory_type(e, load->type)));
}

void store_masked(Emitter *e, Val value, Val address, Val mask) {
  Val arguments[] = {value, address, lane_mask(e, mask)};
  in_place(e);
  call(e, lane_count(address) ? "llvm.masked.scatter" : "llvm.masked.store",
       (Type[]){LLVMTypeOf(value), LLVMTypeOf(address)}, 2, arguments, 3);
}

void emit_store(Emitter *e, Store s) {
  Range range;
  int64_t known;
  // The target ignores the lane if its extent is 1, and the loop's only by a guard.
  bool vector = (s.target->variables | s.value->variables) & LANE_BIT;
  Val value = to_memory(e, s.target->type, splat(e, emit_node(e, s.value), vector ? e->lanes : 0));
  Val stride = vector ? lane_stride(e, s.target, &range) : integer(e, 1);
  bool contiguous = stride && is_known(stride, &known) && known == 1;
  Val address = contiguous ? emit_address(e, s.target) : lane_addresses(e, s.target, stride);
  Val mask = vector ? e->mask : NULL, holds = emit_condition(e, s.target->index);
  if (holds && contiguous && !lane_count(holds)) {
    if (!e->spare) e->spare = stack_array(e, e->i64, MAX_LANES);
    address = choose(e, holds, address, e->spare);
  } else {
    mask = both(e, mask, holds);
  }
  if (contiguous && !mask) {
    store_whole(e, s.target, value, address);
    return;
  }
  if (contiguous && mask == e->mask && is_known(emit_extent(e, e->kernel->lanes.rest), &known)) {
    // Not a masked store: given a constant mask, LLVM 22 can widen one that truncates.
    value = first_lanes(e, value, (int)known);
    store(in_place(e), value, address);
    return;
  }
  store_masked(e, value, address, mask);
}
