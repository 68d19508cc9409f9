// Cuts one kernel's work into tasks. Every element is computed by the same instructions wherever
// the cuts fall, so none of this can change a result.
#include <math.h>

#include "jit/jit.h"

enum {
  LEAST_SHARED_CYCLES = 12000, // waking the workers and joining them costs a few thousand
  TASKS_PER_THREAD = 8,        // so that a thread that falls behind is helped
  PANEL_TASKS = 32,            // the same by panels, where more tasks read nothing again
  LEAST_TILES = 16,            // to reuse a panel of weights for
};

int threads_for(const tj_engine *engine, double cycles) {
  return (int)fmax(1, fmin(engine->options.threads, 2 * cycles / LEAST_SHARED_CYCLES));
}

static int tasks_for(const tj_engine *engine, double cycles, int per_thread) {
  int threads = threads_for(engine, cycles);
  return threads < 2 ? 1 : threads * (int)fmax(1, fmin(per_thread, cycles / threads / TASK_CYCLES));
}

static double operand_bytes(const Step *step, int operand, const int64_t *symbols) {
  const Stage *stage =
      step->buffers.items[kernel_slot(step->kernel, step->kernel->tile->args[operand]->stage)];
  return (double)value_of(stage->size, symbols) * type_info[stage->type].size;
}

// A contraction takes each panel of weights through a block of rows that stays in cache. Threads
// share out the rows if the weights are the smaller operand, and else the panels.
static void split_contraction(const tj_engine *engine, const Step *step, const int64_t *symbols,
                              double cycles, Job *job) {
  double rows = operand_bytes(step, 0, symbols), weights = operand_bytes(step, 1, symbols);
  double cache = (double)engine->target.cache_bytes;
  int64_t columns = value_of(step->kernel->columns, symbols);
  int threads = MIN(job->tasks, engine->options.threads);
  // Blocks shrink to keep their rows in cache, but only so far.
  int64_t most = ceil_div(job->units, step->kernel->part_length ? PARTED_TILES : LEAST_TILES / 2);
  int64_t blocks = (int64_t)fmin(ceil(rows / (cache / 4)), (double)MIN(most, INT16_MAX));
  if (columns == 1 || (weights <= fmax(rows, cache / 16) && job->units >= 4 * (int64_t)threads)) {
    blocks =
        MAX(blocks, weights > cache / 16 && columns > 1 ? MIN(job->tasks, job->units / LEAST_TILES)
                                                        : job->tasks);
    blocks = round_up(MAX(blocks, 1), threads);
    // A few blocks are cut across too, for a slow core's sake, unless tasks must clear whole rows.
    if (target_claims_lines(&engine->target) && !step->kernel->rows_first)
      job->column_blocks = (int)MIN(ceil_div(job->tasks, blocks), columns);
  } else {
    job->column_blocks = (int)MIN(columns, tasks_for(engine, cycles, PANEL_TASKS));
    if (columns % threads && columns < 4 * (int64_t)threads) blocks = round_up(blocks, threads);
  }
  job->tasks = (int)MIN(blocks, job->units) * job->column_blocks;
}

Job split_step(const tj_engine *engine, const Step *step, const int64_t *symbols) {
  const Kernel *kernel = step->kernel;
  Job job = {.steps = 1, .column_blocks = 1};
  job.units = value_of(kernel->units, symbols);
  double cycles = kernel_cycles(kernel, symbols);
  job.tasks = kernel->serial ? 1 : tasks_for(engine, cycles, TASKS_PER_THREAD);
  if (kernel_dot(kernel))
    split_contraction(engine, step, symbols, cycles, &job);
  else
    job.tasks = (int)MIN(job.tasks, job.units);
  job.shares = MIN(job.tasks, engine->options.threads);
  return job;
}

Runs runs_of(const Kernel *k, const int64_t *symbols) {
  return (Runs){
      value_of(k->run_size, symbols), value_of(k->batch_size, symbols),
      value_of(k->loops[k->run_loop].count, symbols),
      k->run_loop < k->unit_loops - 1 ? value_of(k->loops[k->unit_loops - 1].count, symbols) : 1};
}

static int64_t task_start(const Job *job, int task) {
  return job->band && task < job->tasks ? job->band[task].begin
                                        : part_of(job->units, task, job->tasks);
}

// Unless kernels claim their own lines, a task first clears its share of a result that all threads
// will read. A band does so too, as its place may have held such a result and the cost is nothing
// beside its work.
void plan_claims(Plan *plan, const tj_engine *engine, int first) {
  Job *job = &plan->jobs[first];
  if (job->tasks < 2) return;
  job->calls[job->steps - 1].contested = true;
  if (target_claims_lines(&engine->target) || job->column_blocks > 1) return;
  const Step *step = job->calls[job->steps - 1].step;
  const Stage *result = step->buffers.items[0];
  if (!step->kernel->run_size || result->kind != STAGE_SCRATCH ||
      plan->places[result->id].bytes / job->tasks > engine->target.cache_bytes / 2 ||
      (!job->band && plan->jobs[result->last_step].column_blocks < 2))
    return;
  Runs runs = runs_of(step->kernel, plan->symbols);
  int size = type_info[result->type].size;
  job->claims = NEW_ARRAY(&plan->arena, Range, job->tasks);
  for (int i = 0; i < job->tasks; i++) { // a run that two tasks share is cleared by neither
    int64_t first = round_up(task_start(job, i), runs.units);
    int64_t end = MAX(task_start(job, i + 1), first);
    job->claims[i] = (Range){start_of(runs, first) * size, start_of(runs, end) * size};
  }
}
