// Loading a graph, and the work that is done once for each variant of it.
#include <string.h>
#include <unistd.h>

#include "jit/jit.h"

// ---- Variants

static void free_variant(tj_graph *graph, Variant *variant) {
  arena_free(&variant->arena);
  memory_release(graph->arena.allocator, variant);
}

typedef struct Shaping {
  tj_graph *graph;
  Variant *variant;
  const tj_tensor *inputs;
} Shaping;

static void shape(void *context) {
  Shaping *s = context;
  s->variant->graph = module_shape(&s->variant->arena, s->graph->module, s->inputs);
}

static tj_status add_variant(tj_graph *graph, const tj_tensor *inputs, tj_error *error) {
  Variant *variant = memory_allocate(graph->arena.allocator, sizeof *variant);
  if (!variant) return report_no_memory(error);
  *variant = (Variant){graph->variants, .arena.allocator = graph->arena.allocator};
  tj_status status = arena_try(&variant->arena, error, shape, &(Shaping){graph, variant, inputs});
  if (status == TJ_OK)
    graph->variants = variant;
  else
    free_variant(graph, variant);
  return status;
}

static Variant *find_variant(const tj_graph *graph, const tj_tensor *inputs) {
  for (Variant *variant = graph->variants; variant; variant = variant->next) {
    bool same = true;
    for (int i = 0; i < graph->ports.input_count; i++)
      same &= variant->graph->body.arguments.items[i]->rank == inputs[i].rank;
    if (same) return variant;
  }
  return NULL;
}

static tj_status find_or_add_variant(tj_graph *graph, const tj_tensor *inputs, Variant **variant,
                                     tj_error *error) {
  if ((*variant = find_variant(graph, inputs))) return TJ_OK;
  gated_lock(&graph->lock);
  tj_status status = find_variant(graph, inputs) ? TJ_OK : add_variant(graph, inputs, error);
  gated_unlock(&graph->lock);
  *variant = find_variant(graph, inputs);
  return status;
}

const Signature *graph_signature(tj_graph *graph, const tj_tensor *inputs, int count, Arena *arena,
                                 Buffer *buffer) {
  if (count < 0 || (count && !inputs)) fail(arena, TJ_BAD_ARGUMENT, NOWHERE, "the inputs are null");
  fail_unless_ok(arena, module_check_inputs(graph->module, inputs, count, arena->error));
  Variant *variant;
  fail_unless_ok(arena, find_or_add_variant(graph, inputs, &variant, arena->error));
  Signature *signature = buffer_reserve(arena, buffer, signature_bytes(variant));
  signature->variant = variant;
  fail_unless_ok(arena, graph_bind(variant->graph, inputs, signature->symbols, arena->error));
  return signature;
}

static void lower_variant(void *context) {
  Shaping *s = context;
  Variant *variant = s->variant;
  if (!variant->program)
    variant->program = lower(&variant->arena, (Graph *)variant->graph, &s->graph->engine->target);
}

tj_status variant_lower(tj_graph *graph, Variant *variant, tj_error *error) {
  gated_lock(&graph->lock);
  tj_status status =
      arena_try(&variant->arena, error, lower_variant, &(Shaping){graph, variant, NULL});
  gated_unlock(&graph->lock);
  return status;
}

const tj_custom *graph_custom(const tj_graph *graph, const Op *op) {
  for (int i = 0; i < graph->custom_count; i++)
    if (!strcmp(graph->customs[i].name, op->attributes.name)) return &graph->customs[i];
  return NULL;
}

// What a graph may lack and still be checked and printed.
static tj_status check_runnable(const tj_graph *graph, const Variant *variant, tj_error *error) {
  const Program *program = variant->program;
  for (int i = 0; i < program->stages.count; i++) {
    const Stage *stage = program->stages.items[i];
    if (stage->source && !stage->source->data && stage->last_step >= variant->folded)
      return report(error, TJ_BAD_MODEL, stage->op->where,
                    "this constant's values are elided, so the model cannot run");
  }
  for (int i = 0; i < variant->graph->variables.count; i++) {
    const Variable *variable = &variant->graph->variables.items[i];
    if (variable->value->constant && !variable->value->constant->data)
      return report(error, TJ_BAD_MODEL, NOWHERE, "the initial value of variable %s is elided",
                    variable->name);
  }
  for (int i = 0; i < program->steps.count; i++) {
    const Step *step = program->steps.items[i];
    if (step->kind == STEP_CUSTOM && !graph_custom(graph, step->op))
      return report(error, TJ_BAD_MODEL, step->op->where,
                    "tosa.custom: no function is bound to \"%s\"", step->op->attributes.name);
  }
  return TJ_OK;
}

