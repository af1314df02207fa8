#include "parse/lexer.h"

#include "base/text.h"
#include "parse/spellings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOKEN_SPELLING(name, spelling) [TOKEN_##name] = (spelling),
static const char *const spellings[TOKEN_KINDS] = {TOKEN_MARKS(TOKEN_SPELLING) TOKEN_KEYWORDS(TOKEN_SPELLING)};

enum { FIRST_MARK = TOKEN_END + 1, FIRST_KEYWORD = TOKEN_PROGRAM };

const char *token_spelling(token_kind kind)
{
    return spellings[kind];
}

/* <ctype.h> would follow the caller's locale. */
static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* 0 past the end. */
static int peek(const lexer *reader, ptrdiff_t ahead)
{
    return ahead < reader->end - reader->next ? (unsigned char)reader->next[ahead] : 0;
}

/* The bytes of the next character; 0 for NUL, the end, and whatever is not UTF-8. */
static int character_bytes(const lexer *reader)
{
    int lead = peek(reader, 0);
    if (lead < 0x80)
        return lead != 0;
    if (lead < 0xC2 || lead > 0xF4)
        return 0;
    int bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    /* These bounds rule out overlong forms, surrogates and anything past U+10FFFF. */
    int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (peek(reader, 1) < lowest || peek(reader, 1) > highest)
        return 0;
    for (int i = 2; i < bytes; i++)
        if ((peek(reader, i) & 0xC0) != 0x80)
            return 0;
    return bytes;
}

static bool at_line_end(const lexer *reader)
{
    return peek(reader, 0) == '\n' || peek(reader, 0) == '\r';
}

static void skip_character(lexer *reader)
{
    if (at_line_end(reader)) {
        reader->next += peek(reader, 0) == '\r' && peek(reader, 1) == '\n' ? 2 : 1;
        reader->at = (place){reader->at.line + 1, 1};
    } else {
        reader->next += character_bytes(reader);
        reader->at.column++;
    }
}

static void check_encoding(lexer reader)
{
    while (character_bytes(&reader))
        skip_character(&reader);
    if (reader.next == reader.end)
        return;
    source valid_part = *reader.file;
    valid_part.length = (size_t)(reader.next - valid_part.text);
    if (!peek(&reader, 0))
        source_fail(&valid_part, reader.at, SCAN_ERROR_SYNTAX, "a NUL byte cannot be part of a program");
    source_fail(&valid_part, reader.at, SCAN_ERROR_SYNTAX, "the text is not UTF-8: byte 0x%02X starts no character",
                peek(&reader, 0));
}

symbol *symbols_place(symbol_table *symbols, const char *start, size_t length)
{
    arena *memory = symbols->by_name.memory;
    void **known = table_place(&symbols->by_name, start, length);
    if (!*known) {
        symbol *fresh = NEW(memory, symbol);
        fresh->name = arena_substring(memory, start, length);
        fresh->home = symbols->home;
        vec_push(memory, symbols->all, fresh);
        *known = fresh;
    }
    return *known;
}

void symbols_start(symbol_table *symbols, arena *memory, module *home)
{
    *symbols = (symbol_table){home, .by_name.memory = memory};
    for (int kind = FIRST_KEYWORD; kind < TOKEN_KINDS; kind++)
        symbols_place(symbols, spellings[kind], strlen(spellings[kind]))->token = (token_kind)kind;
}

void lexer_start(lexer *reader, symbol_table *symbols, const source *file)
{
    *reader = (lexer){symbols->by_name.memory, file, file->text, file->text + file->length, {1, 1}, symbols};
    if (file->length >= 3 && memcmp(file->text, "\xEF\xBB\xBF", 3) == 0)
        reader->next += 3;
    check_encoding(*reader);
}

static void skip_blanks(lexer *reader)
{
    bool in_comment = false;
    for (int c; (c = peek(reader, 0)); skip_character(reader)) {
        if (at_line_end(reader))
            in_comment = false;
        else if (c == '#')
            in_comment = true;
        else if (!in_comment && c != ' ' && c != '\t')
            return;
    }
}

static ptrdiff_t past_digits(const lexer *reader, ptrdiff_t from)
{
    while (is_digit(peek(reader, from)))
        from++;
    return from;
}

static ptrdiff_t past_word(const lexer *reader, ptrdiff_t from)
{
    while (is_letter(peek(reader, from)) || is_digit(peek(reader, from)))
        from++;
    return from;
}

/* Fortran's `.and.` and its like. In `a.eq.b`, `eq` may be a field. */
static void refuse_dotted_word(const lexer *reader, ptrdiff_t from)
{
    const char *start = reader->next + from, *advice = spelling_advice(AS_MARK, start, (size_t)(reader->end - start));
    ptrdiff_t end = past_word(reader, from + 1) + 1;
    bool may_be_field = from == 0 && start > reader->file->text && start[-1] > ' ' && is_letter(peek(reader, end)) &&
                        end == (ptrdiff_t)strlen(".eq.") && strncmp(start, ".or.", strlen(".or.")) != 0;
    if (peek(reader, from) == '.' && *advice && !may_be_field)
        source_fail(reader->file, (place){reader->at.line, reader->at.column + (int)from}, SCAN_ERROR_SYNTAX,
                    "'%.*s' is Fortran%s", (int)(end - from), start, advice);
}

