// Byte contractions on Intel's matrix unit. Registers 0 to 3 hold the sums of a tile, 4 its rows
// of `a`, and the rest take turns at the panel of `b`, which is packed just as for vectors.
#include "lower/emit/tile.h"

enum { SIDE = 16, ROW_BYTES = 64, A_REGISTER = 4, B_REGISTER = 5, REGISTERS = 8 };
// The layout of the unit's configuration.
enum { CONFIGURATION_BYTES = 64, WIDTHS_AT = 16, HEIGHTS_AT = 48 };

static Val byte(Emitter *e, int64_t value) { return LLVMConstInt(e->i8, (uint64_t)value, false); }

static void instruction(Emitter *e, const char *name, Val *arguments, int count) {
  in_place(e);
  call(e, name, NULL, 0, arguments, count);
}

void matrix_configure(Emitter *e, Val height) {
  int64_t group = e->kernel->tile->value.integer;
  Val bytes[CONFIGURATION_BYTES], follows_height[CONFIGURATION_BYTES];
  for (int i = 0; i < CONFIGURATION_BYTES; i++) {
    bytes[i] = byte(e, i == 0); // the first is the palette
    follows_height[i] = LLVMConstInt(e->i1, i >= HEIGHTS_AT && i <= HEIGHTS_AT + A_REGISTER, false);
  }
  for (int i = 0; i < REGISTERS; i++) {
    bytes[WIDTHS_AT + 2 * i] = byte(e, i == A_REGISTER ? group : ROW_BYTES);
    bytes[HEIGHTS_AT + i] = byte(e, group / 4);
  }
  Val configuration =
      choose(e, LLVMConstVector(follows_height, CONFIGURATION_BYTES),
             cast(e, LLVMTrunc, height, e->i8), LLVMConstVector(bytes, CONFIGURATION_BYTES));
  Val place = stack_array(e, e->i8, CONFIGURATION_BYTES);
  store(in_place(e), configuration, place);
  instruction(e, "llvm.x86.ldtilecfg", &place, 1);
}

void matrix_release(Emitter *e) { instruction(e, "llvm.x86.tilerelease", NULL, 0); }

// The registers are as tall as a whole tile, except during a short one.
static void configure_if_short(Emitter *e, const Tile *t, Val height) {
  if (t->height == integer(e, t->rows->step)) return;
  LLVMBasicBlockRef branch = open_branch(e);
  matrix_configure(e, height);
  close_branch(e, branch, compare(e, LLVMIntNE, t->height, integer(e, t->rows->step)));
}

void matrix_begin(Emitter *e, const Tile *t) {
  configure_if_short(e, t, t->height);
  for (int j = 0; j < t->lanes / SIDE; j++)
    instruction(e, "llvm.x86.tilezero", (Val[]){byte(e, j)}, 1);
}

static Val address_of_row(Emitter *e, const Tile *t, Val row) {
  bind_variable(e, t->rows->variable, row);
  return emit_address(e, e->kernel->tile->args[0]);
}

void matrix_multiply(Emitter *e, const Tile *t) {
  // The rows are evenly spaced, and the distance between two is the same at any depth.
  Val stride = sub(e, cast(e, LLVMPtrToInt, address_of_row(e, t, integer(e, 1)), e->i64),
                   cast(e, LLVMPtrToInt, address_of_row(e, t, integer(e, 0)), e->i64));
  Val a = byte(e, A_REGISTER), panel = emit_address(e, e->kernel->tile->args[1]);
  instruction(e, "llvm.x86.tileloadd64", (Val[]){a, address_of_row(e, t, t->first_row), stride}, 3);
  for (int j = 0; j < t->lanes / SIDE; j++) {
    Val b = byte(e, B_REGISTER + j % (REGISTERS - B_REGISTER));
    Val place = element_at(e, e->i8, panel, integer(e, (int64_t)j * ROW_BYTES));
    instruction(e, "llvm.x86.tileloadd64", (Val[]){b, place, integer(e, (int64_t)t->lanes * 4)}, 3);
    instruction(e, "llvm.x86.tdpbusd", (Val[]){byte(e, j), a, b}, 3);
  }
}

void matrix_end(Emitter *e, const Tile *t) {
  for (int j = 0; j < t->lanes / SIDE; j++) {
    Val place = element_at(e, e->i8, t->memory, integer(e, (int64_t)j * ROW_BYTES));
    instruction(e, "llvm.x86.tilestored64",
                (Val[]){byte(e, j), place, integer(e, (int64_t)t->lanes * 4)}, 3);
  }
  configure_if_short(e, t, integer(e, t->rows->step));
}
