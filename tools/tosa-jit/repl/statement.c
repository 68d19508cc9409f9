// Runs a statement: a literal, a call, values to print, or an operation for the library to read.
#include <stdlib.h>
#include <string.h>

#include "repl.h"

enum { MAX_TARGETS = 1 << 16 };

// ---- Values

// NULL if there is none.
static Value *find_value(const Repl *repl, const char *name, size_t length) {
  for (int i = 0; i < repl->values.count; i++) {
    Value *value = repl->values.items[i];
    if (!strncmp(value->name, name, length) && !value->name[length]) return value;
  }
  return NULL;
}

Values take_values(Repl *repl, const char **at) {
  Values values = {0};
  while (**at == '%') {
    size_t length = word_length(*at);
    Value *value = find_value(repl, *at, length);
    if (!value) COMPLAIN(repl, *at, "%.*s is not defined", (int)length, *at);
    PUSH(repl->arena, values, value);
    *at = skip_blanks(*at + length);
    take_word(at, ",");
  }
  return values;
}

bool share_name(const Value *a, const Value *b) {
  size_t length = strcspn(a->name, "#");
  return length == strcspn(b->name, "#") && !memcmp(a->name, b->name, length);
}

// The data of an input is still needed to run the work that used it.
static void forget_namesakes(Repl *repl, const Value *new) {
  int kept = 0;
  for (int i = 0; i < repl->values.count; i++) {
    Value *old = repl->values.items[i];
    if (old->step == new->step || !share_name(old, new))
      repl->values.items[kept++] = old;
    else if (old->step->text)
      arena_release(repl->keep, old->tensor.data);
  }
  repl->values.count = kept;
}

// The tensors' data live in repl->keep.
static void bind(Repl *repl, Step draft, Strings names, const tj_tensor *tensors) {
  Arena *keep = repl->keep;
  Step *step = NEW(keep, Step);
  *step = (Step){.line = repl->line, .callee = draft.callee};
  if (draft.text) step->text = arena_format(keep, "%s", draft.text);
  for (int i = 0; i < draft.operands.count; i++)
    PUSH(keep, step->operands, draft.operands.items[i]);
  for (int i = 0; i < names.count; i++) {
    Value value = {arena_format(keep, "%s", names.items[i]), tensors[i], step, false};
    PUSH(keep, step->results, arena_copy(keep, &value, 1, sizeof value));
  }
  PUSH(keep, repl->steps, step);
  for (int i = 0; i < step->operands.count; i++) step->operands.items[i]->is_used = true;
  for (int i = 0; i < names.count; i++) {
    forget_namesakes(repl, step->results.items[i]);
    PUSH(keep, repl->values, step->results.items[i]);
  }
  for (int i = 0; i < names.count; i++) print_tensor(repl->arena, names.items[i], &tensors[i]);
}

// A shape is a constant and not an input, since TOSA 1.0 needs it when the graph is compiled.
void bind_input(Repl *repl, const char *name, tj_tensor tensor) {
  Text text = {.arena = repl->arena};
  if (tensor.type == TJ_SHAPE && tensor.rank == 1) {
    text_add(&text, "%s = tosa.const_shape {values = dense<[", name);
    for (size_t i = 0; i < element_count(&tensor); i++)
      text_add(&text, "%s%s", i ? ", " : "", element_text(&tensor, i).text);
    text_add(&text, "]> : tensor<%zuxindex>}", element_count(&tensor));
  }
  bind(repl, (Step){.text = text.chars}, (Strings){&name, 1, 1}, &tensor);
}

// Results that have no names are only printed.
static void run_and_bind(Repl *repl, tj_session *session, Request request, Step step,
                         Strings names) {
  progress_start("running");
  run_session(repl, session, &request);
  for (int i = 0; i < request.output_count; i++) {
    tj_tensor *result = &request.outputs[i];
    size_t bytes = tj_tensor_bytes(result);
    if (!names.count) print_tensor(repl->arena, arena_format(repl->arena, "result %d", i), result);
    if (names.count && bytes)
      result->data = memcpy(arena_block(repl->keep, bytes), result->data, bytes);
    if (!bytes) result->data = NULL;
  }
  if (names.count) bind(repl, step, names, request.outputs);
}

// ---- Statements

