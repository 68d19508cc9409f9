// The walk that shapes a module; shape.h explains it. Calls are inlined on the way.
#include "frontend/shape/shape.h"

#include <string.h>

// ---- Values

// Inlining and helpers repeat names, and a printed graph should not.
static const char *unique_name(Shaper *s, const char *name, int id) {
  void **seen = map_at(&s->names, name, strlen(name));
  if (*seen) return arena_format(s->arena, "%s.%d", name, id);
  *seen = s;
  return name;
}

static Value *new_value(Shaper *s, const Definition *definition) {
  Value *value = s->values[definition->id] = NEW(s->arena, Value);
  value->id = s->graph->value_count++;
  value->name = unique_name(s, definition->name, value->id);
  value->type = definition->type.element;
  return value;
}

Extent *set_rank(Shaper *s, Value *value, int rank) {
  if (rank > TJ_MAX_RANK) reject(s, "a rank of %d is past the limit of %d", rank, TJ_MAX_RANK);
  value->rank = rank;
  return value->shape = NEW_ARRAY(s->arena, Extent, rank);
}

Extent *set_length(Shaper *s, Value *value, int64_t length) {
  if (length > MAX_SHAPE_LENGTH) reject(s, "a shape holds at most %d", MAX_SHAPE_LENGTH);
  set_rank(s, value, 1)[0] = number(s, length);
  return value->elements = NEW_ARRAY(s->arena, Extent, length);
}

Extent *copy_shape(Shaper *s, Value *value, const Value *like) {
  value->rank = like->rank;
  return value->shape =
             arena_copy(s->arena, (const void *)like->shape, (size_t)like->rank, sizeof(Extent));
}

Extent *set_declared(Shaper *s, Value *value, TensorType type) {
  set_rank(s, value, type.rank);
  for (int i = 0; i < type.rank; i++)
    if (type.shape[i] != TJ_DYNAMIC) value->shape[i] = number(s, type.shape[i]);
  return value->shape;
}

// What is static about `value`. The type borrows `shape`.
static TensorType static_type(const Value *value, int64_t shape[TJ_MAX_RANK]) {
  for (int i = 0; i < value->rank; i++)
    shape[i] = extent_is_constant(value->shape[i]) ? value->shape[i]->value : TJ_DYNAMIC;
  return (TensorType){value->type, value->rank, shape};
}

static void require_declared(Shaper *s, const Value *value, TensorType declared, const char *what) {
  int64_t shape[TJ_MAX_RANK];
  TensorType found = static_type(value, shape);
  if (found.element != declared.element || !shapes_compatible(found, declared))
    reject(s, "%s is %s, but is declared %s", what, type_text(s->arena, found),
           type_text(s->arena, declared));
  for (int i = 0; i < declared.rank; i++)
    if (declared.shape[i] != TJ_DYNAMIC)
      require(s, EQUAL, value->shape[i], number(s, declared.shape[i]),
              "%s has an extent of $1 on axis %d, but is declared with $2", what, i);
}

// As require_declared, for a new value, which can then take the extents that are stated.
static void refine(Shaper *s, Value *value, TensorType declared, const char *what) {
  require_declared(s, value, declared, what);
  for (int i = 0; i < declared.rank; i++)
    if (declared.shape[i] != TJ_DYNAMIC) value->shape[i] = number(s, declared.shape[i]);
}

void require_alike(Shaper *s, const Value *a, const Value *b, const char *what) {
  int64_t shapes[2][TJ_MAX_RANK];
  if (a->type != b->type || a->rank != b->rank)
    reject(s, "%s are %s and %s", what, type_text(s->arena, static_type(a, shapes[0])),
           type_text(s->arena, static_type(b, shapes[1])));
  for (int i = 0; i < a->rank; i++)
    require(s, EQUAL, a->shape[i], b->shape[i], "%s have extents $1 and $2 on axis %d", what, i);
}

int checked_axis(Shaper *s) {
  int axis = s->op->attributes.axis, rank = operand(s, 0)->rank;
  if (axis < 0 || axis >= rank) reject(s, "axis %d is out of range for rank %d", axis, rank);
  return axis;
}

bool known_scalar(const Value *value, double *scalar) {
  const void *data = value->constant ? value->constant->data : NULL;
  if (!data) return false;
  *scalar = is_float(value->type) ? read_float(value->type, data)
                                  : (double)read_integer(value->type, data);
  return true;
}

