#include "lower/node.h"

#include <math.h>
#include <string.h>

#include "lower/program.h"

enum { KEY_START = offsetof(struct Node, kind) };

static uint64_t free_variables(Node n) {
  uint64_t variables =
      (n->index ? n->index->variables : 0) | (n->offset ? n->offset->variables : 0);
  for (int i = 0; i < COUNT_OF(n->args) && n->args[i]; i++) variables |= n->args[i]->variables;
  for (int i = 0; i < n->count && n->kind != NODE_LOAD; i++) variables &= ~n->extents[i]->variables;
  return variables;
}

static bool is_integer(Node n, int64_t value) {
  return n->kind == NODE_LITERAL && !is_float(n->type) && n->value.integer == value;
}

// It could be a zero point or a limit of a narrow type, so differences of such cannot overflow.
static bool is_small(Node n) {
  return n->kind == NODE_LITERAL && !is_float(n->type) && n->value.integer >= INT16_MIN &&
         n->value.integer <= UINT16_MAX;
}

// x - zero_point as an i32, if x is a rescaling that added it and was then only clamped. Else NULL.
// The specification requires that the addition does not wrap.
static Node before_zero_point(Nodes *pool, Node x, int64_t zero_point) {
  Node a = x->args[0], b = x->args[1];
  if (x->kind == NODE_ADD) return a->kind == NODE_SCALE && is_integer(b, zero_point) ? a : NULL;
  bool clamps = (x->kind == NODE_MIN || x->kind == NODE_MAX) && is_small(b);
  bool keeps = x->kind == NODE_CAST && (x->value.integer || x->type == TJ_I32);
  if (!(clamps || keeps) || is_float(a->type) || !(a = before_zero_point(pool, a, zero_point)))
    return NULL;
  if (keeps) return a;
  return node_apply(pool, x->kind, a, node_integer(pool, TJ_I32, b->value.integer - zero_point));
}

// (x + c) / 2 as one operation, or NULL. With such a c nothing overflows or underflows, so halving
// is exact and the bits are the same.
static Node halved_sum(Nodes *pool, Node sum, Node half) {
  if (sum->type != TJ_F32 || sum->kind != NODE_ADD || half->kind != NODE_LITERAL ||
      half->value.real != 0.5)
    return NULL;
  for (int i = 0; i < 2; i++) {
    Node c = sum->args[i];
    if (c->kind == NODE_LITERAL && fabs(c->value.real) >= 1 && fabs(c->value.real) <= INT32_MAX)
      return node_fma(pool, sum->args[!i], half, node_number(pool, TJ_F32, c->value.real / 2));
  }
  return NULL;
}

// A simpler node with the same value, or NULL.
static Node fold(Nodes *pool, const struct Node *n) {
  Node a = n->args[0], b = n->args[1];
  bool integral = !is_float(n->type);
  switch (n->kind) {
  case NODE_INDEX:
    return extent_is_constant(n->index) ? node_integer(pool, TJ_I64, n->index->value) : NULL;
  case NODE_TEST:
    if (n->index->range.low < 0 && n->index->range.high >= 0) return NULL;
    return node_integer(pool, TJ_BOOL, n->index->range.low >= 0);
  case NODE_LOAD:
    if (n->index->range.high < 0) return node_number(pool, n->type, 0);
    return NULL;
  case NODE_CAST:
    if (a->type == n->type) return a;
    if (a->kind != NODE_LITERAL || is_float(a->type) == integral) return NULL;
    if (!integral)
      return type_info[n->type].bits > type_info[a->type].bits && n->type >= TJ_F32
                 ? node_number(pool, n->type, a->value.real)
                 : NULL;
    if (a->value.integer < type_min(n->type) || a->value.integer > type_max(n->type)) return NULL;
    return node_integer(pool, n->type, a->value.integer);
  case NODE_SELECT:
    if (a->kind == NODE_LITERAL) return n->args[a->value.integer ? 1 : 2];
    bool redundant = a->kind == NODE_TEST && b->kind == NODE_LOAD && b->index == a->index;
    return b == n->args[2] || (redundant && node_is_zero(n->args[2])) ? b : NULL;
  case NODE_ADD: return is_integer(b, 0) ? a : NULL;
  case NODE_SUB:
    if (is_integer(b, 0)) return a;
    return n->type == TJ_I32 && is_small(b) ? before_zero_point(pool, a, b->value.integer) : NULL;
  case NODE_MUL: return a->kind == NODE_LITERAL ? halved_sum(pool, b, a) : halved_sum(pool, a, b);
  case NODE_MIN: return integral && is_integer(b, type_max(n->type)) ? a : NULL;
  case NODE_MAX: return integral && is_integer(b, type_min(n->type)) ? a : NULL;
  default: return NULL;
  }
}

Nodes nodes_start(Arena *arena, Extents *extents) {
  return (Nodes){{arena, .room = KEY_START}, extents, .walks = 0};
}

