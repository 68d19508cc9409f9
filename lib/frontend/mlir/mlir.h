// The reader of MLIR text, in two passes. The first (index.c) only notes where each function,
// variable, alias and resource is. The second starts at the chosen function and reads what that
// refers to, so the rest of the file costs little and may hold things that we do not understand.
//
//   type.c       types
//   attribute.c  attributes
//   dense.c      the elements of constants
//   op.c         operations and regions
//   function.c   functions, and the choice among them
#ifndef TJ_FRONTEND_MLIR_H
#define TJ_FRONTEND_MLIR_H

#include "frontend/mlir/scan.h"
#include "frontend/statement/build.h"

typedef enum EntryKind {
  ENTRY_FUNCTION,
  ENTRY_VARIABLE,
  ENTRY_TYPE_ALIAS,
  ENTRY_ATTRIBUTE_ALIAS,
  ENTRY_RESOURCE,
} EntryKind;

// Something that the file names.
typedef struct Entry {
  const char *name;
  Scanner start; // of its operation or its value
  bool is_private, is_repeated;
  void *read; // what the second pass has made of it, if anything
} Entry;

typedef struct Reader {
  Arena *arena;
  Builder builder;
  bool shorthand;
  Map entries;
  LIST(Entry *) functions;
  LIST(Entry *) pending;         // functions that are called, in the order that they were met
  Location unclosed;             // a brace that the file never closes, if its line is set
  int chunk;                     // of the chosen function; names are looked up there
  int region_depth, value_depth; // a value is a type or an attribute
  bool in_bare_cond_if;          // one that lists no operands but its condition
  struct Scope *scope;
} Reader;

Module *read_mlir(Arena *arena, const Source *source, const tj_graph_options *options);

// ---- index.c

void index_file(Reader *r, Scanner s);
// NULL if the current chunk has none.
Entry *find_entry(Reader *r, EntryKind kind, const char *name);

// Counts one more level in `depth`, to bound recursion. The caller takes it off again.
static inline void descend(Scanner *s, int *depth) {
  if (++*depth > MAX_NESTING) scan_fail(s, "this nests more than %d deep", MAX_NESTING);
}

// ---- type.c

// NO_TYPE if the word names none that we have.
tj_type element_type_named(Bytes word);
// A scalar type is read as a tensor of rank 0.
TensorType read_type(Reader *r, Scanner *s);
// One type, or any number in parentheses.
TypeList read_type_list(Reader *r, Scanner *s);

// ---- attribute.c

Attribute read_attribute(Reader *r, Scanner *s);
// Adds the entries of {...} or <{...}> to `list`, if either is next.
bool consume_dictionary(Reader *r, Scanner *s, AttributeList *list);
// The name that these attributes give to an argument or a result, or NULL.
const char *port_name(AttributeList attributes);
void skip_location(Scanner *s);

// ---- dense.c

// Each starts after its keyword, and reads through the type.
Attribute read_dense(Reader *r, Scanner *s);
Attribute read_dense_resource(Reader *r, Scanner *s);
Attribute read_opaque(Reader *r, Scanner *s);
// Reads a number or a boolean as `type`.
void read_element(Scanner *s, tj_type type, void *element);

// ---- op.c

// Reads "%name: type" as a new argument of `block`.
void read_argument(Reader *r, Scanner *s, Block *block);
// Reads {...} into `block`. A label may list its arguments, in place of any that it has.
void read_region(Reader *r, Scanner *s, Block *block, bool is_function);

// ---- function.c

// The function of that name, which will have been read by the time that the module is finished.
const Function *request_function(Reader *r, const char *name, Location where);

#endif
