// The second emitter: kernels that work a tile at a time. A contraction or a transposition computes
// the tile in registers and leaves it on the stack. The kernel's stores then run as a loop over its
// rows, so they are emitted once however large the tile and the epilogue are. A `direct` kernel is
// the exception.
#ifndef TJ_LOWER_TILE_H
#define TJ_LOWER_TILE_H

#include "lower/emit/emit.h"

enum { MAX_TILE_HEIGHT = 16 };

typedef struct Fetches {
  Val panel, step; // where in the next panel to start, and the bytes from one fetch to the next
  Val table;       // of other lines
} Fetches;

typedef struct Tile {
  const Loop *rows;
  int lanes;
  Type element, row;
  Val memory;
  Val first_row, height; // of the tile at hand
  Val part, panel;       // of a contraction's sum, and of its columns
  int used;              // vectors of that panel, if not all
  Val abreast;           // columns of tiles that a transposition takes together
  Fetches fetches;       // of a contraction
} Tile;

Tile describe_tile(Emitter *e);
void set_first_row(Emitter *e, Tile *tile, Val first_row);
// Runs the kernel's stores for one row, counted from the tile's first.
void store_row(Emitter *e, const Tile *tile, Val row);
// The same for all rows: a VectorBody whose context is the tile.
void store_tile(Emitter *e, void *tile, Val vector);

// ---- contraction.c

// Steps of the sum in one turn of its loop. A small tile or a long sum takes two or four, to
// spread the loop's overhead.
int steps_per_turn(const Emitter *e);

// ---- fetch.c

// Before the tile at `unit` and `column` of the call's range is multiplied.
Fetches fetch_prepare(Emitter *e, const Tile *tile, const Val *range, Val unit, Val column);
// At the end of each turn of its sum's loop, which carries `panel`. A `whole` tile has all its
// rows.
void fetch_step(Emitter *e, const Tile *tile, bool whole, Val turn, Val *panel);
// With each row that a transposition stores, one lane of the tiles that it will load.
void fetch_column(Emitter *e, const Tile *tile, Val lane);

// ---- matrix.c

// These two go round the whole kernel,
void matrix_configure(Emitter *e, Val height);
void matrix_release(Emitter *e);
// and these make a tile, with one multiply for each group of the sum.
void matrix_begin(Emitter *e, const Tile *tile);
void matrix_multiply(Emitter *e, const Tile *tile);
void matrix_end(Emitter *e, const Tile *tile);

#endif
