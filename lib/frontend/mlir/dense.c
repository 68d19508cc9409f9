// Reads the elements of constants: lists, splats, hex strings and resources. The type follows the
// elements in the text, so they are skipped first and decoded once it is known. Nothing is
// allocated that the text is too short to fill.
#include <inttypes.h>
#include <string.h>

#include "frontend/mlir/mlir.h"

// ---- Numbers

static void store_integer(Scanner *start, Literal literal, tj_type type, void *element) {
  int bits = type_info[type].bits, spare = 64 - bits;
  if (literal.is_real) scan_fail(start, "expected an integer for %s", tj_type_name(type));
  // MLIR's integers are signless, so 255 and -1 are the same i8.
  uint64_t largest = literal.negative ? UINT64_C(1) << (bits - 1) : UINT64_MAX >> spare;
  if (literal.magnitude > largest)
    scan_fail(start, "this number does not fit in %s", tj_type_name(type));
  uint64_t value = literal.negative ? -literal.magnitude : literal.magnitude;
  write_integer(type, element, type == TJ_BOOL ? !!value : (int64_t)(value << spare) >> spare);
}

void read_element(Scanner *s, tj_type type, void *element) {
  bool is_true = type == TJ_BOOL && consume_word(s, "true");
  if (is_true || (type == TJ_BOOL && consume_word(s, "false"))) {
    write_integer(type, element, is_true);
    return;
  }
  Scanner start = *s;
  Literal literal = scan_literal(s);
  // A float in hex is its bits. One in decimal is rounded to f64 first, as MLIR rounds it.
  if (is_float(type) && !literal.is_hex)
    write_float(type, element, literal.real);
  else
    store_integer(&start, literal, type, element);
}

// Returns the place after the last element.
static char *read_nested(Scanner *s, TensorType type, int axis, char *element) {
  if (axis == type.rank) {
    read_element(s, type.element, element);
    return element + type_info[type.element].size;
  }
  Scanner start = *s;
  expect(s, "[");
  int64_t count = 0;
  for (; more(s, count > 0, "]"); count++) {
    if (count == type.shape[axis])
      scan_fail(s, "this list holds more than the %" PRId64 " that %s needs", count,
                type_text(s->arena, type));
    element = read_nested(s, type, axis + 1, element);
  }
  if (count != type.shape[axis])
    scan_fail(&start, "this list holds %" PRId64 ", but %s needs %" PRId64, count,
              type_text(s->arena, type), type.shape[axis]);
  return element;
}

// ---- Hex

typedef uint8_t Chars __attribute__((vector_size(16)));
typedef uint16_t Pairs __attribute__((vector_size(16)));
typedef uint8_t Octets __attribute__((vector_size(8)));

// Sets a lane of `invalid` for each character that is no hex digit.
static inline Octets decode_pairs(Chars chars, Chars *invalid) {
  Chars is_number = (Chars)(chars - '0' < 10), is_letter = (Chars)((chars | 32) - 'a' < 6);
  *invalid |= ~(is_number | is_letter);
  Pairs nibbles = (Pairs)((chars & 15) + (is_letter & 9));
  return __builtin_convertvector(nibbles << 4 | nibbles >> 8, Octets);
}

static bool decode_hex(const char *digits, size_t length, char *bytes) {
  Chars chars, invalid = {0};
  size_t done = 0;
  for (; done + sizeof(Octets) <= length; done += sizeof(Octets)) {
    memcpy(&chars, digits + 2 * done, sizeof chars);
    Octets decoded = decode_pairs(chars, &invalid);
    memcpy(bytes + done, &decoded, sizeof decoded);
  }
  chars = (Chars){0} + '0';
  memcpy(&chars, digits + 2 * done, 2 * (length - done));
  Octets decoded = decode_pairs(chars, &invalid);
  memcpy(bytes + done, &decoded, length - done);
  for (size_t i = 0; i < sizeof invalid; i++)
    if (invalid[i]) return false;
  return true;
}

// How many bits an element has if `length` bytes hold `count` of them, or 0 if no layout fits.
// Releases of MLIR differ in whether they pack i1, i4 and i48.
static int stored_bits(tj_type type, int64_t count, int64_t length) {
  int padded = 8 * type_info[type].size, packed = type_info[type].bits;
  if (count > 8 * length) return 0;
  if (count * padded == 8 * length) return padded;
  return ceil_div(count * packed, 8) == length ? packed : 0;
}

