// Reads operations and regions, and hands each operation to the builder as a statement. The
// generic form is one grammar. The custom forms are nearly one too, operands then attributes then
// types, and the few that differ have a function each. Where r->shorthand is tested, the grammar is
// the looser one that people type.
#include <string.h>

#include "frontend/mlir/mlir.h"

// ---- Names of values

typedef struct Scope {
  Map names; // to Definitions: %name:3 stands for several
  struct Scope *outer;
} Scope;

static const char *read_value_name(Reader *r, Scanner *s) {
  expect(s, "%");
  Bytes name = scan_suffix(s);
  if (!name.length) expected(s, "the name of a value");
  return span_copy(r->arena, name);
}

static void bind_name(Reader *r, Location where, const char *name, Definition **values, int count) {
  void **place = map_at(&r->scope->names, name, strlen(name));
  if (*place && !r->shorthand) fail(r->arena, TJ_BAD_MODEL, where, "%%%s is defined twice", name);
  *place = arena_copy(r->arena, &(Definitions){values, count, count}, 1, sizeof(Definitions));
  for (int i = 0; i < count; i++)
    values[i]->name = count > 1 ? arena_format(r->arena, "%s#%d", name, i) : name;
}

static Definition *read_use(Reader *r, Scanner *s) {
  Scanner start = *s;
  const char *name = read_value_name(r, s);
  int64_t index = consume(s, "#") ? scan_count(s) : 0;
  for (const Scope *scope = r->scope; scope; scope = scope->outer) {
    const Definitions *values = map_get(&scope->names, name, strlen(name));
    if (values && index < values->count) return values->items[index];
    if (values) scan_fail(&start, "%%%s stands for only %d values", name, values->count);
  }
  // Such text is beyond repair, as it does not say which value the argument stood for.
  if (r->in_bare_cond_if && !strncmp(name, "arg", 3))
    scan_fail(&start,
              "%%%s is not defined; MLIR 19 leaves the operands of cond_if out of this "
              "form, so print the model with --mlir-print-op-generic",
              name);
  scan_fail(&start, "%%%s is not defined", name);
}

static void read_uses(Reader *r, Scanner *s, Statement *op) {
  if (peek(s) != '%') return;
  do PUSH(r->arena, op->operands, read_use(r, s));
  while (consume(s, ","));
}

static void push_named(Reader *r, Statement *op, const char *name, Attribute a) {
  a.name = name;
  PUSH(r->arena, op->attributes, a);
}

// A list or a number in place of an operand becomes the attribute of the operand's name.
static void read_brief_operands(Reader *r, Scanner *s, Statement *op) {
  const Slots *slots = &form_of(&r->builder, op->kind)->operands;
  if (!slots->count || peek(s) != '%') return;
  do {
    int index = op->operands.count;
    bool is_literal =
        (peek(s) == '[' || peek(s) == '-' || is_digit(peek(s))) && index < slots->count;
    if (is_literal) push_named(r, op, slots->items[index].name, read_attribute(r, s));
    op->is_brief |= is_literal;
    PUSH(r->arena, op->operands, is_literal ? NULL : read_use(r, s));
  } while (consume(s, ","));
}

void read_argument(Reader *r, Scanner *s, Block *block) {
  const char *name = read_value_name(r, s);
  expect(s, ":");
  build_argument(&r->builder, block, name, read_type(r, s));
}

// ---- Types

// The types that an operation states for its operands, from operand `first` on.
static void check_operand_types(Reader *r, const Statement *op, TypeList types, int first) {
  if (types.count != op->operands.count - first)
    refuse(&r->builder, op, "it has %d operands, but types for %d", op->operands.count - first,
           types.count);
  for (int i = 0; i < types.count; i++) {
    const Definition *value = op->operands.items[first + i];
    TensorType stated = types.items[i];
    if (value && (stated.element != value->type.element || !shapes_compatible(stated, value->type)))
      refuse(&r->builder, op, "%%%s is %s, but is used as %s", value->name,
             type_text(r->arena, value->type), type_text(r->arena, stated));
  }
}

