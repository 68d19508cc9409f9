// The REPL. It holds values, each computed when its line was entered, and functions, each a graph
// with a session. It parses no TOSA: a statement is wrapped in a function and given to the library,
// whose shorthand fills in what was left out.
//
//   repl.c       the loop, and messages
//   entry.c      gathers lines into entries
//   editor.c     the terminal: editing, history and completion
//   names.c      what may be typed, for completion and suggestions
//   statement.c  runs a statement, and binds its results
//   program.c    makes a graph from statements
//   function.c   defines, loads and calls functions
//   commands.c   the commands that start with a colon
//
// An entry changes the state only once nothing can fail, so a mistake loses nothing.
#ifndef TJ_TOOL_REPL_H
#define TJ_TOOL_REPL_H

#include <stdatomic.h>

#include "../tool.h"

#define INPUT_NAME "<stdin>"
#define BLANKS " \t\n"

// Its source is kept, to load it again into another engine or to write it out.
typedef struct Function {
  const char *name;
  Source source;
  tj_graph *graph; // NULL until it is needed
  tj_session *session;
} Function;

typedef struct Value {
  const char *name; // as "%x" or "%r#1"
  tj_tensor tensor;
  struct Step *step;
  bool is_used; // by a later step
} Value;

typedef LIST(Value *) Values;

// How some values came to be, so that the work can be made into one graph.
typedef struct Step {
  int line;
  const char *text;       // NULL for a literal or an array, which is an input of that graph
  const Function *callee; // if set, `text` stops before the call
  Values operands, results;
  bool is_needed; // a mark for load_work
} Step;

typedef LIST(Step *) Steps;

typedef struct Repl {
  Tool *tool;            // for its options, engine and sources
  Arena *keep;           // lasts as long as the REPL
  Arena *arena;          // lasts for one entry
  struct Editor *editor; // NULL unless the input is a terminal

  Text transcript; // every line so far; messages and kernels name these lines
  int line_count;
  const char *unread; // a line that has been read, and starts the next entry
  bool after_return;  // a line feed that comes next belongs to the last line

  const char *entry; // the lines being run
  int line;          // where they start
  tj_graph *graph;   // these two are destroyed after each entry
  tj_session *session;

  Values values; // those whose names have not been taken over
  Steps steps;
  LIST(Function *) functions;
  Text declarations; // aliases, variables and resources, which every graph may use
  int failures;
  bool done;
} Repl;

// ---- repl.c

extern atomic_bool interrupted;

// `at` points into the entry.
Location place_of(const Repl *repl, const char *at);
#define COMPLAIN(repl, at, ...) fail((repl)->arena, TJ_BAD_INPUT, place_of(repl, at), __VA_ARGS__)
// Passes on the failure of a call that was given repl->arena->error.
static inline void check(Repl *repl, tj_status status) { fail_unless_ok(repl->arena, status); }
// Ctrl-C ends it. The results belong to the session.
void run_session(Repl *repl, tj_session *session, const Request *request);
// Never NULL, even if there are no values.
tj_tensor *tensors_of(Repl *repl, Values values);

// ---- entry.c

// Sets repl->entry, or leaves it NULL if the lines were abandoned or the input has ended.
void read_entry(Repl *repl);
// Past white space and comments.
const char *skip_blanks(const char *at);
// Past one string, comment or other character.
const char *skip_token(const char *at);
// Of a word, with any sigil before it.
size_t word_length(const char *at);
// Steps past the word, if it is next, and the blanks after it.
bool take_word(const char **at, const char *word);

// ---- editor.c

struct Editor *editor_open(Repl *repl);
void editor_close(struct Editor *editor);
// NULL at the end of the input, or after Ctrl-C.
const char *editor_read(struct Editor *editor, bool continues);
void print_columns(FILE *stream, Strings names);

// ---- names.c

// The commands, values, functions or operators, according to how `word` starts.
Strings names_like(Repl *repl, const char *word);
// Advice on the word that a message points at, or NULL.
const char *suggest(Repl *repl, const char *at);

// ---- statement.c

// Reads "%a, %b", or nothing.
Values take_values(Repl *repl, const char **at);
// Whether defining one takes over the name of the other.
bool share_name(const Value *a, const Value *b);
bool is_call_or_return(const char *at);
// `tensor` lives in repl->keep.
void bind_input(Repl *repl, const char *name, tj_tensor tensor);
void run_statement(Repl *repl);

// ---- program.c

// These load repl->graph, and return its inputs. The first makes it from one new step; the second
// from all the steps that lead to `results`.
Values load_step(Repl *repl, const Step *step);
Values load_work(Repl *repl, Values results);
// The computed values that no step has used.
Values loose_ends(Repl *repl);

// ---- function.c

// Appends the declarations, and the functions that `text` calls without defining them.
void link_text(Repl *repl, Text *text);
// Defines the functions of the entry.
void define_functions(Repl *repl);
void load_function(Repl *repl, const char *path, const char *name);
// Reads "@name", and opens that function.
Function *take_function(Repl *repl, const char **at);
// Reads "(%a, %b)".
Values take_arguments(Repl *repl, const char **at);
// NULL if there is none.
Function *find_function(const Repl *repl, const char *name);
// Loads a copy into repl->graph, and returns it. Unlike one that has run, it has its constants.
tj_graph *load_afresh(Repl *repl, const Function *function);
// Appends repl->graph as TOSA 1.0. `inputs` may be NULL.
void write_graph(Repl *repl, const tj_tensor *inputs, int count, Text *text);
void print_function(Repl *repl, Function *function);
void close_functions(Repl *repl);

// ---- commands.c

// With its colon; NULL past the last.
const char *command_name(int index);
void run_command(Repl *repl);
void expect_end(Repl *repl, const char *at);

#endif
