// Lays out a signature: its jobs, and one scratch area in which stages share memory when their
// lives do not overlap.
#include <string.h>

#include "jit/jit.h"

#define ENDLESS (INT64_MAX / 2)
enum { MAX_CUSTOM_TENSORS = 256 };   // a call describes them on the host's stack
enum { PREFETCH_MARGIN = 64 << 10 }; // kernels prefetch past the end of a window
enum { STRIDES_AHEAD = 8, MAX_MARGIN = 1 << 20 };

// The free parts of the scratch area, in order. The last has no end.
typedef struct Gaps {
  Arena *arena;
  LIST(Range) list; // from `low` up to but excluding `high`
} Gaps;

static _Noreturn void fail_too_large(Arena *arena) {
  fail(arena, TJ_NO_MEMORY, NOWHERE, "the tensors in flight are too large to address");
}

static void remove_gap(Gaps *gaps, int i) {
  memmove(gaps->list.items + i, gaps->list.items + i + 1,
          (size_t)(--gaps->list.count - i) * sizeof(Range));
}

static int64_t take(Gaps *gaps, int64_t bytes) {
  for (int i = 0; i < gaps->list.count; i++) {
    Range *gap = &gaps->list.items[i];
    int64_t offset = gap->low;
    if (gap->high - offset < bytes) continue;
    if ((gap->low += bytes) == gap->high) remove_gap(gaps, i);
    return offset;
  }
  fail_too_large(gaps->arena);
}

static void give_back(Gaps *gaps, int64_t offset, int64_t bytes) {
  Range freed = {offset, offset + bytes};
  int i = 0;
  while (i < gaps->list.count && gaps->list.items[i].high < freed.low) i++;
  for (; i < gaps->list.count && gaps->list.items[i].low <= freed.high; remove_gap(gaps, i))
    freed =
        (Range){MIN(freed.low, gaps->list.items[i].low), MAX(freed.high, gaps->list.items[i].high)};
  PUSH(gaps->arena, gaps->list, freed);
  memmove(gaps->list.items + i + 1, gaps->list.items + i,
          (size_t)(gaps->list.count - 1 - i) * sizeof(Range));
  gaps->list.items[i] = freed;
}

static int64_t reserved(const Place *place) {
  return round_up(place->bytes, CACHE_LINE) + place->margin;
}

// The processor prefetches several of a contraction's tiles past the end of a stage, and would take
// lines there that another core is using.
static void leave_margins(Plan *plan, const Job *job) {
  for (int i = 0; i < job->steps && job->tasks > 1; i++) {
    const Step *step = job->calls[i].step;
    int64_t units = value_of(step->kernel->units, plan->symbols);
    for (int j = 0; j < step->buffers.count && kernel_dot(step->kernel); j++) {
      Place *place = &plan->places[step->buffers.items[j]->id];
      int64_t margin = MIN(place->bytes / units, MAX_MARGIN / STRIDES_AHEAD) * STRIDES_AHEAD;
      place->margin = MAX(place->margin, round_up(margin, CACHE_LINE));
    }
  }
}

// Returns the bytes of windows that a thread needs.
static int64_t place_stages(Plan *plan) {
  const Program *program = plan->variant->program;
  Gaps gaps = {&plan->arena, {0}};
  int64_t most = 0;
  PUSH(gaps.arena, gaps.list, (Range){0, ENDLESS});
  for (int first = 0, end; first < program->steps.count; first = end) {
    int64_t windows = 0;
    end = first + MAX(plan->jobs[first].steps, 1);
    for (int i = first; i < end; i++)
      for (const Stage *stage = program->steps.items[i]->born; stage; stage = stage->next_born) {
        Place *place = &plan->places[stage->id];
        place->offset = place->window ? windows : take(&gaps, reserved(place));
        windows += place->window;
        if (place->window) most = MAX(most, windows + place->margin);
        if (!place->window)
          plan->scratch_bytes = MAX(plan->scratch_bytes, place->offset + reserved(place));
      }
    for (int i = first; i < end; i++)
      for (const Stage *stage = program->steps.items[i]->dead; stage; stage = stage->next_dead)
        if (!plan->places[stage->id].window)
          give_back(&gaps, plan->places[stage->id].offset, reserved(&plan->places[stage->id]));
  }
  return most;
}

// Each thread has all its windows in an area of its own, so their lines never pass between cores.
static void place_windows(Plan *plan, int64_t bytes, int threads) {
  int64_t stride = bytes + (threads > 1 ? PREFETCH_MARGIN : 0);
  if (!bytes) return;
  if (stride > (ENDLESS - plan->scratch_bytes) / threads) fail_too_large(&plan->arena);
  for (int i = 0; i < plan->variant->program->stages.count; i++) {
    if (!plan->places[i].window) continue;
    plan->places[i].offset += plan->scratch_bytes;
    plan->places[i].stride = stride;
  }
  plan->scratch_bytes += threads * stride;
}

void list_calls(Arena *arena, Job *job, Step *const *steps, const int64_t *symbols,
                const Place *places) {
  job->calls = NEW_ARRAY(arena, KernelCall, job->steps);
  for (int i = 0; i < job->steps; i++) {
    const Step *step = steps[i];
    Argument *arguments = NEW_ARRAY(arena, Argument, step->buffers.count);
    for (int j = 0; j < step->buffers.count; j++) {
      const Stage *stage = step->buffers.items[j];
      int size = type_info[stage->type].size;
      int writer = places && places[stage->id].window ? stage->first_step - steps[0]->index : -1;
      arguments[j] =
          (Argument){stage->id, size, writer, value_of(step->origins[j], symbols) * size};
    }
    job->calls[i] = (KernelCall){step, step->kernel->id, step->buffers.count,
                                 value_of(step->kernel->columns, symbols), .arguments = arguments};
  }
}

void plan_layout(Plan *plan, const tj_engine *engine) {
  const Program *program = plan->variant->program;
  plan->places = NEW_ARRAY(&plan->arena, Place, program->stages.count);
  plan->jobs = NEW_ARRAY(&plan->arena, Job, program->steps.count);
  for (int i = 0; i < program->stages.count; i++) {
    const Stage *stage = program->stages.items[i];
    int64_t size = value_of(stage->size, plan->symbols);
    if (size > MAX_TENSOR_BYTES)
      fail(&plan->arena, TJ_BAD_INPUT, stage->op ? stage->op->where : NOWHERE,
           "a tensor is too large to address");
    plan->places[i].bytes = size * type_info[stage->type].size;
  }
  for (int i = program->steps.count - 1; i >= 0; i--) {
    const Step *step = program->steps.items[i];
    if (step->kind == STEP_CUSTOM && step->buffers.count > MAX_CUSTOM_TENSORS)
      fail(&plan->arena, TJ_BAD_MODEL, step->op->where,
           "tosa.custom: it may have at most %d operands and results", MAX_CUSTOM_TENSORS);
    if (step->kernel) i = plan_job(plan, engine, i);
  }
  for (int i = 0; i < program->steps.count; i++) {
    list_calls(&plan->arena, &plan->jobs[i], program->steps.items + i, plan->symbols, plan->places);
    plan_claims(plan, engine, i);
    leave_margins(plan, &plan->jobs[i]);
  }
  for (int i = 0; i < program->kernels.count; i++)
    plan->zero_bytes =
        MAX(plan->zero_bytes, value_of(program->kernels.items[i]->zeros, plan->symbols));
  place_windows(plan, place_stages(plan), engine->options.threads);
}
