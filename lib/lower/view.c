// Stages, their definitions, and views of them.
//
// Layout operators make no stage: they compose index maps. A view that only reshapes and transposes
// keeps its inverse too, so that an elementwise operator can work in the layout of the stage behind
// its operand. That is what carries an epilogue through transposes into a convolution.
#include <math.h>

#include "lower/lowering.h"

// An index map that has grown past this many nodes costs more to evaluate than a copy does.
enum { MAX_MAP_SIZE = 200, SMALL_FACTOR = 1 << 16 };

Extent number(Lowering *l, int64_t value) { return extent_constant(l->extents, value); }

Extent *variables_over(Lowering *l, int first, int rank, const Extent *shape) {
  Extent *variables = NEW_ARRAY(l->arena, Extent, rank);
  for (int i = 0; i < rank; i++) variables[i] = extent_variable(l->extents, first + i, shape[i]);
  return variables;
}

Extent extent_of(Lowering *l, Extent variable) {
  return variable->variables ? variable->terms[0].extent : number(l, 1);
}

int last_long_dimension(int rank, const Extent *shape) {
  int last = rank - 1;
  while (last >= 0 && extent_is(shape[last], 1)) last--;
  return last;
}

bool same_point(const Extent *a, const Extent *b, int count) {
  for (int i = 0; i < count; i++)
    if (a[i] != b[i]) return false;
  return true;
}

bool have_same_shape(const Value *a, const Value *b) {
  return a->rank == b->rank && same_point(a->shape, b->shape, a->rank);
}

Extent within(Lowering *l, Extent index, Extent extent) {
  Extent room = extent_sub(l->extents, extent_affine(l->extents, extent, 1, -1), index);
  return extent_all(l->extents, index, room);
}

Extent reaches(Lowering *l, Extent x, int64_t least) {
  Extent room = extent_min(l->extents, extent_affine(l->extents, x, 1, 1 - least), number(l, 1));
  return extent_max(l->extents, room, number(l, 0));
}

Extent count_spaced(Lowering *l, Extent extent, int size, int spacing) {
  Extents *x = l->extents;
  Extent block = number(l, (int64_t)size * spacing);
  if (spacing == 1) return extent_ceil_div(x, extent, block); // the same, in a form that cancels
  return extent_add(x, extent_affine(x, extent_div(x, extent, block), spacing, 0),
                    extent_min(x, extent_mod(x, extent, block), number(l, spacing)));
}

Extent first_spaced(Lowering *l, Extent group, int size, int spacing) {
  Extent block = extent_div(l->extents, group, number(l, spacing));
  return extent_add(l->extents, group,
                    extent_affine(l->extents, block, (int64_t)(size - 1) * spacing, 0));
}

double typical(Extent e) {
  // The guess can be too small for the graph, and leave an extent such as s - 70 below 1.
  double guess = fabs((double)extent_range(e, NULL, NULL).high);
  return e->symbolic && !e->variables ? fmax(guess, 1) : guess;
}

Extent stride_along(Lowering *l, Extent offset, Extent variable) {
  Extent values[MAX_VARIABLES], zero = number(l, 0);
  if (!(variable->variables & offset->variables)) return zero;
  for (int i = 0; i < MAX_VARIABLES; i++) values[i] = zero;
  Extent origin = extent_substitute(l->extents, offset, values);
  values[variable->value] = number(l, 1);
  return extent_sub(l->extents, extent_substitute(l->extents, offset, values), origin);
}

// The even spacing of `offset` within aligned runs of `variable`, or NULL. A run of 0 has no end.
static Extent spacing(Lowering *l, Extent offset, Extent variable, int run) {
  if (!variable->variables) return number(l, 1);
  Extent lane = variable, values[MAX_VARIABLES] = {0};
  if (run) {
    lane = extent_variable(l->extents, LANE_VARIABLE, number(l, run));
    values[variable->value] =
        extent_add(l->extents, extent_affine(l->extents, variable, run, 0), lane);
  }
  offset = extent_substitute(l->extents, offset, values);
  Extent stride = stride_along(l, offset, lane);
  Extent rest = extent_sub(l->extents, offset, extent_mul(l->extents, stride, lane));
  return rest->variables & lane->variables ? NULL : stride;
}

bool is_contiguous(Lowering *l, Extent offset, Extent variable, int run) {
  return spacing(l, offset, variable, run) == number(l, 1);
}

bool is_linear(Lowering *l, Extent offset, Extent variable, int run) {
  return spacing(l, offset, variable, run) != NULL;
}

// ---- Views

