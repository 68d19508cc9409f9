// How a scheduled kernel treats memory: what it prefetches, and whether its stores bypass the
// cache. None of it changes a result. The prefetching inside a contraction's sum is in
// emit/fetch.c.
#include <math.h>

#include "lower/lowering.h"

enum {
  UNCACHED_BYTES = 16 << 20, // too many to stay in the last cache
  LEAST_STREAMED = 16,       // bytes in one store
  LEAD_BYTES = 2048,         // between a prefetch and its use
  FAR_LEAD_BYTES = 8192,     // what memory can deliver while one line is on its way
  LEAD_TURNS = 4,            // of the loop, if that is more
  LEAST_FETCHED_BYTES = 32 << 10,
  LEAST_CLAIMED_BYTES = 4 << 10,
  MANY_STORES = 16,
  CROWDING_STRIDE = 1024, // bytes
  LEAST_CROWDED = 128,    // rows and columns
};

// An input of unknown size is taken to be large, since a graph may do little but stream through it.
static double likely_bytes(const Stage *stage) {
  double size = stage->kind == STAGE_INPUT ? (double)stage->size->range.high : typical(stage->size);
  return size * type_info[stage->type].size;
}

bool is_far(const Stage *stage) { return likely_bytes(stage) > FAR_BYTES; }

// A large result that is only written need not be read into the cache first. That pays only if
// whole lines are written at once. A transposition sees to that itself; in a loop nest, rows that
// do not follow one another must be whole lines. A scatter cannot look ahead to its next rows.
static void plan_streaming(Lowering *l, Kernel *k) {
  Extents *x = l->extents;
  Node target = k->stores.items[0].target;
  if (target->stage->kind != STAGE_OUTPUT || !k->lanes.lane || k->stores.count > 1 ||
      !extent_is(target->index, 0) || target->args[0])
    return;
  int size = type_info[target->type].size, bytes = lane_width(k->lanes) * size;
  if (bytes < (k->tile ? CACHE_LINE : LEAST_STREAMED) || kernel_dot(k)) return;
  if (bytes & (bytes - 1) && bytes % l->target->vector_bytes) return; // it ends within a register
  // Only the start of a row is tested for alignment, so its vectors must follow one another.
  Extent vector = k->lanes.variable;
  if (vector->variables &&
      (!is_linear(l, target->offset, vector, 0) ||
       !extent_is(stride_along(l, target->offset, vector), lane_width(k->lanes))))
    return;
  Extent condition = extent_affine(x, target->stage->size, 1, -UNCACHED_BYTES / size);
  k->row_alignment = k->tile ? size : LEAST_STREAMED;
  if (k->loop_count > 1 && !k->tile) {
    Extent row = extent_affine(x, k->lanes.full, lane_width(k->lanes), 0);
    if (stride_along(l, target->offset, k->loops[k->loop_count - 2].variable) != row)
      k->row_alignment = CACHE_LINE;
    Extent over =
        extent_add(x, extent_mod(x, row, number(l, k->row_alignment / size)), k->lanes.rest);
    condition = extent_all(x, condition, extent_affine(x, over, -1, 0));
  }
  if (condition->range.high >= 0) k->streams = condition;
}

static Extent stride_past(Lowering *l, Node access, Extent variable, int bytes) {
  return extent_mod(l->extents, stride_along(l, access->offset, variable),
                    number(l, bytes / type_info[access->type].size));
}

// 1 if both sides are long, either stride crowds, and the source's is whole lines, so that one
// shift aligns all its rows.
Extent crowding(Lowering *l, const Kernel *k, Extent row, Extent column, int side) {
  Extents *x = l->extents;
  Node load = k->tile;
  if (side * type_info[load->type].size != CACHE_LINE || k->serial ||
      !is_contiguous(l, load->offset, row, 0))
    return number(l, 0);
  Extent flaws =
      extent_add(x, stride_past(l, load, column, CACHE_LINE),
                 extent_min(x, stride_past(l, load, column, CROWDING_STRIDE),
                            stride_past(l, k->stores.items[0].target, row, CROWDING_STRIDE)));
  Extent shorter = extent_min(x, extent_of(l, row), extent_of(l, column));
  return reaches(
      l,
      extent_min(x, extent_affine(x, shorter, 1, -LEAST_CROWDED), extent_affine(x, flaws, -1, 0)),
      0);
}

