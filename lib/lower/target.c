#include "lower/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FEATURE_TEXT = 8192, USUAL_CACHE = 512 << 10 };

// Each subset has its own features and those of the rows above it.
static const struct {
  const char *name, *cpu, *features;
} subsets[] = {
    {"sse4", "x86-64-v2", "+popcnt,+sse4.2"},
    {"avx2", "x86-64-v3", "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe"},
    {"avx512", "x86-64-v4", "+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"},
};

// Takes over a string from LLVM without leaking it if the arena fails.
static const char *adopt(Arena *arena, char *message) {
  char text[FEATURE_TEXT];
  snprintf(text, sizeof text, "%s", message);
  LLVMDisposeMessage(message);
  return arena_string(arena, text, strlen(text));
}

// Whether every one of the comma-separated features is on.
static bool has(const Target *target, const char *features) {
  size_t length = strcspn(features, ",");
  const char *at = target->features;
  while ((at = memmem(at, strlen(at), features, length)) && at[length] && at[length] != ',') at++;
  return at && (!features[length] || has(target, features + length + 1));
}

static void narrow_to(Arena *arena, Target *target, const char *subset) {
  Text features = {.arena = arena};
  for (int i = 0; i < COUNT_OF(subsets); i++) {
    text_add(&features, "%s%s", i ? "," : "", subsets[i].features);
    if (strcmp(subsets[i].name, subset) != 0) continue;
    if (!has(target, features.chars))
      fail(arena, TJ_BAD_ARGUMENT, NOWHERE, "this processor lacks %s", subset);
    target->cpu = subsets[i].cpu;
    target->features = features.chars;
    return;
  }
  fail(arena, TJ_BAD_ARGUMENT, NOWHERE, "unknown cpu '%s'; use sse4, avx2 or avx512", subset);
}

bool target_claim_matrix_unit(const Target *target) {
#ifdef SYS_arch_prctl
  enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
  return target->has_matrix_unit && !syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA);
#else
  return target->has_matrix_unit;
#endif
}

Target target_describe(Arena *arena, const char *subset) {
  Target t = {.triple = adopt(arena, LLVMGetDefaultTargetTriple())};
  t.cpu = adopt(arena, LLVMGetHostCPUName());
  t.features = adopt(arena, LLVMGetHostCPUFeatures());
  if (subset) narrow_to(arena, &t, subset);

  bool neon = !strncmp(t.triple, "aarch64", strlen("aarch64"));
  bool avx512 = has(&t, "+avx512bw,+avx512dq,+avx512vl"), avx2 = has(&t, "+avx2");
  // Where gathers are slow LLVM takes a lane at a time, which is far slower to compile.
  t.cold_features = avx2 ? arena_format(arena, "%s,+fast-gather", t.features) : t.features;
  t.vector_bytes = avx512 ? 64 : avx2 ? 32 : 16;
  t.registers = avx512 || neon ? 32 : 16;
  t.has_fma = neon || has(&t, "+fma");
  bool zen = !strncmp(t.cpu, "znver", strlen("znver"));
  t.follows_streams = zen;
  t.fetch_level = zen && avx512 ? 1 : 2;
  t.multiplies_even_lanes = !neon;
  t.has_f16 = neon || has(&t, "+f16c");
  if (avx512 && has(&t, "+avx512vnni")) t.dot4 = "llvm.x86.avx512.vpdpbusd.512";
  if (!avx512 && avx2 && has(&t, "+avxvnni")) t.dot4 = "llvm.x86.avx512.vpdpbusd.256";
  t.byte_shuffle = neon                 ? "llvm.aarch64.neon.tbl1"
                   : avx2               ? "llvm.x86.avx2.pshuf.b"
                   : has(&t, "+sse4.2") ? "llvm.x86.ssse3.pshuf.b.128"
                                        : NULL;
  t.has_matrix_unit = avx512 && has(&t, "+amx-tile,+amx-int8");
  t.cache_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (t.cache_bytes <= 0) t.cache_bytes = USUAL_CACHE;
  return t;
}
