// Turns the fused definitions into the program: shares equal kernels, sets the constant ones apart,
// and finds how long each stage must live.
#include <string.h>

#include "lower/lowering.h"

enum { MAX_LISTED_OPERATORS = 200 }; // characters

typedef struct Scheduled {
  Kernel *own, *shared;
} Scheduled;

typedef struct Buffer {
  Stage *stage;
  Extent origin;
} Buffer;

typedef struct Linker {
  Lowering *l;
  Map stand_ins, by_definition, by_text;
  Text text;
  LIST(Buffer) buffers; // of the definition at hand, by the ids of their stand-ins
} Linker;

// Keeps only what scheduling may know of a stage.
static Stage *stand_in(Linker *k, int id, const Stage *stage) {
  enum { FIELDS = 5 };
  intptr_t key[FIELDS + TJ_MAX_RANK] = {id, stage->kind, stage->type, stage->rewritten,
                                        stage->state};
  for (int i = 0; i < stage->rank; i++) key[FIELDS + i] = (intptr_t)stage->shape[i];
  void **known = map_at(&k->stand_ins, key, (FIELDS + (size_t)stage->rank) * sizeof *key);
  if (*known) return *known;
  Stage *made = *known = NEW(k->l->arena, Stage);
  *made = (Stage){id, stage->kind, stage->type, stage->rank, stage->shape, .size = stage->size};
  made->rewritten = stage->rewritten;
  made->state = stage->state;
  return made;
}

// The part of an offset that no loop changes: where a slice starts, or its padding does.
static Extent origin_of(Lowering *l, Extent offset) {
  Extent origin = number(l, extent_offset(offset));
  for (int i = 0; i < extent_term_count(offset); i++) {
    Term term = extent_term(offset, i);
    if (!term.extent->variables)
      origin =
          extent_add(l->extents, origin, extent_affine(l->extents, term.extent, term.factor, 0));
  }
  return origin;
}

// A kernel names stand-ins for its stages, and reads each from an origin that the step supplies. So
// equal layers are the same nodes and are scheduled once, and slices of a tensor share their code.
static Node use_stand_in(void *context, Node load) {
  Linker *k = context;
  Lowering *l = k->l;
  if (load->kind != NODE_LOAD) return load;
  int id = 0;
  while (id < k->buffers.count && k->buffers.items[id].stage != load->stage) id++;
  if (id == k->buffers.count)
    PUSH(l->arena, k->buffers, (Buffer){load->stage, origin_of(l, load->offset)});
  struct Node fields = *load;
  fields.stage = stand_in(k, id, load->stage);
  fields.offset = extent_sub(l->extents, load->offset, k->buffers.items[id].origin);
  return node_make(l->nodes, &fields, load->extents);
}

// Definitions that differ may still come to the same text, and then share the first one's kernel.
static Kernel *shared_kernel(Linker *k, Kernel *kernel) {
  k->text = kernel_text(k->l, kernel, k->text);
  void **first = map_at(&k->by_text, k->text.chars, k->text.length + 1);
  if (!*first) {
    kernel->id = k->l->program->kernels.count;
    kernel->text = (const char *)(first + 1); // the map's copy
    PUSH(k->l->arena, k->l->program->kernels, (Kernel *)(*first = kernel));
  }
  return *first;
}

static void link_kernel(Linker *k, Step *step) {
  Lowering *l = k->l;
  Definition d = *step->definition;
  if (step->op) l->extents->where = step->op->where;
  k->buffers.count = 0;
  PUSH(l->arena, k->buffers, (Buffer){d.target->stage, number(l, 0)});
  d.target = node_rewrite(l->nodes, d.target, NULL, use_stand_in, k);
  d.body = node_rewrite(l->nodes, d.body, NULL, use_stand_in, k);
  if (d.origin) k->buffers.items[0].origin = d.origin;

  void **slot = definition_at(&k->by_definition, &d, d.target);
  Scheduled *known = *slot;
  if (!known) {
    known = *slot = NEW(l->arena, Scheduled);
    known->own = schedule(l, &d);
    known->shared = shared_kernel(k, known->own);
  }
  step->kernel = known->shared;
  step->origins = NEW_ARRAY(l->arena, Extent, known->own->buffers.count);
  for (int i = 0; i < known->own->buffers.count; i++) {
    Buffer buffer = k->buffers.items[known->own->buffers.items[i]->id];
    PUSH(l->arena, step->buffers, buffer.stage);
    step->origins[i] = buffer.origin;
  }
}

