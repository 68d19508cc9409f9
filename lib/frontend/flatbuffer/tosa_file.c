// Reads the blocks of a .tosa file. A block names its tensors and lists its operators in no
// promised order, so each operator is built when its turn comes or when another needs its result,
// whichever is first. A variable is a tensor with a flag: using it reads it, and producing it
// writes it.
#include "frontend/flatbuffer/tosa_file.h"

#include <string.h>

typedef struct Operator {
  Table table;
  Vector inputs, outputs;
  int index, inputs_ready;
  bool is_started;
} Operator;

typedef struct Tensor {
  Declaration declared;
  struct Frame *frame;
  Operator *producer;
  Definition *value;
} Tensor;

// A block that is being read. It may use the tensors of those round it.
typedef struct Frame {
  Map tensors;
  Block *block;
  struct Frame *outer;
} Frame;

typedef struct FileReader {
  Arena *arena;
  Flatbuffer *f;
  Builder *b;
  Map blocks; // to their tables, by their own names and by those of their regions
  int depth, operator_count;
} FileReader;

// ---- Tensors

static void declare(FileReader *r, Frame *frame, Declaration declared) {
  Tensor **place = (Tensor **)map_at(&frame->tensors, declared.name, strlen(declared.name));
  if (*place) return; // some writers repeat a declaration
  *place = NEW(r->arena, Tensor);
  **place = (Tensor){.declared = declared, .frame = frame};
}

// A block may declare again a tensor that only an outer one gives a value.
static Tensor *find_tensor(FileReader *r, const Frame *frame, const char *name, bool with_value) {
  Tensor *nearest = NULL;
  for (; frame; frame = frame->outer) {
    Tensor *t = map_get(&frame->tensors, name, strlen(name));
    if (t && (!with_value || t->value || t->producer || t->declared.variable)) return t;
    if (!nearest) nearest = t;
  }
  if (!nearest) refuse_file(r->f, "the tensor %s is not declared", name);
  return nearest;
}

// ---- Variables and constants

static Statement variable_statement(FileReader *r, OpKind kind, const Declaration *d) {
  const char *name = arena_format(r->arena, "tosa.%s", op_name(kind));
  Statement s = {.kind = kind, .name = name, .where = r->f->where};
  PUSH(r->arena, s.attributes, word_attribute("name", d->variable));
  return s;
}

static void declare_variable(FileReader *r, const Declaration *d) {
  if (find_variable(r->b, d->variable)) return;
  Statement s = variable_statement(r, OP_VARIABLE, d);
  PUSH(r->arena, s.attributes, type_attribute("type", d->type));
  if (d->data_length) PUSH(r->arena, s.attributes, read_declared_values(r->f, d, "initial_value"));
  build_statement(r->b, &s);
}

static Definition *read_variable(FileReader *r, const Declaration *d) {
  declare_variable(r, d);
  Statement s = variable_statement(r, OP_VARIABLE_READ, d);
  return build_helper(r->b, &s, d->name);
}

static void give_value(FileReader *r, Tensor *t, Definition *value) {
  value->name = t->declared.name;
  if (!t->declared.variable) {
    t->value = value;
    return;
  }
  declare_variable(r, &t->declared);
  Statement s = variable_statement(r, OP_VARIABLE_WRITE, &t->declared);
  PUSH(r->arena, s.operands, value);
  build_statement(r->b, &s);
}

// ---- Operators

static void build_from(FileReader *r, Frame *frame, Operator *first);
static Block *read_block(FileReader *r, Frame *outer, const char *name);

// Some writers give a constant its data and no operator.
static void build_bare_constant(FileReader *r, Tensor *t) {
  if (!t->declared.data_length)
    refuse_file(r->f, "nothing produces the tensor %s", t->declared.name);
  OpKind kind = t->declared.type.element == TJ_SHAPE ? OP_CONST_SHAPE : OP_CONST;
  Statement s = {.kind = kind, .name = t->declared.name, .where = r->f->where};
  PUSH(r->arena, s.attributes, read_declared_values(r->f, &t->declared, "values"));
  t->value = build_helper(r->b, &s, t->declared.name);
}

