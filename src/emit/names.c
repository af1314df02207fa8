/* The only ways in which text from a program gets into the source. */
#include "emit/printer.h"

#include <string.h>

enum { LONGEST_NAME = 64 };

/* Keywords of C, C++, OpenCL and CUDA, and those macros of their headers that do not look like macros. */
static const char reserved_words[] =
    "alignas|alignof|and|and_eq|asm|auto|bitand|bitor|blockDim|blockIdx|break|case|catch|char16_t|char32_t|char8_t|"
    "class|cles_khr_int64|clk_event_t|co_await|co_return|co_yield|compl|complex|concept|const|const_cast|constant|"
    "consteval|constexpr|constinit|continue|decltype|default|defined|delete|do|dynamic_cast|else|enum|errno|event_t|"
    "explicit|export|extern|false|for|friend|generic|global|goto|gridDim|I|i386|if|imaginary|inline|intptr_t|kernel|"
    "L_ctermid|L_cuserid|L_tmpnam|linux|local|math_errhandling|mutable|namespace|new|noexcept|noreturn|not|not_eq|"
    "nullptr|operator|or|or_eq|P_tmpdir|pipe|private|protected|ptrdiff_t|public|queue_t|read_only|read_write|"
    "register|reinterpret_cast|requires|reserve_id_t|restrict|return|sampler_t|sched_priority|signed|size_t|sizeof|"
    "static|static_assert|static_cast|stderr|stdin|stdout|struct|switch|template|this|thread_local|threadIdx|throw|"
    "true|try|typedef|typeid|typename|typeof|typeof_unqual|uintptr_t|union|unix|unsigned|using|vec_step|virtual|void|"
    "volatile|warpSize|wchar_t|while|wrap|write_only|xor|xor_eq";

/* Each may be followed by a count of lanes. */
static const char type_words[] =
    "bool|char|double|f32|f64|float|half|i32|i64|int|long|quad|short|u32|u64|u8|uchar|uint|ulong|ushort";

static const char *const reserved_starts[] = {"scan_", "cl_", "cuda", "pocl_", "image1d", "image2d", "image3d"};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_type(const char *name, size_t length)
{
    for (; !schedule_name_is_listed(type_words, name, length); length--)
        if (length < 2 || !(is_digit(name[length - 1]) || (name[length - 1] == 'x' && is_digit(name[length]))))
            return false;
    return true;
}

/* Headers keep to themselves what starts like EOF, R_OK, M_2_PI or R_386_32. */
static bool looks_like_macro(const char *name)
{
    if (name[1] == '_')
        return is_capital(name[0]) &&
               (is_capital(name[2]) || ((name[0] == 'M' || name[0] == 'R') && is_digit(name[2])));
    return is_capital(name[0]) && is_capital(name[1]);
}

static bool is_reserved(const char *name)
{
    size_t length = strlen(name);
    bool reserved =
        schedule_name_is_listed(reserved_words, name, length) || is_type(name, length) || looks_like_macro(name);
    for (int i = 0; i < COUNT_OF(reserved_starts); i++)
        reserved = reserved || strncmp(name, reserved_starts[i], strlen(reserved_starts[i])) == 0;
    return reserved || is_digit(name[0]);
}

const char *safe_name(arena *memory, const char *name)
{
    char kept[LONGEST_NAME + 1] = "";
    size_t length = 0;
    for (; *name && length < LONGEST_NAME; name++) {
        if (is_digit(*name) || is_capital(*name) || (*name >= 'a' && *name <= 'z'))
            kept[length++] = *name;
        else if (length && kept[length - 1] != '_')
            kept[length++] = '_';
    }
    if (length && kept[length - 1] == '_')
        kept[--length] = '\0';
    return arena_format(memory, "%s%s", !length ? "v" : is_reserved(kept) ? "v_" : "", kept);
}

const char *emit_prefix(arena *memory, const scan_program *program)
{
    const char *name = safe_name(memory, program->name), *whole = arena_format(memory, "%s_run", name);
    return strcmp(safe_name(memory, whole), whole) == 0 ? name : arena_format(memory, "v_%.32s", name);
}

/* A question mark after another could start a trigraph. */
const char *string_literal(arena *memory, const char *contents)
{
    text out = {.memory = memory};
    text_printf(&out, "\"");
    for (const char *at = contents; *at; at++) {
        unsigned char c = (unsigned char)*at;
        if (c == '"' || c == '\\' || (c == '?' && at > contents && at[-1] == '?'))
            text_printf(&out, "\\%c", c);
        else if (c == '\n')
            text_printf(&out, "\\n");
        else if (c < ' ' || c > '~')
            text_printf(&out, "\\%03o", c);
        else
            text_append(&out, at, 1);
    }
    text_printf(&out, "\"");
    return text_string(&out);
}

const char *comment_text(arena *memory, const char *contents)
{
    char *copy = arena_string(memory, contents);
    for (char *at = copy; *at; at++) {
        unsigned char c = (unsigned char)*at;
        if (c < ' ' || c > '~' || c == '\\' || c == '?' || (c == '/' && (at[1] == '*' || (at > copy && at[-1] == '*'))))
            *at = '_';
    }
    return copy;
}
