// Bands: consecutive kernels that are run together in strips.
//
// Each thread takes a share of the last kernel's units, a strip at a time. Going back through the
// band, the indices of a kernel's loads are bounded over its units, which says what units of the
// kernels before it are needed. Those write to a small window, not to their whole stage; what one
// strip shares with the next is kept, so only the borders between threads are computed twice.
//
// This one rule keeps attention scores, the wide middle of an inverted residual block, Winograd's
// transforms and the pieces of a softmax in cache, and it spares the threads a join between them.
#include <math.h>

#include "jit/jit.h"

enum { MAX_STEPS = 24, LEAST_STAGE_BYTES = 24 << 10, TRIAL_STRIPS = 64 };
enum { FREED_PER_MOVED = 2, REREAD_PER_KEPT = 4 };
enum { TASKS_OF_REST = 3, FINEST_TASKS = 16 }; // to a share
// Of weights in a cycle, without slowing the multiplies: from memory, and when just read.
enum { STREAMED_BYTES = 3, REREAD_BYTES = 6 };
#define MAX_RECOMPUTED 0.06 // of a band's work
#define MAX_IMBALANCE 1.1
#define WIDE_WINDOW 4.0 // times the strip's share of the stage

#define NOTHING ((Range){INT64_MAX, INT64_MIN})

typedef struct Band {
  Plan *plan;
  Step *const *steps;
  int first, last;
  int64_t units, grain; // of the last step, which are cut only at multiples of the grain
  double cycles;
  double bytes, reread; // of the stages inside it, and of the weights that every strip reads
} Band;

static int64_t count_grains(const Band *b) { return ceil_div(b->units, b->grain); }
static int64_t first_unit(const Band *b, int64_t grain) { return MIN(grain * b->grain, b->units); }

// ---- What some units read

typedef struct Reach {
  const Kernel *kernel;
  const Stage *stage; // one of the kernel's own buffers
  const int64_t *symbols;
  Range variables[MAX_VARIABLES], elements;
} Reach;

static void reach_box(Reach *r) {
  for (int i = 0; i < r->kernel->loads.count; i++) {
    Node load = r->kernel->loads.items[i];
    if (load->stage != r->stage) continue;
    Range range = load->args[0] ? (Range){INT64_MIN, INT64_MAX}
                                : extent_range(load->offset, r->symbols, r->variables);
    // A contraction reads a group of narrow elements as one word.
    Node dot = kernel_dot(r->kernel);
    if (dot && range.high < INT64_MAX - MAX_GROUP) range.high += dot->value.integer - 1;
    r->elements = (Range){MIN(r->elements.low, range.low), MAX(r->elements.high, range.high)};
  }
}

// Covers the iterations [low, high] of the unit loops from `depth` in with boxes. They have `size`.
static void reach_units(Reach *r, int depth, int64_t size, int64_t low, int64_t high) {
  if (depth == r->kernel->unit_loops) {
    reach_box(r);
    return;
  }
  const Loop *loop = &r->kernel->loops[depth];
  int64_t inner = size / value_of(loop->count, r->symbols);
  int64_t extent = value_of(loop->extent, r->symbols);
  while (low <= high) {
    int64_t first = low / inner, whole = low % inner ? 0 : (high + 1 - low) / inner;
    int64_t end = whole ? low + whole * inner : MIN(high + 1, (first + 1) * inner);
    int64_t last = (end - 1) / inner;
    if (loop->variable->variables)
      r->variables[loop->variable->value] =
          (Range){first * loop->step, MIN((last + 1) * loop->step, extent) - 1};
    reach_units(r, depth + 1, inner, low % inner, (end - 1) % inner);
    low = end;
  }
}

// The elements of the step's buffer number `slot` that the units [begin, end) may read.
static Range reach(const Step *step, int slot, const int64_t *symbols, int64_t begin, int64_t end) {
  Reach r = {step->kernel, step->kernel->buffers.items[slot], symbols, .elements = NOTHING};
  for (int i = 0; i < MAX_VARIABLES; i++) r.variables[i] = (Range){0, -1};
  reach_units(&r, 0, value_of(step->kernel->units, symbols), begin, end - 1);
  int64_t origin = value_of(step->origins[slot], symbols);
  int64_t size = value_of(step->buffers.items[slot]->size, symbols);
  if (r.elements.low >= size - origin) return NOTHING;
  return (Range){MAX(r.elements.low, -origin) + origin,
                 MIN(r.elements.high, size - 1 - origin) + origin};
}

