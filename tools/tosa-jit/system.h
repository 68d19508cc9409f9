// The tool's dealings with the operating system: files, mlir-opt, the clock and the terminal.
#ifndef TJ_TOOL_SYSTEM_H
#define TJ_TOOL_SYSTEM_H

#include <stdio.h>
#include <time.h>

#include "support/arena.h"

static inline double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Text that a message may point into.
typedef struct Source {
  const char *name;
  Bytes text;
} Source;

// ---- file.c ------------------------------------------------------------------------------------

// Fails with "path: error: cannot <verb>: <what errno says>".
_Noreturn void fail_with_errno(Arena *arena, const char *path, const char *verb);
bool is_regular_file(const char *path);
// Pipes too. A NUL follows the data.
Bytes read_file(Arena *arena, const char *path);
Bytes without_byte_order_mark(Bytes text);
// Returns false, with errno set, unless it wrote everything.
bool write_parts(int descriptor, const Bytes *parts, int count);
// A regular file appears whole or not at all. Devices and pipes are written in place.
void write_file(Arena *arena, const char *path, const Bytes *parts, int count);
// As `mkdir -p` does.
void make_directories(Arena *arena, const char *path);

// ---- bytecode.c --------------------------------------------------------------------------------

enum { BYTECODE_MAGIC_BYTES = 4 };
bool is_bytecode(Bytes start);
// MLIR bytecode becomes text, under a name that says so. Any other source is returned as it is.
Source without_bytecode(Arena *arena, Source source);

// ---- terminal.c --------------------------------------------------------------------------------

// Whether the stream is a terminal that understands escape sequences.
bool is_terminal(FILE *stream);
// Writes untrusted text with '?' for whatever could steer a terminal; returns the columns taken.
int put_safely(FILE *stream, const char *text, size_t length);

typedef enum Severity { ERROR, NOTE } Severity;
// Prints "file:line:column: error: message", then the place's line of `source`, which may be empty,
// and a caret.
void print_diagnostic(Severity severity, Location where, const char *message, Bytes source);

// ---- progress.c --------------------------------------------------------------------------------

// On a terminal, shows `activity` and the time taken once it has lasted a second.
void progress_start(const char *activity);
// Erases that line, if there is one. Call it before printing anything.
void progress_stop(void);
// A tj_writer that does so.
void write_to_stdout(void *unused, const char *text, size_t length);

#endif
