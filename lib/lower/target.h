// The processor that code is generated for, as a handful of numbers.
#ifndef TJ_LOWER_TARGET_H
#define TJ_LOWER_TARGET_H

#include "support/arena.h"

typedef struct Target {
  const char *triple, *cpu, *features; // as LLVM names them
  const char *cold_features;           // for code that runs once
  int vector_bytes, registers;
  int64_t cache_bytes; // of the largest cache that a core has to itself
  bool has_fma, has_f16;
  bool follows_streams;       // so well that prefetching one only takes the slots of its loads
  int fetch_level;            // the cache that a sum's loop is quickest prefetching into
  bool multiplies_even_lanes; // of 32 bits, into 64
  const char *dot4;           // the intrinsic that sums four u8 x i8 products into an i32, or NULL
  const char *byte_shuffle;   // the intrinsic that looks each byte up among 16, or NULL
  bool has_matrix_unit;       // Intel's AMX, for bytes
} Target;

// The host, or the part of it that `subset` names (see tj_engine_options.cpu).
Target target_describe(Arena *arena, const char *subset);

// Asks Linux to let the process use the matrix unit. That makes signal frames larger, so it waits
// until a graph has a use for the unit.
bool target_claim_matrix_unit(const Target *target);

// Lanes of 32 bits in a register.
static inline int target_lanes(const Target *target) { return target->vector_bytes / 4; }

// By one byte_shuffle.
static inline int target_shuffled_bytes(const Target *target) {
  return MIN(target->vector_bytes, 32);
}

static inline bool target_has_few_registers(const Target *target) { return target->registers < 32; }

// Narrow vectors take so long over a few rows that a processor which follows streams finds them in
// time, and prefetches would only crowd the first cache.
static inline bool target_finds_rows(const Target *target) {
  return target->follows_streams && target->vector_bytes < 64;
}

// More than four or five vector stores in a row idle its multipliers for about 25 cycles.
static inline bool target_stalls_on_stores(const Target *target) {
  return target_finds_rows(target);
}

// Storing to lines that a distant core holds is several times slower than taking them beforehand.
// Where stores come this slowly, kernels do that by prefetching; elsewhere the plan does by memset.
static inline bool target_claims_lines(const Target *target) { return target_finds_rows(target); }

#endif