// ---- What some units write

// The first of the run that holds an element.
static int64_t unit_of(Runs runs, int64_t element) {
  return (element / runs.batch_size * runs.per_batch + element % runs.batch_size / runs.size) *
         runs.units;
}

// The units of step `producer` that the later steps need for theirs. `strip` is indexed by step.
static Range needed(const Band *b, int producer, const Strip *strip) {
  const int64_t *symbols = b->plan->symbols;
  const Stage *stage = b->steps[producer]->buffers.items[0];
  Range all = NOTHING;
  for (int i = producer + 1; i <= stage->last_step; i++) {
    const Strip *own = &strip[i - b->first];
    for (int slot = 1; slot < b->steps[i]->buffers.count && own->begin < own->end; slot++) {
      Range range = b->steps[i]->buffers.items[slot] == stage
                        ? reach(b->steps[i], slot, symbols, own->begin, own->end)
                        : NOTHING;
      if (range.low <= range.high)
        all = (Range){MIN(all.low, range.low), MAX(all.high, range.high)};
    }
  }
  Runs runs = runs_of(b->steps[producer]->kernel, symbols);
  return all.low > all.high
             ? NOTHING
             : (Range){unit_of(runs, all.low), unit_of(runs, all.high) + runs.units - 1};
}

// ---- Choosing a band

// Bytes that a step reads again in every strip.
static double reread_bytes(const Step *step, const int64_t *symbols) {
  Node dot = kernel_dot(step->kernel);
  if (!dot) return 0;
  Range range = reach(step, kernel_slot(step->kernel, dot->args[1]->stage), symbols, 0, 1);
  return fmax(0, (double)range.high - (double)range.low + 1) * type_info[dot->args[1]->type].size;
}

static double result_bytes(const Band *b, int step) {
  return (double)b->plan->places[b->steps[step]->buffers.items[0]->id].bytes;
}

static bool can_join(const Band *b, int index) {
  const Step *step = b->steps[index];
  if (!step->kernel || !step->kernel->run_size) return false;
  const Stage *stage = step->buffers.items[0];
  // A loop's state cannot be replaced in strips while it is still being read.
  for (int i = 1; i < step->buffers.count; i++)
    if (step->buffers.items[i] == b->steps[b->last]->buffers.items[0]) return false;
  return stage->kind == STAGE_SCRATCH && stage->last_step <= b->last &&
         result_bytes(b, index) >= LEAST_STAGE_BYTES;
}

// Rough cycles lost by storing a step's whole result.
static double storing_cost(const Band *b, const tj_engine *engine, int step) {
  double bytes = result_bytes(b, step);
  return bytes * (bytes > (double)engine->target.cache_bytes / 2 ? 0.4 : 0.1);
}

// That of what passes into a band that starts at `first`: the result of the step before, and any
// earlier one that might have had a window.
static double cut_cost(const Band *b, const tj_engine *engine, int first) {
  if (!first || !b->steps[first - 1]->kernel) return 0;
  double cost = storing_cost(b, engine, first - 1);
  for (int i = first - 2; i >= MAX(first - MAX_STEPS, 0) && can_join(b, i + 1) && can_join(b, i);
       i--)
    if (b->steps[i]->buffers.items[0]->last_step >= first) cost += storing_cost(b, engine, i);
  return cost;
}

// If the last step's units are the rows of a contraction before it, whole tiles of those are taken.
static int64_t grain_of(const Band *b) {
  const Kernel *k = b->steps[b->last - 1]->kernel;
  return kernel_dot(k) && k->unit_loops == 1 &&
                 value_of(k->loops[0].extent, b->plan->symbols) == b->units
             ? k->loops[0].step
             : 1;
}

// A middle one of several equal parts of a band's work, followed back from its last step.
typedef struct Trial {
  Band band;
  Strip strips[MAX_STEPS];
  double share, wasted; // of the last step's units; cycles, if all parts are like it
} Trial;

static Trial start_trial(const Band *b, int64_t parts) {
  Trial t = {.band = {b->plan, b->steps, b->last - (MAX_STEPS - 1), .last = b->last}};
  Strip own = {.begin = first_unit(b, part_of(count_grains(b), parts / 2, parts)),
               .end = first_unit(b, part_of(count_grains(b), parts / 2 + 1, parts))};
  t.strips[MAX_STEPS - 1] = own;
  t.share = (double)(own.end - own.begin) / (double)b->units;
  return t;
}

