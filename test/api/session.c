// A session's buffers and variables, calls to the host, and calls that break the contract.
#include "harness.h"

// ---- Variables and tosa.custom

static int scale(void *factor, int inputs, int results, const tj_tensor *x, const tj_tensor *y) {
  CHECK(inputs == 1 && results == 1 && x->type == TJ_F32 && x->rank == 2 && y->shape[0] == 1 &&
        y->shape[1] == 2);
  for (int i = 0; i < 2; i++) ((float *)y->data)[i] = ((float *)x->data)[i] * *(float *)factor;
  return *(float *)factor == 0 ? -7 : 0;
}

static tj_status add(tj_session *session, float value, tj_tensor *results) {
  tj_tensor x = {TJ_F32, 2, {1, 2}, (float[]){value, -value}};
  return tj_session_run(session, &x, 1, results, 2, &error);
}

static bool adds_up(tj_session *session, float value, float scaled_total, float last) {
  tj_tensor results[2];
  OK(add(session, value, results));
  return *(float *)results[0].data == scaled_total && *(float *)results[1].data == last;
}

static void count_kernel(void *count, const tj_kernel_time *kernel) {
  *(int *)count += kernel->operators && kernel->shape;
}

static void test_variables(void) {
  Model m = open_model("total", (tj_engine_options){0}), bound = {0};
  tj_tensor results[2];
  FAILS(TJ_BAD_MODEL, "no function is bound to \"scale\"", add(m.session, 1, results));

  float factor = 2;
  tj_custom custom = {"scale", (void (*)(void))scale, &factor};
  OK(tj_graph_load_file(m.engine, model_path("total"),
                        &(tj_graph_options){.customs = &custom, .custom_count = 1}, &bound.graph,
                        &error));
  tj_session *other;
  OK(tj_session_create(bound.graph, &bound.session, &error));
  OK(tj_session_create(bound.graph, &other, &error));
  CHECK(adds_up(bound.session, 1, 202, 0) && adds_up(bound.session, 2, 206, 1));
  CHECK(adds_up(other, 5, 210, 0));

  // Neither a failed run nor a profile leaves a mark.
  factor = 0;
  FAILS(TJ_BAD_INPUT, "\"scale\" failed with -7", add(bound.session, 50, results));
  CHECK(error.line == 12);
  factor = 1;
  int kernels = 0;
  tj_tensor x = matrix(1, 2);
  OK(tj_session_profile(bound.session, &x, 1, count_kernel, &kernels, &error));
  CHECK(kernels && adds_up(bound.session, 3, 106, 2));

  tj_session_reset(bound.session);
  CHECK(adds_up(bound.session, 4, 104, 0) && adds_up(other, 0, 105, 5));
  free(x.data);
  tj_session_destroy(other);
  close_model(bound);
  close_model(m);
}

// More arguments than there are registers.
static int spread(void *context, int inputs, int results, const tj_tensor *a, const tj_tensor *b,
                  const tj_tensor *c, const tj_tensor *d, const tj_tensor *e, const tj_tensor *f,
                  const tj_tensor *g, const tj_tensor *count, const tj_tensor *copy) {
  CHECK(inputs == 7 && results == 2 && !context && a->data == c->data && c->data == e->data &&
        e->data == g->data);
  CHECK(b->data == d->data && d->data == f->data && a->data != b->data && count->type == TJ_I32);
  *(int32_t *)count->data = (int32_t)(a->shape[0] + b->shape[0]);
  memcpy(copy->data, g->data, tj_tensor_bytes(copy));
  return 0;
}

