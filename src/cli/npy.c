#include "cli/npy.h"

#include "base/npy.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static const char magic[] = NPY_MAGIC;
enum { MAGIC_BYTES = sizeof magic - 1, VERSION_BYTES = 2 };

/* The header is a Python dictionary: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), } */
typedef struct header {
    const char *name;
    const unsigned char *at, *end;
} header;

static _Noreturn void damaged(const header *in, const char *expected)
{
    fail(SCAN_ERROR_IO, "%s has a damaged .npy header: expected %s", in->name, expected);
}

/* The next character that is not a space, or 0 at the end. */
static int peek(header *in)
{
    while (in->at < in->end && isspace(*in->at))
        in->at++;
    return in->at < in->end ? *in->at : 0;
}

static bool take(header *in, const char *word)
{
    size_t length = strlen(word);
    if (!peek(in) || (size_t)(in->end - in->at) < length || memcmp(in->at, word, length) != 0)
        return false;
    in->at += length;
    return true;
}

static void expect(header *in, const char *word)
{
    if (!take(in, word))
        damaged(in, word);
}

static void read_string(header *in, char *out, size_t capacity)
{
    int quote = peek(in);
    if (quote != '\'' && quote != '"')
        damaged(in, "a string");
    size_t length = 0;
    for (in->at++; in->at < in->end && *in->at != quote && isprint(*in->at) && length + 1 < capacity; in->at++)
        out[length++] = (char)*in->at;
    out[length] = '\0';
    if (in->at == in->end || *in->at != quote)
        damaged(in, "the end of a string");
    in->at++;
}

