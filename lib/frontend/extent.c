// Building expressions in their normal form. Sums, products and sets keep their terms in order of
// creation, and every constructor folds whatever the ranges of its operands settle.
#include "frontend/extent.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 1024, MAX_SIZE = 20000, MAX_DEPTH = 64 };
enum { KEY_START = offsetof(struct Extent, kind), HEAD = sizeof(struct Extent) - KEY_START };

Extents extents_start(Arena *arena) { return (Extents){.interned = {arena, .room = KEY_START}}; }

static _Noreturn void refuse(Extents *pool, const char *why) {
  fail(pool->interned.arena, TJ_BAD_MODEL, pool->where, "an extent is too %s", why);
}

static int64_t multiply_add(Extents *pool, int64_t a, int64_t b, int64_t c) {
  int64_t result;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ||
      result == INT64_MIN)
    refuse(pool, "large");
  return result;
}

static struct Extent *intern(Extents *pool, ExtentKind kind, int64_t value, const Term *terms,
                             int count) {
  if (count > MAX_TERMS) refuse(pool, "complex");
  struct Extent fields = {.kind = kind, .count = count, .value = value};
  char key[HEAD + (size_t)count * sizeof *terms];
  memcpy(key, (const char *)&fields + KEY_START, HEAD);
  if (count) memcpy(key + HEAD, terms, sizeof key - HEAD);
  void **slot = map_at(&pool->interned, key, sizeof key);
  if (*slot) return *slot;

  struct Extent *e = (struct Extent *)(slot + 1); // the map's room, and its copy of the key
  e->id = (int)pool->interned.count;
  e->size = 1;
  e->symbolic = kind == EXTENT_SYMBOL;
  e->variables = kind == EXTENT_VARIABLE ? UINT64_C(1) << value : 0;
  for (int i = 0; i < count; i++) {
    Extent part = terms[i].extent;
    e->size += part->size;
    e->depth = MAX(e->depth, part->depth + 1);
    e->variables |= part->variables;
    e->symbolic |= part->symbolic;
  }
  if (e->size > MAX_SIZE || e->depth > MAX_DEPTH) refuse(pool, "complex");
  e->range = extent_own_range(e);
  return *slot = e;
}

Extent extent_constant(Extents *pool, int64_t value) {
  return intern(pool, EXTENT_SUM, value, NULL, 0);
}

Extent extent_symbol(Extents *pool, int number, bool positive) {
  struct Extent *e = intern(pool, EXTENT_SYMBOL, number, NULL, 0);
  e->range.low = positive ? 1 : INT64_MIN;
  return e;
}

Extent extent_variable(Extents *pool, int number, Extent extent) {
  if (extent_is(extent, 1)) return extent_constant(pool, 0);
  return intern(pool, EXTENT_VARIABLE, number, &(Term){1, extent}, 1);
}

// ---- Sums and products

// Any expression seen as a `kind` of parts: one of another kind is its own only part.
static int part_count(Extent e, ExtentKind kind) { return e->kind == kind ? e->count : 1; }
static Term part(Extent e, ExtentKind kind, int i) {
  return e->kind == kind ? e->terms[i] : (Term){1, e};
}

int extent_term_count(Extent e) { return part_count(e, EXTENT_SUM); }
Term extent_term(Extent e, int i) { return part(e, EXTENT_SUM, i); }

// Writes the parts of a and of b in order, scaling those of b.
static int merge_parts(Extents *pool, ExtentKind kind, Extent a, Extent b, int64_t scale,
                       Term *terms) {
  int count = 0, taken = 0;
  for (int i = 0; i < part_count(b, kind); i++) {
    Term term = part(b, kind, i);
    while (taken < part_count(a, kind) && part(a, kind, taken).extent->id <= term.extent->id)
      terms[count++] = part(a, kind, taken++);
    terms[count++] = (Term){multiply_add(pool, term.factor, scale, 0), term.extent};
  }
  while (taken < part_count(a, kind)) terms[count++] = part(a, kind, taken++);
  return count;
}