static void test_custom_with_many_tensors(void) {
  tj_custom custom = {"spread", (void (*)(void))spread, NULL};
  Model m =
      open_text("!t = tensor<?x?xf32>  !n = tensor<i32>\n"
                "func.func @main(%x: !t, %y: !t) -> (!n, !t) {\n"
                "  %r:2 = tosa.custom %x, %y, %x, %y, %x, %y, %x {operator_name = \"spread\"}"
                "    : (!t, !t, !t, !t, !t, !t, !t) -> (!n, !t)  return %r#0, %r#1 : !n, !t }",
                (tj_engine_options){0}, &(tj_graph_options){.customs = &custom, .custom_count = 1});
  for (int rows = 1; rows < 4; rows++) {
    tj_tensor in[] = {matrix(rows, 3), matrix(10, 1)}, out[2];
    OK(tj_session_run(m.session, in, 2, out, 2, &error));
    CHECK(*(int32_t *)out[0].data == rows + 10 && digest(&out[1]) == digest(&in[0]));
    for (int i = 0; i < 2; i++) free(in[i].data);
  }
  close_model(m);
}

// ---- Buffers

static void test_results_as_inputs(Model m) {
  tj_tensor x = {TJ_F32, 2, {1, 1}, &(float){1}};
  for (int i = 0; i < 4; i++) OK(tj_session_run(m.session, &x, 1, &x, 1, &error));
  CHECK(*(float *)x.data == 1806);
}

static void test_unaligned_buffers(Model m) {
  tj_tensor x = matrix(5, 19), y, odd = x;
  size_t bytes = tj_tensor_bytes(&x);
  char *memory = malloc(2 * bytes + 1);
  CHECK(memory);
  odd.data = memcpy(memory + 1, x.data, bytes);
  OK(tj_session_shapes(m.session, &odd, 1, &y, 1, &error));
  CHECK(!y.data && tj_tensor_bytes(&y) == bytes);
  y.data = memory + bytes;
  FAILS(TJ_BAD_ARGUMENT, "overlaps", tj_session_run_into(m.session, &odd, 1, &y, 1, &error));
  y.data = memory + bytes + 1;
  OK(tj_session_run_into(m.session, &odd, 1, &y, 1, &error));
  y.data = memmove(memory, y.data, bytes);
  check_rows(&x, &y);
  free(memory);
  free(x.data);
}

// Results this large bypass the cache, by stores that depend on their alignment.
static void test_large_result(const char *text, bool transposes, tj_policy policy) {
  enum { ROWS = 2064, COLUMNS = 2051, MARGIN = 128, UNTOUCHED = 0xA5 };
  static const int offsets[] = {0, 2, 4, 16, 60};
  Model m = open_text(text, (tj_engine_options){.policy = policy}, NULL);
  tj_tensor x = matrix(ROWS, COLUMNS), y;
  size_t bytes = tj_tensor_bytes(&x), room = bytes + (size_t)2 * MARGIN;
  unsigned char *memory = aligned_alloc(MARGIN / 2, room);
  float *in = x.data, *want = malloc(bytes);
  CHECK(memory && want);
  for (int i = 0; i < ROWS * COLUMNS; i++)
    want[transposes ? i % COLUMNS * ROWS + i / COLUMNS : i] = -(in[i] = (float)(i + 1));
  OK(tj_session_shapes(m.session, &x, 1, &y, 1, &error));
  for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++) {
    size_t start = MARGIN + (size_t)offsets[i];
    y.data = (char *)memset(memory, UNTOUCHED, room) + start;
    OK(tj_session_run_into(m.session, &x, 1, &y, 1, &error));
    CHECK(!memcmp(memory + start, want, bytes));
    for (size_t at = 0; at < room - bytes; at++)
      CHECK(memory[at < start ? at : at + bytes] == UNTOUCHED);
  }
  free(want);
  free(memory);
  free(x.data);
  close_model(m);
}

#define NEGATING(op)                                                                               \
  "!t = tensor<?x?xf32> func.func @main(%x: !t) -> !t { %y = " op " : (!t) -> !t\n"                \
  "%z = tosa.negate %y : (!t) -> !t  return %z : !t }"

