// Instructions: each is placed as far out as it can go, and made only once.
#include <string.h>

#include "lower/emit/emit.h"

Val integer(Emitter *e, int64_t value) { return LLVMConstInt(e->i64, (uint64_t)value, true); }

int lane_count(Val v) {
  Type type = LLVMTypeOf(v);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 0;
}

static Type element_type(Val v) {
  return lane_count(v) ? LLVMGetElementType(LLVMTypeOf(v)) : LLVMTypeOf(v);
}

// `element`, or a vector of it if `like` is one.
static Type shaped_like(Val like, Type element) {
  return lane_count(like) ? LLVMVectorType(element, (unsigned)lane_count(like)) : element;
}

static Val constant_splat(Val constant, int lanes) {
  Val elements[MAX_LANES];
  for (int i = 0; i < lanes; i++) elements[i] = constant;
  return lanes ? LLVMConstVector(elements, (unsigned)lanes) : constant;
}

Val like_int(Val like, int64_t value) {
  Type type = element_type(like);
  uint64_t bits = (uint64_t)value & UINT64_MAX >> (64 - LLVMGetIntTypeWidth(type));
  return constant_splat(LLVMConstInt(type, bits, false), lane_count(like));
}

Val like_real(Val like, double value) {
  return constant_splat(LLVMConstReal(element_type(like), value), lane_count(like));
}

bool is_known(Val v, int64_t *value) {
  if (!LLVMIsAConstantInt(v) || lane_count(v)) return false;
  *value = LLVMConstIntGetSExtValue(v);
  return true;
}

Val iota(Type element, int lanes) {
  Val elements[MAX_LANES];
  for (int i = 0; i < lanes; i++) elements[i] = LLVMConstInt(element, (unsigned)i, false);
  return LLVMConstVector(elements, (unsigned)lanes);
}

// ---- Placing

LLVMBuilderRef in_place(Emitter *e) {
  LLVMPositionBuilderAtEnd(e->builder, e->level->block);
  return e->builder;
}

Level *level_after(Emitter *e, const Val *operands, int count) {
  Level *deepest = e->root;
  for (int i = 0; i < count; i++) {
    if (!operands[i] || !LLVMIsAInstruction(operands[i])) continue;
    Level *level = *map_at_pointer(&e->levels, LLVMGetInstructionParent(operands[i]));
    if (level->depth > deepest->depth) deepest = level;
  }
  return deepest;
}

LLVMBuilderRef after(Emitter *e, const Val *operands, int count) {
  LLVMPositionBuilderAtEnd(e->builder, level_after(e, operands, count)->block);
  return e->builder;
}

typedef struct Instruction {
  int64_t opcode, detail;
  const void *extra;
  Val operands[3];
} Instruction;

// Where the instruction is remembered. If it is not there yet, the builder is set to make it.
static Val *find(Emitter *e, Instruction instruction) {
  Val *known = (Val *)map_at(&e->instructions, &instruction, sizeof instruction);
  if (!*known) after(e, instruction.operands, COUNT_OF(instruction.operands));
  return known;
}

#define ONCE(e, instruction, build)                                                                \
  do {                                                                                             \
    Val *known_ = find((e), (instruction));                                                        \
    return *known_ ? *known_ : (*known_ = (build));                                                \
  } while (0)

// ---- Instructions

static Val build_splat(Emitter *e, Val v, int lanes) {
  Val empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(v), (unsigned)lanes));
  Val first = LLVMBuildInsertElement(e->builder, empty, v, integer(e, 0), "");
  return LLVMBuildShuffleVector(e->builder, first, empty,
                                LLVMConstNull(LLVMVectorType(e->i32, (unsigned)lanes)), "");
}

Val splat(Emitter *e, Val v, int lanes) {
  if (!lanes || lane_count(v)) return v;
  if (LLVMIsConstant(v)) return constant_splat(v, lanes);
  ONCE(e, ((Instruction){LLVMInsertElement, lanes, NULL, {v}}), build_splat(e, v, lanes));
}

