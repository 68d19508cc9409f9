// A cursor over MLIR text. There is no token stream: the reader asks for what the grammar expects
// next, and a copy of the cursor is a bookmark. The text is not NUL-terminated. Every function
// here skips white space and comments first.
#ifndef TJ_FRONTEND_SCAN_H
#define TJ_FRONTEND_SCAN_H

#include "frontend/source.h"

typedef struct Scanner {
  Arena *arena;
  const char *file, *at, *end, *line_start;
  int line;
  int chunk; // counts the `// -----` lines passed
  const Source *source;
  size_t left_out; // characters of this line that are in the source's gaps
} Scanner;

// A number as written, before a type gives it meaning.
typedef struct Literal {
  bool negative, is_real, is_hex;
  uint64_t magnitude; // unless it is real
  double real;
} Literal;

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool starts_word(char c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_'; }
// -1 if `c` is no hexadecimal digit.
static inline int hex_digit(char c) {
  if (is_digit(c)) return c - '0';
  int lower = c | 32;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

// The next character, or 0 at the end.
char peek(Scanner *s);
bool at_end(Scanner *s);
Location here(Scanner *s);
#define scan_fail(s, ...) fail((s)->arena, TJ_BAD_MODEL, here(s), __VA_ARGS__)
// Fails, saying what was expected and what is there.
_Noreturn void expected(Scanner *s, const char *what);

bool consume(Scanner *s, const char *punctuation);
void expect(Scanner *s, const char *punctuation);
bool consume_word(Scanner *s, const char *word);
// Steps through a list that ends in `closer`, after its opener: for (int i = 0; more(s, i, ")");...
bool more(Scanner *s, int index, const char *closer);

// A run of letters, digits and _$. that may be empty.
Bytes scan_word(Scanner *s);
// What follows %, ^, # or !, where a hyphen may occur too.
Bytes scan_suffix(Scanner *s);
// What lies between the quotes, with its escapes as written.
Bytes scan_string(Scanner *s);
// A word or a string, copied to the arena.
const char *scan_name(Scanner *s);
Literal scan_literal(Scanner *s);
// Decimal digits alone, so that the x of 0x4xf32 ends them.
int64_t scan_count(Scanner *s);

// Skips from any opening bracket through the one that closes it.
void skip_group(Scanner *s);
// Skips up to a comma or a closing bracket that is outside all groups.
void skip_item(Scanner *s);

bool span_is(Bytes span, const char *word);
static inline const char *span_copy(Arena *arena, Bytes span) {
  return arena_string(arena, span.data, span.length);
}

#endif