// Takes it one step further back. Returns what share of that step it needs.
static double extend_trial(Trial *t, int step) {
  const int64_t *symbols = t->band.plan->symbols;
  const Kernel *kernel = t->band.steps[step]->kernel;
  Range range = needed(&t->band, step, t->strips);
  if (range.low > range.high) return 0;
  t->strips[step - t->band.first] = (Strip){.begin = range.low, .end = range.high + 1};
  double share = (double)(range.high + 1 - range.low) / (double)value_of(kernel->units, symbols);
  t->wasted += kernel_cycles(kernel, symbols) * fmax(0, share / t->share - 1);
  return share;
}

static bool repays_strips(const Band *b, const tj_engine *engine) {
  return b->reread <= fmax((double)engine->target.cache_bytes, b->bytes) / 2;
}

// With too many weights for strips, each thread may still read them all once. What passes between
// the steps then stays with one core.
static bool repays_threads(const Band *b, const tj_engine *engine) {
  int threads = engine->options.threads;
  return threads > 1 && b->reread <= REREAD_PER_KEPT * b->bytes &&
         b->reread <= STREAMED_BYTES * b->cycles / threads;
}

// Grows the band backwards for as long as a trial task shows little waste, and starts it where the
// cut, the waste and any windows that cannot be small cost least.
static void grow(Band *b, const tj_engine *engine) {
  const int64_t *symbols = b->plan->symbols;
  const Step *last = b->steps[b->last];
  int64_t parts = MAX(engine->options.threads, 2), units = count_grains(b);
  // Which rows the units take, if there is a spare tile, is not known until the run.
  if (last->kernel->serial || last->kernel->spare_tile || units < parts) return;
  if (engine->options.threads > 1 && (double)round_up(units, parts) > MAX_IMBALANCE * (double)units)
    return;

  Trial task = start_trial(b, parts), strip = start_trial(b, MIN(units, TRIAL_STRIPS));
  double best = cut_cost(b, engine, b->last), spilled = 0,
         cache = (double)engine->target.cache_bytes;
  Band wider = *b;
  wider.cycles = kernel_cycles(last->kernel, symbols);
  wider.reread = reread_bytes(last, symbols);
  for (int i = b->last - 1; i >= MAX(task.band.first, 0) && can_join(b, i); i--) {
    wider.first = i;
    wider.cycles += kernel_cycles(b->steps[i]->kernel, symbols);
    wider.bytes += result_bytes(b, i);
    wider.reread += reread_bytes(b->steps[i], symbols);
    if (extend_trial(&task, i) == 0 || task.wasted > MAX_RECOMPUTED * wider.cycles ||
        !(repays_strips(&wider, engine) || repays_threads(&wider, engine)))
      break;
    double window = extend_trial(&strip, i);
    if (window > WIDE_WINDOW * strip.share && window * result_bytes(b, i) > cache / 2)
      spilled += storing_cost(b, engine, i);
    double cost = cut_cost(b, engine, i) + task.wasted + spilled;
    if (cost > best) continue;
    best = cost;
    *b = wider;
  }
}

// ---- Laying out its strips

// Moves a step's window on to the units `need`. `held` is the units in it.
static Strip slide(Runs runs, Range need, Range *held) {
  bool inside = need.low > need.high || (need.low >= held->low && need.high <= held->high);
  if (inside) return (Strip){.origin = held->low <= held->high ? start_of(runs, held->low) : 0};
  Strip strip = {need.low, need.high + 1, start_of(runs, need.low), 0, 0};
  if (need.low >= held->low && need.low <= held->high) {
    strip.begin = held->high + 1;
    // The window grows instead, until moving what it keeps frees enough to repay that.
    if (need.low - held->low < FREED_PER_MOVED * (strip.begin - need.low)) need.low = held->low;
    strip.origin = start_of(runs, need.low);
    strip.from = strip.origin - start_of(runs, held->low);
    strip.kept = start_of(runs, strip.begin) - strip.origin;
  }
  *held = need;
  return strip;
}

