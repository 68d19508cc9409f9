// A thin layer over LLVM-C, and the emitters on top of it.
//
// No IR pass runs on what we emit, since passes would cost more than the code generator does. The
// two that matter are built in here instead: an instruction is placed in the outermost loop that
// has all its operands, and an instruction that exists already is reused. A scalar meeting a vector
// is splat, so the same code serves for both.
#ifndef TJ_LOWER_EMIT_H
#define TJ_LOWER_EMIT_H

#include <llvm-c/Core.h>

#include "lower/program.h"

typedef LLVMValueRef Val;
typedef LLVMTypeRef Type;

// A loop body or a branch. While one inside it is open, `block` is the code before that.
typedef struct Level {
  struct Level *parent;
  int depth;
  LLVMBasicBlockRef block;
} Level;

typedef struct Binding {
  Val value;
  int time; // tells one binding of a variable from another
} Binding;

typedef struct Emitter {
  Arena *arena;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  const Target *target;
  const Kernel *kernel;
  const int64_t *symbols; // NULL in generic code
  Type i1, i8, i32, i64, f32, f64, pointer;
  Val function, buffers[MAX_BUFFERS], zeros, spare, contested;
  Val leftovers; // of a transposition that streams: a vector for each row, indexed by the row
  Level *root, *level;
  Binding bindings[MAX_VARIABLES];
  int clock;
  int lanes;
  Val mask; // of the lanes in use; NULL for all
  Val used; // their count, if there is a mask
  Map levels, instructions, nodes;
} Emitter;

enum { MAX_CARRIED = 32 };
enum { WIDE_VECTORS = 4 }; // registers that make a vector wide, where there are only 16

// ---- builder.c

Val integer(Emitter *e, int64_t value); // an i64
// A constant with the type, scalar or vector, of `like`.
Val like_int(Val like, int64_t value);
Val like_real(Val like, double value);
bool is_known(Val v, int64_t *value);
int lane_count(Val v); // 0 for a scalar
Val iota(Type element, int lanes);

// If *v is an index plus a constant, leaves the index there and returns the constant; else NULL.
Val split_constant(Emitter *e, Val *v);
Val splat(Emitter *e, Val v, int lanes);
Val op(Emitter *e, LLVMOpcode opcode, Val a, Val b);
Val compare(Emitter *e, LLVMIntPredicate predicate, Val a, Val b);
Val compare_real(Emitter *e, LLVMRealPredicate predicate, Val a, Val b);
Val choose(Emitter *e, Val condition, Val a, Val b);
Val cast(Emitter *e, LLVMOpcode opcode, Val v, Type element);
Val reinterpret(Emitter *e, Val v, Type type);
Val shuffle(Emitter *e, Val a, Val b, const int *lanes, int count);
Val first_lanes(Emitter *e, Val v, int count);
Val element_at(Emitter *e, Type element, Val pointer, Val index);
// An intrinsic without side effects, overloaded on the type of its first argument.
Val intrinsic(Emitter *e, const char *name, const Val *arguments, int count);
Val multiply_add(Emitter *e, Val a, Val b, Val c);
// These two are signed.
Val least(Emitter *e, Val a, Val b);
Val greatest(Emitter *e, Val a, Val b);
Val both(Emitter *e, Val a, Val b); // either may be NULL

static inline Val add(Emitter *e, Val a, Val b) { return op(e, LLVMAdd, a, b); }
static inline Val sub(Emitter *e, Val a, Val b) { return op(e, LLVMSub, a, b); }
static inline Val times(Emitter *e, Val a, int64_t b) { return op(e, LLVMMul, a, like_int(a, b)); }
static inline Val divide_up(Emitter *e, Val a, Val b) {
  return op(e, LLVMUDiv, add(e, b, sub(e, a, integer(e, 1))), b);
}

// The builder, at the end of the current level, or of the outermost that has all the operands.
LLVMBuilderRef in_place(Emitter *e);
LLVMBuilderRef after(Emitter *e, const Val *operands, int count);
Level *level_after(Emitter *e, const Val *operands, int count);
// Calls an intrinsic at the builder's place.
Val call(Emitter *e, const char *name, Type *overloads, int overload_count, Val *arguments,
         int count);
// These access memory of any alignment at the builder's place.
Val load(LLVMBuilderRef builder, Type type, Val pointer);
void store(LLVMBuilderRef builder, Val value, Val pointer);
// Into the first-level cache or the second, or for writing. The address need not be valid.
enum { FOR_WRITING = -1 };
void prefetch(Emitter *e, Val address, int level);
Val stack_array(Emitter *e, Type type, int count);

// ---- loops.c

Level *new_level(Emitter *e, const char *name);
// From now on nothing is placed further out than `level`, and nothing made so far is reused.
void set_root(Emitter *e, Level *level);

