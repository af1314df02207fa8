/* The strategy language: `@` binds tightest, then `<+`, then `;`. Backticks count as spaces. */
#include "base/limit.h"
#include "rewrite/strategy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define syntax_error(p, where, ...) source_fail((p)->text, where, SCAN_ERROR_STRATEGY, __VA_ARGS__)

enum { LARGEST_NUMBER = 1 << 30 };

typedef struct parser {
    arena *memory;
    const source *text;
    const char *next;
    place at;
    int64_t depth_left;
    bool is_built_in;
} parser;

static const struct {
    const char *name;
    strategy_kind kind;
} combinators[] = {{"id", STRATEGY_ID},
                   {"fail", STRATEGY_FAIL},
                   {"try", STRATEGY_TRY},
                   {"repeat", STRATEGY_REPEAT},
                   {"normalize", STRATEGY_REPEAT},
                   {"one", STRATEGY_ONE},
                   {"some", STRATEGY_SOME},
                   {"all", STRATEGY_ALL},
                   {"topDown", STRATEGY_TOP_DOWN},
                   {"bottomUp", STRATEGY_BOTTOM_UP},
                   {"tryAll", STRATEGY_TRY_ALL},
                   {"not", STRATEGY_NOT}};

static int find_combinator(const char *name)
{
    for (int i = 0; i < COUNT_OF(combinators); i++)
        if (strcmp(name, combinators[i].name) == 0)
            return i;
    return -1;
}

bool strategy_is_keyword(const char *name)
{
    return find_combinator(name) >= 0;
}

static void advance(parser *p, size_t bytes)
{
    for (; bytes > 0; bytes--, p->next++) {
        if (*p->next == '\n' || (*p->next == '\r' && p->next[1] != '\n'))
            p->at = (place){p->at.line + 1, 1};
        else
            p->at.column += ((unsigned char)*p->next & 0xC0) != 0x80;
    }
}

static void skip_spaces(parser *p)
{
    for (;;) {
        advance(p, strspn(p->next, " \t\r\n`"));
        if (*p->next == '#')
            advance(p, strcspn(p->next, "\r\n"));
        else if (strncmp(p->next, "\xC2\xA0", 2) == 0) /* the no-break space of text copied from a page */
            advance(p, 2);
        else
            return;
    }
}

static bool accept(parser *p, const char *symbol)
{
    skip_spaces(p);
    bool found = strncmp(p->next, symbol, strlen(symbol)) == 0;
    advance(p, found ? strlen(symbol) : 0);
    return found;
}

static _Noreturn void expected(parser *p, const char *what)
{
    if (*p->next == '"' || *p->next == '\'')
        syntax_error(p, p->at,
                     "a strategy has no quotes; a shell removes them, but an environment file or a job script may not");
    if ((unsigned char)*p->next > '~' || (*p->next && *p->next < ' '))
        syntax_error(p, p->at, "expected %s, but found the character %s", what,
                     text_name_character(p->memory, p->next));
    syntax_error(p, p->at, "expected %s%s", what, *p->next ? "" : ", but the strategy ends here");
}

static void expect(parser *p, const char *symbol)
{
    if (!accept(p, symbol))
        expected(p, arena_format(p->memory, "'%s'", symbol));
}

static const char *word(parser *p, const char *what)
{
    skip_spaces(p);
    size_t length = strspn(p->next, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
    if (length == 0)
        expected(p, what);
    const char *found = arena_substring(p->memory, p->next, length);
    advance(p, length);
    return found;
}

/* 0 unless the word is a positive number of a sensible size. */
static int64_t number_in(const char *digits)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(digits, &end, 10);
    return errno || *end || value > LARGEST_NUMBER ? 0 : value;
}

static strategy *make(parser *p, strategy_kind kind, place at, const strategy *part)
{
    strategy *made = NEW(p->memory, strategy);
    *made = (strategy){.kind = kind, .text = p->text, .at = at};
    if (part)
        vec_push(p->memory, made->parts, part);
    return made;
}

