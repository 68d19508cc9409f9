// Gives a fused definition its loops. Unrolling, merging loops and splitting off the lanes are all
// substitutions of variables, so the index algebra tidies up after them.
//
// Nothing here looks at a signature. Lanes, tiles and with them the order of every sum are the same
// for specialised and generic code.
#include "lower/lowering.h"

enum { SHORT_LOOP = 4, LONG_LOOP = 128, FEW_LINES = 16, POLYNOMIAL_VECTORS = 8 };
enum { REDUCTION_VECTORS = 4, SHORT_REDUCTION = 4, SHORT_ROW_BYTES = 2048 };
enum { LARGE_TRANSPOSED = 128 };

typedef struct Scheduler {
  Lowering *l;
  Kernel *kernel;
  int rank;
  Extent shape[TJ_MAX_RANK]; // of the loop over each variable; 1 where there is none
  int first_unrolled;        // `rank` if no dimension is
  Extent overhang;           // the variable whose last tile may run past the end
} Scheduler;

static Extent variable(const Scheduler *s, int i) {
  return extent_variable(s->l->extents, i, s->shape[i]);
}

static NodeList all_nodes(const Scheduler *s) {
  NodeList roots = {0};
  for (int i = 0; i < s->kernel->stores.count; i++) {
    PUSH(s->l->arena, roots, s->kernel->stores.items[i].value);
    PUSH(s->l->arena, roots, s->kernel->stores.items[i].target);
  }
  return node_list(s->l->nodes, roots.items, roots.count);
}

static Store rewrite_store(Scheduler *s, Store store, const Extent *values, NodeVisitor *visit) {
  return (Store){node_rewrite(s->l->nodes, store.target, values, visit, s),
                 node_rewrite(s->l->nodes, store.value, values, visit, s)};
}

static void rewrite_stores(Scheduler *s, const Extent *values, NodeVisitor *visit) {
  Store *stores = s->kernel->stores.items;
  for (int i = 0; i < s->kernel->stores.count; i++)
    stores[i] = rewrite_store(s, stores[i], values, visit);
}

// ---- Unrolling

// Keeps a load inside its stage. The guard depends on the load alone, so copies still share it.
static Node confine(void *context, Node load) {
  const Scheduler *s = context;
  if (load->kind != NODE_LOAD) return load;
  Extent inside = number(s->l, 0);
  for (int i = 0; i < load->count; i++)
    if (load->extents[i]->variables & s->overhang->variables)
      inside =
          extent_all(s->l->extents, inside, within(s->l, load->extents[i], load->stage->shape[i]));
  return node_guard_load(s->l->nodes, load, inside);
}

static void unroll(Scheduler *s, int dimension, int factor, int spacing) {
  Lowering *l = s->l;
  Extents *x = l->extents;
  Extent extent = s->shape[dimension], values[MAX_VARIABLES] = {0};
  factor = (int)MIN(factor, extent->range.high);
  if (factor < 2) return;
  s->first_unrolled = MIN(s->first_unrolled, dimension);
  s->shape[dimension] = count_spaced(l, extent, factor, spacing);
  s->overhang = variable(s, dimension);
  bool exact = extent_affine(x, s->shape[dimension], factor, 0) == extent;

  Kernel before = *s->kernel;
  s->kernel->stores.count = s->kernel->stores.capacity = 0;
  for (int i = 0; i < factor * before.stores.count; i++) {
    values[dimension] = extent_affine(x, first_spaced(l, s->overhang, factor, spacing), 1,
                                      (int64_t)(i / before.stores.count) * spacing);
    Store store = rewrite_store(s, before.stores.items[i % before.stores.count], values,
                                exact ? NULL : confine);
    if (!exact)
      store.target = node_guard(l->nodes, within(l, values[dimension], extent), store.target);
    if (store.target->kind == NODE_LOAD) PUSH(l->arena, s->kernel->stores, store);
  }
}

// ---- Merging loops