// `held` is the units in each step's window, and is kept up to date.
static Strip *lay_strips(const Band *b, const BandTask *task, Range *held) {
  int steps = b->last - b->first + 1;
  Strip *strips = NEW_ARRAY(&b->plan->arena, Strip, (int64_t)task->strips * steps), *strip = strips;
  int64_t grains = ceil_div(task->end - task->begin, b->grain), end = ceil_div(task->end, b->grain);
  for (int left = task->strips; left; left--, strip += steps) {
    // The longer strips come first, which gives the weights more time to arrive from memory.
    strip[steps - 1] = (Strip){.begin = first_unit(b, end - part_of(grains, left, task->strips)),
                               .end = first_unit(b, end - part_of(grains, left - 1, task->strips))};
    for (int i = steps - 2; i >= 0; i--) {
      const Step *step = b->steps[b->first + i];
      const Stage *stage = step->buffers.items[0];
      Runs runs = runs_of(step->kernel, b->plan->symbols);
      strip[i] = slide(runs, needed(b, b->first + i, strip), &held[i]);
      int64_t elements = strip[i].end ? start_of(runs, strip[i].end) - strip[i].origin : 1;
      Place *place = &b->plan->places[stage->id];
      place->window =
          MAX(place->window, round_up(elements * type_info[stage->type].size, CACHE_LINE));
    }
  }
  return strips;
}

static Range *empty_windows(Range *held) {
  for (int i = 0; i < MAX_STEPS; i++) held[i] = NOTHING;
  return held;
}

// The fewest grains for a task. It reads all the weights, and a helper recomputes its border.
static int64_t least_grains(const Band *b, int shares) {
  int64_t grains = count_grains(b), parts = MIN(grains, TRIAL_STRIPS);
  if (shares == 1) return grains;
  Trial t = start_trial(b, parts);
  for (int i = b->last - 1; i >= b->first; i--) extend_trial(&t, i);
  double cycles = fmax(fmax(TASK_CYCLES, b->cycles / shares / FINEST_TASKS),
                       fmax(b->reread / REREAD_BYTES, t.wasted * t.share));
  return (int64_t)fmin(ceil(cycles / b->cycles * (double)grains), (double)grains);
}

// Each task takes a part of what is left of its share, so threads meet among small ones.
static int64_t left_after_task(int64_t left, int64_t least) {
  return left - ceil_div(left, MIN(MAX(left / least, 1), TASKS_OF_REST));
}

static Job lay_band(const Band *b, const tj_engine *engine) {
  int64_t grains = count_grains(b);
  Job job = {.steps = b->last - b->first + 1, .units = b->units, .column_blocks = 1};
  job.shares = (int)MIN(threads_for(engine, b->cycles), grains);
  int64_t least = least_grains(b, job.shares), shortest = grains / job.shares;
  for (int64_t left = shortest; left; left = left_after_task(left, least)) job.tasks += job.shares;
  BandTask *task = job.band = NEW_ARRAY(&b->plan->arena, BandTask, job.tasks);
  // A strip must be long enough to repay reading weights that do not stay in cache.
  double cache = (double)engine->target.cache_bytes;
  double strip_bytes = b->reread > cache / 2 ? b->reread : cache / 3;
  for (int share = 0; share < job.shares; share++) {
    int64_t first = part_of(grains, share, job.shares),
            end = part_of(grains, share + 1, job.shares);
    Range held[MAX_STEPS], none[MAX_STEPS];
    empty_windows(held);
    for (int64_t left = shortest; left; first = end - left, task++) {
      bool is_first = left == shortest;
      left = left_after_task(left, least);
      int64_t own = end - left - first;
      double strips = ceil(b->bytes * ((double)own / (double)grains) / strip_bytes);
      *task = (BandTask){first_unit(b, first), first_unit(b, end - left),
                         .strips = (int)fmin(strips, (double)MIN(own, INT16_MAX))};
      task->in_order = lay_strips(b, task, held);
      if (!is_first) task->afresh = lay_strips(b, task, empty_windows(none));
    }
  }
  return job;
}

int plan_job(Plan *plan, const tj_engine *engine, int last) {
  Band b = {plan, plan->variant->program->steps.items, last, .last = last};
  if (last > 0 && can_join(&b, last - 1)) {
    b.units = value_of(b.steps[last]->kernel->units, plan->symbols);
    b.grain = grain_of(&b);
    grow(&b, engine);
  }
  plan->jobs[b.first] =
      b.first < last ? lay_band(&b, engine) : split_step(engine, b.steps[last], plan->symbols);
  return b.first;
}
