// Completes a statement that a person typed, or a host described, with only what matters in it.
// The operator table says what is missing. Unlike an older spelling, this is no departure: the
// statement is whole before upgrade.c sees it.
#include <string.h>

#include "frontend/statement/build.h"

// ---- Operands

// NO_TYPE if the statement does not settle it.
static tj_type slot_type(Builder *b, const Statement *s, const Slot *slot) {
  Definition *const *operands = s->operands.items;
  if (!slot->column) return slot->type;
  if (!operands[0]) return NO_TYPE;
  if (slot->column == 'T') return operands[0]->type.element;
  if (slot->column == 'R') return s->types.count ? s->types.items[0].element : NO_TYPE;
  if (operands[1]) return operands[1]->type.element;
  const Attribute *scale32 = attribute_find(s->attributes, "scale32"); // U is the multiplier's
  return scale32 && !attribute_integer(b, s, scale32) ? TJ_I16 : TJ_I32;
}

// The constant that `given` spells, or 0 if that is NULL.
static Definition *build_operand(Builder *b, const Statement *s, const Slot *slot,
                                 const Attribute *given) {
  tj_type type = slot_type(b, s, slot);
  if (slot->rank != 1 && type != TJ_SHAPE) refuse(b, s, "%s must be a value", slot->name);
  if (type == NO_TYPE) refuse(b, s, "%s needs the result's type to be given", slot->name);
  bool is_real = given && given->kind == ATTRIBUTE_REAL && is_float(type);
  Integers list = {&(int64_t){0}, 1, 1};
  if (given && !is_real) list = attribute_integers(b, s, given);
  Definition *operand = build_vector(b, s, slot->name, type, list.items, list.count);
  if (is_real) write_float(type, operand->constant->data, given->number.real);
  return operand;
}

static bool may_be_zero(const Statement *s, const Slot *slot) {
  return slot_length(slot) == 1 && s->kind != OP_SLICE_SHAPE;
}

static void complete_operands(Builder *b, Statement *s, const Slots *slots) {
  for (int i = 0; s->operands.count && i < slots->count; i++) {
    const Slot *slot = &slots->items[i];
    if (i < s->operands.count && s->operands.items[i]) continue;
    const Attribute *given = attribute_take(s, slot->name);
    if (!given && !may_be_zero(s, slot)) return;
    if (i == s->operands.count) PUSH(b->arena, s->operands, NULL);
    s->operands.items[i] = build_operand(b, s, slot, given);
  }
}

// ---- Attributes

static tj_type usual_acc_type(const Statement *s) {
  tj_type type = s->operands.items[0]->type.element;
  int bits = type_info[type].bits;
  if (bits > 32) return type;
  if (is_float(type)) return bits == 8 ? TJ_F16 : TJ_F32;
  bool pools = s->kind == OP_AVG_POOL2D || s->kind == OP_AVG_POOL2D_ADAPTIVE;
  return type == TJ_I16 && !pools ? TJ_I48 : TJ_I32;
}

// Of kind ATTRIBUTE_OTHER if the attribute has no default.
static Attribute usual_attribute(Builder *b, const Statement *s, const Slot *slot) {
  Attribute none = {.kind = ATTRIBUTE_OTHER};
  int64_t usual = slot->row->usual;
  if (usual == NO_DEFAULT) return none;
  switch (slot->row->holds) {
  case HOLDS_FLAG: return integer_attribute(slot->name, usual);
  case HOLDS_CHOICE: return word_attribute(slot->name, slot->row->choice->words[usual]);
  case HOLDS_TYPE: return type_attribute(slot->name, (TensorType){.element = usual_acc_type(s)});
  case HOLDS_WINDOW:
    return list_attribute(b, slot->name, (int64_t[]){usual, usual, usual, usual, usual, usual},
                          slot_length(slot));
  default: return none;
  }
}

static void complete_attribute(Builder *b, Statement *s, const Slot *slot) {
  if (slot->optional || attribute_find(s->attributes, slot->name)) return;
  if (!strcmp(slot->name, "rounding_mode") && attribute_find(s->attributes, "double_round")) return;
  Attribute usual = usual_attribute(b, s, slot);
  if (usual.kind != ATTRIBUTE_OTHER) PUSH(b->arena, s->attributes, usual);
}

// ---- Results

TypeList open_types(Arena *arena, Definitions values) {
  TypeList types = {0};
  for (int i = 0; i < values.count; i++)
    PUSH(arena, types, unranked(values.items[i]->type.element));
  return types;
}

void complete(Builder *b, Statement *s) {
  const Form *form = form_of(b, s->kind);
  complete_operands(b, s, &form->operands);
  for (int i = 0; i < s->operands.count; i++)
    if (!s->operands.items[i]) refuse(b, s, "operand %d must be a value", i);
  for (int i = 0; s->operands.count && i < form->attributes.count; i++)
    complete_attribute(b, s, &form->attributes.items[i]);
  if (s->types.count || !s->blocks[0]) return;
  s->types = open_types(b->arena, s->kind == OP_COND_IF ? s->blocks[0]->results : s->operands);
}
