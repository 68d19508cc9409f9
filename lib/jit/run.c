// Runs the steps of a plan. Nothing here allocates.
#include <ffi.h>
#include <string.h>

#include "jit/jit.h"

typedef struct Work {
  const Run *run;
  const Job *job;
} Work;

static char *window(const Run *run, int stage, int thread) {
  return (char *)run->memory[stage] + thread * run->plan->places[stage].stride;
}

// Kernels index whole stages, so a window is passed as the address where its stage would start.
static void *address_of(const Run *run, const Argument *a, const Strip *strips, int thread) {
  if (a->writer < 0) return (char *)run->memory[a->stage] + a->origin;
  int64_t shift = a->origin - strips[a->writer].origin * a->element_size;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return (void *)((uintptr_t)window(run, a->stage, thread) + (uintptr_t)shift);
}

// `range` has the first and the end of the units, then of the columns.
static void call_kernel(const Run *run, const KernelCall *call, const Strip *strips, int thread,
                        const int64_t *range) {
  int64_t start = run->times ? now_ns() : 0;
  void *buffers[MAX_BUFFERS + 1];
  for (int i = 0; i < call->count; i++)
    buffers[i] = address_of(run, &call->arguments[i], strips, thread);
  buffers[call->count] = run->zeros;
  run->code->entries[call->kernel](buffers, run->symbols, range[0], range[1], range[2], range[3],
                                   call->contested);
  if (run->times) run->times[call->step->index] += now_ns() - start;
}

static void claim_result(const Work *w, int task) {
  if (!w->job->claims) return;
  Range bytes = w->job->claims[task];
  char *result = w->run->memory[w->job->calls[w->job->steps - 1].arguments[0].stage];
  memset(result + bytes.low, 0, (size_t)(bytes.high - bytes.low));
}

static void run_block(void *context, int thread, int task, bool in_order) {
  (void)in_order;
  const Work *w = context;
  const Job *job = w->job;
  int64_t range[] = {0, job->units, 0, job->calls->columns};
  if (job->tasks > 1) { // spares a small call its divisions
    int blocks = job->tasks / job->column_blocks;
    for (int end = 0; end < 2; end++) {
      range[end] = part_of(job->units, task / job->column_blocks + end, blocks);
      range[2 + end] =
          part_of(job->calls->columns, task % job->column_blocks + end, job->column_blocks);
    }
  }
  claim_result(w, task);
  call_kernel(w->run, job->calls, NULL, thread, range);
}

static void run_strips(void *context, int thread, int task, bool in_order) {
  const Work *w = context;
  const Job *job = w->job;
  const Strip *strips = in_order ? job->band[task].in_order : job->band[task].afresh;
  claim_result(w, task);
  for (int n = 0; n < job->band[task].strips; n++, strips += job->steps)
    for (int i = 0; i < job->steps; i++) {
      const KernelCall *call = &job->calls[i];
      const Strip *strip = &strips[i];
      if (strip->begin == strip->end) continue;
      if (strip->kept && strip->from) {
        int64_t size = call->arguments[0].element_size;
        char *start = window(w->run, call->arguments[0].stage, thread);
        memmove(start, start + strip->from * size, (size_t)(strip->kept * size));
      }
      call_kernel(w->run, call, strips, thread,
                  (int64_t[]){strip->begin, strip->end, 0, call->columns});
    }
}

void run_job(const Run *run, const Job *job) {
  int64_t start = run->times ? now_ns() : 0;
  atomic_int_fast64_t *times = run->times ? run->times + job->calls->step->index : NULL;
  atomic_int_fast64_t before[job->steps];
  for (int i = 0; times && i < job->steps; i++) before[i] = atomic_exchange(&times[i], 0);
  pool_run(run->graph->engine->pool, job->tasks, job->shares, job->band ? run_strips : run_block,
           &(Work){run, job});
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
    const Job *job = &run->plan->jobs[i];
    if (atomic_load_explicit(run->cancelled, memory_order_relaxed))
      return report(error, TJ_CANCELLED, NOWHERE, "the run was cancelled");
    if (job->steps) {
      run_job(run, job);
      i += job->steps - 1;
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
