// Fails each allocation of a whole life of the library in turn. The call that meets the failure
// must say so, succeed when it is made again, and leak nothing.
#include <errno.h>
#include <malloc.h>

#include "harness.h"
#include "tosa_jit_dlpack.h"

static Meter meter;

static int copy(void *context, int inputs, int results, const tj_tensor *x, const tj_tensor *y) {
  (void)context, (void)inputs, (void)results;
  memcpy(y->data, x->data, tj_tensor_bytes(y));
  return 0;
}

static void add_length(void *sum, const char *text, size_t length) {
  (void)text;
  *(uint64_t *)sum += length;
}

static void count_kernel(void *sum, const tj_kernel_time *kernel) {
  (void)kernel;
  ++*(uint64_t *)sum;
}

typedef struct Life {
  const char *model;
  tj_tensor inputs[2];
  bool on_disk; // which also spares most lives the compiler
} Life;

// Returns a digest of all that came out.
static uint64_t live(const Life *life, const char *folder) {
  Model m;
  uint64_t sum = 0;
  tj_engine_options options = {1, .cache_dir = folder, .allocator = metered(&meter)};
  tj_graph_options bound = {.customs = &(tj_custom){"scale", (void (*)(void))copy, NULL}, 1};
  RETRIED(tj_engine_create(&options, &m.engine, &error));
  RETRIED(tj_graph_load_file(m.engine, model_path(life->model), &bound, &m.graph, &error));
  RETRIED(tj_session_create(m.graph, &m.session, &error));
  int count = tj_graph_output_count(m.graph);
  for (int i = 0; i < 2; i++) {
    tj_tensor out[2];
    RETRIED(tj_session_shapes(m.session, &life->inputs[i], 1, out, count, &error));
    RETRIED(tj_session_run(m.session, &life->inputs[i], 1, out, count, &error));
    for (int j = 0; j < count; j++) sum = sum * 31 + digest(&out[j]);
  }
  RETRIED(tj_graph_compile(m.graph, &life->inputs[1], 1, &error));
  RETRIED(tj_session_profile(m.session, life->inputs, 1, count_kernel, &(uint64_t){0}, &error));
  for (tj_view view = TJ_VIEW_SIGNATURE; view <= TJ_VIEW_CACHE; view++)
    if (view != TJ_VIEW_ASM && (view != TJ_VIEW_LLVM || !folder))
      RETRIED(tj_graph_print(m.graph, view, life->inputs, 1, add_length, &sum, &error));
  close_model((Model){NULL, m.graph, m.session});
  CHECK(stats(m).bytes == 0 && stats(m).kernels == 0);
  tj_engine_destroy(m.engine);
  CHECK(meter.bytes == 0);
  return sum;
}

static void fail_each(Life life) {
  char *folder = life.on_disk ? temporary_folder() : NULL;
  meter.fail_at = 0;
  uint64_t wanted = live(&life, folder);
  for (meter.fail_at = 1;; meter.fail_at++) {
    meter.calls = refusals = 0;
    CHECK(live(&life, folder) == wanted);
    CHECK(refusals == (meter.calls >= meter.fail_at));
    if (!refusals) break;
  }
  printf("%s: %zu allocations failed in turn\n", life.model, meter.fail_at - 1);
  for (int i = 0; i < 2; i++) free(life.inputs[i].data);
  free(folder);
}

// The allocations that write an entry and trim the folder.
static void fail_each_on_a_cold_disk(void) {
  tj_tensor x = matrix(2, 3), y;
  refusals = 1;
  for (size_t skip = 1; refusals; skip++) {
    char *folder = temporary_folder();
    meter.fail_at = refusals = 0;
    Model m = open_model("rows",
                         (tj_engine_options){2, .cache_dir = folder, .allocator = metered(&meter)});
    meter.fail_at = meter.calls + skip;
    RETRIED(tj_session_run(m.session, &x, 1, &y, 1, &error));
    check_rows(&x, &y);
    close_model(m);
    CHECK(meter.bytes == 0);
    free(folder);
  }
  free(x.data);
}

// A DLPack result belongs to no engine, so it comes from here and not from the allocator.
int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  enum { DLPACK_ALIGNMENT = 256 };
  if (alignment == DLPACK_ALIGNMENT && ++meter.calls == meter.fail_at) return ENOMEM;
  return (*memory = memalign(alignment, bytes)) ? 0 : ENOMEM;
}

static void fail_each_through_dlpack(void) {
  char *folder = temporary_folder();
  tj_tensor given = matrix(2, 3), x, y;
  int results_refused = 0;
  refusals = 1;
  for (size_t skip = 1; refusals; skip++) {
    meter.fail_at = refusals = 0;
    Model m = open_model("rows",
                         (tj_engine_options){1, .cache_dir = folder, .allocator = metered(&meter)});
    meter.fail_at = meter.calls + skip;
    DLTensor view;
    DLManagedTensor *result = &(DLManagedTensor){0};
    RETRIED(tj_tensor_to_dlpack(&given, &view, &error));
    RETRIED(tj_tensor_from_dlpack(&view, tj_graph_input(m.graph, 0), &x, &error));
    RETRIED(tj_session_shapes(m.session, &x, 1, &y, 1, &error));
    if (meter.calls + 1 == meter.fail_at) {
      FAILS(TJ_NO_MEMORY, "memory", tj_tensor_allocate_dlpack(&y, &result, &error));
      CHECK(!result && !y.data);
      refusals++, results_refused++;
    }
    OK(tj_tensor_allocate_dlpack(&y, &result, &error));
    RETRIED(tj_session_run_into(m.session, &x, 1, &y, 1, &error));
    close_model(m);
    CHECK(meter.bytes == 0 && result->dl_tensor.data == y.data);
    check_rows(&x, &y);
    result->deleter(result);
  }
  CHECK(results_refused == 1);
  free(given.data);
  free(folder);
}

int main(void) {
  int files = count_files("/proc/self/fd");
  fail_each((Life){"network", {image(2, 3), image(30, 30)}, true});
  fail_each((Life){"total", {matrix(1, 2), matrix(1, 2)}, true});
  fail_each((Life){"unranked", {matrix(1, 2), image(1, 2)}, false});
  fail_each_on_a_cold_disk();
  fail_each_through_dlpack();
  CHECK(count_files("/proc/self/fd") == files);
}
