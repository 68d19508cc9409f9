// The cache of plans, and the policy that gives each its code.
//
// The cache holds one reference to a plan, and each session that ran it last holds another, so code
// is never freed under a call. Plans that no session holds are evicted, least recently used first,
// whenever plans and code together pass the limit.
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "jit/jit.h"

enum {
  MAX_KERNELS = 16384, // each takes two of the process's usual 65,530 mappings
  // A kernel takes about 5 ms to compile, and specialising saves about a tenth of the time.
  REPAYING_NS_PER_KERNEL = 50000000,
  BACKGROUND_NICENESS = 10,
};

static void free_plan(Plan *plan) {
  const tj_allocator *allocator = plan->arena.allocator;
  arena_free(&plan->arena);
  memory_release(allocator, plan);
}

static size_t plan_bytes(const Plan *plan) { return sizeof *plan + plan->arena.bytes; }

// ---- Under the lock

static void unreference(tj_engine *engine, Plan *plan) {
  if (--plan->references) return;
  engine->stats.bytes -= plan_bytes(plan);
  code_release(engine, plan->own);
  free_plan(plan);
}

static void unlink_plan(tj_engine *engine, Plan *plan) {
  *(plan->newer ? &plan->newer->older : &engine->newest) = plan->older;
  *(plan->older ? &plan->older->newer : &engine->oldest) = plan->newer;
}

static void make_newest(tj_engine *engine, Plan *plan) {
  plan->newer = NULL;
  plan->older = engine->newest;
  *(engine->newest ? &engine->newest->newer : &engine->oldest) = plan;
  engine->newest = plan;
}

static void evict(tj_engine *engine, Plan *plan) {
  table_remove(&engine->plans, &plan->entry);
  unlink_plan(engine, plan);
  plan->cached = false;
  unreference(engine, plan);
}

static void shrink(tj_engine *engine) {
  for (Plan *plan = engine->oldest, *newer; plan; plan = newer) {
    if (engine->stats.bytes <= engine->options.cache_bytes && engine->codes.count <= MAX_KERNELS)
      return;
    newer = plan->newer;
    if (plan->references > 1) continue;
    engine->stats.evictions++;
    evict(engine, plan);
  }
}

// ---- Code for a plan

// This and the next are called under the lock, and let go of it to compile.
static tj_status specialise(tj_engine *engine, Plan *plan, int threads, bool *waited,
                            tj_error *error) {
  if (plan->own) return TJ_OK;
  const Program *program = plan->variant->program;
  CodeSet *set = NULL;
  pthread_mutex_unlock(&engine->lock);
  tj_status status =
      code_acquire(engine, program, program->steps, plan->symbols, threads, &set, waited, error);
  pthread_mutex_lock(&engine->lock);
  if (plan->own)
    code_release(engine, set); // another thread was quicker
  else if (set)
    plan->code = plan->own = set;
  return status;
}

static tj_status generalise(tj_engine *engine, Plan *plan, bool *waited, tj_error *error) {
  Variant *variant = plan->variant;
  CodeSet *set = NULL;
  tj_status status = TJ_OK;
  if (!variant->generic) {
    pthread_mutex_unlock(&engine->lock);
    status = code_acquire(engine, variant->program, variant->program->steps, NULL,
                          engine->options.threads, &set, waited, error);
    pthread_mutex_lock(&engine->lock);
  }
  if (variant->generic)
    code_release(engine, set);
  else
    variant->generic = set;
  if (!plan->code) plan->code = variant->generic;
  return status;
}

static void *specialise_queue(void *context) {
  tj_engine *engine = context;
  setpriority(PRIO_PROCESS, (id_t)gettid(), BACKGROUND_NICENESS); // of this thread and its own
  gated_lock(&engine->lock);
  for (Plan *plan; (plan = engine->specialising = engine->queue);) {
    bool waited;
    engine->queue = plan->next_queued;
    // A plan that cannot be specialised goes on as it is.
    if (plan->cached && specialise(engine, plan, 1, &waited, NULL) == TJ_OK) engine->stats.swaps++;
    unreference(engine, plan);
    shrink(engine);
    pthread_cond_broadcast(&engine->changed);
  }
  engine->specialiser_running = false;
  gated_unlock(&engine->lock);
  return NULL;
}

// A forked child has the thread's handle but not the thread.
void cache_join_specialiser(tj_engine *engine) {
  if (engine->specialiser_process == getpid()) pthread_join(engine->specialiser, NULL);
  engine->specialiser_process = 0;
}

void cache_note_run(tj_engine *engine, Plan *plan, int64_t nanoseconds) {
  int64_t left = atomic_fetch_sub(&plan->generic_ns, nanoseconds);
  if (left <= 0 || left > nanoseconds) return;
  gated_lock(&engine->lock);
  plan->references++;
  plan->next_queued = engine->queue;
  engine->queue = plan;
  if (!engine->specialiser_running || engine->specialiser_process != getpid()) {
    cache_join_specialiser(engine);
    engine->specialiser_running = thread_start(&engine->specialiser, specialise_queue, engine);
    if (engine->specialiser_running) engine->specialiser_process = getpid();
  }
  gated_unlock(&engine->lock);
}

// ---- Finding and making plans

typedef struct Planning {
  const tj_engine *engine;
  Plan *plan;
} Planning;

