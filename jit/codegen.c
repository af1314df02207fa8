/* Drives LLVM from an empty module to an object file. Each compilation has its own context and target machine. */
#include "jit/codegen.h"

#include "base/log.h"
#include "jit/emitter.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The lowered code is already vectorised and folded; what remains is to lift small buffers into registers, and
 * addresses and broadcasts out of loops. */
static const char optimisations[] = "function(sroa,early-cse,loop-mssa(licm))";

typedef struct session {
    jit_request *job;
    emitter e;
    LLVMTargetMachineRef machine;
    LLVMModuleRef copy;
    LLVMMemoryBufferRef output;
    char *message;
    bytes object;
} session;

static void register_back_ends(void)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
}

void codegen_initialise(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_back_ends);
}

void codegen_name_host(target *host)
{
    host->cpu = LLVMGetHostCPUName();
    host->features = LLVMGetHostCPUFeatures();
}

void fail_on_llvm_error(void *error, const char *doing)
{
    if (!error)
        return;
    char *message = LLVMGetErrorMessage(error);
    error_set(SCAN_ERROR_INTERNAL, "LLVM failed while %s: %s", doing, message);
    LLVMDisposeErrorMessage(message);
    fail_unless_ok(SCAN_ERROR_INTERNAL);
}

static void clear_message(session *s)
{
    LLVMDisposeMessage(s->message);
    s->message = NULL;
}

/* LLVM tells a frame's size only as a warning that it is over a limit, so the copy that becomes text has a limit of 0.
 */
static void note_frame(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    session *s = context;
    char *message = LLVMGetDiagInfoDescription(diagnostic);
    const char *size = strstr(message, "stack frame size ("), *name = strstr(message, "in function '");
    for (int i = 0; size && name && i < s->job->frames.count; i++) {
        stack_frame *frame = &s->job->frames.at[i];
        const char *own = name + strlen("in function '");
        if (strncmp(own, frame->function, strlen(frame->function)) == 0 && own[strlen(frame->function)] == '\'')
            frame->bytes = strtoll(size + strlen("stack frame size ("), NULL, 10);
    }
    LLVMDisposeMessage(message);
}

static void ask_for_frames(session *s)
{
    static const char limit[] = "warn-stack-size";
    LLVMSetTargetMachineAsmVerbosity(s->machine, true);
    LLVMContextSetDiagnosticHandler(s->e.context, note_frame, s);
    for (LLVMValueRef function = LLVMGetFirstFunction(s->copy); function; function = LLVMGetNextFunction(function)) {
        size_t length;
        const char *name = LLVMGetValueName2(function, &length);
        vec_push(s->job->memory, s->job->frames, ((stack_frame){arena_substring(s->job->memory, name, length), 0}));
        LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                LLVMCreateStringAttribute(s->e.context, limit, sizeof limit - 1, "0", 1));
    }
}

static void start(session *s)
{
    const target *machine = s->e.machine;
    LLVMTargetRef back_end;
    codegen_initialise();
    if (LLVMGetTargetFromTriple(machine->triple, &back_end, &s->message))
        fail(SCAN_ERROR_INTERNAL, "LLVM has no back end for %s: %s", machine->triple, s->message);
    s->machine = LLVMCreateTargetMachine(back_end, machine->triple, machine->cpu, machine->features,
                                         LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall);
    s->e.context = LLVMContextCreate();
    LLVMContextSetDiscardValueNames(s->e.context, !s->job->llvm);
    s->e.module = LLVMModuleCreateWithNameInContext(s->e.symbol, s->e.context);
    s->e.builder = LLVMCreateBuilderInContext(s->e.context);
    s->e.entry_builder = LLVMCreateBuilderInContext(s->e.context);
    LLVMSetTarget(s->e.module, machine->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(s->machine);
    LLVMSetModuleDataLayout(s->e.module, layout);
    LLVMDisposeTargetData(layout);
}

static void optimise(session *s)
{
    if (LLVMVerifyModule(s->e.module, LLVMReturnStatusAction, &s->message))
        fail(SCAN_ERROR_INTERNAL, "the code for '%s' is not valid LLVM IR: %s", s->job->name, s->message);
    clear_message(s);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(s->e.module, optimisations, s->machine, options);
    LLVMDisposePassBuilderOptions(options);
    fail_on_llvm_error(error, "optimising");
    if (s->job->llvm) {
        text_printf(s->job->llvm, "%s", s->message = LLVMPrintModuleToString(s->e.module));
        clear_message(s);
    }
}

static bytes generate_file(session *s, LLVMModuleRef module, LLVMCodeGenFileType type)
{
    LLVMDisposeMemoryBuffer(s->output);
    s->output = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(s->machine, module, type, &s->message, &s->output))
        fail(SCAN_ERROR_INTERNAL, "LLVM could not compile '%s': %s", s->job->name, s->message);
    size_t size = LLVMGetBufferSize(s->output);
    return (bytes){arena_substring(s->job->memory, LLVMGetBufferStart(s->output), size), size};
}

static void generate(void *context)
{
    session *s = context;
    double started = seconds_now();
    start(s);
    emit_module(&s->e);
    optimise(s);
    double optimised = seconds_now();
    if (s->job->assembly) {
        s->copy = LLVMCloneModule(s->e.module);
        ask_for_frames(s);
        text_printf(s->job->assembly, "%s", (const char *)generate_file(s, s->copy, LLVMAssemblyFile).data);
    }
    if (!s->job->listings_only)
        s->object = generate_file(s, s->e.module, LLVMObjectFile);
    log_line("%s: LLVM took %.2f ms to optimise and %.2f ms to generate %zu bytes", s->job->name,
             1e3 * (optimised - started), 1e3 * (seconds_now() - optimised), s->object.size);
}

bytes codegen_object(jit_request *job, const char *symbol)
{
    session s = {.job = job,
                 .e = {.memory = job->memory, .graph = job->loops, .machine = job->machine, .symbol = symbol}};
    scan_status status = error_guard(generate, &s);
    clear_message(&s);
    LLVMDisposeMemoryBuffer(s.output);
    LLVMDisposeBuilder(s.e.builder);
    LLVMDisposeBuilder(s.e.entry_builder);
    LLVMContextDispose(s.e.context); /* and its modules */
    LLVMDisposeTargetMachine(s.machine);
    fail_unless_ok(status);
    return s.object;
}
