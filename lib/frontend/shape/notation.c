// What an operator's row of the table says of its shapes: the ranks of its operands, the extents
// that they must agree on, and those that its results take from them.
#include <string.h>

#include "frontend/shape/shape.h"

typedef struct Binding {
  const char *name, *slot;
  Extent extent;
} Binding;

typedef struct Bindings {
  int count;
  Binding items[16];
} Bindings;

static Binding *find_binding(Bindings *bindings, const char *name) {
  for (int i = 0; i < bindings->count; i++)
    if (!strcmp(bindings->items[i].name, name)) return &bindings->items[i];
  return NULL;
}

static void bind_extent(Shaper *s, Bindings *bindings, const Slot *slot, const char *name,
                        Extent extent) {
  Binding *bound = find_binding(bindings, name);
  if (name[0] >= '0' && name[0] <= '9') {
    require(s, EQUAL, extent, number(s, name[0] - '0'), "%s holds $1, but must hold $2",
            slot->name);
  } else if (bound) {
    require(s, EQUAL, bound->extent, extent, "%s is $1 in %s but $2 in %s", name, bound->slot,
            slot->name);
    bound->extent = simpler(bound->extent, extent);
  } else {
    bindings->items[bindings->count++] = (Binding){name, slot->name, extent};
  }
}

static void check_zero_point(Shaper *s, const Slot *slot, const Value *zero_point) {
  double value;
  if (!known_scalar(zero_point, &value) || value == 0) return;
  const Attributes *a = &s->op->attributes;
  int bits = is_float(zero_point->type) ? 0 : type_info[zero_point->type].bits;
  bool is_unsigned = slot->column == 'R' ? a->output_unsigned : a->input_unsigned;
  if (bits == 8 || (bits == 16 && is_unsigned && (value == 32768 || value == -32768))) return;
  reject(s, "%s must be 0%s for %s", slot->name, bits == 16 && is_unsigned ? " or 32768" : "",
         tj_type_name(zero_point->type));
}

static void bind_operand(Shaper *s, Bindings *bindings, const Slot *slot, const Value *value) {
  bool is_scalar = slot_length(slot) == 1;
  if (is_scalar && value->rank != 1)
    tolerate(s, UNEQUAL_RANKS, arena_format(s->arena, "%s has rank %d", slot->name, value->rank));
  else if (value->rank != slot->rank)
    reject(s, "%s must have rank %d, but has rank %d", slot->name, slot->rank, value->rank);
  for (int i = 0; i < value->rank; i++)
    bind_extent(s, bindings, slot, slot->extents[is_scalar ? 0 : i], value->shape[i]);
  if (strstr(slot->name, "_zp")) check_zero_point(s, slot, value);
  // Every vector but a bias is meant to be known when the graph is compiled.
  if (slot->rank == 1 && !value->constant && !value->elements && strcmp(slot->name, "bias") != 0)
    s->graph->needs |= EXT_DYNAMIC;
}

void apply_notation(Shaper *s) {
  const Form *form = s->node->form;
  Bindings bindings = {.count = 0};
  for (int i = 0; i < s->op->operands.count; i++) {
    const Slot *slot = slot_at(&form->operands, i);
    if (slot->rank != TJ_DYNAMIC) bind_operand(s, &bindings, slot, operand(s, i));
  }
  for (int i = 0; i < s->op->results.count; i++) {
    const Slot *slot = slot_at(&form->results, i);
    if (slot->rank != TJ_DYNAMIC) set_rank(s, result(s, i), slot->rank);
    for (int axis = 0; axis < slot->rank; axis++) {
      const Binding *bound = find_binding(&bindings, slot->extents[axis]);
      if (bound) result(s, i)->shape[axis] = bound->extent;
    }
  }
}

// The notation has said it all.
void rule_notation(Shaper *s) { (void)s; }
