// Tests tj_builder through the public header: results, misuse, and the failure of each allocation.
#include "../api/harness.h"

static Meter meter;

// ---- Shorter calls

static tj_value input(tj_builder *b, tj_port port) {
  tj_value value;
  RETRIED(tj_builder_input(b, &port, &value, &error));
  return value;
}

static tj_value scalar(tj_builder *b, int32_t number) {
  tj_value value;
  tj_tensor tensor = {TJ_I32, 1, {1}, &number};
  RETRIED(tj_builder_constant(b, &tensor, &value, &error));
  return value;
}

static tj_status try_operator(tj_builder *b, tj_operation operation) {
  return tj_builder_operator(b, &operation, &(tj_value){0}, 1, &error);
}

static tj_value apply(tj_builder *b, tj_operation operation) {
  tj_value value;
  RETRIED(tj_builder_operator(b, &operation, &value, 1, &error));
  return value;
}

static tj_value binary(tj_builder *b, const char *name, tj_value x, tj_value y) {
  return apply(b, (tj_operation){name, (tj_value[]){x, y}, .operand_count = 2});
}

static tj_value unary(tj_builder *b, const char *name, tj_value x, tj_attribute attribute) {
  return apply(b, (tj_operation){name, &x, 1, &attribute, .attribute_count = 1});
}

static tj_graph *finish(tj_builder *b, tj_value result) {
  tj_graph *graph;
  RETRIED(tj_builder_finish(b, &result, 1, &graph, &error));
  FAILS(TJ_BAD_ARGUMENT, "finished", tj_builder_region(b, &error));
  tj_builder_destroy(b);
  return graph;
}

static void expect(tj_graph *graph, tj_tensor x, const int32_t *expected, size_t count) {
  tj_session *session;
  tj_tensor y;
  RETRIED(tj_session_create(graph, &session, &error));
  RETRIED(tj_session_run(session, &x, 1, &y, 1, &error));
  CHECK(tj_tensor_bytes(&y) == count * sizeof *expected);
  CHECK(!memcmp(y.data, expected, count * sizeof *expected));
  tj_session_destroy(session);
}

// ---- Tests

// Doubles a ?x2 matrix, flattened and cast to i32, until its sum reaches 100, and adds a variable.
static tj_graph *build_loop(tj_engine *engine, int padding) {
  tj_builder *b;
  RETRIED(tj_builder_create(engine, &(tj_graph_options){.function = "loop"}, &b, &error));
  tj_value x = input(b, (tj_port){"x", TJ_I8, 2, {TJ_DYNAMIC, 2}});
  for (int i = 0; i < padding; i++) scalar(b, i); // moves where the arena runs out
  x = unary(b, "reshape", x,
            (tj_attribute){"shape", TJ_INTEGERS, .integers = (int64_t[]){-1}, .count = 1});
  tj_port any_i32 = {.type = TJ_I32, .rank = TJ_DYNAMIC};
  x = apply(b, (tj_operation){"tosa.cast", &x, 1, .types = &any_i32});
  tj_value limit = scalar(b, 100);

  RETRIED(tj_builder_region(b, &error));
  tj_value sum = unary(b, "reduce_sum", input(b, any_i32), (tj_attribute){"axis", .integer = 0});
  tj_value goes_on = binary(b, "greater", limit, sum);
  RETRIED(tj_builder_yield(b, &goes_on, 1, &error));
  RETRIED(tj_builder_region(b, &error));
  tj_value doubled = binary(b, "mul", input(b, any_i32), scalar(b, 2));
  RETRIED(tj_builder_yield(b, &doubled, 1, &error));
  x = apply(b, (tj_operation){"while_loop", &x, .operand_count = 1});

  tj_attribute variable[] = {
      {"name", TJ_WORD, .word = "offset"},
      {"type", TJ_ELEMENT_TYPE, .type = TJ_I32},
      {"var_shape", TJ_INTEGERS, .integers = (int64_t[]){1}, .count = 1},
      {"initial_value", TJ_TENSOR, .tensor = &(tj_tensor){TJ_I32, 1, {1}, (int32_t[]){5}}}};
  tj_operation declare = {"variable", .attributes = variable, .attribute_count = 4};
  RETRIED(tj_builder_operator(b, &declare, NULL, 0, &error));
  tj_operation read = {"variable_read", .attributes = variable, .attribute_count = 1};
  return finish(b, binary(b, "add", x, apply(b, read)));
}

