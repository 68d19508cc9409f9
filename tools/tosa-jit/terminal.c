// Diagnostics in the manner of a C compiler. File names and source lines were written by others, so
// they pass through put_safely; and real lines reach megabytes, so only a window of one is shown.
#include "system.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { BYTES_BEFORE_CARET = 60, WINDOW_BYTES = 100 };

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"

bool is_terminal(FILE *stream) {
  const char *kind = getenv("TERM");
  return isatty(fileno(stream)) && !(kind && !strcmp(kind, "dumb"));
}

static const char *style(const char *sequence) {
  const char *refusal = getenv("NO_COLOR");
  return is_terminal(stderr) && !(refusal && *refusal) ? sequence : "";
}

int put_safely(FILE *stream, const char *text, size_t length) {
  int columns = 0;
  for (const char *end = text + length; text < end;) {
    wchar_t c;
    size_t size = mbrtowc(&c, text, (size_t)(end - text), &(mbstate_t){0});
    bool valid = size > 0 && size <= (size_t)(end - text);
    int width = valid && !is_unsafe((unsigned)c) ? wcwidth(c) : -1;
    if (width >= 0)
      fwrite(text, 1, size, stream);
    else
      fputc(*text == '\t' ? ' ' : '?', stream);
    columns += width >= 0 ? width : 1;
    text += valid ? size : 1;
  }
  return columns;
}

// Without its line end; empty if there is no such line.
static Bytes find_line(Bytes source, int line) {
  const char *start = source.data, *end = source.data + source.length;
  for (; line > 1; line--) {
    start = memchr(start, '\n', (size_t)(end - start));
    if (!start) return (Bytes){0};
    start++;
  }
  const char *stop = memchr(start, '\n', (size_t)(end - start));
  if (!stop) stop = end;
  if (stop > start && stop[-1] == '\r') stop--;
  return (Bytes){start, (size_t)(stop - start)};
}

// The nearest offset at or before `offset` that does not split a UTF-8 character.
static size_t character_start(Bytes line, size_t offset) {
  if (offset >= line.length) return line.length;
  for (int i = 0; i < 3 && offset > 0 && (line.data[offset] & 0xC0) == 0x80; i++) offset--;
  return offset;
}

static void print_excerpt(Bytes line, int column) {
  size_t caret = character_start(line, (size_t)MAX(column - 1, 0));
  bool clip_start = line.length > WINDOW_BYTES && caret > BYTES_BEFORE_CARET;
  size_t start = clip_start ? character_start(line, caret - BYTES_BEFORE_CARET) : 0;
  size_t end = character_start(line, start + WINDOW_BYTES);
  int indent = fprintf(stderr, "%s", start ? "..." : "");
  indent += put_safely(stderr, line.data + start, caret - start);
  put_safely(stderr, line.data + caret, end - caret);
  fprintf(stderr, "%s\n%*s%s^%s\n", end < line.length ? "..." : "", indent, "", style(GREEN),
          style(PLAIN));
}

// A binary model has places, its operators' numbers, but no lines to show.
static bool is_text(Bytes source) {
  return source.length && !memchr(source.data, 0, MIN(source.length, 8));
}

void print_diagnostic(Severity severity, Location where, const char *message, Bytes source) {
  const char *file = where.file && *where.file ? where.file : "tosa-jit";
  fputs(style(BOLD), stderr);
  put_safely(stderr, file, strlen(file));
  if (where.line) fprintf(stderr, ":%d", where.line);
  if (where.line && where.column) fprintf(stderr, ":%d", where.column);
  fprintf(stderr, ": %s%s: %s", style(severity == ERROR ? RED : CYAN),
          severity == ERROR ? "error" : "note", style(PLAIN));
  put_safely(stderr, message, strlen(message));
  fputc('\n', stderr);
  if (!where.line || !is_text(source)) return;
  Bytes line = find_line(without_byte_order_mark(source), where.line); // columns do not count it
  if (line.length) print_excerpt(line, where.column);
}