// ---- Operators, regions and calls

static void shape_operator(Shaper *s, const Node *node) {
  static Rule *const rules[OP_COUNT] = {
#define OP(KIND, name, types, rule, ...) rule_##rule,
#include "frontend/ops.def"
  };
  Op *op = NEW(s->arena, Op);
  *op = (Op){.kind = node->kind, .where = node->where, .attributes = node->attributes};
  s->subject.op = s->op = op;
  for (int i = 0; i < node->operands.count; i++)
    PUSH(s->arena, op->operands, s->values[node->operands.items[i]->id]);
  for (int i = 0; i < node->results.count; i++)
    PUSH(s->arena, op->results, new_value(s, node->results.items[i]));
  apply_notation(s);
  rules[node->kind](s);
  for (int i = 0; i < op->results.count; i++) {
    require_size(s, result(s, i));
    refine(s, result(s, i), declared_type(s, i), "the result");
  }
  PUSH(s->arena, s->region->ops, op);
}

static void blame(Shaper *s, const char *name, Location where) {
  s->subject = (Subject){name, where, NULL};
  s->pool->where = where;
}

static void shape_call(Shaper *s, const Node *node);

// Leaves the current node, operator and subject as it found them.
static void shape_nodes(Shaper *s, const Block *block, Region *region) {
  const Shaper outer = *s;
  if (++s->depth > MAX_NESTING) reject(s, "regions and calls nest more than %d deep", MAX_NESTING);
  s->region = region;
  for (int i = 0; i < block->nodes.count; i++) {
    const Node *node = s->node = block->nodes.items[i];
    blame(s, node->name, node->where);
    s->operand_count += node->operands.count + node->results.count;
    if (++s->op_count > MAX_OPERATORS || s->operand_count > MAX_OPERANDS)
      reject(s, "the graph is past the limit of %d operators or %d operands", MAX_OPERATORS,
             MAX_OPERANDS);
    (node->callee ? shape_call : shape_operator)(s, node);
  }
  s->depth--;
  s->region = outer.region;
  s->node = outer.node;
  s->op = outer.op;
  s->subject = outer.subject;
  s->pool->where = outer.subject.where;
}

static void push_results(Shaper *s, const Block *block, Region *region) {
  for (int i = 0; i < block->results.count; i++)
    PUSH(s->arena, region->results, s->values[block->results.items[i]->id]);
}

Region *shape_region(Shaper *s, const Block *block, Value *const *arguments, int count) {
  if (block->arguments.count != count)
    reject(s, "a region takes %d arguments, but is given %d", block->arguments.count, count);
  Region *region = NEW(s->arena, Region);
  for (int i = 0; i < count; i++) {
    Value *value = new_value(s, block->arguments.items[i]);
    value->type = arguments[i]->type;
    copy_shape(s, value, arguments[i]);
    refine(s, value, block->arguments.items[i]->type, "the argument of a region");
    PUSH(s->arena, region->arguments, value);
  }
  shape_nodes(s, block, region);
  push_results(s, block, region);
  return region;
}

// The functions being inlined, innermost first.
typedef struct Call {
  const Function *function;
  const struct Call *outer;
} Call;

// The function's arguments have their values already.
static void shape_function(Shaper *s, const Function *function, Region *region) {
  Call call = {function, s->calls};
  for (const Call *outer = s->calls; outer; outer = outer->outer)
    if (outer->function == function) reject(s, "@%s is recursive", function->name);
  s->calls = &call;
  shape_nodes(s, &function->body, region);
  s->calls = call.outer;
  blame(s, "return", function->body.end);
  for (int i = 0; i < function->body.results.count; i++)
    require_declared(s, s->values[function->body.results.items[i]->id],
                     function->result_types.items[i], "the function's result");
}

static void shape_call(Shaper *s, const Node *node) {
  const Block *body = &node->callee->body;
  if (node->operands.count != body->arguments.count || node->results.count != body->results.count)
    reject(s, "@%s has %d arguments and %d results", node->callee->name, body->arguments.count,
           body->results.count);
  for (int i = 0; i < node->operands.count; i++) {
    const Definition *argument = body->arguments.items[i];
    s->values[argument->id] = s->values[node->operands.items[i]->id];
    require_declared(s, s->values[argument->id], argument->type, "an argument");
  }
  shape_function(s, node->callee, s->region);
  blame(s, node->name, node->where);
  for (int i = 0; i < node->results.count; i++) {
    const Definition *returned = node->results.items[i];
    s->values[returned->id] = s->values[body->results.items[i]->id];
    require_declared(s, s->values[returned->id], returned->type, "the result");
  }
}

