// Walks a shaped graph, giving each value a view. Control flow becomes labels and jumps round
// stages that are assigned more than once. A variable is one more input and one more output, so a
// run that fails has changed nothing.
#include "lower/lowering.h"

static void lower_region(Lowering *l, const Region *region);

static View *view_of(Lowering *l, const Value *value) { return &l->views[value->id]; }

View new_state(Lowering *l, tj_type type, int rank, const Extent *shape) {
  View view = typed_view(l, type, rank, shape);
  view.stage->state = view.stage->stored = true;
  return view;
}

static View state_for(Lowering *l, const Value *value) {
  return new_state(l, value->type, value->rank, value->shape);
}

static View port_view(Lowering *l, StageKind kind, int port, const Value *value) {
  View view = state_for(l, value);
  view.stage->kind = kind;
  view.stage->port = port;
  return view;
}

static View lower_const(Lowering *l) {
  const Value *value = result_of(l);
  Constant *constant = value->constant;
  void **known = map_at_pointer(&l->constants, constant);
  bool single =
      constant->splat || extent_is(extent_product(l->extents, value->shape, value->rank), 1);
  if (!*known) {
    Stage *stage = *known =
        typed_view(l, value->type, single ? 0 : value->rank, value->shape).stage;
    stage->kind = STAGE_CONSTANT;
    stage->source = constant;
    if (single && constant->data)
      stage->literal =
          is_float(value->type)
              ? node_number(l->nodes, value->type, read_float(value->type, constant->data))
              : node_integer(l->nodes, value->type, read_integer(value->type, constant->data));
  }
  View whole = whole_view(l, *known);
  return (single ? mapped_view(l, whole, value->rank, value->shape, NULL)
                 : reshaped_view(l, whole, value->rank, value->shape));
}

// Most shapes are only read by the lowering. The stage is dead unless one leaves the graph.
static View shape_view(Lowering *l, const Value *value) {
  View view = new_view(l, 1, value->shape, NULL);
  Node body = node_integer(l->nodes, TJ_I64, 0);
  for (int i = (int)value->shape[0]->value - 1; i >= 0; i--)
    body = node_select(l->nodes, node_test(l->nodes, extent_affine(l->extents, view.at[0], -1, i)),
                       node_index(l->nodes, value->elements[i]), body);
  return define(l, view, node_cast(l->nodes, TJ_SHAPE, body), NULL);
}

static View data_of(Lowering *l, const Value *value) {
  return value->type == TJ_SHAPE ? shape_view(l, value) : *view_of(l, value);
}

// ---- Control flow

Step *new_label(Lowering *l) {
  Step *label = NEW(l->arena, Step);
  label->kind = STEP_LABEL;
  return label;
}

void place_label(Lowering *l, Step *label) {
  PUSH(l->arena, l->steps, label);
  l->epoch++;
}

void jump(Lowering *l, const Step *label, const View *unless) {
  add_step(l, STEP_JUMP, unless ? dense(l, *unless).stage : NULL)->label = label;
  l->epoch++;
}

// A view with the extents of `value`, which guards have made equal to its own.
static View as_value(Lowering *l, View view, const Value *value) {
  if (same_point(view.shape, value->shape, view.rank)) return view;
  return mapped_view(l, view, value->rank, value->shape,
                     variables_over(l, 0, value->rank, value->shape));
}

static void call_region(Lowering *l, const Region *region, Value *const *arguments) {
  const Op *op = l->op;
  for (int i = 0; i < region->arguments.count; i++)
    if (arguments[i]->type != TJ_SHAPE)
      *view_of(l, region->arguments.items[i]) =
          as_value(l, *view_of(l, arguments[i]), region->arguments.items[i]);
  lower_region(l, region);
  l->op = op;
}

static void lower_cond_if(Lowering *l) {
  const Op *op = l->op;
  Step *otherwise = new_label(l), *end = new_label(l);
  for (int i = 0; i < op->results.count; i++)
    *view_of(l, op->results.items[i]) = state_for(l, op->results.items[i]);
  jump(l, otherwise, view_of(l, op->operands.items[0]));
  for (int branch = 0; branch < 2; branch++) {
    const Region *region = op->regions[branch];
    call_region(l, region, op->operands.items + 1);
    for (int i = 0; i < op->results.count; i++)
      assign(l, *view_of(l, op->results.items[i]), data_of(l, region->results.items[i]));
    if (branch == 0) jump(l, end, NULL);
    place_label(l, branch == 0 ? otherwise : end);
  }
}

static void lower_while_loop(Lowering *l) {
  const Op *op = l->op;
  Value *const *carried = op->results.items;
  const Region *condition = op->regions[0], *body = op->regions[1];
  Step *top = new_label(l), *end = new_label(l);
  for (int i = 0; i < op->results.count; i++) {
    *view_of(l, carried[i]) = state_for(l, carried[i]);
    assign(l, *view_of(l, carried[i]), data_of(l, op->operands.items[i]));
  }
  place_label(l, top);
  call_region(l, condition, carried);
  jump(l, end, view_of(l, condition->results.items[0]));
  call_region(l, body, carried);
  // Every next value is complete before any is replaced, since each may read them all.
  View *next = NEW_ARRAY(l->arena, View, op->results.count);
  for (int i = 0; i < op->results.count; i++)
    if (body->results.items[i] != body->arguments.items[i])
      next[i] = copied(l, data_of(l, body->results.items[i]));
  for (int i = 0; i < op->results.count; i++)
    if (next[i].stage) assign(l, *view_of(l, carried[i]), next[i]);
  jump(l, top, NULL);
  place_label(l, end);
}

