// See compose.h. A tj_value is 1 plus a place in `handles`, so that a zeroed one is invalid.
#include "frontend/compose.h"

#include <string.h>

#include "frontend/shape/shape.h"
#include "frontend/statement/build.h"

// The function's body or a region. It is never changed once a later state may be undone to it.
typedef struct Frame {
  Block *block;
  const struct Frame *outer;
  int depth;
} Frame;

typedef struct Handle {
  Definition *definition;
  const Block *home;
} Handle;

// A region that has yielded, and waits for its operator.
typedef struct Closed {
  Block *block;
  const Frame *parent;
  const struct Closed *earlier;
} Closed;

typedef struct Mark {
  Module module;
  Block block;
  const Frame *frame;
  const Closed *closed;
  int handle_count, node_count, integer_count, operator_count;
  Shaper shaper;
} Mark;

struct Composer {
  Arena *arena;
  Builder builder;
  Shaper *shaper;
  Function function;
  const Frame *frame;
  const Closed *closed;
  LIST(Handle) handles;
  int operator_count; // an operator's number stands for its line
  Mark mark;
};

#define MISUSE(c, ...) fail((c)->arena, TJ_BAD_ARGUMENT, NOWHERE, __VA_ARGS__)

static const char *own(Composer *c, const char *text) { return arena_format(c->arena, "%s", text); }

static void enter(Composer *c, Block *block) {
  Frame frame = {block, c->frame, c->frame ? c->frame->depth + 1 : 0};
  c->frame = arena_copy(c->arena, &frame, 1, sizeof frame);
}

Composer *composer_start(Arena *arena, const tj_graph_options *options) {
  Composer *c = NEW(arena, Composer);
  c->arena = arena;
  c->builder = builder_start(arena, options->strict);
  c->function.name = own(c, options->function ? options->function : "main");
  c->function.where.file = own(c, options->name);
  c->builder.module->entry = &c->function;
  c->shaper = shaper_start(arena, c->builder.module);
  enter(c, &c->function.body);
  return c;
}

void composer_mark(Composer *c) {
  c->builder.block = c->frame->block;
  c->mark = (Mark){.module = *c->builder.module,
                   .block = *c->frame->block,
                   .frame = c->frame,
                   .closed = c->closed,
                   .handle_count = c->handles.count,
                   .node_count = c->builder.node_count,
                   .integer_count = c->builder.integer_count,
                   .operator_count = c->operator_count,
                   .shaper = *c->shaper};
}

// The shaper's graph keeps what the failed call added. That does no harm, as it only checks: the
// finished module is shaped afresh.
void composer_undo(Composer *c) {
  const Mark *mark = &c->mark;
  *c->builder.module = mark->module;
  *mark->frame->block = mark->block;
  c->frame = mark->frame;
  c->closed = mark->closed;
  c->handles.count = mark->handle_count;
  c->builder.node_count = mark->node_count;
  c->builder.integer_count = mark->integer_count;
  c->operator_count = mark->operator_count;
  shaper_undo(c->shaper, &mark->shaper);
}

// ---- Values

static tj_value add_handle(Composer *c, Definition *definition) {
  PUSH(c->arena, c->handles, (Handle){definition, c->frame->block});
  return (tj_value){c->handles.count};
}

static Definition *definition_of(Composer *c, tj_value value) {
  if (value.id < 1 || value.id > c->handles.count)
    MISUSE(c, "value %d does not come from this builder", value.id);
  Handle handle = c->handles.items[value.id - 1];
  for (const Frame *frame = c->frame; frame; frame = frame->outer)
    if (frame->block == handle.home) return handle.definition;
  MISUSE(c, "value %d belongs to a region that has ended", value.id);
}

static void check_array(Composer *c, const void *items, int count, const char *what) {
  if (count < 0 || (count && !items)) MISUSE(c, "the %s are null, or their count negative", what);
}

static Definitions definitions_of(Composer *c, const tj_value *values, int count) {
  Definitions all = {0};
  check_array(c, values, count, "values");
  for (int i = 0; i < count; i++) PUSH(c->arena, all, definition_of(c, values[i]));
  return all;
}

static TensorType type_of(Composer *c, tj_type element, int rank, const int64_t *shape) {
  if (!tj_type_size(element) || rank < TJ_DYNAMIC || rank > TJ_MAX_RANK)
    MISUSE(c, "a type or a rank is invalid");
  if (element == TJ_SHAPE && (rank != 1 || shape[0] < 0 || shape[0] > MAX_SHAPE_LENGTH))
    MISUSE(c, "a TJ_SHAPE has rank 1 and holds at most %d", MAX_SHAPE_LENGTH);
  for (int i = 0; i < rank && element != TJ_SHAPE; i++)
    if (shape[i] < 1 && shape[i] != TJ_DYNAMIC) MISUSE(c, "extent %d is below 1", i);
  if (rank == TJ_DYNAMIC) return unranked(element);
  return (TensorType){element, rank, arena_copy(c->arena, shape, (size_t)rank, sizeof *shape)};
}

void compose_input(Composer *c, const tj_port *port, tj_value *value) {
  if (!port || !value) MISUSE(c, "the port or the place for the value is null");
  Block *block = c->frame->block;
  TensorType type = type_of(c, port->type, port->rank, port->shape);
  if (type.rank == TJ_DYNAMIC && !c->frame->outer) MISUSE(c, "an input's rank must be known");
  const char *name =
      port->name ? own(c, port->name) : arena_format(c->arena, "arg%d", block->arguments.count);
  Definition *argument = build_argument(&c->builder, block, name, type);
  if (!c->frame->outer) shape_argument(c->shaper, block->arguments.count - 1);
  *value = add_handle(c, argument);
}

