// Fusion: one decision for each definition, taken from the last to the first, when all its
// consumers have their kernels. It is inlined if a single kernel reads it, in a single way, and
// about once for each element. Otherwise it is stored, and starts a kernel of its own.
//
// Reductions follow the same rule. The emitters compute an expression in the outermost loop that it
// can go in, so the maximum in a softmax is read "once" for each row, and is inlined.
//
// The third choice, computing a producer in strips as its consumer needs them, changes no code, so
// it is left to the plan.
#include "lower/lowering.h"

// These bound the size of a kernel, and with it compile time and the depth of every recursion.
enum { MAX_NODES = 256, MAX_LOADED = MAX_BUFFERS / 2 };
enum { WORTH_A_KERNEL = 8192 }; // elements
#define MAX_REREADING 1.5

// A kernel in the making.
typedef struct Group {
  Definition *root;
  int nodes, loads;
  bool has_reduction, has_polynomial;
} Group;

// How a stage is read: at `at`, in the variables of a group's root and of `scope`'s reduction.
typedef struct Use {
  Group *group;
  const Extent *at;
  const Definition *scope;
  double repeats; // of that reduction
  bool guarded, mixed;
} Use;

#define REDUCED_BITS (~(VARIABLE_BIT(REDUCED_VARIABLE) - 1))

static uint64_t variables_of(const Extent *at, int count) {
  uint64_t variables = 0;
  for (int i = 0; i < count; i++) variables |= at[i]->variables;
  return variables;
}

static bool is_identity(Lowering *l, const Definition *d, const Extent *at) {
  return same_point(at, variables_over(l, 0, d->rank, d->shape), d->rank);
}

// How many times the loops that decide this use go round.
static double evaluations(const Use *use, uint64_t variables) {
  const Definition *root = use->group->root;
  double count = use->scope ? use->repeats : 1;
  for (int i = 0; i < root->rank && (variables & ~REDUCED_BITS) >> i; i++)
    count *= typical(root->shape[i]);
  return count;
}

// Whether a stage's elements are smaller than some that are computed for it.
static bool narrows(const Stage *stage, NodeList nodes) {
  for (int i = 0; i < nodes.count; i++)
    if (nodes.items[i]->kind == NODE_LOAD && nodes.items[i]->stage->kind == STAGE_SCRATCH &&
        type_info[nodes.items[i]->type].size > type_info[stage->type].size)
      return true;
  return false;
}

// A tile of few registers has too few vectors in a row to hide a polynomial's latency.
static bool needs_own_lanes(const Lowering *l, const Group *group) {
  return group->has_polynomial && target_has_few_registers(l->target) &&
         typical(group->root->target->stage->size) >= WORTH_A_KERNEL;
}

// Whether the root's rows run across those of the stage.
static bool is_transposed(Lowering *l, Stage *stage, const Use *use) {
  const Definition *root = use->group->root;
  Extent offset = node_load(l->nodes, stage, use->at)->offset;
  Extent *own = variables_over(l, 0, root->rank, root->shape);
  int last = last_long_dimension(root->rank, root->shape);
  for (int i = 0; i < last && !use->scope; i++)
    if (extent_is(stride_along(l, offset, own[i]), 1))
      return typical(stride_along(l, offset, own[last])) >= MIN_TRANSPOSED;
  return false;
}

// A transposition takes one load by tiles, and would gather any other that is as large.
static int large_loads(const Definition *d, NodeList nodes) {
  if (typical(d->target->stage->size) < WORTH_A_KERNEL) return 0;
  int count = 0;
  for (int i = 0; i < nodes.count; i++) {
    Node n = nodes.items[i];
    count += n->kind == NODE_LOAD && (n->offset == d->target->offset || n->args[0]);
  }
  return count;
}

static bool can_inline(Lowering *l, const Definition *d, const Use *use, NodeList nodes,
                       int loads) {
  const Stage *stage = d->target->stage;
  if (stage->stored || stage->rewritten || use->mixed) return false;
  const Group *group = use->group;
  const Definition *root = group->root;
  if (root->epoch != d->epoch || group->nodes + nodes.count > MAX_NODES ||
      group->loads + loads > MAX_LOADED)
    return false;
  if ((stage->kind == STAGE_CONSTANT) != (root->target->stage->kind == STAGE_CONSTANT))
    return false;

  if (is_tangled(use->at, d->rank, root->target->stage->size, stage->size)) return false;

  uint64_t variables = variables_of(use->at, d->rank);
  if (evaluations(use, variables) > MAX_REREADING * typical(stage->size)) return false;
  if (d->tiling) // it brings its own loops, which the root must have too
    return !root->tiling && !needs_own_lanes(l, group) && !group->has_reduction && !use->guarded &&
           root->rank == d->rank && same_point(root->shape, d->shape, d->rank) &&
           is_identity(l, d, use->at);
  if (large_loads(d, nodes) > 1 && is_transposed(l, d->target->stage, use)) return false;
  // No tiling passes a guard, so wider elements, such as sums before a rescaling, may be stored
  // instead.
  if (use->guarded && narrows(stage, nodes)) return false;
  if (!node_find(nodes, NODE_REDUCE)) return true;
  // An extent that turns out to be 1 would have it repeated all along the root's.
  for (int i = 0; i < d->rank; i++)
    if (use->at[i]->kind == EXTENT_PRODUCT) return false;
  // A reduction of everything would be repeated by each thread.
  bool whole = !variables && !extent_is(extent_product(l->extents, root->shape, root->rank), 1);
  return !root->tiling && !use->scope && !use->guarded && !whole;
}

