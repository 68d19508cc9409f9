// Turns statements into nodes, by the operator table. See build.h for the steps.
#include "frontend/statement/build.h"

#include <inttypes.h>
#include <string.h>

void depart(Builder *b, const Statement *s, Departure departure, const char *what) {
  if (b->module->strict) refuse(b, s, "%s, which strict TOSA does not allow", what);
  b->module->departures |= departure;
}

Builder builder_start(Arena *arena, bool strict) {
  Builder b = {.arena = arena, .module = NEW(arena, Module), .variables.arena = arena};
  b.module->strict = strict;
  return b;
}

static Definition *define(Builder *b, const char *name, TensorType type) {
  Definition *definition = NEW(b->arena, Definition);
  *definition = (Definition){b->module->definition_count++, name, type, NULL};
  return definition;
}

Definition *build_argument(Builder *b, Block *block, const char *name, TensorType type) {
  PUSH(b->arena, block->arguments, define(b, name, type));
  return block->arguments.items[block->arguments.count - 1];
}

// ---- Constants and variables

// The type of a constant: that of its values, which the declared one may only make unsigned or
// less static.
static TensorType constant_type(Builder *b, const Statement *s, const Attribute *values,
                                const TensorType *declared) {
  if (values->kind != ATTRIBUTE_TENSOR) refuse(b, s, "%s must be a dense tensor", values->name);
  TensorType type = values->type;
  if (s->kind == OP_CONST_SHAPE) {
    int64_t length = type_element_count(type);
    if (type.element != TJ_I64) refuse(b, s, "values must have the type index");
    if (length > MAX_SHAPE_LENGTH) refuse(b, s, "a shape holds at most %d", MAX_SHAPE_LENGTH);
    // MLIR may pad an empty shape with one element.
    if (length == 1 && declared && type_extent(*declared, 0) == 0) length = 0;
    type = vector_type(b->arena, TJ_SHAPE, length);
  }
  if (!declared) return type;
  const TypeInfo *have = &type_info[type.element], *want = &type_info[declared->element];
  if (have->bits == want->bits && !have->fraction_bits && want->is_unsigned)
    type.element = declared->element;
  if (type.element != declared->element || !shapes_compatible(type, *declared))
    refuse(b, s, "the values are %s, but the type is %s", type_text(b->arena, type),
           type_text(b->arena, *declared));
  return type;
}

static Constant *take_values(Builder *b, Statement *s) {
  Attribute *values = attribute_require(b, s, "values");
  TensorType type = constant_type(b, s, values, s->types.count ? s->types.items : NULL);
  if (!s->types.count) PUSH(b->arena, s->types, type);
  s->types.items[0] = type;
  return values->constant;
}

static TensorType variable_type(Builder *b, Statement *s) {
  Attribute *type = attribute_find(s->attributes, "type");
  Attribute *shape = attribute_find(s->attributes, "var_shape");
  if (!type || type->kind != ATTRIBUTE_TYPE) refuse(b, s, "the attribute type is missing");
  TensorType result = type->type;
  if (shape) {
    Integers extents = attribute_integers(b, s, shape);
    result = (TensorType){result.element, extents.count, extents.items};
  }
  bool valid = result.element != TJ_SHAPE && result.rank >= 0 && result.rank <= TJ_MAX_RANK;
  for (int i = 0; i < result.rank; i++) valid &= result.shape[i] >= 1;
  if (!valid) refuse(b, s, "a variable must be a tensor with a static shape");
  return result;
}

// A declaration that was undone is still in the map.
const int *find_variable(const Builder *b, const char *name) {
  const int *place = map_get(&b->variables, name, strlen(name));
  Definitions all = b->module->variables;
  return place && *place < all.count && !strcmp(all.items[*place]->name, name) ? place : NULL;
}