static void read_argument(parser *p, strategy *call)
{
    const rule *called = call->rule;
    skip_spaces(p);
    place at = p->at;
    if ((size_t)call->count == strlen(called->parameters))
        syntax_error(p, at, "too many arguments: it is written %s", called->usage);
    int kind = called->parameters[call->count] | ' ';
    const char *wanted = kind == 'w'   ? "a name"
                         : kind == 'u' ? "'auto'"
                         : kind == 'a' ? "a positive whole number or 'auto'"
                                       : "a positive whole number";
    const char *given = call->words[call->count] = word(p, wanted);
    int64_t number = strcmp(given, "auto") == 0 ? ARGUMENT_AUTO : number_in(given);
    if ((kind == 'n' || kind == 'a') && number == 0 && *given != '0' && !given[strspn(given, "0123456789")])
        syntax_error(p, at, "%s is too large: a number can be at most %d", given, LARGEST_NUMBER);
    if (kind != 'w' && !(number > 0 && kind != 'u') && !(number == ARGUMENT_AUTO && kind != 'n'))
        syntax_error(p, at, "'%s' needs %s here, not '%s'", called->name, wanted, given);
    call->numbers[call->count++] = number;
}

static const strategy *parse_rule(parser *p, const char *name, place at)
{
    if (accept(p, "|->") || accept(p, "->") || accept(p, "\xE2\x86\x92") || accept(p, "\xE2\x86\xA6")) {
        const char *from = name;
        name = word(p, "the name of a rule");
        if ((strcmp(from, "map") != 0 && strcmp(from, "reduce") != 0) || strncmp(name, from, strlen(from)) != 0)
            syntax_error(p, at, "no rule turns '%s' into '%s'", from, name);
    }
    suggestion nearest = {.wanted = name};
    strategy *call = make(p, STRATEGY_RULE, at, NULL);
    if (!(call->rule = p->is_built_in ? built_in_rule_named(name) : rule_named(name, &nearest))) {
        for (int i = 0; i < COUNT_OF(combinators); i++)
            suggestion_offer(&nearest, combinators[i].name);
        syntax_error(p, at, "unknown rule '%s'%s", name,
                     nearest.best ? suggestion_phrase(&nearest) : "; `scanjit rules` lists them");
    }
    if (accept(p, "(") && !accept(p, ")")) {
        do
            read_argument(p, call);
        while (accept(p, ","));
        expect(p, ")");
    }
    if (call->rule->parameters[call->count] >= 'a')
        syntax_error(p, at, "an argument is missing: it is written %s", call->rule->usage);
    return call;
}

static const strategy *parse_sequence(parser *p);

static const strategy *parse_bracketed(parser *p)
{
    expect(p, "(");
    if (--p->depth_left < 0)
        limit_exceeded(LIMIT_NESTING);
    const strategy *inside = parse_sequence(p);
    p->depth_left++;
    expect(p, ")");
    return inside;
}

static const strategy *parse_primary(parser *p)
{
    skip_spaces(p);
    if (*p->next == '(')
        return parse_bracketed(p);
    place at = p->at;
    const char *name = word(p, "a rule or a combinator");
    int found = find_combinator(name);
    if (found < 0)
        return parse_rule(p, name, at);
    strategy_kind kind = combinators[found].kind;
    const strategy *part = kind == STRATEGY_ID || kind == STRATEGY_FAIL ? NULL : parse_bracketed(p);
    return make(p, kind, at, strcmp(name, "normalize") == 0 ? make(p, STRATEGY_TOP_DOWN, at, part) : part);
}

