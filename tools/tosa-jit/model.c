// The library's handles. The library reads an ordinary file itself. Bytecode, pipes and the REPL's
// models are read here, and their text is kept, since a message may have to show a line of it.
#include "tool.h"

#include <string.h>

Source read_source(Tool *tool, const char *path) {
  Arena *arena = tool->arena;
  Bytes file = read_file(arena, path);
  Source source = without_bytecode(arena, (Source){arena_format(arena, "%s", path), file});
  if (source.text.data != file.data) arena_release(arena, (void *)file.data);
  PUSH(arena, tool->sources, source);
  return source;
}

Bytes kept_source(const Tool *tool, const char *name) {
  for (int i = tool->sources.count - 1; i >= 0; i--)
    if (!strcmp(tool->sources.items[i].name, name)) return tool->sources.items[i].text;
  return (Bytes){0};
}

static bool library_can_read(const char *path) {
  char magic[BYTECODE_MAGIC_BYTES];
  FILE *file = is_regular_file(path) ? fopen(path, "rbe") : NULL;
  if (!file) return false;
  size_t length = fread(magic, 1, sizeof magic, file);
  fclose(file);
  return !is_bytecode((Bytes){magic, length});
}

static tj_status load_graph(Tool *tool) {
  Arena *arena = tool->arena;
  const char *path = tool->options.model;
  tj_graph_options options = tool->options.graph;
  if (library_can_read(path))
    return tj_graph_load_file(tool->engine, path, &options, &tool->graph, arena->error);

  Source source = read_source(tool, path);
  options.name = source.name;
  return tj_graph_load(tool->engine, source.text.data, source.text.length, &options, &tool->graph,
                       arena->error);
}

void load_model(Tool *tool) {
  Arena *arena = tool->arena;
  progress_start("loading");
  fail_unless_ok(arena, tj_engine_create(&tool->options.engine, &tool->engine, arena->error));
  fail_unless_ok(arena, load_graph(tool));
}

void open_session(Tool *tool) {
  load_model(tool);
  fail_unless_ok(tool->arena, tj_session_create(tool->graph, &tool->session, tool->arena->error));
}

void close_model(Tool *tool) {
  tj_session_destroy(tool->session);
  tj_graph_destroy(tool->graph);
  tj_engine_destroy(tool->engine);
}

void run_request(Tool *tool, const Request *request) {
  fail_unless_ok(request->arena,
                 tj_session_run(tool->session, request->inputs, request->input_count,
                                request->outputs, request->output_count, request->arena->error));
}
