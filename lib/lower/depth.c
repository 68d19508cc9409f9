// What the depth of a scheduled contraction's sum decides.
#include "lower/lowering.h"

enum { BRIEF_SUM = 512, TAIL = 4, DEEP_SUM = 1536, PART_DEPTH = 1024 }; // in steps
enum { SHORT_EPILOGUE = 14 };                                           // in nodes

// A panel of weights must stay in cache while the rows pass, so a deep sum goes through them a part
// at a time. The cache's size has no say, since it may differ between the cores of one machine.
static void cut_deep_sum(Lowering *l, Kernel *k) {
  Node dot = kernel_dot(k);
  k->parts = 1;
  if (!dot || !dot->count || uses_matrix_unit(k) || dot->extents[0]->symbolic ||
      k->depth->symbolic || k->depth->value < DEEP_SUM || k->units->range.high < 2)
    return;
  int64_t extent = extent_of(l, dot->extents[0])->value;
  k->part_length = ceil_div(extent, ceil_div(k->depth->value, PART_DEPTH));
  // Each part of a row then starts a line, and is a whole number of the loop's turns.
  if (dot->count == 1) k->part_length = round_up(k->part_length, CACHE_LINE);
  k->parts = ceil_div(extent, k->part_length);
}

// Sparing a tile its trip through the stack repeats the epilogue's code for each row, so the
// epilogue must be short.
static bool can_store_directly(const Kernel *k, NodeList nodes) {
  for (int i = 0; i < nodes.count; i++)
    if (nodes.items[i]->kind >= NODE_SQRT) return false; // these and SCALE take many instructions
  return kernel_dot(k) && k->tile->variables & VARIABLE_BIT(LANE_VARIABLE) &&
         !uses_matrix_unit(k) && lanes_per_column(k) <= 2 && !k->part_length &&
         nodes.count <= SHORT_EPILOGUE;
}

// Rows that finish one after another spread their stores among the multiplies.
static bool gains_by_tail(Lowering *l, const Kernel *k) {
  return target_stalls_on_stores(l->target) && k->direct && k->tile->count == 1 &&
         is_float(k->tile->type) && lanes_per_column(k) == 1 && !k->depth->symbolic &&
         k->depth->value >= 2 * TAIL && k->depth->value <= BRIEF_SUM &&
         extent_is(k->tile->args[0]->index, 0);
}

void plan_sum(Lowering *l, Kernel *k, NodeList nodes) {
  cut_deep_sum(l, k);
  k->direct = can_store_directly(k, nodes);
  k->tail = gains_by_tail(l, k) ? TAIL : 0;
}
