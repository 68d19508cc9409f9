// Large graphs and tensors, on a thread with a small stack. Memory is checked; time is printed.
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

// Each writes the body of a function from %v0 to %r, and returns what that makes of 1.
typedef float Body(FILE *text, int size);

#define BINARY(op) "%%v%d = tosa." op " %%v%d, %%v%d : (!t, !t) -> !t\n"
#define RESULT "%%r = tosa.identity %%v%d : !t\n"

static float chain(FILE *text, int size) {
  for (int i = 1; i <= size; i++) fprintf(text, BINARY("add"), i, i - 1, 0);
  fprintf(text, RESULT, size);
  return (float)size + 1;
}

// Every value is used twice, so inlining them all would double the work at each step.
static float ladder(FILE *text, int size) {
  fputs("%v1 = tosa.abs %v0 : !t\n", text);
  for (int i = 2; i <= size; i++) fprintf(text, BINARY("maximum"), i, i - 1, i - 2);
  fprintf(text, RESULT, size);
  return 1;
}

// A chain whose values all stay live, to be summed in an order that scatters the free memory.
static float fan(FILE *text, int size) {
  int half = size / 2;
  for (int i = 1; i <= half; i++) fprintf(text, BINARY("minimum"), i, i - 1, 0);
  for (int i = 0; i < half; i++)
    fprintf(text, BINARY("add"), half + i + 1, half + i, 1 + i * 2 % half + i * 2 / half);
  fprintf(text, RESULT, size);
  return (float)half + 1;
}

// Nothing here fuses: a step for each operator.
static float reductions(FILE *text, int size) {
  for (int i = 1; i < size; i += 2) {
    fprintf(text, "%%v%d = tosa.reduce_max %%v%d {axis = %d : i32} : !t\n", i, i - 1, i / 2 % 2);
    fprintf(text, BINARY("add"), i + 1, i, 0);
  }
  fprintf(text, RESULT, size);
  return (float)size / 2 + 1;
}

static float views(FILE *text, int size) {
  for (int i = 1; i <= size; i++)
    fprintf(text,
            i % 2 ? "%%v%d = tosa.reverse %%v%d {axis = 1 : i32} : !t\n"
                  : "%%v%d = tosa.transpose %%v%d {perms = array<i32: 1, 0>} : !t\n",
            i, i - 1);
  fprintf(text, RESULT, size);
  return 1;
}

static float concat(FILE *text, int size) {
  for (int i = 1; i <= size; i++) fprintf(text, "%%v%d = tosa.abs %%v0 : !t\n", i);
  fputs("%all = tosa.concat %v0", text);
  for (int i = 1; i <= size; i++) fprintf(text, ", %%v%d", i);
  fputs(" {axis = 0 : i32} : (!t", text);
  for (int i = 1; i <= size; i++) fputs(", !t", text);
  fputs(") -> !t  %r = tosa.reduce_sum %all {axis = 0 : i32} : !t\n", text);
  return 2 * ((float)size + 1);
}

static float variables(FILE *text, int size) {
  for (int i = 1; i <= size / 4; i++)
    fprintf(text,
            "tosa.variable @s%d = dense<1.0> : tensor<2x2xf32>\n"
            "%%s%d = tosa.variable_read @s%d : !t\n"
            "%%v%d = tosa.add %%v%d, %%s%d : (!t, !t) -> !t\n"
            "tosa.variable_write @s%d, %%v0 : !t\n",
            i, i, i, i, i - 1, i, i);
  fprintf(text, RESULT, size / 4);
  return (float)size / 4 + 1;
}

static float custom(FILE *text, int size) {
  fputs("%r = tosa.custom %v0", text);
  for (int i = 1; i < size; i++) fputs(", %v0", text);
  fputs(" {operator_name = \"f\"} : (!t", text);
  for (int i = 1; i < size; i++) fputs(", !t", text);
  fputs(") -> !t\n", text);
  return 0;
}

