#include "harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/module.h"

enum { MAX_INPUTS = 8, MAX_ELEMENTS_SHOWN = 64 };

static int check_count, failure_count;

void check(bool holds, const char *label, const char *what) {
  check_count++;
  failure_count += !holds;
  if (!holds) printf("FAILED %s: %s\n", label, what);
}

int finish(void) {
  printf("%d checks, %d failed\n", check_count, failure_count);
  return failure_count || !check_count;
}

typedef struct Test {
  Arena arena;
  void (*body)(Arena *arena);
} Test;

static void run_test(void *context) {
  Test *test = context;
  test->body(&test->arena);
}

void with_arena(void (*body)(Arena *arena)) {
  Test test = {{.allocator = &system_allocator}, body};
  tj_error error = {0};
  if (arena_try(&test.arena, &error, run_test, &test)) check(false, "the test", error.message);
  arena_free(&test.arena);
}

// ---- Answering a request

typedef struct Job {
  Arena arena;
  Model model;
  const char *request, *view;
  tj_graph_options options;
  tj_tensor inputs[MAX_INPUTS];
  int input_count;
  Text output;
} Job;

static tj_tensor parse_input(Arena *arena, char *word) {
  tj_tensor tensor = {.type = TJ_SHAPE};
  if (!strncmp(word, "shape=", 6)) {
    int64_t *elements = tensor.data = NEW_ARRAY(arena, int64_t, strlen(word));
    for (word += 5; *word;) elements[tensor.shape[0]++] = strtoll(word + 1, &word, 10);
    tensor.rank = 1;
    return tensor;
  }
  for (; *word >= '0' && *word <= '9'; word++)
    tensor.shape[tensor.rank++] = strtoll(word, &word, 10);
  while (tensor.type && strcmp(word, tj_type_name(tensor.type)) != 0) tensor.type--;
  return tensor;
}

static void parse_request(Job *job) {
  char *rest = arena_format(&job->arena, "%s", job->request);
  for (char *word; (word = strsep(&rest, " "));) {
    if (!strcmp(word, "strict"))
      job->options.strict = true;
    else if (!strcmp(word, "shorthand"))
      job->options.shorthand = true;
    else if (word[0] == '@')
      job->options.function = word + 1;
    else if (strpbrk(word, "0123456789"))
      job->inputs[job->input_count++] = parse_input(&job->arena, word);
    else
      job->view = word;
  }
}

static void print_elements(Text *text, const Value *value) {
  const Constant *constant = value->constant;
  if (!constant) return;
  int64_t count = 1;
  for (int i = 0; !constant->splat && i < value->rank; i++) count *= value->shape[i]->value;
  text_add(text, "%s %s:%s", value->name, tj_type_name(value->type),
           constant->data ? "" : " elided");
  for (int i = 0; constant->data && i < MIN(count, MAX_ELEMENTS_SHOWN); i++) {
    const char *element = (char *)constant->data + i * tj_type_size(value->type);
    if (is_float(value->type))
      text_add(text, " %.9g", read_float(value->type, element));
    else
      text_add(text, " %" PRId64,
               value->type == TJ_BOOL ? *element : read_integer(value->type, element));
  }
  text_add(text, ";\n");
}

static void print_values(Text *text, const Graph *graph) {
  for (int i = 0; i < graph->variables.count; i++)
    print_elements(text, graph->variables.items[i].value);
  for (int i = 0; i < graph->body.ops.count; i++)
    if (graph->body.ops.items[i]->kind == OP_CONST)
      print_elements(text, graph->body.ops.items[i]->results.items[0]);
}

// Puts every two values in a kernel of their own.
static void print_grouped(Text *text, const Graph *graph, const int64_t *symbols) {
  int *groups = NEW_ARRAY(text->arena, int, graph->value_count);
  for (int i = 0; i < graph->value_count; i++) groups[i] = i / 2;
  print_dot(text, graph, symbols, groups);
}

static void run_job(void *context) {
  Job *job = context;
  Arena *arena = &job->arena;
  parse_request(job);
  Module *module = module_read(
      arena, &(Source){job->options.name, job->model.bytes, job->model.length, .file = -1},
      &job->options);
  // Nothing may point into the model any more.
  memset((void *)job->model.bytes, '~', job->model.length);
  const tj_tensor *inputs = job->input_count ? job->inputs : NULL;
  if (inputs)
    fail_unless_ok(arena, module_check_inputs(module, inputs, job->input_count, arena->error));
  Graph *graph = module_shape(arena, module, inputs);
  int64_t *symbols = inputs ? NEW_ARRAY(arena, int64_t, graph->symbols.count) : NULL;
  if (inputs) fail_unless_ok(arena, graph_bind(graph, inputs, symbols, arena->error));
  if (!strcmp(job->view, "signature")) print_signature(&job->output, module, graph, symbols);
  if (!strcmp(job->view, "graph")) print_graph(&job->output, graph, symbols);
  if (!strcmp(job->view, "dot")) print_grouped(&job->output, graph, symbols);
  if (!strcmp(job->view, "mlir")) write_mlir(&job->output, graph, symbols);
  if (!strcmp(job->view, "values")) print_values(&job->output, graph);
}