// ---- The graph

static Extent new_symbol(Shaper *s, int input, int index, bool positive) {
  PUSH(s->arena, s->graph->symbols, (Symbol){input, index});
  return extent_symbol(s->pool, s->graph->symbols.count - 1, positive);
}

static Value *shape_input(Shaper *s, int index, const tj_tensor *inputs) {
  const Definition *argument = s->module->entry->body.arguments.items[index];
  TensorType type = argument->type;
  Value *value = new_value(s, argument);
  if (type.element == TJ_SHAPE) {
    set_length(s, value, type.shape[0]);
    for (int i = 0; i < type.shape[0]; i++) value->elements[i] = new_symbol(s, index, i, false);
    s->graph->needs |= EXT_DYNAMIC;
    return value;
  }
  if (type.rank != TJ_DYNAMIC)
    set_declared(s, value, type);
  else if (inputs)
    set_rank(s, value, inputs[index].rank);
  else
    fail(s->arena, TJ_BAD_INPUT, s->subject.where, "%%%s is unranked, so its shape needs an input",
         argument->name);
  for (int i = 0; i < value->rank; i++)
    if (!value->shape[i]) value->shape[i] = new_symbol(s, index, i, true);
  require_size(s, value);
  return value;
}

static Variable shape_variable(Shaper *s, const Definition *definition) {
  Value *value = new_value(s, definition);
  set_declared(s, value, definition->type);
  value->constant = definition->constant;
  require_size(s, value);
  return (Variable){definition->name, value};
}

Shaper *shaper_start(Arena *arena, const Module *module) {
  Graph *graph = NEW(arena, Graph);
  *graph = (Graph){.name = module->entry->name, .extents = extents_start(arena)};
  Shaper *s = NEW(arena, Shaper);
  *s = (Shaper){.arena = arena, .module = module, .graph = graph, .pool = &graph->extents};
  s->guards.arena = s->size_guards.arena = s->names.arena = arena;
  blame(s, arena_format(arena, "@%s", graph->name), module->entry->where);
  return s;
}

static void make_room(Shaper *s) {
  if (s->capacity >= s->module->definition_count) return;
  int capacity = MAX(s->module->definition_count, 2 * s->capacity);
  Value **values = NEW_ARRAY(s->arena, Value *, capacity);
  for (int i = 0; i < s->capacity; i++) values[i] = s->values[i];
  s->values = values;
  s->capacity = capacity;
}

static void shape_variables(Shaper *s) {
  Definitions declared = s->module->variables;
  for (int i = s->graph->variables.count; i < declared.count; i++)
    PUSH(s->arena, s->graph->variables, shape_variable(s, declared.items[i]));
}

Graph *module_shape(Arena *arena, const Module *module, const tj_tensor *inputs) {
  const Function *entry = module->entry;
  Shaper *s = shaper_start(arena, module);
  Region *body = &s->graph->body;
  make_room(s);
  for (int i = 0; i < entry->body.arguments.count; i++)
    PUSH(arena, body->arguments, shape_input(s, i, inputs));
  shape_variables(s);
  shape_function(s, entry, body);
  push_results(s, &entry->body, body);
  return s->graph;
}

// ---- A module that is still growing

void shape_argument(Shaper *s, int index) {
  make_room(s);
  shape_input(s, index, NULL);
}

void shape_more(Shaper *s, int first) {
  Block rest = s->module->entry->body;
  if (first) rest.nodes.items += first;
  rest.nodes.count -= first;
  make_room(s);
  shape_variables(s);
  shape_nodes(s, &rest, &s->graph->body);
}

void shaper_undo(Shaper *s, const Shaper *before) {
  s->depth = 0;
  s->subject = before->subject;
  s->op_count = before->op_count;
  s->operand_count = before->operand_count;
  s->graph->variables.count = MIN(s->graph->variables.count, s->module->variables.count);
}

TensorType shaped_type(Shaper *s, const Definition *definition) {
  return static_type(s->values[definition->id], NEW_ARRAY(s->arena, int64_t, TJ_MAX_RANK));
}
