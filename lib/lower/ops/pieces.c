// A window that is too large for Winograd's algorithm, or has a stride, can be cut into equal
// pieces of stride 1. If the inputs that each piece meets are stacked as channels, one small
// convolution sums them all. So 7x7 by a stride of 2 over 3 channels becomes 4x4 over 12.
#include <math.h>

#include "lower/lowering.h"

enum { LEAST_TAPS = 3, MOST_TAPS = 5, MAX_RANK = 5 };
enum { MOST_RUNS = 9, MOST_DILATED_RUNS = 4 };
enum { COPY_CYCLES = 6 }; // for a vector of the input, or a pixel of fewer channels
#define MOST_SHARE 0.9    // of the whole window's cost, since the weights grow

// One axis. Each phase of its stride is cut into runs of `taps`, of which the last may overhang.
typedef struct Cut {
  int64_t phases, runs, taps;
} Cut;

// The small convolution. Its views have only their shapes until it is chosen.
typedef struct Pieces {
  Convolution small;
  Attributes attributes;
  Extent input[MAX_RANK], weights[MAX_RANK];
  Cut cuts[2];
} Pieces;

static void cut_window(Lowering *l, const Convolution *c, int most, Pieces *p) {
  int last = c->input.rank - 1;
  *p = (Pieces){*c, .attributes = *c->attributes};
  p->small.attributes = &p->attributes;
  p->small.input.shape = p->input;
  p->small.weights.shape = p->weights;
  for (int d = 0; d <= last; d++) {
    p->input[d] = c->input.shape[d];
    p->weights[d] = c->weights.shape[d];
  }
  for (int i = 0, d = last - 2; i < 2; i++, d++) {
    Attributes *a = &p->attributes;
    int64_t taps = p->weights[d]->value, phases = MIN(a->stride[d - 1]->value, taps);
    int64_t each = ceil_div(taps, phases), runs = ceil_div(each, most);
    Cut cut = p->cuts[i] = (Cut){phases, runs, ceil_div(each, runs)};
    p->small.density *= (double)taps / (double)(phases * runs * cut.taps);
    p->weights[d] = number(l, cut.taps);
    p->input[d] =
        extent_affine(l->extents, c->shape[d], 1, (cut.taps - 1) * a->dilation[d - 1]->value);
    p->input[last] = p->weights[last] = extent_affine(l->extents, p->input[last], phases * runs, 0);
    a->stride[d - 1] = number(l, 1);
    a->pad[2 * d - 2] = a->pad[2 * d - 1] = number(l, 0);
  }
}

// The tap of the whole window at which a piece starts.
static Extent first_tap(Lowering *l, Cut cut, Extent piece) {
  Extent run = extent_div(l->extents, piece, number(l, cut.phases));
  return extent_add(l->extents, piece,
                    extent_affine(l->extents, run, cut.phases * (cut.taps - 1), 0));
}

// `whole` is the input or the weights. `a` says how its positions follow from those of `shape`.
static View stacked(Lowering *l, const Pieces *p, View whole, const Extent *shape,
                    const Attributes *a) {
  int last = whole.rank - 1;
  Extent cut[MAX_RANK + 2], at[MAX_RANK];
  for (int d = 0; d < last; d++) cut[d] = shape[d];
  for (int i = 0; i < 2; i++) cut[last + i] = number(l, p->cuts[i].phases * p->cuts[i].runs);
  cut[last + 2] = whole.shape[last];
  View view = new_view(l, whole.rank + 2, cut, NULL);
  for (int d = 0; d < last; d++) at[d] = view.at[d];
  for (int i = 0, d = last - 2; i < 2; i++, d++)
    at[d] = window_position(l, a, d - 1, at[d], first_tap(l, p->cuts[i], view.at[last + i]));
  at[last] = view.at[last + 2];
  view.stage->stored = true;
  view = define_in_full(l, view, read_or(l, whole, at, node_number(l->nodes, whole.stage->type, 0)),
                        NULL);
  return reshaped_view(l, view, whole.rank, shape);
}

// Each run is another copy of the input. Under a dilation no band keeps those in strips.
static bool fits_memory(const Pieces *p) {
  const Extent *dilation = p->attributes.dilation + (p->small.input.rank - 4);
  bool dilated = dilation[0]->value > 1 || dilation[1]->value > 1;
  return p->cuts[0].runs * p->cuts[1].runs <= (dilated ? MOST_DILATED_RUNS : MOST_RUNS);
}

static double stacking_cycles(Lowering *l, const Convolution *c, const Pieces *p) {
  int last = c->input.rank - 1;
  double elements = (double)MAX(p->input[0]->range.low, 1);
  for (int d = 1; d <= last; d++) elements *= typical(p->input[d]);
  return COPY_CYCLES * elements / fmin(typical(c->input.shape[last]), target_lanes(l->target));
}

bool lower_in_pieces(Lowering *l, const Convolution *c, View *result) {
  if (c->groups > 1 || !is_float(result_of(l)->type) || !allows_winograd(l, c)) return false;
  Pieces p;
  double least = MOST_SHARE * winograd_cycles(l, c);
  int best = 0;
  for (int most = LEAST_TAPS; most <= MOST_TAPS; most++) {
    cut_window(l, c, most, &p);
    if (!fits_memory(&p)) continue;
    double cycles = winograd_cycles(l, &p.small) + stacking_cycles(l, c, &p);
    if (cycles >= least) continue;
    least = cycles;
    best = most;
  }
  if (!best) return false;
  cut_window(l, c, best, &p);
  Attributes of_taps = {0};
  for (int i = 0; i < COUNT_OF(of_taps.pad); i++) of_taps.pad[i] = number(l, 0);
  for (int i = 0; i < 2; i++) of_taps.stride[c->input.rank - 4 + i] = number(l, p.cuts[i].phases);
  p.small.input = stacked(l, &p, channels_last(l, c->input), p.input, c->attributes);
  p.small.weights = stacked(l, &p, c->weights, p.weights, &of_taps);
  return lower_winograd(l, &p.small, result);
}
