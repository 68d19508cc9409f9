// The JIT's own declarations.
//
// A graph has a variant for each set of ranks that it has been given, which is one unless it has
// unranked arguments. A variant holds the program and its folded constants. For each signature
// there is a plan, which holds a reference to the machine code of every kernel.
//
// engine->lock guards the two caches and is never held while LLVM compiles. graph->lock serialises
// the one-time work on a variant.
#ifndef TJ_JIT_JIT_H
#define TJ_JIT_JIT_H

#include <llvm-c/LLJIT.h>
#include <stdatomic.h>

#include "frontend/frontend.h"
#include "jit/pool.h"
#include "jit/table.h"
#include "lower/program.h"

typedef struct Plan Plan;
typedef struct Disk Disk;

struct tj_engine {
  tj_engine_options options; // with the defaults filled in; its strings are not kept
  Arena arena;
  Target target;
  Pool *pool;
  Disk *disk;
  atomic_uint_fast64_t hits;

  pthread_mutex_t lock;
  pthread_cond_t changed; // a kernel has been compiled, or the specialiser has finished a plan
  tj_stats stats;
  LLVMOrcLLJITRef orc;
  Table codes, plans;
  Plan *newest, *oldest;
  // The thread that specialises hot plans runs only while there are some.
  Plan *queue, *specialising;
  pthread_t specialiser;
  pid_t specialiser_process; // 0 if there is no thread to join
  bool specialiser_running;
};

// Machine code for some of a program's kernels, by their ids.
typedef struct CodeSet {
  int count;
  struct Code **codes;
  KernelCode **entries;
} CodeSet;

typedef struct Variant {
  struct Variant *next;
  Arena arena;
  const Graph *graph;
  const Program *program;
  int folded; // how many of the program's folds have run
  atomic_bool ready;
  bool has_run; // under engine->lock
  _Atomic(CodeSet *) generic;
} Variant;

struct tj_graph {
  tj_engine *engine;
  Arena arena;
  const Module *module;
  Ports ports;
  bool ranked;
  const tj_custom *customs;
  int custom_count;
  pthread_mutex_t lock;
  _Atomic(Variant *) variants;
};

// The variant that some inputs choose, and the values that they give its symbols. Its bytes are
// the key of a plan.
typedef struct Signature {
  Variant *variant;
  int64_t symbols[];
} Signature;

static inline size_t signature_bytes(const Variant *variant) {
  return sizeof(Signature) + (size_t)variant->graph->symbols.count * sizeof(int64_t);
}

// A block of an arena that only grows, and loses its contents when it does.
typedef struct Buffer {
  char *data;
  size_t bytes;
} Buffer;

static inline void *buffer_reserve(Arena *arena, Buffer *buffer, size_t bytes) {
  if (buffer->data && bytes <= buffer->bytes) return buffer->data;
  arena_release(arena, buffer->data);
  *buffer = (Buffer){0}; // in case the allocation fails
  *buffer = (Buffer){arena_block(arena, bytes), bytes};
  return buffer->data;
}

// ---- engine.c

// Everything that takes a lock goes between these, so that fork() never copies a held one.
void fork_gate_enter(void);
void fork_gate_leave(void);
// Enters the gate and takes the lock; and the reverse.
void gated_lock(pthread_mutex_t *lock);
void gated_unlock(pthread_mutex_t *lock);
// arena_try, in the default floating-point mode whatever the host's.
tj_status try_in_default_mode(Arena *arena, tj_error *error, void (*body)(void *), void *context);

// ---- graph.c

// A graph that has no module yet; NULL if there is no memory. The next two fail through its arena.
tj_graph *graph_create(tj_engine *engine);
void graph_bind_customs(tj_graph *graph, const tj_graph_options *options);
void graph_adopt(tj_graph *graph, const Module *module);
// Checks the inputs against the graph and its guards. The result is in `buffer`, which belongs to
// the arena through which this fails.
const Signature *graph_signature(tj_graph *graph, const tj_tensor *inputs, int count, Arena *arena,
                                 Buffer *buffer);
// Sets variant->program.
tj_status variant_lower(tj_graph *graph, Variant *variant, tj_error *error);
// Lowers it and folds its constants, unless that is done.
tj_status variant_prepare(tj_graph *graph, Variant *variant, bool *waited, tj_error *error);
// NULL if the host has bound nothing to the operator.
const tj_custom *graph_custom(const tj_graph *graph, const Op *op);

// ---- fold.c

tj_status fold_constants(tj_graph *graph, Variant *variant, bool *waited, tj_error *error);

// ---- compile.c

// One thread's means of compiling. Start one zeroed but for `target`.
typedef struct Compiler {
  const Target *target;
  LLVMTargetMachineRef machines[2]; // by Kernel.cold
} Compiler;

typedef enum Output { OUTPUT_OBJECT, OUTPUT_LLVM, OUTPUT_ASM } Output;

// The result is in the arena, through which this fails.
Bytes compile_kernel(Compiler *compiler, Arena *arena, const char *name, const Kernel *kernel,
                     const int64_t *symbols, Output output);
void compiler_free(Compiler *compiler);
// Reports and disposes of `failure`, if there is one.
tj_status report_llvm(tj_error *error, LLVMErrorRef failure);

// ---- code.c

// Finds or compiles the kernels of some steps; generic ones if `symbols` is NULL. Sets *waited if
// any was not ready. The caller is inside the fork gate and holds no lock.
tj_status code_acquire(tj_engine *engine, const Program *program, StepList steps,
                       const int64_t *symbols, int threads, CodeSet **set, bool *waited,
                       tj_error *error);
