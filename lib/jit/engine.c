// The engine, and what all calls into the library share: the fork gate and LLVM's set-up.
#include <llvm-c/LLJITUtils.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <sched.h>
#include <unistd.h>

#include "jit/jit.h"

enum { DEFAULT_CACHE_BYTES = 64 << 20, MAX_THREADS = 1024 };

// ---- The process

// A waiting fork shuts newcomers out, or busy threads could keep it waiting for ever. So a thread
// that is already inside must not ask again.
static pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int gate_depth;

void fork_gate_enter(void) {
  if (!gate_depth++) pthread_rwlock_rdlock(&fork_gate);
}

void fork_gate_leave(void) {
  if (!--gate_depth) pthread_rwlock_unlock(&fork_gate);
}

void gated_lock(pthread_mutex_t *lock) {
  fork_gate_enter();
  pthread_mutex_lock(lock);
}

void gated_unlock(pthread_mutex_t *lock) {
  pthread_mutex_unlock(lock);
  fork_gate_leave();
}

static void close_gate(void) { pthread_rwlock_wrlock(&fork_gate); }
static void open_gate(void) { pthread_rwlock_unlock(&fork_gate); }

static void renew_gate(void) {
  fork_gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void set_up(void) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  // Strength reduction takes a quarter of LLVM's time, and the emitters' addresses are as quick as
  // its own. This copy of LLVM is hidden, so the option does not reach a host's.
  const char *options[] = {"tosa-jit", "-disable-lsr"};
  LLVMParseCommandLineOptions(COUNT_OF(options), options, "");
  pthread_atfork(close_gate, open_gate, renew_gate);
}

tj_status try_in_default_mode(Arena *arena, tj_error *error, void (*body)(void *), void *context) {
  uint64_t mode = float_mode_enter();
  tj_status status = arena_try(arena, error, body, context);
  float_mode_leave(mode);
  return status;
}

const char *tj_version(void) { return TOSA_JIT_VERSION; }

// ---- Engines

static int usable_cores(void) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores)) return (int)sysconf(_SC_NPROCESSORS_ONLN);
  return CPU_COUNT(&cores);
}

// ORC would print the error; the call that it belongs to returns it too.
static void ignore_error(void *context, LLVMErrorRef error) {
  (void)context;
  LLVMConsumeError(error);
}

static void start(void *context) {
  tj_engine *engine = context;
  tj_engine_options *options = &engine->options;
  Arena *arena = &engine->arena;
  engine->target = target_describe(arena, options->cpu);
  if (options->cache_dir)
    engine->disk = disk_open(arena, options->cache_dir, &engine->target, options->cache_bytes);
  fail_unless_ok(arena,
                 pool_create(arena->allocator, options->threads, &engine->pool, arena->error));
  fail_unless_ok(arena, report_llvm(arena->error, LLVMOrcCreateLLJIT(&engine->orc, NULL)));
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(engine->orc),
                                          ignore_error, NULL);
  report_llvm(NULL, LLVMOrcLLJITEnableDebugSupport(engine->orc)); // names for gdb are a courtesy
}

tj_status tj_engine_create(const tj_engine_options *given, tj_engine **result, tj_error *error) {
  tj_engine_options options = given ? *given : (tj_engine_options){0};
  if (!result) return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the place for the engine is null");
  *result = NULL;
  if (options.threads < 0 || options.threads > MAX_THREADS)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "%d threads; the most is %d", options.threads,
                  MAX_THREADS);
  if ((unsigned)options.policy > TJ_NEVER)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "unknown policy");
  if (!options.allocator.allocate != !options.allocator.release)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "an allocator needs both its functions");
  if (!options.allocator.allocate) options.allocator = system_allocator;
  if (!options.threads) options.threads = MIN(usable_cores(), MAX_THREADS);
  if (!options.cache_bytes) options.cache_bytes = DEFAULT_CACHE_BYTES;

  tj_engine *engine = memory_allocate(&options.allocator, sizeof *engine);
  if (!engine) return report_no_memory(error);
  *engine = (tj_engine){options, .arena.allocator = &engine->options.allocator,
                        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up);
  fork_gate_enter();
  tj_status status = arena_try(&engine->arena, error, start, engine);
  fork_gate_leave();
  if (status == TJ_OK)
    *result = engine;
  else
    tj_engine_destroy(engine);
  return status;
}

void tj_engine_destroy(tj_engine *engine) {
  if (!engine) return;
  tj_allocator allocator = engine->options.allocator;
  cache_join_specialiser(engine);
  pool_destroy(&allocator, engine->pool);
  disk_close(engine->disk);
  fork_gate_enter();
  if (engine->orc) report_llvm(NULL, LLVMOrcDisposeLLJIT(engine->orc));
  fork_gate_leave();
  memory_release(&allocator, (void *)engine->codes.buckets);
  memory_release(&allocator, (void *)engine->plans.buckets);
  arena_free(&engine->arena);
  memory_release(&allocator, engine);
}

tj_stats tj_engine_stats(tj_engine *engine) {
  if (!engine) return (tj_stats){0};
  gated_lock(&engine->lock);
  tj_stats stats = engine->stats;
  stats.hits = atomic_load(&engine->hits);
  stats.plans = engine->plans.count;
  stats.kernels = engine->codes.count;
  gated_unlock(&engine->lock);
  return stats;
}

void tj_engine_clear_cache(tj_engine *engine) {
  if (engine) cache_drop(engine, NULL);
}
