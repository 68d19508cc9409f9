// How a scheduled kernel reads a large matrix that it reduces down the columns. See emit/sweep.c.
#include "lower/lowering.h"

enum {
  SWEPT_ROWS = 8,        // at once, as so many streams
  SWEPT_VECTORS = 12,    // in the short rows that repay starting a sweep
  LONG_ROW_BYTES = 3072, // enough for a stream
  LONG_RUN_BYTES = 2048, // of each row, that memory gives as quickly as a stream
  FEW_COLUMNS = 128,
  SIMPLE_NODES = 16, // that leave all the registers to the totals
};

// Where the registers hold a long run, totals are quicker there than in a sweep. Unknown columns
// may turn out too few to fill them.
int vectors_down_columns(Lowering *l, NodeList nodes, Node reduce, Extent columns) {
  const Target *t = l->target;
  Extent row = reduce->extents[0];
  if (t->registers * t->vector_bytes < LONG_RUN_BYTES || columns->range.low < FEW_COLUMNS ||
      row->range.high < FEW_STREAMS || nodes.count > SIMPLE_NODES)
    return 0;
  bool far = false;
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    if (n->kind == NODE_REDUCE && n != reduce) return 0;
    far |= n->kind == NODE_LOAD && n->variables & row->variables && is_far(n->stage) &&
           type_info[n->type].size == 4;
  }
  return far ? t->registers : 0;
}

// Whether the node is a reduction for each lane, and inside no other.
static bool goes_down_columns(Node n) {
  uint64_t inner = n->variables & ~(VARIABLE_BIT(REDUCED_VARIABLE) - 1);
  return n->kind == NODE_REDUCE && inner == VARIABLE_BIT(LANE_VARIABLE);
}

// The load that such a reduction is slow to read in order, or NULL. A second reduction finds a few
// rows still in the first cache, which a sweep would lose.
static Node far_rows(Lowering *l, const Kernel *k, NodeList reductions) {
  uint64_t rows = 0;
  for (int i = 0; i < reductions.count; i++) {
    Extent row = reductions.items[i]->extents[0];
    if (row->range.high >= (reductions.count > 1 ? FEW_STREAMS : SWEPT_ROWS))
      rows |= row->variables;
  }
  for (int i = 0; i < k->loads.count; i++) {
    Node load = k->loads.items[i];
    if (load->variables & rows && is_far(load->stage) &&
        is_contiguous(l, load->offset, k->lanes.lane, 0))
      return load;
  }
  return NULL;
}

// 1 if the rows of the kernel's lanes are long enough to be streams of their own, and else 0.
static Extent has_long_rows(Lowering *l, const Kernel *k, Node load) {
  int bytes = lane_width(k->lanes) * type_info[load->type].size;
  return reaches(l, extent_of(l, k->lanes.variable), LONG_ROW_BYTES / bytes);
}

// Short rows are parts of one stream, so few go together. What turns out to be in cache takes all
// its rows at once.
void plan_sweep(Lowering *l, Kernel *k, NodeList nodes) {
  if (k->stores.count > 1 || !k->lanes.lane || !k->lanes.variable->variables) return;
  NodeList reductions = {0};
  for (int i = 0; i < nodes.count; i++)
    if (goes_down_columns(nodes.items[i])) PUSH(l->arena, reductions, nodes.items[i]);
  Node load = reductions.count <= MAX_SWEPT ? far_rows(l, k, reductions) : NULL;
  if (!load || lane_width(k->lanes) * type_info[load->type].size >= LONG_RUN_BYTES) return;
  Extents *x = l->extents;
  Extent is_large = reaches(l, load->stage->size, FAR_BYTES / type_info[load->type].size);
  Extent rows =
      extent_max(x, extent_div(x, number(l, SWEPT_VECTORS), extent_of(l, k->lanes.variable)),
                 extent_affine(x, has_long_rows(l, k, load), SWEPT_ROWS - 1, 1));
  k->swept = reductions;
  k->swept_rows = extent_max(x, rows, extent_affine(x, is_large, -INT32_MAX, INT32_MAX));
}

bool reads_streams(Lowering *l, const Kernel *k, Node reduce, Node load) {
  return k->swept.count ||
         (goes_down_columns(reduce) && reduce->extents[0]->range.high < SWEPT_ROWS &&
          load->stage->kind == STAGE_INPUT && is_far(load->stage) &&
          has_long_rows(l, k, load)->range.low);
}

// A few long rows share the lead, or need none.
Extent distance_in_streams(Lowering *l, const Kernel *k, Node load, int lead) {
  int each = target_finds_rows(l->target) ? 0 : lead / 4;
  Extent distance = extent_affine(l->extents, has_long_rows(l, k, load), each - lead, lead);
  return extent_is(distance, 0) ? NULL : distance;
}
