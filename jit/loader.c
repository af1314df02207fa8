#include "base/log.h"
#include "ir/program.h"
#include "ir/recipes.h"
#include "jit/cache.h"
#include "runtime/transfer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/LLJITUtils.h>
#include <llvm-c/Object.h>
#include <llvm-c/OrcEE.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_SYMBOLS = 512 };

static LLVMOrcLLJITRef linker;

typedef struct symbols {
    LLVMOrcLLJITRef jit;
    size_t count;
    LLVMOrcCSymbolMapPair pairs[MOST_SYMBOLS];
} symbols;

static void define(symbols *list, const char *name, uintptr_t address)
{
    if (address && list->count < MOST_SYMBOLS)
        list->pairs[list->count++] = (LLVMOrcCSymbolMapPair){
            LLVMOrcLLJITMangleAndIntern(list->jit, name),
            {address, {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0}}};
}

/* From this library's own dependencies, which the process's global scope need not include. */
static void define_imported(symbols *list, const char *name)
{
    define(list, name, (uintptr_t)dlsym(RTLD_DEFAULT, name));
}

static void define_sleef(symbols *list, math_family family, const char *const *suffixes, ir_op op, scan_dtype dtype)
{
    char name[64];
    sleef_symbol(name, sizeof name, family, op, dtype, 1, NULL);
    define_imported(list, name);
    for (int shape = 0; shape < 3 && suffixes[shape]; shape++) {
        sleef_symbol(name, sizeof name, family, op, dtype, (16 << shape) / (int)scan_dtype_size(dtype),
                     suffixes[shape]);
        define_imported(list, name);
    }
}

static LLVMErrorRef define_runtime(LLVMOrcLLJITRef jit, const target *host)
{
    static const char *const from_libc[] = {"fmod",      "fmodf",      "fma",    "fmaf",    "floor",
                                            "floorf",    "ceil",       "ceilf",  "trunc",   "truncf",
                                            "roundeven", "roundevenf", "memcpy", "memmove", "memset"};
    symbols list = {.jit = jit};
    for (int i = 0; i < COUNT_OF(from_libc); i++)
        define_imported(&list, from_libc[i]);
    for (int op = 0; op < OP_COUNT; op++)
        for (scan_dtype dtype = SCAN_F32;
             op_table[op].sleef_name && !op_has_recipe((ir_op)op, MATH_SLEEF) && dtype <= SCAN_F64; dtype++) {
            define_sleef(&list, MATH_PLAIN, (const char *[]){"sse2", NULL}, (ir_op)op, dtype);
            if (host->math & MATH_FUSED)
                define_sleef(&list, MATH_FUSED, host->vector_math, (ir_op)op, dtype);
        }
    transfer_function *const transfers[] = {scan_stage_4, scan_stage_8, scan_unstage_4, scan_unstage_8};
    for (int i = 0; i < COUNT_OF(transfers); i++)
        define(&list, transfer_name(i / 2, i % 2 ? 8 : 4), (uintptr_t)transfers[i]);
    define(&list, "scan_show_site", (uintptr_t)scan_show_site);
    return LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit), LLVMOrcAbsoluteSymbols(list.pairs, list.count));
}

/* Without this, LLVM prints the errors that it also returns. */
static void ignore_error(void *context, LLVMErrorRef error)
{
    (void)context;
    LLVMConsumeError(error);
}

/* Only LLVM's older linker can tell perf about code and its lines, which it does in a file for `perf inject`. */
static LLVMOrcObjectLayerRef linker_for_perf(void *context, LLVMOrcExecutionSessionRef session, const char *triple)
{
    (void)context, (void)triple;
    LLVMOrcObjectLayerRef layer = LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);
    const LLVMJITEventListenerRef listeners[] = {LLVMCreatePerfJITEventListener(), LLVMCreateGDBRegistrationListener()};
    for (int i = 0; i < COUNT_OF(listeners); i++)
        if (listeners[i])
            LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer, listeners[i]);
    return layer;
}

static void start_linker(const target *host)
{
    LLVMOrcLLJITRef jit;
    codegen_initialise();
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    if (variable_is_on("SCAN_PERF_MAP") && variable_is_on("SCAN_LINES"))
        LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, linker_for_perf, NULL);
    fail_on_llvm_error(LLVMOrcCreateLLJIT(&jit, builder), "starting its linker");
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), ignore_error, NULL);
    LLVMConsumeError(LLVMOrcLLJITEnableDebugSupport(jit)); /* kernels run without names in gdb, too */
    fail_on_llvm_error(define_runtime(jit, host), "defining the functions that kernels call");
    linker = jit;
}

/* perf reads the names of generated functions from this file. */
static void add_to_perf_map(bytes object)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%ld.map", (long)getpid());
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    char *message = NULL;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data, object.size, "");
    LLVMBinaryRef binary = LLVMCreateBinary(buffer, NULL, &message);
    LLVMSymbolIteratorRef each = binary ? LLVMObjectFileCopySymbolIterator(binary) : NULL;
    for (; each && !LLVMObjectFileIsSymbolIteratorAtEnd(binary, each); LLVMMoveToNextSymbol(each)) {
        LLVMOrcExecutorAddress address = 0;
        if (LLVMGetSymbolSize(each))
            LLVMConsumeError(LLVMOrcLLJITLookup(linker, &address, LLVMGetSymbolName(each)));
        if (address)
            dprintf(file, "%" PRIx64 " %" PRIx64 " %s\n", address, LLVMGetSymbolSize(each), LLVMGetSymbolName(each));
    }
    LLVMDisposeSymbolIterator(each);
    LLVMDisposeBinary(binary);
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(buffer);
    close(file);
}

loaded_object loader_add(bytes object, const char *symbol, const target *host)
{
    if (!linker)
        start_linker(host);
    loaded_object loaded = {.tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(linker))};
    LLVMOrcExecutorAddress address = 0;
    LLVMErrorRef error = NULL;
    for (bytes rest = object; rest.size && !error;) {
        bytes file = codegen_next_file(&rest);
        error = LLVMOrcLLJITAddObjectFileWithRT(
            linker, loaded.tracker, LLVMCreateMemoryBufferWithMemoryRangeCopy(file.data, file.size, symbol));
    }
    if (!error)
        error = LLVMOrcLLJITLookup(linker, &address, symbol);
    if (error)
        loader_remove(loaded);
    fail_on_llvm_error(error, "loading a kernel");
    while (variable_is_on("SCAN_PERF_MAP") && object.size)
        add_to_perf_map(codegen_next_file(&object));
    loaded.entry = (entry_function *)address; /* NOLINT(performance-no-int-to-ptr): LLVM gives addresses as integers */
    return loaded;
}

void loader_remove(loaded_object loaded)
{
    LLVMConsumeError(LLVMOrcResourceTrackerRemove(loaded.tracker));
    LLVMOrcReleaseResourceTracker(loaded.tracker);
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(linker)));
}
