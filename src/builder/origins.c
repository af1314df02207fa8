/* Where each step comes from: the program's texts, the place in one of them, and the inlined calls that lead there. */
#include "builder/builder.h"
#include "builder/calls.h"

#include <string.h>

static _Thread_local scan_caller present_caller;

scan_caller scan_builder_caller(scan_caller caller)
{
    scan_caller before = present_caller;
    present_caller = caller;
    return before;
}

typedef struct file_copy {
    scan_builder *builder;
    const source *file, *importer;
    scan_source listed;
} file_copy;

static void keep_file(void *context)
{
    file_copy *copy = context;
    scan_program *program = copy->builder->program;
    source *kept = COPY_ARRAY(program->memory, copy->file, 1);
    kept->name = arena_string(program->memory, kept->name);
    kept->text = kept->text ? arena_substring(program->memory, kept->text, kept->length) : NULL;
    if (kept->import)
        kept->import = COPY_ARRAY(program->memory, (&(source_origin){copy->importer, kept->import->at, NULL}), 1);
    if (!program->file.name)
        program->file = *kept;
    copy->file = kept;
}

const source *builder_keep_file(scan_builder *builder, const source *file, const source *importer)
{
    file_copy copy = {builder, file, .importer = importer};
    if (builder && !builder->status)
        keep_error(builder, error_guard(keep_file, &copy));
    return builder && !builder->status ? copy.file : NULL;
}

void builder_use_file(scan_builder *builder, const source *kept)
{
    if (builder)
        builder->here.file = kept;
}

static void list_source(void *context)
{
    const file_copy *copy = context;
    arena *kept = copy->builder->program->memory;
    vec_push(kept, copy->builder->program->sources,
             (scan_source){arena_string(kept, copy->listed.name), arena_string(kept, copy->listed.path),
                           arena_string(kept, copy->listed.text)});
}

void builder_list_source(scan_builder *builder, scan_source listed)
{
    keep_error(builder, error_guard(list_source, &(file_copy){builder, .listed = listed}));
}

void scan_builder_source(scan_builder *builder, const char *source_name, const char *text, size_t length)
{
    source file = {source_name ? source_name : "<text>", text, length, NULL};
    builder_use_file(builder, builder_keep_file(builder, &file, NULL));
}

void scan_builder_locate(scan_builder *builder, int line, int column)
{
    if (builder)
        builder->here.at = (place){line, column};
}

typedef struct entry {
    scan_builder *builder;
    const char *function;
} entry;

static void enter_call(void *context)
{
    scan_builder *b = ((entry *)context)->builder;
    source_call call = {arena_string(b->program->memory, ((entry *)context)->function), b->here};
    b->here.call = COPY_ARRAY(b->program->memory, &call, 1);
}

const source_call *builder_enter_call(scan_builder *builder, const char *function)
{
    keep_error(builder, error_guard(enter_call, &(entry){builder, function}));
    return builder->here.call;
}

const source_call *builder_leave_call(scan_builder *builder)
{
    return builder->here.call = builder->here.call->origin.call;
}

const source_origin *present_origin(scan_builder *b)
{
    arena *kept = b->program->memory;
    source_origin here = b->here;
    if (!here.file && present_caller.file) {
        here = (source_origin){b->kept_here ? b->kept_here->file : NULL, {present_caller.line, 0}, NULL};
        if (!here.file || strcmp(here.file->name, present_caller.file) != 0)
            here.file = COPY_ARRAY(kept, &(source){.name = arena_string(kept, present_caller.file)}, 1);
    }
    if (!here.file || !here.at.line)
        return NULL;
    if (!b->kept_here || memcmp(b->kept_here, &here, sizeof here) != 0)
        b->kept_here = COPY_ARRAY(kept, &here, 1);
    return b->kept_here;
}
