// Turns a statement's attributes into the fields of its node, as the operator table directs.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "frontend/statement/build.h"

// In all the lists of a module together, since a splat or an alias makes a long list in few bytes.
enum { MAX_INTEGERS = 1 << 23 };

Attribute list_attribute(Builder *b, const char *name, const int64_t *values, int count) {
  Attribute a = {name, ATTRIBUTE_LIST, .list = {0}};
  for (int i = 0; i < count; i++) PUSH(b->arena, a.list, integer_attribute(name, values[i]));
  return a;
}

Attribute *attribute_find(AttributeList list, const char *name) {
  for (int i = 0; i < list.count; i++) {
    Attribute *a = &list.items[i];
    if (!a->taken && a->name && !strcmp(a->name, name)) return a;
  }
  return NULL;
}

Attribute *attribute_require(Builder *b, const Statement *s, const char *name) {
  Attribute *a = attribute_find(s->attributes, name);
  if (!a) refuse(b, s, "the attribute %s is missing", name);
  return a;
}

Attribute *attribute_take(Statement *s, const char *name) {
  Attribute *a = attribute_find(s->attributes, name);
  if (a) a->taken = true;
  return a;
}

int64_t attribute_integer(Builder *b, const Statement *s, const Attribute *a) {
  if (a->kind != ATTRIBUTE_INTEGER) refuse(b, s, "%s must be an integer", a->name);
  return a->number.integer;
}

double attribute_real(Builder *b, const Statement *s, const Attribute *a) {
  if (a->kind == ATTRIBUTE_INTEGER) return (double)a->number.integer;
  if (a->kind != ATTRIBUTE_REAL) refuse(b, s, "%s must be a number", a->name);
  return a->number.real;
}

const char *attribute_word(Builder *b, const Statement *s, const Attribute *a) {
  if (a->kind != ATTRIBUTE_WORD) refuse(b, s, "%s must be a name", a->name);
  return a->word;
}

static void gather_integers(Builder *b, const Statement *s, const char *name, const Attribute *a,
                            int depth, Integers *all) {
  int64_t count = a->kind == ATTRIBUTE_TENSOR ? type_element_count(a->type) : 1;
  if (count > MAX_INTEGERS - b->integer_count)
    refuse(b, s, "%s takes the attributes past the limit of %d integers", name, MAX_INTEGERS);
  b->integer_count += (int)count;
  if (a->kind == ATTRIBUTE_INTEGER) {
    PUSH(b->arena, *all, a->number.integer);
  } else if (a->kind == ATTRIBUTE_LIST && depth < 2) {
    for (int i = 0; i < a->list.count; i++)
      gather_integers(b, s, name, &a->list.items[i], depth + 1, all);
  } else if (a->kind == ATTRIBUTE_TENSOR && !is_float(a->type.element)) {
    if (!a->constant->data) refuse(b, s, "%s is elided, but shapes depend on it", name);
    for (int i = 0; i < count; i++)
      PUSH(b->arena, *all, constant_integer(a->constant, a->type.element, i));
  } else {
    refuse(b, s, "%s must be a list of integers", name);
  }
}

Integers attribute_integers(Builder *b, const Statement *s, const Attribute *a) {
  Integers all = {0};
  gather_integers(b, s, a->name, a, 0, &all);
  return all;
}

// ---- Fields

static int narrow(Builder *b, const Statement *s, const Attribute *a, int64_t value) {
  if (value != (int32_t)value)
    refuse(b, s, "%s holds %" PRId64 ", which is past 32 bits", a->name, value);
  return (int)value;
}

// Returns their count, which must be `most` if `is_exact`.
static int read_ints(Builder *b, const Statement *s, const Attribute *a, int most, bool is_exact,
                     int *into) {
  Integers list = attribute_integers(b, s, a);
  if (is_exact ? list.count != most : list.count > most)
    refuse(b, s, "%s must hold %s%d integers, but holds %d", a->name, is_exact ? "" : "at most ",
           most, list.count);
  for (int i = 0; i < list.count; i++) into[i] = narrow(b, s, a, list.items[i]);
  return list.count;
}

static tj_type read_element_type(Builder *b, const Statement *s, const Attribute *a) {
  if (a->kind != ATTRIBUTE_TYPE || a->type.rank != 0)
    refuse(b, s, "%s must be an element type", a->name);
  return a->type.element;
}

// A bound of clamp, in the operand's type. Older files give bounds that are wider than it.
static Scalar read_bound(Builder *b, const Statement *s, const Attribute *a) {
  tj_type type = s->operands.items[0]->type.element;
  int64_t element;
  if (is_float(type)) {
    double exact = attribute_real(b, s, a);
    write_float(type, &element, exact);
    double rounded = read_float(type, &element);
    return (Scalar){.real = isnan(rounded) ? exact : rounded};
  }
  element = attribute_integer(b, s, a);
  if (type_info[a->type.element].bits == type_info[type].bits)
    element = read_integer(type, &element);
  return (Scalar){.integer = MAX(type_min(type), MIN(type_max(type), element))};
}

static bool read_choice(Builder *b, const Statement *s, const Attribute *a, const Choice *choice) {
  const char *word = attribute_word(b, s, a);
  for (int i = 0; i < choice->count; i++) {
    if (strcmp(word, choice->words[i]) != 0) continue;
    b->module->needs |= choice->needs[i];
    return i == choice->count - 1;
  }
  Text words = {.arena = b->arena};
  for (int i = 0; i < choice->count; i++)
    text_add(&words, "%s%s", i ? " or " : "", choice->words[i]);
  refuse(b, s, "%s is %s, but must be %s", a->name, word, words.chars);
}

static void read_field(Builder *b, const Statement *s, const Attribute *a, const Slot *slot,
                       Node *node) {
  const AttributeRow *row = slot->row;
  void *field = attribute_field(&node->attributes, row);
  switch (row->holds) {
  case HOLDS_OTHER: break;
  case HOLDS_FLAG: *(bool *)field = attribute_integer(b, s, a) != 0; break;
  case HOLDS_CHOICE: *(bool *)field = read_choice(b, s, a, row->choice); break;
  case HOLDS_AXIS: *(int *)field = narrow(b, s, a, attribute_integer(b, s, a)); break;
  case HOLDS_PERMS: node->perm_count = read_ints(b, s, a, TJ_MAX_RANK, false, field); break;
  case HOLDS_WINDOW:
    field = (char *)&node->window + row->window_offset;
    read_ints(b, s, a, slot_length(slot), true, field);
    break;
  case HOLDS_TYPE: *(tj_type *)field = read_element_type(b, s, a); break;
  case HOLDS_BOUND: *(Scalar *)field = read_bound(b, s, a); break;
  case HOLDS_NAME: *(const char **)field = attribute_word(b, s, a); break;
  }
}

void build_attributes(Builder *b, Statement *s, Node *node) {
  node->attributes.acc_type = NO_TYPE;
  node->window = (Window){.dilation = {1, 1, 1}};
  for (int i = 0; i < node->form->attributes.count; i++) {
    const Slot *slot = &node->form->attributes.items[i];
    if (!slot->optional) attribute_require(b, s, slot->name);
    const Attribute *a = attribute_take(s, slot->name);
    if (a) read_field(b, s, a, slot, node);
  }
  for (int i = 0; i < s->attributes.count; i++) {
    const Attribute *a = &s->attributes.items[i];
    if (!a->taken && s->is_brief) refuse(b, s, "it has no attribute %s", a->name);
    if (!a->taken)
      depart(b, s, UNKNOWN_ATTRIBUTE, arena_format(b->arena, "it has an attribute %s", a->name));
  }
}
