// Integer expressions over a signature's symbols. They are the extents of the shaped graph and,
// with loop variables added, the indices of the lowering.
//
// An expression is interned in a normal form, a sum of products of atoms, so equal pointers mean
// equal values and most equal values have equal pointers. There is no remainder atom: a % b is
// a - a / b * b, which makes a reshape and its inverse cancel by plain algebra.
#ifndef TJ_FRONTEND_EXTENT_H
#define TJ_FRONTEND_EXTENT_H

#include "support/map.h"

typedef enum ExtentKind {
  EXTENT_SUM,      // value + the sum of terms; a constant has no terms
  EXTENT_PRODUCT,  // of two or more atoms
  EXTENT_SYMBOL,   // number `value` of the signature
  EXTENT_VARIABLE, // loop variable number `value`, from 0 up to but excluding its one term
  EXTENT_QUOTIENT, // rounded down; the divisor is positive
  EXTENT_MIN,
  EXTENT_MAX,
  EXTENT_BROADCAST, // the largest of extents that are each 1 or all alike
  EXTENT_ALL,       // a condition: not negative exactly if none of its terms is
  EXTENT_LOG2,      // rounded down; 0 for 0
  EXTENT_EXP2,
} ExtentKind;

typedef const struct Extent *Extent;

typedef struct Term {
  int64_t factor; // 1 outside sums
  Extent extent;
} Term;

// Inclusive. INT64_MIN and INT64_MAX stand for no bound.
typedef struct Range {
  int64_t low, high;
} Range;

struct Extent {
  // Derived from the fields after them.
  int id;             // order of creation
  int size, depth;    // when written out as a tree
  bool symbolic;      // it names a symbol, perhaps in a variable's extent
  uint64_t variables; // a bit for each loop variable that it depends on
  Range range;

  // What is interned.
  ExtentKind kind;
  int count;
  int64_t value;
  Term terms[];
};

enum { MAX_VARIABLES = 64 };

// An expression that overflows or grows past any real use fails at `where`.
typedef struct Extents {
  Map interned;
  Location where;
} Extents;

Extents extents_start(Arena *arena);
Extent extent_constant(Extents *pool, int64_t value);
// `positive`: it is a tensor's extent, and not an element of a !tosa.shape argument.
Extent extent_symbol(Extents *pool, int number, bool positive);
Extent extent_variable(Extents *pool, int number, Extent extent);

Extent extent_add(Extents *pool, Extent a, Extent b);
Extent extent_sub(Extents *pool, Extent a, Extent b);
Extent extent_mul(Extents *pool, Extent a, Extent b);
// a * factor + offset
Extent extent_affine(Extents *pool, Extent a, int64_t factor, int64_t offset);
Extent extent_product(Extents *pool, const Extent *factors, int count);
// The caller proves or guards that b is positive.
Extent extent_div(Extents *pool, Extent a, Extent b);
Extent extent_ceil_div(Extents *pool, Extent a, Extent b);
Extent extent_mod(Extents *pool, Extent a, Extent b);
Extent extent_min(Extents *pool, Extent a, Extent b);
Extent extent_max(Extents *pool, Extent a, Extent b);
// The caller guards that a and b are equal or that one is 1.
Extent extent_broadcast(Extents *pool, Extent a, Extent b);
// The condition a >= 0 and b >= 0. One that always holds is the constant 0.
Extent extent_all(Extents *pool, Extent a, Extent b);
Extent extent_log2(Extents *pool, Extent a);
Extent extent_exp2(Extents *pool, Extent a);

// Replaces each variable n by values[n], where that is not NULL.
Extent extent_substitute(Extents *pool, Extent e, const Extent *values);

static inline bool extent_is_constant(Extent e) { return e->kind == EXTENT_SUM && !e->count; }
static inline bool extent_is(Extent e, int64_t value) {
  return extent_is_constant(e) && e->value == value;
}
// Any expression as a sum: its constant part and its other terms.
static inline int64_t extent_offset(Extent e) { return e->kind == EXTENT_SUM ? e->value : 0; }
int extent_term_count(Extent e);
Term extent_term(Extent e, int i);
// Whether a <= b can be proved.
bool extent_at_most(Extents *pool, Extent a, Extent b);

// False if the arithmetic overflows or a divisor is not positive. `e` has no variables.
bool extent_evaluate(Extent e, const int64_t *symbols, int64_t *value);
// Bounds `e`. A variable takes all its values if `variables` is NULL or gives it a negative range.
// If `symbols` is NULL each is taken as a typical extent, which suits only estimates.
Range extent_range(Extent e, const int64_t *symbols, const Range *variables);
// What e->range is set to, from the ranges of its terms.
Range extent_own_range(Extent e);
// Symbols print as s0, s1..., or as their values if `symbols` is not NULL; variables as i0, i1...
void extent_print(Text *text, Extent e, const int64_t *symbols);

#endif