static void declare_variable(Builder *b, Statement *s) {
  const char *name = attribute_word(b, s, attribute_require(b, s, "name"));
  if (find_variable(b, name)) refuse(b, s, "@%s is declared twice", name);
  Definition *variable = define(b, name, variable_type(b, s));
  const Attribute *initial = attribute_find(s->attributes, "initial_value");
  if (initial) {
    constant_type(b, s, initial, &variable->type);
    variable->constant = initial->constant;
  }
  void **place = map_at(&b->variables, name, strlen(name));
  *place = arena_copy(b->arena, &b->module->variables.count, 1, sizeof(int));
  PUSH(b->arena, b->module->variables, variable);
}

static void use_variable(Builder *b, Statement *s, Node *node) {
  const char *name = node->attributes.name;
  const int *place = find_variable(b, name);
  if (!place) refuse(b, s, "there is no variable @%s", name);
  node->attributes.variable = *place;
  if (s->kind == OP_VARIABLE_READ && !s->types.count)
    PUSH(b->arena, s->types, b->module->variables.items[*place]->type);
}

// ---- Nodes

const Form *form_of(Builder *b, OpKind kind) {
  if (!b->forms[kind]) op_form(kind, b->forms[kind] = NEW(b->arena, Form));
  return b->forms[kind];
}

static void check_count(Builder *b, const Statement *s, const Slots *slots, int count,
                        const char *what) {
  const Slot *last = slots->count ? slot_at(slots, slots->count) : NULL;
  bool repeats = last && last->repeats;
  // A list of any tensors may be empty; one that concatenates may not.
  int least = slots->count - (repeats && !last->column && last->type == NO_TYPE);
  if (count == least || (repeats && count > least)) return;
  refuse(b, s, "expected %s%d %s%s, but found %d; the form is: %s", repeats ? "at least " : "",
         least, what, least == 1 ? "" : "s", count, op_rows[s->kind].notation);
}

static void check_regions(Builder *b, const Statement *s) {
  int wanted = s->kind == OP_COND_IF || s->kind == OP_WHILE_LOOP ? 2 : 0;
  int found = !!s->blocks[0] + !!s->blocks[1];
  if (found != wanted) refuse(b, s, "expected %d regions, but found %d", wanted, found);
}

static Node *new_node(Builder *b, const Statement *s) {
  if (++b->node_count > MAX_OPERATORS)
    refuse(b, s, "the graph is past the limit of %d operators", MAX_OPERATORS);
  Node *node = NEW(b->arena, Node);
  *node = (Node){.kind = s->kind, .name = s->name, .where = s->where, .operands = s->operands};
  memcpy((void *)node->blocks, (const void *)s->blocks, sizeof s->blocks);
  return node;
}

static void define_results(Builder *b, const Statement *s, Node *node, Columns types) {
  const Slots *slots = &node->form->results;
  bool is_list = slots->count && slots->items[0].repeats;
  for (int i = 0; i < (is_list ? s->types.count : slots->count); i++) {
    const Slot *slot = slot_at(slots, i);
    tj_type element = !slot->column ? slot->type : slot->column == 'R' ? types.r : types.t;
    TensorType type = s->types.count ? s->types.items[i] : unranked(element);
    PUSH(b->arena, node->results, define(b, slot->name, type));
  }
}

// As build_statement, for one that is in its 1.0 form.
static Node *build_node(Builder *b, Statement *s) {
  Node *node = new_node(b, s);
  node->form = form_of(b, s->kind);
  check_count(b, s, &node->form->operands, s->operands.count, "operand");
  if (s->types.count) check_count(b, s, &node->form->results, s->types.count, "result");
  check_regions(b, s);
  if (s->kind == OP_VARIABLE) {
    declare_variable(b, s);
    return node;
  }
  Constant *constant = s->kind == OP_CONST || s->kind == OP_CONST_SHAPE ? take_values(b, s) : NULL;
  build_attributes(b, s, node);
  if (s->kind == OP_VARIABLE_READ || s->kind == OP_VARIABLE_WRITE) use_variable(b, s, node);
  define_results(b, s, node, build_types(b, s, node));
  if (constant) node->results.items[0]->constant = constant;
  PUSH(b->arena, b->block->nodes, node);
  return node;
}

Node *build_statement(Builder *b, Statement *s) {
  if (s->is_brief) complete(b, s);
  upgrade(b, s);
  return build_node(b, s);
}

