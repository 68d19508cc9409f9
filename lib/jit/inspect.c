// What a host can do besides running: compile a signature ahead, and look at graphs and operators.
#include <string.h>

#include "jit/jit.h"

typedef struct Request {
  tj_graph *graph;
  const tj_tensor *inputs;
  int input_count;
  Arena arena;

  // For printing.
  tj_view view;
  Text text;
  Variant *variant;
  const int64_t *symbols; // NULL without inputs
  Compiler compiler;
} Request;

static const Signature *signature_of(Request *r) {
  return graph_signature(r->graph, r->inputs, r->input_count, &r->arena, &(Buffer){0});
}

// ---- Compiling ahead

static void compile_ahead(void *context) {
  Request *r = context;
  Plan *plan;
  fail_unless_ok(&r->arena, cache_acquire(r->graph, signature_of(r), true, &plan, r->arena.error));
  cache_release(r->graph->engine, plan);
}

tj_status tj_graph_compile(tj_graph *graph, const tj_tensor *inputs, int input_count,
                           tj_error *error) {
  if (!graph) return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the graph is null");
  Request r = {graph, inputs, input_count, .arena.allocator = graph->arena.allocator};
  tj_status status = try_in_default_mode(&r.arena, error, compile_ahead, &r);
  arena_free(&r.arena);
  return status;
}

// ---- Views of a graph

static void print_code(Request *r) {
  const Program *program = r->variant->program;
  bool *printed = NEW_ARRAY(&r->arena, bool, program->kernels.count);
  Output output = r->view == TJ_VIEW_LLVM ? OUTPUT_LLVM : OUTPUT_ASM;
  const int64_t *symbols = r->graph->engine->options.policy == TJ_NEVER ? NULL : r->symbols;
  for (int i = 0; i < program->steps.count; i++) {
    const Step *step = program->steps.items[i];
    if (!step->kernel || printed[step->kernel->id]) continue;
    printed[step->kernel->id] = true;
    const char *name = arena_format(&r->arena, "kernel%d", step->kernel->id);
    Bytes code = compile_kernel(&r->compiler, &r->arena, name, step->kernel, symbols, output);
    text_add(&r->text, "%s %s\n%s\n", output == OUTPUT_LLVM ? ";" : "#", step->message, code.data);
  }
}

static void write_text(void *context) {
  Request *r = context;
  write_mlir(&r->text, r->variant->graph, r->symbols);
}

// Under the lock, since a first run on another thread releases constants.
static void print_mlir(Request *r) {
  pthread_mutex_lock(&r->graph->lock);
  tj_status status = arena_try(&r->arena, r->arena.error, write_text, r);
  pthread_mutex_unlock(&r->graph->lock);
  fail_unless_ok(&r->arena, status);
}

static void print_view(void *context) {
  Request *r = context;
  tj_graph *graph = r->graph;
  if (r->view == TJ_VIEW_CACHE) {
    for (const Variant *variant = graph->variants; variant; variant = variant->next)
      cache_print(graph->engine, &r->text, variant);
    return;
  }
  if (r->inputs) {
    const Signature *signature = signature_of(r);
    r->variant = signature->variant;
    r->symbols = signature->symbols;
  } else if (graph->ranked) {
    r->variant = graph->variants;
  }
  if (r->view == TJ_VIEW_SIGNATURE) {
    print_signature(&r->text, graph->module, r->variant ? r->variant->graph : NULL, r->symbols);
    return;
  }
  if (!r->variant)
    fail(&r->arena, TJ_BAD_INPUT, NOWHERE,
         "an argument is unranked, so this needs inputs to take its rank from");
  if (r->view != TJ_VIEW_GRAPH && r->view != TJ_VIEW_MLIR)
    fail_unless_ok(&r->arena, variant_lower(graph, r->variant, r->arena.error));
  switch (r->view) {
  case TJ_VIEW_GRAPH: print_graph(&r->text, r->variant->graph, r->symbols); break;
  case TJ_VIEW_DOT:
    print_dot(&r->text, r->variant->graph, r->symbols, r->variant->program->groups);
    break;
  case TJ_VIEW_KERNELS: print_program(&r->text, r->variant->program, r->symbols); break;
  case TJ_VIEW_MLIR: print_mlir(r); break;
  default: print_code(r);
  }
}

tj_status tj_graph_print(tj_graph *graph, tj_view view, const tj_tensor *inputs, int input_count,
                         tj_writer *write, void *context, tj_error *error) {
  if (!graph || !write || (unsigned)view > TJ_VIEW_MLIR)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE,
                  "the graph or the writer is null, or the view is unknown");
  Request r = {graph,
               inputs,
               input_count,
               .arena.allocator = graph->arena.allocator,
               .view = view,
               .text.arena = &r.arena,
               .compiler.target = &graph->engine->target};
  fork_gate_enter();
  tj_status status = try_in_default_mode(&r.arena, error, print_view, &r);
  compiler_free(&r.compiler);
  fork_gate_leave();
  if (status == TJ_OK && r.text.length) write(context, r.text.chars, r.text.length);
  arena_free(&r.arena);
  return status;
}

// ---- Operators

const char *tj_operator_name(int index) {
  return index >= 0 && index < OP_COUNT ? op_name((OpKind)index) : NULL;
}

typedef struct Help {
  Text text;
  OpKind kind;
} Help;

static void describe(void *context) {
  Help *help = context;
  print_operator(&help->text, help->kind);
}

tj_status tj_operator_print(const char *name, tj_writer *write, void *context, tj_error *error) {
  if (!name || !write)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the name or the writer is null");
  Arena arena = {.allocator = &system_allocator};
  Help help = {{.arena = &arena}, op_find(strncmp(name, "tosa.", 5) ? name : name + 5)};
  if (help.kind == OP_COUNT)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "unknown operator %s", name);
  tj_status status = arena_try(&arena, error, describe, &help);
  if (status == TJ_OK) write(context, help.text.chars, help.text.length);
  arena_free(&arena);
  return status;
}
