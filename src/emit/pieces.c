/* A template file is a list of pieces, and a source gets only those that it names. A function after a blank line is a
 * piece of its own name. Any other piece starts with a line of four slashes and the names that it defines. A name that
 * ends in $T or $V is a template for any scalar or vector type:
 *
 *   $T  the element type, such as f32      $V  the whole type, such as f32x8     $N  the lanes
 *   $I  the signed integer of that size    $U  the unsigned one                  $B  the bytes of an element
 *   $F  "f" for f32, as in sqrtf           $W  the integer in a mask's lane  $M  the bytes of a mask
 *   ${...}  a list with an entry for each lane, numbered $i;  $<...>  one with an entry for each operand
 *
 * An operation that has no template of its own takes its recipe, or else scan_$MATH_... if it is elementary, or
 * scan_$OP_...:
 *
 *   $O  its word    $L  its name in libm    $S  its scalar function in SLEEF
 *   $X  its vector function in SLEEF, and $H  a macro that is defined if the compiler can call that */
#include "emit/printer.h"

#include <stdlib.h>
#include <string.h>

static const char piece_mark[] = "//// ";

typedef struct piece {
    const char *start, *end;
} piece;

typedef struct instance {
    const char *element; /* NULL if the piece is no template */
    int lanes;
    ir_op op;
} instance;

typedef struct library {
    arena *memory;
    text *out;
    source_file *file;
    const target *machine;
    table pieces, printed;
} library;

static void add_pieces(library *l, const char *file)
{
    for (const char *at = strstr(file, piece_mark); at;) {
        piece *own = NEW(l->memory, piece);
        const char *name = at + strlen(piece_mark);
        own->start = name + strcspn(name, "\n") + 1;
        at = strstr(own->start, piece_mark);
        own->end = at ? at : own->start + strlen(own->start);
        for (size_t length; name < own->start; name += length + 1) {
            void **place = table_place(&l->pieces, name, length = strcspn(name, " \n"));
            *place = *place ? *place : own;
        }
    }
}

static int element_bytes(const instance *of)
{
    return of->element[0] == 'b' ? 1 : (int)strtol(of->element + 1, NULL, 10) / 8;
}

static const char *vector_suffix(const library *l, const instance *of)
{
    int bytes = of->lanes * element_bytes(of), shape = bytes / 32;
    return bytes < 16 || shape >= COUNT_OF(l->machine->vector_math) ? NULL : l->machine->vector_math[shape];
}

static void print_sleef_name(text *out, const library *l, const instance *of, const char *suffix)
{
    char name[64];
    sleef_symbol(name, sizeof name, l->machine->math, of->op, element_bytes(of) == 4 ? SCAN_F32 : SCAN_F64,
                 suffix ? of->lanes : 1, suffix);
    text_printf(out, "%s", name);
}

static void print_variable(text *out, const library *l, const instance *of, char letter, int number)
{
    const char *suffix = vector_suffix(l, of);
    int mask_bytes = 8 * of->lanes <= l->machine->vector_bytes ? 8 : 4;
    switch (letter) {
    case 'T': text_printf(out, "%s", of->element); break;
    case 'V': text_printf(out, "%sx%d", of->element, of->lanes); break;
    case 'N': text_printf(out, "%d", of->lanes); break;
    case 'B': text_printf(out, "%d", element_bytes(of)); break;
    case 'I':
    case 'U': text_printf(out, "%c%d", letter == 'I' ? 'i' : 'u', 8 * element_bytes(of)); break;
    case 'F': text_printf(out, "%s", element_bytes(of) == 4 ? "f" : ""); break;
    case 'W': text_printf(out, "i%d", 8 * mask_bytes); break;
    case 'M': text_printf(out, "%d", of->lanes * mask_bytes); break;
    case 'O': text_printf(out, "%s", operation_word(l->memory, of->op)); break;
    case 'L':
        text_printf(out, "%s", op_table[of->op].sleef_name ? op_table[of->op].sleef_name : op_table[of->op].spelling);
        break;
    case 'S':
    case 'X': print_sleef_name(out, l, of, letter == 'X' ? suffix : NULL); break;
    case 'H': text_printf(out, "SCAN_SLEEF_%s", suffix ? suffix : "none"); break;
    case 'i': text_printf(out, "%d", number); break;
    default: fail(SCAN_ERROR_INTERNAL, "a template has the unknown variable $%c", letter);
    }
}

