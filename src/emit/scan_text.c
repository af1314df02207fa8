/* Programs as text: lines, names and blocks. */
#include "emit/scan_text.h"

#include "base/limit.h"

#include <ctype.h>
#include <string.h>

static const char reserved_words[] =
    "_ and backward body const else epilogue false final fn fold forward if in inf map nan "
    "not or program prologue reduce scan scatter then true type where while with yield";

const char *scan_text_join(scan_printer *p, const char *list, const char *item)
{
    return list ? arena_format(p->memory, "%s, %s", list, item) : item;
}

void scan_text_count_bytes(scan_printer *p, const char *made)
{
    if ((p->bytes_left -= (int64_t)strlen(made)) < 0)
        limit_exceeded(LIMIT_TEXT);
}

void scan_text_line(scan_printer *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_vformat(p->memory, format, arguments);
    va_end(arguments);
    scan_text_count_bytes(p, line);
    text_printf(p->out, "%*s%s\n", 2 * p->depth, "", line);
}

void scan_text_binding(scan_printer *p, const char *names, const char *value)
{
    size_t start = p->out->length;
    scan_text_line(p, "%s = %s", names, value);
    p->latest = (__typeof__(p->latest)){p->out, start, p->out->length, names, value};
}

const char *scan_text_unbound(scan_printer *p, const char *names)
{
    if (p->latest.out != p->out || p->latest.end != p->out->length || strcmp(p->latest.names, names) != 0)
        return names;
    p->out->bytes[p->out->length = p->latest.start] = '\0';
    p->latest.out = NULL;
    return p->latest.value;
}

static char *identifier(arena *memory, const char *wanted)
{
    char *name = arena_format(memory, "%s%s", isalpha((unsigned char)*wanted) || *wanted == '_' ? "" : "v", wanted);
    for (char *at = name; *at; at++)
        if ((unsigned char)*at > 'z' || !isalnum((unsigned char)*at))
            *at = '_';
    return name;
}

const char *scan_text_unreserved(arena *memory, const char *wanted)
{
    const char *name = identifier(memory, wanted);
    bool is_reserved = strstr(arena_format(memory, " %s ", reserved_words), arena_format(memory, " %s ", name));
    return is_reserved ? arena_format(memory, "%s_", name) : name;
}

/* A name's entry points at the next suffix to try. */
const char *scan_text_name(scan_printer *p, const char *wanted)
{
    const char *stem = identifier(p->memory, wanted ? wanted : "v"), *name = stem;
    void **place = table_place(&p->names, name, strlen(name));
    for (int *suffix = *place; *place; place = table_place(&p->names, name, strlen(name)))
        name = arena_format(p->memory, "%s_%d", stem, (*suffix)++);
    *place = COPY_ARRAY(p->memory, &(int){2}, 1);
    vec_push(p->memory, p->names_in_scope, place);
    return name;
}

const char *scan_text_bind(scan_printer *p, const ir_node *node, const char *wanted)
{
    const char *name = p->outputs[node->id] ? p->outputs[node->id] : scan_text_name(p, wanted);
    p->spellings[node->id] = (spelling){name, BINDS_ATOM, p->depth};
    return name;
}

scan_block scan_text_enter(scan_printer *p)
{
    scan_block block = {NEW(p->memory, text), p->out, p->names_in_scope.count, p->facts.list.count};
    block.lines->memory = p->memory;
    p->out = block.lines;
    p->depth++;
    return block;
}

const char *scan_text_leave(scan_printer *p, scan_block block, const char *last)
{
    last = last && *last ? scan_text_unbound(p, last) : NULL;
    if (last && strcmp(last, "break") == 0) /* a variable, which would be the statement if it stood alone */
        last = "(break)";
    bool is_short = last && !block.lines->length && !strchr(last, '\n') && strlen(last) <= LONGEST_OPERAND;
    if (last && !is_short)
        scan_text_line(p, "%s", last);
    p->out = block.outer;
    p->depth--;
    p->facts.list.count = block.facts;
    while (p->names_in_scope.count > block.names)
        *p->names_in_scope.at[--p->names_in_scope.count] = NULL;
    return is_short ? arena_format(p->memory, "{ %s }", last)
                    : arena_format(p->memory, "{\n%s%*s}", text_string(block.lines), 2 * p->depth, "");
}

void scan_text_reserve_words(scan_printer *p)
{
    for (char *rest = arena_string(p->memory, reserved_words); rest;)
        scan_text_name(p, strsep(&rest, " "));
}

const char *scan_text_quoted(scan_printer *p, const char *contents)
{
    text out = {.memory = p->memory};
    for (const char *at = contents; *at; at++)
        text_printf(&out, "%s%c", strchr("\"\\", *at) ? "\\" : "", strchr("\r\n", *at) ? ' ' : *at);
    return arena_format(p->memory, "\"%s\"", text_string(&out));
}
