#include "harness.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

_Thread_local tj_error error;

void check_failed(const char *file, int line, const char *what) {
  fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what, error.message);
  abort();
}

void nap(void) { usleep(1000); }

// ---- Models

const char *model_path(const char *name) {
  static _Thread_local char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s.mlir", MODELS, name);
  return path;
}

Model open_model(const char *name, tj_engine_options options) {
  Model m;
  OK(tj_engine_create(&options, &m.engine, &error));
  OK(tj_graph_load_file(m.engine, model_path(name), NULL, &m.graph, &error));
  OK(tj_session_create(m.graph, &m.session, &error));
  return m;
}

Model open_text(const char *text, tj_engine_options options,
                const tj_graph_options *graph_options) {
  Model m;
  OK(tj_engine_create(&options, &m.engine, &error));
  OK(tj_graph_load(m.engine, text, strlen(text), graph_options, &m.graph, &error));
  OK(tj_session_create(m.graph, &m.session, &error));
  return m;
}

void close_model(Model model) {
  tj_session_destroy(model.session);
  tj_graph_destroy(model.graph);
  tj_engine_destroy(model.engine);
}

tj_stats stats(Model model) { return tj_engine_stats(model.engine); }

static void append(void *file, const char *text, size_t length) { fwrite(text, 1, length, file); }

char *view_of(tj_graph *graph, tj_view view, const tj_tensor *input) {
  char *text;
  size_t length;
  FILE *file = open_memstream(&text, &length);
  CHECK(file);
  OK(tj_graph_print(graph, view, input, input != NULL, append, file, &error));
  fclose(file);
  return text;
}

tj_tensor filled(tj_tensor tensor) {
  size_t count = tj_tensor_bytes(&tensor) / sizeof(float);
  float *data = tensor.data = malloc(count * sizeof *data);
  CHECK(data);
  for (size_t i = 0; i < count; i++) data[i] = (float)((i * 7 + count) % 11) - 5;
  return tensor;
}

tj_tensor matrix(int64_t rows, int64_t columns) {
  return filled((tj_tensor){TJ_F32, 2, {rows, columns}, NULL});
}

tj_tensor image(int64_t height, int64_t width) {
  return filled((tj_tensor){TJ_F32, 4, {1, height, width, 16}, NULL});
}

uint64_t digest(const tj_tensor *tensor) {
  uint64_t hash = 0;
  for (size_t i = 0, count = tj_tensor_bytes(tensor) / sizeof(uint32_t); i < count; i++)
    hash = (hash + ((const uint32_t *)tensor->data)[i] + 1) * UINT64_C(0x100000001B3);
  return hash;
}

void check_rows(const tj_tensor *input, const tj_tensor *result) {
  int64_t rows = input->shape[0], columns = input->shape[1];
  CHECK(result->rank == 2 && result->shape[0] == rows && result->shape[1] == columns);
  const float *x = input->data, *y = result->data;
  for (int64_t row = 0; row < rows; row++, x += columns, y += columns) {
    float sum = 0;
    for (int64_t i = 0; i < columns; i++) sum += x[i];
    for (int64_t i = 0; i < columns; i++) CHECK(y[i] == x[i] * x[i] + sum);
  }
}

void run_rows(tj_session *session, int64_t rows, int64_t columns) {
  tj_tensor x = matrix(rows, columns), y;
  OK(tj_session_run(session, &x, 1, &y, 1, &error));
  check_rows(&x, &y);
  free(x.data);
}

uint64_t run_network(tj_session *session, int64_t height, int64_t width) {
  tj_tensor x = image(height, width), y;
  OK(tj_session_run(session, &x, 1, &y, 1, &error));
  free(x.data);
  return digest(&y);
}

// ---- Memory

static void *allocate(void *context, size_t bytes) {
  Meter *meter = context;
  if (++meter->calls == meter->fail_at || (meter->cap && meter->bytes + bytes > meter->cap))
    return NULL;
  void *memory = malloc(bytes);
  size_t held = meter->bytes += malloc_usable_size(memory);
  if (held > meter->peak) meter->peak = held;
  return memory;
}

static void release(void *context, void *memory) {
  ((Meter *)context)->bytes -= malloc_usable_size(memory);
  free(memory);
}

tj_allocator metered(Meter *meter) { return (tj_allocator){allocate, release, meter}; }

int refusals;

bool ran_out(tj_status status) {
  if (status == TJ_OK) return false;
  CHECK(status == TJ_NO_MEMORY && error.status == status && strstr(error.message, "memory"));
  refusals++;
  return true;
}

// ---- The process

// Counts the lines that hold `words`, and reads the number after them in the last.
static int scan_file(const char *path, const char *words, long *number) {
  FILE *file = fopen(path, "re");
  CHECK(file);
  int count = 0;
  for (char line[PATH_MAX + 200]; fgets(line, sizeof line, file);) {
    const char *found = strstr(line, words);
    if (found) *number = strtol(found + strlen(words), NULL, 10);
    count += found != NULL;
  }
  fclose(file);
  return count;
}

int mappings(const char *words) { return scan_file("/proc/self/maps", words, &(long){0}); }

long process_status(const char *field) {
  long number = 0;
  CHECK(scan_file("/proc/self/status", field, &number) == 1);
  return number;
}

int count_files(const char *folder) {
  DIR *entries = opendir(folder);
  CHECK(entries);
  int count = 0;
  for (struct dirent *entry; (entry = readdir(entries));) count += entry->d_name[0] != '.';
  closedir(entries);
  return count;
}

static char root[PATH_MAX];

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

static void remove_root(void) { nftw(root, remove_file, 8, FTW_DEPTH | FTW_PHYS); }

char *temporary_folder(void) {
  if (!*root) {
    const char *parent = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/tosa api XXXXXX", parent ? parent : "/tmp");
    CHECK(mkdtemp(root) && !atexit(remove_root));
  }
  char *path;
  CHECK(asprintf(&path, "%s/XXXXXX", root) > 0 && mkdtemp(path));
  return path;
}

int start_child(void (*body)(void *), void *context) {
  int child = fork();
  CHECK(child >= 0);
  if (child) return child;
  body(context);
  _exit(0);
}

bool child_passed(int child) {
  int status;
  return waitpid(child, &status, 0) == child && status == 0;
}
