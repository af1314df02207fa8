/* Drives LLVM from empty modules to object files. Each module has its own context and target machine, so threads can
 * share them out. */
#include "jit/codegen.h"

#include "base/log.h"
#include "jit/emitter.h"

#include <inttypes.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The lowered code is already vectorised and folded; what remains is to lift small buffers into registers, to join a
 * search's tests, and to move addresses and broadcasts out of loops. */
static const char optimisations[] = "function(sroa,early-cse,jump-threading,loop-mssa(licm))";

/* One module. Its texts are in its own arena. */
typedef struct session {
    const jit_request *job;
    emitter e;
    int first, end; /* its functions */
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef output;
    char *message;
    int64_t *frame_bytes; /* by function */
    text llvm, assembly, frames, object;
    double optimising, generating;
    scan_status status;
    char failure[ERROR_MESSAGE_BYTES];
} session;

typedef struct session_queue {
    session *sessions;
    int count;
    _Atomic int next;
} session_queue;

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

/* LLVM tells a frame's size only as a warning that it is over a limit, so the listing's copy has a limit of 0. */
static void note_frame(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    session *s = context;
    char *message = LLVMGetDiagInfoDescription(diagnostic);
    const char *size = strstr(message, "stack frame size ("), *name = strstr(message, "in function '");
    for (int i = s->first; size && name && i < s->end; i++) {
        const char *own = s->e.plan->functions.at[i].name, *named = name + strlen("in function '");
        if (strncmp(named, own, strlen(own)) == 0 && named[strlen(own)] == '\'')
            s->frame_bytes[i] = strtoll(size + strlen("stack frame size ("), NULL, 10);
    }
    LLVMDisposeMessage(message);
}

static LLVMModuleRef copy_for_listing(session *s)
{
    LLVMModuleRef copy = LLVMCloneModule(s->e.module);
    LLVMSetTargetMachineAsmVerbosity(s->machine, true);
    LLVMContextSetDiagnosticHandler(s->e.context, note_frame, s);
    for (LLVMValueRef function = LLVMGetFirstFunction(copy); function; function = LLVMGetNextFunction(function))
        LLVMAddTargetDependentFunctionAttr(function, "warn-stack-size", "0");
    return copy;
}

static int count_between(const char *from, const char *end, const char *phrase)
{
    int count = 0;
    for (; (from = memmem(from, (size_t)(end - from), phrase, strlen(phrase))); from++)
        count++;
    return count;
}

/* LLVM marks each spill and reload with a comment. */
static void describe_frames(session *s)
{
    static const char *const roles[] = {"entry", "parallel loop", "outlined part"};
    for (int i = s->first; i < s->end; i++) {
        const code_function *f = &s->e.plan->functions.at[i];
        const char *heading = arena_format(s->e.memory, "-- Begin function %s\n", f->name);
        const char *start = strstr(text_string(&s->assembly), heading), *end = strstr(start, "-- End function");
        text_printf(&s->frames, f->role == ROLE_ENTRY ? "  %s" : "  %s %d", roles[f->role], f->number);
        text_printf(&s->frames, ": a frame of %" PRId64 " bytes, %d spills and %d reloads\n", s->frame_bytes[i],
                    count_between(start, end, " Spill\n"), count_between(start, end, " Reload\n"));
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
    s->e.module = LLVMModuleCreateWithNameInContext(s->e.plan->functions.at[s->first].name, s->e.context);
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
        text_printf(&s->llvm, "%s", s->message = LLVMPrintModuleToString(s->e.module));
        clear_message(s);
    }
}

static void generate_file(session *s, LLVMModuleRef module, LLVMCodeGenFileType type, text *out)
{
    LLVMDisposeMemoryBuffer(s->output);
    s->output = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(s->machine, module, type, &s->message, &s->output))
        fail(SCAN_ERROR_INTERNAL, "LLVM could not compile '%s': %s", s->job->name, s->message);
    size_t size = LLVMGetBufferSize(s->output);
    if (type == LLVMObjectFile)
        text_append(out, &size, sizeof size);
    text_append(out, LLVMGetBufferStart(s->output), size);
}

bytes codegen_next_file(bytes *code)
{
    bytes file = {(const char *)code->data + sizeof file.size, 0};
    memcpy(&file.size, code->data, sizeof file.size);
    *code = (bytes){(const char *)file.data + file.size, code->size - sizeof file.size - file.size};
    return file;
}

