// The commands. One row each gives its name, its line of :help, and the function that runs it.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "repl.h"

#define POLICIES "[adaptive|always|never]"

typedef struct Row {
  const char *name, *arguments, *help;
  void (*run)(Repl *repl, const char *at); // NULL if it only shows a view
  tj_view view;
} Row;

// ---- Arguments

void expect_end(Repl *repl, const char *at) {
  if (*at) COMPLAIN(repl, at, "expected the end of the line");
}

// In quotes, or else up to the end of the line or a word that names a value or a function.
static const char *take_path(Repl *repl, const char **at) {
  const char *start = *at, *end = start;
  bool is_quoted = *start == '"';
  if (is_quoted && !(end = strchr(++start, '"'))) COMPLAIN(repl, *at, "this quote is not closed");
  while (!is_quoted && *end && !(strchr(BLANKS, *end) && strchr("%@", *skip_blanks(end)))) end++;
  if (start == end) COMPLAIN(repl, *at, "expected the name of a file");
  *at = skip_blanks(end + is_quoted);
  return arena_string(repl->arena, start, (size_t)(end - start));
}

// A graph to look at, and the inputs to look at it with.
typedef struct Subject {
  tj_graph *graph;
  tj_tensor *inputs; // NULL for any shapes
  int input_count;
} Subject;

static Subject subject_of(Repl *repl, tj_graph *graph, Values inputs) {
  return (Subject){graph, tensors_of(repl, inputs), inputs.count};
}

// "@f", "@f(%x)", the values to compute, or nothing for the loose ends of the work.
static Subject take_subject(Repl *repl, const char *at, bool needs_constants) {
  if (*at == '@') {
    const Function *function = take_function(repl, &at);
    Subject subject = {.graph = function->graph};
    if (*at == '(') subject = subject_of(repl, function->graph, take_arguments(repl, &at));
    expect_end(repl, at);
    if (needs_constants) subject.graph = load_afresh(repl, function);
    return subject;
  }
  Values results = *at ? take_values(repl, &at) : loose_ends(repl);
  if (*at) COMPLAIN(repl, at, "expected values such as %%y, or a function such as @main");
  if (!results.count) COMPLAIN(repl, at, "nothing has been computed yet; name a function");
  Values inputs = load_work(repl, results);
  return subject_of(repl, repl->graph, inputs);
}

static void print_subject(Repl *repl, Subject subject, tj_view view) {
  check(repl, tj_graph_print(subject.graph, view, subject.inputs, subject.input_count,
                             write_to_stdout, NULL, repl->arena->error));
}

// ---- Files

static void load(Repl *repl, const char *at) {
  const char *name = *at == '%' ? arena_string(repl->arena, at, word_length(at)) : NULL;
  if (name && (!name[1] || strchr(name, '#'))) COMPLAIN(repl, at, "expected a name such as %%x");
  if (name) at = skip_blanks(at + strlen(name));
  const char *start = at;
  const char *path = take_path(repl, &at);
  if (name) {
    expect_end(repl, at);
    bind_input(repl, name, load_tensor(repl->keep, path, NULL));
    return;
  }
  if (is_npy_path(path)) COMPLAIN(repl, start, "an array needs a name, as in :load %%x FILE.npy");
  if (*at == '@') name = arena_string(repl->arena, at + 1, word_length(at) - 1);
  expect_end(repl, skip_blanks(at + (name ? word_length(at) : 0)));
  load_function(repl, path, name);
}

// The file's name tells an array from a model, so the values may come before it or after.
static void save(Repl *repl, const char *at) {
  const char *start = at;
  Values values = take_values(repl, &at);
  const char *before = at;
  const char *path = take_path(repl, &at);
  if (is_npy_path(path)) {
    if (!values.count) values = take_values(repl, &at);
    if (values.count != 1) COMPLAIN(repl, at, "an array is one value, as in :save %%x FILE.npy");
    expect_end(repl, at);
    save_tensor(repl->arena, path, &values.items[0]->tensor);
    return;
  }
  if (before != start)
    COMPLAIN(repl, before, "an array is saved as FILE.npy, and a graph as in :save FILE.mlir %%y");
  Subject subject = take_subject(repl, at, true);
  Text text = {.arena = repl->arena};
  write_graph(repl, subject.inputs, subject.input_count, &text);
  write_file(repl->arena, path, &(Bytes){text.chars, text.length}, 1);
}