static Stage *new_stage(Lowering *l, int rank, const Extent *shape) {
  Stage *stage = NEW(l->arena, Stage);
  *stage = (Stage){.id = l->stages.count, .rank = rank, .op = l->op};
  stage->shape = (Extent *)arena_copy(l->arena, (const void *)shape, (size_t)rank, sizeof(Extent));
  stage->size = extent_product(l->extents, shape, rank);
  PUSH(l->arena, l->stages, stage);
  return stage;
}

View whole_view(Lowering *l, Stage *stage) {
  Extent *variables = variables_over(l, 0, stage->rank, stage->shape);
  return (View){stage, stage->rank, stage->shape, variables, .at = variables};
}

bool sort_by_stride(int *order, const double *strides, int count) {
  bool moved = false;
  for (int i = 0; i < count; i++)
    for (int j = i + 1; j < count; j++)
      if (strides[order[i]] > 0 && strides[order[j]] > strides[order[i]]) {
        int outer = order[j];
        order[j] = order[i];
        order[i] = outer;
        moved = true;
      }
  return moved;
}

static void memory_order(Lowering *l, View like, int *order) {
  Extent *variables = variables_over(l, 0, like.rank, like.shape);
  Node load = read_at(l, like, variables);
  double strides[TJ_MAX_RANK];
  for (int i = 0; i < like.rank; i++)
    strides[i] = load->offset ? typical(stride_along(l, load->offset, variables[i])) : 0;
  sort_by_stride(order, strides, like.rank);
}

static View ordered_view(Lowering *l, int rank, const Extent *shape, const int *order) {
  Extent stored[TJ_MAX_RANK], *own = variables_over(l, 0, rank, shape);
  Extent *coordinates = NEW_ARRAY(l->arena, Extent, rank), *at = NEW_ARRAY(l->arena, Extent, rank);
  for (int i = 0; i < rank; i++) {
    stored[i] = shape[order[i]];
    coordinates[i] = own[order[i]];
    at[order[i]] = extent_variable(l->extents, i, stored[i]);
  }
  shape = (const Extent *)arena_copy(l->arena, (const void *)shape, (size_t)rank, sizeof(Extent));
  return (View){new_stage(l, rank, stored), rank, shape, coordinates, .at = at};
}

View new_view(Lowering *l, int rank, const Extent *shape, const View *like) {
  int order[TJ_MAX_RANK] = {0};
  for (int i = 0; i < rank; i++) order[i] = i;
  if (like && like->rank == rank) memory_order(l, *like, order);
  return ordered_view(l, rank, shape, order);
}

View lined_view(Lowering *l, const Extent *shape, View like) {
  int order[TJ_MAX_RANK], last = like.rank - 1;
  for (int i = 0; i <= last; i++) order[i] = i;
  memory_order(l, like, order);
  for (int i = 0; i < last - 1; i++)
    if (order[i] == last) {
      order[i] = order[i + 1];
      order[i + 1] = last;
    }
  return ordered_view(l, like.rank, shape, order);
}

View typed_view(Lowering *l, tj_type type, int rank, const Extent *shape) {
  View view = new_view(l, rank, shape, NULL);
  view.stage->type = type;
  return view;
}

View twin_view(Lowering *l, View view) {
  if (!view.at) return new_view(l, view.rank, view.shape, &view);
  view.stage = new_stage(l, view.stage->rank, view.stage->shape);
  return view;
}

static Extent *substitute_all(Lowering *l, const Extent *map, int count, const Extent *values) {
  Extent *result = NEW_ARRAY(l->arena, Extent, count);
  for (int i = 0; i < count; i++) result[i] = extent_substitute(l->extents, map[i], values);
  return result;
}

// The nodes that change within loops, or too many if a factor is larger than `limit`.
static int varying_size(Extent e, double limit) {
  int size = e->variables != 0;
  for (int i = 0; i < e->count && e->variables && e->kind != EXTENT_VARIABLE; i++)
    size += fabs((double)e->terms[i].factor) > limit ? MAX_MAP_SIZE
                                                     : varying_size(e->terms[i].extent, limit);
  return size;
}

// Remainders that do not cancel multiply the factors at each step, and would soon overflow them.
bool is_tangled(const Extent *map, int count, Extent from_size, Extent to_size) {
  double limit = fmax(SMALL_FACTOR, 4 * fmax(typical(from_size), typical(to_size)));
  int size = 0;
  for (int i = 0; i < count; i++) size += varying_size(map[i], limit);
  return size > MAX_MAP_SIZE;
}

static bool is_complex(Lowering *l, View view, const Extent *map, int count) {
  int size = 0;
  for (int i = 0; i < count; i++) size += map[i]->size;
  return size > MAX_MAP_SIZE || is_tangled(map, count, view.stage->size,
                                           extent_product(l->extents, view.shape, view.rank));
}