Node node_make(Nodes *pool, const struct Node *fields, const Extent *extents) {
  Node folded = fold(pool, fields);
  if (folded) return folded;
  size_t tail = (size_t)fields->count * sizeof(Extent);
  char key[sizeof *fields - KEY_START + tail];
  memcpy(key, (const char *)fields + KEY_START, sizeof key - tail);
  if (tail) memcpy(key + sizeof key - tail, (const void *)extents, tail);
  void **slot = map_at(&pool->interned, key, sizeof key);
  if (!*slot) { // the map's room and its copy of the key make up the node
    Node node = *slot = slot + 1;
    node->variables = free_variables(node);
  }
  return *slot;
}

#define MAKE(pool, ...) node_make((pool), &(struct Node){__VA_ARGS__}, NULL)

Node node_integer(Nodes *pool, tj_type type, int64_t value) {
  return MAKE(pool, .kind = NODE_LITERAL, .type = type, .value.integer = value);
}

Node node_number(Nodes *pool, tj_type type, double value) {
  if (!is_float(type)) return node_integer(pool, type, (int64_t)value);
  return MAKE(pool, .kind = NODE_LITERAL, .type = type, .value.real = value);
}

Node node_index(Nodes *pool, Extent index) {
  return MAKE(pool, .kind = NODE_INDEX, .type = TJ_I64, .index = index);
}

Node node_test(Nodes *pool, Extent condition) {
  return MAKE(pool, .kind = NODE_TEST, .type = TJ_BOOL, .index = condition);
}

Node node_cast(Nodes *pool, tj_type type, Node a) {
  return MAKE(pool, .kind = NODE_CAST, .type = type, .args = {a});
}

Node node_exact_cast(Nodes *pool, tj_type type, Node a) {
  return MAKE(pool, .kind = NODE_CAST, .type = type, .args = {a}, .value.integer = 1);
}

Node node_select(Nodes *pool, Node condition, Node a, Node b) {
  return MAKE(pool, .kind = NODE_SELECT, .type = a->type, .args = {condition, a, b});
}

Node node_fma(Nodes *pool, Node a, Node b, Node c) {
  if (!is_float(a->type)) return node_apply(pool, NODE_ADD, node_apply(pool, NODE_MUL, a, b), c);
  return MAKE(pool, .kind = NODE_FMA, .type = a->type, .args = {a, b, c});
}

Node node_apply(Nodes *pool, NodeKind kind, Node a, Node b) {
  bool compares = kind == NODE_EQ || kind == NODE_GT || kind == NODE_GE;
  return MAKE(pool, .kind = kind, .type = compares ? TJ_BOOL : a->type, .args = {a, b});
}

Node node_apply_number(Nodes *pool, NodeKind kind, Node a, double b) {
  return node_apply(pool, kind, a, node_number(pool, a->type, b));
}

Node node_load(Nodes *pool, Stage *stage, const Extent *at) {
  if (stage->literal) return stage->literal;
  Extent zero = extent_constant(pool->extents, 0);
  struct Node load = {.kind = NODE_LOAD, .type = stage->type, .stage = stage, .index = zero};
  load.count = stage->rank;
  load.offset = zero;
  for (int i = 0; i < stage->rank; i++)
    load.offset =
        extent_add(pool->extents, extent_mul(pool->extents, load.offset, stage->shape[i]), at[i]);
  return node_make(pool, &load, at);
}

Node node_displace(Nodes *pool, Node load, Node steps, Extent stride) {
  if (load->kind != NODE_LOAD) return load;
  struct Node fields = *load;
  fields.args[0] = steps;
  fields.stride = stride;
  load->stage->stored = true;
  return node_make(pool, &fields, load->extents);
}

Node node_identity(Nodes *pool, NodeKind combine, tj_type type) {
  bool real = is_float(type);
  switch (combine) {
  case NODE_MUL:
  case NODE_AND: return node_number(pool, type, 1);
  case NODE_MIN:
    return real ? node_number(pool, type, INFINITY) : node_integer(pool, type, type_max(type));
  case NODE_MAX:
    return real ? node_number(pool, type, -INFINITY) : node_integer(pool, type, type_min(type));
  case NODE_MIN_NUMBER:
  case NODE_MAX_NUMBER: return node_number(pool, type, NAN);
  default: return node_number(pool, type, 0);
  }
}

Node node_reduce(Nodes *pool, NodeKind combine, Node body, const Extent *variables, int count) {
  for (int i = count - 1; i >= 0; i--) {
    if (!variables[i]->variables) continue;
    struct Node fields = {.kind = NODE_REDUCE, .type = body->type, .value.integer = combine};
    fields.args[0] = body;
    fields.args[1] = node_identity(pool, combine, body->type);
    fields.count = 1;
    body = node_make(pool, &fields, variables + i);
  }
  return body;
}

typedef struct Guarding {
  Nodes *pool;
  Extent condition;
} Guarding;

Node node_guard_load(Nodes *pool, Node load, Extent condition) {
  struct Node fields = *load;
  fields.index = extent_all(pool->extents, load->index, condition);
  return node_make(pool, &fields, load->extents);
}

