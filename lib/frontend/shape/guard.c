// Guards: conditions on a signature's symbols. One that can be decided while shaping is dropped or
// refused there and then, and each other is kept once, where it first arises. They are checked in
// that order, so a guard may count on all that came before it.
#include <inttypes.h>
#include <stdio.h>

#include "frontend/shape/shape.h"

// ---- Messages, built without allocating

typedef struct Message {
  char chars[sizeof((tj_error *)0)->message];
  size_t length;
} Message;

static PRINTF_LIKE(2) void say(Message *m, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int added = vsnprintf(m->chars + m->length, sizeof m->chars - m->length, format, arguments);
  va_end(arguments);
  m->length = MIN(m->length + (size_t)added, sizeof m->chars - 1);
}

static void say_extent(Message *m, Extent e, const int64_t *symbols) {
  int64_t value;
  if ((symbols || !e->symbolic) && extent_evaluate(e, symbols, &value))
    say(m, "%" PRId64, value);
  else
    say(m, "?");
}

static void say_value(Message *m, const Value *value, const int64_t *symbols) {
  if (value->type == TJ_SHAPE) {
    say(m, "[");
    for (int i = 0; i < shape_length(value); i++) {
      say(m, "%s", i ? ", " : "");
      say_extent(m, value->elements[i], symbols);
    }
    say(m, "]");
    return;
  }
  for (int i = 0; i < value->rank; i++) {
    say_extent(m, value->shape[i], symbols);
    say(m, "x");
  }
  say(m, "%s", tj_type_name(value->type));
}

static tj_status explain(const Guard *guard, const int64_t *symbols, tj_status status,
                         tj_error *error) {
  enum { OPERANDS_SHOWN = 4 };
  Message m = {.length = 0};
  say(&m, "%s: ", guard->subject.name);
  for (const char *c = guard->message; *c; c++)
    if (*c == '$')
      say_extent(&m, *++c == '1' ? guard->a : guard->b, symbols);
    else
      say(&m, "%c", *c);
  if (guard->value) say_value(&m, guard->value, symbols);
  const Op *op = guard->subject.op;
  int count = op ? op->operands.count : 0;
  for (int i = 0; i < MIN(count, OPERANDS_SHOWN); i++) {
    say(&m, "%s", i ? ", " : count > 1 ? " (operands: " : " (operand: ");
    say_value(&m, op->operands.items[i], symbols);
  }
  if (count) say(&m, "%s", count > OPERANDS_SHOWN ? ", ...)" : ")");
  return report(error, status, guard->subject.where, "%s", m.chars);
}

void tolerate(Shaper *s, Departure departure, const char *what) {
  if (s->module->strict) reject(s, "%s, which strict TOSA does not allow", what);
  s->graph->departures |= departure;
}

// ---- Checking

static bool relation_holds(Relation relation, int64_t a, int64_t b) {
  switch (relation) {
  case EQUAL: return a == b;
  case AT_MOST: return a <= b;
  case BROADCASTS: return a == b || a == 1 || b == 1;
  case BROADCASTS_TO: return a == b || a == 1;
  case MULTIPLE_OF: return b > 0 && a % b == 0;
  default: return a > 0 && !(a & (a - 1));
  }
}

// Without symbols, counts each extent that needs them as 1.
static bool fits(const Value *value, const int64_t *symbols, int64_t *bytes) {
  int64_t extent;
  for (int i = 0; symbols && value->elements && i < shape_length(value); i++)
    if (!extent_evaluate(value->elements[i], symbols, &extent)) return false;
  *bytes = type_info[value->type].size;
  for (int i = 0; i < value->rank; i++)
    if ((symbols || !value->shape[i]->symbolic) &&
        (!extent_evaluate(value->shape[i], symbols, &extent) ||
         __builtin_mul_overflow(*bytes, extent, bytes)))
      return false;
  return *bytes <= MAX_TENSOR_BYTES;
}

tj_status graph_bind(const Graph *graph, const tj_tensor *inputs, int64_t *symbols,
                     tj_error *error) {
  for (int i = 0; i < graph->symbols.count; i++) {
    Symbol symbol = graph->symbols.items[i];
    const tj_tensor *input = &inputs[symbol.input];
    symbols[i] = input->type == TJ_SHAPE
                     ? constant_integer(&(Constant){input->data, false}, TJ_I64, symbol.index)
                     : input->shape[symbol.index];
  }
  int64_t a, b;
  for (int i = 0; i < graph->guards.count; i++) {
    const Guard *guard = graph->guards.items[i];
    if (!extent_evaluate(guard->a, symbols, &a) || !extent_evaluate(guard->b, symbols, &b))
      return explain(&(Guard){.subject = guard->subject, .message = "an extent overflows"}, symbols,
                     TJ_BAD_INPUT, error);
    if (!relation_holds(guard->relation, a, b)) return explain(guard, symbols, TJ_BAD_INPUT, error);
  }
  for (int i = 0; i < graph->size_guards.count; i++) {
    const Guard *guard = graph->size_guards.items[i];
    if (!fits(guard->value, symbols, &a)) return explain(guard, symbols, TJ_BAD_INPUT, error);
  }
  return TJ_OK;
}