// a + b * scale
static Extent add_scaled(Extents *pool, Extent a, Extent b, int64_t scale) {
  if (!scale || extent_is(b, 0)) return a;
  if (scale == 1 && extent_is(a, 0)) return b;
  Term terms[extent_term_count(a) + extent_term_count(b) + 1];
  int merged = merge_parts(pool, EXTENT_SUM, a, b, scale, terms), count = 0;
  for (int i = 0; i < merged; i++) {
    Term term = terms[i];
    if (i + 1 < merged && terms[i + 1].extent == term.extent)
      term.factor = multiply_add(pool, terms[++i].factor, 1, term.factor);
    if (term.factor) terms[count++] = term;
  }
  int64_t offset = multiply_add(pool, extent_offset(b), scale, extent_offset(a));
  if (count == 1 && terms[0].factor == 1 && !offset) return terms[0].extent;
  return intern(pool, EXTENT_SUM, offset, terms, count);
}

Extent extent_add(Extents *pool, Extent a, Extent b) { return add_scaled(pool, a, b, 1); }
Extent extent_sub(Extents *pool, Extent a, Extent b) { return add_scaled(pool, a, b, -1); }

Extent extent_affine(Extents *pool, Extent a, int64_t factor, int64_t offset) {
  return add_scaled(pool, extent_constant(pool, offset), a, factor);
}

static Extent product_of_atoms(Extents *pool, const Term *atoms, int count) {
  if (count < 2) return count ? atoms[0].extent : extent_constant(pool, 1);
  return intern(pool, EXTENT_PRODUCT, 0, atoms, count);
}

Extent extent_mul(Extents *pool, Extent a, Extent b) {
  if (extent_is_constant(b)) return extent_affine(pool, a, b->value, 0);
  if (extent_term_count(a) * extent_term_count(b) > MAX_TERMS) refuse(pool, "complex");
  Extent sum = extent_affine(pool, b, extent_offset(a), 0);
  for (int i = 0; i < extent_term_count(a); i++) {
    Term x = extent_term(a, i);
    sum = add_scaled(pool, sum, x.extent, multiply_add(pool, x.factor, extent_offset(b), 0));
    for (int j = 0; j < extent_term_count(b); j++) {
      Term y = extent_term(b, j);
      Term atoms[part_count(x.extent, EXTENT_PRODUCT) + part_count(y.extent, EXTENT_PRODUCT)];
      int count = merge_parts(pool, EXTENT_PRODUCT, x.extent, y.extent, 1, atoms);
      sum = add_scaled(pool, sum, product_of_atoms(pool, atoms, count),
                       multiply_add(pool, x.factor, y.factor, 0));
    }
  }
  return sum;
}

Extent extent_product(Extents *pool, const Extent *factors, int count) {
  Extent product = extent_constant(pool, 1);
  for (int i = 0; i < count; i++) product = extent_mul(pool, product, factors[i]);
  return product;
}

// Joins b to a as the terms of a `kind` are joined.
static Extent combine(Extents *pool, ExtentKind kind, Extent a, Term b) {
  switch (kind) {
  case EXTENT_SUM: return add_scaled(pool, a, b.extent, b.factor);
  case EXTENT_PRODUCT: return extent_mul(pool, a, b.extent);
  case EXTENT_QUOTIENT: return extent_div(pool, a, b.extent);
  case EXTENT_MIN: return extent_min(pool, a, b.extent);
  case EXTENT_MAX: return extent_max(pool, a, b.extent);
  case EXTENT_BROADCAST: return extent_broadcast(pool, a, b.extent);
  default: return extent_all(pool, a, b.extent);
  }
}

// ---- Proofs

// The least or greatest value of `e` over its variables, or NULL if it cannot be told.
static Extent bound(Extents *pool, Extent e, bool upper) {
  if (!e->variables) return e;
  if (e->kind == EXTENT_VARIABLE) return extent_affine(pool, e->terms[0].extent, upper, -upper);
  Extent result = e->kind == EXTENT_SUM ? extent_constant(pool, e->value) : NULL;
  for (int i = 0; i < e->count; i++) {
    Term term = e->terms[i];
    Extent limit = bound(pool, term.extent, upper == (term.factor > 0));
    if (!limit) return NULL;
    if (e->kind == EXTENT_PRODUCT && (upper ? term.extent : limit)->range.low < 0) return NULL;
    if (e->kind == EXTENT_QUOTIENT && i == 1 && term.extent->variables) return NULL;
    if (e->kind > EXTENT_MAX) return NULL;
    result = result ? combine(pool, e->kind, result, (Term){term.factor, limit}) : limit;
  }
  return result;
}

