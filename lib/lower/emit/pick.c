// A load whose lanes lie in a fixed pattern, such as every third element or in reverse. Picking
// them from a few whole vectors is several times quicker than a gather.
#include "lower/emit/emit.h"

enum { MAX_PIECES = 8 };

// How far each lane is from the first; idle ones repeat the last in use. False if the distances are
// not known yet.
static bool lane_offsets(const Emitter *e, Node load, int64_t *offsets) {
  int64_t used = e->lanes;
  if (e->mask && !is_known(e->used, &used)) return false;
  Range variables[MAX_VARIABLES] = {0};
  for (int i = 0; i < extent_term_count(load->offset); i++) {
    Term term = extent_term(load->offset, i);
    if (!(term.extent->variables & VARIABLE_BIT(LANE_VARIABLE))) continue;
    if (term.extent->variables != VARIABLE_BIT(LANE_VARIABLE) ||
        (term.extent->symbolic && !e->symbols))
      return false;
    for (int64_t lane = 0, first = 0; lane < e->lanes; lane++) {
      variables[LANE_VARIABLE] = (Range){MIN(lane, used - 1), MIN(lane, used - 1)};
      Range value = extent_range(term.extent, e->symbols, variables);
      if (!lane) first = value.low;
      if (value.low != value.high || value.low < INT32_MIN || value.low > INT32_MAX ||
          term.factor < INT32_MIN || term.factor > INT32_MAX / 4)
        return false;
      offsets[lane] += (value.low - first) * term.factor;
    }
  }
  return true;
}

// Covers the offsets with pieces that reach neither below the lowest nor above the highest.
// Returns their count, or 0 if there would be too many.
static int cover(const int64_t *offsets, int lanes, int64_t *starts, int *width) {
  int64_t low = 0, high = 0;
  for (int i = 0; i < lanes; i++) {
    low = MIN(low, offsets[i]);
    high = MAX(high, offsets[i]);
  }
  for (*width = lanes; *width > high - low + 1;) *width /= 2;
  for (int count = 0; count < MIN(MAX_PIECES, lanes / 2);) {
    starts[count++] = MIN(low, high + 1 - *width);
    int64_t end = low + *width;
    if (end > high) return count;
    low = high;
    for (int i = 0; i < lanes; i++)
      if (offsets[i] >= end) low = MIN(low, offsets[i]);
  }
  return 0;
}

Val emit_picked(Emitter *e, Node n) {
  int64_t offsets[MAX_LANES] = {0}, starts[MAX_PIECES];
  if (n->args[0] || n->index->variables & VARIABLE_BIT(LANE_VARIABLE) ||
      !lane_offsets(e, n, offsets))
    return NULL;
  int width, count = cover(offsets, e->lanes, starts, &width), order[MAX_LANES];
  Type element = memory_type(e, n->type);
  Val result = NULL, holds = emit_condition(e, n->index);
  for (int i = 0; i < count; i++) {
    Val address = element_at(e, element, emit_address(e, n), integer(e, starts[i]));
    if (holds) address = choose(e, holds, address, e->zeros);
    Val piece = load(after(e, &address, 1), LLVMVectorType(element, (unsigned)width), address);
    int chosen[MAX_LANES];
    for (int lane = 0; lane < e->lanes; lane++) {
      int64_t at = offsets[lane] - starts[i];
      bool here = at >= 0 && at < width;
      order[lane] = here ? (int)at : 0;
      chosen[lane] = here ? e->lanes + lane : lane;
    }
    piece = shuffle(e, piece, piece, order, e->lanes);
    result = result ? shuffle(e, result, piece, chosen, e->lanes) : piece;
  }
  return result;
}