/* The first `length` bytes are a number, and a letter follows. */
static _Noreturn void refuse_number(const lexer *reader, const token *out, ptrdiff_t length)
{
    const char *start = out->start, *advice = "";
    ptrdiff_t end = past_word(reader, length), exponent = length + 1 + (strchr("+-", peek(reader, length + 1)) != NULL);
    int letter = peek(reader, length) | ' ';
    if ((letter == 'd' || letter == 'q') && is_digit(peek(reader, exponent))) {
        end = past_digits(reader, exponent);
        advice = arena_format(reader->memory, "; write %.*se%.*s", (int)length, start, (int)(end - length - 1),
                              start + length + 1);
    } else if (peek(reader, length) == '_' && past_digits(reader, length + 1) == length + 4) {
        advice = "; write its digits with nothing between them";
    } else if (peek(reader, length) == '_' || (letter == 'f' && end == length + 1)) {
        advice = arena_format(reader->memory, "; write %.*s, which takes the type that it meets", (int)length, start);
    }
    refuse_dotted_word(reader, length - 1);
    source_fail(reader->file, out->at, SCAN_ERROR_SYNTAX, "'%.*s' is not a number%s", (int)end, start, advice);
}

static void read_number(const lexer *reader, token *out)
{
    ptrdiff_t whole = past_digits(reader, 0), length = whole;
    if (peek(reader, length) == '.' && peek(reader, length + 1) != '.')
        length = past_digits(reader, length + 1);
    if (peek(reader, length) == 'e' || peek(reader, length) == 'E') {
        ptrdiff_t exponent = length + 1 + (peek(reader, length + 1) == '+' || peek(reader, length + 1) == '-');
        if (is_digit(peek(reader, exponent)))
            length = past_digits(reader, exponent);
    }
    if (is_letter(peek(reader, length)))
        refuse_number(reader, out, length);
    out->length = (size_t)length;
    out->kind = length == whole ? TOKEN_INTEGER : TOKEN_FLOAT;
    const char *digits = arena_substring(reader->memory, out->start, out->length);
    if (out->kind == TOKEN_INTEGER)
        out->integer = strtoull(digits, NULL, 10);
    else
        out->number = text_parse_float(digits, NULL);
    if (isinf(out->number))
        source_fail(reader->file, out->at, SCAN_ERROR_SYNTAX, "this number is too large for f64; infinity is 'inf'");
}

/* Moves past the text, whose characters may be wider than a byte. */
static void read_text(lexer *reader, token *out)
{
    text contents = {.memory = reader->memory};
    for (skip_character(reader); peek(reader, 0) != '"'; skip_character(reader)) {
        int c = peek(reader, 0);
        if (!c || at_line_end(reader))
            source_fail(reader->file, out->at, SCAN_ERROR_SYNTAX, "this text needs a closing '\"' on the same line");
        if (c < ' ' || c == 0x7F)
            source_fail(reader->file, reader->at, SCAN_ERROR_SYNTAX, "unexpected control character U+%04X", c);
        if (c == '\\' && peek(reader, 1) != '"' && peek(reader, 1) != '\\')
            source_fail(
                reader->file, reader->at, SCAN_ERROR_SYNTAX,
                "a backslash can only stand before '\"' or another backslash; a path has '/' between its parts");
        if (c == '\\')
            skip_character(reader);
        text_append(&contents, reader->next, (size_t)character_bytes(reader));
    }
    skip_character(reader);
    out->kind = TOKEN_TEXT;
    out->text = text_string(&contents);
    out->length = (size_t)(reader->next - out->start);
}

static void read_mark(const lexer *reader, token *out)
{
    int c = peek(reader, 0);
    if (c == '.')
        refuse_dotted_word(reader, 0);
    for (int kind = FIRST_MARK; kind < FIRST_KEYWORD; kind++) {
        const char *mark = spellings[kind];
        if (mark[0] == c && (!mark[1] || mark[1] == peek(reader, 1))) {
            out->kind = (token_kind)kind;
            out->length = strlen(mark);
            return;
        }
    }
    const char *advice = spelling_advice(AS_MARK, out->start, (size_t)(reader->end - out->start));
    if (c == '&' && out->starts_line)
        advice = spelling_advice_for(AS_MARK, "&");
    source_fail(reader->file, out->at, SCAN_ERROR_SYNTAX, "unexpected %scharacter %s%s", c < ' ' ? "control " : "",
                text_name_character(reader->memory,
                                    arena_substring(reader->memory, out->start, (size_t)character_bytes(reader))),
                *advice || c < 0x80 ? advice : "; only comments and texts may go beyond ASCII");
}

token lexer_next(lexer *reader)
{
    place previous_end = reader->at;
    skip_blanks(reader);
    token out = {.at = reader->at, .starts_line = reader->at.line > previous_end.line, .start = reader->next};
    int c = peek(reader, 0);
    if (!c) {
        out.kind = TOKEN_END;
        out.at = previous_end;
    } else if (is_letter(c)) {
        out.length = (size_t)past_word(reader, 0);
        out.name = symbols_place(reader->symbols, out.start, out.length);
        out.kind = out.name->token;
    } else if (is_digit(c) || (c == '.' && is_digit(peek(reader, 1)))) {
        read_number(reader, &out);
    } else if (c == '"') {
        read_text(reader, &out);
        return out;
    } else {
        read_mark(reader, &out);
    }
    reader->next += out.length;
    reader->at.column += (int)out.length;
    return out;
}
