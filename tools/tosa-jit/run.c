// tosa-jit run: each result is saved, compared, both, or else printed.
#include "tool.h"

#include <unistd.h>

// NULL if the result is not to be saved.
static const char *destination(const Options *options, const Request *request, int result) {
  if (!options->output_dir)
    return result < options->outputs.count ? options->outputs.items[result] : NULL;
  return arena_format(request->arena, "%s/%d.%d.npy", options->output_dir, request->number, result);
}

static void print_result(const Options *options, const Request *request, int result) {
  const char *name = options->trace
                         ? arena_format(request->arena, "result %d.%d", request->number, result)
                         : arena_format(request->arena, "result %d", result);
  print_tensor(request->arena, name, &request->outputs[result]);
}

static void run_and_deliver(Tool *tool, const Request *request, void *unused) {
  (void)unused;
  const Options *options = &tool->options;
  run_request(tool, request);
  if (!options->trace) progress_stop(); // an output may be the terminal
  if (options->output_dir && !request->number)
    make_directories(request->arena, options->output_dir);
  for (int i = 0; i < request->output_count; i++) {
    const char *path = destination(options, request, i);
    if (path)
      save_tensor(request->arena, path, &request->outputs[i]);
    else if (i >= options->expected.count)
      print_result(options, request, i);
  }
}

static void check_count(const Tool *tool, const char *flag, int given) {
  int results = tj_graph_output_count(tool->graph);
  if (given > results)
    fail(tool->arena, TJ_BAD_INPUT, (Location){.file = tool->options.model},
         "the model has %d result%s, too few for %d --%s", results, results == 1 ? "" : "s", given,
         flag);
}

static tj_tensor *read_expected(Tool *tool) {
  Strings texts = tool->options.expected;
  tj_tensor *expected = NEW_ARRAY(tool->arena, tj_tensor, texts.count);
  for (int i = 0; i < texts.count; i++)
    expected[i] = read_argument(tool, "expect", i, texts.items[i], tj_graph_output(tool->graph, i));
  return expected;
}

// Reports on every result before failing on the first wrong one. The failure repeats that report
// for those who read only one stream, and so replaces it on a terminal, which shows both.
static void compare(const Tool *tool, const Request *request, const tj_tensor *expected) {
  bool shows_both = isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
  const char *failure = NULL;
  for (int i = 0; i < tool->options.expected.count; i++) {
    Text verdict = {.arena = tool->arena};
    bool agree =
        tensors_agree(&request->outputs[i], &expected[i], tool->options.tolerance, &verdict);
    if (!agree && !failure) {
      failure = arena_format(tool->arena, "result %d is not as expected: %s", i, verdict.chars);
      if (shows_both) continue;
    }
    printf("result %d %s: %s\n", i, agree ? "agrees" : "differs", verdict.chars);
  }
  if (failure) fail(tool->arena, TJ_BAD_INPUT, NOWHERE, "%s", failure);
}

void command_run(Tool *tool) {
  open_session(tool);
  if (tool->options.trace) {
    progress_start("running the trace");
    serve_trace(tool, run_and_deliver, NULL);
    return;
  }
  check_count(tool, "output", tool->options.outputs.count);
  check_count(tool, "expect", tool->options.expected.count);
  Request request = read_inputs(tool);
  const tj_tensor *expected = read_expected(tool);
  progress_start("compiling and running");
  run_and_deliver(tool, &request, NULL);
  compare(tool, &request, expected);
}
