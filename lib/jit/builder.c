// The public face of frontend/compose.h. A builder works in the arena of the graph that it will
// become, so finishing copies nothing. Every call goes through `attempt`, which undoes a failure.
#include "frontend/compose.h"
#include "jit/jit.h"

struct tj_builder {
  const tj_allocator *allocator;
  tj_graph *graph; // NULL once it has been handed over
  Composer *composer;
};

typedef struct Call {
  enum { START, INPUT, CONSTANT, OPERATOR, REGION, YIELD, FINISH } verb;
  const void *given;
  tj_value *results;
  int count;
  tj_builder *builder;
} Call;

static void start(tj_builder *builder, const tj_graph_options *given) {
  tj_graph_options options = given ? *given : (tj_graph_options){0};
  if (!options.name) options.name = "<builder>";
  graph_bind_customs(builder->graph, &options);
  builder->composer = composer_start(&builder->graph->arena, &options);
}

static void perform(void *context) {
  const Call *call = context;
  Composer *c = call->builder->composer;
  switch (call->verb) {
  case START: start(call->builder, call->given); break;
  case INPUT: compose_input(c, call->given, call->results); break;
  case CONSTANT: compose_constant(c, call->given, call->results); break;
  case OPERATOR: compose_operator(c, call->given, call->results, call->count); break;
  case REGION: compose_region(c); break;
  case YIELD: compose_yield(c, call->given, call->count); break;
  case FINISH: graph_adopt(call->builder->graph, compose_finish(c, call->given, call->count));
  }
}

static tj_status attempt(tj_builder *builder, Call call, tj_error *error) {
  if (!builder || !builder->graph)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the builder is null, or has finished");
  call.builder = builder;
  if (builder->composer) composer_mark(builder->composer);
  tj_status status = try_in_default_mode(&builder->graph->arena, error, perform, &call);
  if (status != TJ_OK && builder->composer) composer_undo(builder->composer);
  return status;
}

tj_status tj_builder_create(tj_engine *engine, const tj_graph_options *options, tj_builder **result,
                            tj_error *error) {
  if (result) *result = NULL;
  if (!engine || !result)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the engine or the builder's place is null");
  tj_builder *builder = memory_allocate(&engine->options.allocator, sizeof *builder);
  if (!builder) return report_no_memory(error);
  *builder = (tj_builder){&engine->options.allocator, graph_create(engine), NULL};
  tj_status status = builder->graph ? attempt(builder, (Call){START, .given = options}, error)
                                    : report_no_memory(error);
  if (status == TJ_OK)
    *result = builder;
  else
    tj_builder_destroy(builder);
  return status;
}

void tj_builder_destroy(tj_builder *builder) {
  if (!builder) return;
  tj_graph_destroy(builder->graph);
  memory_release(builder->allocator, builder);
}

tj_status tj_builder_input(tj_builder *builder, const tj_port *port, tj_value *value,
                           tj_error *error) {
  return attempt(builder, (Call){INPUT, port, .results = value}, error);
}

tj_status tj_builder_constant(tj_builder *builder, const tj_tensor *tensor, tj_value *value,
                              tj_error *error) {
  return attempt(builder, (Call){CONSTANT, tensor, .results = value}, error);
}

tj_status tj_builder_operator(tj_builder *builder, const tj_operation *operation, tj_value *results,
                              int result_count, tj_error *error) {
  return attempt(builder, (Call){OPERATOR, operation, results, .count = result_count}, error);
}

tj_status tj_builder_region(tj_builder *builder, tj_error *error) {
  return attempt(builder, (Call){.verb = REGION}, error);
}

tj_status tj_builder_yield(tj_builder *builder, const tj_value *values, int count,
                           tj_error *error) {
  return attempt(builder, (Call){YIELD, values, .count = count}, error);
}

tj_status tj_builder_finish(tj_builder *builder, const tj_value *results, int result_count,
                            tj_graph **graph, tj_error *error) {
  if (!graph) return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the place for the graph is null");
  *graph = NULL;
  tj_status status = attempt(builder, (Call){FINISH, results, .count = result_count}, error);
  if (status != TJ_OK) return status;
  *graph = builder->graph;
  builder->graph = NULL;
  return TJ_OK;
}
