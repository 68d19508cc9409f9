// Words, strings, numbers and brackets. Nothing here depends on the locale.
#include "frontend/mlir/scan.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t remaining(const Scanner *s) { return (size_t)(s->end - s->at); }

static bool looking_at(const Scanner *s, const char *text) {
  return remaining(s) >= strlen(text) && !memcmp(s->at, text, strlen(text));
}

// The character at the cursor, without skipping anything.
static char current(const Scanner *s) { return s->at < s->end ? *s->at : '\0'; }

static void skip_comment(Scanner *s) {
  if (looking_at(s, "// -----") && !looking_at(s, "// ------")) s->chunk += s->chunk < INT_MAX;
  while (s->at < s->end && *s->at != '\n' && *s->at != '\r') s->at++;
}

char peek(Scanner *s) {
  for (;;) {
    char c = current(s);
    if (c == '\n') {
      s->line += s->line < INT_MAX;
      s->line_start = ++s->at;
      s->left_out = 0;
    } else if (c == ' ' || c == '\t' || c == '\r') {
      s->at++;
    } else if (c == '/' && looking_at(s, "//")) {
      skip_comment(s);
    } else {
      return c;
    }
  }
}

bool at_end(Scanner *s) { return !peek(s) && s->at == s->end; }

Location here(Scanner *s) {
  peek(s);
  return (Location){s->file, s->line,
                    (int)MIN((size_t)(s->at - s->line_start) + s->left_out + 1, INT_MAX)};
}

void expected(Scanner *s, const char *what) {
  if (at_end(s)) scan_fail(s, "expected %s, but the file ends", what);
  Scanner ahead = *s;
  int length = (int)MIN(scan_word(&ahead).length, 40);
  unsigned char c = (unsigned char)*s->at;
  if (c < ' ' || c > '~') scan_fail(s, "expected %s, but found the byte 0x%02X", what, c);
  scan_fail(s, "expected %s, but found '%.*s'", what, MAX(length, 1), s->at);
}

bool consume(Scanner *s, const char *punctuation) {
  if (peek(s) != punctuation[0] || !looking_at(s, punctuation)) return false;
  s->at += strlen(punctuation);
  return true;
}

void expect(Scanner *s, const char *punctuation) {
  if (!consume(s, punctuation)) expected(s, arena_format(s->arena, "'%s'", punctuation));
}

bool more(Scanner *s, int index, const char *closer) {
  if (consume(s, closer)) return false;
  if (index && !consume(s, ",")) expected(s, arena_format(s->arena, "',' or '%s'", closer));
  return true;
}

// ---- Words and strings

static Bytes scan_run(Scanner *s, char extra) {
  const char *start = s->at;
  for (char c; c = current(s), starts_word(c) || is_digit(c) || c == '$' || c == '.' || c == extra;)
    s->at++;
  return (Bytes){start, (size_t)(s->at - start)};
}

Bytes scan_word(Scanner *s) {
  peek(s);
  return scan_run(s, '_');
}

Bytes scan_suffix(Scanner *s) { return scan_run(s, '-'); }

bool span_is(Bytes span, const char *word) {
  return span.length == strlen(word) && !memcmp(span.data, word, span.length);
}

bool consume_word(Scanner *s, const char *word) {
  if (peek(s) != word[0]) return false;
  Scanner ahead = *s;
  if (!span_is(scan_word(&ahead), word)) return false;
  *s = ahead;
  return true;
}

static bool is_escaped(const char *start, const char *c) {
  const char *first = c;
  while (first > start && first[-1] == '\\') first--;
  return (c - first) % 2;
}

// Strings hold the weights, so their ends are found by memchr and not a character at a time.
Bytes scan_string(Scanner *s) {
  if (peek(s) != '"') expected(s, "a string");
  const char *start = s->at + 1, *quote = s->at;
  do quote = memchr(quote + 1, '"', (size_t)(s->end - quote - 1));
  while (quote && is_escaped(start, quote));
  // Hex is spared the search for a line end, which would spoil it anyway when it is decoded.
  bool is_hex = looking_at(s, "\"0x");
  if (!quote || (!is_hex && memchr(start, '\n', (size_t)(quote - start))))
    scan_fail(s, "this string has no closing quote");
  const Gap *gap = is_hex ? source_gap(s->source, quote) : NULL;
  if (gap) s->left_out += gap->length;
  s->at = quote + 1;
  return (Bytes){start, (size_t)(quote - start)};
}

