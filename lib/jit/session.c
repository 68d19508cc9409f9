// A session remembers the signature that it ran last, with its plan and the address of every stage,
// so a repeated call takes no lock and only has to fill in the caller's buffers.
#include <string.h>

#include "jit/jit.h"

// Two, for when one run must read what the last one wrote.
typedef struct Pair {
  Buffer buffers[2];
  int current;
} Pair;

struct tj_session {
  tj_graph *graph;
  Arena arena;
  Plan *plan;
  tj_tensor *ports; // the plan's inputs, then its outputs; the data is that of the run at hand
  size_t *port_bytes;
  size_t *variable_offsets; // and after them, the total
  bool has_shape_input, has_state;
  Buffer key, memory, scratch, zeros;
  Pair results, variables;
  atomic_bool cancelled, stopped; // a run reads only the first, so a stop sets both

  // The call at hand.
  const tj_tensor *inputs;
  int input_count;
  const Signature *signature; // in `key`
};

static tj_tensor *outputs_of(const tj_session *s) { return s->ports + s->graph->ports.input_count; }

static bool same_shape(const tj_tensor *a, const tj_tensor *b) {
  if (a->type != b->type || a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++)
    if (a->shape[i] != b->shape[i]) return false;
  return true;
}

static bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

// Where the next tensor goes, after one at `offset`. It stops short of wrapping, at a size that no
// allocation can have.
static size_t after(size_t offset, size_t bytes) {
  return MIN(offset + (size_t)round_up((int64_t)bytes, CACHE_LINE), PTRDIFF_MAX);
}

// ---- Variables: a run reads one copy and writes the other, and only success swaps them.

static size_t variable_bytes(const Variable *variable) {
  tj_tensor tensor = describe_value(variable->value, NULL, NULL);
  return tj_tensor_bytes(&tensor);
}

// Every variant of a graph has the same variables.
static void reserve_variables(tj_session *s, const Graph *graph) {
  int count = graph->variables.count;
  size_t *offsets = NEW_ARRAY(&s->arena, size_t, count + 1);
  for (int i = 0; i < count; i++)
    offsets[i + 1] = after(offsets[i], variable_bytes(&graph->variables.items[i]));
  for (int i = 0; i < 2; i++) buffer_reserve(&s->arena, &s->variables.buffers[i], offsets[count]);
  s->variable_offsets = offsets;
}

static void initialise_variables(tj_session *s) {
  const Graph *graph = s->plan->variant->graph;
  for (int i = 0; i < graph->variables.count; i++) {
    char *state = s->variables.buffers[s->variables.current].data + s->variable_offsets[i];
    const Value *value = graph->variables.items[i].value;
    size_t bytes = variable_bytes(&graph->variables.items[i]);
    size_t step = value->constant && value->constant->splat ? tj_type_size(value->type) : bytes;
    if (!value->constant) memset(state, 0, bytes);
    for (size_t at = 0; value->constant && at < bytes; at += step)
      memcpy(state + at, value->constant->data, step);
  }
  s->has_state = true;
}

// ---- Taking up a signature

static void find_signature(void *context) {
  tj_session *s = context;
  s->signature = graph_signature(s->graph, s->inputs, s->input_count, &s->arena, &s->key);
}

static void make_room(void *context) {
  tj_session *s = context;
  const Plan *plan = s->plan;
  const Program *program = plan->variant->program;
  const Region *body = &program->graph->body;
  for (int i = 0; i < body->arguments.count + body->results.count; i++) {
    const Value *value = i < body->arguments.count ? body->arguments.items[i]
                                                   : body->results.items[i - body->arguments.count];
    s->ports[i] = describe_value(value, plan->symbols, NULL);
    s->port_bytes[i] = tj_tensor_bytes(&s->ports[i]);
  }
  if ((size_t)plan->zero_bytes > s->zeros.bytes)
    memset(buffer_reserve(&s->arena, &s->zeros, (size_t)plan->zero_bytes), 0,
           (size_t)plan->zero_bytes);
  if (program->graph->variables.count && !s->variable_offsets) reserve_variables(s, program->graph);
  char *scratch = buffer_reserve(&s->arena, &s->scratch, (size_t)plan->scratch_bytes);
  void **memory = (void **)buffer_reserve(&s->arena, &s->memory,
                                          (size_t)program->stages.count * sizeof *memory);
  for (int i = 0; i < program->stages.count; i++) {
    const Stage *stage = program->stages.items[i];
    memory[i] = stage->kind == STAGE_SCRATCH ? scratch + plan->places[i].offset : stage->data;
  }
}