// The caller frees it.
static char *write_model(Body *body, int size, float *result) {
  char *text;
  size_t length;
  FILE *file = open_memstream(&text, &length);
  CHECK(file);
  fputs("!t = tensor<?x?xf32> func.func @main(%v0: !t) -> !t {\n", file);
  *result = body(file, size);
  fputs("return %r : !t }", file);
  fclose(file);
  return text;
}

static const tj_tensor ones = {TJ_F32, 2, {2, 2}, (float[]){1, 1, 1, 1}};

static size_t peak_bytes(const char *name, Body *body, int size) {
  float wanted;
  char *text = write_model(body, size, &wanted);
  Meter meter = {0};
  clock_t start = clock();
  Model m = open_text(text, (tj_engine_options){1, .allocator = metered(&meter)}, NULL);
  tj_tensor y;
  OK(tj_session_run(m.session, &ones, 1, &y, 1, &error));
  CHECK(*(float *)y.data == wanted);
  int compiles = (int)stats(m).compiles;
  close_model(m);
  printf("%-10s %5d operators: %4d kernels, %6zu KiB, %5ld ms\n", name, size, compiles,
         meter.peak >> 10, (clock() - start) * 1000 / CLOCKS_PER_SEC);
  fflush(stdout);
  free(text);
  return meter.peak;
}

