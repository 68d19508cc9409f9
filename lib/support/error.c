#include "support/error.h"

#include <stdio.h>

bool is_unsafe(unsigned code) {
  return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || (code >= 0xD800 && code <= 0xDFFF);
}

// The length of the UTF-8 character at `c`, or 0 if it is malformed or unsafe.
static int safe_length(const unsigned char *c) {
  static const unsigned least_code[] = {0, 0, 0x80, 0x800, 0x10000};
  if (*c < 0x80) return !is_unsafe(*c);
  if (*c < 0xC0 || *c > 0xF4) return 0;
  int length = *c < 0xE0 ? 2 : *c < 0xF0 ? 3 : 4;
  unsigned code = *c & (0x7FU >> length);
  for (int i = 1; i < length; i++) {
    if ((c[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (c[i] & 0x3FU);
  }
  return code < least_code[length] || code > 0x10FFFF || is_unsafe(code) ? 0 : length;
}

void defuse(char *text) {
  while (*text) {
    int length = safe_length((unsigned char *)text);
    if (!length) *text = '?';
    text += length ? length : 1;
  }
}

tj_status report_list(tj_error *error, tj_status status, Location where, const char *format,
                      va_list arguments) {
  if (!error) return status;
  error->status = status;
  error->line = where.line;
  error->column = where.column;
  snprintf(error->file, sizeof error->file, "%s", where.file ? where.file : "");
  vsnprintf(error->message, sizeof error->message, format, arguments);
  defuse(error->message);
  return status;
}

tj_status report(tj_error *error, tj_status status, Location where, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_list(error, status, where, format, arguments);
  va_end(arguments);
  return status;
}

tj_status report_no_memory(tj_error *error) {
  return report(error, TJ_NO_MEMORY, NOWHERE, "out of memory");
}
