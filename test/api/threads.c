// What one thread may do while another is inside the library.
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "harness.h"

// An allocator that holds up the library's own threads, which allocate only to compile.
static _Thread_local bool is_ours;
static atomic_bool holding;
static atomic_int held;

static void *allocate_or_hold(void *context, size_t bytes) {
  (void)context;
  if (!is_ours && holding) held++;
  AWAIT(is_ours || !holding);
  return malloc(bytes);
}

static void release(void *context, void *memory) {
  (void)context;
  free(memory);
}

static Model open_holdable(const char *name, tj_policy policy) {
  is_ours = true;
  held = 0;
  return open_model(name,
                    (tj_engine_options){2, policy, .allocator = {allocate_or_hold, release, NULL}});
}

static void *run_new_signature(void *graph) {
  is_ours = true;
  tj_session *session;
  OK(tj_session_create(graph, &session, &error));
  run_rows(session, 7, 77);
  tj_session_destroy(session);
  return NULL;
}

static void test_misses_share_a_compile(void) {
  Model m = open_holdable("rows", TJ_ALWAYS);
  run_rows(m.session, 2, 20);
  uint64_t kernels = stats(m).compiles;
  run_rows(m.session, 3, 30);
  holding = true;
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) CHECK(!pthread_create(&threads[i], NULL, run_new_signature, m.graph));
  AWAIT(held && stats(m).misses == 4);
  run_rows(m.session, 2, 20); // a hit, which would hang here if it waited for the compiler
  holding = false;
  for (int i = 0; i < 2; i++) CHECK(!pthread_join(threads[i], NULL));
  CHECK(stats(m).compiles == 3 * kernels && stats(m).plans == 3);
  close_model(m);
}

static void *let_go_of_two(void *unused) {
  AWAIT(held == 2);
  holding = false;
  return unused;
}

static void test_kernels_compile_in_parallel(void) {
  Model m = open_holdable("network", TJ_ALWAYS);
  run_network(m.session, 2, 2);
  holding = true;
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, let_go_of_two, NULL));
  run_network(m.session, 3, 3);
  CHECK(!pthread_join(thread, NULL));
  close_model(m);
}

static void *let_go_after_eviction(void *engine) {
  AWAIT(tj_engine_stats(engine).plans == 0);
  holding = false;
  return NULL;
}

static void test_destroying_under_the_specialiser(void) {
  Model m = open_holdable("rows", TJ_ADAPTIVE);
  run_rows(m.session, 2, 20);
  run_rows(m.session, 3, 30);
  tj_tensor x = matrix(300, 300), y;
  for (holding = true; !held;) OK(tj_session_run(m.session, &x, 1, &y, 1, &error));
  run_rows(m.session, 4, 40); // an unseen shape does not wait for it
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, let_go_after_eviction, m.engine));
  close_model((Model){NULL, m.graph, m.session});
  CHECK(!pthread_join(thread, NULL));
  CHECK(stats(m).bytes == 0 && stats(m).kernels == 0);
  tj_engine_destroy(m.engine);
  free(x.data);
}

// ---- Cancelling

static tj_session *looping;
static atomic_bool returned;

static void cancel_on_signal(int number) {
  (void)number;
  tj_session_cancel(looping); // NOLINT(bugprone-signal-handler)
}

// Unlike a stop, a cancel that comes before the run is forgotten, so this keeps at it.
static void *keep_cancelling(void *victim) {
  for (; !returned; nap())
    if (victim)
      pthread_kill(*(pthread_t *)victim, SIGUSR1);
    else
      tj_session_cancel(looping);
  return NULL;
}

static void test_cancel(void) {
  Model m = open_model("loop", (tj_engine_options){0});
  looping = m.session;
  CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = cancel_on_signal}, NULL));
  pthread_t self = pthread_self(), thread;
  for (int by_signal = 0; by_signal < 2; by_signal++) {
    float value = 3;
    tj_tensor x = {TJ_F32, 2, {1, 1}, &value}, y;
    tj_session_cancel(m.session);
    OK(tj_session_run(m.session, &x, 1, &y, 1, &error));
    CHECK(*(float *)y.data == 192);
    value = 0;
    returned = false;
    CHECK(!pthread_create(&thread, NULL, keep_cancelling, by_signal ? &self : NULL));
    FAILS(TJ_CANCELLED, "cancelled", tj_session_run(m.session, &x, 1, &y, 1, &error));
    returned = true;
    CHECK(!pthread_join(thread, NULL));
  }
  close_model(m);
}

static void *stop_once(void *session) {
  tj_session_stop(session);
  return NULL;
}

static int stop_from_inside(void *session, int inputs, int results, const tj_tensor *x,
                            const tj_tensor *y) {
  (void)inputs, (void)results, (void)x, (void)y;
  tj_session_stop(*(tj_session **)session);
  return 0;
}

static void test_stop_ends_a_run(void) {
  Model m;
  tj_custom custom = {"stop", (void (*)(void))stop_from_inside, &m.session};
  m = open_text("!t = tensor<f32> func.func @main(%x: !t) -> !t {\n"
                "  %y = tosa.custom %x {operator_name = \"stop\"} : (!t) -> !t\n"
                "  %z = tosa.abs %y : !t  return %z : !t }",
                (tj_engine_options){0}, &(tj_graph_options){.customs = &custom, .custom_count = 1});
  tj_tensor x = {TJ_F32, .data = &(float){0}}, y;
  FAILS(TJ_CANCELLED, "cancelled", tj_session_run(m.session, &x, 1, &y, 1, &error));
  close_model(m);
}

static void test_stop_is_never_lost(void) {
  Model m = open_model("loop", (tj_engine_options){0});
  tj_tensor endless = {TJ_F32, 2, {1, 1}, &(float){0}}, brief = {TJ_F32, 2, {1, 1}, &(float){3}}, y;
  for (int i = 0; i < 50; i++) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, stop_once, m.session));
    FAILS(TJ_CANCELLED, "", tj_session_run(m.session, &endless, 1, &y, 1, &error));
    CHECK(!pthread_join(thread, NULL));
    for (int again = 0; again < 2; again++)
      FAILS(TJ_CANCELLED, "stopped", tj_session_run(m.session, &brief, 1, &y, 1, &error));
    tj_session_resume(m.session);
    OK(tj_session_run(m.session, &brief, 1, &y, 1, &error));
  }
  close_model(m);
}

int main(void) {
  test_misses_share_a_compile();
  test_kernels_compile_in_parallel();
  test_destroying_under_the_specialiser();
  test_cancel();
  test_stop_ends_a_run();
  test_stop_is_never_lost();
}
