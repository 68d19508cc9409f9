// Tensors on their way in and out, and the requests that --input options and traces make of them.
//
// A trace has a request on each line: its inputs, separated by blanks. An input that holds blanks
// goes in single or double quotes. Lines that are empty or start with '#' are skipped.
#include "tool.h"

#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r"

// ---- Tensors

bool is_npy_path(const char *path) {
  const char *extension = strrchr(path, '.');
  return extension && !strcasecmp(extension, ".npy");
}

tj_tensor load_tensor(Arena *arena, const char *path, const tj_port *port) {
  Bytes file = read_file(arena, path);
  return npy_read(arena, file.data, file.length, path, port);
}

void save_tensor(Arena *arena, const char *path, const tj_tensor *tensor) {
  tj_tensor wide = npy_widen(arena, tensor);
  Text header = npy_header(arena, &wide);
  Bytes parts[] = {{header.chars, header.length}, {wide.data, tj_tensor_bytes(&wide)}};
  write_file(arena, path, parts, COUNT_OF(parts));
}

void print_tensor(Arena *arena, const char *name, const tj_tensor *tensor) {
  progress_stop();
  puts(tensor_text(arena, name, tensor));
}

// A path may hold '=' too, as in runs/batch=8.npy.
static bool is_literal(const char *text) {
  return text[strcspn(text, "=/")] == '=' && !is_npy_path(text);
}

static tj_tensor read_tensor(Arena *arena, const char *text, Location where, int index,
                             const tj_port *port) {
  if (is_literal(text)) return literal_read(arena, text, strlen(text), where, index);
  if (!strpbrk(text, "./") && access(text, F_OK) != 0)
    fail(arena, TJ_BAD_INPUT, where,
         "'%.100s' is neither a file nor a literal such as 2x3xf32=random", text);
  return load_tensor(arena, text, port);
}

tj_tensor read_argument(Tool *tool, const char *flag, int index, const char *text,
                        const tj_port *port) {
  const char *name = arena_format(tool->arena, "<%s %d>", flag, index);
  PUSH(tool->arena, tool->sources, (Source){name, {text, strlen(text)}});
  return read_tensor(tool->arena, text, (Location){name, 1, 1}, index, port);
}

// ---- Requests

Request make_request(Arena *arena, const tj_graph *graph, tj_tensor *inputs, int input_count) {
  int output_count = tj_graph_output_count(graph);
  return (Request){.arena = arena,
                   .inputs = inputs,
                   .input_count = input_count,
                   .outputs = NEW_ARRAY(arena, tj_tensor, output_count),
                   .output_count = output_count};
}

Request read_inputs(Tool *tool) {
  Strings texts = tool->options.inputs;
  tj_tensor *inputs = NEW_ARRAY(tool->arena, tj_tensor, texts.count);
  for (int i = 0; i < texts.count; i++)
    inputs[i] = read_argument(tool, "input", i, texts.items[i], tj_graph_input(tool->graph, i));
  return make_request(tool->arena, tool->graph, inputs, texts.count);
}

typedef struct Trace {
  Tool *tool;
  Arena *arena; // emptied after each request
  Serve *serve;
  void *context;
  const char *line, *at;
  int served;
} Trace;

static Location here(const Trace *t) {
  Location where = t->tool->request;
  where.column = (int)(t->at - t->line) + 1;
  return where;
}

// Skips blanks.
static bool at_line_end(Trace *t) {
  t->at += strspn(t->at, BLANKS);
  return !*t->at || *t->at == '\n' || *t->at == '#';
}

static tj_tensor next_input(Trace *t, int index) {
  bool quoted = *t->at == '"' || *t->at == '\'';
  const char *stops = !quoted ? BLANKS "\n" : *t->at == '"' ? "\"\n" : "'\n";
  size_t length = strcspn(t->at + quoted, stops);
  if (quoted && t->at[1 + length] != *t->at)
    fail(t->arena, TJ_BAD_INPUT, here(t), "this quote is not closed");
  t->at += quoted;
  tj_tensor input = read_tensor(t->arena, arena_string(t->arena, t->at, length), here(t), index,
                                tj_graph_input(t->tool->graph, index));
  t->at += length + quoted;
  return input;
}

static void serve_line(void *context) {
  Trace *t = context;
  LIST(tj_tensor) inputs = {0};
  while (!at_line_end(t)) PUSH(t->arena, inputs, next_input(t, inputs.count));
  if (!inputs.count) return;
  Request request = make_request(t->arena, t->tool->graph, inputs.items, inputs.count);
  request.number = t->served++;
  t->serve(t->tool, &request, t->context);
}

static const char *read_trace(Tool *tool) {
  const char *path = tool->options.trace;
  Bytes file = read_file(tool->arena, path);
  if (strlen(file.data) != file.length)
    fail(tool->arena, TJ_BAD_INPUT, (Location){.file = path},
         "a trace is UTF-8 text, but this file is binary or UTF-16");
  char *text = (char *)without_byte_order_mark(file).data;
  for (char *c = strchr(text, '\r'); c; c = strchr(c + 1, '\r'))
    if (c[1] != '\n') *c = '\n'; // a carriage return on its own ends a line too
  PUSH(tool->arena, tool->sources, (Source){path, {text, strlen(text)}});
  return text;
}

void serve_trace(Tool *tool, Serve *serve, void *context) {
  Arena scratch = {.allocator = tool->arena->allocator};
  Trace t = {tool, &scratch, serve, context, .at = read_trace(tool)};
  for (int line = 1; *t.at; line++) {
    t.line = t.at;
    tool->request = (Location){tool->options.trace, line, 1};
    tj_status status = arena_try(&scratch, tool->arena->error, serve_line, &t);
    arena_free(&scratch);
    fail_unless_ok(tool->arena, status);
    t.at = strchrnul(t.at, '\n');
    t.at += *t.at == '\n';
  }
  tool->request = NOWHERE;
  if (!t.served)
    fail(tool->arena, TJ_BAD_INPUT, (Location){.file = tool->options.trace},
         "the trace has no requests");
}