// Whether every index sees the loops `outer` and `inner` only as one longer loop.
static bool can_merge(const Scheduler *s, NodeList nodes, int outer, int inner) {
  Extents *x = s->l->extents;
  Extent values[MAX_VARIABLES] = {0};
  values[outer] = number(s->l, 0);
  values[inner] =
      extent_add(x, extent_mul(x, variable(s, outer), s->shape[inner]), variable(s, inner));
  for (int i = 0; i < nodes.count; i++) {
    Extent indices[] = {nodes.items[i]->index, nodes.items[i]->offset};
    for (int j = 0; j < 2; j++)
      if (indices[j] && extent_substitute(x, indices[j], values) != indices[j]) return false;
  }
  return true;
}

// Makes the dimensions [first, end) one loop, that of the last.
static void flatten(Scheduler *s, int first, int end) {
  Extents *x = s->l->extents;
  Extent values[MAX_VARIABLES] = {0};
  Extent size = extent_product(x, s->shape + first, end - first);
  Extent rest = extent_variable(x, end - 1, size);
  while (first < end - 1 && extent_is(s->shape[first], 1)) first++;
  for (int i = end - 1; i >= first; i--) {
    values[i] = i == first ? rest : extent_mod(x, rest, s->shape[i]);
    rest = extent_div(x, rest, s->shape[i]);
    s->shape[i] = i == end - 1 ? size : number(s->l, 1);
  }
  rewrite_stores(s, values, NULL);
}

// Merging two long loops inside a batch that may be of 1 would leave threads nothing to share.
static bool is_needed_for_units(const Scheduler *s, int outer, int inner) {
  Extent before = extent_product(s->l->extents, s->shape, outer);
  return before->symbolic && before->range.low <= 1 && s->shape[inner]->range.low >= LONG_LOOP &&
         s->shape[outer]->range.low >= LONG_LOOP;
}

static void merge_loops(Scheduler *s, int first, int end) {
  for (int inner = first, outer = -1; inner < end; inner++) {
    if (extent_is(s->shape[inner], 1)) continue;
    if (outer >= 0 && !is_needed_for_units(s, outer, inner) &&
        can_merge(s, all_nodes(s), outer, inner))
      flatten(s, outer, inner + 1);
    outer = inner;
  }
}

// ---- Lanes

static int fit_lanes(int lanes, Extent extent) {
  while (lanes > 1 && extent->range.high <= lanes / 2) lanes /= 2;
  return lanes;
}

// Splits variable `id` into a loop over vectors and a lane; sets values[id] to their sum.
static Lanes split_lanes(Lowering *l, int id, Extent extent, int lanes, Extent *values) {
  Extents *x = l->extents;
  Extent width = number(l, lanes);
  Lanes split = {extent_variable(x, id, extent_ceil_div(x, extent, width)),
                 extent_variable(x, LANE_VARIABLE, width), extent_div(x, extent, width),
                 extent_mod(x, extent, width)};
  // With no variable to hold them in, a whole vector's loads would leave a loop that may be empty.
  if (!split.variable->variables && extent->symbolic) {
    split.full = number(l, 0);
    split.rest = extent;
  }
  values[id] = extent_add(x, extent_affine(x, split.variable, lanes, 0), split.lane);
  return split;
}

// Whether a reduction has no other inside that depends on it, and is long enough for lanes.
static bool can_go_across(Lowering *l, Node reduce) {
  if (reduce->kind != NODE_REDUCE || reduce->extents[0]->range.high < SHORT_REDUCTION) return false;
  NodeList inside = node_list(l->nodes, reduce->args, 1);
  for (int i = 0; i < inside.count; i++)
    if (inside.items[i]->kind == NODE_REDUCE &&
        inside.items[i]->variables & reduce->extents[0]->variables)
      return false;
  return true;
}

// How many loads under `root` would be gathers, were `variable` to go across the lanes.
static int gathers(Lowering *l, Node root, Extent variable) {
  NodeList nodes = node_list(l->nodes, &root, 1);
  int count = 0;
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    count += n->kind == NODE_LOAD && n->variables & variable->variables &&
             typical(stride_along(l, n->offset, variable)) > 1;
  }
  return count;
}

