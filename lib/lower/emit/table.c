// Looks bytes up in a table of 256 with the instruction that shuffles 16, which is several times
// quicker than a gather.
#include "lower/emit/emit.h"

enum { PIECE = 16, PIECES = 256 / PIECE };

// Some lanes of a and b, starting at `first`, and going round after `period` of them.
static Val lanes_from(Emitter *e, Val a, Val b, int first, int period, int count) {
  int order[MAX_LANES];
  for (int i = 0; i < count; i++) order[i] = first + i % period;
  return shuffle(e, a, b, order, count);
}

// The byte of a piece that the low four bits choose, or 0 if the top bit is set.
static Val shuffle_piece(Emitter *e, Val table, int piece, Val index) {
  Type type = LLVMVectorType(e->i8, PIECE), wide = LLVMTypeOf(index);
  Val place = element_at(e, type, table, integer(e, piece)), bytes = load(in_place(e), type, place);
  Val arguments[] = {lanes_from(e, bytes, bytes, 0, PIECE, lane_count(index)), index};
  in_place(e);
  return call(e, e->target->byte_shuffle, &wide, 1, arguments, 2);
}

static Val look_up_register(Emitter *e, Val table, Val index) {
  Val low = op(e, LLVMAnd, index, like_int(index, INT8_MIN + PIECE - 1));
  Val high = op(e, LLVMXor, low, like_int(index, INT8_MIN)), found[PIECES / 2];
  for (int i = 0; i < PIECES / 2; i++)
    found[i] = op(e, LLVMOr, shuffle_piece(e, table, i, low),
                  shuffle_piece(e, table, i + PIECES / 2, high));
  // Each of the three bits between halves what is left.
  for (int count = PIECES / 4; count; count /= 2) {
    index = add(e, index, index);
    Val is_set = compare(e, LLVMIntSLT, index, like_int(index, 0));
    for (int i = 0; i < count; i++) found[i] = choose(e, is_set, found[i + count], found[i]);
  }
  return found[0];
}

static Val look_up_lanes(Emitter *e, Val table, Val index) {
  int lanes = lane_count(index), width = target_shuffled_bytes(e->target);
  if (lanes <= width)
    return first_lanes(e, look_up_register(e, table, lanes_from(e, index, index, 0, lanes, width)),
                       lanes);
  int half = (lanes + 1) / 2;
  Val low = look_up_lanes(e, table, first_lanes(e, index, half));
  Val high = look_up_lanes(e, table, lanes_from(e, index, index, half, half, half));
  return lanes_from(e, low, high, 0, lanes, lanes);
}

Val emit_table(Emitter *e, Node load) {
  if (!e->target->byte_shuffle) return NULL;
  Val index = emit_node(e, load->args[0]);
  if (!lane_count(index)) return NULL;
  Val found = look_up_lanes(e, emit_base_address(e, load), index);
  Val holds = emit_condition(e, load->index);
  return holds ? choose(e, holds, found, LLVMConstNull(LLVMTypeOf(found))) : found;
}