static tj_status take_up(tj_session *s, const tj_tensor *inputs, int count, tj_error *error) {
  tj_engine *engine = s->graph->engine;
  bool same =
      s->plan && !s->has_shape_input && count == s->graph->ports.input_count && (inputs || !count);
  for (int i = 0; same && i < count; i++) same = same_shape(&s->ports[i], &inputs[i]);
  if (same) {
    atomic_fetch_add_explicit(&engine->hits, 1, memory_order_relaxed);
    return TJ_OK;
  }
  s->inputs = inputs;
  s->input_count = count;
  Plan *plan;
  tj_status status = arena_try(&s->arena, error, find_signature, s);
  if (status == TJ_OK) status = cache_acquire(s->graph, s->signature, false, &plan, error);
  if (status != TJ_OK) return status;
  cache_release(engine, s->plan);
  s->plan = plan;
  status = arena_try(&s->arena, error, make_room, s);
  if (status == TJ_OK) return TJ_OK;
  cache_release(engine, s->plan);
  s->plan = NULL;
  return status;
}

// ---- Running

// Large blocks all start near the start of a page. A kernel runs at half speed if it writes just
// ahead of where it reads, modulo a large power of two, so results start in mid-page.
enum { FIRST_RESULT = 2048 };

static size_t result_bytes(const tj_session *s) {
  const Ports *ports = &s->graph->ports;
  size_t bytes = FIRST_RESULT;
  for (int i = 0; i < ports->output_count; i++)
    bytes = after(bytes, s->port_bytes[ports->input_count + i]);
  return bytes;
}

static void grow_results(void *context) {
  tj_session *s = context;
  buffer_reserve(&s->arena, &s->results.buffers[s->results.current], result_bytes(s));
}

static bool holds_an_input(const tj_session *s, const Buffer *buffer) {
  for (int i = 0; i < s->graph->ports.input_count; i++)
    if (overlap(buffer->data, buffer->bytes, s->ports[i].data, s->port_bytes[i])) return true;
  return false;
}

static tj_status use_own_outputs(tj_session *s, tj_error *error) {
  const Ports *ports = &s->graph->ports;
  if (holds_an_input(s, &s->results.buffers[s->results.current])) s->results.current ^= 1;
  const Buffer *buffer = &s->results.buffers[s->results.current];
  if (holds_an_input(s, buffer))
    return report(error, TJ_BAD_ARGUMENT, NOWHERE,
                  "an input is a result of an earlier run than the last");
  if (result_bytes(s) > buffer->bytes) {
    tj_status status = arena_try(&s->arena, error, grow_results, s);
    if (status != TJ_OK) return status;
  }
  size_t offset = FIRST_RESULT;
  for (int i = ports->input_count; i < ports->input_count + ports->output_count; i++) {
    s->ports[i].data = buffer->data + offset;
    offset = after(offset, s->port_bytes[i]);
  }
  return TJ_OK;
}

static tj_status use_outputs(tj_session *s, const tj_tensor *outputs, tj_error *error) {
  const Ports *ports = &s->graph->ports;
  for (int i = 0, at = ports->input_count; i < ports->output_count; i++, at++) {
    if (!outputs[i].data || !same_shape(&s->ports[at], &outputs[i]))
      return report(error, TJ_BAD_ARGUMENT, NOWHERE,
                    "output %d has no data, or the wrong type or shape", i);
    s->ports[at].data = outputs[i].data;
    for (int j = 0; j < at; j++)
      if (overlap(s->ports[j].data, s->port_bytes[j], outputs[i].data, s->port_bytes[at]))
        return report(error, TJ_BAD_ARGUMENT, NOWHERE,
                      "output %d overlaps an input or another output", i);
  }
  return TJ_OK;
}

