// The loop: read an entry, run it, and explain it if it fails. repl.h gives the design.
#include "repl.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

// ---- Running, and Ctrl-C

atomic_bool interrupted;
static _Atomic(tj_session *) running;

static void interrupt(int signal) {
  (void)signal;
  interrupted = true;
  tj_session_stop(running);
}

tj_tensor *tensors_of(Repl *repl, Values values) {
  tj_tensor *tensors = NEW_ARRAY(repl->arena, tj_tensor, values.count + 1);
  for (int i = 0; i < values.count; i++) tensors[i] = values.items[i]->tensor;
  return tensors;
}

void run_session(Repl *repl, tj_session *session, const Request *request) {
  tj_error *error = repl->arena->error;
  running = session;
  tj_status status = interrupted ? TJ_CANCELLED
                                 : tj_session_run(session, request->inputs, request->input_count,
                                                  request->outputs, request->output_count, error);
  running = NULL;
  tj_session_resume(session);
  if (status == TJ_CANCELLED) fail(repl->arena, status, NOWHERE, "interrupted");
  check(repl, status);
}

// ---- Messages

Location place_of(const Repl *repl, const char *at) {
  Location where = {INPUT_NAME, repl->line, 1};
  for (const char *c = repl->entry; c < at; c++) {
    where.line += *c == '\n';
    where.column = *c == '\n' ? 1 : where.column + 1;
  }
  return where;
}

// NULL if the place is not in the entry.
static const char *text_at(const Repl *repl, Location where) {
  if (strcmp(where.file, INPUT_NAME) != 0 || where.line < repl->line) return NULL;
  const char *at = repl->entry;
  for (int line = repl->line; at && line < where.line; line++)
    if ((at = strchr(at, '\n'))) at++;
  return at && where.column ? at + strnlen(at, (size_t)where.column - 1) : NULL;
}

static Bytes source_named(const Repl *repl, const char *name) {
  if (strcmp(name, INPUT_NAME) != 0) return kept_source(repl->tool, name);
  return (Bytes){repl->transcript.chars, repl->transcript.length};
}

typedef struct Turn {
  Repl *repl;
  tj_error error;
} Turn;

static void explain(void *context) {
  Turn *turn = context;
  Repl *repl = turn->repl;
  const tj_error *error = &turn->error;
  Location where = {error->file, error->line, error->column};
  print_diagnostic(ERROR, where, error->message, source_named(repl, error->file));
  if (!repl->entry || error->status == TJ_CANCELLED) return;
  const char *at = text_at(repl, where), *advice = at ? suggest(repl, at) : NULL;
  if (advice) print_diagnostic(NOTE, where, advice, (Bytes){0});
  if (!at)
    print_diagnostic(NOTE, place_of(repl, skip_blanks(repl->entry)), "while running this",
                     source_named(repl, INPUT_NAME));
}

// ---- The loop

static bool starts_with_any(const char *at, const char *const *prefixes, int count) {
  for (int i = 0; i < count; i++)
    if (!strncmp(at, prefixes[i], strlen(prefixes[i]))) return true;
  return false;
}

static void run_entry(Repl *repl) {
  static const char *const definitions[] = {"func", "\"func.func", "module", "\"builtin."};
  static const char *const declarations[] = {"#", "!", "{-#", "tosa.variable ",
                                             "\"tosa.variable\""};
  const char *at = skip_blanks(repl->entry);
  if (!*at) return;
  if (*at == ':')
    run_command(repl);
  else if (starts_with_any(at, definitions, COUNT_OF(definitions)) && !is_call_or_return(at))
    define_functions(repl);
  else if (starts_with_any(at, declarations, COUNT_OF(declarations)))
    text_add(&repl->declarations, "%s\n", at);
  else
    run_statement(repl);
}

static void read_and_run(void *context) {
  Repl *repl = context;
  read_entry(repl);
  interrupted = false;
  if (repl->entry) run_entry(repl);
}

// A failure in either arena ends the entry, and no more.
static void attempt(void *context) {
  Repl *repl = context;
  fail_unless_ok(repl->keep, arena_try(repl->arena, repl->keep->error, read_and_run, repl));
}

static void take_turn(Repl *repl) {
  Arena arena = {.allocator = repl->keep->allocator};
  Turn turn = {.repl = repl};
  repl->arena = &arena;
  tj_status status = arena_try(repl->keep, &turn.error, attempt, repl);
  progress_stop();
  if (status == TJ_CANCELLED) putchar('\n'); // after the terminal's ^C
  fflush(stdout);
  if (status != TJ_OK) arena_try(&arena, NULL, explain, &turn);
  repl->failures += status != TJ_OK;
  tj_session_destroy(repl->session);
  tj_graph_destroy(repl->graph);
  repl->session = NULL;
  repl->graph = NULL;
  repl->arena = NULL;
  arena_free(&arena);
}

void command_repl(Tool *tool) {
  Arena *keep = tool->arena;
  Repl repl = {tool, keep, .transcript.arena = keep, .declarations.arena = keep};
  tool->options.graph.shorthand = true;
  fail_unless_ok(keep, tj_engine_create(&tool->options.engine, &tool->engine, keep->error));
  if (isatty(STDIN_FILENO)) {
    repl.editor = editor_open(&repl);
    // Without SA_RESTART, so that it ends the wait for a key too.
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
    printf("tosa-jit %s. Type :help for help, and Ctrl-D to leave.\n", tj_version());
  }
  while (!repl.done) take_turn(&repl);
  close_functions(&repl);
  if (repl.editor)
    editor_close(repl.editor);
  else if (repl.failures)
    fail(keep, TJ_BAD_INPUT, NOWHERE, "the script had %d error%s", repl.failures,
         repl.failures == 1 ? "" : "s");
}