bool extent_at_most(Extents *pool, Extent a, Extent b) {
  if (a->range.high <= b->range.low) return true;
  Extent slack = extent_sub(pool, b, a);
  if (slack->range.low >= 0) return true;
  Extent least = bound(pool, slack, false);
  return least && least->range.low >= 0;
}

// ---- Quotients

// a / b if b divides the term a, else NULL.
static Extent divide_term(Extents *pool, Term a, Term b) {
  if (a.factor % b.factor) return NULL;
  int count = 0, matched = 0, wanted = part_count(b.extent, EXTENT_PRODUCT);
  Term atoms[part_count(a.extent, EXTENT_PRODUCT)];
  for (int i = 0; i < part_count(a.extent, EXTENT_PRODUCT); i++) {
    Term atom = part(a.extent, EXTENT_PRODUCT, i);
    if (matched < wanted && atom.extent == part(b.extent, EXTENT_PRODUCT, matched).extent)
      matched++;
    else
      atoms[count++] = atom;
  }
  if (matched < wanted) return NULL;
  return extent_affine(pool, product_of_atoms(pool, atoms, count), a.factor / b.factor, 0);
}

// Takes the plain multiples of b out of *a, and returns their quotient.
static Extent take_multiples(Extents *pool, Extent *a, Extent b) {
  bool constant = extent_is_constant(b);
  Extent whole = extent_constant(pool, constant ? floor_div(extent_offset(*a), b->value) : 0);
  *a = extent_sub(pool, *a, extent_mul(pool, whole, b));
  for (int i = 0; i < extent_term_count(*a); i++) {
    Term term = extent_term(*a, i);
    Extent times = NULL;
    if (!constant)
      times = divide_term(pool, term, extent_term(b, extent_term_count(b) - 1));
    else if (term.factor % b->value == 0)
      times = extent_affine(pool, term.extent, term.factor / b->value, 0);
    if (!times) continue;
    Extent rest = extent_sub(pool, *a, extent_mul(pool, times, b));
    if (extent_term_count(rest) >= extent_term_count(*a)) continue;
    whole = extent_add(pool, whole, times);
    *a = rest;
    i = -1;
  }
  return whole;
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : llabs(a); }

// A simpler form of a / divisor, or NULL.
static Extent divide_by_constant(Extents *pool, Extent a, int64_t divisor) {
  for (int i = 0; i < extent_term_count(a); i++) {
    Term term = extent_term(a, i);
    Extent inner = term.extent->kind == EXTENT_QUOTIENT ? term.extent->terms[1].extent : NULL;
    int64_t common = gcd(term.factor, divisor), both;
    if (term.factor == 1 && inner && extent_is_constant(inner) && inner->value > 0 &&
        !__builtin_mul_overflow(inner->value, divisor, &both) && both < INT32_MAX) {
      // (x / c + y) / d is (x + c * y) / (c * d).
      Extent others = extent_sub(pool, a, term.extent);
      return extent_div(pool, add_scaled(pool, term.extent->terms[0].extent, others, inner->value),
                        extent_constant(pool, both));
    }
    if (common == 1) continue;
    // (g * x + y) / (g * d) is (x + y / g) / d, which gains if y / g vanishes or cancels.
    Extent rest = a;
    Extent g = extent_constant(pool, common);
    Extent whole = take_multiples(pool, &rest, g);
    Extent reduced = extent_add(pool, whole, extent_div(pool, rest, g));
    if (extent_term_count(reduced) <= extent_term_count(whole))
      return extent_div(pool, reduced, extent_constant(pool, divisor / common));
  }
  return NULL;
}