// Whether the load's coordinates are inside its stage.
static Extent own_bounds(Extents *x, Node load) {
  Extent inside = extent_constant(x, 0);
  for (int i = 0; i < load->count; i++) {
    Extent at = load->extents[i], last = extent_affine(x, load->stage->shape[i], 1, -1);
    if (!extent_at_most(x, extent_constant(x, 0), at)) inside = extent_all(x, inside, at);
    if (!extent_at_most(x, at, last)) inside = extent_all(x, inside, extent_sub(x, last, at));
  }
  return inside;
}

// node_guard selects the zero, so a load need only stay inside its stage. Its own bounds serve
// where the condition would tie it to more variables, but they do not cover a gather's index.
static Node guard_if_needed(void *context, Node n) {
  const Guarding *g = context;
  if (n->kind != NODE_LOAD) return n;
  if (n->args[0]) return node_guard_load(g->pool, n, g->condition);
  Extent own = own_bounds(g->pool->extents, n);
  bool fewer = extent_is(own, 0) || g->condition->variables & ~n->variables;
  return node_guard_load(g->pool, n, fewer ? own : g->condition);
}

Node node_guard(Nodes *pool, Extent condition, Node a) {
  if (condition->range.low >= 0) return a;
  if (a->kind == NODE_LOAD && !a->args[0]) return node_guard_load(pool, a, condition);
  Node guarded = node_rewrite(pool, a, NULL, guard_if_needed, &(Guarding){pool, condition});
  if (a->kind == NODE_LOAD) return guarded;
  return node_select(pool, node_test(pool, condition), guarded, node_number(pool, a->type, 0));
}

// ---- Walks

typedef struct Rewrite {
  Nodes *pool;
  const Extent *values;
  NodeVisitor *visit;
  void *context;
  int mark;
  uint64_t replaced;
} Rewrite;

static void substitute_indices(const Rewrite *r, struct Node *fields, Extent *extents) {
  Extents *pool = r->pool->extents;
  if (fields->index) {
    fields->index = extent_substitute(pool, fields->index, r->values);
    if (fields->kind != NODE_INDEX) fields->index = extent_all(pool, fields->index, fields->index);
  }
  if (fields->kind != NODE_LOAD) return;
  fields->offset = extent_substitute(pool, fields->offset, r->values);
  for (int i = 0; i < fields->count; i++)
    extents[i] = extent_substitute(pool, extents[i], r->values);
}

static Node rewrite(const Rewrite *r, Node n) {
  // This also keeps a substitution out of a reduction that binds the same variable.
  if (!r->visit && !(n->variables & r->replaced)) return n;
  if (n->mark == r->mark) return n->image;
  struct Node fields = *n;
  Extent extents[n->count + 1];
  memcpy((void *)extents, (const void *)n->extents, (size_t)n->count * sizeof(Extent));
  if (r->values) substitute_indices(r, &fields, extents);
  for (int i = 0; i < COUNT_OF(n->args) && n->args[i]; i++) {
    // The branch that a settled select drops is not worth rebuilding.
    Node condition = n->kind == NODE_SELECT && i > 0 ? fields.args[0] : n;
    if (condition->kind != NODE_LITERAL || condition->value.integer == (i == 1))
      fields.args[i] = rewrite(r, n->args[i]);
  }
  Node image = node_make(r->pool, &fields, extents);
  if (r->visit && image->kind == n->kind) image = r->visit(r->context, image);
  n->mark = r->mark;
  return n->image = image;
}

Node node_rewrite(Nodes *pool, Node root, const Extent *values, NodeVisitor *visit, void *context) {
  Rewrite r = {pool, values, visit, context, ++pool->walks, 0};
  for (int i = 0; values && i < MAX_VARIABLES; i++) r.replaced |= values[i] ? VARIABLE_BIT(i) : 0;
  return rewrite(&r, root);
}

static void list_under(Nodes *pool, Node n) {
  if (!n || n->mark == pool->walks) return;
  n->mark = pool->walks;
  for (int i = 0; i < COUNT_OF(n->args); i++) list_under(pool, n->args[i]);
  n->place = pool->listed.count;
  PUSH(pool->interned.arena, pool->listed, n);
}

NodeList node_list(Nodes *pool, const Node *roots, int count) {
  NodeList *list = &pool->listed;
  list->count = 0;
  pool->walks++;
  for (int i = 0; i < count; i++) list_under(pool, roots[i]);
  Node *items = (Node *)arena_copy(pool->interned.arena, (const void *)list->items,
                                   (size_t)list->count, sizeof(Node));
  return (NodeList){items, list->count, list->count};
}

Node node_find(NodeList list, NodeKind kind) {
  for (int i = 0; i < list.count; i++)
    if (list.items[i]->kind == kind) return list.items[i];
  return NULL;
}

bool node_is_constant(Nodes *pool, Node root) {
  NodeList list = node_list(pool, &root, 1);
  for (int i = 0; i < list.count; i++) {
    Node n = list.items[i];
    if ((n->stage && n->stage->kind != STAGE_CONSTANT) || (n->index && n->index->symbolic))
      return false;
    for (int j = 0; j < n->count; j++)
      if (n->extents[j]->symbolic) return false;
  }
  return true;
}