static void test_results(tj_engine *engine) {
  tj_graph *graph = build_loop(engine, 0);
  const tj_port *output = tj_graph_output(graph, 0);
  CHECK(!strcmp(tj_graph_name(graph), "loop") && !strcmp(tj_graph_input(graph, 0)->name, "x"));
  CHECK(output->type == TJ_I32 && output->rank == 1 && output->shape[0] == TJ_DYNAMIC);
  int8_t data[] = {1, 2, 3, 4};
  expect(graph, (tj_tensor){TJ_I8, 2, {1, 2}, data}, (int32_t[]){69, 133}, 2);
  expect(graph, (tj_tensor){TJ_I8, 2, {2, 2}, data}, (int32_t[]){21, 37, 53, 69}, 4);
  tj_graph_destroy(graph);
}

static void misuse_values(tj_builder *b) {
  tj_value value;
  FAILS(TJ_BAD_ARGUMENT, "null", tj_builder_input(NULL, NULL, &value, &error));
  FAILS(TJ_BAD_ARGUMENT, "null", tj_builder_input(b, NULL, &value, &error));
  FAILS(TJ_BAD_ARGUMENT, "null", tj_builder_constant(b, NULL, &value, &error));
  const tj_port ports[] = {
      {.type = TJ_TYPE_COUNT}, {.rank = 17}, {.rank = TJ_DYNAMIC}, {.rank = 1}, {.type = TJ_SHAPE}};
  for (size_t i = 0; i < sizeof ports / sizeof *ports; i++)
    CHECK(tj_builder_input(b, &ports[i], &value, NULL) == TJ_BAD_ARGUMENT);
  tj_port huge = {"huge", TJ_F32, 2, {INT64_C(1) << 30, INT64_C(1) << 30}};
  CHECK(tj_builder_input(b, &huge, &value, &error) == TJ_BAD_MODEL);
  FAILS(TJ_BAD_ARGUMENT, "data",
        tj_builder_constant(b, &(tj_tensor){.type = TJ_F32}, &value, &error));
  tj_tensor open = {TJ_I8, 1, {TJ_DYNAMIC}, &value};
  FAILS(TJ_BAD_ARGUMENT, "static", tj_builder_constant(b, &open, &value, &error));
}

