// Memory that is freed all at once, and the failures that this makes cheap: work on an arena runs
// under arena_try, and a failure anywhere inside it, running out of memory included, jumps straight
// back there with nothing to unwind.
#ifndef TJ_SUPPORT_ARENA_H
#define TJ_SUPPORT_ARENA_H

#include <setjmp.h>

#include "support/error.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// For a positive b.
static inline int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

enum { CACHE_LINE = 64 };

extern const tj_allocator system_allocator;

// Uninitialised and aligned to a cache line; NULL on failure.
void *memory_allocate(const tj_allocator *allocator, size_t bytes);
void memory_release(const tj_allocator *allocator, void *memory);

// Start one as (Arena){.allocator = ...}. It belongs to one thread at a time.
typedef struct Arena {
  const tj_allocator *allocator;
  struct Block *blocks;
  char *next, *end;
  size_t bytes;
  jmp_buf *escape;
  tj_error *error;
  tj_status failure;
} Arena;

// Runs body(context); returns TJ_OK, or the status that it failed with. Calls may nest.
tj_status arena_try(Arena *arena, tj_error *error, void (*body)(void *), void *context);
_Noreturn void fail(Arena *arena, tj_status status, Location where, const char *format, ...)
    PRINTF_LIKE(4);
// Refuses the model, as "subject: message".
_Noreturn void fail_about(Arena *arena, Location where, const char *subject, const char *format,
                          ...) PRINTF_LIKE(4);
// Fails with `status`, unless it is TJ_OK, after a call that has filled in arena->error itself.
void fail_unless_ok(Arena *arena, tj_status status);
void arena_free(Arena *arena);

// Zeroed.
void *arena_array(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *text, size_t length);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
#define NEW(arena, Type) ((Type *)arena_array((arena), 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_array((arena), (size_t)(count), sizeof(Type)))

// A block for tensor data: uninitialised, aligned to a cache line, and releasable on its own.
void *arena_block(Arena *arena, size_t bytes);
void arena_release(Arena *arena, void *block);

// A growing array; a zeroed one is empty.
#define LIST(Type)                                                                                 \
  struct {                                                                                         \
    Type *items;                                                                                   \
    int count, capacity;                                                                           \
  }
#define PUSH(arena, list, ...)                                                                     \
  do {                                                                                             \
    __typeof__(*(list).items) pushed_ = (__VA_ARGS__);                                             \
    if ((list).count == (list).capacity)                                                           \
      (list).items = (__typeof__((list).items))arena_grow((arena), (const void *)(list).items,     \
                                                          &(list).capacity, sizeof pushed_);       \
    (list).items[(list).count++] = pushed_;                                                        \
  } while (0)
void *arena_grow(Arena *arena, const void *items, int *capacity, size_t size);

// A run of bytes that something else owns.
typedef struct Bytes {
  const char *data;
  size_t length;
} Bytes;

// A growing string. Start one as (Text){.arena = ...}; `chars` is NULL until the first append.
typedef struct Text {
  Arena *arena;
  char *chars;
  size_t length, capacity;
} Text;

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);

#endif