// ---- Looking

static void list(Repl *repl, const char *at) {
  expect_end(repl, at);
  for (int i = 0; i < repl->values.count; i++) {
    const Value *value = repl->values.items[i];
    printf("%s : %s\n", value->name, mlir_type_text(repl->arena, &value->tensor));
  }
  for (int i = 0; i < repl->functions.count; i++) print_function(repl, repl->functions.items[i]);
}

static void show(Repl *repl, const char *at, tj_view view) {
  Subject subject = take_subject(repl, at, view == TJ_VIEW_MLIR);
  progress_start("compiling");
  print_subject(repl, subject, view);
}

// In a session of its own, which leaves the function's variables alone.
static void time_subject(Repl *repl, const char *at) {
  enum { BUDGET_MS = 500, MOST_RUNS = 10000 };
  Subject subject = take_subject(repl, at, false);
  Request request = make_request(repl->arena, subject.graph, subject.inputs, subject.input_count);
  tj_error *error = repl->arena->error;
  progress_start("timing");
  check(repl, tj_session_create(subject.graph, &repl->session, error));
  double *times = NEW_ARRAY(repl->arena, double, MOST_RUNS + 1), spent = 0;
  int runs = -1; // the first is apart
  while (runs < MOST_RUNS && spent < BUDGET_MS) {
    double start = now_ms();
    run_session(repl, repl->session, &request);
    times[++runs] = now_ms() - start;
    if (runs) spent += times[runs];
  }
  sort_times(times + 1, runs);
  progress_stop();
  printf("first %.4g ms; then median %.4g ms and best %.4g ms in %d runs\n", times[0],
         times[1 + runs / 2], times[1], runs);
}

// ---- The engine

static void cache(Repl *repl, const char *at) {
  bool clears = take_word(&at, "clear");
  if (*at) COMPLAIN(repl, at, "expected 'clear', or the end of the line");
  if (clears) tj_engine_clear_cache(repl->tool->engine);
  for (int i = 0; i < repl->functions.count; i++) {
    Function *function = repl->functions.items[i];
    print_function(repl, function);
    print_subject(repl, (Subject){.graph = function->graph}, TJ_VIEW_CACHE);
  }
  tj_stats s = tj_engine_stats(repl->tool->engine);
  printf("plans %" PRIu64 ", kernels %" PRIu64 ", bytes %" PRIu64 "\n", s.plans, s.kernels,
         s.bytes);
  printf("hits %" PRIu64 ", misses %" PRIu64 ", waits %" PRIu64 ", compiles %" PRIu64
         ", disk loads %" PRIu64 ", swaps %" PRIu64 ", evictions %" PRIu64 "\n",
         s.hits, s.misses, s.waits, s.compiles, s.disk_loads, s.swaps, s.evictions);
}

// An engine's options are fixed, so the functions move to a new one when they are next used.
static void restart(Repl *repl, tj_engine_options options) {
  tj_engine *engine;
  check(repl, tj_engine_create(&options, &engine, repl->arena->error));
  close_functions(repl);
  tj_engine_destroy(repl->tool->engine);
  repl->tool->engine = engine;
  repl->tool->options.engine = options;
}

static void policy(Repl *repl, const char *at) {
  static const char *const names[] = {
      [TJ_ADAPTIVE] = "adaptive", [TJ_ALWAYS] = "always", [TJ_NEVER] = "never"};
  tj_engine_options options = repl->tool->options.engine;
  const char *start = at;
  for (int i = 0; i < COUNT_OF(names) && at == start; i++)
    if (take_word(&at, names[i])) options.policy = (tj_policy)i;
  if (*at) COMPLAIN(repl, start, "expected " POLICIES);
  if (at != start) restart(repl, options);
  printf("policy %s\n", names[options.policy]);
}

static void threads(Repl *repl, const char *at) {
  tj_engine_options options = repl->tool->options.engine;
  if (*at) {
    char *end;
    long count = strtol(at, &end, 10);
    if (count < 1 || count > INT32_MAX || *skip_blanks(end))
      COMPLAIN(repl, at, "expected a number from 1 up");
    options.threads = (int)count;
    restart(repl, options);
  }
  if (options.threads)
    printf("threads %d\n", options.threads);
  else
    puts("threads: one for each core");
}

