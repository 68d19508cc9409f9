// The rows of ops.def, those of their attributes, and the parser of their notation. The notation is
// ours, so it is trusted.
#include "frontend/op_table.h"

#include <string.h>

const OpRow op_rows[OP_COUNT] = {
#define OP(KIND, name, types, rule, summary, notation, attributes)                                 \
  {name, summary, notation, attributes},
#include "frontend/ops.def"
};

static const Choice nan_modes = {"nan_mode", 2, .words = {"PROPAGATE", "IGNORE"}};
static const Choice resize_modes = {"resize_mode", 2, .words = {"NEAREST_NEIGHBOR", "BILINEAR"}};
static const Choice rounding_modes = {"rounding_mode", 3,
                                      .words = {"SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"},
                                      .needs = {0, EXT_INEXACTROUND, EXT_DOUBLEROUND}};

#define FIELD(member) .field = #member, .offset = offsetof(Attributes, member)
#define WINDOW(member) FIELD(member), .window_offset = offsetof(Window, member)

const AttributeRow attribute_rows[] = {
    {"axis", HOLDS_AXIS, FIELD(axis)},
    {"perms", HOLDS_PERMS, FIELD(perms)},
    {"kernel", HOLDS_WINDOW, WINDOW(kernel), .usual = NO_DEFAULT},
    {"stride", HOLDS_WINDOW, WINDOW(stride), .usual = 1},
    {"dilation", HOLDS_WINDOW, WINDOW(dilation), .usual = 1},
    {"pad", HOLDS_WINDOW, WINDOW(pad)},
    {"out_pad", HOLDS_WINDOW, WINDOW(pad)},
    {"acc_type", HOLDS_TYPE, FIELD(acc_type)},
    {"min_val", HOLDS_BOUND, FIELD(min_val)},
    {"max_val", HOLDS_BOUND, FIELD(max_val)},
    {"local_bound", HOLDS_FLAG, FIELD(local_bound)},
    {"nan_mode", HOLDS_CHOICE, FIELD(ignore_nan), .choice = &nan_modes},
    {"round", HOLDS_FLAG, FIELD(round)},
    {"inverse", HOLDS_FLAG, FIELD(inverse)},
    {"mode", HOLDS_CHOICE, FIELD(bilinear), .usual = NO_DEFAULT, .choice = &resize_modes},
    {"scale32", HOLDS_FLAG, FIELD(scale32), .usual = true},
    {"rounding_mode", HOLDS_CHOICE, FIELD(double_round), .choice = &rounding_modes},
    {"per_channel", HOLDS_FLAG, FIELD(per_channel)},
    {"input_unsigned", HOLDS_FLAG, FIELD(input_unsigned)},
    {"output_unsigned", HOLDS_FLAG, FIELD(output_unsigned)},
    {"allow_broadcast", HOLDS_FLAG, FIELD(allow_broadcast)},
    {"operator_name", HOLDS_NAME, FIELD(name)},
    {"name", HOLDS_NAME, FIELD(name)},
    {.holds = HOLDS_OTHER},
};

const char *op_name(OpKind kind) { return op_rows[kind].name; }

OpKind op_find(const char *name) {
  OpKind kind = 0;
  while (kind < OP_COUNT && strcmp(op_rows[kind].name, name) != 0) kind++;
  return kind;
}

static bool skip(const char **at, const char *prefix) {
  bool found = !strncmp(*at, prefix, strlen(prefix));
  if (found) *at += strlen(prefix);
  return found;
}

// `word` starts out zeroed.
static void copy_until(const char **at, const char *stops, char *word) {
  while (**at && !strchr(stops, **at)) *word++ = *(*at)++;
}

static void parse_slot_type(const char **at, Slot *slot) {
  char word[8] = "";
  copy_until(at, "[. ", word);
  slot->column = word[1] ? 0 : word[0];
  if (!strcmp(word, "shape")) slot->type = TJ_SHAPE;
  for (tj_type type = 0; type < TJ_TYPE_COUNT; type++)
    if (!strcmp(word, type_info[type].name)) slot->type = type;
}

static void parse_slot(const char **at, Slot *slot) {
  *slot = (Slot){.column = 'T', .type = NO_TYPE, .rank = TJ_DYNAMIC};
  copy_until(at, ":[.? ", slot->name);
  if (skip(at, ":")) parse_slot_type(at, slot);
  if (skip(at, "["))
    for (slot->rank = 0; !skip(at, "]"); skip(at, ","))
      copy_until(at, ",]", slot->extents[slot->rank++]);
  slot->repeats = skip(at, "...");
  slot->optional = skip(at, "?");
}

// Stops after an arrow.
static const char *parse_slots(const char *at, Slots *slots) {
  slots->count = 0;
  for (skip(&at, " "); *at && !skip(&at, "->"); skip(&at, " "))
    parse_slot(&at, &slots->items[slots->count++]);
  return at;
}

void op_form(OpKind kind, Form *form) {
  parse_slots(parse_slots(op_rows[kind].notation, &form->operands), &form->results);
  parse_slots(op_rows[kind].attributes, &form->attributes);
  for (int i = 0; i < form->attributes.count; i++) {
    Slot *slot = &form->attributes.items[i];
    slot->row = attribute_rows;
    while (slot->row->name && strcmp(slot->row->name, slot->name) != 0) slot->row++;
  }
}
