#include "base/text.h"

#include <ctype.h>
#include <fenv.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_SUGGESTED_NAME = 63 };

static void reserve(text *out, size_t more)
{
    if (out->length + more < out->capacity)
        return;
    size_t capacity = 2 * (out->length + more) + 64;
    char *larger = arena_alloc(out->memory, capacity, 1);
    if (out->length)
        memcpy(larger, out->bytes, out->length);
    out->bytes = larger;
    out->capacity = capacity;
}

void text_append(text *out, const void *bytes, size_t length)
{
    reserve(out, length);
    if (length)
        memcpy(out->bytes + out->length, bytes, length);
    out->length += length;
    out->bytes[out->length] = '\0';
}

void text_printf(text *out, const char *format, ...)
{
    for (size_t room = 64;;) {
        reserve(out, room);
        va_list arguments;
        va_start(arguments, format);
        room = (size_t)vsnprintf(out->bytes + out->length, out->capacity - out->length, format, arguments);
        va_end(arguments);
        if (out->length + room < out->capacity) {
            out->length += room;
            return;
        }
    }
}

const char *text_string(const text *out)
{
    return out->length ? out->bytes : "";
}

string_list text_split(arena *memory, const char *string, const char *separators)
{
    string_list words = {0};
    char *rest = arena_string(memory, string);
    for (const char *word; (word = strtok_r(rest, separators, &rest));)
        vec_push(memory, words, word);
    return words;
}

const char *text_replace(arena *memory, const char *string, char old, const char *replacement)
{
    text out = {.memory = memory};
    for (; *string; string++)
        text_append(&out, *string == old ? replacement : string, *string == old ? strlen(replacement) : 1);
    return text_string(&out);
}

/* Returns the locale to go back to. The C library has this one ready, so asking for it allocates nothing. */
static locale_t use_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

double text_parse_float(const char *start, char **end)
{
    locale_t before = use_c_locale();
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    double value = strtod(start, end);
    fesetround(rounding);
    freelocale(uselocale(before));
    return value;
}

double text_shortest_float(float value)
{
    char digits[40];
    double shortest = value;
    locale_t before = use_c_locale();
    for (int precision = 8; precision >= 0; precision--) {
        snprintf(digits, sizeof digits, "%.*e", precision, (double)value);
        shortest = (float)strtod(digits, NULL) == value ? strtod(digits, NULL) : shortest;
    }
    freelocale(uselocale(before));
    return shortest;
}

void text_float(text *out, double value)
{
    char digits[40];
    locale_t before = use_c_locale();
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    freelocale(uselocale(before));
    text_printf(out, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

const char *text_name_character(arena *memory, const char *start)
{
    unsigned lead = (unsigned char)*start, code = lead & (lead < 0x80   ? 0x7F
                                                          : lead < 0xE0 ? 0x1F
                                                          : lead < 0xF0 ? 0xF
                                                                        : 7);
    if (lead > ' ' && lead < 0x7F)
        return arena_format(memory, "'%c'", *start);
    for (int i = 1; lead >= 0x80 && i < 4 && ((unsigned char)start[i] & 0xC0) == 0x80; i++)
        code = code << 6 | ((unsigned char)start[i] & 0x3F);
    return arena_format(memory, "U+%04X", code);
}

/* Insertions, deletions, replacements and swaps of neighbours count one each; case counts nothing. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    unsigned char cost[LONGEST_SUGGESTED_NAME + 1][LONGEST_SUGGESTED_NAME + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i > 0 && j > 0) {
                bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + !same);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(suggestion *search, const char *known)
{
    size_t wanted_length = strlen(search->wanted), known_length = strlen(known);
    if (wanted_length > LONGEST_SUGGESTED_NAME || known_length > LONGEST_SUGGESTED_NAME)
        return;
    int distance = edit_distance(search->wanted, (int)wanted_length, known, (int)known_length);
    int most = search->is_strict ? ((int)wanted_length + 1) / 4 : ((int)wanted_length + 2) / 3;
    if (distance <= most && distance < (int)wanted_length && (!search->best || distance < search->distance)) {
        search->best = known;
        search->distance = distance;
    }
}

const char *suggestion_phrase(const suggestion *search)
{
    static _Thread_local char phrase[LONGEST_SUGGESTED_NAME + 32];
    if (!search->best)
        return "";
    snprintf(phrase, sizeof phrase, "; did you mean '%s'?", search->best);
    return phrase;
}