// ---- Deciding

typedef enum Verdict { REFUTED, PROVED, OPEN } Verdict;

// Whether `whole` is a broadcast of `part` with other extents, which has guarded the two already.
static bool absorbs(Shaper *s, Extent whole, Extent part) {
  return whole->kind == EXTENT_BROADCAST && !extent_is_constant(part) &&
         extent_broadcast(s->pool, whole, part) == whole;
}

static bool is_below(Shaper *s, Extent a, Extent b) {
  return a->range.high < b->range.low || extent_sub(s->pool, b, a)->range.low > 0;
}

static Verdict decide(Shaper *s, Relation relation, Extent a, Extent b) {
  if (extent_is_constant(a) && extent_is_constant(b))
    return relation_holds(relation, a->value, b->value) ? PROVED : REFUTED;
  switch (relation) {
  case EQUAL:
    if (a == b) return PROVED;
    return is_below(s, a, b) || is_below(s, b, a) ? REFUTED : OPEN;
  case AT_MOST:
    if (extent_at_most(s->pool, a, b)) return PROVED;
    return is_below(s, b, a) ? REFUTED : OPEN;
  case BROADCASTS:
    if (extent_is(b, 1) || absorbs(s, a, b) || absorbs(s, b, a)) return PROVED;
    return a == b || extent_is(a, 1) ? PROVED : OPEN;
  case BROADCASTS_TO: return a == b || extent_is(a, 1) ? PROVED : OPEN;
  case MULTIPLE_OF: return extent_is(extent_mod(s->pool, a, b), 0) ? PROVED : OPEN;
  default: return OPEN;
  }
}

static void refute(Shaper *s, const Guard *guard) {
  fail_unless_ok(s->arena, explain(guard, NULL, TJ_BAD_MODEL, s->arena->error));
}

void require(Shaper *s, Relation relation, Extent a, Extent b, const char *format, ...) {
  Verdict verdict = decide(s, relation, a, b);
  if (verdict == PROVED) return;
  bool swaps = (relation == EQUAL || relation == BROADCASTS) && a->id > b->id;
  int key[] = {relation, (swaps ? b : a)->id, (swaps ? a : b)->id};
  void **kept = map_at(&s->guards, key, sizeof key);
  if (*kept) return;

  Message m;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(m.chars, sizeof m.chars, format, arguments);
  va_end(arguments);
  Guard *guard = NEW(s->arena, Guard);
  *guard = (Guard){relation, a, b, NULL, s->subject, arena_format(s->arena, "%s", m.chars)};
  if (verdict == REFUTED) refute(s, guard);
  // Only now, since a composer goes on after a refusal and may meet the same condition again.
  PUSH(s->arena, s->graph->guards, *kept = guard);
}

Extent simpler(Extent a, Extent b) {
  if (extent_is_constant(a) != extent_is_constant(b)) return extent_is_constant(a) ? a : b;
  return b->size < a->size ? b : a;
}

// Values with the same dynamic extents share a guard, which watches the largest of them.
static void keep_size_guard(Shaper *s, Guard guard, int64_t bytes) {
  const Value *value = guard.value;
  int key[1 + MAX_SHAPE_LENGTH] = {value->type == TJ_SHAPE}, length = 1;
  const Extent *extents = value->elements ? value->elements : value->shape;
  for (int i = 0; i < (value->elements ? shape_length(value) : value->rank); i++)
    if (extents[i]->symbolic) key[length++] = extents[i]->id;
  if (length == 1) return;
  Guard **kept = (Guard **)map_at(&s->size_guards, key, (size_t)length * sizeof *key);
  int64_t largest = 0;
  if (*kept)
    fits((*kept)->value, NULL, &largest);
  else
    PUSH(s->arena, s->graph->size_guards, *kept = NEW(s->arena, Guard));
  if (!(*kept)->value || bytes > largest) **kept = guard;
}

void require_size(Shaper *s, const Value *value) {
  for (int i = 0; value->type != TJ_SHAPE && i < value->rank; i++)
    require(s, AT_MOST, number(s, 1), value->shape[i],
            "axis %d would have an extent of $2, but each must be at least 1", i);
  Guard guard = {.value = value, s->subject, "a value is too large: "};
  int64_t bytes;
  if (!fits(value, NULL, &bytes)) refute(s, &guard);
  keep_size_guard(s, guard, bytes);
}
