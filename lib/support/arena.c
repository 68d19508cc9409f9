#include "support/arena.h"

#include <limits.h>
#include <malloc.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// AddressSanitizer is told of the objects in a chunk, and watches a gap after each.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) (void)0
enum { RED_ZONE = 0 };
#endif

enum { FIRST_CHUNK = 1024, LARGEST_CHUNK = 64 << 10, HUGE_PAGE = 2 << 20, PAGE = 4096 };

// For the whole pages of a large block.
static void advise(char *memory, size_t bytes, int advice) {
  size_t skip = -(uintptr_t)memory % PAGE;
  madvise(memory + skip, (bytes - skip) / PAGE * PAGE, advice);
}

static void *system_allocate(void *context, size_t bytes) {
  (void)context;
  char *memory = malloc(bytes);
  // Huge pages make the first touch of a tensor, and streaming through it, cheaper.
  if (memory && bytes >= HUGE_PAGE) advise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

// malloc would keep the pages of unpacked weights, as holes between what lives on.
static void system_release(void *context, void *memory) {
  (void)context;
  size_t bytes = malloc_usable_size(memory);
  if (bytes >= (size_t)2 * LARGEST_CHUNK) advise(memory, bytes, MADV_DONTNEED);
  free(memory);
}

const tj_allocator system_allocator = {system_allocate, system_release, NULL};

// The byte before the aligned memory holds its distance from what the allocator returned.
void *memory_allocate(const tj_allocator *allocator, size_t bytes) {
  if (bytes > PTRDIFF_MAX - CACHE_LINE) return NULL;
  unsigned char *raw = allocator->allocate(allocator->context, bytes + CACHE_LINE);
  if (!raw) return NULL;
  size_t skip = CACHE_LINE - (uintptr_t)raw % CACHE_LINE;
  raw[skip - 1] = (unsigned char)skip;
  return raw + skip;
}

void memory_release(const tj_allocator *allocator, void *memory) {
  unsigned char *aligned = memory;
  if (aligned) allocator->release(allocator->context, aligned - aligned[-1]);
}

typedef struct Block {
  alignas(CACHE_LINE) struct Block *next;
  struct Block *previous;
  size_t bytes;
} Block;

tj_status arena_try(Arena *arena, tj_error *error, void (*body)(void *), void *context) {
  jmp_buf escape, *outer_escape = arena->escape;
  tj_error *outer_error = arena->error;
  arena->escape = &escape;
  arena->error = error;
  if (!setjmp(escape)) {
    body(context);
    arena->failure = TJ_OK;
  }
  arena->escape = outer_escape;
  arena->error = outer_error;
  return arena->failure;
}

void fail(Arena *arena, tj_status status, Location where, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  arena->failure = report_list(arena->error, status, where, format, arguments);
  va_end(arguments);
  longjmp(*arena->escape, 1);
}

void fail_about(Arena *arena, Location where, const char *subject, const char *format, ...) {
  char message[sizeof arena->error->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fail(arena, TJ_BAD_MODEL, where, "%s: %s", subject, message);
}

void fail_unless_ok(Arena *arena, tj_status status) {
  if (status == TJ_OK) return;
  arena->failure = status;
  longjmp(*arena->escape, 1);
}

void *arena_block(Arena *arena, size_t bytes) {
  Block *block = NULL;
  if (bytes <= PTRDIFF_MAX)
    block = memory_allocate(arena->allocator, sizeof *block + bytes + RED_ZONE);
  if (!block) fail(arena, TJ_NO_MEMORY, NOWHERE, "out of memory: %zu bytes were needed", bytes);
  *block = (Block){.next = arena->blocks, .bytes = sizeof *block + bytes};
  if (block->next) block->next->previous = block;
  arena->blocks = block;
  arena->bytes += block->bytes;
  ASAN_POISON_MEMORY_REGION((char *)block + block->bytes, RED_ZONE);
  return block + 1;
}

void arena_release(Arena *arena, void *memory) {
  if (!memory) return;
  Block *block = (Block *)memory - 1;
  if (block->next) block->next->previous = block->previous;
  *(block->previous ? &block->previous->next : &arena->blocks) = block->next;
  arena->bytes -= block->bytes;
  ASAN_UNPOISON_MEMORY_REGION(block, block->bytes + RED_ZONE);
  memory_release(arena->allocator, block);
}

void arena_free(Arena *arena) {
  while (arena->blocks) arena_release(arena, arena->blocks + 1);
  arena->next = arena->end = NULL;
}

void *arena_array(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes)) bytes = SIZE_MAX;
  if (bytes > LARGEST_CHUNK / 4) return memset(arena_block(arena, bytes), 0, bytes);
  size_t taken = (size_t)round_up((int64_t)MAX(bytes, 1) + RED_ZONE, alignof(int64_t));
  if (!arena->next || taken > (size_t)(arena->end - arena->next)) {
    size_t chunk = MAX(taken, MIN(arena->bytes + FIRST_CHUNK, LARGEST_CHUNK));
    arena->next = arena_block(arena, chunk);
    arena->end = arena->next + chunk;
    ASAN_POISON_MEMORY_REGION(arena->next, chunk);
  }
  arena->next += taken;
  ASAN_UNPOISON_MEMORY_REGION(arena->next - taken, bytes);
  return memset(arena->next - taken, 0, bytes);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
  void *copy = arena_array(arena, count, size);
  return count ? memcpy(copy, items, count * size) : copy;
}

void *arena_grow(Arena *arena, const void *items, int *capacity, size_t size) {
  if (*capacity > INT_MAX / 2) fail_unless_ok(arena, report_no_memory(arena->error));
  int larger = MAX(4, *capacity * 2);
  void *grown = arena_array(arena, (size_t)larger, size);
  if (items) memcpy(grown, items, (size_t)*capacity * size);
  *capacity = larger;
  return grown;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
  char *copy = arena_array(arena, length + 1, 1);
  return length ? memcpy(copy, text, length) : copy;
}

static void text_add_list(Text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t room = text->capacity - text->length;
  size_t length = (size_t)vsnprintf(room ? text->chars + text->length : NULL, room, format, again);
  va_end(again);
  if (length >= room) {
    size_t capacity = MAX(2 * text->capacity, text->length + length + 1);
    char *chars = arena_array(text->arena, capacity, 1);
    if (text->length) memcpy(chars, text->chars, text->length);
    vsnprintf(chars + text->length, length + 1, format, arguments);
    text->chars = chars;
    text->capacity = capacity;
  }
  text->length += length;
}

void text_add(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_add_list(text, format, arguments);
  va_end(arguments);
}

char *arena_format(Arena *arena, const char *format, ...) {
  Text text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  text_add_list(&text, format, arguments);
  va_end(arguments);
  return text.chars;
}