// Reads "%a, %b:2 =", or nothing if no '=' follows.
static Strings take_targets(Repl *repl, const char **start) {
  Strings names = {0};
  const char *at = *start;
  while (*at == '%') {
    int length = (int)strcspn(at, "#");
    length = MIN(length, (int)word_length(at));
    if (length == 1 || at[length] & 0x80)
      COMPLAIN(repl, at + length, "a name is made of ASCII letters, digits and _.$-");
    char *end = (char *)at + length;
    long count = *end == ':' ? strtol(end + 1, &end, 10) : 1;
    for (int i = 0; i < MIN(count, MAX_TARGETS); i++)
      PUSH(repl->arena, names,
           count > 1 ? arena_format(repl->arena, "%.*s#%d", length, at, i)
                     : arena_string(repl->arena, at, (size_t)length));
    at = skip_blanks(end);
    take_word(&at, ",");
  }
  if (!take_word(&at, "=")) return (Strings){0};
  *start = at;
  return names;
}

static bool is_literal(const char *at) {
  return (*at >= '0' && *at <= '9') || at[word_length(at)] == '=';
}

static void run_literal(Repl *repl, const char *at, Strings names) {
  const char *comment = strstr(at, "//");
  const char *end = comment ? comment : at + strlen(at);
  while (end > at && strchr(BLANKS, end[-1])) end--;
  if (names.count > 1) COMPLAIN(repl, at, "a literal is one value");
  tj_tensor tensor =
      literal_read(repl->keep, at, (size_t)(end - at), place_of(repl, at), repl->steps.count);
  if (names.count)
    bind_input(repl, names.items[0], tensor);
  else
    print_tensor(repl->arena, "result 0", &tensor);
}

// Any types after the arguments are left unread: the function checks the values themselves.
static void run_call(Repl *repl, const char *at, Strings names, const char *head) {
  const char *start = at;
  Function *function = take_function(repl, &at);
  Step step = {.callee = function, .operands = take_arguments(repl, &at)};
  if (*at != ':') expect_end(repl, at);
  Request request = make_request(repl->arena, function->graph, tensors_of(repl, step.operands),
                                 step.operands.count);
  if (names.count && names.count != request.output_count)
    COMPLAIN(repl, start, "@%s has %d results, but names for %d", function->name,
             request.output_count, names.count);
  step.text = head;
  run_and_bind(repl, function->session, request, step, names);
}

// A name inside a region may match a value by chance, which only adds an operand that goes unused.
static Values mentioned_values(Repl *repl, const char *at) {
  Values values = {0};
  for (; *at; at = skip_token(at)) {
    Value *value = *at == '%' ? find_value(repl, at, word_length(at)) : NULL;
    for (int i = 0; i < values.count; i++)
      if (values.items[i] == value) value = NULL;
    if (value) PUSH(repl->arena, values, value);
  }
  return values;
}

static void run_operation(Repl *repl, const char *at, Strings names) {
  if (strstr(at, "tosa.variable_write") || strstr(at, "tosa.variable.write"))
    COMPLAIN(repl, at, "a variable keeps its value only in a function; write it in a func.func");
  Step step = {repl->line, repl->entry, .operands = mentioned_values(repl, at)};
  Values inputs = load_step(repl, &step);
  if (names.count && names.count != tj_graph_output_count(repl->graph))
    COMPLAIN(repl, at, "enter one operation at a time, or put them in a func.func");
  check(repl, tj_session_create(repl->graph, &repl->session, repl->arena->error));
  Request request = make_request(repl->arena, repl->graph, tensors_of(repl, inputs), inputs.count);
  run_and_bind(repl, repl->session, request, step, names);
}

bool is_call_or_return(const char *at) {
  return take_word(&at, "func.call") || take_word(&at, "func.return");
}

void run_statement(Repl *repl) {
  const char *at = skip_blanks(repl->entry);
  Strings names = take_targets(repl, &at);
  const char *head = arena_string(repl->arena, repl->entry, (size_t)(at - repl->entry));
  bool returns = !names.count && (take_word(&at, "return") || take_word(&at, "func.return"));
  if (returns || (*at == '%' && !names.count)) {
    Values values = take_values(repl, &at);
    if (!returns) expect_end(repl, at);
    for (int i = 0; i < values.count; i++)
      print_tensor(repl->arena, values.items[i]->name, &values.items[i]->tensor);
  } else if (*at == '%' || *at == '[' || !*at) {
    COMPLAIN(repl, at,
             "expected an operation such as tosa.identity %%x, or a literal such as "
             "2xf32=1,2");
  } else if (*at == '@' || take_word(&at, "call") || take_word(&at, "func.call")) {
    run_call(repl, at, names, head);
  } else if (is_literal(at)) {
    run_literal(repl, at, names);
  } else {
    run_operation(repl, at, names);
  }
}
