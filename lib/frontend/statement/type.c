// Checks a statement's element types. Its tensors settle the columns T, U and R, which must then
// make a row of the operator's table, or at least have a plain meaning. Zero points, shifts and
// biases settle nothing: where a file gives them another type, they are converted.
#include "frontend/statement/build.h"

static tj_type *column_of(Columns *types, const Slot *slot) {
  return slot->column == 'T' ? &types->t : slot->column == 'U' ? &types->u : &types->r;
}

// The combinations that a row lets through and the specification does not.
static bool suits_attributes(const Node *node, Columns types) {
  const Attributes *a = &node->attributes;
  switch (node->kind) {
  case OP_CAST: return types.r != types.t;
  case OP_RESCALE: return types.u == (a->scale32 ? TJ_I32 : TJ_I16);
  case OP_RESIZE: return is_float(types.t) || a->bilinear == (types.r != types.t);
  default: return true;
  }
}

static const TypeRow *find_row(const Node *node, Columns types) {
  if (node->attributes.input_unsigned) types.t = signed_twin(types.t);
  if (node->attributes.output_unsigned) types.r = signed_twin(types.r);
  const TypeTable *table = op_types(node->kind);
  for (const TypeRow *row = table->rows; row->t; row++)
    if (type_row_holds(row, types) && suits_attributes(node, types)) return row;
  return NULL;
}

// R for a statement that declares no result: T if that will do, else the narrowest that will.
static tj_type infer_result(Builder *b, const Statement *s, const Node *node, Columns types) {
  if (s->kind == OP_CAST || s->kind == OP_RESCALE) refuse(b, s, "the result's type must be given");
  types.r = types.t;
  if (find_row(node, types)) return types.r;
  for (types.r = 0; types.r < TJ_SHAPE; types.r++)
    if (find_row(node, types)) return types.r;
  return s->kind == OP_ARGMAX ? TJ_I32 : types.t;
}

static Columns settle_columns(Builder *b, const Statement *s, const Node *node) {
  Columns types = {NO_TYPE, NO_TYPE, NO_TYPE, node->attributes.acc_type};
  const Slots *operands = &node->form->operands, *results = &node->form->results;
  for (int i = s->types.count - 1; i >= 0; i--)
    if (slot_at(results, i)->column)
      *column_of(&types, slot_at(results, i)) = s->types.items[i].element;
  // Backwards, so that the first tensor of each column has the last word.
  for (int i = s->operands.count - 1; i >= 0; i--) {
    const Slot *slot = slot_at(operands, i);
    if (slot->column && slot->column != 'R')
      *column_of(&types, slot) = s->operands.items[i]->type.element;
  }
  if (!s->types.count && results->count && results->items[0].column == 'R')
    types.r = infer_result(b, s, node, types);
  return types;
}

static const char *describe(Builder *b, Columns types) {
  Text text = {.arena = b->arena};
  text_add(&text, "%s", tj_type_name(types.t));
  if (types.u != NO_TYPE) text_add(&text, " and %s", tj_type_name(types.u));
  if (types.r != NO_TYPE) text_add(&text, " to %s", tj_type_name(types.r));
  if (types.acc != NO_TYPE) text_add(&text, " with acc_type %s", tj_type_name(types.acc));
  return text.chars;
}

static void check_columns(Builder *b, const Statement *s, const Node *node, Columns types) {
  const TypeRow *row = find_row(node, types);
  b->module->needs |= type_needs(types.t) | type_needs(types.u) | type_needs(types.r);
  if (row) {
    b->module->needs |= row->needs;
  } else if (type_row_holds(&op_types(s->kind)->plain, types)) {
    depart(b, s, UNLISTED_TYPES, arena_format(b->arena, "its types are %s", describe(b, types)));
  } else {
    refuse(b, s, "it is not defined on %s", describe(b, types));
  }
}

static bool slot_admits(const Slot *slot, Columns types, tj_type type) {
  if (slot->column) return type == *column_of(&types, slot);
  return slot->type == NO_TYPE ? type != TJ_SHAPE : type == slot->type;
}

