// A chain of elementwise operators on one tensor of bytes has only 256 results, so a long one
// becomes a table. That is how quantised activations arrive: x * sigmoid(x) is a table, three
// rescalings and a product.
#include "lower/lowering.h"

enum { MAX_OPERATORS = 48, WORTH_A_TABLE = 2 };

static bool is_byte(tj_type type) { return !is_float(type) && type_info[type].bits == 8; }

static int cost_of(OpKind kind) {
  switch (kind) {
  case OP_RESCALE:
  case OP_TABLE: return 1;
  case OP_ERF:
  case OP_EXP:
  case OP_LOG:
  case OP_POW:
  case OP_SIGMOID:
  case OP_TANH: return WORTH_A_TABLE;
  default: return 0;
  }
}

// No bytes if l->op reads anything else that varies.
static Chain extend_chain(Lowering *l) {
  const Value *result = result_of(l);
  Chain chain = {NULL, 1, cost_of(l->op->kind)};
  for (int i = 0; i < l->op->operands.count; i++) {
    const Value *value = l->op->operands.items[i];
    const Stage *stage = operand(l, i).stage;
    if (stage->literal || (l->op->kind == OP_TABLE && i && stage->kind == STAGE_CONSTANT)) continue;
    Chain own = l->chains[value->id];
    if (!own.bytes && is_byte(value->type)) own.bytes = value;
    if (!own.bytes || (chain.bytes && own.bytes != chain.bytes) || (l->op->kind == OP_TABLE && i) ||
        !have_same_shape(value, result))
      return (Chain){0};
    chain = (Chain){own.bytes, chain.operators + own.operators, chain.cost + own.cost};
  }
  return chain.operators <= MAX_OPERATORS ? chain : (Chain){0};
}

// A value of the chain, where its bytes are `x`.
static Node value_for(Lowering *l, const Value *value, const Value *bytes, Node x) {
  const Op *op = l->producers[value->id];
  if (value == bytes) return x;
  if (l->views[value->id].stage->literal) return l->views[value->id].stage->literal;
  Node operands[MAX_ELEMENTWISE_OPERANDS] = {0};
  for (int i = 0; i < (op->kind == OP_TABLE ? 1 : op->operands.count); i++)
    operands[i] = value_for(l, op->operands.items[i], bytes, x);
  const Op *user = l->op;
  l->op = op;
  Node result = op->kind == OP_TABLE ? table_element(l, operand(l, 1), operands[0])
                                     : elementwise_element(l, operands);
  l->op = user;
  return result;
}

View shorten_chain(Lowering *l, View view) {
  const Value *result = result_of(l);
  Chain chain = l->chains[result->id] = view.stage->literal ? (Chain){0} : extend_chain(l);
  if (!chain.bytes || chain.cost < WORTH_A_TABLE || !is_byte(result->type) ||
      view.stage->kind == STAGE_CONSTANT || typical(view.stage->size) < MANY_BYTES)
    return view;
  Nodes *n = l->nodes;
  l->views[result->id] = view;
  View table = new_view(l, 1, (Extent[]){number(l, BYTE_VALUES)}, NULL);
  Node x = node_cast(n, TJ_I8, node_index(n, extent_affine(l->extents, table.at[0], 1, INT8_MIN)));
  table =
      define(l, table, value_for(l, result, chain.bytes, node_cast(n, chain.bytes->type, x)), NULL);
  return looked_up(l, table, l->views[chain.bytes->id]);
}