Node *build_call(Builder *b, const Statement *s, const Function *callee) {
  Node *node = new_node(b, s);
  node->callee = callee;
  for (int i = 0; i < s->types.count; i++)
    PUSH(b->arena, node->results, define(b, callee->name, s->types.items[i]));
  PUSH(b->arena, b->block->nodes, node);
  return node;
}

// ---- Helpers

Statement helper_statement(Builder *b, const Statement *s, OpKind kind, Definition *operand) {
  Statement helper = {.kind = kind, .name = s->name, .where = s->where};
  if (operand) PUSH(b->arena, helper.operands, operand);
  return helper;
}

Definition *build_helper(Builder *b, Statement *helper, const char *name) {
  Definitions results = build_node(b, helper)->results;
  if (results.count != 1) refuse(b, helper, "expected 1 result");
  Definition *result = results.items[0];
  result->name = name;
  return result;
}

Definition *build_vector(Builder *b, const Statement *s, const char *name, tj_type type,
                         const int64_t *values, int count) {
  Constant *constant = NEW(b->arena, Constant);
  size_t size = tj_type_size(type);
  int bits = type_info[type].bits;
  *constant = (Constant){arena_block(b->arena, (size_t)count * size), count == 1};
  for (int i = 0; i < count; i++) {
    void *element = (char *)constant->data + (size_t)i * size;
    // Files write the same bits as signed or as unsigned, so both are let through.
    if (!is_float(type) && bits < 64 && (values[i] >> bits > 0 || values[i] >> (bits - 1) < -1))
      refuse(b, s, "%s is %" PRId64 ", which %s cannot hold", name, values[i], tj_type_name(type));
    if (is_float(type))
      write_float(type, element, (double)values[i]);
    else
      write_integer(type, element, values[i]);
  }
  Statement helper = helper_statement(b, s, type == TJ_SHAPE ? OP_CONST_SHAPE : OP_CONST, NULL);
  TensorType stored = vector_type(b->arena, type == TJ_SHAPE ? TJ_I64 : type, count);
  PUSH(b->arena, helper.attributes,
       (Attribute){"values", ATTRIBUTE_TENSOR, .type = stored, .constant = constant});
  return build_helper(b, &helper, name);
}

Constant *constant_unpack(Arena *arena, tj_type type, int64_t count, void *bytes, int bits) {
  Constant *constant = NEW(arena, Constant);
  const TypeInfo *info = &type_info[type];
  *constant = (Constant){bytes, count == 1};
  if (bits == info->bits && bits == 8 * info->size) return constant;
  constant->data = arena_block(arena, (size_t)(count * info->size));
  int spare = 64 - (type == TJ_BOOL ? bits : info->bits);
  for (int64_t i = 0; i < count; i++) {
    uint64_t field = 0;
    memcpy(&field, (char *)bytes + i * bits / 8, (size_t)ceil_div(bits, 8));
    int64_t value = (int64_t)(field >> (i * bits % 8) << spare) >> spare;
    write_integer(type, (char *)constant->data + i * info->size, type == TJ_BOOL ? !!value : value);
  }
  arena_release(arena, bytes);
  return constant;
}

// ---- The finished module

static tj_port port_of(const char *name, TensorType type) {
  tj_port port = {.name = name, .type = type.element, .rank = type.rank};
  for (int i = 0; i < type.rank; i++) port.shape[i] = type.shape[i];
  return port;
}

Module *builder_finish(Builder *b, const Function *entry, const char *const *names) {
  const Block *body = &entry->body;
  int inputs = body->arguments.count, outputs = body->results.count;
  tj_port *ports = NEW_ARRAY(b->arena, tj_port, inputs + outputs);
  for (int i = 0; i < inputs + outputs; i++) {
    const Definition *d = i < inputs ? body->arguments.items[i] : body->results.items[i - inputs];
    ports[i] = port_of(names && names[i] ? names[i] : d->name,
                       i < inputs ? d->type : entry->result_types.items[i - inputs]);
  }
  b->module->entry = entry;
  b->module->ports = (Ports){ports, ports + inputs, inputs, outputs};
  return b->module;
}
