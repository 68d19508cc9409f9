// Functions, typed or loaded. Each is a graph with a session of its own, so its variables and its
// cached signatures last from call to call. One that another function calls is copied into it.
#include <inttypes.h>
#include <string.h>

#include "repl.h"

Function *find_function(const Repl *repl, const char *name) {
  for (int i = 0; i < repl->functions.count; i++)
    if (!strcmp(repl->functions.items[i]->name, name)) return repl->functions.items[i];
  return NULL;
}

// ---- Graphs

static tj_status load(Repl *repl, const Function *function, tj_graph **graph) {
  tj_graph_options options = repl->tool->options.graph;
  options.function = function->name;
  options.name = function->source.name;
  options.shorthand = !strcmp(options.name, INPUT_NAME);
  Bytes text = function->source.text;
  return tj_graph_load(repl->tool->engine, text.data, text.length, &options, graph,
                       repl->arena->error);
}

static void close_function(Function *function) {
  tj_session_destroy(function->session);
  tj_graph_destroy(function->graph);
  function->session = NULL;
  function->graph = NULL;
}

void close_functions(Repl *repl) {
  for (int i = 0; i < repl->functions.count; i++) close_function(repl->functions.items[i]);
}

static void open_function(Repl *repl, Function *function) {
  if (!function->graph) check(repl, load(repl, function, &function->graph));
  if (!function->session)
    check(repl, tj_session_create(function->graph, &function->session, repl->arena->error));
}

tj_graph *load_afresh(Repl *repl, const Function *function) {
  tj_graph_destroy(repl->graph);
  check(repl, load(repl, function, &repl->graph));
  return repl->graph;
}

static void append(void *text, const char *chars, size_t length) {
  enum { PIECE = 1 << 30 };
  for (size_t done = 0; done < length; done += PIECE)
    text_add(text, "%.*s", (int)MIN(length - done, PIECE), chars + done);
}

void write_graph(Repl *repl, const tj_tensor *inputs, int count, Text *text) {
  check(repl,
        tj_graph_print(repl->graph, TJ_VIEW_MLIR, inputs, count, append, text, repl->arena->error));
}

// ---- Linking

// What follows '@'.
static const char *symbol_at(Repl *repl, const char *at) {
  if (at[1] != '"') return arena_string(repl->arena, at + 1, word_length(at) - 1);
  return arena_string(repl->arena, at + 2, strcspn(at + 2, "\"\n"));
}

static bool holds(Strings names, const char *name) {
  for (int i = 0; i < names.count; i++)
    if (!strcmp(names.items[i], name)) return true;
  return false;
}

static Strings defined_names(Repl *repl, const char *at) {
  Strings names = {0};
  while (*at) {
    if (!take_word(&at, "func.func") && !take_word(&at, "func")) {
      at = word_length(at) ? at + word_length(at) : skip_token(at);
      continue;
    }
    if (*at != '@') at = skip_blanks(at + word_length(at)); // its visibility
    if (*at == '@') PUSH(repl->arena, names, symbol_at(repl, at));
  }
  return names;
}

void link_text(Repl *repl, Text *text) {
  Strings present = defined_names(repl, text->chars);
  Text linked = {.arena = repl->arena};
  text_add(&linked, "\n%s", repl->declarations.length ? repl->declarations.chars : "");
  for (const char *at = text->chars; *at; at = skip_token(at)) {
    const Function *callee = *at == '@' ? find_function(repl, symbol_at(repl, at)) : NULL;
    if (!callee || holds(present, callee->name)) continue;
    PUSH(repl->arena, present, callee->name);
    load_afresh(repl, callee);
    write_graph(repl, NULL, 0, &linked);
  }
  tj_graph_destroy(repl->graph);
  repl->graph = NULL;
  append(text, linked.chars, linked.length);
}

// ---- Defining

static void print_ports(const tj_graph *graph, const tj_port *(*port_at)(const tj_graph *, int)) {
  const tj_port *port;
  for (int i = 0; (port = port_at(graph, i)); i++) {
    printf("%s%s", i ? ", " : "", port->rank == TJ_DYNAMIC ? "*x" : "");
    for (int axis = 0; axis < port->rank; axis++)
      if (port->shape[axis] == TJ_DYNAMIC)
        fputs("?x", stdout);
      else
        printf("%" PRId64 "x", port->shape[axis]);
    fputs(tj_type_name(port->type), stdout);
  }
}

void print_function(Repl *repl, Function *function) {
  open_function(repl, function);
  progress_stop();
  putchar('@');
  put_safely(stdout, function->name, strlen(function->name));
  fputs(" : (", stdout);
  print_ports(function->graph, tj_graph_input);
  fputs(") -> (", stdout);
  print_ports(function->graph, tj_graph_output);
  puts(")");
}

// Takes over repl->graph.
static void install(Repl *repl, Source source) {
  Function *function = NEW(repl->keep, Function);
  *function = (Function){arena_format(repl->keep, "%s", tj_graph_name(repl->graph)), source,
                         repl->graph, NULL};
  int place = 0;
  while (place < repl->functions.count &&
         strcmp(repl->functions.items[place]->name, function->name) != 0)
    place++;
  if (place == repl->functions.count)
    PUSH(repl->keep, repl->functions, function);
  else
    close_function(repl->functions.items[place]);
  repl->functions.items[place] = function;
  repl->graph = NULL;
  print_function(repl, function);
}

void define_functions(Repl *repl) {
  Text text = {.arena = repl->arena};
  for (int line = 1; line < repl->line; line++) text_add(&text, "\n");
  text_add(&text, "%s", repl->entry);
  link_text(repl, &text);
  Source source = {INPUT_NAME, {arena_string(repl->keep, text.chars, text.length), text.length}};
  Strings names = defined_names(repl, repl->entry);
  if (!names.count) PUSH(repl->arena, names, NULL); // the generic form: let the library choose
  // All are tried before any is installed.
  for (int i = 0; i < 2 * names.count; i++) {
    load_afresh(repl, &(Function){names.items[i % names.count], .source = source});
    if (i >= names.count) install(repl, source);
  }
}

void load_function(Repl *repl, const char *path, const char *name) {
  progress_start("loading");
  Source source = read_source(repl->tool, path);
  load_afresh(repl, &(Function){name, .source = source});
  install(repl, source);
}

// ---- Calling

Function *take_function(Repl *repl, const char **at) {
  if (**at != '@') COMPLAIN(repl, *at, "expected a function, such as @main");
  const char *name = symbol_at(repl, *at);
  Function *function = find_function(repl, name);
  if (!function) COMPLAIN(repl, *at, "there is no function @%s", name);
  *at = skip_blanks((*at)[1] == '"' ? skip_token(*at + 1) : *at + word_length(*at));
  open_function(repl, function);
  return function;
}

Values take_arguments(Repl *repl, const char **at) {
  if (!take_word(at, "(")) COMPLAIN(repl, *at, "expected arguments, as in @main(%%x)");
  Values arguments = take_values(repl, at);
  if (!take_word(at, ")")) COMPLAIN(repl, *at, "expected a value or ')'");
  return arguments;
}
