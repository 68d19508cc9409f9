// A lowered graph, as the JIT sees it: stages to hold in memory, kernels that fill them, and the
// steps that call the kernels. One program serves every signature of its graph.
#ifndef TJ_LOWER_PROGRAM_H
#define TJ_LOWER_PROGRAM_H

#include <llvm-c/Types.h>

#include "lower/node.h"
#include "lower/target.h"

typedef enum StageKind { STAGE_SCRATCH, STAGE_CONSTANT, STAGE_INPUT, STAGE_OUTPUT } StageKind;

// A dense row-major tensor. Its dimensions need not be those of any value of the graph. Scheduling
// and the emitters see only the fields that stand_in() in link.c copies.
struct Stage {
  int id;
  StageKind kind;
  tj_type type;
  int rank;
  Extent *shape, size;
  int port;         // the number of an input or output; the graph's variables follow the real ones
  const Op *op;     // that made it
  Constant *source; // of a constant that the file gives
  void *data;       // of a constant, once it is folded
  // Where it is first written and last needed, counting steps. For a constant, `last_step` counts
  // folds instead, and is past them all if a step needs it.
  int first_step, last_step;
  struct Stage *next_born, *next_dead; // see Step

  // For the lowering alone.
  Node literal; // the value of every element, if that is known; then the stage needs no memory
  struct Definition *definition;
  bool stored;    // it must be in memory
  bool rewritten; // several definitions write it
  bool state;     // it changes as control flows
};

// Takes the values 0, step, 2 * step... below `extent`: `count` of them.
typedef struct Loop {
  Extent variable, extent, count;
  int step;
} Loop;

// `target` is a load from the place to write.
typedef struct Store {
  Node target, value;
} Store;

// With each vector of a load or a store, the memory `distance` elements further on is prefetched.
typedef struct Lookahead {
  Node access;
  Extent distance;
} Lookahead;

// A contraction's sum of fewer steps than this is too brief to hide its epilogue's prefetches in.
enum { SHALLOW_SUM = 48 };
// Memory is far quicker in runs of this many lines.
enum { RUN_LINES = 8 };
// A sum in parts is carried for this many tiles of rows at a time, on the stack.
enum { PARTED_TILES = 32 };
enum { MAX_SWEPT = 3 }; // reductions in a kernel
enum { MAX_BUFFERS = 64, MAX_LANES = 512, MAX_GROUP = 64, MAX_LOOPS = TJ_MAX_RANK + 2 };

// A loop nest round some stores. A call covers a range of its units, which number the iterations
// of its first `unit_loops` loops, and a range of its columns. Only a contraction has more than one
// column: they number the iterations of its other loops.
typedef struct Kernel {
  int id;
  const char *text; // says all that its code depends on, apart from the values of `symbols`
  LIST(int) symbols;
  int loop_count, unit_loops;
  Loop loops[MAX_LOOPS];
  Lanes lanes; // the last loop, unless lanes.lane is NULL
  LIST(Store) stores;
  // A tile, computed before the stores that use it: a DOT, or a load that is to be transposed. Its
  // rows are the steps of the last unit loop.
  Node tile;
  LIST(Stage *) buffers; // stand-ins for those of a step (see link.c), the written one first
  NodeList loads;
  LIST(Lookahead) lookaheads;
  LIST(Lookahead) claims; // for stores, and only in a call that is `contested`
  NodeList order;         // in which to compute the stores' nodes, if not one store after another

  // Reductions down columns that keep their totals in memory, and the rows that they take at once.
  NodeList swept;
  Extent swept_rows;

  // A deep sum takes `part_length` values of its outermost variable at a time; else that is 0.
  int64_t parts, part_length;
  bool direct; // a contraction's stores take its sums from registers, and not from the stack
  int tail;    // the last steps of such a sum, which each row takes just before its stores
  // A transposition's rows may lie so that they crowd a few sets of the cache and banks of memory.
  Extent crowded;    // 1 if they do, and else 0
  bool spare_tile;   // if so there is one more tile of rows, so that all can shift to suit an input
  bool rows_first;   // a shallow contraction takes each tile of rows through all its columns
  bool large_result; // certainly too large to stay in cache
  Extent streams;    // a condition under which its stores bypass the cache, or NULL
  int row_alignment; // in bytes, without which they do not
  Extent units, columns;
  Extent zeros;                // bytes of zeros that its guarded loads need
  Extent depth;                // iterations of its reduction for each of its loops'
  double cycles, depth_cycles; // rough costs of an iteration of its loops, and of its reduction
  bool cold;   // it runs once, briefly, so quick compiling matters more than quick code
  bool serial; // its units may write the same element
  // If `run_size` is set, each step of loop `run_loop` writes the next run of that many elements,
  // but the runs start afresh every `batch_size`, after its last step. At most one unit loop is
  // inside it.
  int run_loop;
  Extent run_size, batch_size;
} Kernel;