static void match(Emitter *e, Val *a, Val *b) {
  *a = splat(e, *a, lane_count(*b));
  *b = splat(e, *b, lane_count(*a));
}

Val split_constant(Emitter *e, Val *v) {
  if (!LLVMIsAInstruction(*v) || LLVMGetInstructionOpcode(*v) != LLVMAdd ||
      LLVMTypeOf(*v) != e->i64 || !LLVMIsAConstantInt(LLVMGetOperand(*v, 1)))
    return NULL;
  Val constant = LLVMGetOperand(*v, 1);
  *v = LLVMGetOperand(*v, 0);
  return constant;
}

Val op(Emitter *e, LLVMOpcode opcode, Val a, Val b) {
  int64_t known;
  if (is_known(b, &known)) {
    // A constant is kept outermost, so that neighbouring addresses differ only by it.
    Val rest = a, constant = split_constant(e, &rest);
    if (constant && opcode == LLVMAdd) return add(e, rest, add(e, constant, b));
    if (constant && opcode == LLVMMul)
      return add(e, times(e, rest, known), times(e, constant, known));
    if (known == 0 && (opcode == LLVMAdd || opcode == LLVMSub)) return a;
    if (known == 1 && (opcode == LLVMMul || opcode == LLVMUDiv)) return a;
    if ((known == 0 && opcode == LLVMMul) || (known == 1 && opcode == LLVMURem))
      return like_int(a, 0);
  } else if (is_known(a, &known) && (opcode == LLVMAdd || opcode == LLVMMul)) {
    return op(e, opcode, b, a);
  }
  match(e, &a, &b);
  ONCE(e, ((Instruction){opcode, 0, NULL, {a, b}}), LLVMBuildBinOp(e->builder, opcode, a, b, ""));
}

Val compare(Emitter *e, LLVMIntPredicate predicate, Val a, Val b) {
  match(e, &a, &b);
  ONCE(e, ((Instruction){LLVMICmp, predicate, NULL, {a, b}}),
       LLVMBuildICmp(e->builder, predicate, a, b, ""));
}

Val compare_real(Emitter *e, LLVMRealPredicate predicate, Val a, Val b) {
  match(e, &a, &b);
  ONCE(e, ((Instruction){LLVMFCmp, predicate, NULL, {a, b}}),
       LLVMBuildFCmp(e->builder, predicate, a, b, ""));
}

Val choose(Emitter *e, Val condition, Val a, Val b) {
  int64_t known;
  a = splat(e, a, lane_count(condition));
  match(e, &a, &b);
  if (is_known(condition, &known)) return known ? a : b;
  ONCE(e, ((Instruction){LLVMSelect, 0, NULL, {condition, a, b}}),
       LLVMBuildSelect(e->builder, condition, a, b, ""));
}

static Val convert(Emitter *e, LLVMOpcode opcode, Val v, Type type) {
  if (type == LLVMTypeOf(v)) return v;
  ONCE(e, ((Instruction){opcode, 0, type, {v}}), LLVMBuildCast(e->builder, opcode, v, type, ""));
}

Val cast(Emitter *e, LLVMOpcode opcode, Val v, Type element) {
  return convert(e, opcode, v, shaped_like(v, element));
}

Val reinterpret(Emitter *e, Val v, Type type) { return convert(e, LLVMBitCast, v, type); }

Val shuffle(Emitter *e, Val a, Val b, const int *lanes, int count) {
  Val elements[MAX_LANES];
  for (int i = 0; i < count; i++) elements[i] = LLVMConstInt(e->i32, (unsigned)lanes[i], false);
  Val order = LLVMConstVector(elements, (unsigned)count);
  ONCE(e, ((Instruction){LLVMShuffleVector, 0, NULL, {a, b, order}}),
       LLVMBuildShuffleVector(e->builder, a, b, order, ""));
}

Val first_lanes(Emitter *e, Val v, int count) {
  int order[MAX_LANES];
  for (int i = 0; i < count; i++) order[i] = i;
  return count == lane_count(v) ? v : shuffle(e, v, v, order, count);
}

