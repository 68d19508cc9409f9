// tosa-jit: reads the options, runs a command, and turns its failure into a message and a status.
#include "tool.h"

#include <locale.h>
#include <signal.h>
#include <string.h>

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2 };

typedef struct Invocation {
  Tool tool;
  int argc;
  char **argv;
} Invocation;

// Both check and emit. Without --input, the view is of any signature.
static void command_print(Tool *tool) {
  const Options *options = &tool->options;
  tj_view view = options->command == CHECK ? TJ_VIEW_SIGNATURE : TJ_VIEW_GRAPH + options->stage;
  load_model(tool);
  Request request = read_inputs(tool);
  progress_start("compiling");
  fail_unless_ok(tool->arena,
                 tj_graph_print(tool->graph, view, request.input_count ? request.inputs : NULL,
                                request.input_count, write_to_stdout, NULL, tool->arena->error));
}

static void execute(void *context) {
  static void (*const commands[COMMAND_COUNT])(Tool *) = {
      [NO_COMMAND] = command_repl, [RUN] = command_run,     [CHECK] = command_print,
      [EMIT] = command_print,      [BENCH] = command_bench,
  };
  Invocation *call = context;
  Tool *tool = &call->tool;
  tool->options = parse_options(tool->arena, call->argc, call->argv);
  if (tool->options.help)
    print_help(stdout, tool->options.command);
  else if (tool->options.version)
    printf("tosa-jit %s\n", tj_version());
  else
    commands[tool->options.command](tool);
  if (fflush(stdout) != 0 || ferror(stdout))
    fail_with_errno(tool->arena, NULL, "write to standard output");
}

typedef struct Lookup {
  const Tool *tool;
  const char *name;
  Bytes text;
} Lookup;

static void find_source(void *context) {
  Lookup *lookup = context;
  const Tool *tool = lookup->tool;
  lookup->text = kept_source(tool, lookup->name);
  if (!lookup->text.data && is_regular_file(lookup->name))
    lookup->text = read_file(tool->arena, lookup->name);
}

// If the source cannot be had, the message goes without it.
static void diagnose(const Tool *tool, Severity severity, Location where, const char *message) {
  Lookup lookup = {.tool = tool, .name = where.file};
  if (where.line) arena_try(tool->arena, NULL, find_source, &lookup);
  print_diagnostic(severity, where, message, lookup.text);
}

static void explain_failure(const Tool *tool, const tj_error *error) {
  fflush(stdout);
  diagnose(tool, ERROR, (Location){error->file, error->line, error->column}, error->message);
  if (tool->request.line && strcmp(tool->request.file, error->file) != 0)
    diagnose(tool, NOTE, tool->request, "in this request");
  if (error->status == TJ_BAD_ARGUMENT) fputs("Try 'tosa-jit --help'.\n", stderr);
}

int main(int argc, char **argv) {
  setlocale(LC_CTYPE, "C.UTF-8"); // for put_safely
  setvbuf(stderr, NULL, _IOLBF, 0);
  signal(SIGXFSZ, SIG_IGN); // so that a limit on file size is an error like any other
  signal(SIGCHLD, SIG_DFL); // a parent that ignores it would hide mlir-opt's status

  Arena arena = {.allocator = &system_allocator};
  Invocation call = {{.arena = &arena}, argc, argv};
  tj_error error;
  tj_status status = arena_try(&arena, &error, execute, &call);
  progress_stop();
  if (status != TJ_OK) explain_failure(&call.tool, &error);
  close_model(&call.tool);
  arena_free(&arena);
  return status == TJ_OK ? 0 : status == TJ_BAD_ARGUMENT ? EXIT_USAGE : EXIT_REFUSED;
}