// The value of an extent that the guards have bounded; INT64_MAX if it overflows all the same.
static inline int64_t value_of(Extent extent, const int64_t *symbols) {
  int64_t value;
  return extent_evaluate(extent, symbols, &value) ? value : INT64_MAX;
}

// Rough cycles for all of a kernel.
double kernel_cycles(const Kernel *kernel, const int64_t *symbols);
// The multiplies and adds of a contraction's sums; 0 for any other kernel.
double kernel_flops(const Kernel *kernel, const int64_t *symbols);

// The DOT of a contraction, or NULL for any other kernel.
static inline Node kernel_dot(const Kernel *kernel) {
  return kernel->tile && kernel->tile->kind == NODE_DOT ? kernel->tile : NULL;
}

// Vector instructions take at most four integers in a group.
static inline bool uses_matrix_unit(const Kernel *kernel) {
  return kernel_dot(kernel) && !is_float(kernel->tile->type) && kernel->tile->value.integer > 4;
}

// A contraction of floats gives each member of a group a lane, and adds them up at the end.
static inline int lanes_per_column(const Kernel *kernel) {
  return is_float(kernel->tile->type) ? (int)kernel->tile->value.integer : 1;
}

// Whether a contraction's last panel computes only the `used` of its vectors: if that spares a
// sixteenth of the work.
static inline bool narrows_last_panel(int64_t full_panels, int64_t vectors, int64_t used) {
  return (vectors - used) * 16 / vectors > full_panels;
}

// Where one of the stages that its nodes name is among its buffers.
static inline int kernel_slot(const Kernel *kernel, const Stage *stage) {
  int slot = 0;
  while (kernel->buffers.items[slot] != stage) slot++;
  return slot;
}

// `buffers` ends with the zeros. `symbols` is read by generic code alone. A call is `contested` if
// other cores may hold lines of its result.
typedef void KernelCode(void *const *buffers, const int64_t *symbols, int64_t first_unit,
                        int64_t end_unit, int64_t first_column, int64_t end_column,
                        int64_t contested);

typedef enum StepKind {
  STEP_KERNEL,
  STEP_LABEL,
  STEP_JUMP,   // to `label`; if it has a buffer, only if that bool is false
  STEP_CHECK,  // fails with `message` if its buffer, a bool, is true
  STEP_CUSTOM, // its buffers are op's operands, then its results
} StepKind;

typedef struct Step {
  StepKind kind;
  int index;
  const Op *op;
  LIST(Stage *) buffers;
  Kernel *kernel;
  Extent *origins;    // for each buffer, the element that the kernel takes as its start
  Stage *born, *dead; // lists of the scratch stages whose lives begin and end here
  const struct Step *label;
  const char *message; // for a kernel, the operators fused into it
  struct Definition *definition;
} Step;

typedef LIST(Step *) StepList;

typedef struct Program {
  const Graph *graph;
  LIST(Stage *) stages; // those in memory, by id
  LIST(Stage *) ports;  // the inputs and outputs among them
  LIST(Kernel *) kernels;
  StepList folds; // kernels that compute the constants, to be run once
  StepList steps;
  int *groups; // for each value, the step that computes it, or -1
} Program;

// Fails through the arena, which must be the graph's.
Program *lower(Arena *arena, Graph *graph, const Target *target);

// Adds the kernel to `module` as a KernelCode. With `symbols` its extents are baked in; without,
// the code is generic. Reads the kernel only, so threads may emit it at once.
void emit_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, const char *name,
                 const Kernel *kernel, const Target *target, const int64_t *symbols);

void print_program(Text *text, const Program *program, const int64_t *symbols);

#endif
