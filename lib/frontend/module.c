// Declared types, and what can be asked of a module without shaping it.
#include "frontend/module.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

TensorType vector_type(Arena *arena, tj_type element, int64_t length) {
  return (TensorType){element, 1, arena_copy(arena, &length, 1, sizeof length)};
}

int64_t type_element_count(TensorType type) {
  int64_t count = 1;
  for (int i = 0; i < type.rank; i++) {
    if (type.shape[i] == TJ_DYNAMIC) return TJ_DYNAMIC;
    if (__builtin_mul_overflow(count, type.shape[i], &count)) count = INT64_MAX;
  }
  return type.rank == TJ_DYNAMIC ? TJ_DYNAMIC : count;
}

bool shapes_compatible(TensorType a, TensorType b) {
  if (a.rank == TJ_DYNAMIC || b.rank == TJ_DYNAMIC) return true;
  for (int i = 0; i < MIN(a.rank, b.rank); i++)
    if (a.shape[i] != b.shape[i] && a.shape[i] != TJ_DYNAMIC && b.shape[i] != TJ_DYNAMIC)
      return false;
  return a.rank == b.rank;
}

typedef struct TypeName {
  char chars[32 + 21 * TJ_MAX_RANK];
} TypeName;

static TypeName name_of(TensorType type) {
  TypeName name;
  bool is_shape = type.element == TJ_SHAPE && type.rank == 1;
  char *at = stpcpy(name.chars, is_shape ? "!tosa.shape<" : "tensor<");
  if (type.rank == TJ_DYNAMIC) at = stpcpy(at, "*x");
  for (int i = 0; i < type.rank; i++)
    if (type.shape[i] == TJ_DYNAMIC)
      at = stpcpy(at, "?x");
    else
      at += sprintf(at, "%" PRId64 "x", type.shape[i]);
  sprintf(at - is_shape, "%s>", is_shape ? "" : tj_type_name(type.element));
  return name;
}

const char *type_text(Arena *arena, TensorType type) {
  return arena_format(arena, "%s", name_of(type).chars);
}

Scalar scalar_load(tj_type type, const void *element) {
  if (is_float(type)) return (Scalar){.real = read_float(type, element)};
  return (Scalar){.integer = read_integer(type, element)};
}

void scalar_store(tj_type type, void *element, Scalar scalar) {
  if (is_float(type))
    write_float(type, element, scalar.real);
  else
    write_integer(type, element, scalar.integer);
}

int64_t constant_integer(const Constant *constant, tj_type type, int64_t index) {
  const char *data = constant->data;
  return read_integer(type, data + (constant->splat ? 0 : index * type_info[type].size));
}

const char *module_name(const Module *module) { return module->entry->name; }
Ports module_ports(const Module *module) { return module->ports; }

static tj_status check_input(const Module *module, int index, const tj_tensor *input,
                             tj_error *error) {
  const Function *entry = module->entry;
  const char *name = module->ports.inputs[index].name;
  if (!tj_type_size(input->type) || input->rank < 0 || input->rank > TJ_MAX_RANK)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "input %d has no valid type or rank", index);
  TensorType given = {input->type, input->rank, input->shape};
  TensorType declared = entry->body.arguments.items[index]->type;
  // A !tosa.shape<0> is the one thing that may be empty.
  int64_t least = declared.element == TJ_SHAPE && !declared.shape[0] ? 0 : 1;
  for (int i = 0; i < input->rank; i++)
    if (input->shape[i] < least)
      return report(error, TJ_BAD_INPUT, entry->where,
                    "input %d (%s) has an extent of %" PRId64 "; each must be at least 1", index,
                    name, input->shape[i]);
  if (given.element != declared.element || !shapes_compatible(given, declared))
    return report(error, TJ_BAD_INPUT, entry->where, "input %d (%s) is %s, but @%s takes %s", index,
                  name, name_of(given).chars, entry->name, name_of(declared).chars);
  if (input->type == TJ_SHAPE && least && !input->data)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "input %d is a shape, so it needs data", index);
  return TJ_OK;
}

tj_status module_check_inputs(const Module *module, const tj_tensor *inputs, int count,
                              tj_error *error) {
  int wanted = module->ports.input_count;
  if (count != wanted)
    return report(error, TJ_BAD_INPUT, module->entry->where, "@%s takes %d input%s, but got %d",
                  module->entry->name, wanted, wanted == 1 ? "" : "s", count);
  if (count && !inputs) return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the inputs are NULL");
  tj_status status = TJ_OK;
  for (int i = 0; i < count && !status; i++) status = check_input(module, i, &inputs[i], error);
  return status;
}
