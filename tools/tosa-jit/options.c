// The command line. One row per option gives getopt_long its table, says which commands take the
// option and which field of Options it fills, and makes its line of --help.
#include "tool.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name, *usage, *summary, *examples;
} commands[COMMAND_COUNT] = {
    [RUN] = {"run", "MODEL ([--input X]... | --trace FILE)",
             "Runs the model, and prints the results that are neither saved nor compared.",
             "  tosa-jit run net.mlir --input 2x3xf32=1,2,3,4,5,6 --input 2x3xf32=1\n"
             "  tosa-jit run net.mlir --input image.npy --output scores.npy\n"
             "  tosa-jit run net.mlir --input image.npy --expect scores.npy\n"
             "  tosa-jit run net.mlir --trace requests.txt --output-dir results\n"},
    [CHECK] = {"check", "MODEL [--input X]...",
               "Verifies the model, and prints its signature and its guards.",
               "  tosa-jit check net.mlir\n"
               "  tosa-jit check tests.mlir --function conv --strict\n"},
    [EMIT] = {"emit", "MODEL [--input X]... --stage STAGE",
              "Prints a step of compilation, for the inputs' shapes or else for any shape.",
              "  tosa-jit emit net.mlir --stage dot | dot -Tsvg > net.svg\n"
              "  tosa-jit emit net.mlir --input 1x224x224x3xf32=0 --stage asm\n"},
    [BENCH] = {"bench", "MODEL ([--input X]... | --trace FILE)",
               "Times loading, the first run and warm runs, or each request of a trace.",
               "  tosa-jit bench net.mlir --input 1x224x224x3xf32=random --profile\n"
               "  tosa-jit bench net.mlir --trace requests.txt --specialize never --json\n"},
};

// The C type of an option's field: bool, const char *, Strings, int, size_t, double, int.
typedef enum Kind { SWITCH, STRING, STRINGS, COUNT, SIZE, RATIO, CHOICE } Kind;

typedef struct Option {
  const char *name, *value; // a CHOICE's value lists its words, in the order of its enum
  Kind kind;
  unsigned commands;
  size_t field;
  const char *help;
} Option;

#define IN(command) (1U << (command))
#define ANY (~0U)
#define FIELD(name) offsetof(Options, name)

static const Option table[] = {
    {"input", "X", STRINGS, ~IN(NO_COMMAND), FIELD(inputs), "the next input"},
    {"trace", "FILE", STRING, IN(RUN) | IN(BENCH), FIELD(trace),
     "one request a line: its inputs, separated by spaces"},
    {"output", "FILE.npy", STRINGS, IN(RUN), FIELD(outputs), "save the next result"},
    {"output-dir", "DIR", STRING, IN(RUN), FIELD(output_dir),
     "save every result, as DIR/REQUEST.RESULT.npy"},
    {"expect", "X", STRINGS, IN(RUN), FIELD(expected), "compare the next result with X"},
    {"tolerance", "R", RATIO, IN(RUN), FIELD(tolerance),
     "the error allowed in floats, as a share of the largest in X"},
    {"stage", "graph|dot|kernels|llvm|asm", CHOICE, IN(EMIT), FIELD(stage), "what to print"},
    {"json", NULL, SWITCH, IN(BENCH), FIELD(json), "print one JSON object"},
    {"profile", NULL, SWITCH, IN(BENCH), FIELD(profile), "time each kernel too"},
    {"latencies", "FILE", STRING, IN(BENCH), FIELD(latencies),
     "save each request's milliseconds, one a line"},
    {"function", "NAME", STRING, ANY, FIELD(graph.function),
     "default: the only function, else main"},
    {"strict", NULL, SWITCH, ANY, FIELD(graph.strict),
     "refuse every departure from the specification"},
    {"threads", "N", COUNT, ANY, FIELD(engine.threads), "default: the cores that may be used"},
    {"specialize", "adaptive|always|never", CHOICE, ANY, FIELD(engine.policy),
     "when to compile for exact shapes; default: adaptive"},
    {"cache-bytes", "N", SIZE, ANY, FIELD(engine.cache_bytes),
     "bound the cache in memory; N may end in K, M or G"},
    {"cache-dir", "DIR", STRING, ANY, FIELD(engine.cache_dir), "keep machine code on disk"},
    {"cpu", "NAME", STRING, ANY, FIELD(engine.cpu), "use no more than sse4, avx2 or avx512"},
    {"help", NULL, SWITCH, ANY, FIELD(help), "describe the tool, or a command"},
    {"version", NULL, SWITCH, ANY, FIELD(version), "print the version"},
};

