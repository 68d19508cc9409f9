// A table starts with the distance back to its vtable, which holds its own size, the table's, and
// the place of each field. Strings, vectors and tables are reached by offsets that point forward.
#include "frontend/flatbuffer/flatbuffer.h"

#include <inttypes.h>
#include <string.h>

enum { OFFSET_SIZE = 4 };

Flatbuffer flatbuffer_open(Arena *arena, const char *file, const void *bytes, size_t length) {
  return (Flatbuffer){arena, {.file = file}, bytes, length, .budget = 16 * length + (16 << 20)};
}

static void check_range(const Flatbuffer *f, uint64_t start, uint64_t length) {
  if (start > f->length || length > f->length - start)
    refuse_file(f,
                "the flatbuffer is damaged or cut short: it has %zu bytes, but refers to %" PRIu64
                " at offset %" PRIu64,
                f->length, length, start);
}

const char *flatbuffer_bytes(Flatbuffer *f, uint64_t start, uint64_t length) {
  check_range(f, start, length);
  if (length > f->budget) refuse_file(f, "the flatbuffer refers to its own parts too often");
  f->budget -= length;
  return f->bytes + start;
}

static uint64_t load(Flatbuffer *f, size_t at, size_t size) {
  uint64_t value = 0;
  memcpy(&value, flatbuffer_bytes(f, at, size), size);
  return value;
}

static size_t follow(Flatbuffer *f, size_t at) { return at + load(f, at, OFFSET_SIZE); }

Table flatbuffer_root(Flatbuffer *f) { return follow(f, 0); }

// 0 if the field is absent.
static size_t field_place(Flatbuffer *f, Table table, int field) {
  if (!table) return 0;
  size_t vtable = table - (size_t)(int32_t)load(f, table, OFFSET_SIZE);
  size_t entry = 4 + 2 * (size_t)field;
  size_t offset = entry + 2 <= load(f, vtable, 2) ? load(f, vtable + entry, 2) : 0;
  return offset ? table + offset : 0;
}

uint64_t field_scalar(Flatbuffer *f, Table table, int field, size_t size, uint64_t absent) {
  size_t place = field_place(f, table, field);
  return place ? load(f, place, size) : absent;
}

Table field_table(Flatbuffer *f, Table table, int field) {
  size_t place = field_place(f, table, field);
  return place ? follow(f, place) : 0;
}

static Vector vector_at(Flatbuffer *f, size_t at, size_t item_size) {
  uint64_t count = at ? load(f, at, OFFSET_SIZE) : 0;
  // The format itself ends at 2 GiB, so a larger count is damage even in a larger file.
  check_range(f, at + OFFSET_SIZE, count > INT32_MAX ? UINT64_MAX : count * item_size);
  return (Vector){at + OFFSET_SIZE, (int)count};
}

static const char *string_at(Flatbuffer *f, size_t at) {
  Vector chars = vector_at(f, at, 1);
  size_t length = (size_t)chars.count;
  return arena_string(f->arena, flatbuffer_bytes(f, chars.start, length), length);
}

const char *field_string(Flatbuffer *f, Table table, int field) {
  return string_at(f, field_table(f, table, field));
}

Vector field_vector(Flatbuffer *f, Table table, int field, size_t item_size) {
  return vector_at(f, field_table(f, table, field), item_size);
}

int32_t item_int32(Flatbuffer *f, Vector vector, int index) {
  return (int32_t)load(f, vector.start + sizeof(int32_t) * (size_t)index, sizeof(int32_t));
}

Table item_table(Flatbuffer *f, Vector vector, int index) {
  return follow(f, vector.start + OFFSET_SIZE * (size_t)index);
}

const char *item_string(Flatbuffer *f, Vector vector, int index) {
  return string_at(f, item_table(f, vector, index));
}
