// The composer, where a call that fails must leave no trace.
#include <string.h>

#include "frontend/compose.h"
#include "harness.h"

typedef struct Attempt {
  Composer *composer;
  tj_operation operation;
} Attempt;

static void add_operator(void *context) {
  Attempt *attempt = context;
  compose_operator(attempt->composer, &attempt->operation, &(tj_value){0}, 1);
}

static void test_repeated_mistake(Arena *arena) {
  Composer *c = composer_start(arena, &(tj_graph_options){.name = "model"});
  tj_value terms[2];
  for (int i = 0; i < 2; i++) compose_input(c, &(tj_port){NULL, TJ_F32, 1, {3 + i}}, &terms[i]);
  Attempt attempt = {c, {"add", terms, .operand_count = 2}};
  for (int i = 0; i < 2; i++) {
    tj_error error;
    composer_mark(c);
    tj_status status = arena_try(arena, &error, add_operator, &attempt);
    composer_undo(c);
    check(status == TJ_BAD_MODEL && strstr(error.message, "3 and 4 do not broadcast"),
          i ? "the same mistake again" : "a mistake", "it was not refused");
  }
}

int main(void) {
  with_arena(test_repeated_mistake);
  return finish();
}