char *answer(Model model, const char *request, const tj_allocator *allocator) {
  static const char *const blames[] = {[TJ_BAD_ARGUMENT] = "argument",
                                       [TJ_BAD_MODEL] = "model",
                                       [TJ_BAD_INPUT] = "input",
                                       [TJ_NO_MEMORY] = "memory"};
  // A copy of the exact size lets a sanitizer see any read past the end.
  void *copy = memcpy(malloc(MAX(model.length, 1)), model.bytes, model.length);
  Job job = {.arena.allocator = allocator ? allocator : &system_allocator,
             .model = {copy, model.length},
             .request = request,
             .view = "graph",
             .options.name = "model",
             .output.arena = &job.arena};
  tj_error error;
  tj_status status = arena_try(&job.arena, &error, run_job, &job);
  char *text = NULL;
  if (!status)
    text = strdup(job.output.chars ? job.output.chars : "");
  else if (asprintf(&text, "%s error %d:%d: %s\n", blames[status], error.line, error.column,
                    error.message) < 0)
    abort();
  arena_free(&job.arena);
  free(copy);
  return text;
}

// ---- Checks

static bool is_error(const char *text) {
  const char *space = strchr(text, ' ');
  return space && !strncmp(space, " error ", 7);
}

static bool matches(const char *found, const char *wanted) {
  if (is_error(found) != is_error(wanted)) return false;
  const char *rest = found, *end = found + strlen(found);
  for (size_t length; *wanted; wanted += length + (wanted[length] == '\n')) {
    length = strcspn(wanted, "\n");
    if (*wanted == '!' && memmem(found, (size_t)(end - found), wanted + 1, length - 1))
      return false;
    if (*wanted == '!') continue;
    rest = memmem(rest, (size_t)(end - rest), wanted, length);
    if (!rest) return false;
    rest += length;
  }
  return true;
}

void check_answer(const char *label, Model model, const char *request, const char *wanted) {
  char *found = answer(model, request, NULL);
  bool holds = wanted[0] && matches(found, wanted);
  check(holds, label, request);
  if (!holds) printf("---- wanted\n%s\n---- found\n%.4000s\n", wanted, found);
  free(found);
}

typedef struct Ledger {
  int allowed, live;
} Ledger;

static void *allocate_until_spent(void *context, size_t bytes) {
  Ledger *ledger = context;
  if (ledger->allowed-- <= 0) return NULL;
  ledger->live++;
  return malloc(bytes);
}

static void release_counted(void *context, void *memory) {
  ((Ledger *)context)->live--;
  free(memory);
}

static bool survives_lack_of_memory(Model model, const char *request) {
  for (int allowed = 0;; allowed++) {
    Ledger ledger = {allowed, 0};
    char *found =
        answer(model, request, &(tj_allocator){allocate_until_spent, release_counted, &ledger});
    bool ran_out = ledger.allowed < 0, is_reported = !strncmp(found, "memory error", 12);
    free(found);
    if (ledger.live || ran_out != is_reported) return false;
    if (!ran_out) return true;
  }
}

static bool is_read_or_refused(Model model, const char *request) {
  char *found = answer(model, request, NULL);
  bool holds = !is_error(found) || !strncmp(found, "model", 5) || !strncmp(found, "input", 5);
  free(found);
  return holds;
}

void check_damage(const char *label, Model model, const char *request) {
  static const char wrong_bytes[] = "\0\xFF\x01\x7F\"(<{[9?%-";
  char *changed = memcpy(malloc(model.length), model.bytes, model.length);
  bool holds = true;
  for (size_t i = 0; i < model.length; i++) {
    changed[i] = wrong_bytes[i % (sizeof wrong_bytes - 1)];
    holds &= is_read_or_refused((Model){model.bytes, i}, request) &&
             is_read_or_refused((Model){changed, model.length}, request);
    changed[i] = ((const char *)model.bytes)[i];
  }
  free(changed);
  check(holds, label, "a damaged copy was neither read nor refused");
  check(survives_lack_of_memory(model, request), label, "a failed allocation was lost or leaked");
}
