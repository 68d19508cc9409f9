// Reads types. A quantised type is its storage type: TOSA states scales and zero points itself.
#include <string.h>

#include "frontend/mlir/mlir.h"

tj_type element_type_named(Bytes word) {
  static const struct {
    const char *name;
    tj_type type;
  } others[] = {{"index", TJ_I64}, {"u8", TJ_U8}, {"u16", TJ_U16}, {"u32", TJ_U32}};
  for (int i = 0; i < COUNT_OF(others); i++)
    if (span_is(word, others[i].name)) return others[i].type;
  if (word.length > 2 && !memcmp(word.data, "si", 2))
    word = (Bytes){word.data + 1, word.length - 1};
  tj_type type = 0;
  while (type < NO_TYPE && !span_is(word, type_info[type].name)) type++;
  return type;
}

static _Noreturn void unsupported(Scanner *start, Bytes name) {
  static const char *const block_scaled[] = {"f4E2M1FN",  "f6E2M3FN",     "f6E3M2FN",
                                             "f8E8M0FNU", "!tosa.mxint8", "!tosa.block_scaled"};
  if (!name.length) expected(start, "a type");
  bool is_block_scaled = false;
  for (int i = 0; i < COUNT_OF(block_scaled); i++)
    is_block_scaled |= span_is(name, block_scaled[i]);
  scan_fail(start, "the %stype %.*s is not supported", is_block_scaled ? "block-scaled " : "",
            (int)MIN(name.length, 80), name.data);
}

static TensorType read_scalar_type(Scanner *s) {
  Scanner start = *s;
  Bytes word = scan_word(s);
  tj_type element = element_type_named(word);
  if (element == NO_TYPE) unsupported(&start, word);
  return (TensorType){.element = element};
}

static TensorType read_quantised_type(Scanner *s) {
  Scanner inside = *s;
  expect(&inside, "<");
  skip_group(s);
  return read_scalar_type(&inside);
}

static TensorType read_shape_type(Scanner *s) {
  expect(s, "<");
  Scanner start = *s;
  int64_t length = scan_count(s);
  if (length > MAX_SHAPE_LENGTH) scan_fail(&start, "a shape holds at most %d", MAX_SHAPE_LENGTH);
  expect(s, ">");
  return vector_type(s->arena, TJ_SHAPE, length);
}

static TensorType read_dialect_type(Reader *r, Scanner *s) {
  Scanner start = *s;
  s->at++;
  Bytes name = scan_suffix(s);
  if (span_is(name, "tosa.shape")) return read_shape_type(s);
  if (span_is(name, "quant.uniform")) return read_quantised_type(s);
  Entry *alias = find_entry(r, ENTRY_TYPE_ALIAS, span_copy(r->arena, name));
  if (!alias) unsupported(&start, (Bytes){start.at, name.length + 1});
  if (!alias->read) {
    Scanner value = alias->start;
    consume_word(&value, "type");
    TensorType type = read_type(r, &value);
    alias->read = arena_copy(r->arena, &type, 1, sizeof type);
  }
  return *(TensorType *)alias->read;
}

static TensorType read_tensor_type(Reader *r, Scanner *s) {
  int64_t shape[TJ_MAX_RANK];
  int rank = 0;
  expect(s, "<");
  bool is_ranked = !consume(s, "*");
  if (!is_ranked) expect(s, "x");
  while (is_ranked && (peek(s) == '?' || is_digit(peek(s)))) {
    if (rank == TJ_MAX_RANK) scan_fail(s, "a rank is past the limit of %d", TJ_MAX_RANK);
    shape[rank++] = consume(s, "?") ? TJ_DYNAMIC : scan_count(s);
    expect(s, "x");
  }
  Scanner start = *s;
  TensorType element = read_type(r, s);
  if (element.rank) expected(&start, "an element type");
  if (consume(s, ",")) skip_item(s); // an encoding
  expect(s, ">");
  if (!is_ranked) return unranked(element.element);
  return (TensorType){element.element, rank,
                      arena_copy(r->arena, shape, (size_t)rank, sizeof *shape)};
}

TensorType read_type(Reader *r, Scanner *s) {
  descend(s, &r->value_depth);
  TensorType type = peek(s) == '!'              ? read_dialect_type(r, s)
                    : consume_word(s, "tensor") ? read_tensor_type(r, s)
                                                : read_scalar_type(s);
  r->value_depth--;
  return type;
}

TypeList read_type_list(Reader *r, Scanner *s) {
  TypeList types = {0};
  if (!consume(s, "("))
    PUSH(r->arena, types, read_type(r, s));
  else
    while (more(s, types.count, ")")) PUSH(r->arena, types, read_type(r, s));
  return types;
}