Val element_at(Emitter *e, Type element, Val pointer, Val index) {
  int64_t known;
  if (is_known(index, &known) && !known) return pointer;
  ONCE(e, ((Instruction){LLVMGetElementPtr, 0, element, {pointer, index}}),
       LLVMBuildGEP2(e->builder, element, pointer, &index, 1, ""));
}

Val call(Emitter *e, const char *name, Type *overloads, int overload_count, Val *arguments,
         int count) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  size_t types = LLVMIntrinsicIsOverloaded(id) ? (size_t)overload_count : 0;
  Val function = LLVMGetIntrinsicDeclaration(e->module, id, overloads, types);
  return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, arguments,
                        (unsigned)count, "");
}

Val intrinsic(Emitter *e, const char *name, const Val *arguments, int count) {
  Instruction instruction = {LLVMCall, 0, name, {0}};
  int lanes = 0;
  for (int i = 0; i < count; i++) lanes = MAX(lanes, lane_count(arguments[i]));
  for (int i = 0; i < count; i++) // an i1 is a flag, not a value
    instruction.operands[i] =
        splat(e, arguments[i], i && LLVMTypeOf(arguments[i]) == e->i1 ? 0 : lanes);
  ONCE(
      e, instruction,
      call(e, name, (Type[]){LLVMTypeOf(instruction.operands[0])}, 1, instruction.operands, count));
}

// Never fmuladd, which would leave it to each compilation whether to round once or twice.
Val multiply_add(Emitter *e, Val a, Val b, Val c) {
  if (e->target->has_fma) return intrinsic(e, "llvm.fma", (Val[]){a, b, c}, 3);
  return op(e, LLVMFAdd, op(e, LLVMFMul, a, b), c);
}

Val least(Emitter *e, Val a, Val b) { return choose(e, compare(e, LLVMIntSLT, a, b), a, b); }
Val greatest(Emitter *e, Val a, Val b) { return choose(e, compare(e, LLVMIntSGT, a, b), a, b); }
// Where a mask is only partly constant, LLVM 22 for AVX2 can turn a register's worth of false lanes
// into a load with no mask. Lanes that come from the zeros are not known to be false.
static Val veiled(Emitter *e, Val mask) {
  if (!lane_count(mask) || !LLVMIsConstant(mask)) return mask;
  Type type = LLVMTypeOf(mask);
  ONCE(e, ((Instruction){LLVMLoad, 0, NULL, {mask}}),
       LLVMBuildOr(e->builder, mask,
                   LLVMBuildTrunc(e->builder, load(e->builder, shaped_like(mask, e->i8), e->zeros),
                                  type, ""),
                   ""));
}

Val both(Emitter *e, Val a, Val b) {
  if (!a || !b) return a ? a : b;
  if (LLVMIsConstant(a) && LLVMIsConstant(b)) return op(e, LLVMAnd, a, b);
  return op(e, LLVMAnd, veiled(e, a), veiled(e, b));
}

// ---- Memory

Val load(LLVMBuilderRef builder, Type type, Val pointer) {
  Val value = LLVMBuildLoad2(builder, type, pointer, "");
  LLVMSetAlignment(value, 1);
  return value;
}

void store(LLVMBuilderRef builder, Val value, Val pointer) {
  LLVMSetAlignment(LLVMBuildStore(builder, value, pointer), 1);
}

void prefetch(Emitter *e, Val address, int level) {
  Val writes = LLVMConstInt(e->i32, level == FOR_WRITING, false);
  Val locality = LLVMConstInt(e->i32, level == 2 ? 2 : 3, false);
  in_place(e);
  call(e, "llvm.prefetch", &e->pointer, 1,
       (Val[]){address, writes, locality, LLVMConstInt(e->i32, 1, false)}, 4);
}

Val stack_array(Emitter *e, Type type, int count) {
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(e->function);
  LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));
  Val array = LLVMBuildAlloca(e->builder, LLVMArrayType2(type, (uint64_t)count), "");
  LLVMSetAlignment(array, CACHE_LINE);
  return array;
}
