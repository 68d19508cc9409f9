// A job is open from the moment it is posted until its caller has run out of tasks. Workers join an
// open job, and the caller waits only for those that did. So a worker that is late, descheduled or
// lost in a fork delays nobody. Between jobs a worker spins briefly, then sleeps.
#include "jit/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPIN_NS = 200000, SPINS_PER_YIELD = 256, STACK_BYTES = 16 << 20 };
// The state word: a count of joined workers, whether the job is open, and the job's number.
enum { JOINED = (1 << 12) - 1, OPEN = 1 << 12, NEXT_JOB = 1 << 13 };

typedef struct Tasks {
  int first, end;
} Tasks;

typedef struct Worker {
  alignas(CACHE_LINE) _Atomic Tasks left; // of its share
  int first;
  Pool *pool;
  pthread_t thread;
} Worker;

struct Pool {
  alignas(CACHE_LINE) atomic_uint state;
  PoolTask *task;
  void *context;
  alignas(CACHE_LINE) atomic_int sleepers;
  atomic_bool busy, stopping;
  int threads, started;
  pid_t process;
  Worker workers[];
};

int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

#ifdef __x86_64__
enum { DEFAULT_MODE = 0x1F80, MODE_FLAGS = 0x3F };
static uint64_t get_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
static void pause_core(void) { __builtin_ia32_pause(); }
#else
enum { DEFAULT_MODE = 0, MODE_FLAGS = 0 };
static uint64_t get_mode(void) {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void set_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
static void pause_core(void) { __asm__ volatile("isb"); }
#endif

static bool is_default(uint64_t mode) { return (mode & ~(uint64_t)MODE_FLAGS) == DEFAULT_MODE; }

uint64_t float_mode_enter(void) {
  uint64_t mode = get_mode();
  if (!is_default(mode)) set_mode(DEFAULT_MODE);
  return mode;
}

void float_mode_leave(uint64_t mode) {
  if (!is_default(mode)) set_mode(mode);
}

bool thread_start(pthread_t *thread, void *(*body)(void *), void *context) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes)) return false;
  // A fault that is blocked would kill the process without a word to the host's crash handler.
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
  sigset_t blocked, mask;
  sigfillset(&blocked);
  for (int i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
  // The thread inherits both.
  pthread_sigmask(SIG_BLOCK, &blocked, &mask);
  uint64_t mode = float_mode_enter();
  bool started = !pthread_attr_setstacksize(&attributes, STACK_BYTES) &&
                 !pthread_create(thread, &attributes, body, context);
  float_mode_leave(mode);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

// True once in a while, after giving the core to whatever else wants it.
static bool spin(unsigned *count) {
  pause_core();
  return ++*count % SPINS_PER_YIELD == 0 && !sched_yield();
}

// Whoever takes a share's first task goes on in order.
static void drain_share(Pool *pool, Worker *share, int thread) {
  bool in_order = false;
  for (Tasks left = atomic_load(&share->left); left.first < left.end;) {
    bool front = in_order || left.first == share->first;
    Tasks rest = {left.first + front, left.end - !front};
    if (!atomic_compare_exchange_weak(&share->left, &left, rest)) continue;
    in_order = front;
    pool->task(pool->context, thread, front ? left.first : rest.end, in_order);
    left = rest;
  }
}

static void drain(Pool *pool, int thread) {
  for (int i = 0; i < pool->threads; i++)
    drain_share(pool, &pool->workers[(thread + i) % pool->threads], thread);
}

// Waits for a job after `*last` and joins it. False when the pool is stopping.
static bool join(Pool *pool, unsigned *last) {
  int64_t deadline = now_ns() + SPIN_NS;
  for (unsigned spins = 0;;) {
    unsigned state = atomic_load(&pool->state);
    if (state / NEXT_JOB != *last) {
      if (atomic_load(&pool->stopping)) return false;
      if (state & OPEN && !atomic_compare_exchange_weak(&pool->state, &state, state + 1)) continue;
      *last = state / NEXT_JOB;
      if (state & OPEN) return true;
      deadline = now_ns() + SPIN_NS;
    } else if (spin(&spins) && now_ns() > deadline) {
      atomic_fetch_add(&pool->sleepers, 1);
      syscall(SYS_futex, &pool->state, FUTEX_WAIT_PRIVATE, state, NULL);
      atomic_fetch_sub(&pool->sleepers, 1);
    }
  }
}

static void *work(void *context) {
  Worker *self = context;
  Pool *pool = self->pool;
  for (unsigned last = 0; join(pool, &last); atomic_fetch_sub(&pool->state, 1))
    drain(pool, (int)(self - pool->workers));
  return NULL;
}

static void post(Pool *pool, unsigned open) {
  atomic_fetch_add(&pool->state, NEXT_JOB + open);
  if (atomic_load(&pool->sleepers)) syscall(SYS_futex, &pool->state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void pool_run(Pool *pool, int count, int shares, PoolTask *task, void *context) {
  if (shares < 2 || atomic_exchange(&pool->busy, true)) {
    for (int i = 0; i < count; i++) task(context, 0, i, true);
    return;
  }
  pool->task = task;
  pool->context = context;
  for (int i = 0; i < pool->threads; i++) {
    Tasks share = {share_start(count, shares, i), share_start(count, shares, i + 1)};
    pool->workers[i].first = share.first;
    atomic_store_explicit(&pool->workers[i].left, share, memory_order_relaxed);
  }
  post(pool, OPEN);
  drain(pool, 0);
  atomic_fetch_sub(&pool->state, OPEN);
  for (unsigned spins = 0; atomic_load(&pool->state) & JOINED;) spin(&spins);
  atomic_store_explicit(&pool->busy, false, memory_order_release);
}

tj_status pool_create(const tj_allocator *allocator, int threads, Pool **result, tj_error *error) {
  size_t bytes = sizeof(Pool) + (size_t)threads * sizeof(Worker);
  Pool *pool = *result = memory_allocate(allocator, bytes);
  if (!pool) return report_no_memory(error);
  memset(pool, 0, bytes);
  pool->threads = threads;
  pool->process = getpid();
  for (pool->started = 1; pool->started < threads; pool->started++) {
    Worker *worker = &pool->workers[pool->started];
    worker->pool = pool;
    if (!thread_start(&worker->thread, work, worker))
      return report(error, TJ_SYSTEM_ERROR, NOWHERE, "cannot start %d threads", threads);
  }
  return TJ_OK;
}

void pool_destroy(const tj_allocator *allocator, Pool *pool) {
  if (!pool) return;
  atomic_store(&pool->stopping, true);
  post(pool, 0);
  for (int i = 1; i < pool->started && pool->process == getpid(); i++)
    pthread_join(pool->workers[i].thread, NULL);
  memory_release(allocator, pool);
}
