// Reads attributes. The many ways of writing an enumerator all become a word, and those of writing
// a record all become a list with names. Other dialects' attributes are skipped unread.
#include <string.h>

#include "frontend/mlir/mlir.h"

// Where converters put the name of an argument or a result, best first.
static const char *const port_keys[] = {
    "tf_saved_model.index_path",
    "ml_program.identifier",
    "iree.identifier",
    "torch.name",
    "onnx.name",
    "tf._user_specified_name",
};

const char *port_name(AttributeList attributes) {
  for (int i = 0; i < COUNT_OF(port_keys); i++) {
    const Attribute *a = attribute_find(attributes, port_keys[i]);
    if (a && a->kind == ATTRIBUTE_LIST && a->list.count == 1) a = a->list.items;
    if (a && a->kind == ATTRIBUTE_WORD && a->word[0]) return a->word;
  }
  return NULL;
}

static bool is_worth_reading(const char *key) {
  for (int i = 0; i < COUNT_OF(port_keys); i++)
    if (!strcmp(key, port_keys[i])) return true;
  return !strchr(key, '.') || !strcmp(key, "tf.entry_function");
}

static void read_entries(Reader *r, Scanner *s, const char *closer, AttributeList *list) {
  for (int i = 0; more(s, i, closer); i++) {
    const char *key = scan_name(s);
    Attribute entry = integer_attribute(key, true);
    if (consume(s, "=")) {
      entry.kind = ATTRIBUTE_OTHER;
      if (is_worth_reading(key))
        entry = read_attribute(r, s);
      else
        skip_item(s);
    }
    entry.name = key;
    PUSH(r->arena, *list, entry);
  }
}

bool consume_dictionary(Reader *r, Scanner *s, AttributeList *list) {
  bool is_properties = consume(s, "<");
  if (!is_properties && peek(s) != '{') return false;
  expect(s, "{");
  read_entries(r, s, "}", list);
  if (is_properties) expect(s, ">");
  return true;
}

void skip_location(Scanner *s) {
  if (consume_word(s, "loc")) skip_group(s);
}

static Attribute read_scalar(Scanner *s, tj_type type) {
  int64_t element = 0;
  read_element(s, type, &element);
  return element_attribute(NULL, type, &element);
}

// The type comes after the number, and says how to read it.
static Attribute read_number(Reader *r, Scanner *s) {
  Scanner start = *s;
  tj_type type = scan_literal(s).is_real ? TJ_F64 : TJ_I64;
  if (consume(s, ":")) type = read_type(r, s).element;
  return read_scalar(&start, type);
}

static Attribute read_list(Reader *r, Scanner *s) {
  Attribute a = {.kind = ATTRIBUTE_LIST};
  while (more(s, a.list.count, "]")) PUSH(r->arena, a.list, read_attribute(r, s));
  return a;
}

static Attribute read_array(Reader *r, Scanner *s) {
  Attribute a = {.kind = ATTRIBUTE_LIST};
  expect(s, "<");
  tj_type type = read_type(r, s).element;
  consume(s, ":");
  while (more(s, a.list.count, ">")) PUSH(r->arena, a.list, read_scalar(s, type));
  return a;
}

// Only the results of a function type are kept, as a list; a region states the arguments again.
static Attribute read_function_type(Reader *r, Scanner *s) {
  Attribute a = {.kind = ATTRIBUTE_LIST};
  skip_group(s);
  expect(s, "->");
  TypeList results = read_type_list(r, s);
  for (int i = 0; i < results.count; i++)
    PUSH(r->arena, a.list, type_attribute(NULL, results.items[i]));
  return a;
}

// What follows #tosa.mnemonic< or #tosa<mnemonic: an enumerator or a record.
static Attribute read_tosa_attribute(Reader *r, Scanner *s) {
  Scanner ahead = *s;
  Attribute a = word_attribute(NULL, scan_name(&ahead));
  if (consume(&ahead, ">")) {
    *s = ahead;
    return a;
  }
  a = (Attribute){.kind = ATTRIBUTE_LIST};
  read_entries(r, s, ">", &a.list);
  return a;
}

static Attribute read_dialect_attribute(Reader *r, Scanner *s) {
  Scanner start = *s;
  s->at++;
  const char *name = span_copy(r->arena, scan_suffix(s));
  if (peek(s) == '<' && (!strcmp(name, "tosa") || !strncmp(name, "tosa.", 5))) {
    s->at++;
    if (!name[4]) scan_word(s);
    return read_tosa_attribute(r, s);
  }
  if (peek(s) == '<' || strchr(name, '.')) {
    if (peek(s) == '<') skip_group(s);
    return (Attribute){.kind = ATTRIBUTE_OTHER};
  }
  Entry *alias = find_entry(r, ENTRY_ATTRIBUTE_ALIAS, name);
  if (!alias) scan_fail(&start, "#%s is not defined", name);
  if (!alias->read) {
    Scanner value = alias->start;
    Attribute a = read_attribute(r, &value);
    alias->read = arena_copy(r->arena, &a, 1, sizeof a);
  }
  return *(Attribute *)alias->read;
}

static Attribute read_keyword(Reader *r, Scanner *s) {
  Scanner start = *s;
  Bytes word = scan_word(s);
  if (!word.length) expected(s, "an attribute");
  if (span_is(word, "true") || span_is(word, "false")) return read_scalar(&start, TJ_BOOL);
  if (span_is(word, "array")) return read_array(r, s);
  if (span_is(word, "dense")) return read_dense(r, s);
  if (span_is(word, "dense_resource")) return read_dense_resource(r, s);
  if (span_is(word, "opaque")) return read_opaque(r, s);
  if (span_is(word, "sparse")) scan_fail(&start, "sparse constants are not supported");
  if (span_is(word, "tensor") || element_type_named(word) != NO_TYPE) {
    *s = start;
    return type_attribute(NULL, read_type(r, s));
  }
  if (peek(s) != '<' && peek(s) != '(') return word_attribute(NULL, span_copy(r->arena, word));
  skip_group(s);
  return (Attribute){.kind = ATTRIBUTE_OTHER};
}

static Attribute read_value(Reader *r, Scanner *s) {
  Attribute a = {.kind = ATTRIBUTE_LIST};
  char c = peek(s);
  if (c == '-' || is_digit(c)) return read_number(r, s);
  if (c == '"' || consume(s, "@")) return word_attribute(NULL, scan_name(s));
  if (c == '#') return read_dialect_attribute(r, s);
  if (c == '!') return type_attribute(NULL, read_type(r, s));
  if (c == '(') return read_function_type(r, s);
  if (consume(s, "[")) return read_list(r, s);
  return consume_dictionary(r, s, &a.list) ? a : read_keyword(r, s);
}

Attribute read_attribute(Reader *r, Scanner *s) {
  descend(s, &r->value_depth);
  Attribute a = read_value(r, s);
  r->value_depth--;
  return a;
}
