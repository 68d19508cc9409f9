// From a kernel to an object file, or to text for people. Each kernel has an LLVM context of its
// own and each thread a target machine, so threads share nothing.
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

#include "jit/jit.h"

tj_status report_llvm(tj_error *error, LLVMErrorRef failure) {
  if (!failure) return TJ_OK;
  char *message = LLVMGetErrorMessage(failure);
  report(error, TJ_SYSTEM_ERROR, NOWHERE, "LLVM: %s", message);
  LLVMDisposeErrorMessage(message);
  return TJ_SYSTEM_ERROR;
}

// LLVM's objects are held here, so that they are disposed of however the work ends.
typedef struct Work {
  Compiler *compiler;
  Arena *arena;
  const char *name;
  const Kernel *kernel;
  const int64_t *symbols;
  Output output;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMMemoryBufferRef buffer;
  char *message;
  Bytes result;
} Work;

static void check(Work *w, bool failed) {
  if (failed) fail(w->arena, TJ_SYSTEM_ERROR, NOWHERE, "LLVM: %s", w->message);
  LLVMDisposeMessage(w->message);
  w->message = NULL;
}

static void compile(void *context) {
  Work *w = context;
  Compiler *compiler = w->compiler;
  const Target *target = compiler->target;
  LLVMTargetMachineRef *machine = &compiler->machines[w->kernel->cold];
  if (!*machine) {
    LLVMTargetRef kind;
    check(w, LLVMGetTargetFromTriple(target->triple, &kind, &w->message));
    LLVMCodeGenOptLevel level = w->kernel->cold ? LLVMCodeGenLevelNone : LLVMCodeGenLevelLess;
    const char *features = w->kernel->cold ? target->cold_features : target->features;
    *machine = LLVMCreateTargetMachine(kind, target->triple, target->cpu, features, level,
                                       LLVMRelocPIC, LLVMCodeModelSmall);
  }
  LLVMSetTarget(w->module, target->triple);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(*machine);
  LLVMSetModuleDataLayout(w->module, layout);
  LLVMDisposeTargetData(layout);
  emit_kernel(w->arena, w->module, w->builder, w->name, w->kernel, target, w->symbols);
  // Bad IR would be fatal to the host if it reached the code generator.
  check(w, LLVMVerifyModule(w->module, LLVMReturnStatusAction, &w->message));

  if (w->output == OUTPUT_LLVM) {
    w->message = LLVMPrintModuleToString(w->module);
    w->result = (Bytes){w->message, strlen(w->message)};
  } else {
    LLVMCodeGenFileType type = w->output == OUTPUT_ASM ? LLVMAssemblyFile : LLVMObjectFile;
    check(w,
          LLVMTargetMachineEmitToMemoryBuffer(*machine, w->module, type, &w->message, &w->buffer));
    w->result = (Bytes){LLVMGetBufferStart(w->buffer), LLVMGetBufferSize(w->buffer)};
  }
  w->result.data = arena_string(w->arena, w->result.data, w->result.length);
}

Bytes compile_kernel(Compiler *compiler, Arena *arena, const char *name, const Kernel *kernel,
                     const int64_t *symbols, Output output) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiscardValueNames(context, output == OUTPUT_OBJECT);
  Work w = {compiler,
            arena,
            name,
            kernel,
            symbols,
            output,
            LLVMModuleCreateWithNameInContext(name, context),
            .builder = LLVMCreateBuilderInContext(context)};
  tj_status status = arena_try(arena, arena->error, compile, &w);
  LLVMDisposeMessage(w.message);
  LLVMDisposeMemoryBuffer(w.buffer);
  LLVMDisposeBuilder(w.builder);
  LLVMContextDispose(context); // and with it the module
  fail_unless_ok(arena, status);
  return w.result;
}

void compiler_free(Compiler *compiler) {
  for (int i = 0; i < COUNT_OF(compiler->machines); i++)
    LLVMDisposeTargetMachine(compiler->machines[i]);
}
