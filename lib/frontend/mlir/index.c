// The first pass over MLIR text. It knows no grammar beyond the few words that introduce a name,
// and so steps through modules of any form, and functions of any dialect, without reading them.
#include <string.h>

#include "frontend/mlir/mlir.h"

// An operation in the generic form, whose name will turn up among its attributes.
typedef struct Unnamed {
  Entry *entry;
  int depth;
} Unnamed;

typedef struct Indexer {
  Reader *r;
  Scanner s;
  int depth; // of braces
  Location outermost;
  Unnamed function, variable;
} Indexer;

static void **entry_place(Reader *r, int chunk, EntryKind kind, const char *name) {
  const char *key = arena_format(r->arena, "%d %d %s", chunk, kind, name);
  return map_at(&r->entries, key, strlen(key));
}

Entry *find_entry(Reader *r, EntryKind kind, const char *name) {
  return *entry_place(r, r->chunk, kind, name);
}

static Entry *new_entry(Reader *r, Scanner start) {
  Entry *entry = NEW(r->arena, Entry);
  entry->start = start;
  return entry;
}

static void name_entry(Reader *r, Entry *entry, EntryKind kind, const char *name) {
  Entry **place = (Entry **)entry_place(r, entry->start.chunk, kind, name);
  entry->name = name;
  entry->is_repeated = *place != NULL;
  *place = entry;
  if (kind == ENTRY_FUNCTION) PUSH(r->arena, r->functions, entry);
}

// In {-# ... #-}, a resource is any name that is followed by a colon and a string.
static void index_resources(Indexer *x) {
  Scanner *s = &x->s;
  while (!consume(s, "#-}")) {
    char c = peek(s);
    if (at_end(s)) expected(s, "'#-}'");
    if (c != '"' && !starts_word(c)) {
      s->at++;
      continue;
    }
    const char *name = scan_name(s);
    if (!consume(s, ":") || peek(s) != '"') continue;
    name_entry(x->r, new_entry(x->r, *s), ENTRY_RESOURCE, name);
    scan_string(s);
  }
}

static void index_sigil(Indexer *x) {
  char sigil = *x->s.at++;
  Bytes name = scan_suffix(&x->s);
  if ((sigil == '#' || sigil == '!') && !x->depth && consume(&x->s, "="))
    name_entry(x->r, new_entry(x->r, x->s), sigil == '#' ? ENTRY_ATTRIBUTE_ALIAS : ENTRY_TYPE_ALIAS,
               span_copy(x->r->arena, name));
}

static bool names_function(Bytes word) {
  return span_is(word, "func.func") || span_is(word, "func") || span_is(word, "builtin.func");
}

static void index_string(Indexer *x) {
  Scanner start = x->s;
  Bytes text = scan_string(&x->s);
  Unnamed *unnamed = names_function(text)             ? &x->function
                     : span_is(text, "tosa.variable") ? &x->variable
                                                      : NULL;
  if (unnamed && peek(&x->s) == '(') *unnamed = (Unnamed){new_entry(x->r, start), x->depth};
}

// Takes note if `key` is an attribute that names or hides the operation.
static void index_attribute(Indexer *x, Unnamed *unnamed, EntryKind kind, Bytes key) {
  Entry *entry = unnamed->entry;
  if (!entry || x->depth != unnamed->depth + 1) return;
  bool names = span_is(key, "sym_name") || (kind == ENTRY_VARIABLE && span_is(key, "name"));
  if (names && !entry->name && consume(&x->s, "=") && peek(&x->s) == '"')
    name_entry(x->r, entry, kind, scan_name(&x->s));
  if (span_is(key, "sym_visibility")) entry->is_private = consume(&x->s, "= \"private\"");
}

static void index_word(Indexer *x) {
  Scanner *s = &x->s, start = *s;
  Bytes word = scan_word(s);
  bool is_function = names_function(word);
  if (!is_function && !span_is(word, "tosa.variable")) {
    index_attribute(x, &x->function, ENTRY_FUNCTION, word);
    index_attribute(x, &x->variable, ENTRY_VARIABLE, word);
    return;
  }
  bool is_private = consume_word(s, "private") || consume_word(s, "nested");
  consume_word(s, "public");
  if (!consume(s, "@")) return;
  Entry *entry = new_entry(x->r, start);
  entry->is_private = is_private;
  name_entry(x->r, entry, is_function ? ENTRY_FUNCTION : ENTRY_VARIABLE, scan_name(s));
}

static void index_token(Indexer *x) {
  Scanner *s = &x->s;
  char c = *s->at;
  if (c == '"') {
    index_string(x);
  } else if (starts_word(c)) {
    index_word(x);
  } else if (is_digit(c)) {
    scan_word(s);
  } else if (c == '%' || c == '@' || c == '^' || c == '#' || c == '!') {
    index_sigil(x);
  } else if (c == '{' && consume(s, "{-#")) {
    index_resources(x);
  } else {
    if (c == '{' && !x->depth) x->outermost = here(s);
    x->depth += (c == '{' && x->depth < INT32_MAX - 1) - (c == '}' && x->depth);
    s->at++;
  }
}

void index_file(Reader *r, Scanner s) {
  Indexer x = {.r = r, .s = s};
  for (int chunk = 0; !at_end(&x.s); index_token(&x)) {
    if (x.s.chunk != chunk) x.depth = 0;
    chunk = x.s.chunk;
  }
  if (x.depth) r->unclosed = x.outermost;
}