#define GROWS_EVENLY(body, size)                                                                   \
  do {                                                                                             \
    size_t small = peak_bytes(#body, body, size);                                                  \
    CHECK(peak_bytes(#body, body, 10 * (size)) < 13 * small);                                      \
  } while (0)

// Its tensors would be described on the stack.
static void test_custom_too_wide(void) {
  char *text = write_model(custom, 20000, &(float){0});
  Model m = open_text(text, (tj_engine_options){0},
                      &(tj_graph_options){.customs = &(tj_custom){"f", abort, NULL}, 1});
  FAILS(TJ_BAD_MODEL, "at most 256",
        tj_session_run(m.session, &ones, 1, &(tj_tensor){0}, 1, &error));
  close_model(m);
  free(text);
}

// The one call that runs LLVM on the host's own thread.
static void test_printing_code(void) {
  char *text = write_model(chain, 300, &(float){0});
  Model m = open_text(text, (tj_engine_options){0}, NULL);
  char *code = view_of(m.graph, TJ_VIEW_ASM, NULL);
  CHECK(strstr(code, "kernel0"));
  close_model(m);
  free(code);
  free(text);
}

// ---- Sizes

enum { ROWS = 32769, COLUMNS = 65537 };

// The untouched pages of the input all stand for one page of zeros.
static void test_input_past_two_to_the_31(void) {
  tj_tensor x = {TJ_I8, 2, {ROWS, COLUMNS}, NULL}, y[2];
  size_t bytes = tj_tensor_bytes(&x);
  int8_t *data = x.data =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(bytes > INT32_MAX && data != MAP_FAILED);
  madvise(data, bytes, MADV_HUGEPAGE); // fewer faults
  data[bytes - 1] = 7;
  for (tj_policy policy = TJ_ALWAYS; policy <= TJ_NEVER; policy++) {
    Model m =
        open_text("!t = tensor<?x?xi8> func.func @main(%x: !t) -> (!t, !t) {\n"
                  "  %0 = tosa.reduce_max %x {axis = 1 : i32} : !t\n"
                  "  %1 = tosa.reverse %x {axis = 0 : i32} : !t\n"
                  "  %2 = tosa.slice %1 {start = array<i64: 0, 65536>, size = array<i64: -1, 1>}"
                  "    : !t  return %0, %2 : !t, !t }",
                  (tj_engine_options){.policy = policy}, NULL);
    OK(tj_session_run(m.session, &x, 1, y, 2, &error));
    for (int i = 0; i < ROWS; i++)
      CHECK(((int8_t *)y[0].data)[i] == 7 * (i == ROWS - 1) && ((int8_t *)y[1].data)[i] == 7 * !i);
    close_model(m);
  }
  munmap(data, bytes);
}

// One piece of memory is mapped all along the output, but for its two ends, which are checked.
static void test_output_past_two_to_the_31(void) {
  const size_t piece = 4 << 20, bytes = (size_t)ROWS * COLUMNS, tail = (bytes / piece - 1) * piece;
  int8_t *data =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  int file = memfd_create("piece", MFD_CLOEXEC);
  CHECK(data != MAP_FAILED && file >= 0 && !ftruncate(file, (off_t)piece) && tail < INT32_MAX);
  for (size_t at = piece; at < tail; at += piece)
    CHECK(mmap(data + at, piece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
               file, 0) == data + at);
  static int8_t values[COLUMNS];
  tj_tensor x[] = {{TJ_I8, 2, {ROWS, 1}, values}, {TJ_I8, 2, {1, COLUMNS}, values}};
  tj_tensor y = {TJ_I8, 2, {ROWS, COLUMNS}, data};
  for (tj_policy policy = TJ_ALWAYS; policy <= TJ_NEVER; policy++) {
    for (size_t i = 0; i < COLUMNS; i++) values[i] = (int8_t)(i % 101 * policy);
    Model m = open_text("!t = tensor<?x?xi8> func.func @main(%a: !t, %b: !t) -> !t {\n"
                        "  %y = tosa.bitwise_xor %a, %b : (!t, !t) -> !t  return %y : !t }",
                        (tj_engine_options){1, .policy = policy}, NULL);
    OK(tj_session_run_into(m.session, x, 2, &y, 1, &error));
    for (size_t i = 0; i < bytes; i = i + 1 == piece ? tail : i + 1)
      CHECK(data[i] == (values[i / COLUMNS] ^ values[i % COLUMNS]));
    close_model(m);
  }
  munmap(data, bytes);
  close(file);
}

// 2^18 results of 2^46 bytes, the most for one tensor, add up to 0 in a size_t. They come from
// tosa.custom, which needs no kernels.
static void test_results_whose_sizes_wrap(void) {
  enum { RESULTS = 1 << 18, EACH = 256 };
  static tj_value values[RESULTS];
  static tj_port types[EACH];
  for (int i = 0; i < EACH; i++) types[i] = (tj_port){NULL, TJ_I8, 1, {INT64_C(1) << 46}};
  tj_attribute name = {"operator_name", TJ_WORD, .word = "f"};
  tj_operation operation = {"custom", .attributes = &name, .attribute_count = 1, .types = types};
  tj_graph_options bound = {.customs = &(tj_custom){"f", abort, NULL}, 1};
  Model m;
  tj_builder *builder;
  OK(tj_engine_create(NULL, &m.engine, &error));
  OK(tj_builder_create(m.engine, &bound, &builder, &error));
  for (int i = 0; i < RESULTS; i += EACH)
    OK(tj_builder_operator(builder, &operation, values + i, EACH, &error));
  OK(tj_builder_finish(builder, values, RESULTS, &m.graph, &error));
  tj_builder_destroy(builder);
  OK(tj_session_create(m.graph, &m.session, &error));
  static tj_tensor results[RESULTS];
  FAILS(TJ_NO_MEMORY, "9223372036854775807 bytes",
        tj_session_run(m.session, NULL, 0, results, RESULTS, &error));
  close_model(m);
}

static void test_under_a_cap(void) {
  Meter meter = {.cap = 4 << 20};
  tj_engine_options options = {.allocator = metered(&meter)};
  Model m = open_text("!t = tensor<?x?xf32> !big = tensor<1000000x1000000xf32>\n"
                      "func.func @main(%x: !t) -> !t { %c = arith.constant dense<2.0> : !big\n"
                      "  %s = tosa.slice %c {start = array<i64: 9, 9>, size = array<i64: 2, 2>}"
                      "    : (!big) -> !t\n"
                      "  %y = tosa.add %x, %s : (!t, !t) -> !t  return %y : !t }",
                      options, NULL);
  tj_tensor x = ones, y;
  OK(tj_session_run(m.session, &x, 1, &y, 1, &error));
  CHECK(((float *)y.data)[3] == 3);
  close_model(m);

  m = open_model("rows", options);
  x.shape[0] = x.shape[1] = 1 << 20;
  FAILS(TJ_NO_MEMORY, "out of memory", tj_session_run(m.session, &x, 1, &y, 1, &error));
  x.shape[0] = INT64_C(1) << 30;
  FAILS(TJ_BAD_INPUT, "too large", tj_session_run(m.session, &x, 1, &y, 1, &error));
  run_rows(m.session, 2, 2);
  close_model(m);
}

// Each row of the result needs every head of its batch item. A band that went back from there to
// the scores would hold 8 MiB of them, and each of its tasks would compute them all.
static void test_joined_heads_pass_through_small_windows(void) {
  enum { HEADS = 8, ROWS = 512, WIDTH = 16 };
  Meter meter = {.cap = 7 << 20};
  Model m = open_text(
      "!x = tensor<16x512x16xf32> !y = tensor<16x16x512xf32> !s = tensor<16x512x512xf32>\n"
      "!z = tensor<1xf32> !h = tensor<2x8x512x16xf32> !r = tensor<2x512x8x16xf32>\n"
      "func.func @main(%x: !x) -> !r { %z = arith.constant dense<0.0> : !z\n"
      "  %y = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (!x) -> !y\n"
      "  %s = tosa.matmul %x, %y, %z, %z : (!x, !y, !z, !z) -> !s\n"
      "  %m = tosa.matmul %s, %x, %z, %z : (!s, !x, !z, !z) -> !x\n"
      "  %h = tosa.reshape %m {new_shape = array<i64: 2, 8, 512, 16>} : (!x) -> !h\n"
      "  %r = tosa.transpose %h {perms = array<i32: 0, 2, 1, 3>} : (!h) -> !r\n"
      "  %c = tosa.reduce_max %r {axis = 3 : i32} : (!r) -> tensor<2x512x8x1xf32>\n"
      "  %d = tosa.maximum %r, %c : (!r, tensor<2x512x8x1xf32>) -> !r  return %d : !r }",
      (tj_engine_options){2, .allocator = metered(&meter)}, NULL);
  tj_tensor x = filled((tj_tensor){TJ_F32, 3, {2 * HEADS, ROWS, WIDTH}, NULL}), y;
  OK(tj_session_run(m.session, &x, 1, &y, 1, &error));
  const float (*head)[WIDTH] = x.data;
  float want = 0;
  for (int column = 0; column < WIDTH; column++) {
    float sum = 0;
    for (int i = 0; i < ROWS * WIDTH; i++)
      sum += head[0][i % WIDTH] * head[i / WIDTH][i % WIDTH] * head[i / WIDTH][column];
    if (sum > want) want = sum;
  }
  CHECK(want > 0 && *(float *)y.data == want);
  free(x.data);
  close_model(m);
}

static void *run_all(void *unused) {
  test_custom_too_wide();
  test_printing_code();
  test_under_a_cap();
  test_joined_heads_pass_through_small_windows();
  test_input_past_two_to_the_31();
  test_output_past_two_to_the_31();
  test_results_whose_sizes_wrap();
  GROWS_EVENLY(chain, 2000);
  GROWS_EVENLY(ladder, 2000);
  GROWS_EVENLY(fan, 2000);
  GROWS_EVENLY(reductions, 2000);
  GROWS_EVENLY(views, 2000);
  GROWS_EVENLY(variables, 2000);
  GROWS_EVENLY(concat, 20); // a kernel for each operand
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 512 << 10));
  CHECK(!pthread_create(&thread, &attributes, run_all, NULL) && !pthread_join(thread, NULL));
}