static void bind_ports(tj_session *s) {
  const Program *program = s->plan->variant->program;
  void **memory = (void **)s->memory.data;
  for (int i = 0; i < program->ports.count; i++) {
    const Stage *stage = program->ports.items[i];
    bool is_output = stage->kind == STAGE_OUTPUT;
    int variable =
        stage->port - (is_output ? s->graph->ports.output_count : s->graph->ports.input_count);
    const tj_tensor *ports = is_output ? outputs_of(s) : s->ports;
    const Buffer *state = &s->variables.buffers[s->variables.current ^ is_output];
    memory[stage->id] =
        variable < 0 ? ports[stage->port].data : state->data + s->variable_offsets[variable];
  }
}

static tj_status execute(tj_session *s, atomic_int_fast64_t *times, tj_error *error) {
  tj_engine *engine = s->graph->engine;
  Plan *plan = s->plan;
  if (!s->has_state) initialise_variables(s);
  bind_ports(s);
  Run run = {s->graph,      plan,          plan->code, plan->symbols, (void **)s->memory.data,
             s->zeros.data, &s->cancelled, times};
  bool warming = engine->options.policy == TJ_ADAPTIVE && run.code == plan->variant->generic;
  int64_t start = warming ? now_ns() : 0;
  tj_status status = run_plan(&run, error);
  if (warming) cache_note_run(engine, plan, now_ns() - start);
  if (status == TJ_OK && !times) s->variables.current ^= 1;
  return status;
}

static tj_status check_call(const tj_session *s, const tj_tensor *outputs, int count,
                            tj_error *error) {
  if (!s || (count && !outputs))
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the session or the outputs are null");
  if (count == s->graph->ports.output_count) return TJ_OK;
  return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the graph has %d outputs, not %d",
                s->graph->ports.output_count, count);
}

// Forgets a cancel that came before this run. A stop that races with it is not lost, since that
// writes the two flags in the opposite order.
static bool may_begin(tj_session *s) {
  if (!s->cancelled) return true;
  s->cancelled = false;
  if (!s->stopped) return true;
  s->cancelled = true;
  return false;
}

// With no `outputs`, the results are the session's.
static tj_status prepare_run(tj_session *s, const tj_tensor *inputs, int count,
                             const tj_tensor *outputs, tj_error *error) {
  if (!may_begin(s)) return report(error, TJ_CANCELLED, NOWHERE, "the session is stopped");
  tj_status status = take_up(s, inputs, count, error);
  if (status != TJ_OK) return status;
  for (int i = 0; i < count; i++)
    if (!(s->ports[i].data = inputs[i].data))
      return report(error, TJ_BAD_ARGUMENT, NOWHERE, "input %d has no data", i);
  return outputs ? use_outputs(s, outputs, error) : use_own_outputs(s, error);
}

static tj_status run(tj_session *s, const tj_tensor *inputs, int count, const tj_tensor *outputs,
                     tj_error *error) {
  uint64_t mode = float_mode_enter();
  tj_status status = prepare_run(s, inputs, count, outputs, error);
  if (status == TJ_OK) status = execute(s, NULL, error);
  float_mode_leave(mode);
  return status;
}

tj_status tj_session_run(tj_session *s, const tj_tensor *inputs, int input_count,
                         tj_tensor *outputs, int output_count, tj_error *error) {
  tj_status status = check_call(s, outputs, output_count, error);
  if (status == TJ_OK) status = run(s, inputs, input_count, NULL, error);
  for (int i = 0; status == TJ_OK && i < output_count; i++) outputs[i] = outputs_of(s)[i];
  return status;
}

tj_status tj_session_run_into(tj_session *s, const tj_tensor *inputs, int input_count,
                              const tj_tensor *outputs, int output_count, tj_error *error) {
  tj_status status = check_call(s, outputs, output_count, error);
  return status == TJ_OK ? run(s, inputs, input_count, outputs, error) : status;
}

