// Checked access to a FlatBuffer. Every offset is tested against the file before it is followed,
// and nothing is assumed to be aligned.
#ifndef TJ_FRONTEND_FLATBUFFER_H
#define TJ_FRONTEND_FLATBUFFER_H

#include "support/arena.h"

typedef struct Flatbuffer {
  Arena *arena;
  Location where;
  const char *bytes;
  size_t length;
  // Bytes that may still be read. Offsets can share a target, so a small file could otherwise
  // stand for a vast one.
  size_t budget;
} Flatbuffer;

// Where a table starts. 0 stands for one that is absent, all of whose fields are absent too.
typedef size_t Table;

typedef struct Vector {
  size_t start;
  int count;
} Vector;

#define refuse_file(f, ...) fail((f)->arena, TJ_BAD_MODEL, (f)->where, __VA_ARGS__)

Flatbuffer flatbuffer_open(Arena *arena, const char *file, const void *bytes, size_t length);
Table flatbuffer_root(Flatbuffer *f);
const char *flatbuffer_bytes(Flatbuffer *f, uint64_t start, uint64_t length);

// Fields are numbered from 0, in the schema's order. An absent string or vector is empty.
uint64_t field_scalar(Flatbuffer *f, Table table, int field, size_t size, uint64_t absent);
Table field_table(Flatbuffer *f, Table table, int field);
const char *field_string(Flatbuffer *f, Table table, int field);
Vector field_vector(Flatbuffer *f, Table table, int field, size_t item_size);

int32_t item_int32(Flatbuffer *f, Vector vector, int index);
Table item_table(Flatbuffer *f, Vector vector, int index);
const char *item_string(Flatbuffer *f, Vector vector, int index);

#endif