static const strategy *parse_loop_name(parser *p, const strategy *placed)
{
    expect(p, "(");
    skip_spaces(p);
    strategy *made = make(p, STRATEGY_AT_LOOP, p->at, placed);
    made->words[0] = word(p, "the name of a loop");
    if (accept(p, ":") && !(made->numbers[0] = number_in(word(p, "the loop's number"))))
        syntax_error(p, made->at, "a loop's number must be positive; `scanjit explain` shows it");
    if (accept(p, ":")) {
        const char *axis = word(p, "the loop's axis");
        if (axis[1] || axis[0] < '0' || axis[0] >= '0' + SCAN_MAX_RANK)
            syntax_error(p, made->at, "a loop's axis must be from 0 to %d, not '%s'", SCAN_MAX_RANK - 1, axis);
        made->numbers[1] = axis[0] - '0' + 1;
    }
    expect(p, ")");
    return made;
}

static const strategy *parse_location(parser *p, const strategy *placed)
{
    static const char *const locations[] = {"loop", "everywhere", "outermost", "innermost"};
    skip_spaces(p);
    place at = p->at;
    suggestion nearest = {.wanted = word(p, "loop(...), everywhere, outermost(...) or innermost(...)")};
    for (int i = 0; i < COUNT_OF(locations); i++)
        suggestion_offer(&nearest, locations[i]);
    if (!nearest.best || strcmp(nearest.best, nearest.wanted) != 0)
        syntax_error(p, at, "'@' must be followed by loop, everywhere, outermost or innermost, not '%s'%s",
                     nearest.wanted, suggestion_phrase(&nearest));
    if (nearest.best == locations[0])
        return parse_loop_name(p, placed);
    if (nearest.best == locations[1])
        return make(p, STRATEGY_REPEAT, at, make(p, STRATEGY_TOP_DOWN, at, placed));
    strategy *both = make(p, STRATEGY_SEQUENCE, at, parse_bracketed(p));
    vec_push(p->memory, both->parts, placed);
    return make(p, nearest.best == locations[2] ? STRATEGY_TOP_DOWN : STRATEGY_BOTTOM_UP, at, both);
}

static const strategy *parse_placed(parser *p)
{
    int64_t depth_left = p->depth_left;
    const strategy *placed = parse_primary(p);
    while (accept(p, "@")) {
        if (--p->depth_left < 0)
            limit_exceeded(LIMIT_NESTING);
        placed = parse_location(p, placed);
    }
    p->depth_left = depth_left;
    return placed;
}

static const strategy *parse_choice(parser *p)
{
    strategy *choice = make(p, STRATEGY_CHOICE, p->at, NULL);
    do
        vec_push(p->memory, choice->parts, parse_placed(p));
    while (accept(p, "<+"));
    return choice->parts.count == 1 ? choice->parts.at[0] : choice;
}

static const strategy *parse_sequence(parser *p)
{
    strategy *sequence = make(p, STRATEGY_SEQUENCE, p->at, NULL);
    bool more = true;
    while (more) {
        vec_push(p->memory, sequence->parts, parse_choice(p));
        more = accept(p, ";");
        skip_spaces(p);
        more = more && *p->next && *p->next != ')';
    }
    return sequence->parts.count == 1 ? sequence->parts.at[0] : sequence;
}

static const strategy *parse(arena *memory, const char *string, const char *origin, bool is_built_in)
{
    source *text = NEW(memory, source);
    *text = (source){origin, string, strlen(string), NULL};
    if (text->length > (uint64_t)limit_value(LIMIT_TEXT))
        limit_exceeded(LIMIT_TEXT);
    parser p = {memory,
                text,
                string + (strncmp(string, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0),
                {1, 1},
                limit_value(LIMIT_NESTING),
                is_built_in};
    skip_spaces(&p);
    if (!*p.next)
        return parse_rule(&p, "auto", p.at);
    const strategy *whole = parse_sequence(&p);
    if (*p.next)
        expected(&p, *p.next == ')' ? "no ')' here: nothing is open" : "';', '<+' or '@'");
    return whole;
}

const strategy *strategy_parse(arena *memory, const char *string, const char *origin)
{
    return parse(memory, string, origin, false);
}

const strategy *strategy_parse_built_in(arena *memory, const char *string)
{
    return parse(memory, string, "auto", true);
}