tj_status tj_session_shapes(tj_session *s, const tj_tensor *inputs, int input_count,
                            tj_tensor *outputs, int output_count, tj_error *error) {
  tj_status status = check_call(s, outputs, output_count, error);
  if (status != TJ_OK) return status;
  s->inputs = inputs;
  s->input_count = input_count;
  // A new rank has the graph shaped, float attributes and all.
  status = try_in_default_mode(&s->arena, error, find_signature, s);
  for (int i = 0; status == TJ_OK && i < output_count; i++)
    outputs[i] = describe_value(s->signature->variant->graph->body.results.items[i],
                                s->signature->symbols, NULL);
  return status;
}

// ---- Profiling

typedef struct Profile {
  tj_session *session;
  Arena arena;
  tj_profiler *report;
  void *context;
} Profile;

static void profile(void *context) {
  Profile *p = context;
  const Plan *plan = p->session->plan;
  StepList steps = plan->variant->program->steps;
  atomic_int_fast64_t *times = NEW_ARRAY(&p->arena, atomic_int_fast64_t, steps.count);
  fail_unless_ok(&p->arena, execute(p->session, times, p->arena.error));
  for (int i = 0; i < steps.count; i++) {
    const Step *step = steps.items[i];
    if (!step->kernel) continue;
    Text shape = {.arena = &p->arena};
    const Stage *result = step->buffers.items[0];
    print_shape(&shape, result->type, result->rank, result->shape, plan->symbols);
    tj_kernel_time time = {step->message, shape.chars, (double)times[i] * 1e-6,
                           kernel_flops(step->kernel, plan->symbols)};
    p->report(p->context, &time);
  }
}

tj_status tj_session_profile(tj_session *s, const tj_tensor *inputs, int input_count,
                             tj_profiler *reporter, void *context, tj_error *error) {
  if (!s || !reporter)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE, "the session or the profiler is null");
  Profile p = {s, {.allocator = s->arena.allocator}, reporter, context};
  uint64_t mode = float_mode_enter();
  tj_status status = prepare_run(s, inputs, input_count, NULL, error);
  if (status == TJ_OK) status = arena_try(&p.arena, error, profile, &p);
  float_mode_leave(mode);
  arena_free(&p.arena);
  return status;
}

// ---- The handle

static void allocate_ports(void *context) {
  tj_session *s = context;
  const Ports *ports = &s->graph->ports;
  s->ports = NEW_ARRAY(&s->arena, tj_tensor, ports->input_count + ports->output_count);
  s->port_bytes = NEW_ARRAY(&s->arena, size_t, ports->input_count + ports->output_count);
  for (int i = 0; i < ports->input_count; i++)
    s->has_shape_input |= ports->inputs[i].type == TJ_SHAPE;
}

tj_status tj_session_create(tj_graph *graph, tj_session **result, tj_error *error) {
  if (result) *result = NULL;
  if (!graph || !result)
    return report(error, TJ_BAD_ARGUMENT, NOWHERE,
                  "the graph or the place for the session is null");
  tj_session *s = memory_allocate(graph->arena.allocator, sizeof *s);
  if (!s) return report_no_memory(error);
  *s = (tj_session){graph, .arena.allocator = graph->arena.allocator};
  tj_status status = arena_try(&s->arena, error, allocate_ports, s);
  if (status == TJ_OK)
    *result = s;
  else
    tj_session_destroy(s);
  return status;
}

void tj_session_destroy(tj_session *s) {
  if (!s) return;
  cache_release(s->graph->engine, s->plan);
  arena_free(&s->arena);
  memory_release(s->arena.allocator, s);
}

void tj_session_reset(tj_session *s) {
  if (s) s->has_state = false;
}

void tj_session_cancel(tj_session *s) {
  if (s) s->cancelled = true;
}

void tj_session_stop(tj_session *s) {
  if (s) s->stopped = true;
  tj_session_cancel(s);
}

void tj_session_resume(tj_session *s) {
  if (s) s->stopped = false;
}