// Nothing, or `-> results`, where a bare element type leaves the shape open.
static void read_brief_signature(Reader *r, Scanner *s, Statement *op) {
  op->is_brief = true;
  if (!consume(s, "->")) return;
  Scanner ahead = *s;
  bool is_bare = element_type_named(scan_word(&ahead)) != NO_TYPE;
  op->types = read_type_list(r, s);
  if (is_bare) op->types.items[0] = unranked(op->types.items[0].element);
}

// (operands) -> results, or `operand to result`, or one type for all.
static void read_signature(Reader *r, Scanner *s, Statement *op) {
  if (r->shorthand && peek(s) != ':') {
    read_brief_signature(r, s, op);
    return;
  }
  expect(s, ":");
  bool is_function = peek(s) == '(';
  op->types = read_type_list(r, s);
  if (is_function) expect(s, "->");
  if (is_function || consume_word(s, "to")) {
    check_operand_types(r, op, op->types, 0);
    op->types = read_type_list(r, s);
  }
}

// ---- The generic form

static Block *read_block(Reader *r, Scanner *s, Block *block) {
  read_region(r, s, block, false);
  return block;
}

static void read_generic(Reader *r, Scanner *s, Statement *op) {
  expect(s, "(");
  read_uses(r, s, op);
  expect(s, ")");
  consume_dictionary(r, s, &op->attributes);
  if (consume(s, "("))
    for (int i = 0; more(s, i, ")"); i++) {
      if (i == COUNT_OF(op->blocks)) scan_fail(s, "%s has too many regions", op->name);
      op->blocks[i] = read_block(r, s, NEW(r->arena, Block));
    }
  consume_dictionary(r, s, &op->attributes);
  read_signature(r, s, op);
}

// ---- The custom forms

// Dictionaries, name(value) and name<ENUMERATOR>, in any order.
static void read_attributes(Reader *r, Scanner *s, Statement *op) {
  while (consume_dictionary(r, s, &op->attributes) || starts_word(peek(s))) {
    if (!starts_word(peek(s))) continue;
    Scanner start = *s;
    const char *name = scan_name(s);
    const char *closer = consume(s, "(") ? ")" : consume(s, "<") ? ">" : NULL;
    if (!closer && !r->shorthand) expected(&start, "':' and the types");
    if (!closer) {
      *s = start; // the next operation
      return;
    }
    push_named(r, op, name, read_attribute(r, s));
    expect(s, closer);
  }
}

static void read_usual(Reader *r, Scanner *s, Statement *op) {
  (r->shorthand ? read_brief_operands : read_uses)(r, s, op);
  read_attributes(r, s, op);
  read_signature(r, s, op);
}

static void read_symbol(Reader *r, Scanner *s, Statement *op, const char *attribute) {
  expect(s, "@");
  push_named(r, op, attribute, word_attribute(NULL, scan_name(s)));
}

static void read_arith_constant(Reader *r, Scanner *s, Statement *op) {
  consume_dictionary(r, s, &op->attributes);
  push_named(r, op, "value", read_attribute(r, s));
}

static void read_variable(Reader *r, Scanner *s, Statement *op) {
  read_symbol(r, s, op, "name");
  consume_dictionary(r, s, &op->attributes);
  bool has_value = consume(s, "=");
  if (!has_value) expect(s, ":");
  Attribute a = read_attribute(r, s);
  if (has_value) push_named(r, op, "initial_value", a);
  push_named(r, op, "type", a.kind == ATTRIBUTE_TENSOR ? type_attribute(NULL, a.type) : a);
}

static void read_variable_access(Reader *r, Scanner *s, Statement *op) {
  read_symbol(r, s, op, "name");
  consume_dictionary(r, s, &op->attributes);
  consume(s, ",");
  read_usual(r, s, op);
  if (op->kind == OP_VARIABLE_WRITE) op->types.count = 0; // it was the operand's
}

// (%argument = %operand, ...), which names the arguments of `block`.
static void read_assignments(Reader *r, Scanner *s, Statement *op, Block *block) {
  if (!consume(s, "(")) return;
  for (int i = 0; more(s, i, ")"); i++) {
    const char *name = read_value_name(r, s);
    expect(s, "=");
    Definition *operand = read_use(r, s);
    PUSH(r->arena, op->operands, operand);
    build_argument(&r->builder, block, name, operand->type);
  }
}