static View simple_view(Lowering *l, View view) {
  if (view.at && is_complex(l, view, view.at, view.rank)) view.at = NULL;
  return is_complex(l, view, view.coordinates, view.stage->rank) ? copied(l, view) : view;
}

static View compose(Lowering *l, View view, int rank, const Extent *shape, const Extent *at) {
  shape = (const Extent *)arena_copy(l->arena, (const void *)shape, (size_t)rank, sizeof(Extent));
  return (View){view.stage, rank, shape, substitute_all(l, view.coordinates, view.stage->rank, at),
                .at = NULL};
}

View mapped_view(Lowering *l, View view, int rank, const Extent *shape, const Extent *at) {
  return simple_view(l, compose(l, view, rank, shape, at));
}

// The coordinates in shape `to` of the element at `at` in shape `from`. Dimensions are matched in
// the smallest groups of equal size, so that most need no division.
static Extent *reshape_point(Lowering *l, const Extent *at, int from_rank, const Extent *from,
                             int to_rank, const Extent *to) {
  Extents *x = l->extents;
  Extent *result = NEW_ARRAY(l->arena, Extent, to_rank), offset = number(l, 0);
  for (int i = 0, first = 0, j = 0; i <= from_rank; i++) {
    if (i < from_rank) offset = extent_add(x, extent_mul(x, offset, from[i]), at[i]);
    int end = j;
    Extent size = extent_product(x, from + first, MIN(i + 1, from_rank) - first);
    while (end < to_rank && extent_product(x, to + j, end - j) != size) end++;
    if (i == from_rank)
      end = to_rank;
    else if (extent_product(x, to + j, end - j) != size)
      continue;
    while (j < end && extent_is(to[j], 1)) result[j++] = number(l, 0);
    for (int k = end - 1; k >= j; k--) {
      result[k] = k == j ? offset : extent_mod(x, offset, to[k]);
      offset = extent_div(x, offset, to[k]);
    }
    offset = number(l, 0);
    first = i + 1;
    j = end;
  }
  return result;
}

View reshaped_view(Lowering *l, View view, int rank, const Extent *shape) {
  Extent *own = variables_over(l, 0, rank, shape);
  View result =
      compose(l, view, rank, shape, reshape_point(l, own, rank, shape, view.rank, view.shape));
  if (view.at) result.at = reshape_point(l, view.at, view.rank, view.shape, rank, shape);
  result.before = view.before ? view.before : arena_copy(l->arena, &view, 1, sizeof view);
  return simple_view(l, result);
}

// ---- Reading

Node read_at(Lowering *l, View view, const Extent *at) {
  return node_load(l->nodes, view.stage, substitute_all(l, view.coordinates, view.stage->rank, at));
}

Node read_broadcast(Lowering *l, View view, int rank, const Extent *shape, const Extent *at) {
  Extents *x = l->extents;
  Extent own[TJ_MAX_RANK];
  for (int i = 0, j = rank - view.rank; i < view.rank; i++, j++) {
    if (j < 0 || view.shape[i] == shape[j]) {
      own[i] = j < 0 ? number(l, 0) : at[j];
      continue;
    }
    Extent last = extent_max(x, extent_affine(x, view.shape[i], 1, -1), number(l, 0));
    own[i] = extent_mul(x, at[j], extent_min(x, last, number(l, 1)));
  }
  return read_at(l, view, own);
}

View operand(Lowering *l, int i) { return l->views[l->op->operands.items[i]->id]; }

Node read_scalar(Lowering *l, int i) { return read_broadcast(l, operand(l, i), 0, NULL, NULL); }

// ---- Writing

Step *add_step(Lowering *l, StepKind kind, Stage *buffer) {
  Step *step = NEW(l->arena, Step);
  *step = (Step){.kind = kind, .op = l->op};
  if (buffer) PUSH(l->arena, step->buffers, buffer);
  PUSH(l->arena, l->steps, step);
  return step;
}

Definition *add_definition(Lowering *l, int rank, const Extent *shape, Node target, Node body) {
  Definition *definition = NEW(l->arena, Definition);
  *definition = (Definition){rank, shape, target, body, .op = l->op, .epoch = l->epoch};
  add_step(l, STEP_KERNEL, NULL)->definition = definition;

  Stage *stage = target->stage;
  bool constant = !stage->size->symbolic && !target->offset->symbolic && !stage->state &&
                  node_is_constant(l->nodes, body) && node_is_constant(l->nodes, target->args[0]);
  for (int i = 0; i < rank; i++) constant &= !shape[i]->symbolic;
  if (!stage->definition && stage->kind == STAGE_SCRATCH && constant) stage->kind = STAGE_CONSTANT;
  if (stage->kind == STAGE_CONSTANT && !constant) stage->kind = STAGE_SCRATCH;
  stage->rewritten = stage->definition != NULL;
  stage->definition = definition;
  return definition;
}

