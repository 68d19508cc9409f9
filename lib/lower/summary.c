// What a scheduled kernel needs and costs: its buffers, its zeros, and the order of its nodes.
#include <math.h>
#include <stdlib.h>

#include "lower/lowering.h"

enum { MAX_INTERLEAVED = 16, COLD_CYCLES = 4 << 20 };
// A vector takes this long to pass through the cache, however little is done to it.
#define MOVING_CYCLES 2.5

static void add_buffer(Lowering *l, Kernel *k, Stage *stage) {
  for (int i = 0; i < k->buffers.count; i++)
    if (k->buffers.items[i] == stage) return;
  PUSH(l->arena, k->buffers, stage);
}

static void list_loads(Lowering *l, Kernel *k, NodeList nodes) {
  Stage *written = k->stores.items[0].target->stage;
  bool guarded = false;
  add_buffer(l, k, written);
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    if (n->kind != NODE_LOAD || n->stage == written) continue;
    add_buffer(l, k, n->stage);
    PUSH(l->arena, k->loads, n);
    guarded |= !extent_is(n->index, 0);
  }
  // A guarded load reads zeros instead, for the whole of the innermost loop. So may one
  // vector of any load that broadcasts, and a tile of sums, which is no more than all the
  // registers.
  Extent elements = number(l, 1);
  if (k->lanes.lane)
    elements = extent_mul(l->extents, extent_of(l, k->lanes.variable), extent_of(l, k->lanes.lane));
  if (kernel_dot(k) && k->tile->count)
    elements =
        extent_add(l->extents, elements,
                   extent_affine(l->extents, extent_of(l, k->tile->extents[k->tile->count - 1]),
                                 lanes_per_column(k), 0));
  k->zeros = extent_affine(
      l->extents, elements, guarded ? sizeof(int64_t) : 0,
      MAX(MAX_LANES * (int)sizeof(int64_t), l->target->registers * l->target->vector_bytes));
}

static void estimate_cost(Lowering *l, Kernel *k, NodeList nodes) {
  uint64_t innermost = k->loop_count ? k->loops[k->loop_count - 1].variable->variables : 0;
  Extent depths[MAX_REDUCED];
  for (int i = 0; i < MAX_REDUCED; i++) depths[i] = number(l, 1);
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    k->cycles += n->kind >= NODE_SQRT ? 10 : n->kind == NODE_LITERAL ? 0 : 0.4;
    bool repeats =
        n->kind == NODE_DOT || (n->kind == NODE_REDUCE && (n->variables & innermost) == innermost);
    for (int j = 0; j < n->count && repeats; j++)
      if (n->extents[j]->variables && n->extents[j]->value != LANE_VARIABLE)
        depths[n->extents[j]->value - REDUCED_VARIABLE] = extent_of(l, n->extents[j]);
  }
  k->depth = extent_product(l->extents, depths, MAX_REDUCED);
  int lanes = k->lanes.lane ? lane_width(k->lanes) * (kernel_dot(k) ? lanes_per_column(k) : 1) : 1;
  double vectors = fmax(1, (double)lanes / target_lanes(l->target));
  if (k->tile) vectors *= k->loops[k->unit_loops - 1].step;
  k->cycles = vectors * fmax(k->cycles, kernel_dot(k) ? 0 : MOVING_CYCLES);
  if (k->tile) {
    k->depth_cycles = vectors * (uses_matrix_unit(k) ? 1.5 : 0.5);
  } else {
    k->depth_cycles = k->cycles;
    k->cycles = 0;
  }
}

double kernel_cycles(const Kernel *k, const int64_t *symbols) {
  double cycles = k->cycles + k->depth_cycles * (double)value_of(k->depth, symbols);
  for (int i = 0; i < k->loop_count; i++) cycles *= (double)value_of(k->loops[i].count, symbols);
  return cycles;
}

double kernel_flops(const Kernel *k, const int64_t *symbols) {
  if (!kernel_dot(k)) return 0;
  double sums = (double)value_of(k->lanes.full, symbols) * lane_width(k->lanes) +
                (double)value_of(k->lanes.rest, symbols);
  for (int i = 0; i < k->loop_count - 1; i++) sums *= (double)value_of(k->loops[i].extent, symbols);
  return 2 * sums * (double)value_of(k->depth, symbols) * (double)k->tile->value.integer;
}

// Only what packs weights is trusted to LLVM's level None, where version 22 can loop on shifts.
static bool is_cold(const Kernel *k, NodeList nodes) {
  for (int i = 0; i < nodes.count; i++) {
    NodeKind kind = nodes.items[i]->kind;
    if (kind == NODE_DOT || kind >= NODE_SCALE || (kind >= NODE_SHL && kind <= NODE_SHR_LOGICAL))
      return false;
  }
  return k->buffers.items[0]->kind == STAGE_CONSTANT && kernel_cycles(k, NULL) < COLD_CYCLES;
}

typedef struct Urgency {
  Node node;
  int distance; // the longest way from it to a store
} Urgency;

static int most_urgent_first(const void *a, const void *b) {
  const Urgency *x = a, *y = b;
  return x->distance != y->distance ? y->distance - x->distance : x->node->place - y->node->place;
}

// Each unrolled output is one long chain of dependent operations. Taking every node as late as it
// can be interleaves the chains, and loads nothing early.
static void interleave(Lowering *l, Kernel *k, NodeList nodes) {
  if (k->stores.count < 2 || k->stores.count > MAX_INTERLEAVED || node_find(nodes, NODE_REDUCE))
    return;
  Urgency *all = NEW_ARRAY(l->arena, Urgency, nodes.count);
  for (int i = 0; i < nodes.count; i++) all[i] = (Urgency){nodes.items[i], 0};
  for (int i = nodes.count - 1; i >= 0; i--)
    for (int j = 0; j < COUNT_OF(all[i].node->args) && all[i].node->args[j]; j++) {
      Urgency *operand = &all[all[i].node->args[j]->place];
      operand->distance = MAX(operand->distance, all[i].distance + 1);
    }
  qsort(all, (size_t)nodes.count, sizeof *all, most_urgent_first);
  for (int i = 0; i < nodes.count && all[i].distance; i++) PUSH(l->arena, k->order, all[i].node);
}

void summarise(Lowering *l, Kernel *k, NodeList nodes) {
  list_loads(l, k, nodes);
  estimate_cost(l, k, nodes);
  k->cold = is_cold(k, nodes);
  interleave(l, k, nodes);
}
