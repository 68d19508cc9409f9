// The lowering's own declarations. Its passes run in this order:
//
//   operators   each becomes definitions of stages, or only a view of one      lower.c and ops/
//   fuse        each definition is inlined into its consumer, or is a kernel   fuse.c
//   schedule    each kernel gets its loops, lanes and units                    schedule.c
//               then its costs, and how it takes a sum                         summary.c, depth.c
//               and how it reads memory                                        columns.c, traffic.c
//   link        equal kernels are shared, and stages get their lifetimes       link.c
#ifndef TJ_LOWER_LOWERING_H
#define TJ_LOWER_LOWERING_H

#include "frontend/frontend.h"
#include "lower/program.h"

enum { FEW_STREAMS = 32 };    // a reduction of fewer rows reads them side by side
enum { FAR_BYTES = 1 << 20 }; // too many for a core's own cache
enum { MIN_TRANSPOSED = 8 };  // rows and columns that are worth a tile

// How a definition wants its loops. It passes to the consumer that the definition is inlined into.
typedef struct Tiling {
  int unroll[TJ_MAX_RANK]; // by dimension; 0 for none
  int gap[TJ_MAX_RANK];    // positions between those that are unrolled together
  // A contraction's register tile: `height` values of the dimensions [first_row, end_row), taken
  // as one, by `width` of the last dimension.
  int first_row, end_row, height, width;
} Tiling;

// For each point of a domain, writes `body` to `target`.
typedef struct Definition {
  int rank;
  const Extent *shape;
  Node target, body;
  const Tiling *tiling;
  Extent origin; // elements to add to the target's offset, outside the kernel; may be NULL
  const Op *op;
  int epoch;               // no inlining crosses from one epoch to the next
  struct Definition *root; // the kernel that it is part of, once fused; NULL if it is dead
} Definition;

// A value of the graph, as an index map into a stage.
typedef struct View {
  Stage *stage;
  int rank;
  const Extent *shape;
  const Extent *coordinates; // in the stage, over the value's variables
  const Extent *at;          // the inverse map, over the stage's variables; NULL if there is none
  const struct View *before; // what a reshape made it from, or NULL
} View;

// The elementwise operators that made a value, if they read nothing but one tensor of bytes.
typedef struct Chain {
  const Value *bytes;  // or NULL
  int operators, cost; // along every path
} Chain;

typedef struct Lowering {
  Arena *arena;
  Extents *extents;
  Nodes *nodes;
  const Target *target;
  Program *program;
  View *views;          // by value
  const Op **producers; // by value
  Chain *chains;        // by value
  View *variables;      // the graph's
  Map constants;        // Constant -> Stage
  Map folded;           // definition of a constant -> Stage
  Map copies;           // definition of a dense copy -> View
  const Op *op;         // being lowered
  int epoch;
  LIST(Stage *) stages;
  StepList steps;
} Lowering;

// ---- view.c

Extent number(Lowering *l, int64_t value);
// Variables `first`, `first` + 1... that range over a shape.
Extent *variables_over(Lowering *l, int first, int rank, const Extent *shape);
// What a variable ranges over. One over an extent of 1 is the constant 0.
Extent extent_of(Lowering *l, Extent variable);
// The last dimension whose extent is not 1, or -1.
int last_long_dimension(int rank, const Extent *shape);
bool same_point(const Extent *a, const Extent *b, int count);
bool have_same_shape(const Value *a, const Value *b);
// The condition 0 <= index < extent.
Extent within(Lowering *l, Extent index, Extent extent);
// 1 if `x` is at least `least`, and else 0.
Extent reaches(Lowering *l, Extent x, int64_t least);
// An extent can be cut into groups of `size` positions that are `spacing` apart. These give the
// number of groups, and where one starts.
Extent count_spaced(Lowering *l, Extent extent, int size, int spacing);
Extent first_spaced(Lowering *l, Extent group, int size, int spacing);
// The magnitude of an extent, with a guess for each symbol.
double typical(Extent e);
// How much `offset` grows as `variable` goes from 0 to 1.
Extent stride_along(Lowering *l, Extent offset, Extent variable);
// Whether consecutive values of `variable` are neighbours in memory, in aligned runs of `run`.
bool is_contiguous(Lowering *l, Extent offset, Extent variable, int run);

// Whether they are at least evenly spaced there.
bool is_linear(Lowering *l, Extent offset, Extent variable, int run);

// Sorts dimensions by falling stride; those of stride 0 stay put. Returns whether any moved.
bool sort_by_stride(int *order, const double *strides, int count);
// Whether an index map between tensors of these sizes is not worth composing further.
bool is_tangled(const Extent *map, int count, Extent from_size, Extent to_size);