static void expand(text *out, const library *l, const instance *of, piece source, int number)
{
    for (const char *at = source.start; at < source.end; at++) {
        if (*at != '$' || !of->element) {
            text_append(out, at, 1);
        } else if (at[1] == '{' || at[1] == '<') {
            piece entry = {at + 2, at + strcspn(at, at[1] == '{' ? "}" : ">")};
            for (int i = 0; i < (at[1] == '{' ? of->lanes : op_table[of->op].arity); i++) {
                text_printf(out, "%s", i ? ", " : "");
                expand(out, l, of, entry, i);
            }
            at = entry.end;
        } else {
            print_variable(out, l, of, *++at, number);
        }
    }
}

static const piece *find_piece(const library *l, const char *stem, const char *ending)
{
    const char *key = arena_format(l->memory, "%s%s", stem, ending);
    return table_find(&l->pieces, key, strlen(key));
}

/* The template for a name that ends in a type, which goes to `of`; or NULL. */
static const piece *find_template(const library *l, const char *name, instance *of)
{
    const char *type = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    size_t length = strcspn(type, "x");
    if (!schedule_name_is_listed("bool|u8|i32|u32|f32|i64|u64|f64", type, length) ||
        (type[length] && (!type[length + 1] || type[length + 1 + strspn(type + length + 1, "0123456789")])))
        return NULL;
    *of = (instance){arena_substring(l->memory, type, length),
                     type[length] ? (int)strtol(type + length + 1, NULL, 10) : 1, OP_ADD};
    const char *stem = arena_substring(l->memory, name, (size_t)(type - name)), *ending = type[length] ? "$V" : "$T";
    const piece *found = of->element[0] == 'b' && type[length] ? find_piece(l, stem, "boolx$N") : NULL;
    found = found ? found : find_piece(l, stem, ending);
    for (; !found && of->op < OP_COUNT; of->op++) {
        const char *word = operation_word(l->memory, of->op);
        bool is_general = strcmp(stem, arena_format(l->memory, "scan_general_%s_", word)) == 0;
        if (!is_general && strcmp(stem, arena_format(l->memory, "scan_%s_", word)) != 0)
            continue;
        if (!op_has_recipe(of->op, l->machine->math))
            return find_piece(l, op_table[of->op].sleef_name ? "scan_$MATH_" : "scan_$OP_", ending);
        const char *own = recipe_function(l->file, of->op, element_bytes(of) == 4 ? SCAN_F32 : SCAN_F64, of->lanes,
                                          is_general ? FORM_GENERAL : FORM_USUAL);
        return COPY_ARRAY(l->memory, (&(piece){own, own + strlen(own)}), 1);
    }
    return found;
}

static void require_all(library *l, const char *code);

static void require(library *l, const char *start, size_t length)
{
    if (!table_add(&l->printed, start, length))
        return;
    instance of = {0};
    const piece *found = table_find(&l->pieces, start, length);
    if (found ? !table_add(&l->printed, &found, sizeof found)
              : !(found = find_template(l, arena_substring(l->memory, start, length), &of)))
        return;
    text own = {.memory = l->memory};
    expand(&own, l, &of, *found, 0);
    require_all(l, text_string(&own));
    text_append(l->out, own.bytes, own.length);
}

static void require_all(library *l, const char *code)
{
    static const char word_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    for (const char *at = code; *at;) {
        size_t length = strspn(at, word_characters);
        if (length) {
            require(l, at, length);
        } else if (at[0] == '/' && at[1] == '*') {
            length = (size_t)(strstr(at + 2, "*/") + 2 - at);
        } else if (*at == '"') {
            for (length = 1; at[length] != '"'; length++)
                length += at[length] == '\\';
            length++;
        }
        at += length ? length : 1;
    }
}

void print_pieces(text *out, const char *const *templates, source_file *file, const char *code)
{
    library l = {out->memory, out, file, file->request->machine, {.memory = out->memory}, {.memory = out->memory}};
    for (int i = 0; i < MOST_TEMPLATES && templates[i]; i++)
        add_pieces(&l, templates[i]);
    require_all(&l, "preamble host_preamble");
    require_all(&l, code);
}
