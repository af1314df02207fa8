/* Each operation as ir/ops.c defines it. What C's operators would get wrong is a function of the templates. */
#include "emit/printer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SPELL(binds, ...) ((expression){arena_format(p->memory, __VA_ARGS__), binds})

static const char *tightened(printer *p, expression e, binding least)
{
    return e.binds >= least ? e.text : arena_format(p->memory, "(%s)", e.text);
}

const char *integer_literal(arena *memory, int64_t number)
{
    if (number == INT64_MIN || number == INT32_MIN)
        return arena_format(memory, "(%" PRId64 " - 1)", number + 1);
    return arena_format(memory, "%" PRId64, number);
}

/* The shortest decimal that reads back as this f32. C rounds it once, so text_shortest_float, which goes by way of
 * f64, could be a bit off. */
static double short_form(printer *p, float number)
{
    enum { MOST_DIGITS = 9 };
    for (int digits = 1; number != 0 && digits <= MOST_DIGITS; digits++) {
        int exponent = (int)floor(log10(fabs((double)number))) + 1 - digits;
        const char *decimal = arena_format(p->memory, "%llde%d", llround((double)number / pow(10, exponent)), exponent);
        if (strtof(decimal, NULL) == number)
            return strtod(decimal, NULL);
    }
    return (double)number;
}

expression spell_constant(printer *p, const ir_node *node)
{
    if (node->dtype == SCAN_BOOL)
        return SPELL(BINDS_UNARY, "%s", node->value.i ? "true" : "false");
    if (!dtype_is_float(node->dtype))
        return (expression){integer_literal(p->memory, node->value.i), BINDS_UNARY};
    double number = scalar_cast(node->value, node->dtype, SCAN_F64).f64;
    if (!isfinite(number))
        return SPELL(BINDS_UNARY, "(%s)%s", scan_dtype_name(node->dtype),
                     isnan(number) ? "NAN"
                     : number < 0  ? "-INFINITY"
                                   : "INFINITY");
    text digits = {.memory = p->memory};
    text_float(&digits, node->dtype == SCAN_F32 ? short_form(p, node->value.f32) : number);
    return SPELL(BINDS_UNARY, "%s%s", text_string(&digits), node->dtype == SCAN_F32 ? "f" : "");
}

static expression spelt(printer *p, const ir_node *node, int part)
{
    if (node->kind == IR_CONST)
        return spell_constant(p, node);
    if (p->notes[node->id].is_inlined)
        return spell_definition(p, node, part);
    return part_count(p, node) > 1 ? SPELL(BINDS_UNARY, "%s[%d]", used_name(p, node), part)
                                   : (expression){used_name(p, node), BINDS_UNARY};
}

const char *spell_part(printer *p, const ir_node *node, int part, binding least)
{
    return tightened(p, spelt(p, node, part), least);
}

const char *spell(printer *p, const ir_node *node)
{
    return spell_part(p, node, 0, BINDS_CHOICE);
}

const char *operation_id(int op)
{
    static const char *const ids[OP_COUNT] = {
#define OP(id, ...) #id,
#define MATH1 OP
#define MATH2 OP
#include "runtime/ops.def"
    };
    return ids[op];
}