// Whether one of the kernel's loads has read the same place in an earlier iteration.
static bool is_reread(Lowering *l, const Kernel *k, Node load) {
  for (int i = 0; i < k->loop_count - 1; i++) {
    Extent step = stride_along(l, load->offset, k->loops[i].variable);
    Extent later = extent_add(l->extents, load->offset, step);
    for (int j = 0; j < k->loads.count; j++)
      if (k->loads.items[j]->stage == load->stage && k->loads.items[j]->offset == later)
        return true;
  }
  return false;
}

// In a loop nest: further along a long row, or else some rows on. NULL if the access is no row.
static Extent distance_in_nest(Lowering *l, const Kernel *k, NodeList nodes, Node access) {
  Lanes lanes = k->lanes;
  Extent rows = k->loop_count > 1 ? k->loops[k->loop_count - 2].variable : NULL;
  // A scratch stage is mostly a band's window, and unrolled outputs have many streams.
  bool far = access->stage->kind == STAGE_INPUT && is_far(access->stage) && k->stores.count == 1;
  int lead = (far ? FAR_LEAD_BYTES : LEAD_BYTES) / type_info[access->type].size;
  int width = lanes.lane ? lane_width(lanes) : 0;
  lead = MAX(lead, LEAD_TURNS * width);
  Extent vectors = lanes.lane ? extent_of(l, lanes.variable) : NULL;
  for (int i = nodes.count - 1; i >= 0; i--) { // the innermost reduction comes last
    Node n = nodes.items[i];
    if (n->kind != NODE_REDUCE || !(n->extents[0]->variables & access->variables)) continue;
    if (n->count == 1 && reads_streams(l, k, n, access))
      return distance_in_streams(l, k, access, lead);
    if (n->count == 1 && n->extents[0]->range.high < FEW_STREAMS) {
      lead = (int)ceil_div(lead, 4);
      continue;
    }
    if (n->count > 1) lanes = node_lanes(n);
    rows = n->count > 1 ? NULL : n->extents[0];
    vectors = number(l, 1);
  }
  if (!lanes.lane || !is_contiguous(l, access->offset, lanes.lane, 0)) return NULL;
  double row = lane_width(lanes) * typical(vectors);
  if (!rows || row >= lead) return number(l, lead);
  // After a few rows, such as an image's colours, the next may lie anywhere.
  if (k->loop_count > 2 && rows == k->loops[k->loop_count - 2].variable && k->stores.count == 1 &&
      typical(rows) * row < 2 * lead) {
    row *= typical(rows) + 1;
    rows = k->loops[k->loop_count - 3].variable;
  }
  Extent distance = extent_affine(l->extents, stride_along(l, access->offset, rows),
                                  (int64_t)ceil(lead / row / k->stores.count), 0);
  // Rows that turn out shorter than the lanes follow one another.
  return far && distance->range.low >= 0 ? extent_max(l->extents, distance, number(l, lead))
                                         : distance;
}

// In a transposition: the next tile across. Memory is far quicker in runs, so for a large result
// the roles of row and column are swapped, and a tile fetches several lines of one row.
static Extent distance_in_tiles(Lowering *l, const Kernel *k, Node access) {
  Extents *x = l->extents;
  Extent row = k->loops[k->unit_loops - 1].variable, column = k->lanes.variable;
  if (!k->large_result || access == k->tile || !row->variables || !column->variables)
    return stride_along(l, access->offset, column);
  Extent values[MAX_VARIABLES] = {0}, run = number(l, RUN_LINES);
  Extent swap = extent_sub(x, extent_mod(x, column, run), extent_mod(x, row, run));
  values[row->value] = extent_add(x, row, swap);
  values[column->value] = extent_add(x, extent_sub(x, column, swap), run);
  return extent_sub(x, extent_substitute(x, access->offset, values), access->offset);
}