static void lay_out(void *context) {
  const Planning *p = context;
  Plan *plan = p->plan;
  const Program *program = plan->variant->program;
  plan->entry.key = arena_copy(&plan->arena, plan->entry.key, plan->entry.length, 1);
  plan->symbols = ((const Signature *)plan->entry.key)->symbols;
  plan_layout(plan, p->engine);
  for (int i = 0; i < program->kernels.count; i++)
    if (program->kernels.items[i]->symbols.count) plan->generic_ns += REPAYING_NS_PER_KERNEL;
}

// NULL on failure.
static Plan *make_plan(tj_graph *graph, Variant *variant, Entry key, bool *waited,
                       tj_error *error) {
  if (variant_prepare(graph, variant, waited, error) != TJ_OK) return NULL;
  Plan *plan = memory_allocate(graph->arena.allocator, sizeof *plan);
  if (!plan) {
    report_no_memory(error);
    return NULL;
  }
  *plan = (Plan){key, .arena.allocator = graph->arena.allocator, .variant = variant};
  if (arena_try(&plan->arena, error, lay_out, &(Planning){graph->engine, plan}) == TJ_OK)
    return plan;
  free_plan(plan);
  return NULL;
}

// Under the lock, which it lets go of for the work. NULL on failure.
static Plan *add_plan(tj_graph *graph, Variant *variant, Entry key, bool *waited, tj_error *error) {
  tj_engine *engine = graph->engine;
  pthread_mutex_unlock(&engine->lock);
  Plan *plan = make_plan(graph, variant, key, waited, error);
  pthread_mutex_lock(&engine->lock);
  if (!plan) return NULL;
  Plan *rival = (Plan *)table_find(&engine->plans, key.key, key.length);
  if (rival || !table_insert(&engine->plans, graph->arena.allocator, &plan->entry)) {
    free_plan(plan);
    if (!rival) report_no_memory(error);
    return rival;
  }
  tj_policy policy = engine->options.policy;
  plan->eager = policy == TJ_ALWAYS || (policy == TJ_ADAPTIVE && !variant->has_run);
  variant->has_run = plan->cached = true;
  plan->references = 1;
  engine->stats.bytes += plan_bytes(plan);
  make_newest(engine, plan);
  return plan;
}

tj_status cache_acquire(tj_graph *graph, const Signature *signature, bool ahead, Plan **result,
                        tj_error *error) {
  tj_engine *engine = graph->engine;
  Entry key = {NULL, signature, signature_bytes(signature->variant)};
  tj_error unread;
  if (!error) error = &unread;
  bool waited = false;
  gated_lock(&engine->lock);
  Plan *plan = (Plan *)table_find(&engine->plans, key.key, key.length);
  if (!ahead && plan && plan->code)
    engine->hits++;
  else if (!ahead)
    engine->stats.misses++;
  if (!plan) plan = add_plan(graph, signature->variant, key, &waited, error);
  tj_status status = plan ? TJ_OK : error->status;
  if (plan) {
    plan->references++;
    if (ahead || plan->eager)
      status = specialise(engine, plan, engine->options.threads, &waited, error);
    else if (!plan->code)
      status = generalise(engine, plan, &waited, error);
    if (status == TJ_OK)
      *result = plan;
    else
      unreference(engine, plan);
  }
  engine->stats.waits += waited && !ahead;
  shrink(engine);
  gated_unlock(&engine->lock);
  return status;
}

void cache_release(tj_engine *engine, Plan *plan) {
  if (!plan) return;
  gated_lock(&engine->lock);
  if (plan->cached) {
    unlink_plan(engine, plan);
    make_newest(engine, plan);
  }
  unreference(engine, plan);
  shrink(engine);
  gated_unlock(&engine->lock);
}

void cache_drop(tj_engine *engine, Variant *variant) {
  gated_lock(&engine->lock);
  for (Plan *plan = engine->oldest, *newer; plan; plan = newer) {
    newer = plan->newer;
    engine->stats.evictions += !variant;
    if (!variant || plan->variant == variant) evict(engine, plan);
  }
  for (Plan **link = &engine->queue, *plan; (plan = *link);) {
    if (!plan->cached) {
      *link = plan->next_queued;
      unreference(engine, plan);
    } else {
      link = &plan->next_queued;
    }
  }
  while (variant && engine->specialising && engine->specialising->variant == variant)
    pthread_cond_wait(&engine->changed, &engine->lock);
  if (variant) code_release(engine, variant->generic);
  gated_unlock(&engine->lock);
}

// ---- Printing

typedef struct Listing {
  tj_engine *engine;
  Text *text;
  const Variant *variant;
} Listing;

static void list_plans(void *context) {
  const Listing *l = context;
  const Region *body = &l->variant->graph->body;
  for (const Plan *plan = l->engine->newest; plan; plan = plan->older) {
    if (plan->variant != l->variant) continue;
    text_add(l->text, "(");
    for (int i = 0; i < body->arguments.count; i++) {
      const Value *input = body->arguments.items[i];
      for (int d = 0; d < input->rank; d++)
        text_add(l->text, "%" PRId64 "x", value_of(input->shape[d], plan->symbols));
      text_add(l->text, "%s%s", tj_type_name(input->type),
               i + 1 < body->arguments.count ? ", " : "");
    }
    text_add(l->text, ") %s\n", plan->own ? "specialised" : "generic");
  }
}

void cache_print(tj_engine *engine, Text *text, const Variant *variant) {
  gated_lock(&engine->lock);
  tj_status status =
      arena_try(text->arena, text->arena->error, list_plans, &(Listing){engine, text, variant});
  gated_unlock(&engine->lock);
  fail_unless_ok(text->arena, status);
}