static Node reduce_across(void *context, Node n) {
  const Scheduler *s = context;
  Lowering *l = s->l;
  if (n->variables & VARIABLE_BIT(LANE_VARIABLE) || !can_go_across(l, n)) return n;
  Extent values[MAX_VARIABLES] = {0}, extent = n->extents[0]->terms[0].extent;
  // Several registers hide the latency of adding, but would mostly be wasted on a short row.
  int vectors = extent_is_constant(extent) ? REDUCTION_VECTORS : REDUCTION_VECTORS / 2;
  int width = fit_lanes(vectors * target_lanes(l->target), extent);
  Lanes lanes = split_lanes(l, (int)n->extents[0]->value, extent, width, values);
  struct Node fields = *n;
  fields.args[0] = node_rewrite(l->nodes, n->args[0], values, NULL, NULL);
  fields.count = 4;
  return node_make(l->nodes, &fields,
                   (Extent[]){lanes.variable, lanes.lane, lanes.full, lanes.rest});
}

// Lanes for the innermost loop of a nest: none if a reduction would rather have them.
static int choose_lanes(const Scheduler *s, NodeList nodes, int last) {
  Lowering *l = s->l;
  int widest = 1, vectors = 1, least = 1;
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    if (!(n->variables & VARIABLE_BIT(last))) continue;
    widest = MAX(widest, MIN(type_info[n->type].size, 4));
    // A polynomial waits on itself unless there are several to interleave. Those before log's are
    // short.
    bool roomy = n->kind >= NODE_LOG && !target_has_few_registers(l->target);
    if (n->kind >= NODE_EXP && s->kernel->stores.count == 1)
      vectors = MAX(vectors, roomy ? POLYNOMIAL_VECTORS : POLYNOMIAL_VECTORS / 2);
    if (node_is_byte_table(n) && s->kernel->stores.items[0].target->stage->kind != STAGE_CONSTANT)
      least = target_shuffled_bytes(l->target);
    if (n->kind != NODE_REDUCE) continue;
    if (can_go_across(l, n) && gathers(l, n, n->extents[0]) < gathers(l, n, variable(s, last)))
      return 1;
    vectors = s->kernel->stores.count == 1 ? vectors_down_columns(l, nodes, n, s->shape[last]) : 0;
    vectors = MAX(vectors, REDUCTION_VECTORS);
  }
  // Bytes that must be fetched one at a time gain nothing from more lanes.
  if (widest < 4 && gathers(l, s->kernel->stores.items[0].value, variable(s, last))) widest = 4;
  int lanes = fit_lanes(MIN(MAX(vectors * l->target->vector_bytes / widest, least), MAX_LANES),
                        s->shape[last]);
  for (int i = 0; i < nodes.count; i++)
    while (lanes > target_lanes(l->target) && nodes.items[i]->offset &&
           !is_linear(l, nodes.items[i]->offset, variable(s, last), lanes))
      lanes /= 2;
  return lanes;
}

// Whether the node stays simple if the loops `outer` and `inner`, a short one, become one.
static bool suits_joining(const Scheduler *s, Node n, Extent outer, Extent inner) {
  if (n->kind == NODE_REDUCE ||
      (n->index && n->index->variables & (outer->variables | inner->variables)))
    return false;
  if (n->kind != NODE_LOAD) return true;
  Extent stride = stride_along(s->l, n->offset, outer);
  return !n->args[0] && type_info[n->type].size <= 4 && is_linear(s->l, n->offset, outer, 0) &&
         extent_is_constant(stride) && typical(stride) <= typical(extent_of(s->l, inner));
}

