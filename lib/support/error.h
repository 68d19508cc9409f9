// Filling in a tj_error.
#ifndef TJ_SUPPORT_ERROR_H
#define TJ_SUPPORT_ERROR_H

#include <stdarg.h>

#include "tosa_jit.h"

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

typedef struct Location {
  const char *file; // may be NULL
  int line, column;
} Location;

#define NOWHERE ((Location){0})

// Controls, surrogates, line separators, and what changes the direction of the text after it.
bool is_unsafe(unsigned code);
// Names from a model reach terminals. This puts '?' for each byte that one might act on.
void defuse(char *text);

// Returns `status`. The message is defused. `error` may be NULL.
tj_status report(tj_error *error, tj_status status, Location where, const char *format, ...)
    PRINTF_LIKE(4);
tj_status report_list(tj_error *error, tj_status status, Location where, const char *format,
                      va_list arguments);
tj_status report_no_memory(tj_error *error);

#endif