static void note_uses(const Step *step, bool folding, int fold_count) {
  for (int i = 0; i < step->buffers.count; i++) {
    Stage *stage = step->buffers.items[i];
    if (stage->first_step < 0) stage->first_step = step->index;
    stage->last_step = !folding && stage->kind == STAGE_CONSTANT ? fold_count : step->index;
  }
}

static void find_lifetimes(Lowering *l) {
  Program *p = l->program;
  for (int i = 0; i < l->stages.count; i++)
    l->stages.items[i]->first_step = l->stages.items[i]->last_step = -1;
  for (int i = 0; i < p->folds.count; i++) note_uses(p->folds.items[i], true, 0);
  for (int i = 0; i < p->steps.count; i++) {
    const Step *step = p->steps.items[i];
    note_uses(step, false, p->folds.count);
    // What a loop reads from before it is needed until the loop ends.
    for (int j = step->kind == STEP_JUMP ? step->label->index : i; j < i; j++)
      for (int k = 0; k < p->steps.items[j]->buffers.count; k++) {
        Stage *stage = p->steps.items[j]->buffers.items[k];
        if (stage->kind != STAGE_CONSTANT && stage->first_step < step->label->index)
          stage->last_step = i;
      }
  }
  for (int i = 0; i < l->stages.count; i++) {
    Stage *stage = l->stages.items[i];
    if (stage->last_step < 0 && !stage->source) continue;
    stage->id = p->stages.count;
    PUSH(l->arena, p->stages, stage);
    if (stage->kind >= STAGE_INPUT) PUSH(l->arena, p->ports, stage);
    if (stage->kind != STAGE_SCRATCH) continue;
    stage->next_born = p->steps.items[stage->first_step]->born;
    stage->next_dead = p->steps.items[stage->last_step]->dead;
    p->steps.items[stage->first_step]->born = p->steps.items[stage->last_step]->dead = stage;
  }
}

// An operator may have several definitions in one step, but is listed once.
static void list_operator(Arena *arena, Step *step, const Op *op) {
  const char *before = step->message ? step->message : "";
  if (strlen(before) >= MAX_LISTED_OPERATORS) return;
  const char *entry = arena_format(arena, "%s:%d", op_name(op->kind), op->where.line);
  size_t length = strlen(entry);
  for (const char *at = strstr(before, entry); at; at = strstr(at + 1, entry))
    if ((at == before || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return;
  step->message = *before ? arena_format(arena, "%s %s", before, entry) : entry;
}

// For people: which operators went into which step.
static void describe_groups(Lowering *l, Map *step_of_root) {
  Program *p = l->program;
  p->groups = NEW_ARRAY(l->arena, int, p->graph->value_count);
  for (int i = 0; i < p->graph->value_count; i++) p->groups[i] = -1;
  for (int i = 0; i < l->steps.count; i++) {
    const Definition *d = l->steps.items[i]->definition;
    if (!d || !d->root) continue;
    Step *step = *map_at_pointer(step_of_root, d->root);
    if (d->op)
      list_operator(l->arena, step, d->op);
    else if (!step->message)
      step->message = "copy";
    if (d->op && d->op->results.count && step->buffers.items[0]->kind != STAGE_CONSTANT)
      p->groups[d->op->results.items[0]->id] = step->index;
  }
}

void link_program(Lowering *l) {
  Program *p = l->program;
  Map step_of_root = {.arena = l->arena};
  Linker linker = {
      l, {.arena = l->arena}, {.arena = l->arena}, {.arena = l->arena}, .text.arena = l->arena};
  for (int i = 0; i < l->steps.count; i++) {
    Step *step = l->steps.items[i];
    if (step->definition && step->definition->root != step->definition) continue;
    if (step->definition) {
      link_kernel(&linker, step);
      *map_at_pointer(&step_of_root, step->definition) = step;
    }
    StepList *list =
        step->kernel && step->buffers.items[0]->kind == STAGE_CONSTANT ? &p->folds : &p->steps;
    step->index = list->count;
    PUSH(l->arena, *list, step);
  }
  find_lifetimes(l);
  describe_groups(l, &step_of_root);
}