// Under engine->lock. `set` may be NULL.
void code_release(tj_engine *engine, CodeSet *set);

// ---- disk.c

Disk *disk_open(Arena *arena, const char *path, const Target *target, size_t cache_bytes);
void disk_close(Disk *disk);
// No data if the entry is missing, stale or damaged.
Bytes disk_read(const Disk *disk, Arena *arena, Bytes key);
// A failure to write is no error: the kernel is compiled again next time.
void disk_write(Disk *disk, Arena *arena, Bytes key, Bytes object);

// ---- plan.c and split.c

// What a step of a band does in one strip. It computes the units [begin, end) into a window that
// starts at element `origin` of its stage, after moving `kept` elements to the front from `from`.
typedef struct Strip {
  int64_t begin, end, origin, from, kept;
} Strip;

typedef struct BandTask {
  int64_t begin, end; // the last step's units
  int strips;
  // By strip and step. In order, a task finds in the windows what the one before it left there.
  Strip *in_order, *afresh;
} BandTask;

// A buffer of a call.
typedef struct Argument {
  int stage, element_size;
  int writer;     // the step of the band that fills its window, or -1 if it has none
  int64_t origin; // in bytes
} Argument;

// All that running a kernel step needs to know. The kernels sweep the cache between one call and
// the next, so following the step's own pointers would miss it many times.
typedef struct KernelCall {
  const Step *step;
  int kernel, count;
  int64_t columns;
  Argument *arguments;
  bool contested;
} KernelCall;

// How a kernel step is run. Either it is cut into a grid of blocks, each a task, or it starts a
// band: several steps that each task takes through in strips, so that what passes between them
// stays in cache and is never stored whole.
typedef struct Job {
  int steps, tasks, shares;
  int64_t units;
  int column_blocks;
  BandTask *band;    // by task; NULL for a grid
  Range *claims;     // by task: bytes of the result to clear first; may be NULL
  KernelCall *calls; // by step
} Job;

typedef struct Place {
  int64_t bytes, offset; // in the session's scratch
  int64_t margin;        // left empty after it
  int64_t window;        // bytes for each thread, if the stage lives inside a band
  int64_t stride;        // from one thread's window to the next's
} Place;

struct Plan {
  Entry entry; // keyed by its Signature
  Arena arena;
  Variant *variant;
  const int64_t *symbols;
  Job *jobs;     // by step
  Place *places; // by stage
  int64_t scratch_bytes, zero_bytes;
  _Atomic(const CodeSet *) code; // the variant's generic set, or `own`
  CodeSet *own;
  atomic_int_fast64_t generic_ns; // until it is worth specialising

  // Under engine->lock.
  int references;
  bool cached, eager; // eager: it is specialised before it runs
  Plan *newer, *older, *next_queued;
};

// Where part number i of n equal parts of `total` begins.
static inline int64_t part_of(int64_t total, int64_t i, int64_t n) {
  return total / n * i + total % n * i / n;
}
// Fills in the jobs and places, in plan->arena.
void plan_layout(Plan *plan, const tj_engine *engine);
Job split_step(const tj_engine *engine, const Step *step, const int64_t *symbols);

// `places` is NULL for a fold.
void list_calls(Arena *arena, Job *job, Step *const *steps, const int64_t *symbols,
                const Place *places);

// Where a kernel's units write, if it has a run_size.
typedef struct Runs {
  int64_t size, batch_size, per_batch, units;
} Runs;

Runs runs_of(const Kernel *kernel, const int64_t *symbols);

// Of the run that a unit is in.
static inline int64_t start_of(Runs runs, int64_t unit) {
  int64_t run = unit / runs.units;
  return run / runs.per_batch * runs.batch_size + run % runs.per_batch * runs.size;
}

// Sets the claims of the job at step `first`, once all the jobs are made.
void plan_claims(Plan *plan, const tj_engine *engine, int first);

enum { TASK_CYCLES = 40000 }; // the least that is worth a task
// Threads worth waking for this much work.
int threads_for(const tj_engine *engine, double cycles);

// ---- band.c

// Makes the job that ends at step `last`, as a band if that gains; returns its first step.
int plan_job(Plan *plan, const tj_engine *engine, int last);

// ---- cache.c

// Finds or makes the plan for a signature, and takes a reference to it.
tj_status cache_acquire(tj_graph *graph, const Signature *signature, bool ahead, Plan **plan,
                        tj_error *error);
// `plan` may be NULL.
void cache_release(tj_engine *engine, Plan *plan);
// Counts a run on generic code, and has the plan specialised once that would have paid.
void cache_note_run(tj_engine *engine, Plan *plan, int64_t nanoseconds);
// Evicts the variant's plans and code, or every plan if it is NULL.
void cache_drop(tj_engine *engine, Variant *variant);
// Waits for the thread that specialises hot plans to end.
void cache_join_specialiser(tj_engine *engine);
void cache_print(tj_engine *engine, Text *text, const Variant *variant);

// ---- run.c

typedef struct Run {
  tj_graph *graph;
  const Plan *plan; // NULL for a fold
  const CodeSet *code;
  const int64_t *symbols;
  void *const *memory; // by stage
  void *zeros;
  const atomic_bool *cancelled;
  atomic_int_fast64_t *times; // by step, in nanoseconds; NULL unless profiling
} Run;

tj_tensor describe_value(const Value *value, const int64_t *symbols, void *data);
void run_job(const Run *run, const Job *job);
tj_status run_plan(const Run *run, tj_error *error);

#endif
