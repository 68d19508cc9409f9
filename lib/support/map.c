#include "support/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct MapEntry {
  uint64_t hash;
  size_t length;
  void *value;
  char rest[]; // the room, then the key
} MapEntry;

uint64_t hash_bytes(const void *bytes, size_t length) { return XXH3_64bits(bytes, length); }

static MapEntry **find(const Map *map, uint64_t hash, const void *key, size_t length) {
  for (size_t i = hash;; i++) {
    MapEntry **slot = &map->slots[i & (map->capacity - 1)], *entry = *slot;
    if (!entry) return slot;
    if (entry->hash == hash && entry->length == length &&
        !memcmp(entry->rest + map->room, key, length))
      return slot;
  }
}

static void grow(Map *map) {
  Map larger = {map->arena, NULL, map->count, MAX(16, 2 * map->capacity), map->room};
  size_t bytes = larger.capacity * sizeof(MapEntry *);
  larger.slots = (MapEntry **)memset(arena_block(map->arena, bytes), 0, bytes);
  for (size_t i = 0; i < map->capacity; i++) {
    MapEntry *entry = map->slots[i];
    if (entry) *find(&larger, entry->hash, entry->rest + map->room, entry->length) = entry;
  }
  arena_release(map->arena, (void *)map->slots);
  *map = larger;
}

void **map_at(Map *map, const void *key, size_t length) {
  if (2 * map->count >= map->capacity) grow(map);
  uint64_t hash = hash_bytes(key, length);
  MapEntry **slot = find(map, hash, key, length);
  if (!*slot) {
    MapEntry *entry = arena_array(map->arena, 1, sizeof *entry + map->room + length);
    entry->hash = hash;
    entry->length = length;
    memcpy(entry->rest + map->room, key, length);
    *slot = entry;
    map->count++;
  }
  return &(*slot)->value;
}

void *map_get(const Map *map, const void *key, size_t length) {
  if (!map->count) return NULL;
  MapEntry *entry = *find(map, hash_bytes(key, length), key, length);
  return entry ? entry->value : NULL;
}
