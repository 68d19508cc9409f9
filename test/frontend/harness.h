// Puts a model through the frontend and compares what comes out with what should.
//
// A request is words with spaces between, in any order:
//   signature, graph, dot, mlir  what to print
//   values                       prints the elements of every constant and variable
//   strict, shorthand, @name     the options
//   2x3xf32, shape=4,5           inputs, which are checked and bound before printing
// A failure gives "model error LINE:COLUMN: message", or "input error ..." if the inputs are
// blamed.
#ifndef TJ_TEST_FRONTEND_HARNESS_H
#define TJ_TEST_FRONTEND_HARNESS_H

#include "frontend/frontend.h"

typedef struct Model {
  const void *bytes;
  size_t length;
} Model;

// The result is the caller's to free. `allocator` may be NULL.
char *answer(Model model, const char *request, const tj_allocator *allocator);

// Each line of `wanted` must occur in the answer, in order; one that starts with ! must not occur
// at all. An error must be asked for. A mismatch is printed, under `label`, and counted.
void check_answer(const char *label, Model model, const char *request, const char *wanted);

// A model that is cut short or has a wrong byte must be read or refused, and running out of memory
// at any point must be reported and leak nothing.
void check_damage(const char *label, Model model, const char *request);

// Counts a failure unless `holds`.
void check(bool holds, const char *label, const char *what);
// The exit status for all the checks so far.
int finish(void);

// Runs body(arena) in an arena of its own, and counts a failure of it.
void with_arena(void (*body)(Arena *arena));

#endif