Extent extent_div(Extents *pool, Extent a, Extent b) {
  if (b->range.high < 1) return intern(pool, EXTENT_QUOTIENT, 0, (Term[]){{1, a}, {1, b}}, 2);
  Extent whole = take_multiples(pool, &a, b), rest = NULL;
  if (extent_is(a, 0)) return whole;
  if (extent_at_most(pool, extent_constant(pool, 0), a) &&
      extent_at_most(pool, a, extent_affine(pool, b, 1, -1)))
    return whole;
  if (extent_is_constant(b)) rest = divide_by_constant(pool, a, b->value);
  if (!rest) rest = intern(pool, EXTENT_QUOTIENT, 0, (Term[]){{1, a}, {1, b}}, 2);
  return extent_add(pool, whole, rest);
}

Extent extent_ceil_div(Extents *pool, Extent a, Extent b) {
  return extent_affine(pool, extent_div(pool, extent_affine(pool, a, 1, -1), b), 1, 1);
}

Extent extent_mod(Extents *pool, Extent a, Extent b) {
  return extent_sub(pool, a, extent_mul(pool, extent_div(pool, a, b), b));
}

// ---- Sets: operations in which order and repeats do not matter

static Extent set_union(Extents *pool, ExtentKind kind, Extent a, Extent b) {
  Term terms[part_count(a, kind) + part_count(b, kind)];
  int merged = merge_parts(pool, kind, a, b, 1, terms), count = 1;
  for (int i = 1; i < merged; i++)
    if (terms[i].extent != terms[count - 1].extent) terms[count++] = terms[i];
  return count == 1 ? terms[0].extent : intern(pool, kind, 0, terms, count);
}

Extent extent_min(Extents *pool, Extent a, Extent b) {
  if (extent_at_most(pool, a, b)) return a;
  return extent_at_most(pool, b, a) ? b : set_union(pool, EXTENT_MIN, a, b);
}

Extent extent_max(Extents *pool, Extent a, Extent b) {
  if (extent_at_most(pool, a, b)) return b;
  return extent_at_most(pool, b, a) ? a : set_union(pool, EXTENT_MAX, a, b);
}

Extent extent_broadcast(Extents *pool, Extent a, Extent b) {
  if (extent_is(a, 1) || extent_is(b, 1)) return extent_is(a, 1) ? b : a;
  if (extent_is_constant(a) || extent_is_constant(b)) return extent_is_constant(a) ? a : b;
  return set_union(pool, EXTENT_BROADCAST, a, b);
}

Extent extent_all(Extents *pool, Extent a, Extent b) {
  Extent zero = extent_constant(pool, 0);
  if (a->range.high < 0 || b->range.high < 0) return extent_constant(pool, -1);
  bool a_holds = extent_at_most(pool, zero, a), b_holds = extent_at_most(pool, zero, b);
  if (a_holds) return b_holds ? zero : b;
  if (b_holds) return a;
  return set_union(pool, EXTENT_ALL, a, b);
}

static Extent unary(Extents *pool, ExtentKind kind, Extent a) {
  Extent e = intern(pool, kind, 0, &(Term){1, a}, 1);
  int64_t value;
  return extent_is_constant(a) && extent_evaluate(e, NULL, &value) ? extent_constant(pool, value)
                                                                   : e;
}

Extent extent_log2(Extents *pool, Extent a) { return unary(pool, EXTENT_LOG2, a); }
Extent extent_exp2(Extents *pool, Extent a) { return unary(pool, EXTENT_EXP2, a); }

// ---- Rebuilding

Extent extent_substitute(Extents *pool, Extent e, const Extent *values) {
  if (!e->variables) return e;
  if (e->kind == EXTENT_VARIABLE) return values[e->value] ? values[e->value] : e;
  Extent result = e->kind == EXTENT_SUM ? e : NULL;
  for (int i = 0; i < e->count; i++) {
    Term old = e->terms[i], term = {old.factor, extent_substitute(pool, old.extent, values)};
    if (e->kind == EXTENT_SUM) { // most of whose terms stay as they are
      if (term.extent == old.extent) continue;
      term.extent = extent_sub(pool, term.extent, old.extent);
    }
    result = result ? combine(pool, e->kind, result, term) : term.extent;
  }
  return e->kind >= EXTENT_LOG2 ? unary(pool, e->kind, result) : result;
}