// A last loop that is too short to fill a vector joins the one before it. Each vector then
// holds whole runs of it, in a fixed pattern. Returns its lanes, or 0.
static int join_short_loop(Scheduler *s, NodeList nodes, int last) {
  Store *store = s->kernel->stores.items;
  int outer = last - 1, lanes = target_lanes(s->l->target);
  while (outer >= 0 && extent_is(s->shape[outer], 1)) outer--;
  if (outer < 0 || !extent_is_constant(s->shape[last]) || s->shape[last]->value > SHORT_LOOP ||
      s->shape[outer]->range.high < lanes || s->kernel->stores.count > 1 ||
      !can_merge(s, (NodeList){&store->target, 1, 1}, outer, last))
    return 0;
  for (int i = 0; i < nodes.count; i++)
    if (!suits_joining(s, nodes.items[i], variable(s, outer), variable(s, last))) return 0;
  lanes *= (int)s->shape[last]->value;
  flatten(s, outer, last + 1);
  return lanes;
}

// A load that crosses the lanes but is contiguous along another dimension, which is set in *along.
static Node find_transposed(const Scheduler *s, NodeList nodes, int last, int *along) {
  int lanes = target_lanes(s->l->target);
  if (s->kernel->stores.count > 1 || node_find(nodes, NODE_REDUCE) ||
      s->shape[last]->range.high < MIN_TRANSPOSED)
    return NULL;
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    if (n->kind != NODE_LOAD || n->args[0] || n == s->kernel->stores.items[0].target ||
        type_info[n->type].size > 4 || !gathers(s->l, n, variable(s, last)))
      continue;
    for (*along = last - 1; *along >= 0; --*along)
      if (s->shape[*along]->range.high >= MIN_TRANSPOSED &&
          is_contiguous(s->l, n->offset, variable(s, *along), lanes))
        return n;
  }
  return NULL;
}

// ---- Loops and units

static void add_loop(Scheduler *s, Extent variable, int step) {
  Extent extent = extent_of(s->l, variable);
  s->kernel->loops[s->kernel->loop_count++] =
      (Loop){variable, extent, extent_ceil_div(s->l->extents, extent, number(s->l, step)), step};
}

// The first `count` loops become the units. `dimension` is that of the last of them.
static void set_units(Scheduler *s, int count, int dimension, bool in_order) {
  Lowering *l = s->l;
  Kernel *k = s->kernel;
  k->unit_loops = count;
  k->units = k->columns = number(l, 1);
  for (int i = 0; i < count; i++) k->units = extent_mul(l->extents, k->units, k->loops[i].count);
  if (!in_order || !count || s->first_unrolled < dimension) return;
  Node target = k->stores.items[0].target;
  k->run_loop = count - 1;
  const Loop *last = &k->loops[count - 1];
  k->batch_size = count > 1 ? stride_along(l, target->offset, k->loops[count - 2].variable)
                            : target->stage->size;
  k->run_size = extent_is(last->count, 1)
                    ? k->batch_size
                    : extent_affine(l->extents, stride_along(l, target->offset, last->variable),
                                    last->step, 0);
}

// An unrolled body is slow to compile again for a partial vector, so two whole ones overlap
// instead.
static void overlap_vectors(Scheduler *s, int last, int lanes) {
  Extents *x = s->l->extents;
  Extent extent = s->shape[last], values[MAX_VARIABLES] = {0}, width = number(s->l, lanes);
  if (s->kernel->stores.count < 2 || !extent_is_constant(extent) || extent->value / lanes != 1 ||
      extent == width)
    return;
  s->shape[last] = number(s->l, 2 * (int64_t)lanes);
  Extent second = extent_div(x, variable(s, last), width);
  values[last] = extent_sub(x, variable(s, last),
                            extent_affine(x, second, 2 * (int64_t)lanes - extent->value, 0));
  rewrite_stores(s, values, NULL);
}

static void add_lane_loop(Scheduler *s, int last, int lanes) {
  Extent values[MAX_VARIABLES] = {0};
  s->kernel->lanes = split_lanes(s->l, last, s->shape[last], lanes, values);
  rewrite_stores(s, values, NULL);
  if (s->kernel->tile)
    s->kernel->tile = node_rewrite(s->l->nodes, s->kernel->tile, values, NULL, NULL);
  add_loop(s, s->kernel->lanes.variable, 1);
}

