// The common form of matmul and the convolutions: result[rows, column] is the sum over some
// variables of a[rows, ...] * b[..., column].
//
// `a` is read where it lies. `b` is packed into panels a register tile wide, by an ordinary stage,
// which folds if `b` is constant. The packing depends on the declared types alone, so every
// signature shares it.
#include <float.h>
#include <math.h>

#include "lower/lowering.h"

enum { MAX_VECTORS = 4, MAX_HEIGHT = 12, BUSY_SUMS = 10 };
enum { LEAST_HEIGHT = 5 }; // a lower tile waits for its panel
enum { MATRIX_SIDE = 16, LEAST_MATRIX_DEPTH = 16 };

static double typical_depth(Lowering *l, const Extent *reduced, int count) {
  double depth = 1;
  for (int i = 0; i < count; i++) depth *= typical(extent_of(l, reduced[i]));
  return depth;
}

static Extent row_count(Lowering *l, const Contraction *c, int first) {
  return extent_product(l->extents, c->result.shape + first, c->end_row - first);
}

// Few columns would leave a vector idle, or load as often as they multiply. So if one panel holds
// them all, each may have `share` lanes, for as many neighbours of the sum.
static bool can_share(Lowering *l, const Contraction *c, int share, int vectors) {
  Extent inner = c->reduced[c->depth - 1], columns = c->result.shape[c->result.rank - 1];
  return c->products.sum == TJ_F32 && c->a->kind == NODE_LOAD &&
         columns->range.high <= vectors * target_lanes(l->target) / share &&
         (vectors == 1 || node_is_constant(l->nodes, c->b)) && // or else packing costs more
         !(c->a->index->variables & inner->variables) && is_contiguous(l, c->a->offset, inner, 0) &&
         extent_is(extent_mod(l->extents, extent_of(l, inner), number(l, share)), 0);
}

// Of one step of the sum, in multiplies. Where those are fused, few sums wait for one another, and
// the low tiles of few registers feel their panel more. One vector across waits for its loads.
static double step_cost(const Target *target, int height, int vectors) {
  if (!target->has_fma) return height * vectors + 0.5 * (height + vectors);
  double multiplies = MAX(height * vectors, BUSY_SUMS);
  if (!target_has_few_registers(target)) return multiplies + 0.5 * (height + vectors);
  return fmax(multiplies, 1.15 * (height + vectors)) + 0.5 * height + vectors;
}

static double cost_of_panels(const Target *target, const Tiling *t, int64_t columns, int vectors,
                             int share) {
  int64_t full = columns / t->width, used = ceil_div(columns % t->width * vectors, t->width);
  if (used && (share > 1 || !narrows_last_panel(full, vectors, used))) used = vectors;
  return (double)full * step_cost(target, t->height, vectors) +
         (used ? step_cost(target, t->height, (int)used) : 0);
}

// How full the tiles are, for the fewest rows that there can be. A short tile takes nearly as long
// as a whole one, since it too reads all of a panel.
static double row_use(int64_t rows, int height) {
  return (double)rows / (double)round_up(rows, height);
}

// The tallest tile that the registers hold, or a lower one that divides the rows better.
static int choose_height(const Target *target, int64_t rows, int vectors) {
  int most = MIN(MAX_HEIGHT, (target->registers - vectors - (target->has_fma ? 1 : 3)) / vectors);
  if (most > 4) most -= most % 2;
  int best = most;
  for (int height = most - 1;
       rows > most && height >= LEAST_HEIGHT && height * vectors >= BUSY_SUMS; height--)
    if (row_use(rows, height) * height / step_cost(target, height, vectors) >
        row_use(rows, best) * best / step_cost(target, best, vectors))
      best = height;
  return best;
}

// The part of a tile's time that is useful. The rest goes on loads, on columns past the last, and
// on adding up shared lanes.
static double tile_merit(Lowering *l, const Contraction *c, const Tiling *t, int vectors,
                         int share) {
  double columns = typical(c->result.shape[c->result.rank - 1]), products = t->height * vectors;
  double steps = typical_depth(l, c->reduced, c->depth) / c->products.group / share;
  double merit = columns / t->width * products /
                 cost_of_panels(l->target, t, (int64_t)MIN(columns, INT32_MAX), vectors, share);
  return merit * steps / (steps + 3 - 3.0 / share);
}

// Returns how many lanes each column has.
static int choose_tile(Lowering *l, const Contraction *c, Tiling *tiling) {
  int lanes = l->target->vector_bytes / type_info[c->products.sum].size, chosen = 1;
  Range rows = row_count(l, c, c->first_row)->range;
  double best = 0;
  for (int vectors = 1; vectors <= MAX_VECTORS; vectors++) {
    // LLVM takes apart narrow vectors whose length is no power of two.
    if (vectors == 3 && result_of(l)->type != TJ_F32) continue;
    Tiling t = {.first_row = c->first_row, .end_row = c->end_row};
    t.height = (int)MIN(choose_height(l->target, rows.low, vectors), MAX(rows.high, 1));
    for (int share = 1; share == 1 || (share < lanes && can_share(l, c, share, vectors));
         share *= 2) {
      t.width = vectors * lanes / share;
      double merit = tile_merit(l, c, &t, vectors, share);
      if (rows.low > t.height) merit *= row_use(rows.low, t.height);
      if (merit <= best) continue;
      best = merit;
      *tiling = t;
      chosen = share;
    }
  }
  return chosen;
}

