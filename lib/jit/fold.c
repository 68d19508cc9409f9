// Runs the kernels that depend on constants alone, such as the packing of weights, and frees each
// constant as soon as nothing more needs it. After a failure it can be taken up where it stopped.
#include <string.h>

#include "jit/jit.h"

typedef struct Folding {
  tj_graph *graph;
  Variant *variant;
  CodeSet *code;
} Folding;

static bool is_kept(const Program *program, const Stage *stage) {
  return stage->last_step >= program->folds.count;
}

static int64_t stage_bytes(Arena *arena, const Stage *stage) {
  int64_t size = value_of(stage->size, NULL);
  if (size > MAX_TENSOR_BYTES) fail_unless_ok(arena, report_no_memory(arena->error));
  return round_up(size * type_info[stage->type].size, CACHE_LINE);
}

// What is kept lies in one block, in the order of use, so that a kernel that fetches past the end
// of its weights fetches the next kernel's.
static void place_kept(Arena *arena, const Program *program) {
  int64_t bytes = 0;
  for (int i = 0; i < program->stages.count; i++) {
    const Stage *stage = program->stages.items[i];
    if (stage->kind == STAGE_CONSTANT && !stage->source && !stage->data && is_kept(program, stage))
      bytes = MIN(bytes + stage_bytes(arena, stage), INT64_MAX / 2);
  }
  char *next = arena_block(arena, (size_t)bytes);
  for (int i = 0; i < program->stages.count; i++) {
    Stage *stage = program->stages.items[i];
    if (stage->source) {
      stage->data = stage->source->data;
    } else if (stage->kind == STAGE_CONSTANT && !stage->data && is_kept(program, stage)) {
      stage->data = next;
      next += stage_bytes(arena, stage);
    }
  }
}

static void release(Folding *f, Stage *stage) {
  if (!stage->source) {
    arena_release(&f->variant->arena, stage->data);
  } else if (f->graph->ranked) { // or else a later variant may need it
    arena_release(&f->graph->arena, stage->source->data);
    stage->source->data = NULL;
  }
  stage->data = NULL;
}

static void fold(void *context) {
  Folding *f = context;
  Variant *variant = f->variant;
  Arena *arena = &variant->arena;
  const Program *program = variant->program;
  place_kept(arena, program);
  void **memory = NEW_ARRAY(arena, void *, program->stages.count);
  for (; variant->folded < program->folds.count; variant->folded++) {
    Step *step = program->folds.items[variant->folded];
    Stage *result = step->buffers.items[0];
    if (!result->data) result->data = arena_block(arena, (size_t)stage_bytes(arena, result));
    for (int i = 0; i < step->buffers.count; i++)
      memory[step->buffers.items[i]->id] = step->buffers.items[i]->data;
    size_t zero_bytes = (size_t)value_of(step->kernel->zeros, NULL);
    Run run = {f->graph, .code = f->code, .memory = memory,
               .zeros = memset(arena_block(arena, zero_bytes), 0, zero_bytes)};
    Job job = split_step(f->graph->engine, step, NULL);
    list_calls(arena, &job, &step, NULL, NULL);
    run_job(&run, &job);
    arena_release(arena, run.zeros);
    for (int i = 0; i < step->buffers.count; i++)
      if (step->buffers.items[i]->last_step == step->index) release(f, step->buffers.items[i]);
  }
  for (int i = 0; i < program->stages.count; i++)
    if (program->stages.items[i]->last_step < 0) release(f, program->stages.items[i]);
}

tj_status fold_constants(tj_graph *graph, Variant *variant, bool *waited, tj_error *error) {
  tj_engine *engine = graph->engine;
  Folding f = {graph, variant, NULL};
  tj_status status = code_acquire(engine, variant->program, variant->program->folds, NULL,
                                  engine->options.threads, &f.code, waited, error);
  if (status == TJ_OK) status = arena_try(&variant->arena, error, fold, &f);
  pthread_mutex_lock(&engine->lock);
  code_release(engine, f.code);
  pthread_mutex_unlock(&engine->lock);
  return status;
}