static void lower_custom(Lowering *l) {
  const Op *op = l->op;
  Step call = {0};
  for (int i = 0; i < op->operands.count; i++)
    PUSH(l->arena, call.buffers, dense(l, data_of(l, op->operands.items[i])).stage);
  for (int i = 0; i < op->results.count; i++) {
    View result = *view_of(l, op->results.items[i]) = state_for(l, op->results.items[i]);
    PUSH(l->arena, call.buffers, result.stage);
  }
  add_step(l, STEP_CUSTOM, NULL)->buffers = call.buffers;
}

static void lower_variable_write(Lowering *l) {
  assign(l, l->variables[l->op->attributes.variable], operand(l, 0));
}

// A copy, so that a later write cannot change it.
static View lower_variable_read(Lowering *l) {
  return copied(l, l->variables[l->op->attributes.variable]);
}

static View lower_identity(Lowering *l) { return as_value(l, operand(l, 0), result_of(l)); }

// ---- The graph

// An operator in neither table is elementwise, unless it only works on shapes.
static View (*const expressions[OP_COUNT])(Lowering *) = {
    [OP_CONST] = lower_const,
    [OP_IDENTITY] = lower_identity,
    [OP_VARIABLE_READ] = lower_variable_read,
    [OP_RESHAPE] = lower_reshape,
    [OP_TRANSPOSE] = lower_transpose,
    [OP_SLICE] = lower_slice,
    [OP_REVERSE] = lower_reverse,
    [OP_TILE] = lower_tile,
    [OP_PAD] = lower_pad,
    [OP_CONCAT] = lower_concat,
    [OP_GATHER] = lower_gather,
    [OP_SCATTER] = lower_scatter,
    [OP_TABLE] = lower_table,
    [OP_RESIZE] = lower_resize,
    [OP_REDUCE_ALL] = lower_reduce,
    [OP_REDUCE_ANY] = lower_reduce,
    [OP_REDUCE_MAX] = lower_reduce,
    [OP_REDUCE_MIN] = lower_reduce,
    [OP_REDUCE_PRODUCT] = lower_reduce,
    [OP_REDUCE_SUM] = lower_reduce,
    [OP_ARGMAX] = lower_argmax,
    [OP_MAX_POOL2D] = lower_max_pool,
    [OP_AVG_POOL2D] = lower_avg_pool,
    [OP_DEPTHWISE_CONV2D] = lower_depthwise,
    [OP_MATMUL] = lower_matmul,
    [OP_CONV2D] = lower_conv,
    [OP_CONV3D] = lower_conv,
    [OP_TRANSPOSE_CONV2D] = lower_transpose_conv,
};

static void (*const statements[OP_COUNT])(Lowering *) = {
    [OP_FFT2D] = lower_fft,       [OP_RFFT2D] = lower_fft,
    [OP_COND_IF] = lower_cond_if, [OP_WHILE_LOOP] = lower_while_loop,
    [OP_CUSTOM] = lower_custom,   [OP_VARIABLE_WRITE] = lower_variable_write,
};

static void lower_region(Lowering *l, const Region *region) {
  for (int i = 0; i < region->ops.count; i++) {
    const Op *op = l->op = region->ops.items[i];
    l->extents->where = op->where;
    for (int j = 0; j < op->results.count; j++) l->producers[op->results.items[j]->id] = op;
    if (statements[op->kind])
      statements[op->kind](l);
    else if (op->results.count && result_of(l)->type != TJ_SHAPE)
      *view_of(l, result_of(l)) =
          expressions[op->kind] ? expressions[op->kind](l) : lower_elementwise(l);
  }
}

// A stage that is laid out as the result is, is computed straight into it.
static void lower_output(Lowering *l, int port, const Value *value) {
  View view = data_of(l, value);
  if (is_flattened(l, view)) view = dense(l, view);
  if (view.stage->kind == STAGE_SCRATCH && is_dense(l, view)) {
    view.stage->kind = STAGE_OUTPUT;
    view.stage->port = port;
    view.stage->stored = true;
  } else {
    assign(l, port_view(l, STAGE_OUTPUT, port, value), view);
  }
}

Program *lower(Arena *arena, Graph *graph, const Target *target) {
  const Region *body = &graph->body;
  Nodes nodes = nodes_start(arena, &graph->extents);
  Lowering *l = &(Lowering){arena, &graph->extents, &nodes, target, .constants.arena = arena};
  l->folded.arena = l->copies.arena = arena;
  l->program = NEW(arena, Program);
  l->program->graph = graph;
  l->views = NEW_ARRAY(arena, View, graph->value_count);
  l->producers = NEW_ARRAY(arena, const Op *, graph->value_count);
  l->chains = NEW_ARRAY(arena, Chain, graph->value_count);
  l->variables = NEW_ARRAY(arena, View, graph->variables.count);

  for (int i = 0; i < body->arguments.count; i++)
    *view_of(l, body->arguments.items[i]) = port_view(l, STAGE_INPUT, i, body->arguments.items[i]);
  for (int i = 0; i < graph->variables.count; i++) {
    const Value *value = graph->variables.items[i].value;
    l->variables[i] = port_view(l, STAGE_OUTPUT, body->results.count + i, value);
    assign(l, l->variables[i], port_view(l, STAGE_INPUT, body->arguments.count + i, value));
  }
  lower_region(l, body);
  l->op = NULL;
  for (int i = 0; i < body->results.count; i++) lower_output(l, i, body->results.items[i]);
  fuse(l);
  link_program(l);
  return l->program;
}
