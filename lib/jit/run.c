// Runs the steps of a plan. Nothing here allocates.
#include <ffi.h>
#include <string.h>

#include "jit/jit.h"

typedef struct Work {
  const Run *run;
  Step *const *steps;
  const Job *job;
} Work;

static void call_kernel(const Run *run, const Step *step, void **buffers, int64_t begin,
                        int64_t end, int64_t first_column, int64_t end_column) {
  int64_t start = run->times ? now_ns() : 0;
  for (int i = 0; i < step->buffers.count; i++)
    if (!extent_is(step->origins[i], 0))
      buffers[i] = (char *)buffers[i] + value_of(step->origins[i], run->symbols) *
                                            type_info[step->buffers.items[i]->type].size;
  buffers[step->buffers.count] = run->zeros;
  run->code->entries[step->kernel->id](buffers, run->symbols, begin, end, first_column, end_column);
  if (run->times) run->times[step->index] += now_ns() - start;
}

static void run_block(void *context, int thread, int task) {
  (void)thread;
  const Work *w = context;
  const Job *job = w->job;
  const Step *step = w->steps[0];
  void *buffers[MAX_BUFFERS + 1];
  for (int i = 0; i < step->buffers.count; i++)
    buffers[i] = w->run->memory[step->buffers.items[i]->id];
  if (job->tasks == 1) { // spares a small call its divisions
    call_kernel(w->run, step, buffers, 0, job->units, 0, job->columns);
    return;
  }
  int blocks = job->tasks / job->column_blocks;
  int block = task / job->column_blocks;
  int column = task % job->column_blocks;
  call_kernel(w->run, step, buffers, part_of(job->units, block, blocks),
              part_of(job->units, block + 1, blocks),
              part_of(job->columns, column, job->column_blocks),
              part_of(job->columns, column + 1, job->column_blocks));
}

static char *window(const Run *run, const Stage *stage, int thread) {
  return (char *)run->memory[stage->id] + thread * run->plan->places[stage->id].stride;
}

// Kernels index whole stages, so a window is passed as the address where its stage would start.
static void *band_buffer(const Work *w, const Stage *stage, const Strip *strips, int thread) {
  if (!w->run->plan->places[stage->id].window) return w->run->memory[stage->id];
  int64_t origin =
      strips[stage->first_step - w->steps[0]->index].origin * type_info[stage->type].size;
  return (void *)((uintptr_t)window(w->run, stage, thread) -
                  (uintptr_t)origin); // NOLINT(performance-no-int-to-ptr)
}

static void run_strips(void *context, int thread, int task) {
  const Work *w = context;
  const Job *job = w->job;
  const Strip *strips = job->strips + (int64_t)task * job->strips_per_task * job->steps;
  for (int n = 0; n < job->strips_per_task; n++, strips += job->steps)
    for (int i = 0; i < job->steps; i++) {
      const Step *step = w->steps[i];
      const Strip *strip = &strips[i];
      if (strip->begin == strip->end) continue;
      if (strip->kept && strip->from) {
        int64_t size = type_info[step->buffers.items[0]->type].size;
        char *start = window(w->run, step->buffers.items[0], thread);
        memmove(start, start + strip->from * size, (size_t)(strip->kept * size));
      }
      void *buffers[MAX_BUFFERS + 1];
      for (int j = 0; j < step->buffers.count; j++)
        buffers[j] = band_buffer(w, step->buffers.items[j], strips, thread);
      call_kernel(w->run, step, buffers, strip->begin, strip->end, 0,
                  value_of(step->kernel->columns, w->run->symbols));
    }
}

void run_job(const Run *run, Step *const *steps, const Job *job) {
  int64_t start = run->times ? now_ns() : 0;
  atomic_int_fast64_t *times = run->times ? run->times + steps[0]->index : NULL;
  atomic_int_fast64_t before[job->steps];
  for (int i = 0; times && i < job->steps; i++) before[i] = atomic_exchange(&times[i], 0);
  pool_run(run->graph->engine->pool, job->tasks, job->strips ? run_strips : run_block,
           &(Work){run, steps, job});
  if (!times) return;
  // The job's wall time is shared among its steps as the threads' time was.
  int64_t busy = 1;
  for (int i = 0; i < job->steps; i++) busy += times[i];
  double scale = (double)(now_ns() - start) / (double)busy;
  for (int i = 0; i < job->steps; i++) times[i] = before[i] + (int64_t)((double)times[i] * scale);
}

static tj_status call_custom(const Run *run, const Step *step, tj_error *error) {
  const Op *op = step->op;
  const tj_custom *custom = graph_custom(run->graph, op);
  int count = step->buffers.count;
  enum { FIXED = 3 }; // the context and the two counts
  int inputs = op->operands.count, results = op->results.count;
  tj_tensor tensors[count + 1];
  const tj_tensor *pointers[count + 1];
  void *places[FIXED + count], *context = custom->context;
  ffi_type *types[FIXED + count];
  places[0] = (void *)&context;
  places[1] = &inputs;
  places[2] = &results;
  types[0] = &ffi_type_pointer;
  types[1] = types[2] = &ffi_type_sint;
  for (int i = 0; i < count; i++) {
    const Value *value = i < inputs ? op->operands.items[i] : op->results.items[i - inputs];
    tensors[i] = describe_value(value, run->symbols, run->memory[step->buffers.items[i]->id]);
    pointers[i] = &tensors[i];
    places[FIXED + i] = (void *)&pointers[i];
    types[FIXED + i] = &ffi_type_pointer;
  }
  ffi_cif interface;
  ffi_sarg result;
  if (ffi_prep_cif(&interface, FFI_DEFAULT_ABI, (unsigned)count + FIXED, &ffi_type_sint, types) !=
      FFI_OK)
    return report(error, TJ_SYSTEM_ERROR, op->where, "tosa.custom: libffi cannot call \"%s\"",
                  custom->name);
  ffi_call(&interface, custom->function, &result, places);
  if (!(int)result) return TJ_OK;
  return report(error, TJ_BAD_INPUT, op->where, "tosa.custom: \"%s\" failed with %d", custom->name,
                (int)result);
}

tj_tensor describe_value(const Value *value, const int64_t *symbols, void *data) {
  tj_tensor tensor = {value->type, value->rank, .data = data};
  for (int i = 0; i < value->rank; i++) tensor.shape[i] = value_of(value->shape[i], symbols);
  return tensor;
}

tj_status run_plan(const Run *run, tj_error *error) {
  StepList steps = run->plan->variant->program->steps;
  for (int i = 0; i < steps.count; i++) {
    const Step *step = steps.items[i];
    if (atomic_load_explicit(run->cancelled, memory_order_relaxed))
      return report(error, TJ_CANCELLED, NOWHERE, "the run was cancelled");
    if (step->kind == STEP_KERNEL) {
      run_job(run, steps.items + i, &run->plan->jobs[i]);
      i += run->plan->jobs[i].steps - 1;
    } else if (step->kind == STEP_CUSTOM) {
      tj_status status = call_custom(run, step, error);
      if (status != TJ_OK) return status;
    } else if (step->kind != STEP_LABEL) {
      bool flag = step->buffers.count && *(const char *)run->memory[step->buffers.items[0]->id];
      if (step->kind == STEP_CHECK && flag)
        return report(error, TJ_BAD_INPUT, step->op->where, "%s", step->message);
      if (step->kind == STEP_JUMP && !flag) i = step->label->index;
    }
  }
  return TJ_OK;
}