// `index` runs from `begin` up to `end`, or once if that is NULL. The caller's `carried` values
// become those of the current iteration on opening; it replaces them with the next, and they are
// the final ones on closing.
typedef struct Counter {
  Val begin, end;
  bool may_be_empty;
  Val *carried;
  int count;
  Val index, initial[MAX_CARRIED], phis[MAX_CARRIED];
  LLVMBasicBlockRef header;
} Counter;

// False if the loop is known to be empty; then it must not be closed.
bool open_loop(Emitter *e, Counter *loop);
void close_loop(Emitter *e, Counter *loop);
LLVMBasicBlockRef open_branch(Emitter *e);
void close_branch(Emitter *e, LLVMBasicBlockRef first, Val condition);

// Opens a loop over nearly equal blocks of `range`, of `most` at most, and narrows `range` to one.
void open_blocks(Emitter *e, Counter *loop, Val *range, Val most);

// Binds the variables of some loops of the kernel, taken as one, over a range that is not empty.
typedef struct Walk {
  Counter counter;
  const Loop *loops;
  int count;
  Val indices[MAX_LOOPS], values[MAX_LOOPS];
} Walk;

void open_walk(Emitter *e, Walk *walk, const Loop *loops, int count, Val begin, Val end);
void close_walk(Emitter *e, Walk *walk);

// Emits `body` for the whole vectors in [begin, end), then under a mask for the partial one.
// `carried` may be NULL.
typedef void VectorBody(Emitter *e, void *context, Val vector);
void each_vector(Emitter *e, Lanes lanes, Val begin, Val end, Val *carried, VectorBody *body,
                 void *context);

// ---- index.c

void bind_variable(Emitter *e, Extent variable, Val value);
Val emit_extent(Emitter *e, Extent extent);
// The same in a narrower integer, without ever having wide lanes.
Val emit_truncated(Emitter *e, Extent extent, Type type);
// Whether it is not negative; NULL if that is certain.
Val emit_condition(Emitter *e, Extent condition);
// Only those of its clauses that depend on any of the variables, or only the others.
Val emit_condition_part(Emitter *e, Extent condition, uint64_t variables, bool depends);
// The address of a lane of a load, or of its first, whatever its guard.
Val emit_lane_address(Emitter *e, Node load, Val lane);
Val emit_address(Emitter *e, Node load);
// The same, before any displacement.
Val emit_base_address(Emitter *e, Node load);
// That of the first lane of the first vector of the kernel's lanes.
Val emit_row_address(Emitter *e, Node load);
// That of the first lane, but an address of zeros where the guard, which no lane decides, fails.
// Both advance by `step` elements with the variable `inner`.
Val emit_guarded_address(Emitter *e, Node load, Extent inner, int64_t step);
// A vector from one address, or from one for each lane. `mask` may be NULL.
Val load_vector(Emitter *e, Type element, Val address, Val mask);
Val emit_load(Emitter *e, Node load);
void store_masked(Emitter *e, Val value, Val address, Val mask);
void emit_store(Emitter *e, Store store);

// ---- pick.c

// The elements of a load, or NULL if they must be gathered.
Val emit_picked(Emitter *e, Node load);

// ---- table.c

// The elements of a load from a table of bytes, or NULL if they must be gathered.
Val emit_table(Emitter *e, Node load);

// ---- stream.c

// Whether the kernel's stores may bypass the cache; NULL if they never do.
Val emit_streams(Emitter *e);
// Stores every lane of a contiguous target.
void store_whole(Emitter *e, Node target, Val value, Val address);

// ---- scalar.c, convert.c and math.c

Type memory_type(Emitter *e, tj_type type);
// Between an element in memory and its value.
Val from_memory(Emitter *e, tj_type type, Val v);
Val to_memory(Emitter *e, tj_type type, Val v);
Val emit_node(Emitter *e, Node node);
// Gives a node its value under the present bindings.
void assume(Emitter *e, Node node, Val value);
// Takes `total` through some values of a reduction's variable.
Val reduce_range(Emitter *e, Node reduce, Val total, Val begin, Val end);
Val emit_cast(Emitter *e, Node cast, Val v);
Val emit_math(Emitter *e, NodeKind kind, Val a, Val b);

// ---- kernel.c, sweep.c, contraction.c and transposition.c

// Starts a function whose first parameters are the kernel's buffers and symbols.
void open_function(Emitter *e, const char *name, Type *parameters, int count);

// Emits the kernel's Lookahead for a load or a store, if it has one.
void fetch_ahead(Emitter *e, Node access);
// Emits its claims, for one vector of each store or for the rows of a contraction's tile.
void claim_ahead(Emitter *e, const Loop *rows);
void emit_stores(Emitter *e);
// The same as a VectorBody, which claims its lines first.
void vector_stores(Emitter *e, void *context, Val vector);
// The innermost loop of a kernel with swept reductions, over a range of its vectors.
void emit_sweep(Emitter *e, Val begin, Val end);
void emit_contraction(Emitter *e, const Val *range);
void emit_transposition(Emitter *e, const Val *range);

#endif
