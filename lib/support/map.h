// A hash map from byte strings to pointers, in an arena.
#ifndef TJ_SUPPORT_MAP_H
#define TJ_SUPPORT_MAP_H

#include "support/arena.h"

// Start one as (Map){.arena = ...}.
typedef struct Map {
  Arena *arena;
  struct MapEntry **slots;
  size_t count, capacity;
  size_t room; // further zeroed bytes after each value, for callers that keep an object there
} Map;

// Where the key's value is kept; a new key is copied, and starts at NULL. The place never moves,
// and the copy follows its room.
void **map_at(Map *map, const void *key, size_t length);
// The key's value, or NULL.
void *map_get(const Map *map, const void *key, size_t length);

// The same as map_at, for a key that is an address.
static inline void **map_at_pointer(Map *map, const void *pointer) {
  return map_at(map, (const void *)&pointer, sizeof pointer);
}

uint64_t hash_bytes(const void *bytes, size_t length);

#endif
