// Prints one core's peak rate of f32 multiply-adds in GFLOP/s, with the widest vectors it has.
#include "clock.h"

#include <stdio.h>

// Enough independent chains to hide the latency, and few enough to stay in 16 registers.
enum { CHAINS = 12, STEPS = 500000, TRIALS = 20 };

// Volatile, so that the compiler can neither foresee the chains nor drop them.
static volatile float seed = 0.5F, sink;

// Defines a function that runs one trial and returns its count of operations. The
// remaining arguments are its attributes.
#define DEFINE_TRIAL(name, lanes, ...)                                                             \
  __attribute__((__VA_ARGS__)) static double name(void) {                                          \
    typedef float Vector __attribute__((vector_size(4 * (lanes))));                                \
    Vector chains[CHAINS], factor = (Vector){0} + seed;                                            \
    for (int i = 0; i < CHAINS; i++) chains[i] = factor + seed;                                    \
    for (int step = 0; step < STEPS; step++) {                                                     \
      _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) {                                  \
        chains[i] = chains[i] * factor + factor;                                                   \
      }                                                                                            \
    }                                                                                              \
    for (int i = 0; i < CHAINS * (lanes); i++) sink = chains[i / (lanes)][i % (lanes)];            \
    return 2.0 * (lanes) * CHAINS * STEPS;                                                         \
  }

DEFINE_TRIAL(trial_128, 4, noinline)
#ifdef __x86_64__
DEFINE_TRIAL(trial_256, 8, target("avx2,fma"))
DEFINE_TRIAL(trial_512, 16, target("avx512f"))
#endif

static double trial(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return trial_512();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return trial_256();
#endif
  return trial_128();
}

int main(void) {
  double best = 0;
  for (int i = 0; i < TRIALS; i++) {
    double start = now_ns(), operations = trial(), rate = operations / (now_ns() - start);
    if (rate > best) best = rate;
  }
  printf("%.1f\n", best);
  return 0;
}