static void misuse_operators(tj_builder *b, tj_value x) {
  tj_attribute shape = {"shape", TJ_INTEGERS, .integers = (int64_t[]){5}, .count = 1};
  const struct {
    tj_operation operation;
    tj_status status;
    const char *text;
  } cases[] = {
      {{.name = NULL}, TJ_BAD_ARGUMENT, "null"},
      {{.name = "nothing"}, TJ_BAD_MODEL, "unknown operator"},
      {{"abs", .operand_count = 1}, TJ_BAD_ARGUMENT, "null"},
      {{"abs", &(tj_value){0}, .operand_count = 1}, TJ_BAD_ARGUMENT, "this builder"},
      {{"abs", &(tj_value){99}, .operand_count = 1}, TJ_BAD_ARGUMENT, "this builder"},
      {{"add", &x, .operand_count = 1}, TJ_BAD_MODEL, "expected 2 operands"},
      {{"exp", &x, .operand_count = 1}, TJ_BAD_MODEL, "not defined on i32"},
      {{"abs", &x, 1, .attribute_count = 1}, TJ_BAD_ARGUMENT, "null"},
      {{"abs", &x, 1, &shape, .attribute_count = 1}, TJ_BAD_MODEL, "no attribute shape"},
      {{"abs", &x, 1, &(tj_attribute){"a", .kind = TJ_WORD}, .attribute_count = 1},
       TJ_BAD_ARGUMENT,
       "value"},
      {{"reshape", &x, 1, &shape, .attribute_count = 1}, TJ_BAD_MODEL, "2 elements"},
      {{"while_loop", &x, .operand_count = 1}, TJ_BAD_ARGUMENT, "two regions"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    FAILS(cases[i].status, cases[i].text, try_operator(b, cases[i].operation));
  tj_operation absolute = {"abs", &x, .operand_count = 1};
  FAILS(TJ_BAD_ARGUMENT, "room for 0", tj_builder_operator(b, &absolute, NULL, 0, &error));
  FAILS(TJ_BAD_ARGUMENT, "null", tj_builder_operator(b, &absolute, NULL, 1, &error));
}

static void misuse_regions(tj_builder *b, tj_value x) {
  tj_graph *graph;
  FAILS(TJ_BAD_ARGUMENT, "no region", tj_builder_yield(b, &x, 1, &error));
  RETRIED(tj_builder_region(b, &error));
  tj_value inner = scalar(b, 1);
  FAILS(TJ_BAD_ARGUMENT, "still open", tj_builder_finish(b, &x, 1, &graph, &error));
  RETRIED(tj_builder_yield(b, &inner, 1, &error));
  FAILS(TJ_BAD_ARGUMENT, "has ended", tj_builder_finish(b, &inner, 1, &graph, &error));
  FAILS(TJ_BAD_ARGUMENT, "null", tj_builder_finish(b, &x, 1, NULL, &error));
}

static void test_misuse_changes_nothing(tj_engine *engine) {
  tj_builder *b;
  FAILS(TJ_BAD_ARGUMENT, "null", tj_builder_create(NULL, NULL, &b, &error));
  RETRIED(tj_builder_create(engine, NULL, &b, &error));
  tj_value x = input(b, (tj_port){NULL, TJ_I32, 1, {2}});
  misuse_values(b);
  misuse_operators(b, x);
  misuse_regions(b, x);
  tj_graph *graph = finish(b, binary(b, "mul", x, x));
  expect(graph, (tj_tensor){TJ_I32, 1, {2}, (int32_t[]){3, -4}}, (int32_t[]){9, 16}, 2);
  tj_graph_destroy(graph);
}

static void hash_text(void *hash, const char *text, size_t length) {
  for (size_t i = 0; i < length; i++) *(size_t *)hash = *(size_t *)hash * 31 + (size_t)text[i];
}

// Whichever allocation fails, repeating that call gives the same graph.
static void test_failed_allocations(tj_engine *engine, int padding) {
  size_t clean = 0, held = meter.bytes;
  for (size_t n = 0;; n++) { // the first time, none fails
    size_t hash = 0;
    meter.calls = refusals = 0;
    meter.fail_at = n;
    tj_graph *graph = build_loop(engine, padding);
    RETRIED(tj_graph_print(graph, TJ_VIEW_MLIR, NULL, 0, hash_text, &hash, &error));
    meter.fail_at = 0;
    tj_graph_destroy(graph);
    if (!n) clean = hash;
    CHECK(hash == clean && meter.bytes == held && (n != 1 || refusals));
    if (n > meter.calls) return;
  }
}

int main(void) {
  tj_engine *engine;
  tj_engine_options options = {.threads = 1, .allocator = metered(&meter)};
  RETRIED(tj_engine_create(&options, &engine, &error));
  for (int padding = 0; padding < 64; padding++) test_failed_allocations(engine, padding);
  test_results(engine);
  test_misuse_changes_nothing(engine);
  tj_engine_destroy(engine);
  CHECK(meter.bytes == 0);
}