// A subnormal factor slows a multiply-add a hundredfold, and the specification lets it be zero.
static Node flushed(Nodes *n, Node x) {
  if (x->type != TJ_F32 || !node_is_constant(n, x)) return x;
  Node tiny =
      node_apply(n, NODE_GT, node_number(n, TJ_F32, FLT_MIN), node_apply(n, NODE_ABS, x, NULL));
  return node_select(n, tiny, node_number(n, TJ_F32, 0), x);
}

// Packs b as [other dimensions it depends on..., panel, reduced..., column, member of a group],
// and returns the load from there. `reduced` counts groups in its last variable.
static Node pack(Lowering *l, const Contraction *c, const Extent *reduced, int width) {
  Extents *x = l->extents;
  int last = c->result.rank - 1, group = c->products.group, rank = 0;
  Extent column = c->result.at[last], columns = c->result.shape[last];
  Extent shape[TJ_MAX_RANK], at[TJ_MAX_RANK], values[MAX_VARIABLES] = {0};
  Tiling tiling = {0};
  for (int i = 0; i < last; i++) {
    if (!(c->b->variables & c->result.at[i]->variables)) continue;
    if (i < c->end_unrolled) tiling.unroll[rank] = (int)c->result.shape[i]->value;
    values[i] = extent_variable(x, rank, c->result.shape[i]);
    at[rank] = c->result.at[i];
    shape[rank++] = c->result.shape[i];
  }
  int panel = rank;
  at[rank] = extent_div(x, column, number(l, width));
  shape[rank++] = extent_ceil_div(x, columns, number(l, width));
  for (int i = 0; i < c->depth; i++) {
    at[rank] = reduced[i];
    shape[rank++] = extent_of(l, reduced[i]);
  }
  at[rank] = extent_mod(x, column, number(l, width));
  shape[rank++] = number(l, width);
  at[rank] = number(l, 0);
  shape[rank++] = number(l, group);

  View packed = new_view(l, rank, shape, NULL);
  packed.stage->stored = true;
  values[last] = extent_add(x, extent_affine(x, packed.at[panel], width, 0), packed.at[rank - 2]);
  for (int i = 0; i < c->depth; i++) values[REDUCED_VARIABLE + i] = packed.at[panel + 1 + i];
  Extent *k = &values[REDUCED_VARIABLE + c->depth - 1];
  Extent inner = c->reduced[c->depth - 1];
  *k = extent_add(x, extent_affine(x, *k, group, 0), packed.at[rank - 1]);
  Extent inside = within(l, values[last], columns);
  if (group > 1) inside = extent_all(x, inside, within(l, *k, extent_of(l, inner)));
  Node body = node_rewrite(l->nodes, flushed(l->nodes, c->b), values, NULL, NULL);
  packed = define_in_full(l, packed, node_guard(l->nodes, inside, body),
                          c->end_unrolled ? &tiling : NULL);
  return read_at(l, packed, at);
}

// With few rows, packing would cost more than it saves.
static bool reads_in_place(Lowering *l, const Contraction *c, const Tiling *tiling, int width) {
  int last = c->result.rank - 1;
  Extent rows = row_count(l, c, c->first_row);
  return c->b->kind == NODE_LOAD && c->b->stage->kind != STAGE_CONSTANT && c->products.group == 1 &&
         extent_is(c->b->index, 0) && rows->range.high <= tiling->height &&
         extent_is(extent_mod(l->extents, c->result.shape[last], number(l, width)), 0) &&
         is_contiguous(l, c->b->offset, c->result.at[last], width);
}

// Whether the rows, from dimension `first` on, step evenly through `a`, taken as one.
static bool rows_are_even(Lowering *l, const Contraction *c, int first) {
  Extent row = number(l, 0), stride = row, rest = c->a->offset;
  uint64_t rows = 0;
  for (int i = first; i < c->end_row; i++) {
    row = extent_add(l->extents, extent_mul(l->extents, row, c->result.shape[i]), c->result.at[i]);
    rows |= c->result.at[i]->variables;
    if (c->result.at[i]->variables) stride = stride_along(l, rest, c->result.at[i]);
  }
  return !(extent_sub(l->extents, rest, extent_mul(l->extents, row, stride))->variables & rows);
}

