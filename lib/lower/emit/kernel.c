// A kernel's function, and the first of the two emitters: a nest of loops, of which the innermost
// goes across the lanes of a vector.
#include <string.h>

#include "lower/emit/emit.h"

void emit_stores(Emitter *e) {
  for (int i = 0; i < e->kernel->order.count; i++) emit_node(e, e->kernel->order.items[i]);
  for (int i = 0; i < e->kernel->stores.count; i++) emit_store(e, e->kernel->stores.items[i]);
}

void vector_stores(Emitter *e, void *context, Val vector) {
  (void)context, (void)vector;
  claim_ahead(e, NULL);
  emit_stores(e);
}

static void emit_loops(Emitter *e, int first, int count, Val begin, Val end) {
  const Kernel *k = e->kernel;
  if (first == k->loop_count) {
    emit_stores(e);
  } else if (first == k->loop_count - 1 && k->swept.count) {
    emit_sweep(e, begin, end);
  } else if (first == k->loop_count - 1 && k->lanes.lane) {
    each_vector(e, k->lanes, begin, end, NULL, vector_stores, NULL);
  } else {
    Walk walk;
    open_walk(e, &walk, k->loops + first, count, begin, end);
    first += count;
    emit_loops(e, first, 1, integer(e, 0),
               first < k->loop_count ? emit_extent(e, k->loops[first].count) : NULL);
    close_walk(e, &walk);
  }
}

static void add_attribute(Emitter *e, const char *name, const char *value) {
  LLVMAttributeRef attribute =
      value ? LLVMCreateStringAttribute(e->context, name, (unsigned)strlen(name), value,
                                        (unsigned)strlen(value))
            : LLVMCreateEnumAttribute(e->context,
                                      LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
  LLVMAddAttributeAtIndex(e->function, LLVMAttributeFunctionIndex, attribute);
}

void open_function(Emitter *e, const char *name, Type *parameters, int count) {
  Type type =
      LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, (unsigned)count, false);
  e->function = LLVMAddFunction(e->module, name, type);
  add_attribute(e, "nounwind", NULL);
  add_attribute(e, "frame-pointer", "all"); // lets debuggers and profilers walk the stack
  add_attribute(e, "prefer-vector-width", "512");
  e->levels = (Map){.arena = e->arena};
  e->level = NULL;
  set_root(e, new_level(e, "entry"));
  for (int i = 0; i <= e->kernel->buffers.count; i++) {
    Val place = element_at(e, e->pointer, LLVMGetParam(e->function, 0), integer(e, i));
    *(i < e->kernel->buffers.count ? &e->buffers[i] : &e->zeros) =
        load(in_place(e), e->pointer, place);
  }
}

void emit_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, const char *name,
                 const Kernel *kernel, const Target *target, const int64_t *symbols) {
  LLVMContextRef c = LLVMGetModuleContext(module);
  Emitter *e = &(Emitter){arena, c, module, builder, target, kernel, .symbols = symbols};
  e->i1 = LLVMInt1TypeInContext(c);
  e->i8 = LLVMInt8TypeInContext(c);
  e->i32 = LLVMInt32TypeInContext(c);
  e->i64 = LLVMInt64TypeInContext(c);
  e->f32 = LLVMFloatTypeInContext(c);
  e->f64 = LLVMDoubleTypeInContext(c);
  e->pointer = LLVMPointerTypeInContext(c, 0);
  static const char *const names[] = {"buffers",      "symbols",    "first_unit", "end_unit",
                                      "first_column", "end_column", "contested"};
  open_function(e, name, (Type[]){e->pointer, e->pointer, e->i64, e->i64, e->i64, e->i64, e->i64},
                COUNT_OF(names));
  for (int i = 0; i < COUNT_OF(names); i++)
    LLVMSetValueName2(LLVMGetParam(e->function, (unsigned)i), names[i], strlen(names[i]));
  Val range[4];
  for (int i = 0; i < COUNT_OF(range); i++) range[i] = LLVMGetParam(e->function, 2 + (unsigned)i);
  e->contested = compare(e, LLVMIntNE, LLVMGetLastParam(e->function), integer(e, 0));
  if (!kernel->tile)
    emit_loops(e, 0, kernel->unit_loops, range[0], range[1]);
  else if (kernel->tile->kind == NODE_DOT)
    emit_contraction(e, range);
  else
    emit_transposition(e, range);
  Val streams = emit_streams(e);
  if (streams) { // such stores are not ordered with the others
    LLVMBasicBlockRef branch = open_branch(e);
    LLVMBuildFence(in_place(e), LLVMAtomicOrderingSequentiallyConsistent, false, "");
    close_branch(e, branch, streams);
  }
  LLVMBuildRetVoid(in_place(e));
}