static void add_use(Use *known, Use use, int rank) {
  bool mixed = known->group && (known->mixed || known->group != use.group ||
                                known->scope != use.scope || !same_point(known->at, use.at, rank));
  use.guarded |= known->guarded;
  *known = use;
  known->mixed = mixed;
}

// Records the reads of `d`, which is itself evaluated as `own` says.
static void add_uses(Lowering *l, Use *uses, const Definition *d, Use own, NodeList nodes) {
  Extent values[MAX_VARIABLES] = {0};
  for (int i = 0; i < d->rank; i++) values[i] = own.at[i];
  double repeats = 1;
  for (int i = 0; i < nodes.count; i++)
    if (nodes.items[i]->kind == NODE_REDUCE) repeats *= typical(nodes.items[i]->extents[0]) + 1;
  for (int i = 0; i < nodes.count; i++) {
    Node load = nodes.items[i];
    if (load->kind != NODE_LOAD || load == d->target) continue;
    Use use = own;
    Extent *at = NEW_ARRAY(l->arena, Extent, load->count);
    for (int j = 0; j < load->count && !load->stage->stored; j++)
      at[j] = extent_substitute(l->extents, load->extents[j], values);
    use.at = at;
    use.guarded |= !extent_is(load->index, 0);
    if (load->variables & REDUCED_BITS)
      use = (Use){own.group, at, d, repeats, use.guarded, false};
    else if (load->stage->stored || !(variables_of(at, (int)load->count) & REDUCED_BITS))
      use.scope = NULL;
    add_use(&uses[load->stage->id], use, (int)load->count);
  }
}

static void decide(Lowering *l, Use *uses, Definition *d) {
  const Stage *stage = d->target->stage;
  Use use = uses[stage->id];
  if (!use.group && !stage->state && stage->kind != STAGE_OUTPUT) return;

  NodeList nodes = node_list(l->nodes, (Node[]){d->body, d->target->args[0]}, 2);
  int loads = 0;
  for (int i = 0; i < nodes.count; i++) loads += nodes.items[i]->kind == NODE_LOAD;
  if (d->tiling) loads = MIN(loads, 4); // the taps of a window are loads of the same few stages
  if (!can_inline(l, d, &use, d->tiling ? (NodeList){0} : nodes, loads)) {
    use = (Use){NEW(l->arena, Group), variables_over(l, 0, d->rank, d->shape), .repeats = 1};
    use.group->root = d;
  }
  Group *group = use.group;
  d->root = group->root;
  if (d->tiling)
    d->root->tiling = d->tiling;
  else
    group->nodes += nodes.count;
  group->loads += loads;
  group->has_reduction |= node_find(nodes, NODE_REDUCE) != NULL;
  for (int i = 0; i < nodes.count; i++) group->has_polynomial |= nodes.items[i]->kind >= NODE_EXP;
  add_uses(l, uses, d, use, nodes);
}

Node body_at(Lowering *l, const Definition *d, const Extent *at) {
  if (is_identity(l, d, at)) return d->body;
  Extent values[MAX_VARIABLES] = {0};
  for (int i = 0; i < d->rank; i++) values[i] = at[i];
  return node_rewrite(l->nodes, d->body, values, NULL, NULL);
}

static Node inline_load(void *context, Node load) {
  Lowering *l = context;
  const Definition *d = load->kind == NODE_LOAD ? load->stage->definition : NULL;
  if (!d || d->root == d) return load;
  return node_guard(l->nodes, load->index, body_at(l, d, load->extents));
}

void fuse(Lowering *l) {
  Use *uses = NEW_ARRAY(l->arena, Use, l->stages.count);
  Group outside = {0}; // stands for the steps that are not kernels
  for (int i = l->steps.count - 1; i >= 0; i--) {
    const Step *step = l->steps.items[i];
    for (int j = 0; j < step->buffers.count; j++)
      uses[step->buffers.items[j]->id] = (Use){&outside, .mixed = true};
    if (step->definition) decide(l, uses, step->definition);
  }
  for (int i = 0; i < l->steps.count; i++) {
    Definition *d = l->steps.items[i]->definition;
    if (!d || !d->root) continue;
    d->body = node_rewrite(l->nodes, d->body, NULL, inline_load, l);
    if (d->target->args[0]) d->target = node_rewrite(l->nodes, d->target, NULL, inline_load, l);
  }
}