void **definition_at(Map *map, const Definition *d, Node target) {
  struct {
    Node target, body;
    Extent shape[TJ_MAX_RANK];
    Tiling tiling;
  } key = {target, .body = d->body};
  for (int i = 0; i < d->rank; i++) key.shape[i] = d->shape[i];
  if (d->tiling) key.tiling = *d->tiling;
  return map_at(map, &key, sizeof key);
}

// Equal constants are one stage, so that weights which many layers use are packed once. The later
// definition is left dead. Each writes its whole stage, so their targets need no comparing.
static Stage *shared_constant(Lowering *l, Stage *stage) {
  Stage **first = (Stage **)definition_at(&l->folded, stage->definition, NULL);
  if (!*first) *first = stage;
  (*first)->stored |= stage->stored;
  return *first;
}

View define_in_full(Lowering *l, View view, Node body, const Tiling *tiling) {
  Stage *stage = view.stage;
  stage->type = body->type;
  Node target = node_load(l->nodes, stage, variables_over(l, 0, stage->rank, stage->shape));
  Definition *definition = add_definition(l, stage->rank, stage->shape, target, body);
  if (tiling) definition->tiling = arena_copy(l->arena, tiling, 1, sizeof *tiling);
  if (stage->kind == STAGE_CONSTANT) view.stage = shared_constant(l, stage);
  return view;
}

// Along a dimension that the body does not depend on, one element stands for all.
View define(Lowering *l, View view, Node body, const Tiling *tiling) {
  const Stage *full = view.stage;
  Extent shape[TJ_MAX_RANK], at[TJ_MAX_RANK];
  bool repeats = body->kind == NODE_LITERAL;
  for (int i = 0; i < full->rank; i++) {
    bool used = tiling || body->variables & VARIABLE_BIT(i);
    shape[i] = used ? full->shape[i] : number(l, 1);
    at[i] = used ? view.coordinates[i] : number(l, 0);
    repeats |= shape[i] != full->shape[i];
  }
  if (!repeats) return define_in_full(l, view, body, tiling);
  View small = new_view(l, body->variables ? full->rank : 0, shape, NULL);
  small.stage->type = body->type;
  if (body->kind == NODE_LITERAL)
    small.stage->literal = body;
  else
    small = define_in_full(l, small, body, NULL);
  return mapped_view(l, small, view.rank, view.shape, at);
}

void assign(Lowering *l, View to, View from) {
  Extent *at = variables_over(l, 0, to.rank, to.shape);
  add_definition(l, to.rank, to.shape, read_at(l, to, at), read_at(l, from, at));
}

View copied(Lowering *l, View view) {
  View copy = new_view(l, view.rank, view.shape, NULL);
  copy.stage->stored = true;
  return define_in_full(l, copy, read_at(l, view, copy.at), NULL);
}

bool is_flattened(Lowering *l, View view) {
  Extent *at = variables_over(l, 0, view.rank, view.shape);
  Extent offset = view.before ? read_at(l, view, at)->offset : NULL;
  int last = last_long_dimension(view.rank, view.shape);
  return offset && last >= 0 && !is_linear(l, offset, at[last], 0) &&
         !is_contiguous(l, offset, at[last], target_lanes(l->target));
}

// A flattened view is copied in its earlier shape, where a transposition can take tiles.
static View quickly_copied(Lowering *l, View view) {
  if (!is_flattened(l, view)) return copied(l, view);
  View before = *view.before;
  before.stage = view.stage; // which may be a twin of the one that was reshaped
  return reshaped_view(l, copied(l, before), view.rank, view.shape);
}

bool is_dense(Lowering *l, View view) {
  if (view.stage->literal) return false;
  Extent *at = variables_over(l, 0, view.rank, view.shape), offset = number(l, 0);
  for (int i = 0; i < view.rank; i++)
    offset = extent_add(l->extents, extent_mul(l->extents, offset, view.shape[i]), at[i]);
  return read_at(l, view, at)->offset == offset &&
         view.stage->size == extent_product(l->extents, view.shape, view.rank);
}

// One copy serves all that ask for it, since a value's stage changes only across a label or a jump.
static View shared_copy(Lowering *l, View view) {
  Node load = read_at(l, view, variables_over(l, 0, view.rank, view.shape));
  View **known =
      (View **)definition_at(&l->copies, &(Definition){view.rank, view.shape, .body = load}, NULL);
  if (!*known || (*known)->stage->definition->epoch != l->epoch)
    *known = arena_copy(l->arena, (View[]){quickly_copied(l, view)}, 1, sizeof view);
  return **known;
}

View dense(Lowering *l, View view) {
  if (!is_dense(l, view)) return shared_copy(l, view);
  view.stage->stored = true;
  return view;
}