tj_status variant_prepare(tj_graph *graph, Variant *variant, bool *waited, tj_error *error) {
  if (variant->ready) return TJ_OK;
  tj_status status = variant_lower(graph, variant, error);
  if (status != TJ_OK) return status;
  gated_lock(&graph->lock);
  if (!variant->ready) status = check_runnable(graph, variant, error);
  if (!variant->ready && status == TJ_OK) status = fold_constants(graph, variant, waited, error);
  variant->ready = status == TJ_OK;
  gated_unlock(&graph->lock);
  return status;
}

// ---- Loading

typedef struct Loading {
  tj_graph *graph;
  tj_graph_options options;
  const char *path;
  Source source;
} Loading;

void graph_bind_customs(tj_graph *graph, const tj_graph_options *options) {
  Arena *arena = &graph->arena;
  if (options->custom_count < 0 || (options->custom_count && !options->customs))
    fail(arena, TJ_BAD_ARGUMENT, NOWHERE, "the custom operators are null");
  tj_custom *customs =
      arena_copy(arena, options->customs, (size_t)options->custom_count, sizeof *customs);
  for (int i = 0; i < options->custom_count; i++) {
    if (!customs[i].name || !customs[i].function)
      fail(arena, TJ_BAD_ARGUMENT, NOWHERE, "custom operator %d lacks a name or a function", i);
    customs[i].name = arena_string(arena, customs[i].name, strlen(customs[i].name));
  }
  graph->customs = customs;
  graph->custom_count = options->custom_count;
}

static void read_module(void *context) {
  Loading *loading = context;
  tj_graph *graph = loading->graph;
  Arena *arena = &graph->arena;
  graph_bind_customs(graph, &loading->options);
  if (loading->path) source_load(arena, &loading->source, loading->path);
  const Module *module = module_read(arena, &loading->source, &loading->options);
  if (loading->path) arena_release(arena, (void *)loading->source.bytes);
  graph_adopt(graph, module);
}

void graph_adopt(tj_graph *graph, const Module *module) {
  Arena *arena = &graph->arena;
  graph->module = module;
  graph->ports = module_ports(graph->module);
  graph->ranked = true;
  for (int i = 0; i < graph->ports.input_count; i++)
    graph->ranked &= graph->ports.inputs[i].rank != TJ_DYNAMIC;
  if (graph->ranked) fail_unless_ok(arena, add_variant(graph, NULL, arena->error));
}

tj_graph *graph_create(tj_engine *engine) {
  tj_graph *graph = memory_allocate(&engine->options.allocator, sizeof *graph);
  if (graph)
    *graph = (tj_graph){engine, .arena.allocator = &engine->options.allocator,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
  return graph;
}

static tj_status load(tj_engine *engine, Loading loading, const tj_graph_options *options,
                      tj_graph **result, tj_error *error) {
  if (result) *result = NULL;
  if (!engine || !result || (!loading.path && !loading.source.bytes))
    return report(error, TJ_BAD_ARGUMENT, NOWHERE,
                  "the engine, the model or the place for the graph is null");
  tj_graph *graph = loading.graph = graph_create(engine);
  if (!graph) return report_no_memory(error);
  if (options) loading.options = *options;
  loading.source.name = loading.options.name ? loading.options.name
                        : loading.path       ? loading.path
                                             : "<memory>";
  tj_status status = try_in_default_mode(&graph->arena, error, read_module, &loading);
  if (loading.source.file >= 0) close(loading.source.file);
  if (status == TJ_OK)
    *result = graph;
  else
    tj_graph_destroy(graph);
  return status;
}

tj_status tj_graph_load(tj_engine *engine, const void *model, size_t bytes,
                        const tj_graph_options *options, tj_graph **graph, tj_error *error) {
  return load(engine, (Loading){.source = {.bytes = model, .length = bytes, .file = -1}}, options,
              graph, error);
}

tj_status tj_graph_load_file(tj_engine *engine, const char *path, const tj_graph_options *options,
                             tj_graph **graph, tj_error *error) {
  return load(engine, (Loading){.path = path, .source.file = -1}, options, graph, error);
}

void tj_graph_destroy(tj_graph *graph) {
  if (!graph) return;
  for (Variant *variant = graph->variants, *next; variant; variant = next) {
    next = variant->next;
    cache_drop(graph->engine, variant);
    free_variant(graph, variant);
  }
  arena_free(&graph->arena);
  memory_release(graph->arena.allocator, graph);
}

const char *tj_graph_name(const tj_graph *graph) {
  return graph ? module_name(graph->module) : NULL;
}
int tj_graph_input_count(const tj_graph *graph) { return graph ? graph->ports.input_count : 0; }
int tj_graph_output_count(const tj_graph *graph) { return graph ? graph->ports.output_count : 0; }

const tj_port *tj_graph_input(const tj_graph *graph, int index) {
  return index >= 0 && index < tj_graph_input_count(graph) ? &graph->ports.inputs[index] : NULL;
}

const tj_port *tj_graph_output(const tj_graph *graph, int index) {
  return index >= 0 && index < tj_graph_output_count(graph) ? &graph->ports.outputs[index] : NULL;
}