// In a contraction's epilogue: a tile that comes soon.
static Extent distance_in_epilogue(Lowering *l, const Kernel *k, Node access) {
  const Loop *rows = &k->loops[k->unit_loops - 1];
  if (access == k->tile->args[1] || !(access->variables & rows->variable->variables)) return NULL;
  if (k->rows_first && k->columns->range.low >= RUN_LINES)
    return number(l, (int64_t)2 * lane_width(k->lanes));
  return extent_affine(l->extents, stride_along(l, access->offset, rows->variable), rows->step, 0);
}

static bool is_worth_fetching(Node access, int64_t least_bytes) {
  return access->variables & VARIABLE_BIT(LANE_VARIABLE) && !access->args[0] &&
         access->stage->size->range.high >= least_bytes / type_info[access->type].size;
}

// A contraction claims its next panel, unless its result is so small that that only slows it.
static void list_claims(Lowering *l, Kernel *k, NodeList nodes) {
  const Stage *result = k->stores.items[0].target->stage;
  if (!target_claims_lines(l->target) || result->kind != STAGE_SCRATCH ||
      (k->tile && (!kernel_dot(k) || 3 * likely_bytes(result) <= (double)l->target->cache_bytes)))
    return;
  for (int i = 0; i < k->stores.count; i++) {
    Node target = k->stores.items[i].target;
    if (!is_worth_fetching(target, LEAST_CLAIMED_BYTES)) continue;
    Extent distance =
        k->tile ? number(l, lane_width(k->lanes)) : distance_in_nest(l, k, nodes, target);
    if (distance) PUSH(l->arena, k->claims, (Lookahead){target, distance});
  }
}

static void look_ahead(Lowering *l, Kernel *k, NodeList nodes, Node access) {
  const Stage *stage = access->stage;
  if (!is_worth_fetching(access, LEAST_FETCHED_BYTES)) return;
  // So long a body overlaps its own misses, and its prefetches would only slow its compiling.
  // A processor that follows streams needs no help with any unrolled one.
  int many = l->target->follows_streams ? 2 : MANY_STORES;
  if (k->stores.count >= many && stage->kind == STAGE_SCRATCH) return;
  Extent distance = kernel_dot(k) ? distance_in_epilogue(l, k, access)
                    : k->tile     ? distance_in_tiles(l, k, access)
                                  : distance_in_nest(l, k, nodes, access);
  // One prefetch serves all the lanes.
  if (distance && !(distance->variables & VARIABLE_BIT(LANE_VARIABLE)))
    PUSH(l->arena, k->lookaheads, (Lookahead){access, distance});
}

void plan_traffic(Lowering *l, Kernel *k, NodeList nodes) {
  const Stage *result = k->stores.items[0].target->stage;
  int64_t cached = l->target->cache_bytes / 3 / type_info[result->type].size;
  k->large_result = k->tile && result->size->range.low > cached;
  plan_streaming(l, k);
  list_claims(l, k, nodes);
  bool shallow = k->large_result && k->depth->range.high < SHALLOW_SUM;
  Node dot = kernel_dot(k);
  if ((dot && !shallow) || result->kind == STAGE_CONSTANT) return;
  // Such a contraction is bound by its writes, which are quickest in the order of memory. With
  // short rows that pays only if they leave the cache, which a band's do not.
  bool leaves = result->kind == STAGE_OUTPUT && result->size->range.low > 3 * cached;
  k->rows_first = dot && k->columns->range.low >= (leaves ? 2 : RUN_LINES) &&
                  dot->args[1]->stage->size->range.high < cached;
  for (int i = 0; i < k->loads.count; i++)
    if (!is_reread(l, k, k->loads.items[i])) look_ahead(l, k, nodes, k->loads.items[i]);
  for (int i = 0; i < k->stores.count; i++) look_ahead(l, k, nodes, k->stores.items[i].target);
}