// The matrix unit takes up to 16 evenly spaced rows, and up to 16 groups of each at a time. Returns
// that number of groups and changes the tiling, or returns 1 if vectors would do better.
static int choose_matrix_unit(Lowering *l, const Contraction *c, const Extent *reduced,
                              Tiling *tiling) {
  Extent groups = extent_of(l, reduced[c->depth - 1]);
  if (c->products.group != 4 || is_float(c->products.sum) || !extent_is_constant(groups) ||
      !node_is_constant(l->nodes, c->b))
    return 1;
  int count = MATRIX_SIDE;
  int first = rows_are_even(l, c, c->first_row) ? c->first_row : c->end_row - 1;
  while (groups->value % count) count--;
  double depth = typical_depth(l, reduced, c->depth), rows = typical(row_count(l, c, first));
  if (count < MATRIX_SIDE / 3 || depth < LEAST_MATRIX_DEPTH || rows < 4 ||
      !rows_are_even(l, c, first) || !target_claim_matrix_unit(l->target))
    return 1;
  tiling->first_row = first;
  tiling->height = (int)ceil(rows / ceil(rows / MATRIX_SIDE));
  return count;
}

// Joins the last two variables of the sum if `a` runs through them as through one, as it does
// through the taps and channels of a line with no padding to test for.
static void join_variables(Lowering *l, struct Node *dot, Extent *outer, Extent *inner) {
  Extents *x = l->extents;
  if (!(*outer)->variables) return;
  Extent both = extent_mul(x, extent_of(l, *outer), extent_of(l, *inner));
  Extent values[MAX_VARIABLES] = {0};
  Node a = dot->args[0];
  Extent step = extent_affine(x, extent_of(l, *inner), dot->value.integer, 0);
  if (a->index->variables & (*outer)->variables || stride_along(l, a->offset, *outer) != step ||
      !is_linear(l, a->offset, *outer, 0) ||
      ((*inner)->variables && stride_along(l, a->offset, *inner) != number(l, dot->value.integer)))
    return;
  Extent joined = extent_variable(x, (int)(*outer)->value + 1, both);
  values[(*outer)->value] = extent_div(x, joined, extent_of(l, *inner));
  values[joined->value] = extent_mod(x, joined, extent_of(l, *inner));
  for (int i = 0; i < 2; i++)
    dot->args[i] = node_rewrite(l->nodes, dot->args[i], values, NULL, NULL);
  *outer = number(l, 0);
  *inner = joined;
}

Channels group_columns(Lowering *l, Contraction *c, int rank, const Extent *shape, int groups,
                       Extent taken) {
  Extents *x = l->extents;
  Extent cut[TJ_MAX_RANK];
  int last = rank - 1 + (groups > 1);
  for (int i = 0; i < rank; i++) cut[i] = shape[i];
  cut[rank - 1] = number(l, groups);
  cut[last] = extent_div(x, shape[rank - 1], number(l, groups));
  c->result = new_view(l, last + 1, cut, NULL);
  Extent group = groups > 1 ? c->result.at[last - 1] : number(l, 0);
  return (Channels){extent_mul(x, group, taken),
                    extent_add(x, extent_mul(x, group, cut[last]), c->result.at[last])};
}

Node contract(Lowering *l, const Contraction *given, Tiling *tiling) {
  Extents *x = l->extents;
  Contraction own = *given, *c = &own;
  int share = choose_tile(l, c, tiling), group = c->products.group *= share;

  Extent reduced[MAX_REDUCED], values[MAX_VARIABLES] = {0};
  for (int i = 0; i < c->depth; i++) reduced[i] = c->reduced[i];
  Extent *k = &reduced[c->depth - 1];
  if ((*k)->variables) {
    int id = (int)(*k)->value;
    *k = extent_variable(x, id, extent_ceil_div(x, (*k)->terms[0].extent, number(l, group)));
    values[id] = extent_affine(x, *k, group, 0);
  }
  struct Node dot = {.kind = NODE_DOT, .type = c->products.sum, .value.integer = group};
  dot.args[0] = node_rewrite(l->nodes, c->a, values, NULL, NULL);
  int width = tiling->width;
  dot.args[1] = reads_in_place(l, c, tiling, width) ? c->b : pack(l, c, reduced, width);
  // Padding alone can fill every window.
  if (dot.args[0]->kind != NODE_LOAD) {
    *tiling = (Tiling){0};
    return node_number(l->nodes, dot.type, 0);
  }
  dot.args[0]->stage->stored = dot.args[1]->stage->stored = true;
  if (c->depth > 1) join_variables(l, &dot, k - 1, k);
  int groups = choose_matrix_unit(l, c, reduced, tiling);
  if (groups > 1) {
    int id = (int)(*k)->value;
    *k = extent_variable(x, id, extent_div(x, extent_of(l, *k), number(l, groups)));
    values[id] = extent_affine(x, *k, groups, 0);
    for (int i = 0; i < 2; i++)
      dot.args[i] = node_rewrite(l->nodes, dot.args[i], values, NULL, NULL);
    dot.value.integer *= groups;
  }
  for (int i = 0; i < c->depth; i++)
    if (reduced[i]->variables) reduced[dot.count++] = reduced[i];
  return node_make(l->nodes, &dot, reduced);
}