_Static_assert(TJ_ADAPTIVE == 0 && TJ_ALWAYS == 1 && TJ_NEVER == 2, "the order of --specialize");
_Static_assert(sizeof(tj_policy) == sizeof(int), "the field of a CHOICE");
_Static_assert(TJ_VIEW_DOT - TJ_VIEW_GRAPH == 1 && TJ_VIEW_KERNELS - TJ_VIEW_GRAPH == 2 &&
                   TJ_VIEW_LLVM - TJ_VIEW_GRAPH == 3 && TJ_VIEW_ASM - TJ_VIEW_GRAPH == 4,
               "the order of --stage");

#define MISUSE(arena, ...) fail((arena), TJ_BAD_ARGUMENT, NOWHERE, __VA_ARGS__)

// ---- Values: each reader returns a negative number for a bad one -------------------------------

static int64_t read_count(const char *text, const char *suffixes) {
  char *end;
  errno = 0;
  int64_t count = strtoll(text, &end, 10);
  if (errno || !isdigit((unsigned char)*text)) return -1;
  if (!*end) return count;
  const char *suffix = strchr(suffixes, toupper((unsigned char)*end));
  if (!suffix || end[1]) return -1;
  int shift = 10 * (int)(suffix - suffixes + 1);
  return count > INT64_MAX >> shift ? -1 : count << shift;
}

static double read_ratio(const char *text) {
  char *end;
  double ratio = strtod(text, &end);
  return *end || !isfinite(ratio) ? -1 : ratio;
}

static int read_choice(const char *text, const char *words) {
  for (int i = 0; *words; i++) {
    size_t length = strcspn(words, "|");
    if (length == strlen(text) && !strncmp(text, words, length)) return i;
    words += length + (words[length] == '|');
  }
  return -1;
}

// Returns what was expected instead of `text`, or NULL.
static const char *set_field(Arena *arena, const Option *option, void *field, const char *text) {
  int64_t count;
  switch (option->kind) {
  case SWITCH: *(bool *)field = true; break;
  case STRING: *(const char **)field = text; break;
  case STRINGS: PUSH(arena, *(Strings *)field, text); break;
  case COUNT:
    count = read_count(text, "");
    *(int *)field = (int)count;
    return count < 1 || count > INT_MAX ? "a number from 1 up" : NULL;
  case SIZE:
    count = read_count(text, "KMG");
    *(size_t *)field = (size_t)MAX(count, 1); // to the library, 0 would mean the default
    return count < 0 ? "a size such as 65536 or 64M" : NULL;
  case RATIO:
    *(double *)field = read_ratio(text);
    return *(double *)field < 0 ? "a ratio such as 1e-4" : NULL;
  case CHOICE:
    *(int *)field = read_choice(text, option->value);
    return *(int *)field < 0 ? option->value : NULL;
  }
  return NULL;
}

static void set_option(Arena *arena, Options *options, const Option *option, const char *text) {
  if (option->value && !*text) MISUSE(arena, "--%s needs a value", option->name);
  const char *expected = set_field(arena, option, (char *)options + option->field, text);
  if (expected) MISUSE(arena, "--%s takes %s, not '%s'", option->name, expected, text);
}

// ---- The whole line ----------------------------------------------------------------------------

// The first word that is no option is the command, and the second is the model.
static void add_word(Arena *arena, Options *options, const char *word) {
  if (options->model)
    MISUSE(arena, "'%s' follows the model; an input needs --input before it", word);
  if (options->command) {
    options->model = word;
    return;
  }
  if (!strcmp(word, "help")) {
    options->help = true;
    return;
  }
  for (Command command = RUN; command < COMMAND_COUNT; command++)
    if (!strcmp(word, commands[command].name)) options->command = command;
  if (!options->command)
    MISUSE(arena, "unknown command '%s'; expected run, check, emit or bench", word);
}