static void schedule_contraction(Scheduler *s, const Tiling *tiling, bool whole) {
  Kernel *k = s->kernel;
  int row = tiling->end_row - 1, last = s->rank - 1;
  flatten(s, tiling->first_row, tiling->end_row);
  merge_loops(s, tiling->end_row, last);
  k->tile = node_find(all_nodes(s), NODE_DOT);
  int unit_loops = 0;
  for (int i = 0; i < last; i++) {
    if (i == row || !extent_is(s->shape[i], 1))
      add_loop(s, variable(s, i), i == row ? tiling->height : 1);
    if (i == row) unit_loops = k->loop_count;
  }
  add_lane_loop(s, last, tiling->width);
  set_units(s, unit_loops, row, whole);
  for (int i = unit_loops; i < k->loop_count; i++)
    k->columns = extent_mul(s->l->extents, k->columns, k->loops[i].count);
}

static bool fills_tiles(Extent extent, int side) {
  return extent->range.high >= LARGE_TRANSPOSED ||
         (extent_is_constant(extent) && extent->value % side == 0);
}

// A tile's row is what one shuffle moves. For words it is a whole line, if two registers hold that
// and little is left over; narrower elements would need too many rows. The side is then halved
// while the matrix fits in half of it, or the load is not contiguous for so long.
static int transposed_side(const Scheduler *s, int along, int last) {
  const Kernel *k = s->kernel;
  int least = target_lanes(s->l->target), line = CACHE_LINE / 4;
  int size = MAX(type_info[k->tile->type].size, type_info[k->stores.items[0].target->type].size);
  int side = MAX(least, target_shuffled_bytes(s->l->target) / size);
  if (2 * side == line && fills_tiles(s->shape[along], line) && fills_tiles(s->shape[last], line))
    side = line;
  int64_t shorter = MIN(s->shape[along]->range.high, s->shape[last]->range.high);
  while (side > least &&
         (shorter <= side / 2 || !is_contiguous(s->l, k->tile->offset, variable(s, along), side)))
    side /= 2;
  return side;
}

static void schedule_transposition(Scheduler *s, int along, int last, bool whole) {
  Kernel *k = s->kernel;
  Extent rows = variable(s, along);
  int lanes = transposed_side(s, along, last);
  k->crowded = crowding(s->l, k, rows, variable(s, last), lanes);
  k->spare_tile = !extent_is(k->crowded, 0) && k->tile->stage->kind == STAGE_INPUT &&
                  k->stores.items[0].target->stage->kind == STAGE_OUTPUT;
  for (int i = 0; i < last; i++) {
    if (i == along || extent_is(s->shape[i], 1)) continue;
    add_loop(s, variable(s, i), 1);
    whole &= i < along;
  }
  add_loop(s, rows, lanes);
  Extent *tiles = &k->loops[k->loop_count - 1].count;
  if (k->spare_tile) *tiles = extent_add(s->l->extents, *tiles, k->crowded);
  add_lane_loop(s, last, lanes);
  set_units(s, k->loop_count - 1, along, whole && !k->spare_tile);
}

// Units are as fine as they can be without splitting an unrolled block, or repeating a reduction.
static int last_unit_dimension(const Scheduler *s, NodeList nodes, int innermost) {
  int limit = MIN(innermost, s->first_unrolled);
  for (int i = 0; i < nodes.count; i++) {
    uint64_t variables = nodes.items[i]->variables & (VARIABLE_BIT(REDUCED_VARIABLE) - 1);
    if (nodes.items[i]->kind == NODE_REDUCE && variables)
      limit = MIN(limit, 63 - __builtin_clzll(variables));
  }
  return limit;
}

// A few lines of unrolled blocks are hard to share evenly, so each block becomes a unit.
static void refine_units(Scheduler *s, NodeList nodes) {
  Kernel *k = s->kernel;
  if (!k->unit_loops || k->loop_count != k->unit_loops + 2 || node_find(nodes, NODE_REDUCE) ||
      k->loops[k->unit_loops - 1].count->range.high >= FEW_LINES)
    return;
  k->units = extent_mul(s->l->extents, k->units, k->loops[k->unit_loops++].count);
}