static _Noreturn void mismatch(Builder *b, const Statement *s, const Slot *slot, Columns types,
                               TensorType found) {
  tj_type wanted = slot->column ? *column_of(&types, slot) : slot->type;
  const char *text = type_text(b->arena, found);
  if (wanted == NO_TYPE || wanted == TJ_SHAPE)
    refuse(b, s, "%s is %s, but must be a %s", slot->name, text,
           wanted == TJ_SHAPE ? "!tosa.shape" : "tensor");
  refuse(b, s, "%s is %s, but must hold %s", slot->name, text, tj_type_name(wanted));
}

static Definition *convert(Builder *b, const Statement *s, const Slot *slot, Columns types,
                           Definition *operand) {
  tj_type from = operand->type.element;
  tj_type to = slot->column ? *column_of(&types, slot) : slot->type;
  bool is_known_integer = operand->constant && operand->constant->data && !is_float(from) &&
                          type_element_count(operand->type) == 1;
  if (slot->rank != 1 || s->kind == OP_TABLE || from == TJ_SHAPE || to == TJ_SHAPE ||
      (is_float(from) != is_float(to) && !is_known_integer))
    mismatch(b, s, slot, types, operand->type);
  if (signed_twin(from) != signed_twin(to))
    depart(b, s, UNLISTED_TYPES,
           arena_format(b->arena, "%s holds %s in place of %s", slot->name, tj_type_name(from),
                        tj_type_name(to)));
  // The zero point of an unsigned tensor is written as a signless one, so this is no departure.
  bool strict = b->module->strict;
  unsigned departures = b->module->departures;
  b->module->strict = false;
  Statement cast = helper_statement(b, s, OP_CAST, operand);
  PUSH(b->arena, cast.types, unranked(to));
  int64_t value = is_known_integer ? constant_integer(operand->constant, from, 0) : 0;
  operand = is_known_integer ? build_vector(b, s, slot->name, to, &value, 1)
                             : build_helper(b, &cast, slot->name);
  b->module->strict = strict;
  b->module->departures = departures;
  return operand;
}

// These rules are about the flags as the file states them, before its types add to them.
static void check_rescale(Builder *b, const Statement *s, Attributes *a, Columns types) {
  if (a->scale32 && types.t == TJ_I48) refuse(b, s, "scale32 must be false for an i48 input");
  if (a->double_round && !a->scale32) refuse(b, s, "DOUBLE_ROUND needs scale32");
  if (a->input_unsigned && a->output_unsigned)
    refuse(b, s, "input_unsigned and output_unsigned cannot both be true");
  if ((a->input_unsigned || a->output_unsigned) &&
      MAX(type_info[types.t].bits, type_info[types.r].bits) > 16)
    refuse(b, s, "%s_unsigned cannot be true for %s to %s", a->input_unsigned ? "input" : "output",
           tj_type_name(types.t), tj_type_name(types.r));
  a->input_unsigned |= type_info[types.t].is_unsigned;
  a->output_unsigned |= type_info[types.r].is_unsigned;
}

Columns build_types(Builder *b, Statement *s, Node *node) {
  Columns types = settle_columns(b, s, node);
  check_columns(b, s, node, types);
  if (s->kind == OP_RESCALE) check_rescale(b, s, &node->attributes, types);
  for (int i = 0; i < s->types.count; i++) {
    const Slot *slot = slot_at(&node->form->results, i);
    if (!slot_admits(slot, types, s->types.items[i].element))
      mismatch(b, s, slot, types, s->types.items[i]);
  }
  for (int i = 0; i < node->operands.count; i++) {
    const Slot *slot = slot_at(&node->form->operands, i);
    Definition **operand = &node->operands.items[i];
    if (!slot_admits(slot, types, (*operand)->type.element))
      *operand = convert(b, s, slot, types, *operand);
  }
  return types;
}