// ---- Attributes

static Attribute tensor_attribute(Composer *c, const char *name, const tj_tensor *tensor) {
  TensorType type = type_of(c, tensor->type, tensor->rank, tensor->shape);
  size_t bytes = tj_tensor_bytes(tensor);
  if (type_element_count(type) && (!bytes || !tensor->data))
    MISUSE(c, "%s needs static extents and data", name);
  if (type.element == TJ_SHAPE) type.element = TJ_I64;
  Constant *constant = NEW(c->arena, Constant);
  *constant = (Constant){arena_block(c->arena, bytes), type_element_count(type) == 1};
  if (bytes) memcpy(constant->data, tensor->data, bytes);
  return (Attribute){name, ATTRIBUTE_TENSOR, .type = type, .constant = constant};
}

static Attribute attribute_of(Composer *c, const tj_attribute *given) {
  if (!given->name) MISUSE(c, "an attribute has no name");
  const char *name = own(c, given->name);
  switch (given->kind) {
  case TJ_INTEGER: return integer_attribute(name, given->integer);
  case TJ_INTEGERS:
    check_array(c, given->integers, given->count, "integers");
    return list_attribute(&c->builder, name, given->integers, given->count);
  case TJ_REAL: return element_attribute(name, TJ_F64, &given->real);
  case TJ_ELEMENT_TYPE: return type_attribute(name, type_of(c, given->type, 0, NULL));
  case TJ_WORD:
    if (given->word) return word_attribute(name, own(c, given->word));
    break;
  case TJ_TENSOR:
    if (given->tensor) return tensor_attribute(c, name, given->tensor);
    break;
  }
  MISUSE(c, "the attribute %s has no valid kind or value", name);
}

// ---- Operators

static Statement start_statement(Composer *c, const char *name) {
  Location where = {c->function.where.file, ++c->operator_count, 0};
  const char *dialect = strchr(name, '.') ? "" : "tosa.";
  Statement s = statement_start(&c->builder, arena_format(c->arena, "%s%s", dialect, name), where);
  s.is_brief = true;
  return s;
}

// The nodes of a region are shaped with the operator that takes it, which gives it its arguments.
static void add_statement(Composer *c, Statement *s, tj_value *results, int count) {
  const Node *node = build_statement(&c->builder, s);
  if (node->results.count != count)
    MISUSE(c, "%s has %d results, but there is room for %d", s->name, node->results.count, count);
  if (!c->frame->outer) shape_more(c->shaper, c->mark.block.nodes.count);
  int first = c->handles.count + 1;
  for (int i = 0; i < count; i++) add_handle(c, node->results.items[i]);
  for (int i = 0; i < count; i++) results[i] = (tj_value){first + i};
}

void compose_constant(Composer *c, const tj_tensor *tensor, tj_value *value) {
  if (!tensor || !value) MISUSE(c, "the tensor or the place for the value is null");
  Statement s = start_statement(c, tensor->type == TJ_SHAPE ? "const_shape" : "const");
  PUSH(c->arena, s.attributes, tensor_attribute(c, "values", tensor));
  add_statement(c, &s, value, 1);
}

static void take_regions(Composer *c, Statement *s) {
  for (int i = 1; i >= 0; i--) {
    if (!c->closed || c->closed->parent != c->frame)
      MISUSE(c, "%s needs two regions to have ended before it", s->name);
    s->blocks[i] = c->closed->block;
    c->closed = c->closed->earlier;
  }
}

void compose_operator(Composer *c, const tj_operation *op, tj_value *results, int count) {
  if (!op || !op->name) MISUSE(c, "the operation or its name is null");
  check_array(c, op->attributes, op->attribute_count, "attributes");
  check_array(c, results, count, "results");
  Statement s = start_statement(c, op->name);
  s.operands = definitions_of(c, op->operands, op->operand_count);
  for (int i = 0; i < op->attribute_count; i++)
    PUSH(c->arena, s.attributes, attribute_of(c, &op->attributes[i]));
  for (const tj_port *type = op->types; type && type < op->types + count; type++)
    PUSH(c->arena, s.types, type_of(c, type->type, type->rank, type->shape));
  if (s.kind == OP_COND_IF || s.kind == OP_WHILE_LOOP) take_regions(c, &s);
  add_statement(c, &s, results, count);
}

// ---- Regions and the function

void compose_region(Composer *c) {
  if (c->frame->depth + 1 == MAX_NESTING) MISUSE(c, "regions nest more than %d deep", MAX_NESTING);
  enter(c, NEW(c->arena, Block));
}

void compose_yield(Composer *c, const tj_value *values, int count) {
  if (!c->frame->outer) MISUSE(c, "no region is open");
  while (c->closed && c->closed->parent == c->frame) c->closed = c->closed->earlier; // never taken
  c->frame->block->results = definitions_of(c, values, count);
  Closed closed = {c->frame->block, c->frame->outer, c->closed};
  c->closed = arena_copy(c->arena, &closed, 1, sizeof closed);
  c->frame = c->frame->outer;
}

Module *compose_finish(Composer *c, const tj_value *results, int count) {
  if (c->frame->outer) MISUSE(c, "a region is still open");
  Function *function = &c->function;
  function->body.results = definitions_of(c, results, count);
  function->body.end = function->where;
  function->result_types = (TypeList){0};
  for (int i = 0; i < count; i++)
    PUSH(c->arena, function->result_types, shaped_type(c->shaper, function->body.results.items[i]));
  return builder_finish(&c->builder, function, NULL);
}
