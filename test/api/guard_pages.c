// Checks generated code, which sanitizers cannot see into. Linked into a copy of the library, this
// stands between the callers of run_plan and run_job and those functions. It runs their work twice,
// on copies of every buffer that lie against an unmapped page: first at their ends, then at their
// starts. What a kernel should only read is read-only, and what it has yet to write is rubbish.
//
// The second time, helpers take every task that they can, and must give the same bytes.
//
// To show that it catches an overrun, TOSA_JIT_PLANT names a kind of buffer and an end, as in
// "input end", and those buffers are made too short there.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jit/jit.h"

// NOLINTBEGIN: the linker chooses these names
__typeof__(run_plan) __real_run_plan, __wrap_run_plan;
__typeof__(run_job) __real_run_job, __wrap_run_job;
__typeof__(pool_run) __real_pool_run, __wrap_pool_run;
// NOLINTEND

enum { GUARD_BYTES = 1 << 20, RUBBISH = 0xFF };

// `count` buffers, `stride` apart, with guards before, between and after.
typedef struct Fenced {
  char *mapping, *data;
  size_t mapped, stride;
  size_t first, end; // the bytes of a buffer that exist: all, unless a fault is planted
} Fenced;

static _Thread_local bool is_helped;

static void require(bool holds) {
  if (holds) return;
  perror("guard pages");
  abort();
}

static size_t planted(const char *kind, bool at_end, size_t bytes) {
  char name[32];
  snprintf(name, sizeof name, "%s %s", kind, at_end ? "end" : "start");
  const char *plant = getenv("TOSA_JIT_PLANT");
  if (!plant || strcmp(plant, name) != 0) return 0;
  // A window is rounded up to a cache line, and the zeros suffice for the widest type.
  return !strcmp(kind, "window") ? MIN(bytes, CACHE_LINE) : !strcmp(kind, "zeros") ? bytes : 1;
}

