// Turns a statement's attributes into the fields of its node. The operator table says which
// attributes an operator has, and the table here how each is read and where it goes.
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

// ---- Readers of one attribute

typedef struct Reading {
  Builder *b;
  Statement *s;
  Node *node;
  const Slot *slot;
  const Attribute *attribute;
  void *field;
} Reading;

static int narrow(const Reading *r, int64_t value) {
  if (value != (int32_t)value)
    refuse(r->b, r->s, "%s holds %" PRId64 ", which is past 32 bits", r->slot->name, value);
  return (int)value;
}

static void read_int(const Reading *r) {
  *(int *)r->field = narrow(r, attribute_integer(r->b, r->s, r->attribute));
}

static void read_flag(const Reading *r) {
  *(bool *)r->field = attribute_integer(r->b, r->s, r->attribute) != 0;
}

static void read_name(const Reading *r) {
  *(const char **)r->field = attribute_word(r->b, r->s, r->attribute);
}

static int read_ints(const Reading *r, int least, int most) {
  Integers list = attribute_integers(r->b, r->s, r->attribute);
  if (list.count < least || list.count > most)
    refuse(r->b, r->s, "%s must hold %s%d integers, but holds %d", r->slot->name,
           least < most ? "at most " : "", most, list.count);
  for (int i = 0; i < list.count; i++) ((int *)r->field)[i] = narrow(r, list.items[i]);
  return list.count;
}

static void read_window(const Reading *r) {
  int length = r->slot->extents[0][0] - '0';
  read_ints(r, length, length);
}

static void read_perms(const Reading *r) { r->node->perm_count = read_ints(r, 0, TJ_MAX_RANK); }

static void read_element_type(const Reading *r) {
  if (r->attribute->kind != ATTRIBUTE_TYPE || r->attribute->type.rank != 0)
    refuse(r->b, r->s, "%s must be an element type", r->slot->name);
  *(tj_type *)r->field = r->attribute->type.element;
}

// A bound of clamp, in the operand's type. Older files give bounds that are wider than it.
static void read_bound(const Reading *r) {
  tj_type type = r->s->operands.items[0]->type.element, written = r->attribute->type.element;
  Scalar *bound = r->field;
  int64_t element;
  if (is_float(type)) {
    double exact = attribute_real(r->b, r->s, r->attribute);
    write_float(type, &element, exact);
    bound->real = isnan(read_float(type, &element)) ? exact : read_float(type, &element);
    return;
  }
  element = attribute_integer(r->b, r->s, r->attribute);
  if (type_info[written].bits == type_info[type].bits) element = read_integer(type, &element);
  bound->integer = MAX(type_min(type), MIN(type_max(type), element));
}

// The place of the attribute's word among `choices`, of which the last may be NULL.
static int read_choice(const Reading *r, const char *const choices[3]) {
  const char *word = attribute_word(r->b, r->s, r->attribute);
  for (int i = 0; i < 3; i++)
    if (choices[i] && !strcmp(word, choices[i])) return i;
  refuse(r->b, r->s, "%s is %s, but must be %s or %s%s%s", r->slot->name, word, choices[0],
         choices[1], choices[2] ? " or " : "", choices[2] ? choices[2] : "");
}

static void read_nan_mode(const Reading *r) {
  *(bool *)r->field = read_choice(r, (const char *[]){"PROPAGATE", "IGNORE", NULL});
}

static void read_resize_mode(const Reading *r) {
  *(bool *)r->field = read_choice(r, (const char *[]){"NEAREST_NEIGHBOR", "BILINEAR", NULL});
}

static void read_rounding_mode(const Reading *r) {
  static const unsigned needs[] = {0, EXT_INEXACTROUND, EXT_DOUBLEROUND};
  int mode = read_choice(r, (const char *[]){"SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"});
  r->b->module->needs |= needs[mode];
  *(bool *)r->field = needs[mode] == EXT_DOUBLEROUND;
}

// An attribute that is not here is read by build.c or means nothing to us.
static const struct Field {
  const char *name;
  void (*read)(const Reading *);
  size_t offset;
} fields[] = {
    {"axis", read_int, offsetof(Node, attributes.axis)},
    {"perms", read_perms, offsetof(Node, attributes.perms)},
    {"kernel", read_window, offsetof(Node, window.kernel)},
    {"stride", read_window, offsetof(Node, window.stride)},
    {"dilation", read_window, offsetof(Node, window.dilation)},
    {"pad", read_window, offsetof(Node, window.pad)},
    {"out_pad", read_window, offsetof(Node, window.pad)},
    {"acc_type", read_element_type, offsetof(Node, attributes.acc_type)},
    {"min_val", read_bound, offsetof(Node, attributes.min_val)},
    {"max_val", read_bound, offsetof(Node, attributes.max_val)},
    {"nan_mode", read_nan_mode, offsetof(Node, attributes.ignore_nan)},
    {"mode", read_resize_mode, offsetof(Node, attributes.bilinear)},
    {"rounding_mode", read_rounding_mode, offsetof(Node, attributes.double_round)},
    {"local_bound", read_flag, offsetof(Node, attributes.local_bound)},
    {"round", read_flag, offsetof(Node, attributes.round)},
    {"inverse", read_flag, offsetof(Node, attributes.inverse)},
    {"scale32", read_flag, offsetof(Node, attributes.scale32)},
    {"per_channel", read_flag, offsetof(Node, attributes.per_channel)},
    {"input_unsigned", read_flag, offsetof(Node, attributes.input_unsigned)},
    {"output_unsigned", read_flag, offsetof(Node, attributes.output_unsigned)},
    {"allow_broadcast", read_flag, offsetof(Node, allow_broadcast)},
    {"operator_name", read_name, offsetof(Node, attributes.name)},
    {"name", read_name, offsetof(Node, attributes.name)},
};

void build_attributes(Builder *b, Statement *s, Node *node) {
  node->attributes.acc_type = NO_TYPE;
  for (int i = 0; i < node->form->attributes.count; i++) {
    const Slot *slot = &node->form->attributes.items[i];
    if (!slot->optional) attribute_require(b, s, slot->name);
    const Attribute *attribute = attribute_take(s, slot->name);
    for (const struct Field *f = fields; attribute && f < fields + COUNT_OF(fields); f++)
      if (!strcmp(f->name, slot->name))
        f->read(&(Reading){b, s, node, slot, attribute, (char *)node + f->offset});
  }
  for (int i = 0; i < s->attributes.count; i++) {
    const Attribute *a = &s->attributes.items[i];
    if (!a->taken && s->is_brief) refuse(b, s, "it has no attribute %s", a->name);
    if (!a->taken)
      depart(b, s, UNKNOWN_ATTRIBUTE, arena_format(b->arena, "it has an attribute %s", a->name));
  }
}
