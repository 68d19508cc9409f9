// Facts about element types.
#ifndef TJ_SUPPORT_TYPE_H
#define TJ_SUPPORT_TYPE_H

#include "tosa_jit.h"

typedef struct TypeInfo {
  const char *name;
  int size;          // in memory
  int bits;          // of the value
  int fraction_bits; // 0 for an integer
  bool is_unsigned;
} TypeInfo;

extern const TypeInfo type_info[TJ_TYPE_COUNT];

static inline bool is_float(tj_type type) { return type_info[type].fraction_bits > 0; }

// The same bits read with that signedness, or `type` itself if we have no such type.
static inline tj_type signed_twin(tj_type type) {
  return type == TJ_U8 ? TJ_I8 : type == TJ_U16 ? TJ_I16 : type == TJ_U32 ? TJ_I32 : type;
}
static inline tj_type unsigned_twin(tj_type type) {
  return type == TJ_I8 ? TJ_U8 : type == TJ_I16 ? TJ_U16 : type == TJ_I32 ? TJ_U32 : type;
}

// The range of an integer type.
int64_t type_min(tj_type type);
int64_t type_max(tj_type type);

// One element in memory, of an integer type or a float type.
int64_t read_integer(tj_type type, const void *element);
void write_integer(tj_type type, void *element, int64_t value);
double read_float(tj_type type, const void *element);
// Rounds to the nearest, ties to even. Overflow gives infinity, or NaN in a type that has none.
void write_float(tj_type type, void *element, double value);

#endif