static void check_combination(Arena *arena, const Options *o, const bool *given) {
  const char *command = o->command ? commands[o->command].name : "the REPL";
  for (int i = 0; i < COUNT_OF(table); i++)
    if (given[i] && !(table[i].commands & IN(o->command)))
      MISUSE(arena, "%s does not take --%s", command, table[i].name);
  const struct {
    bool broken;
    const char *rule;
  } rules[] = {
      {o->command && (!o->model || !*o->model), "needs a model"},
      {o->command == EMIT && o->stage < 0, "needs --stage graph|dot|kernels|llvm|asm"},
      {o->trace && o->inputs.count, "takes --input or --trace, not both"},
      {o->trace && o->outputs.count, "with --trace takes --output-dir, not --output"},
      {o->trace && o->expected.count, "takes --expect only with --input"},
      {o->trace && o->profile, "takes --profile only with --input"},
      {o->latencies && !o->trace, "takes --latencies only with --trace"},
      {o->output_dir && o->outputs.count, "takes --output or --output-dir, not both"},
      {o->tolerance >= 0 && !o->expected.count, "takes --tolerance only with --expect"},
  };
  for (int i = 0; i < COUNT_OF(rules); i++)
    if (rules[i].broken) MISUSE(arena, "%s %s", command, rules[i].rule);
}

Options parse_options(Arena *arena, int argc, char **argv) {
  enum { WORD = 1, FIRST_ROW = 256 }; // what getopt_long returns
  struct option long_options[COUNT_OF(table) + 1] = {0};
  for (int i = 0; i < COUNT_OF(table); i++)
    long_options[i] = (struct option){table[i].name, table[i].value != NULL, NULL, FIRST_ROW + i};

  Options options = {.tolerance = -1, .stage = -1};
  bool given[COUNT_OF(table)] = {0};
  for (int code, at = 1; (code = getopt_long(argc, argv, "-:h", long_options, NULL)) != -1;
       at = optind) {
    if (code == '?') MISUSE(arena, "unknown option '%s'", argv[at]);
    if (code == ':') MISUSE(arena, "%s needs a value", argv[at]);
    if (code == 'h') options.help = true;
    if (code == WORD) add_word(arena, &options, optarg);
    if (code < FIRST_ROW) continue;
    given[code - FIRST_ROW] = true;
    set_option(arena, &options, &table[code - FIRST_ROW], optarg ? optarg : "");
  }
  for (int i = optind; i < argc; i++) add_word(arena, &options, argv[i]); // those after "--"

  if (!options.help && !options.version) check_combination(arena, &options, given);
  return options;
}

// ---- Help --------------------------------------------------------------------------------------

static void print_options(FILE *stream, Command command) {
  enum { HELP_COLUMN = 22 };
  fputs("Options:\n", stream);
  for (const Option *o = table; o < table + COUNT_OF(table); o++) {
    if (!(o->commands & IN(command))) continue;
    int used =
        fprintf(stream, "  --%s%s%s", o->name, o->value ? " " : "", o->value ? o->value : "");
    if (used >= HELP_COLUMN) fputc('\n', stream);
    fprintf(stream, "%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : HELP_COLUMN, "", o->help);
  }
}

void print_help(FILE *stream, Command command) {
  Command first = command ? command : RUN, last = command ? command : COMMAND_COUNT - 1;
  if (!command) fputs("tosa-jit compiles TOSA graphs and runs them on the CPU.\n\n", stream);
  fputs("Usage:\n", stream);
  if (!command) fputs("  tosa-jit\n      Starts the REPL; type :help there.\n", stream);
  for (Command c = first; c <= last; c++)
    fprintf(stream, "  tosa-jit %s %s\n      %s\n", commands[c].name, commands[c].usage,
            commands[c].summary);
  fputs("\nMODEL is MLIR text, MLIR bytecode or a .tosa flatbuffer. X is a .npy file, or\n"
        "2x3xf32=1,2,3,4,5,6, or 2x3xf32=1 (all alike), or 2x3xf32=random.\n\n",
        stream);
  print_options(stream, command);
  fputs("\nExamples:\n", stream);
  for (Command c = first; c <= last; c++) fputs(commands[c].examples, stream);
  if (!command) fputs("\n'tosa-jit COMMAND --help' lists the options of a command.\n", stream);
}