// A view of a whole new stage, whose dimensions lie in memory as those of `like` do, if given.
View new_view(Lowering *l, int rank, const Extent *shape, const View *like);
// The same, but if `like` has a plane for each channel, those take turns a line at a time. So a
// strip of the image lies together.
View lined_view(Lowering *l, const Extent *shape, View like);
// A row-major one of a known type, for a stage that define() does not write.
View typed_view(Lowering *l, tj_type type, int rank, const Extent *shape);
View whole_view(Lowering *l, Stage *stage);
// A view of a new stage, with `view`'s shape and as nearly as can be its layout.
View twin_view(Lowering *l, View view);
// The view whose element at variables_over(shape) is `view`'s at `at`.
View mapped_view(Lowering *l, View view, int rank, const Extent *shape, const Extent *at);
View reshaped_view(Lowering *l, View view, int rank, const Extent *shape);

Node read_at(Lowering *l, View view, const Extent *at);
// Reads at the trailing coordinates of `at` in `shape`, repeating the view's extents of 1.
Node read_broadcast(Lowering *l, View view, int rank, const Extent *shape, const Extent *at);
// The only element of operand number i.
Node read_scalar(Lowering *l, int i);
View operand(Lowering *l, int i);

Step *add_step(Lowering *l, StepKind kind, Stage *buffer);
// Writes `body` to `target` over a domain: a part of a stage, or a stage that is already defined.
Definition *add_definition(Lowering *l, int rank, const Extent *shape, Node target, Node body);
// The place in a map for definitions that are equal to `d`, had it this target.
void **definition_at(Map *map, const Definition *d, Node target);
// Gives a new view's stage its elements; `body` reads at view.at. The view that is returned may be
// of an equal stage, so it must not be written again.
View define(Lowering *l, View view, Node body, const Tiling *tiling);
// The same, but the stage is kept even if all its elements are alike.
View define_in_full(Lowering *l, View view, Node body, const Tiling *tiling);
// Copies `from` to the same coordinates of `to`.
void assign(Lowering *l, View to, View from);
// A row-major copy in memory.
View copied(Lowering *l, View view);
// The same, but `view` itself if it is already so. A copy may be shared, so it must not be written.
// Its stage may have another shape.
View dense(Lowering *l, View view);
// Whether a reshape has left its last dimension unevenly spaced in memory.
bool is_flattened(Lowering *l, View view);
// Whether the view is the whole of a stage, in row-major order.
bool is_dense(Lowering *l, View view);

// ---- evaluate.c

// A constant's value where variable number i is point[i].low, which equals its `high`. NaN if that
// is not known, or is long to work out.
double evaluate(Node n, const Range *point);

// ---- Operators: each returns the view of l->op's result.

View lower_elementwise(Lowering *l);
View lower_reshape(Lowering *l);
View lower_transpose(Lowering *l);
View lower_slice(Lowering *l);
View lower_reverse(Lowering *l);
View lower_tile(Lowering *l);
View lower_pad(Lowering *l);
View lower_concat(Lowering *l);
View lower_gather(Lowering *l);
View lower_scatter(Lowering *l);
View lower_table(Lowering *l);
View lower_resize(Lowering *l);
View lower_reduce(Lowering *l);
View lower_argmax(Lowering *l);
View lower_max_pool(Lowering *l);
View lower_avg_pool(Lowering *l);
View lower_depthwise(Lowering *l);
View lower_matmul(Lowering *l);
View lower_conv(Lowering *l);
View lower_transpose_conv(Lowering *l);
// Sets both results.
void lower_fft(Lowering *l);

static inline const Value *result_of(const Lowering *l) { return l->op->results.items[0]; }

// ---- ops/elementwise.c: arithmetic that other operators share

// The type that arithmetic on `type` is done in.
tj_type working_type(tj_type type);
// The type that products or elements are summed in, for a result of `type`.
tj_type sum_type(tj_type type);
// NODE_MIN or NODE_MAX, as l->op's nan_mode wants it.
NodeKind extremum(const Lowering *l, NodeKind kind, tj_type type);
// The specification's apply_scale_32 and apply_scale_16.
Node apply_scale(Lowering *l, Node value, Node multiplier, Node shift, Rounding rounding);
Node saturate(Lowering *l, tj_type type, Node value);

enum { MAX_ELEMENTWISE_OPERANDS = 5 };
// An element of l->op's result, from those of its operands, which are overwritten.
Node elementwise_element(Lowering *l, Node *x);

// `view` - `zero_point` as `type`; the view itself if that changes nothing.
View centred_view(Lowering *l, View view, Node zero_point, tj_type type);

// ---- ops/layout.c

// `view` at `at`, or `fill` outside it.
Node read_or(Lowering *l, View view, const Extent *at, Node fill);
// `parts` one after another along an axis, which makes `shape`.
View concatenated(Lowering *l, const View *parts, int count, int axis, const Extent *shape);

// ---- ops/lookup.c and ops/bytes.c