static Definition *value_of(FileReader *r, const Frame *frame, const char *name) {
  Tensor *t = find_tensor(r, frame, name, true);
  if (t->declared.variable) return read_variable(r, &t->declared);
  Block *current = r->b->block;
  r->b->block = t->frame->block;
  if (!t->value && !t->producer) build_bare_constant(r, t);
  if (!t->value) build_from(r, t->frame, t->producer);
  if (!t->value) refuse_file(r->f, "the tensor %s depends on itself", name);
  r->b->block = current;
  return t->value;
}

static void build_operator(FileReader *r, Frame *frame, const Operator *op) {
  Statement s = start_operator(r->f, r->b, op->table, op->index);
  LIST(Tensor *) outputs = {0};
  for (int i = 0; i < op->outputs.count; i++) {
    PUSH(r->arena, outputs, find_tensor(r, frame, item_string(r->f, op->outputs, i), false));
    PUSH(r->arena, s.types, outputs.items[i]->declared.type);
  }
  const Declaration *first = outputs.count ? &outputs.items[0]->declared : NULL;
  bool is_constant = s.kind == OP_CONST || s.kind == OP_CONST_SHAPE;
  // These only declare a variable, which its first use does anyway.
  if (s.kind == OP_VARIABLE || (is_constant && first && first->variable)) return;
  if (s.kind == OP_VARIABLE_READ || s.kind == OP_VARIABLE_WRITE) s.kind = OP_IDENTITY;
  for (int i = 0; i < op->inputs.count; i++)
    PUSH(r->arena, s.operands, value_of(r, frame, item_string(r->f, op->inputs, i)));

  if (is_constant && first)
    PUSH(r->arena, s.attributes, read_declared_values(r->f, first, "values"));
  if (!is_constant) read_operator_attributes(r->f, r->b, op->table, &s);
  for (int i = 0; i < 2 && (s.kind == OP_COND_IF || s.kind == OP_WHILE_LOOP); i++) {
    Table names = field_table(r->f, op->table, OPERATOR_ATTRIBUTE);
    s.blocks[i] = read_block(r, frame, field_string(r->f, names, i));
  }
  const Node *node = build_statement(r->b, &s);
  if (node->results.count != outputs.count) refuse(r->b, &s, "it has no outputs");
  for (int i = 0; i < outputs.count; i++) give_value(r, outputs.items[i], node->results.items[i]);
}

// Builds `first` after all that it needs from its own block, on a stack of its own, since a chain
// of operators may be long. A cycle leaves a tensor without a value, which value_of refuses.
static void build_from(FileReader *r, Frame *frame, Operator *first) {
  if (first->is_started) return;
  if (++r->depth > MAX_NESTING) refuse_file(r->f, "blocks nest more than %d deep", MAX_NESTING);
  LIST(Operator *) stack = {0};
  PUSH(r->arena, stack, first);
  while (stack.count) {
    Operator *op = stack.items[stack.count - 1];
    op->is_started = true;
    if (op->inputs_ready < op->inputs.count) {
      Tensor *t = find_tensor(r, frame, item_string(r->f, op->inputs, op->inputs_ready++), true);
      if (t->frame == frame && t->producer && !t->producer->is_started)
        PUSH(r->arena, stack, t->producer);
      continue;
    }
    build_operator(r, frame, op);
    stack.count--;
  }
  r->depth--;
}

// ---- Blocks

static void declare_tensors(FileReader *r, Frame *frame, Table block) {
  Vector tensors = field_vector(r->f, block, BLOCK_TENSORS, 4);
  Vector shapes = field_vector(r->f, block, BLOCK_SHAPES, 4);
  Vector inputs = field_vector(r->f, block, BLOCK_INPUTS, 4);
  for (int i = 0; i < tensors.count; i++)
    declare(r, frame, read_tensor_declaration(r->f, item_table(r->f, tensors, i)));
  for (int i = 0; i < shapes.count; i++)
    declare(r, frame, read_shape_declaration(r->f, item_table(r->f, shapes, i)));
  for (int i = 0; i < inputs.count; i++) {
    Declaration input = find_tensor(r, frame, item_string(r->f, inputs, i), false)->declared;
    declare(r, frame, input);
    Tensor *t = find_tensor(r, frame, input.name, false);
    give_value(r, t, build_argument(r->b, frame->block, input.name, input.type));
  }
}

