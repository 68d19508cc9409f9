// The arithmetic of Winograd's algorithm: what is done to a patch of inputs, of weights or of
// products. winograd.c makes stages of it.
#ifndef TJ_LOWER_TRANSFORM_H
#define TJ_LOWER_TRANSFORM_H

#include "lower/lowering.h"

enum { MAX_SIDE = 6 };
// Up to this side of a phase, inputs and products are only added and subtracted, and weights are at
// most halved. So integers can be transformed exactly.
enum { MAX_WHOLE_SIDE = 4 };

// `tile` outputs come from `side` inputs, and from as many points.
typedef struct Axis {
  int dimension, taps, stride, dilation, tile, side;
  Extent tiles;
} Axis;

typedef enum Patch { OF_INPUTS, OF_WEIGHTS, OF_PRODUCTS } Patch;

// Element `at` of a patch, transformed along both axes.
Node transformed(Lowering *l, const Axis *axes, Patch kind, Node patch[][MAX_SIDE],
                 const Extent *at);

#endif
