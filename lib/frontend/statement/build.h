// The door through which every reader builds a module. A reader describes one operator as a
// statement, in whatever spelling it met, and gets back a verified node:
//
//   shorthand.c  fills in what a brief statement leaves out
//   upgrade.c    rewrites the statement into its TOSA 1.0 form
//   attribute.c  turns its attributes into fields
//   type.c       checks element types against the operator's table, or infers them
#ifndef TJ_FRONTEND_BUILD_H
#define TJ_FRONTEND_BUILD_H

#include "frontend/module.h"

typedef enum AttributeKind {
  ATTRIBUTE_OTHER,
  ATTRIBUTE_INTEGER, // booleans too
  ATTRIBUTE_REAL,
  ATTRIBUTE_WORD, // a string, a symbol or an enumerator
  ATTRIBUTE_TYPE,
  ATTRIBUTE_TENSOR,
  ATTRIBUTE_LIST, // a dictionary, if its items have names
} AttributeKind;

typedef LIST(struct Attribute) AttributeList;

typedef struct Attribute {
  const char *name;
  AttributeKind kind;
  bool taken;
  TensorType type; // of a number or a tensor, or the value of a type
  union {
    Scalar number;
    const char *word;
    Constant *constant;
    AttributeList list;
  };
} Attribute;

typedef struct Statement {
  OpKind kind;
  const char *name; // as spelt, for messages; it lives in the module's arena
  Location where;
  bool is_brief;        // it may leave out whatever has a default
  Definitions operands; // if it is brief, NULL stands for the attribute of the operand's name
  AttributeList attributes;
  TypeList types; // of the results, if they are declared
  Block *blocks[2];
} Statement;

typedef struct Builder {
  Arena *arena;
  Module *module;
  Block *block;  // takes the next node
  Map variables; // by name, their places in module->variables
  Form *forms[OP_COUNT];
  int node_count, integer_count;
} Builder;

// ---- For readers

Builder builder_start(Arena *arena, bool strict);
// A statement with nothing in it yet. Refuses a name that is no operator of any era.
Statement statement_start(Builder *b, const char *name, Location where);
// It lives as long as the module.
const Form *form_of(Builder *b, OpKind kind);
// Adds the statement to the current block. The results of the node are the statement's.
Node *build_statement(Builder *b, Statement *s);
// The callee may be read later. s->kind is not used.
Node *build_call(Builder *b, const Statement *s, const Function *callee);
Definition *build_argument(Builder *b, Block *block, const char *name, TensorType type);
// `names`, and any name in it, may be NULL; it lists the arguments and then the results.
Module *builder_finish(Builder *b, const Function *entry, const char *const *names);

// The element types of `values`, with their shapes left open.
TypeList open_types(Arena *arena, Definitions values);
// NULL if none has been declared.
const int *find_variable(const Builder *b, const char *name);

// The constant whose elements lie in `bytes` at `bits` each, least significant first. `bytes` is a
// block of the arena, and is taken over.
Constant *constant_unpack(Arena *arena, tj_type type, int64_t count, void *bytes, int bits);

static inline Attribute integer_attribute(const char *name, int64_t value) {
  return (Attribute){name, ATTRIBUTE_INTEGER, .type = {.element = TJ_I64}, .number.integer = value};
}
static inline Attribute element_attribute(const char *name, tj_type type, const void *element) {
  return (Attribute){name, is_float(type) ? ATTRIBUTE_REAL : ATTRIBUTE_INTEGER,
                     .type.element = type, .number = scalar_load(type, element)};
}
static inline Attribute word_attribute(const char *name, const char *word) {
  return (Attribute){name, ATTRIBUTE_WORD, .word = word};
}
static inline Attribute type_attribute(const char *name, TensorType type) {
  return (Attribute){name, ATTRIBUTE_TYPE, .type = type};
}
Attribute list_attribute(Builder *b, const char *name, const int64_t *values, int count);
// NULL if there is none, or it has been taken.
Attribute *attribute_find(AttributeList list, const char *name);

// ---- Among the builder's files

#define refuse(b, s, ...) fail_about((b)->arena, (s)->where, (s)->name, __VA_ARGS__)
// Notes the departure, or refuses it if the module is strict.
void depart(Builder *b, const Statement *s, Departure departure, const char *what);

typedef LIST(int64_t) Integers;

// As attribute_find, but refuses a statement that has none.
Attribute *attribute_require(Builder *b, const Statement *s, const char *name);
// As attribute_find, and no later search finds it again.
Attribute *attribute_take(Statement *s, const char *name);
// These refuse an attribute that is of another kind.
int64_t attribute_integer(Builder *b, const Statement *s, const Attribute *a);
double attribute_real(Builder *b, const Statement *s, const Attribute *a);
const char *attribute_word(Builder *b, const Statement *s, const Attribute *a);
Integers attribute_integers(Builder *b, const Statement *s, const Attribute *a);

void complete(Builder *b, Statement *s);
void upgrade(Builder *b, Statement *s);
void build_attributes(Builder *b, Statement *s, Node *node);
// Converts the operands that need it, and returns the type of each column.
Columns build_types(Builder *b, Statement *s, Node *node);

// A statement that helps to say what `s` says, and so shares its name and place.
Statement helper_statement(Builder *b, const Statement *s, OpKind kind, Definition *operand);
// Builds a helper that has one result.
Definition *build_helper(Builder *b, Statement *helper, const char *name);
// A constant of rank 1, or a shape if `type` is TJ_SHAPE. Refuses values that do not fit.
Definition *build_vector(Builder *b, const Statement *s, const char *name, tj_type type,
                         const int64_t *values, int count);

#endif
