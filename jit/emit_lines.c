/* Line tables for debuggers and profilers. The program's functions appear as inlined calls. */
#include "jit/emitter.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static LLVMMetadataRef file_named(const emitter *e, const char *name)
{
    return LLVMDIBuilderCreateFile(e->lines, name, strlen(name), e->lines_folder, strlen(e->lines_folder));
}

static LLVMMetadataRef new_function(const emitter *e, const char *name, LLVMMetadataRef file)
{
    LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(e->lines, file, NULL, 0, LLVMDIFlagZero);
    return LLVMDIBuilderCreateFunction(e->lines, file, name, strlen(name), "", 0, file, 0, type, false, true, 0,
                                       LLVMDIFlagZero, true);
}

/* Each copy of a call, as for the last vector of a loop, is a call of its own, so that gdb sets a breakpoint in it. */
static LLVMMetadataRef location_of(emitter *e, const source_origin *origin, const ir_region *region)
{
    LLVMMetadataRef file = file_named(e, origin->file->name), scope = LLVMGetSubprogram(e->in.function), caller = NULL;
    if (origin->call) {
        void **known = table_place(&e->inlined_calls, (const void *[]){origin->call, region}, sizeof(void *[2]));
        scope = *known = *known ? *known : new_function(e, origin->call->function, file);
        caller = location_of(e, &origin->call->origin, region);
    }
    return LLVMDIBuilderCreateDebugLocation(e->context, (unsigned)origin->at.line, (unsigned)origin->at.column,
                                            LLVMDIBuilderCreateLexicalBlockFile(e->lines, scope, file, 0), caller);
}

/* The file of the code that is in no call. */
static const char *own_file(const emitter *e)
{
    const source_origin *origin = NULL;
    vec_each (each, e->graph->body->nodes)
        origin = (*each)->origin ? (*each)->origin : origin;
    while (origin && origin->call)
        origin = &origin->call->origin;
    return origin ? origin->file->name : "<builder>";
}

void emit_begin_lines(emitter *e, const char *folder)
{
    static const char version[] = "Debug Info Version", producer[] = "scanjit";
    e->lines = LLVMCreateDIBuilder(e->module);
    e->lines_folder = folder;
    e->inlined_calls.memory = e->memory;
    LLVMAddModuleFlag(
        e->module, LLVMModuleFlagBehaviorWarning, version, strlen(version),
        LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(e->context), LLVMDebugMetadataVersion(), false)));
    LLVMDIBuilderCreateCompileUnit(e->lines, LLVMDWARFSourceLanguageC11, file_named(e, own_file(e)), producer,
                                   strlen(producer), true, "", 0, 0, "", 0, LLVMDWARFEmissionFull, 0, false, false, "",
                                   0, "", 0);
}

void emit_function_lines(emitter *e, const char *name)
{
    if (!e->lines)
        return;
    LLVMMetadataRef function = new_function(e, name, file_named(e, own_file(e)));
    LLVMSetSubprogram(e->in.function, function);
    LLVMSetCurrentDebugLocation2(e->builder, LLVMDIBuilderCreateDebugLocation(e->context, 0, 0, function, NULL));
}

LLVMMetadataRef emit_line_of(emitter *e, const ir_node *node)
{
    LLVMMetadataRef before = LLVMGetCurrentDebugLocation2(e->builder);
    if (e->lines && node->origin)
        LLVMSetCurrentDebugLocation2(e->builder, location_of(e, node->origin, node->region));
    return before;
}