static stored_type read_type(header *in)
{
    if (peek(in) == '[')
        fail(SCAN_ERROR_IO, "%s holds records; save each of their fields as an array of its own", in->name);
    char descr[32] = "";
    read_string(in, descr, sizeof descr);
    const char *code = descr[0] && strchr("<>|=", descr[0]) ? descr + 1 : descr;
    static const char *const codes[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"};
    for (int i = 0; i < COUNT_OF(codes); i++) {
        if (strcmp(code, codes[i]) != 0)
            continue;
        static const char kinds[] = "biuf"; /* in the order of stored_kind */
        bool swapped = (descr[0] == '<' || descr[0] == '>') && descr[0] != NPY_NATIVE_ORDER;
        return (stored_type){(stored_kind)(strchr(kinds, code[0]) - kinds), code[1] - '0', swapped};
    }
    fail(SCAN_ERROR_IO, "%s has elements of type '%s'; only bools, integers and floats of up to 64 bits can be read",
         in->name, descr);
}

static int64_t read_extent(header *in)
{
    if (!isdigit(peek(in)))
        damaged(in, "an extent");
    int64_t extent = 0;
    for (; in->at < in->end && isdigit(*in->at); in->at++)
        if (__builtin_mul_overflow(extent, 10, &extent) || __builtin_add_overflow(extent, *in->at - '0', &extent))
            damaged(in, "an extent that fits in 64 bits");
    take(in, "L"); /* Python 2's long integers */
    return extent;
}

static void read_shape(header *in, stored_array *stored)
{
    expect(in, "(");
    for (stored->rank = 0; !take(in, ")"); stored->rank++) {
        if (stored->rank == SCAN_MAX_RANK)
            fail(SCAN_ERROR_IO, "%s has more than %d axes", in->name, SCAN_MAX_RANK);
        stored->shape[stored->rank] = read_extent(in);
        if (peek(in) != ')')
            expect(in, ",");
    }
}

static scan_order read_order(header *in)
{
    if (take(in, "True"))
        return SCAN_ORDER_FORTRAN;
    if (!take(in, "False"))
        damaged(in, "True or False");
    return SCAN_ORDER_C;
}

static void read_dictionary(header *in, stored_array *stored)
{
    bool has_type = false, has_order = false, has_shape = false;
    expect(in, "{");
    while (!take(in, "}")) {
        char key[32];
        read_string(in, key, sizeof key);
        expect(in, ":");
        if (strcmp(key, "descr") == 0) {
            stored->type = read_type(in);
            has_type = true;
        } else if (strcmp(key, "fortran_order") == 0) {
            stored->order = read_order(in);
            has_order = true;
        } else if (strcmp(key, "shape") == 0) {
            read_shape(in, stored);
            has_shape = true;
        } else {
            damaged(in, "'descr', 'fortran_order' or 'shape'");
        }
        if (peek(in) != '}')
            expect(in, ",");
    }
    if (!has_type || !has_order || !has_shape)
        damaged(in, "all of 'descr', 'fortran_order' and 'shape'");
}

static header find_header(const char *name, const unsigned char *bytes, size_t length)
{
    if (length >= 2 && memcmp(bytes, "PK", 2) == 0)
        fail(SCAN_ERROR_IO, "%s is a zip archive, as .npz files are; unzip it to get .npy files", name);
    if (length < MAGIC_BYTES + VERSION_BYTES || memcmp(bytes, magic, MAGIC_BYTES) != 0)
        fail(SCAN_ERROR_IO, "%s is not a .npy file", name);
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        fail(SCAN_ERROR_IO, "%s has .npy version %d; versions 1 to 3 can be read", name, version);
    size_t length_at = MAGIC_BYTES + VERSION_BYTES, start = length_at + (version == 1 ? 2 : 4), header_bytes = 0;
    for (size_t at = start; at > length_at && start <= length; at--)
        header_bytes = header_bytes << 8 | bytes[at - 1];
    if (start > length || header_bytes > length - start)
        fail(SCAN_ERROR_IO, "%s is cut short inside its header", name);
    return (header){name, bytes + start, bytes + start + header_bytes};
}

stored_array npy_parse(const char *name, const unsigned char *bytes, size_t length)
{
    header in = find_header(name, bytes, length);
    stored_array stored = {.name = name, .bytes = in.end};
    read_dictionary(&in, &stored);
    int64_t needed = shape_count(stored.rank, stored.shape) * stored.type.size, present = bytes + length - in.end;
    if (present < needed)
        fail(SCAN_ERROR_IO, "%s is cut short: its shape needs %" PRId64 " bytes of data, and it has %" PRId64, name,
             needed, present);
    if (present > needed)
        fail(SCAN_ERROR_IO, "%s has %" PRId64 " bytes after its array; save one array a file", name, present - needed);
    return stored;
}

/* The kind of file is checked first, since opening a pipe would wait. */
static bytes read_file(arena *memory, const char *path)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        fail(SCAN_ERROR_IO, "cannot read %s: it is not a regular file", path);
    int file = file_close_with(memory, open(path, O_RDONLY | O_CLOEXEC));
    if (file < 0)
        fail(SCAN_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    return file_read_all(memory, file);
}

field npy_read(arena *memory, const char *path, const parameter *declared)
{
    arena *scratch = arena_new(memory);
    bytes contents = read_file(scratch, path);
    stored_array stored = npy_parse(path, contents.data, contents.size);
    field array = stored_convert(memory, &stored, declared);
    arena_free(scratch);
    return array;
}

void npy_write_header(arena *memory, FILE *out, const field *array, scan_order order)
{
    scan_array view = field_view(array);
    bytes head = npy_header(memory, &view, order == SCAN_ORDER_FORTRAN);
    fwrite(head.data, 1, head.size, out);
}

void npy_write(arena *memory, FILE *out, const field *array)
{
    scan_order order =
        array->rank > 1 && array->strides[0] < array->strides[array->rank - 1] ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C;
    field ordered = field_is_in_order(array, order) ? *array : field_packed(memory, array, order, &(buffer){0});
    npy_write_header(memory, out, array, order);
    fwrite(ordered.data, scan_dtype_size(array->dtype), (size_t)field_count(array), out);
}