// Both regions may use the arguments that `first` names.
static void read_two_regions(Reader *r, Scanner *s, Statement *op, Block *first,
                             const char *keyword) {
  Block *second = NEW(r->arena, Block);
  for (int i = 0; i < first->arguments.count; i++) {
    const Definition *argument = first->arguments.items[i];
    build_argument(&r->builder, second, argument->name, argument->type);
  }
  op->blocks[0] = read_block(r, s, first);
  if (!consume_word(s, keyword)) expected(s, arena_format(r->arena, "'%s'", keyword));
  op->blocks[1] = read_block(r, s, second);
  consume_word(s, "attributes");
  if (peek(s) == '{') consume_dictionary(r, s, &op->attributes);
}

static void read_cond_if(Reader *r, Scanner *s, Statement *op) {
  Block *first = NEW(r->arena, Block);
  PUSH(r->arena, op->operands, read_use(r, s));
  read_assignments(r, s, op, first);
  if (consume(s, ":")) read_type(r, s);
  if (peek(s) == '(') check_operand_types(r, op, read_type_list(r, s), 1);
  if (consume(s, "->")) op->types = read_type_list(r, s);
  op->is_brief = r->shorthand && !op->types.count;
  bool was_bare = r->in_bare_cond_if;
  r->in_bare_cond_if |= op->operands.count == 1;
  read_two_regions(r, s, op, first, "else");
  r->in_bare_cond_if = was_bare;
}

static void read_while_loop(Reader *r, Scanner *s, Statement *op) {
  Block *first = NEW(r->arena, Block);
  read_assignments(r, s, op, first);
  read_signature(r, s, op);
  read_two_regions(r, s, op, first, "do");
}

static void read_custom(Reader *r, Scanner *s, Statement *op) {
  switch (op->kind) {
  case OP_COND_IF: read_cond_if(r, s, op); break;
  case OP_WHILE_LOOP: read_while_loop(r, s, op); break;
  case OP_VARIABLE: read_variable(r, s, op); break;
  case OP_VARIABLE_READ:
  case OP_VARIABLE_WRITE: read_variable_access(r, s, op); break;
  case OP_CONST: (strstr(op->name, "constant") ? read_arith_constant : read_usual)(r, s, op); break;
  default: read_usual(r, s, op);
  }
}

// ---- Operations

// The name of an operation, and the form that the rest of it takes.
typedef struct Head {
  const char *name;
  Location where;
  bool is_generic;
} Head;

static Head read_head(Scanner *s) {
  Head head = {.where = here(s), .is_generic = peek(s) == '"'};
  if (!head.is_generic && !starts_word(peek(s))) expected(s, "an operation");
  head.name = scan_name(s);
  return head;
}

static bool head_is(Head head, const char *bare_name) {
  const char *name = head.name;
  if (!strncmp(name, "func.", 5) || !strncmp(name, "std.", 4)) name = strchr(name, '.') + 1;
  return !strcmp(name, bare_name);
}

static const char *symbol_of(Reader *r, Statement *op, const char *attribute) {
  return attribute_word(&r->builder, op, attribute_require(&r->builder, op, attribute));
}

static Node *read_call(Reader *r, Scanner *s, Head head) {
  Statement op = {.name = head.name, .where = head.where};
  if (!head.is_generic) read_symbol(r, s, &op, "callee");
  read_generic(r, s, &op);
  if (op.is_brief && !op.types.count) refuse(&r->builder, &op, "its result types must be given");
  return build_call(&r->builder, &op, request_function(r, symbol_of(r, &op, "callee"), op.where));
}

static Node *read_operator(Reader *r, Scanner *s, Head head);

// A variable outside the function is read when it is first used.
static void declare_on_demand(Reader *r, const char *name) {
  if (find_variable(&r->builder, name)) return;
  const Entry *entry = find_entry(r, ENTRY_VARIABLE, name);
  if (!entry) return;
  Scanner s = entry->start;
  descend(&s, &r->region_depth);
  read_operator(r, &s, read_head(&s));
  r->region_depth--;
}