static const char *unescape(Arena *arena, Bytes span) {
  char *text = arena_array(arena, span.length + 1, 1), *out = text;
  for (const char *c = span.data, *end = c + span.length; c < end; c++) {
    if (*c != '\\') {
      *out++ = *c;
    } else if (end - c > 2 && hex_digit(c[1]) >= 0 && hex_digit(c[2]) >= 0) {
      *out++ = (char)(hex_digit(c[1]) * 16 + hex_digit(c[2]));
      c += 2;
    } else {
      c++;
      *out++ = (char)(*c == 'n' ? '\n' : *c == 't' ? '\t' : *c);
    }
  }
  return text;
}

const char *scan_name(Scanner *s) {
  if (peek(s) == '"') return unescape(s->arena, scan_string(s));
  Bytes word = scan_word(s);
  if (!word.length) expected(s, "a name");
  return span_copy(s->arena, word);
}

// ---- Numbers

// False if the digits do not fit in 64 bits.
static bool scan_digits(Scanner *s, int base, uint64_t *value) {
  bool overflows = false;
  *value = 0;
  for (int digit; digit = hex_digit(current(s)), digit >= 0 && digit < base; s->at++) {
    overflows |= __builtin_mul_overflow(*value, (uint64_t)base, value);
    overflows |= __builtin_add_overflow(*value, (uint64_t)digit, value);
  }
  return !overflows;
}

int64_t scan_count(Scanner *s) {
  if (!is_digit(peek(s))) expected(s, "a number");
  Scanner start = *s;
  uint64_t value;
  if (!scan_digits(s, 10, &value) || value > INT64_MAX)
    scan_fail(&start, "this number is too large");
  return (int64_t)value;
}

static int scan_exponent(Scanner *s) {
  enum { PAST_ANY_FLOAT = 100000 };
  if ((current(s) | 32) != 'e') return 0;
  s->at++;
  bool negative = current(s) == '-';
  s->at += negative || current(s) == '+';
  if (!is_digit(current(s))) expected(s, "an exponent");
  uint64_t value;
  if (!scan_digits(s, 10, &value) || value > PAST_ANY_FLOAT) value = PAST_ANY_FLOAT;
  return negative ? -(int)value : (int)value;
}

// strtod reads the point by the locale, so it is given the digits without one.
static double scan_real(Scanner *s) {
  enum { MAX_DIGITS = 1200 };
  char digits[MAX_DIGITS + 16];
  int count = 0, exponent = 0;
  for (bool past_point = false;; s->at++) {
    if (current(s) == '.' && !past_point) {
      past_point = true;
      continue;
    }
    if (!is_digit(current(s))) break;
    if (count == MAX_DIGITS) scan_fail(s, "a number has more than %d digits", MAX_DIGITS);
    digits[count++] = *s->at;
    exponent -= past_point;
  }
  snprintf(digits + count, 16, "e%d", exponent + scan_exponent(s));
  return strtod(digits, NULL);
}

Literal scan_literal(Scanner *s) {
  Literal literal = {.negative = consume(s, "-")};
  if (!is_digit(peek(s))) expected(s, "a number");
  Scanner start = *s;
  literal.is_hex = looking_at(s, "0x") && remaining(s) > 2 && hex_digit(s->at[2]) >= 0;
  if (literal.is_hex) s->at += 2;
  bool fits = scan_digits(s, literal.is_hex ? 16 : 10, &literal.magnitude);
  literal.is_real = !literal.is_hex && (current(s) == '.' || (current(s) | 32) == 'e');
  if (literal.is_real) *s = start;
  if (!literal.is_real && !fits) scan_fail(&start, "this number is too large");
  literal.real = literal.is_real ? scan_real(s) : (double)literal.magnitude;
  if (literal.negative) literal.real = -literal.real;
  return literal;
}

// ---- Skipping

// Brackets are counted and not matched, so no nesting can exhaust the stack.
static void skip_balanced(Scanner *s, bool is_item) {
  peek(s);
  Scanner start = *s;
  size_t depth = 0;
  do {
    char c = peek(s);
    if (s->at == s->end) scan_fail(&start, "the file ends before this is closed");
    bool closes = c == ')' || c == ']' || c == '}' || c == '>';
    if (!depth && (closes || c == ',')) return;
    if (c == '"') {
      scan_string(s);
    } else if (c != '-' || !consume(s, "->")) {
      depth += c == '(' || c == '[' || c == '{' || c == '<';
      depth -= closes;
      s->at++;
    }
  } while (depth || is_item);
}

void skip_group(Scanner *s) { skip_balanced(s, false); }
void skip_item(Scanner *s) { skip_balanced(s, true); }
