// MLIR bytecode holds each operator's attributes in a layout private to the release that wrote it,
// so only MLIR can read it. Each mlir-opt on the PATH gets a turn, newest first. It is started with
// no shell and never sees the model's path: its three standard streams are files in memory.
#include "system.h"

#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// Bytecode came with release 16. A release that is not installed costs one failed exec.
enum { OLDEST_RELEASE = 16, NEWEST_RELEASE = 40, STREAM_COUNT = 3 };

typedef struct Conversion {
  Arena *arena;
  Bytes bytecode, text;
  const char *name;
  int streams[STREAM_COUNT];
} Conversion;

typedef enum Outcome { NOT_INSTALLED, REFUSED, CONVERTED } Outcome;

bool is_bytecode(Bytes start) {
  return start.length >= BYTECODE_MAGIC_BYTES &&
         !memcmp(start.data, "ML\xEFR", BYTECODE_MAGIC_BYTES);
}

static Outcome run_mlir_opt(const Conversion *c, char *program) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < STREAM_COUNT; i++) {
    lseek(c->streams[i], 0, SEEK_SET);
    posix_spawn_file_actions_adddup2(&actions, c->streams[i], i);
  }
  char *arguments[] = {program, "--mlir-print-op-generic", "--allow-unregistered-dialect", NULL};
  pid_t child;
  int failure = posix_spawnp(&child, program, &actions, NULL, arguments, environ), status;
  posix_spawn_file_actions_destroy(&actions);
  if (failure) return NOT_INSTALLED;
  return waitpid(child, &status, 0) == child && status == 0 ? CONVERTED : REFUSED;
}

// Empties the stream, for the next program.
static Bytes take_stream(const Conversion *c, int stream) {
  const char *path = arena_format(c->arena, "/proc/self/fd/%d", c->streams[stream]);
  Bytes bytes = read_file(c->arena, path);
  if (ftruncate(c->streams[stream], 0) != 0) fail_with_errno(c->arena, c->name, "convert");
  return bytes;
}

static void try_each_release(void *context) {
  Conversion *c = context;
  Text refusers = {.arena = c->arena};
  const char *complaint = NULL;
  if (!write_parts(c->streams[STDIN_FILENO], &c->bytecode, 1))
    fail_with_errno(c->arena, c->name, "convert");
  for (int release = NEWEST_RELEASE; release >= OLDEST_RELEASE - 1; release--) {
    // The plain name does not tell its release, so it comes last.
    char *program =
        release < OLDEST_RELEASE ? "mlir-opt" : arena_format(c->arena, "mlir-opt-%d", release);
    Outcome outcome = run_mlir_opt(c, program);
    if (outcome == NOT_INSTALLED) continue;
    c->text = take_stream(c, STDOUT_FILENO);
    if (outcome == CONVERTED) return;
    const char *said = take_stream(c, STDERR_FILENO).data;
    if (!complaint) complaint = arena_string(c->arena, said, strcspn(said, "\n"));
    text_add(&refusers, "%s%s", refusers.length ? ", " : "", program);
  }
  Location where = {.file = c->name};
  if (!complaint)
    fail(c->arena, TJ_BAD_MODEL, where,
         "reading MLIR bytecode needs mlir-opt, and none is on the PATH (Debian: mlir-22-tools)");
  fail(c->arena, TJ_BAD_MODEL, where,
       "no installed mlir-opt (%s) accepts this bytecode; install that of the release that wrote "
       "it (Debian, before TOSA 1.0: mlir-19-tools). The first said: %s",
       refusers.chars, complaint);
}

Source without_bytecode(Arena *arena, Source source) {
  if (!is_bytecode(source.text)) return source;
  Conversion c = {.arena = arena, .bytecode = source.text, .name = source.name};
  for (int i = 0; i < STREAM_COUNT; i++) c.streams[i] = memfd_create("mlir-opt", MFD_CLOEXEC);
  tj_status status = arena_try(arena, arena->error, try_each_release, &c);
  for (int i = 0; i < STREAM_COUNT; i++) close(c.streams[i]);
  fail_unless_ok(arena, status);
  return (Source){arena_format(arena, "%s (as text)", source.name), c.text};
}
