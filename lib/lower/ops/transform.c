// Each axis is transformed by itself. Under a stride, its taps fall into phases that each meet
// every so many inputs; those are convolutions of stride 1, and their results are added.
#include "lower/ops/transform.h"

#include <math.h>

// One phase of an axis. Its polynomials are evaluated at `side` - 1 points and at infinity.
typedef struct Transform {
  Nodes *nodes;
  int taps, tile, side;
  const double *points;
} Transform;

// Pairs +-p, after 0 if one more is needed. 5/8 and 3/2 round far less than the usual 1 and 2, and
// cost the same.
static const double *points_for(int side) {
  static const double few[] = {0, 1, -1}, many[] = {0, 0.625, -0.625, 1.5, -1.5};
  return (side <= MAX_WHOLE_SIDE ? few : many) + side % 2;
}

typedef void Pass(const Transform *t, const Node *in, Node *out);

// The sum of factors[i] * x[i], for i = first, first + step... below count.
static Node combination(Nodes *n, const double *factors, const Node *x, int first, int step,
                        int count) {
  Node sum = NULL;
  for (int i = first + (count - 1 - first) / step * step; i >= first; i -= step) {
    if (factors[i] == 0) continue;
    Node factor = node_number(n, x[i]->type, factors[i]);
    if (sum)
      sum = node_fma(n, x[i], factor, sum);
    else
      sum = factors[i] == 1 ? x[i] : node_apply(n, NODE_MUL, x[i], factor);
  }
  return sum;
}

// The coefficients of the product of (x - p) over every point but number `skip`.
static void polynomial(const Transform *t, int skip, double *c) {
  for (int i = 0; i < t->side; i++) c[i] = i == 0;
  for (int k = 0; k < t->side - 1; k++)
    for (int i = t->side - 1; i >= 0 && k != skip; i--)
      c[i] = (i ? c[i - 1] : 0) - t->points[k] * c[i];
}

static void input_pass(const Transform *t, const Node *in, Node *out) {
  for (int k = 0; k < t->side; k++) {
    double c[MAX_SIDE] = {0};
    polynomial(t, k, c);
    if (k == t->side - 1 || t->points[k] == 0) {
      out[k] = combination(t->nodes, c, in, 0, 1, t->side);
      continue;
    }
    // Apart from a factor of p, +p and -p have the same even and odd halves.
    for (int i = 1; i < t->side; i += 2) c[i] /= t->points[k];
    out[k] = node_fma(t->nodes, combination(t->nodes, c, in, 1, 2, t->side),
                      node_number(t->nodes, in[0]->type, t->points[k]),
                      combination(t->nodes, c, in, 0, 2, t->side));
  }
}

static void weight_pass(const Transform *t, const Node *in, Node *out) {
  for (int k = 0; k < t->side - 1; k++) {
    double p = t->points[k], factors[MAX_SIDE] = {1};
    for (int i = 0; i < t->side - 1; i++) factors[0] /= i == k ? 1 : p - t->points[i];
    for (int i = 1; i < t->taps; i++) factors[i] = factors[i - 1] * p;
    out[k] = combination(t->nodes, factors, in, 0, 1, t->taps);
  }
  out[t->side - 1] = in[t->taps - 1];
}

static void output_pass(const Transform *t, const Node *in, Node *out) {
  for (int j = 0; j < t->tile; j++) {
    double factors[MAX_SIDE] = {j == 0};
    Node terms[MAX_SIDE] = {in[0]};
    for (int k = 1 - t->side % 2; k < t->side - 1; k += 2) {
      factors[k] = pow(t->points[k], j);
      terms[k] = node_apply(t->nodes, j % 2 ? NODE_SUB : NODE_ADD, in[k], in[k + 1]);
    }
    factors[t->side - 1] = j == t->tile - 1;
    terms[t->side - 1] = in[t->side - 1];
    out[j] = combination(t->nodes, factors, terms, 0, 1, t->side);
  }
}

// Runs a pass on each phase. Their points are interleaved as their inputs are. A phase of one tap
// needs no transform, and its weight serves every point. Returns the number of results.
static int along(Nodes *n, Axis axis, Patch kind, const Node *in, Node *out) {
  static Pass *const passes[] = {input_pass, weight_pass, output_pass};
  bool back = kind == OF_PRODUCTS;
  for (int phase = 0; phase < MIN(axis.stride, axis.taps); phase++) {
    int taps = (int)ceil_div(axis.taps - phase, axis.stride), side = axis.tile + taps - 1;
    Node own[MAX_SIDE], result[MAX_SIDE];
    int count = kind == OF_WEIGHTS ? taps : side;
    for (int i = 0; i < side; i++) result[i] = own[i] = in[phase + i % count * axis.stride];
    if (taps > 1)
      passes[kind](&(Transform){n, taps, axis.tile, side, points_for(side)}, own, result);
    for (int i = 0; i < side && !back; i++) out[phase + i * axis.stride] = result[i];
    for (int i = 0; i < axis.tile && back; i++)
      out[i] = phase ? node_apply(n, NODE_ADD, out[i], result[i]) : result[i];
  }
  return back ? axis.tile : axis.side;
}

// options[index]. Unrolling makes the index a constant, and the choice folds away.
static Node choose(Lowering *l, Extent index, const Node *options, int count) {
  Node chosen = options[count - 1];
  for (int i = count - 2; i >= 0; i--)
    chosen = node_select(l->nodes, node_test(l->nodes, extent_affine(l->extents, index, -1, i)),
                         options[i], chosen);
  return chosen;
}

Node transformed(Lowering *l, const Axis *axes, Patch kind, Node patch[][MAX_SIDE],
                 const Extent *at) {
  Node column[MAX_SIDE], out[MAX_SIDE];
  for (int y = 0; y < (kind == OF_WEIGHTS ? axes[0].taps : axes[0].side); y++)
    column[y] = choose(l, at[1], out, along(l->nodes, axes[1], kind, patch[y], out));
  return choose(l, at[0], out, along(l->nodes, axes[0], kind, column, out));
}