static Fenced fence(const char *kind, size_t bytes, int count, bool at_end, const char *contents,
                    bool writable) {
  size_t cut = planted(kind, at_end, bytes);
  size_t open = (size_t)round_up((int64_t)(bytes - cut), sysconf(_SC_PAGESIZE));
  Fenced f = {.stride = open + GUARD_BYTES};
  f.first = at_end ? 0 : cut;
  f.end = at_end ? bytes - cut : bytes;
  f.mapped = GUARD_BYTES + (size_t)count * f.stride;
  f.mapping = mmap(NULL, f.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(f.mapping != MAP_FAILED);
  f.data = f.mapping + GUARD_BYTES + (at_end ? open - f.end : 0) - f.first;
  for (int i = 0; i < count; i++) {
    char *pages = f.mapping + GUARD_BYTES + (size_t)i * f.stride;
    require(!mprotect(pages, open, PROT_READ | PROT_WRITE));
    memset(pages, RUBBISH, open);
    if (contents) memcpy(f.data + f.first, contents + f.first, f.end - f.first);
    require(writable || !mprotect(pages, open, PROT_READ));
  }
  return f;
}

// Copies the buffer to `home`, if there is one.
static void unfence(Fenced f, char *home) {
  if (home) memcpy(home + f.first, f.data + f.first, f.end - f.first);
  if (f.mapping) munmap(f.mapping, f.mapped);
}

static Fenced fence_stage(const Run *run, const Stage *stage, bool at_end) {
  const Place *place = &run->plan->places[stage->id];
  const char *contents = run->memory[stage->id];
  size_t bytes = (size_t)place->bytes;
  if (place->window)
    return fence("window", (size_t)place->window, run->graph->engine->options.threads, at_end, NULL,
                 true);
  switch (stage->kind) {
  case STAGE_SCRATCH: return fence("scratch", bytes, 1, at_end, NULL, true);
  case STAGE_OUTPUT: return fence("output", bytes, 1, at_end, NULL, true);
  case STAGE_INPUT: return fence("input", bytes, 1, at_end, contents, false);
  default: return contents ? fence("weights", bytes, 1, at_end, contents, false) : (Fenced){0};
  }
}

// As if each share's thread had stalled in its first task. Left to chance, that would be rare.
void __wrap_pool_run(Pool *pool, int count, int shares, PoolTask *task, void *context) {
  if (!is_helped || shares < 2) {
    __real_pool_run(pool, count, shares, task, context);
    return;
  }
  for (int i = 0; i < shares; i++) {
    int first = share_start(count, shares, i);
    for (int n = share_start(count, shares, i + 1) - 1; n >= first; n--)
      task(context, i, n, n == first);
  }
}

static void require_same(Fenced f, const char *home) {
  if (!memcmp(home + f.first, f.data + f.first, f.end - f.first)) return;
  fputs("guard pages: the two runs gave different results\n", stderr);
  abort();
}

static tj_status run_fenced(const Run *run, bool at_end, tj_error *error) {
  const Program *program = run->plan->variant->program;
  size_t count = (size_t)program->stages.count;
  Fenced *fenced = calloc(count + 1, sizeof *fenced);
  void **memory = (void **)calloc(count + 1, sizeof *memory);
  // The cache may be changing the rest of the plan.
  Plan plan = {.variant = run->plan->variant, .symbols = run->symbols, .jobs = run->plan->jobs};
  plan.places = calloc(count + 1, sizeof(Place));
  require(fenced && memory && plan.places);
  for (size_t i = 0; i < count; i++) {
    fenced[i] = fence_stage(run, program->stages.items[i], at_end);
    memory[i] = fenced[i].data;
    plan.places[i] = run->plan->places[i];
    plan.places[i].stride = (int64_t)fenced[i].stride;
  }
  Fenced zeros = fence("zeros", (size_t)run->plan->zero_bytes, 1, at_end, run->zeros, false);
  Run copy = *run;
  copy.plan = &plan;
  copy.memory = memory;
  copy.zeros = zeros.data;
  is_helped = !at_end;
  tj_status status = __real_run_plan(&copy, error);
  is_helped = false;
  for (size_t i = 0; i < count; i++) {
    char *home = program->stages.items[i]->kind == STAGE_OUTPUT ? run->memory[i] : NULL;
    if (home && !at_end && status == TJ_OK) require_same(fenced[i], home);
    unfence(fenced[i], home);
  }
  unfence(zeros, NULL);
  free(plan.places);
  free((void *)memory);
  free(fenced);
  return status;
}

tj_status __wrap_run_plan(const Run *run, tj_error *error) {
  tj_status status = run_fenced(run, true, error);
  return status == TJ_OK ? run_fenced(run, false, error) : status;
}

// Only folding calls this from outside run.c. Its result is the first buffer, and may be partial.
void __wrap_run_job(const Run *run, const Job *job) {
  const Step *step = job->calls->step;
  void **memory = (void **)run->memory, *homes[MAX_BUFFERS];
  for (int at_end = 1; at_end >= 0; at_end--) {
    Fenced fenced[MAX_BUFFERS];
    for (int i = 0; i < step->buffers.count; i++) {
      const Stage *stage = step->buffers.items[i];
      size_t bytes = (size_t)(value_of(stage->size, NULL) * type_info[stage->type].size);
      homes[i] = memory[stage->id];
      fenced[i] = fence("fold", bytes, 1, at_end, homes[i], i == 0);
      memory[stage->id] = fenced[i].data;
    }
    Fenced zeros =
        fence("zeros", (size_t)value_of(step->kernel->zeros, NULL), 1, at_end, run->zeros, false);
    Run copy = *run;
    copy.zeros = zeros.data;
    __real_run_job(&copy, job);
    unfence(zeros, NULL);
    for (int i = step->buffers.count - 1; i >= 0; i--) {
      memory[step->buffers.items[i]->id] = homes[i];
      unfence(fenced[i], i == 0 && !at_end ? homes[i] : NULL);
    }
  }
}
