// The state of one invocation, and the commands that act on it. Everything runs under one
// arena_try in main, so a failure anywhere is a call to fail, and main alone reports it.
#ifndef TJ_TOOL_TOOL_H
#define TJ_TOOL_TOOL_H

#include "system.h"
#include "tensor.h"

typedef LIST(const char *) Strings;

typedef enum Command { NO_COMMAND, RUN, CHECK, EMIT, BENCH, COMMAND_COUNT } Command;

typedef struct Options {
  Command command;
  const char *model, *trace, *output_dir, *latencies;
  Strings inputs, outputs, expected;
  double tolerance; // negative if not given
  int stage;        // counts from TJ_VIEW_GRAPH; negative if not given
  bool json, profile, help, version;
  tj_engine_options engine;
  tj_graph_options graph;
} Options;

typedef struct Tool {
  Arena *arena;
  Options options;
  tj_engine *engine;
  tj_graph *graph;
  tj_session *session;
  LIST(Source) sources; // those that cannot be read again from a file
  Location request;     // the line of the trace that is being served, if one is
} Tool;

// The inputs of one run, and room for its results.
typedef struct Request {
  Arena *arena; // for what need not outlive the request
  int number;
  tj_tensor *inputs, *outputs;
  int input_count, output_count;
} Request;

// ---- options.c: wrong usage fails with TJ_BAD_ARGUMENT -----------------------------------------

Options parse_options(Arena *arena, int argc, char **argv);
void print_help(FILE *stream, Command command);

// ---- model.c -----------------------------------------------------------------------------------

// Reads a model into tool->sources.
Source read_source(Tool *tool, const char *path);
// The newest of tool->sources that has this name; no data if there is none.
Bytes kept_source(const Tool *tool, const char *name);
// Creates the engine and the graph.
void load_model(Tool *tool);
// The same, and a session.
void open_session(Tool *tool);
void close_model(Tool *tool);
void run_request(Tool *tool, const Request *request);

// ---- request.c ---------------------------------------------------------------------------------

bool is_npy_path(const char *path);
// `port` is as for npy_read.
tj_tensor load_tensor(Arena *arena, const char *path, const tj_port *port);
void save_tensor(Arena *arena, const char *path, const tj_tensor *tensor);
void print_tensor(Arena *arena, const char *name, const tj_tensor *tensor);

Request make_request(Arena *arena, const tj_graph *graph, tj_tensor *inputs, int input_count);
// The .npy file or the literal that is the `index`th value of the option `flag`.
tj_tensor read_argument(Tool *tool, const char *flag, int index, const char *text,
                        const tj_port *port);
// The request that the --input options make.
Request read_inputs(Tool *tool);

typedef void Serve(Tool *tool, const Request *request, void *context);
// Makes the requests of --trace one at a time, so that memory does not grow with their number.
void serve_trace(Tool *tool, Serve *serve, void *context);

// ---- bench.c -----------------------------------------------------------------------------------

// Shortest first.
void sort_times(double *times, int count);

// ---- The commands ------------------------------------------------------------------------------

void command_run(Tool *tool);
void command_bench(Tool *tool);
void command_repl(Tool *tool);

#endif
