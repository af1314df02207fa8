/* The texts of one program: its own, and the modules that it imports. Each has its own symbols. */
#ifndef SCAN_PARSE_MODULE_H
#define SCAN_PARSE_MODULE_H

#include "parse/lexer.h"

#include <scanjit/scanjit.h>

typedef struct named_text {
    const char *name, *text;
    size_t length;
} named_text;

struct scan_parse_options {
    arena *memory;
    VEC(named_text) defines, modules;
    VEC(const char *) folders;
    bool program_is_optional;
};

/* The path of an import or the value of a constant, and what scan_program_source shows there if that differs. */
typedef struct text_span {
    const char *start, *end, *replacement;
} text_span;

struct module {
    source file;            /* comes first, so that an import leads to its module */
    const char *short_name; /* has no folder, and no other text of the program has it */
    bool is_file, is_being_read;
    symbol_table symbols;
    VEC(text_span *) spans; /* in the order of the text */
    const source *kept;     /* the builder's copy of `file` */
};

typedef struct module_set {
    arena *memory;
    const scan_parse_options *options;
    VEC(module *) all; /* the program's own text first, and each module after its first importer */
    table by_identity, short_names;
    size_t bytes_left;
} module_set;

/* Starts the set with the program's own text, or with the file at `name` if `text` is NULL. `options` may be NULL. */
module_set *modules_start(arena *memory, const scan_parse_options *options, named_text own);

/* The module that `importer` means by `path`. One that is new has no symbols yet. */
module *modules_find(module_set *set, module *importer, place at, const char *path);

/* The text with its spans replaced. Its lines keep their numbers. */
const char *module_standalone_text(arena *memory, const module *of);

/* A path without empty parts and ".", in which ".." cancels the folder before it. */
const char *path_normal(arena *memory, const char *path);

#endif
