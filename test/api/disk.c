// Machine code on disk.
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

// A new engine runs two signatures.
static tj_stats visit(const char *folder, const char *cpu) {
  Model m = open_model("rows", (tj_engine_options){1, TJ_ALWAYS, .cache_dir = folder, .cpu = cpu});
  run_rows(m.session, 5, 37);
  run_rows(m.session, 5, 38);
  tj_stats s = stats(m);
  close_model(m);
  return s;
}

static glob_t entries(const char *folder) {
  char pattern[PATH_MAX];
  glob_t found;
  snprintf(pattern, sizeof pattern, "%s/tosa-kernel-*", folder);
  CHECK(!glob(pattern, 0, NULL, &found));
  return found;
}

static struct stat status_of(const char *path) {
  struct stat status;
  CHECK(!stat(path, &status));
  return status;
}

static void test_reuse(const char *parent) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/new/caf\xC3\xA9 cache", parent);
  mode_t mask = umask(0);
  tj_stats cold = visit(folder, NULL), warm = visit(folder, NULL);
  umask(mask);
  CHECK(cold.compiles && !cold.disk_loads && !warm.compiles && warm.disk_loads == cold.compiles);
  glob_t files = entries(folder);
  CHECK(files.gl_pathc == cold.compiles && !(status_of(folder).st_mode & 077));
  CHECK(!(status_of(files.gl_pathv[0]).st_mode & 077));
  globfree(&files);
}

static void test_refusal(const char *folder) {
  tj_engine *engine;
  for (mode_t others = S_IWOTH; others <= S_IWGRP; others <<= 3) {
    CHECK(!chmod(folder, S_IRWXU | others));
    FAILS(TJ_SYSTEM_ERROR, "others can write",
          tj_engine_create(&(tj_engine_options){.cache_dir = folder}, &engine, &error));
  }
  FAILS(TJ_SYSTEM_ERROR, "cannot open the cache folder",
        tj_engine_create(&(tj_engine_options){.cache_dir = model_path("rows")}, &engine, &error));
  CHECK(!engine);
}

enum { EMPTIED, CUT, FLIPPED, WRITABLE, LINKED, PIPE, STALE, DAMAGE_COUNT };

static void damage(int kind, const char *path, const char *other) {
  off_t size = status_of(path).st_size;
  int file = open(path, O_RDWR | O_CLOEXEC);
  CHECK(file >= 0);
  char byte;
  switch (kind) {
  case EMPTIED: CHECK(!ftruncate(file, 0)); break;
  case CUT: CHECK(!ftruncate(file, size - 1)); break;
  case FLIPPED:
    CHECK(pread(file, &byte, 1, size / 2) == 1);
    CHECK(pwrite(file, &(char){(char)~byte}, 1, size / 2) == 1);
    break;
  case WRITABLE: CHECK(!fchmod(file, 0666)); break;
  case LINKED: CHECK(!unlink(path) && !symlink(other, path)); break;
  case PIPE: CHECK(!unlink(path) && !mkfifo(path, 0600)); break;
  case STALE: CHECK(!unlink(path) && !link(other, path)); break; // sound, but for another key
  }
  close(file);
}

static void test_damage(const char *folder) {
  uint64_t kernels = visit(folder, NULL).compiles;
  glob_t files = entries(folder);
  CHECK(files.gl_pathc >= 2);
  for (int kind = 0; kind < DAMAGE_COUNT; kind++) {
    damage(kind, files.gl_pathv[0], files.gl_pathv[1]);
    tj_stats s = visit(folder, NULL);
    CHECK(s.compiles == 1 && s.disk_loads == kernels - 1);
    CHECK(visit(folder, NULL).compiles == 0);
  }
  globfree(&files);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) CHECK(visit(folder, "sse4").disk_loads == 0);
#endif
}

static void run_many(void *folder) {
  Model m = open_model("rows", (tj_engine_options){1, TJ_ALWAYS, .cache_dir = folder});
  for (int columns = 30; columns < 40; columns++) run_rows(m.session, 5, columns);
  close_model(m);
}

static void test_sharing(const char *folder) {
  int children[3];
  for (int i = 0; i < 3; i++) children[i] = start_child(run_many, (void *)folder);
  for (int i = 0; i < 3; i++) CHECK(child_passed(children[i]));
  tj_stats s = visit(folder, NULL);
  CHECK(!s.compiles && (uint64_t)count_files(folder) == 5 * s.disk_loads);
}

// A limit on the size of files cuts a write short, as a full disk does.
static void visit_full_disk(void *folder) {
  CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}));
  CHECK(visit(folder, NULL).compiles);
}

static void test_full_disk(const char *folder) {
  CHECK(child_passed(start_child(visit_full_disk, (void *)folder)));
  CHECK(count_files(folder) == 0);
}

static void make_old_file(const char *folder, const char *prefix, int number) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s%d", folder, prefix, number);
  int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  CHECK(file >= 0 && !ftruncate(file, 100 << 10) && !futimens(file, (struct timespec[2]){0}));
  close(file);
}

// The old files stand for entries.
static void test_size_bound(const char *folder) {
  for (int i = 0; i < 30; i++) make_old_file(folder, "tosa-kernel-0123", i);
  make_old_file(folder, "notes", 0);
  Model m = open_model("rows", (tj_engine_options){.cache_bytes = 1, .cache_dir = folder});
  run_rows(m.session, 5, 37);
  close_model(m);
  glob_t files = entries(folder);
  off_t bytes = 0;
  for (size_t i = 0; i < files.gl_pathc; i++) bytes += status_of(files.gl_pathv[i]).st_size;
  CHECK(bytes <= 1 << 20 && (size_t)count_files(folder) == files.gl_pathc + 1);
  CHECK(visit(folder, NULL).disk_loads); // the newest was kept
  globfree(&files);
}

int main(void) {
  void (*tests[])(const char *) = {test_reuse,   test_refusal,   test_damage,
                                   test_sharing, test_full_disk, test_size_bound};
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
    char *folder = temporary_folder();
    tests[i](folder);
    free(folder);
  }
}