static void test_large_results(tj_policy policy) {
  test_large_result(NEGATING("tosa.identity %x"), false, policy);
  test_large_result(NEGATING("tosa.transpose %x {perms = array<i32: 1, 0>}"), true, policy);
}

static void test_overlapping_outputs(void) {
  Model m = open_text("!t = tensor<2xf32> func.func @main(%x: !t) -> (!t, !t) { "
                      "return %x, %x : !t, !t }",
                      (tj_engine_options){0}, NULL);
  float data[4];
  tj_tensor x = {TJ_F32, 1, {2}, (float[]){1, 2}},
            out[] = {{TJ_F32, 1, {2}, data}, {TJ_F32, 1, {2}, data + 1}};
  FAILS(TJ_BAD_ARGUMENT, "overlaps", tj_session_run_into(m.session, &x, 1, out, 2, &error));
  out[1].data = data + 2;
  OK(tj_session_run_into(m.session, &x, 1, out, 2, &error));
  CHECK(data[0] == 1 && data[3] == 2);
  close_model(m);
}

// ---- Broken contracts

#define REFUSED(...) FAILS(TJ_BAD_ARGUMENT, "", __VA_ARGS__)

static void discard(void *context, const char *text, size_t length) {
  (void)context, (void)text, (void)length;
}

static void test_bad_handles(Model m) {
  tj_engine *engine;
  tj_graph *graph;
  tj_session *session;
  REFUSED(tj_engine_create(NULL, NULL, &error));
  const tj_engine_options bad[] = {{.threads = -1},
                                   {.threads = 1025},
                                   {.policy = TJ_NEVER + 1},
                                   {.cpu = "z80"},
                                   {.allocator.allocate = metered(NULL).allocate}};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
    REFUSED(tj_engine_create(&bad[i], &engine, &error));
  REFUSED(tj_graph_load(NULL, "", 0, NULL, &graph, &error));
  REFUSED(tj_graph_load(m.engine, NULL, 1, NULL, &graph, &error));
  REFUSED(tj_graph_load(m.engine, "", 0, NULL, NULL, &error));
  REFUSED(tj_graph_load(m.engine, "", 0, &(tj_graph_options){.custom_count = 1}, &graph, &error));
  REFUSED(tj_graph_load_file(m.engine, NULL, NULL, &graph, &error));
  REFUSED(tj_graph_compile(NULL, NULL, 0, &error));
  REFUSED(tj_graph_print(NULL, TJ_VIEW_GRAPH, NULL, 0, discard, NULL, &error));
  REFUSED(tj_graph_print(m.graph, TJ_VIEW_GRAPH, NULL, 0, NULL, NULL, &error));
  REFUSED(tj_graph_print(m.graph, (tj_view)99, NULL, 0, discard, NULL, &error));
  REFUSED(tj_session_create(NULL, &session, &error));
  REFUSED(tj_session_create(m.graph, NULL, &error));
  REFUSED(tj_session_run(NULL, NULL, 0, NULL, 0, &error));
  REFUSED(tj_session_run_into(NULL, NULL, 0, NULL, 0, &error));
  REFUSED(tj_session_shapes(NULL, NULL, 0, NULL, 0, &error));
  REFUSED(tj_session_profile(m.session, NULL, 0, NULL, NULL, &error));
  CHECK(!engine && !graph && !session);
  CHECK(!tj_graph_input(NULL, 0) && !tj_graph_input(m.graph, 1) && !tj_graph_output(m.graph, -1));
  CHECK(!tj_graph_input_count(NULL) && !tj_engine_stats(NULL).bytes && !tj_tensor_bytes(NULL));
  CHECK(!tj_type_name(TJ_TYPE_COUNT) && !tj_type_size(TJ_TYPE_COUNT));
  tj_engine_clear_cache(NULL);
  tj_session_reset(NULL);
  tj_session_cancel(NULL);
  tj_session_stop(NULL);
  tj_session_resume(NULL);
  close_model((Model){0});
}