// Digits that were left in the file pass through a small buffer.
static bool decode_gap(const Scanner *s, size_t offset, size_t length, char *bytes) {
  char *digits = arena_block(s->arena, SOURCE_CHUNK);
  bool valid = true;
  for (size_t done = 0, count; valid && done < length; done += count) {
    count = MIN(length - done, SOURCE_CHUNK / 2);
    source_read(s->arena, s->source, offset + 2 * done, 2 * count, digits);
    valid = decode_hex(digits, count, bytes + done);
  }
  arena_release(s->arena, digits);
  return valid;
}

// `header` bytes come before the elements.
static Constant *read_hex(Scanner s, TensorType type, size_t header) {
  Scanner start = s;
  Bytes text = scan_string(&s);
  const Gap *gap = source_gap(s.source, text.data + text.length);
  if (gap) text.length += gap->length;
  if (text.length < 2 + 2 * header || text.length % 2 || memcmp(text.data, "0x", 2) != 0)
    scan_fail(&start, "expected \"0x\" and an even number of hex digits");
  int64_t length = (int64_t)(text.length / 2 - 1 - header);
  int64_t count = type_element_count(type);
  if (!stored_bits(type.element, count, length)) count = 1; // perhaps a splat
  int bits = stored_bits(type.element, count, length);
  if (!bits)
    scan_fail(&start, "these %" PRId64 " bytes do not make a %s", length, type_text(s.arena, type));
  char *bytes = arena_block(s.arena, (size_t)length);
  if (gap ? !decode_gap(&s, gap->offset + 2 * header, (size_t)length, bytes)
          : !decode_hex(text.data + 2 + 2 * header, (size_t)length, bytes))
    scan_fail(&start, "this string holds something other than hex digits");
  return constant_unpack(s.arena, type.element, count, bytes, bits);
}

// ---- Attributes

// Skips <...> and reads the type after it. Leaves `inside` at what the brackets hold.
static Attribute read_outline(Reader *r, Scanner *s, Scanner *inside) {
  *inside = *s;
  expect(inside, "<");
  skip_group(s);
  expect(s, ":");
  Scanner start = *s;
  TensorType type = read_type(r, s);
  if (type_element_count(type) == TJ_DYNAMIC || type.element == TJ_SHAPE)
    scan_fail(&start, "a constant must be a tensor with a static shape");
  return (Attribute){.kind = ATTRIBUTE_TENSOR, .type = type, .constant = NEW(r->arena, Constant)};
}

Attribute read_dense(Reader *r, Scanner *s) {
  Scanner inside;
  Attribute a = read_outline(r, s, &inside);
  if (peek(&inside) == '"') {
    a.constant = read_hex(inside, a.type, 0);
    return a;
  }
  int64_t count = type_element_count(a.type);
  bool is_list = peek(&inside) == '[';
  if (is_list && count > s->at - inside.at)
    scan_fail(&inside, "this list is too short for %s", type_text(r->arena, a.type));
  a.constant->splat = !is_list || count == 1;
  a.constant->data =
      arena_block(r->arena, (size_t)(is_list ? count : 1) * tj_type_size(a.type.element));
  if (is_list)
    read_nested(&inside, a.type, 0, a.constant->data);
  else if (count || peek(&inside) != '>')
    read_element(&inside, a.type.element, a.constant->data);
  expect(&inside, ">");
  return a;
}

// One that the file does not hold has been elided.
Attribute read_dense_resource(Reader *r, Scanner *s) {
  enum { ALIGNMENT_BYTES = 4 };
  Scanner inside;
  Attribute a = read_outline(r, s, &inside);
  Entry *resource = find_entry(r, ENTRY_RESOURCE, scan_name(&inside));
  if (!resource) return a;
  const Attribute *earlier = resource->read;
  if (earlier && (earlier->type.element != a.type.element ||
                  type_element_count(earlier->type) != type_element_count(a.type)))
    scan_fail(&inside, "%s was read before as %s", resource->name,
              type_text(r->arena, earlier->type));
  a.constant = earlier ? earlier->constant : read_hex(resource->start, a.type, ALIGNMENT_BYTES);
  resource->read = arena_copy(r->arena, &a, 1, sizeof a);
  return a;
}

// How MLIR elided constants before it had resources.
Attribute read_opaque(Reader *r, Scanner *s) { return read_outline(r, s, &(Scanner){0}); }