enum { BYTE_VALUES = 256, MANY_BYTES = 2048 };
// As tosa.table does, in the type of l->op's result: for a tensor, and for one element.
View looked_up(Lowering *l, View table, View input);
Node table_element(Lowering *l, View table, Node x);
// `view`, which is l->op's result, or the same from a table if that is quicker.
View shorten_chain(Lowering *l, View view);

// ---- ops/indexing.c

// Does nothing, and returns false, unless l->op gathers by constant coordinates.
bool lower_indexing(Lowering *l, View *result);
// The indices of l->op, a gather or a scatter, in their cheapest form.
View flat_indices(Lowering *l);

// ---- ops/window.c

// Where `tap` of a window falls for output position `at`, along a spatial axis.
Extent window_position(Lowering *l, const Attributes *a, int axis, Extent at, Extent tap);
// `view`, or a copy of it if its last dimension is not contiguous in memory.
View channels_last(Lowering *l, View view);
// For one of the output's channels.
Node read_bias(Lowering *l, View bias, Extent channels, Extent channel, tj_type type);

// ---- ops/contraction.c

// How the products of a contraction are formed: from elements of type `a` and `b`, `group` at once.
typedef struct Products {
  tj_type a, b, sum;
  int group;
} Products;

typedef struct Contraction {
  View result; // new, and row-major
  int first_row, end_row;
  int depth;
  const Extent *reduced; // `depth` variables
  Node a;                // a load that does not depend on the last dimension
  Node b;                // any expression that does not depend on the rows
  Products products;
  int end_unrolled; // packing is unrolled over the dimensions before this that `b` depends on
} Contraction;

// The sum of a * b, for the body of a definition with the tiling that this sets.
Node contract(Lowering *l, const Contraction *c, Tiling *tiling);

// Where a column of a convolution's contraction reads and writes.
typedef struct Channels {
  Extent first_input, output;
} Channels;

// Sets c->result to a new view of `shape`. If there are several groups, its last dimension is cut
// into them, and each has `taken` channels of the input.
Channels group_columns(Lowering *l, Contraction *c, int rank, const Extent *shape, int groups,
                       Extent taken);

// ---- ops/groups.c, ops/winograd.c, ops/pieces.c and ops/phases.c

// Does nothing, and returns false, unless l->op concatenates the groups of a convolution.
bool lower_groups(Lowering *l, View *result);

// A conv2d or conv3d. The input's channels and the result's are cut into `groups`.
typedef struct Convolution {
  View input, weights, bias;
  const Extent *shape;
  const Attributes *attributes;
  int groups;
  double density; // the share of its taps that the plain algorithm would multiply
} Convolution;

// l->op has its zero points and types.
View convolve(Lowering *l, const Convolution *c);

bool allows_winograd(Lowering *l, const Convolution *c);
// If so, rough cycles for the faster of that and the plain algorithm. It reads no view's elements.
double winograd_cycles(Lowering *l, const Convolution *c);
// These do nothing, and return false, unless Winograd's algorithm is allowed and faster.
bool lower_winograd(Lowering *l, const Convolution *c, View *result);
bool lower_in_pieces(Lowering *l, const Convolution *c, View *result);
bool lower_transposed_winograd(Lowering *l, View *result);

// ---- lower.c: control flow

Step *new_label(Lowering *l);
void place_label(Lowering *l, Step *label);
// `unless` may be NULL.
void jump(Lowering *l, const Step *label, const View *unless);
// A stage that may be assigned again and again.
View new_state(Lowering *l, tj_type type, int rank, const Extent *shape);

// ---- fuse.c

// What a definition gives at a point of its stage.
Node body_at(Lowering *l, const Definition *d, const Extent *at);

// ---- Passes

void fuse(Lowering *l);
Kernel *schedule(Lowering *l, const Definition *root);
void summarise(Lowering *l, Kernel *kernel, NodeList nodes);
void plan_sum(Lowering *l, Kernel *kernel, NodeList nodes);
// Kernel.crowded, for a transposition that has no loops yet.
Extent crowding(Lowering *l, const Kernel *kernel, Extent row, Extent column, int side);
// Whether it may be larger than FAR_BYTES.
bool is_far(const Stage *stage);
// For the totals of a reduction down a large matrix, or 0 if it asks for none.
int vectors_down_columns(Lowering *l, NodeList nodes, Node reduce, Extent columns);
void plan_sweep(Lowering *l, Kernel *kernel, NodeList nodes);
// Whether a reduction's load goes along a few rows at a time; if so, how far on to prefetch, or
// NULL.
bool reads_streams(Lowering *l, const Kernel *kernel, Node reduce, Node load);
Extent distance_in_streams(Lowering *l, const Kernel *kernel, Node load, int lead);
void plan_traffic(Lowering *l, Kernel *kernel, NodeList nodes);
// Reuses `buffer`. Also fills in kernel->symbols.
Text kernel_text(Lowering *l, Kernel *kernel, Text buffer);
void link_program(Lowering *l);

#endif