const char *operation_word(arena *memory, int op)
{
    char *word = arena_string(memory, operation_id(op));
    for (char *c = word; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    return word;
}

static expression call(printer *p, const ir_node *node, const expression *x)
{
    text out = {.memory = p->memory};
    text_printf(&out, "scan_%s_%s(", operation_word(p->memory, node->op), part_type(p, node->args[node->count - 1]));
    for (int i = 0; i < node->count; i++)
        text_printf(&out, "%s%s", x[i].text, i + 1 < node->count ? ", " : ")");
    return (expression){text_string(&out), BINDS_UNARY};
}

static expression infix(printer *p, const char *sign, binding binds, binding left, const expression *x)
{
    return SPELL(binds, "%s %s %s", tightened(p, x[0], left), sign, tightened(p, x[1], binds + 1));
}

/* Compilers warn of a negation that is compared, so it binds loosely. */
static expression prefix(printer *p, char sign, expression x)
{
    return SPELL(sign == '!' ? BINDS_COMPARISON : BINDS_UNARY, x.text[0] == '-' ? "%c(%s)" : "%c%s", sign,
                 tightened(p, x, BINDS_UNARY));
}

static expression converted(printer *p, expression x, scan_dtype dtype, int lanes)
{
    return lanes > 1 ? SPELL(BINDS_UNARY, "scan_convert(%s, %s)", x.text, type_name(p, dtype, lanes))
                     : SPELL(BINDS_UNARY, "(%s)%s", scan_dtype_name(dtype), tightened(p, x, BINDS_UNARY));
}

static expression comparison(printer *p, const char *sign, const expression *x, int lanes)
{
    expression compared = infix(p, sign, BINDS_COMPARISON, BINDS_SUM, x);
    return lanes > 1 ? converted(p, compared, SCAN_BOOL, lanes) : compared;
}

/* Two small literals would make an int. */
static expression choice(printer *p, const ir_node *node, const expression *x)
{
    bool widens = node->dtype == SCAN_I64 && node->args[1]->kind == IR_CONST && node->args[2]->kind == IR_CONST;
    return SPELL(BINDS_CHOICE, "%s ? %s%s : %s", tightened(p, x[0], BINDS_LOGIC), widens ? "(i64)" : "",
                 tightened(p, x[1], BINDS_LOGIC), tightened(p, x[2], BINDS_LOGIC));
}

static expression cast(printer *p, const ir_node *node, expression x)
{
    const ir_node *from = node->args[0];
    int lanes = part_lanes(p, node->lanes);
    if (node->dtype == SCAN_BOOL)
        return comparison(p, "!=", (expression[]){x, {"0", BINDS_UNARY}}, lanes);
    if (dtype_is_float(from->dtype) && !dtype_is_float(node->dtype))
        return SPELL(BINDS_UNARY, "scan_%s_from_%s(%s)", scan_dtype_name(node->dtype), part_type(p, from), x.text);
    return converted(p, from->dtype == SCAN_BOOL && lanes > 1 ? prefix(p, '-', x) : x, node->dtype, lanes);
}

/* By a power of two it is a shift or a mask. */
static expression division(printer *p, const ir_node *node, const expression *x)
{
    const ir_node *divisor = node->args[1];
    divisor = divisor->kind == IR_SPLAT && p->notes[divisor->id].is_inlined ? divisor->args[0] : divisor;
    int64_t number = divisor->kind == IR_CONST ? divisor->value.i : 0;
    if (number < 1 || (number & (number - 1)))
        return call(p, node, x);
    return SPELL(BINDS_UNARY, "(%s %s %" PRId64 ")", tightened(p, x[0], BINDS_UNARY), node->op == OP_MOD ? "&" : ">>",
                 node->op == OP_MOD ? number - 1 : __builtin_ctzll((uint64_t)number));
}

/* A true lane of a vector has all its bits set. */
expression spell_operation(printer *p, const ir_node *node, const expression *x)
{
    if (node->kind == IR_CAST)
        return cast(p, node, x[0]);
    int lanes = part_lanes(p, node->lanes);
    const char *sign = op_table[node->op].spelling;
    bool is_float = dtype_is_float(node->dtype);
    bool is_exact = is_float || (node->dtype == SCAN_I64 && !node->wraps && node->lanes == 1);
    switch (node->op) {
    case OP_ADD:
    case OP_SUB: return is_exact ? infix(p, sign, BINDS_SUM, BINDS_SUM, x) : call(p, node, x);
    case OP_MUL:
    case OP_DIV:
        return is_exact && !(is_float && p->language->guards_products) ? infix(p, sign, BINDS_PRODUCT, BINDS_PRODUCT, x)
                                                                       : call(p, node, x);
    case OP_FLOOR_DIV:
    case OP_MOD: return division(p, node, x);
    case OP_XOR:
        return SPELL(BINDS_UNARY, "(%s ^ %s)", tightened(p, x[0], BINDS_UNARY), tightened(p, x[1], BINDS_UNARY));
    case OP_NEG: return is_float ? prefix(p, '-', x[0]) : call(p, node, x);
    case OP_AND: return infix(p, lanes > 1 ? "&" : "&&", BINDS_LOGIC, BINDS_COMPARISON, x);
    case OP_OR: return infix(p, lanes > 1 ? "|" : "||", BINDS_LOGIC, BINDS_COMPARISON, x);
    case OP_NOT: return prefix(p, lanes > 1 ? '~' : '!', x[0]);
    case OP_SELECT: return part_lanes(p, node->args[0]->lanes) > 1 ? call(p, node, x) : choice(p, node, x);
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_GT:
    case OP_GE: return comparison(p, sign, x, lanes);
    default: return call(p, node, x); /* of a function with the operation's own name */
    }
}

static void add_term(text *out, bool negative)
{
    text_printf(out, "%s", !out->length ? (negative ? "-" : "") : negative ? " - " : " + ");
}

/* A sum that may wrap around is done in unsigned arithmetic, which wrap() starts. */
static expression sum(printer *p, const ir_node *node)
{
    bool wraps = node->wraps;
    text out = {.memory = p->memory};
    for (int i = 0; i <= node->count; i++) {
        int64_t factor = i < node->count ? node->coefficients[i] : node->value.i;
        uint64_t size = factor < 0 ? -(uint64_t)factor : (uint64_t)factor;
        if (!factor)
            continue;
        bool is_bare = size == 1 && i < node->count && !(wraps && i == 0 && factor < 0);
        add_term(&out, factor < 0);
        if (!is_bare)
            text_printf(&out, "%" PRIu64 "%s%s", size, wraps && (i < node->count || size > INT64_MAX) ? "UL" : "",
                        i < node->count ? " * " : "");
        if (i < node->count)
            text_printf(&out, "%s",
                        spell_part(p, node->args[i], 0, is_bare && (i || factor > 0) ? BINDS_PRODUCT : BINDS_UNARY));
    }
    return wraps ? SPELL(BINDS_UNARY, "wrap(%s)", text_string(&out)) : (expression){text_string(&out), BINDS_SUM};
}

/* Combines the parts of a vector, and then its lanes. */
static expression across_lanes(printer *p, const ir_node *node)
{
    const ir_node *vector = node->args[0];
    const char *type = part_type(p, vector);
    bool is_scalar = part_lanes(p, vector->lanes) == 1;
    expression all = spelt(p, vector, 0);
    for (int part = 1; part < part_count(p, vector); part++) {
        expression pair[] = {all, spelt(p, vector, part)};
        all = node->kind == IR_LEAST ? SPELL(BINDS_UNARY, "scan_min_%s(%s, %s)", type, all.text, pair[1].text)
                                     : infix(p, is_scalar ? "||" : "|", BINDS_LOGIC, BINDS_COMPARISON, pair);
    }
    return is_scalar ? all
                     : SPELL(BINDS_UNARY, "scan_%s_%s(%s)", node->kind == IR_LEAST ? "least" : "any", type, all.text);
}

static expression splat(printer *p, const ir_node *node)
{
    expression each = spelt(p, node->args[0], 0);
    if (part_lanes(p, node->lanes) > 1)
        return SPELL(BINDS_UNARY, "scan_splat_%s(%s)", part_type(p, node), each.text);
    return node->args[0]->kind == IR_CONST && node->dtype == SCAN_I64 ? converted(p, each, SCAN_I64, 1) : each;
}

expression spell_definition(printer *p, const ir_node *node, int part)
{
    int lanes = part_lanes(p, node->lanes);
    expression operands[OP_MOST_OPERANDS] = {{"", BINDS_UNARY}, {"", BINDS_UNARY}, {"", BINDS_UNARY}};
    switch (node->kind) {
    case IR_OP:
    case IR_CAST:
        for (int i = 0; i < node->count; i++)
            operands[i] = spelt(p, node->args[i], node->args[i]->lanes > 1 ? part : 0);
        return spell_operation(p, node, operands);
    case IR_AFFINE: return sum(p, node);
    case IR_READ: return read_expression(p, node, part);
    case IR_ADDRESS:
        return SPELL(BINDS_UNARY, "(i64)((uintptr_t)%s / %zu)", used_name(p, node->args[0]),
                     scan_dtype_size(node->args[0]->dtype));
    case IR_SPLAT: return splat(p, node);
    case IR_IOTA:
        return lanes > 1 ? SPELL(BINDS_UNARY, "scan_count_from_%s(%d)", part_type(p, node), part * lanes)
                         : SPELL(BINDS_UNARY, "(i64)%d", part);
    case IR_LEAST:
    case IR_ANY: return across_lanes(p, node);
    default:
        fail(SCAN_ERROR_STRATEGY, "'%s' cannot be emitted as %s: it has no form there for '%s'",
             p->file->request->program->name, p->language->title, node->name ? node->name : "an unnamed value");
    }
}