static void note_producer(FileReader *r, Frame *frame, Operator *op) {
  for (int i = 0; i < op->outputs.count; i++) {
    const char *name = item_string(r->f, op->outputs, i);
    declare(r, frame, find_tensor(r, frame, name, false)->declared);
    Tensor *t = find_tensor(r, frame, name, false);
    if (t->producer || t->value) refuse_file(r->f, "the tensor %s is produced twice", name);
    if (!t->declared.variable) t->producer = op;
  }
}

static Operator *list_operators(FileReader *r, Frame *frame, Vector tables) {
  if (tables.count > MAX_OPERATORS - r->operator_count)
    refuse_file(r->f, "the graph is past the limit of %d operators", MAX_OPERATORS);
  r->operator_count += tables.count;
  Operator *ops = NEW_ARRAY(r->arena, Operator, tables.count);
  for (int i = 0; i < tables.count; i++) {
    Table table = item_table(r->f, tables, i);
    ops[i] = (Operator){table, field_vector(r->f, table, OPERATOR_INPUTS, 4),
                        field_vector(r->f, table, OPERATOR_OUTPUTS, 4), .index = i};
    note_producer(r, frame, &ops[i]);
  }
  return ops;
}

static Block *read_block(FileReader *r, Frame *outer, const char *name) {
  const Table *table = map_get(&r->blocks, name, strlen(name));
  if (!table) refuse_file(r->f, "there is no block or region %s", name);
  Frame frame = {{.arena = r->arena}, NEW(r->arena, Block), outer};
  Block *current = r->b->block;
  r->b->block = frame.block;
  declare_tensors(r, &frame, *table);
  Vector tables = field_vector(r->f, *table, BLOCK_OPERATORS, 4);
  Operator *ops = list_operators(r, &frame, tables);
  for (int i = 0; i < tables.count; i++) build_from(r, &frame, &ops[i]);
  Vector outputs = field_vector(r->f, *table, BLOCK_OUTPUTS, 4);
  for (int i = 0; i < outputs.count; i++)
    PUSH(r->arena, frame.block->results, value_of(r, &frame, item_string(r->f, outputs, i)));
  frame.block->end = r->f->where;
  r->b->block = current;
  return frame.block;
}

static void name_block(FileReader *r, const char *name, Table block) {
  void **place = map_at(&r->blocks, name, strlen(name));
  if (!*place) *place = arena_copy(r->arena, &block, 1, sizeof block);
}

// Returns the name of the first block, or NULL.
static const char *index_blocks(FileReader *r, Vector regions) {
  const char *first = NULL;
  for (int i = 0; i < regions.count; i++) {
    Table region = item_table(r->f, regions, i);
    Vector blocks = field_vector(r->f, region, REGION_BLOCKS, 4);
    for (int j = 0; j < blocks.count; j++) {
      Table block = item_table(r->f, blocks, j);
      const char *name = field_string(r->f, block, BLOCK_NAME);
      name_block(r, name, block);
      if (!first) first = name;
    }
    if (blocks.count)
      name_block(r, field_string(r->f, region, REGION_NAME), item_table(r->f, blocks, 0));
  }
  return first;
}

Module *read_tosa_file(Arena *arena, const void *bytes, size_t length,
                       const tj_graph_options *options) {
  Flatbuffer f = flatbuffer_open(arena, options->name, bytes, length);
  Builder b = builder_start(arena, options->strict);
  FileReader r = {.arena = arena, .f = &f, .b = &b, .blocks.arena = arena};
  Table root = flatbuffer_root(&f);
  check_schema_version(&f, field_table(&f, root, GRAPH_VERSION));
  const char *name = index_blocks(&r, field_vector(&f, root, GRAPH_REGIONS, 4));
  if (!name) refuse_file(&f, "the model holds no block");
  if (map_get(&r.blocks, "main", 4)) name = "main";
  if (options->function) name = arena_format(arena, "%s", options->function);

  Function *entry = NEW(arena, Function);
  *entry = (Function){.name = name, .where = f.where, .body = *read_block(&r, NULL, name)};
  for (int i = 0; i < entry->body.results.count; i++)
    PUSH(arena, entry->result_types, entry->body.results.items[i]->type);
  return builder_finish(&b, entry, NULL);
}