// Short rows of a result are taken in the order in which they are read: memory is slow to read
// scattered rows, but quick to write them. Returns whether that reordered the dimensions.
static bool follow_source(const Scheduler *s, NodeList nodes, int last, int *order) {
  const Stage *result = s->kernel->stores.items[0].target->stage;
  int64_t bytes = s->shape[last]->value * type_info[result->type].size;
  if (result->kind != STAGE_OUTPUT || s->kernel->stores.count > 1 || s->kernel->serial ||
      node_find(nodes, NODE_REDUCE) || !extent_is_constant(s->shape[last]) || bytes % CACHE_LINE ||
      bytes > SHORT_ROW_BYTES)
    return false;
  double strides[TJ_MAX_RANK] = {0};
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    if (n->kind != NODE_LOAD || n->stage == result ||
        typical(n->stage->size) < typical(result->size))
      continue;
    for (int d = 0; d < last; d++)
      strides[d] += typical(stride_along(s->l, n->offset, variable(s, d)));
  }
  return sort_by_stride(order, strides, last);
}

static void schedule_nest(Scheduler *s, bool whole) {
  Kernel *k = s->kernel;
  merge_loops(s, 0, s->first_unrolled);
  int last = last_long_dimension(s->rank, s->shape), along;
  NodeList nodes = all_nodes(s);
  if (last >= 0 && (k->tile = find_transposed(s, nodes, last, &along))) {
    schedule_transposition(s, along, last, whole);
    return;
  }
  int lanes = last < 0 ? 1 : join_short_loop(s, nodes, last);
  if (!lanes) lanes = choose_lanes(s, nodes, last);
  if (whole && lanes > 1 && last > s->first_unrolled) overlap_vectors(s, last, lanes);
  int limit = last_unit_dimension(s, nodes, lanes > 1 ? last - 1 : last);
  int unit_loops = 0, dimension = 0, order[TJ_MAX_RANK];
  for (int i = 0; i <= last; i++) order[i] = i;
  if (lanes > 1 && follow_source(s, nodes, last, order)) whole = false;
  for (int place = 0; place <= last; place++) {
    int i = order[place];
    if (extent_is(s->shape[i], 1)) continue;
    if (i == last && lanes > 1)
      add_lane_loop(s, last, lanes);
    else
      add_loop(s, variable(s, i), 1);
    if (i > limit && unit_loops) continue;
    unit_loops = k->loop_count;
    dimension = i;
  }
  rewrite_stores(s, NULL, reduce_across);
  set_units(s, unit_loops, dimension, whole);
  if (dimension == s->first_unrolled) refine_units(s, nodes);
}

Kernel *schedule(Lowering *l, const Definition *root) {
  Scheduler s = {l, NEW(l->arena, Kernel), root->rank, .first_unrolled = root->rank};
  for (int i = 0; i < root->rank; i++) s.shape[i] = root->shape[i];
  PUSH(l->arena, s.kernel->stores, (Store){root->target, root->body});
  s.kernel->serial = root->target->args[0] != NULL;
  bool whole = !root->target->stage->rewritten && !root->target->stage->state;
  if (root->tiling && root->tiling->height && node_find(all_nodes(&s), NODE_DOT)) {
    schedule_contraction(&s, root->tiling, whole);
  } else {
    for (int i = root->rank - 1; i >= 0 && root->tiling; i--) {
      unroll(&s, i, root->tiling->unroll[i], root->tiling->gap[i] + 1);
      whole &= !root->tiling->gap[i];
    }
    schedule_nest(&s, whole);
  }
  NodeList nodes = all_nodes(&s);
  summarise(l, s.kernel, nodes);
  plan_sum(l, s.kernel, nodes);
  plan_sweep(l, s.kernel, nodes);
  plan_traffic(l, s.kernel, nodes);
  return s.kernel;
}