static Node *read_operator(Reader *r, Scanner *s, Head head) {
  Statement op = statement_start(&r->builder, head.name, head.where);
  (head.is_generic ? read_generic : read_custom)(r, s, &op);
  if (op.kind == OP_VARIABLE_READ || op.kind == OP_VARIABLE_WRITE)
    declare_on_demand(r, symbol_of(r, &op, "name"));
  return build_statement(&r->builder, &op);
}

static void read_terminator(Reader *r, Scanner *s, Head head, Block *block) {
  Statement op = {.name = head.name, .where = head.where};
  if (head.is_generic) {
    read_generic(r, s, &op);
  } else {
    consume_dictionary(r, s, &op.attributes);
    read_uses(r, s, &op);
    consume_dictionary(r, s, &op.attributes);
    TypeList types = {0};
    while (consume(s, types.count ? "," : ":")) PUSH(r->arena, types, read_type(r, s));
    if (types.count) check_operand_types(r, &op, types, 0);
  }
  block->results = op.operands;
  block->end = head.where;
}

// %name, or %name:count.
typedef struct ResultName {
  const char *name;
  Location where;
  int count;
} ResultName;

typedef LIST(ResultName) ResultNames;

static ResultNames read_result_names(Reader *r, Scanner *s) {
  ResultNames names = {0};
  if (peek(s) != '%') return names;
  while (more(s, names.count, "=")) {
    ResultName result = {.where = here(s), .count = 1};
    result.name = read_value_name(r, s);
    int64_t count = consume(s, ":") ? scan_count(s) : 1;
    result.count = (int)MIN(count, MAX_OPERANDS);
    PUSH(r->arena, names, result);
  }
  return names;
}

static void bind_results(Reader *r, ResultNames names, const Node *node) {
  int64_t named = 0;
  for (int i = 0; i < names.count; i++) named += names.items[i].count;
  if (names.count && named != node->results.count)
    fail(r->arena, TJ_BAD_MODEL, node->where, "%s: it has %d results, but names for %lld",
         node->name, node->results.count, (long long)named);
  for (int i = 0, first = 0; i < names.count; first += names.items[i++].count) {
    ResultName result = names.items[i];
    if (result.count)
      bind_name(r, result.where, result.name, &node->results.items[first], result.count);
  }
}

// Returns false after the operation that ends the block.
static bool read_operation(Reader *r, Scanner *s, Block *block, bool is_function) {
  const char *terminator = is_function ? "return" : "tosa.yield";
  if (peek(s) == '}' && is_function && !r->shorthand) expected(s, terminator);
  if (peek(s) == '}' && is_function && block->nodes.count) { // it returns what it computed last
    block->results = block->nodes.items[block->nodes.count - 1]->results;
    block->end = here(s);
  }
  if (peek(s) == '}') return false; // a region that yields nothing may leave that unsaid
  ResultNames names = read_result_names(r, s);
  Head head = read_head(s);
  bool is_last = head_is(head, "return") || head_is(head, "tosa.yield");
  if (is_last && (!head_is(head, terminator) || names.count))
    fail(r->arena, TJ_BAD_MODEL, head.where, "this block must end in a plain %s", terminator);
  if (is_last)
    read_terminator(r, s, head, block);
  else
    bind_results(r, names, (head_is(head, "call") ? read_call : read_operator)(r, s, head));
  skip_location(s);
  return !is_last;
}

static void read_label(Reader *r, Scanner *s, Block *block) {
  scan_suffix(s);
  if (consume(s, "(")) {
    block->arguments.count = 0;
    while (more(s, block->arguments.count, ")")) {
      read_argument(r, s, block);
      skip_location(s);
    }
  }
  expect(s, ":");
}

void read_region(Reader *r, Scanner *s, Block *block, bool is_function) {
  Scope scope = {.names.arena = r->arena, .outer = r->scope};
  Block *outer = r->builder.block;
  Location where = here(s);
  descend(s, &r->region_depth);
  expect(s, "{");
  r->scope = &scope;
  r->builder.block = block;
  if (consume(s, "^")) read_label(r, s, block);
  for (int i = 0; i < block->arguments.count; i++)
    bind_name(r, where, block->arguments.items[i]->name, &block->arguments.items[i], 1);
  while (read_operation(r, s, block, is_function)) continue;
  expect(s, "}");
  r->builder.block = outer;
  r->scope = scope.outer;
  r->region_depth--;
}