static void generate(void *context)
{
    session *s = context;
    double started = seconds_now();
    start(s);
    if (s->job->lines_folder)
        emit_begin_lines(&s->e, s->job->lines_folder);
    emit_module(&s->e, s->first, s->end);
    if (s->e.lines)
        LLVMDIBuilderFinalize(s->e.lines);
    optimise(s);
    s->optimising = seconds_now() - started;
    if (s->job->assembly || s->job->frames)
        generate_file(s, copy_for_listing(s), LLVMAssemblyFile, &s->assembly);
    if (s->job->frames)
        describe_frames(s);
    if (!s->job->listings_only)
        generate_file(s, s->e.module, LLVMObjectFile, &s->object);
    s->generating = seconds_now() - started - s->optimising;
}

static void *work_through(void *context)
{
    session_queue *queue = context;
    for (int taken; (taken = queue->next++) < queue->count;) {
        session *s = &queue->sessions[taken];
        if ((s->status = error_guard(generate, s)) != SCAN_OK) {
            snprintf(s->failure, sizeof s->failure, "%s", error_message());
            queue->next = queue->count;
        }
        clear_message(s);
        LLVMDisposeMemoryBuffer(s->output);
        LLVMDisposeDIBuilder(s->e.lines);
        LLVMDisposeBuilder(s->e.builder);
        LLVMDisposeBuilder(s->e.entry_builder);
        LLVMContextDispose(s->e.context); /* and its modules */
        LLVMDisposeTargetMachine(s->machine);
    }
    return NULL;
}

/* A thread starts on its creator's processors, which are one place if OpenMP binds threads. These get them all. */
static void allow_every_place(pthread_attr_t *attributes)
{
    cpu_set_t allowed = {0};
    int processors[CPU_SETSIZE];
    for (int place = 0; place < omp_get_num_places() && omp_get_place_num_procs(place) <= CPU_SETSIZE; place++) {
        omp_get_place_proc_ids(place, processors);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET((size_t)processors[i], &allowed);
    }
    if (CPU_COUNT(&allowed))
        pthread_attr_setaffinity_np(attributes, sizeof allowed, &allowed);
}

/* These are not OpenMP's threads, which end the process if one cannot start, and which a later fork's child would wait
 * for. Returns how many threads did the work. */
static int work_in_threads(arena *memory, session_queue *queue, int most)
{
    int wanted = (most < queue->count ? most : queue->count) - 1, started = 0;
    pthread_t *threads = NEW_ARRAY(memory, pthread_t, queue->count);
    pthread_attr_t attributes;
    if (wanted > 0 && pthread_attr_init(&attributes) == 0) {
        allow_every_place(&attributes);
        while (started < wanted && pthread_create(&threads[started], &attributes, work_through, queue) == 0)
            started++;
        pthread_attr_destroy(&attributes);
    }
    work_through(queue);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return 1 + started;
}

static void append(text *out, const text *part)
{
    if (out && part->length)
        text_append(out, part->bytes, part->length);
}

/* A listing is of one module, so that other tools can read it. */
bytes codegen_object(jit_request *job, const char *symbol)
{
    outline plan = outline_code(job->memory, job->loops, job->machine, symbol);
    session_queue queue = {.count = job->llvm || job->assembly ? 1 : plan.module_ends.count};
    queue.sessions = NEW_ARRAY(job->memory, session, queue.count);
    LLVMValueRef *values = NEW_ARRAY(job->memory, LLVMValueRef, job->loops->node_count);
    scan_dtype mask_dtype = emit_mask_dtype(job->loops, job->machine);
    int64_t *frame_bytes = NEW_ARRAY(job->memory, int64_t, plan.functions.count);
    for (int i = 0; i < queue.count; i++) {
        session *s = &queue.sessions[i];
        *s = (session){job,
                       {arena_new(job->memory), job->loops, &plan, job->machine, mask_dtype, .values = values},
                       i ? plan.module_ends.at[i - 1] : 0,
                       i + 1 < queue.count ? plan.module_ends.at[i] : plan.functions.count,
                       .frame_bytes = frame_bytes};
        s->llvm = s->assembly = s->frames = s->object = (text){.memory = s->e.memory};
    }
    int threads = work_in_threads(job->memory, &queue, job->threads);
    text code = {.memory = job->memory};
    double optimising = 0, generating = 0;
    for (const session *s = queue.sessions; s < queue.sessions + queue.count; s++) {
        if (s->status != SCAN_OK)
            fail(s->status, "%s", s->failure);
        append(job->llvm, &s->llvm);
        append(job->assembly, &s->assembly);
        append(job->frames, &s->frames);
        append(&code, &s->object);
        optimising += s->optimising;
        generating += s->generating;
        arena_free(s->e.memory);
    }
    log_line("%s: LLVM took %.2f ms to optimise and %.2f ms to generate %zu bytes (functions: %d, threads: %d)",
             job->name, 1e3 * optimising, 1e3 * generating, code.length, plan.functions.count, threads);
    return (bytes){code.bytes, code.length};
}
