// The operator table as data: the rows of ops.def, their notation parsed, their legal types, and
// what their attributes hold.
#ifndef TJ_FRONTEND_OP_TABLE_H
#define TJ_FRONTEND_OP_TABLE_H

#include "frontend/frontend.h"

// The specification's profiles and extensions.
typedef enum Need {
  PRO_INT = 1 << 0,
  PRO_FP = 1 << 1,
  EXT_INT16 = 1 << 2,
  EXT_INT4 = 1 << 3,
  EXT_INT64 = 1 << 4,
  EXT_BF16 = 1 << 5,
  EXT_FP8E4M3 = 1 << 6,
  EXT_FP8E5M2 = 1 << 7,
  EXT_FFT = 1 << 8,
  EXT_VARIABLE = 1 << 9,
  EXT_CONTROLFLOW = 1 << 10,
  EXT_DYNAMIC = 1 << 11,
  EXT_DOUBLEROUND = 1 << 12,
  EXT_INEXACTROUND = 1 << 13,
  EXT_SHAPE = 1 << 14,
} Need;

#define NO_TYPE TJ_TYPE_COUNT

// A bit for each tj_type. The members below stand for types by how they relate to T.
typedef unsigned TypeSet;
enum {
  SAME = 0,
  KIN = 1 << 30,   // a float if T is one, else an integer
  WIDER = 1 << 29, // kin, with at least as many bits
};

// The element types of one use of an operator. NO_TYPE in a column that it lacks.
typedef struct Columns {
  tj_type t, u, r, acc;
} Columns;

// Every combination of one type from each column.
typedef struct TypeRow {
  TypeSet t, u, r, acc;
  unsigned needs; // besides those that the types imply
} TypeRow;

typedef struct TypeTable {
  TypeRow plain;   // what has a plain meaning, and so runs unless the reader is strict
  TypeRow rows[8]; // what the specification allows, up to a row with no T
} TypeTable;

const TypeTable *op_types(OpKind kind);
bool type_row_holds(const TypeRow *row, Columns types);
// What any use of `type` needs.
unsigned type_needs(tj_type type);

typedef struct OpRow {
  const char *name, *summary, *notation, *attributes;
} OpRow;

extern const OpRow op_rows[OP_COUNT];

// The attributes that become extents once there is a graph to hold them.
typedef struct Window {
  int kernel[2], stride[3], dilation[3], pad[6];
} Window;

// What an attribute holds, and so the type of its field in Attributes.
typedef enum Holding {
  HOLDS_OTHER,  // no field: build.c reads it, or it means nothing to us
  HOLDS_FLAG,   // bool
  HOLDS_CHOICE, // bool: whether the last of its words is chosen
  HOLDS_AXIS,   // int
  HOLDS_PERMS,  // int[]
  HOLDS_WINDOW, // Extent[], and int[] in a Window
  HOLDS_TYPE,   // tj_type
  HOLDS_BOUND,  // Scalar
  HOLDS_NAME,   // const char *
} Holding;

typedef struct Choice {
  const char *mnemonic; // MLIR's
  int count;
  const char *words[3]; // in the specification's order
  unsigned needs[3];
} Choice;

enum { NO_DEFAULT = -1 };

// An attribute, which means the same in every operator that has it.
typedef struct AttributeRow {
  const char *name;
  Holding holds;
  const char *field;
  size_t offset, window_offset;
  int usual; // in a brief statement: a flag, each element of a window, or the place of a word
  const Choice *choice;
} AttributeRow;

// Ends in a row with no name, which stands for all the others.
extern const AttributeRow attribute_rows[];

static inline void *attribute_field(const Attributes *attributes, const AttributeRow *row) {
  return (char *)attributes + row->offset;
}

// One operand, result or attribute of the notation.
typedef struct Slot {
  char name[24];
  char column;  // 'T', 'U' or 'R'; or 0, and then the type is `type`
  tj_type type; // NO_TYPE for any tensor
  int rank;     // TJ_DYNAMIC if no extents are given
  char extents[5][8];
  bool repeats, optional;
  const AttributeRow *row; // of an attribute
} Slot;

typedef struct Slots {
  int count;
  Slot items[6];
} Slots;

typedef struct Form {
  Slots operands, results, attributes;
} Form;

void op_form(OpKind kind, Form *form);

// The last slot stands for any that follow.
static inline const Slot *slot_at(const Slots *slots, int index) {
  return &slots->items[MIN(index, slots->count - 1)];
}

// The extent of a vector whose notation gives a number, and otherwise 0. A zero point's is 1.
static inline int slot_length(const Slot *slot) {
  char digit = slot->extents[0][0];
  return slot->rank == 1 && digit >= '0' && digit <= '9' ? digit - '0' : 0;
}

#endif
