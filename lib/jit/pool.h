// The engine's worker threads.
#ifndef TJ_JIT_POOL_H
#define TJ_JIT_POOL_H

#include <pthread.h>

#include "support/arena.h"

typedef struct Pool Pool;

// `thread` is below the pool's count, and is used by one task at a time. `in_order` says that it
// has just run all the earlier tasks of the same share.
typedef void PoolTask(void *context, int thread, int task, bool in_order);

// The caller of pool_run counts as one of the threads.
tj_status pool_create(const tj_allocator *allocator, int threads, Pool **pool, tj_error *error);
void pool_destroy(const tj_allocator *allocator, Pool *pool);
// Runs tasks 0 to count - 1, in equal shares, of which there are no more than threads. Each thread
// starts on its own, so that successive jobs find their data in the same core's cache, and then
// helps with the others from their ends. If another caller has the workers, this one works alone.
void pool_run(Pool *pool, int count, int shares, PoolTask *task, void *context);
static inline int share_start(int count, int shares, int64_t share) {
  return (int)MIN(ceil_div(count * share, shares), count);
}

// A thread that takes none of the host's signals, with the stack that LLVM needs.
bool thread_start(pthread_t *thread, void *(*body)(void *), void *context);
int64_t now_ns(void);

// Sets round-to-nearest with subnormals and no traps, and returns the mode to restore.
uint64_t float_mode_enter(void);
void float_mode_leave(uint64_t mode);

#endif