// ---- Help, and the table

static void operators(Repl *repl, const char *at) {
  expect_end(repl, at);
  Strings names = {0};
  while (tj_operator_name(names.count)) PUSH(repl->arena, names, tj_operator_name(names.count));
  print_columns(stdout, names);
}

static void quit(Repl *repl, const char *at) {
  expect_end(repl, at);
  repl->done = true;
}

static void help(Repl *repl, const char *at);

static const Row table[] = {
    {":help", "[OPERATOR]", "this, or an operator's operands and types", .run = help},
    {":operators", "", "list the operators", .run = operators},
    {":list", "", "list the values and functions", .run = list},
    {":load", "FILE [@f] | %x FILE.npy", "load a model's function, or an array", .run = load},
    {":save", "FILE [G] | %x FILE.npy", "save a graph as TOSA 1.0, or an array", .run = save},
    {":shapes", "[G]", "symbolic shapes and guards", .view = TJ_VIEW_SIGNATURE},
    {":graph", "[G]", "every operator with its shapes", .view = TJ_VIEW_GRAPH},
    {":mlir", "[G]", "the graph as TOSA 1.0", .view = TJ_VIEW_MLIR},
    {":kernels", "[G]", "the fused kernels", .view = TJ_VIEW_KERNELS},
    {":llvm", "[G]", "their LLVM IR", .view = TJ_VIEW_LLVM},
    {":asm", "[G]", "their assembly", .view = TJ_VIEW_ASM},
    {":time", "[G]", "time the graph", .run = time_subject},
    {":cache", "[clear]", "the cached signatures, and counters", .run = cache},
    {":policy", POLICIES, "when to compile for exact shapes", .run = policy},
    {":threads", "[N]", "how many threads to use", .run = threads},
    {":quit", "", "leave", .run = quit},
};

const char *command_name(int index) { return index < COUNT_OF(table) ? table[index].name : NULL; }

static void print_row(const Row *row) {
  printf("  %-10s %-24s %s\n", row->name, row->arguments, row->help);
}

static void help_on(Repl *repl, const char *at) {
  const char *name = arena_string(repl->arena, at, word_length(at));
  expect_end(repl, skip_blanks(at + strlen(name)));
  for (const Row *row = table; row < table + COUNT_OF(table); row++) {
    if (strcmp(row->name + (*name != ':'), name) != 0) continue;
    print_row(row);
    return;
  }
  if (tj_operator_print(name, write_to_stdout, NULL, NULL) != TJ_OK)
    COMPLAIN(repl, at, "there is no operator or command %s", name);
}

static void help(Repl *repl, const char *at) {
  if (*at) {
    help_on(repl, at);
    return;
  }
  puts("  %x = 2x3xf32=1,2,3,4,5,6                 a tensor; also =1 (all alike) and =random\n"
       "  %y = tosa.transpose %x {perms = [1, 0]}  an operation; types are inferred\n"
       "  %z = tosa.reshape %y, [6]                a list stands for a shape\n"
       "  %n = tosa.cast %z -> i32                 a result's type, where it is needed\n"
       "  func.func @f(%a: tensor<?xi32>) { ... }  a function, over any number of lines\n"
       "  %r = @f(%n)                              a call\n"
       "  %r                                       a value\n");
  for (const Row *row = table; row < table + COUNT_OF(table); row++) print_row(row);
  puts("\nG is the work so far if left out; or %y, for the work that leads to it; or @f, for any\n"
       "shapes; or @f(%x), for those of %x.");
}

// Any start of a name that fits only one will do.
void run_command(Repl *repl) {
  const char *at = skip_blanks(repl->entry);
  size_t length = word_length(at);
  const Row *found = NULL;
  int matches = 0;
  for (const Row *row = table; row < table + COUNT_OF(table); row++)
    if (!strncmp(row->name, at, length) && !matches++) found = row;
  if (matches != 1)
    COMPLAIN(repl, at, "%s command %.*s", matches ? "ambiguous" : "unknown", (int)length, at);
  at = skip_blanks(at + length);
  if (found->run)
    found->run(repl, at);
  else
    show(repl, at, found->view);
}