// Each follows a good run, so that the path for a repeated signature sees it too.
static void test_bad_tensors(Model m) {
  tj_tensor x = matrix(2, 3), y;
  const tj_tensor bad[] = {
      {TJ_F32, 2, {2, 3}, NULL},       {TJ_I32, 2, {2, 3}, x.data},
      {TJ_F32, 1, {2, 3}, x.data},     {TJ_TYPE_COUNT, 2, {2, 3}, x.data},
      {TJ_F32, -1, {2, 3}, x.data},    {TJ_F32, TJ_MAX_RANK + 1, {2, 3}, x.data},
      {TJ_F32, 2, {2, 0}, x.data},     {TJ_F32, 2, {TJ_DYNAMIC, 3}, x.data},
      {TJ_F32, 2, {INT64_MAX, 3}, &y}, {TJ_F32, 2, {INT64_C(1) << 32, INT64_C(1) << 32}, &y}};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    run_rows(m.session, 2, 3);
    CHECK(tj_session_run(m.session, &bad[i], 1, &y, 1, NULL) != TJ_OK);
    REFUSED(tj_session_run_into(m.session, &x, 1, &bad[i], 1, &error));
  }
  FAILS(TJ_BAD_INPUT, "0", tj_session_run(m.session, &bad[6], 1, &y, 1, &error));
  REFUSED(tj_session_run(m.session, NULL, 1, &y, 1, &error));
  REFUSED(tj_session_run(m.session, &x, -1, &y, 1, &error));
  REFUSED(tj_session_run(m.session, &x, 1, NULL, 1, &error));
  REFUSED(tj_session_run(m.session, &x, 1, &y, 0, &error));
  CHECK(tj_session_run(m.session, &x, 0, &y, 1, NULL) != TJ_OK);
  run_rows(m.session, 2, 3);
  free(x.data);
}

static void add_flops(void *total, const tj_kernel_time *kernel) {
  *(double *)total += kernel->flops;
}

static void test_profile_of_part_of_a_concat(void) {
  Model m = open_text(
      "func.func @main(%x: tensor<1x?x37x8xf32>) -> tensor<1x?x37x78xf32> {\n"
      "  %w = \"tosa.const\"() <{values = dense<2.0> : tensor<70x1x1x8xf32>}>\n"
      "      : () -> tensor<70x1x1x8xf32>\n"
      "  %z = \"tosa.const\"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>\n"
      "  %y = tosa.conv2d %x, %w, %z, %z, %z {acc_type = f32, pad = array<i64: 0, 0, 0, 0>,\n"
      "      stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>} : (tensor<1x?x37x8xf32>,\n"
      "      tensor<70x1x1x8xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>)\n"
      "      -> tensor<1x?x37x70xf32>\n"
      "  %r = tosa.concat %y, %x {axis = 3 : i32}\n"
      "      : (tensor<1x?x37x70xf32>, tensor<1x?x37x8xf32>) -> tensor<1x?x37x78xf32>\n"
      "  return %r : tensor<1x?x37x78xf32>\n}",
      (tj_engine_options){0}, NULL);
  tj_tensor x = filled((tj_tensor){TJ_F32, 4, {1, 5, 37, 8}, NULL});
  double flops = 0;
  OK(tj_session_profile(m.session, &x, 1, add_flops, &flops, &error));
  CHECK(flops == 2 * 5 * 37 * 70 * 8);
  free(x.data);
  close_model(m);
}

int main(void) {
  test_profile_of_part_of_a_concat();
  test_variables();
  test_custom_with_many_tensors();
  test_overlapping_outputs();
  test_large_results(TJ_ALWAYS);
  test_large_results(TJ_NEVER);
  Model m = open_model("rows", (tj_engine_options){0});
  test_results_as_inputs(m);
  test_unaligned_buffers(m);
  test_bad_handles(m);
  test_bad_tensors(m);
  close_model(m);
}
