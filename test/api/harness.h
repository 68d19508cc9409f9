// What the tests of the public API share. A failed check prints its place and ends the program.
#ifndef TJ_TEST_API_HARNESS_H
#define TJ_TEST_API_HARNESS_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tosa_jit.h"

// For the calls that OK and FAILS wrap.
extern _Thread_local tj_error error;

_Noreturn void check_failed(const char *file, int line, const char *what);
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : check_failed(__FILE__, __LINE__, #__VA_ARGS__))
#define OK(...) CHECK((__VA_ARGS__) == TJ_OK)
#define FAILS(wanted, words, ...)                                                                  \
  CHECK((error = (tj_error){0}, __VA_ARGS__) == (wanted) && error.status == (wanted) &&            \
        strstr(error.message, words))
// Waits for another thread. If that never comes, the test's time limit ends it.
#define AWAIT(...)                                                                                 \
  while (!(__VA_ARGS__)) nap()
void nap(void);

// ---- Models: the files in models/, whose inputs and results are all f32

typedef struct Model {
  tj_engine *engine;
  tj_graph *graph;
  tj_session *session;
} Model;

// The text lasts until this thread's next call.
const char *model_path(const char *name);
Model open_model(const char *name, tj_engine_options options);
Model open_text(const char *text, tj_engine_options options, const tj_graph_options *graph_options);
void close_model(Model model);
tj_stats stats(Model model);
// The caller frees the text.
char *view_of(tj_graph *graph, tj_view view, const tj_tensor *input);

// Fills it with small integers. The caller frees the data.
tj_tensor filled(tj_tensor tensor);
tj_tensor matrix(int64_t rows, int64_t columns);
tj_tensor image(int64_t height, int64_t width);
uint64_t digest(const tj_tensor *tensor);

// Checks every element of a result of rows.mlir.
void check_rows(const tj_tensor *input, const tj_tensor *result);
void run_rows(tj_session *session, int64_t rows, int64_t columns);
// The digest of the result of network.mlir.
uint64_t run_network(tj_session *session, int64_t height, int64_t width);

// ---- Memory

// Counts what passes through it. Allocation number `fail_at`, from 1, fails, as does any that would
// take `bytes` past `cap`; zero turns either off.
typedef struct Meter {
  atomic_size_t calls, bytes, peak, fail_at, cap;
} Meter;

tj_allocator metered(Meter *meter);

// As OK, but a call that runs out of memory is counted, and must work when it is made again.
#define RETRIED(...) CHECK(!ran_out(__VA_ARGS__) || (__VA_ARGS__) == TJ_OK)
extern int refusals;
bool ran_out(tj_status status);

// ---- The process

// How many lines of /proc/self/maps hold `words`.
int mappings(const char *words);
// A number from /proc/self/status, such as "VmRSS:" or "Threads:".
long process_status(const char *field);
// Of files whose names do not start with a dot.
int count_files(const char *folder);
// An empty private folder, which is removed at exit. The caller frees the name.
char *temporary_folder(void);
// Runs body(context) in a child, where checks work as here.
int start_child(void (*body)(void *), void *context);
bool child_passed(int child);

#endif
