/* Finding and reading the texts of a program. */
#include "parse/module.h"

#include "base/file.h"
#include "base/limit.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 16384 };

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *beside(arena *memory, const char *sibling, const char *path)
{
    return *path == '/' ? path : arena_format(memory, "%.*s%s", (int)(base_name(sibling) - sibling), sibling, path);
}

const char *path_normal(arena *memory, const char *path)
{
    VEC(const char *) parts = {0};
    char *rest = arena_string(memory, path);
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0 && parts.count && strcmp(vec_last(parts), "..") != 0)
            parts.count--;
        else if (*part && strcmp(part, ".") != 0)
            vec_push(memory, parts, part);
    }
    text out = {.memory = memory};
    vec_each (part, parts)
        text_printf(&out, "%s%s", part > parts.at || *path == '/' ? "/" : "", *part);
    return text_string(&out);
}

static module *add_module(module_set *set, named_text found, const source_origin *import)
{
    if (found.length > set->bytes_left && !import)
        limit_exceeded(LIMIT_TEXT);
    if (found.length > set->bytes_left)
        source_exceed(import->file, import->at, LIMIT_TEXT);
    set->bytes_left -= found.length;
    module *added = NEW(set->memory, module);
    added->file = (source){found.name, found.text, found.length, import ? COPY_ARRAY(set->memory, import, 1) : NULL};
    char *name = arena_string(set->memory, base_name(found.name));
    for (char *c = name; (c = strpbrk(c, "\"\\"));)
        *c = '_';
    added->short_name = name;
    for (int number = set->all.count; !table_add(&set->short_names, added->short_name, strlen(added->short_name));)
        added->short_name = arena_format(set->memory, "%d-%s", ++number, name);
    vec_push(set->memory, set->all, added);
    return added;
}

static _Noreturn void refuse_file(const char *path, const char *cause, const source_origin *import)
{
    if (import)
        source_fail(import->file, import->at, SCAN_ERROR_IO, "cannot read '%s': %s", path, cause);
    fail(SCAN_ERROR_IO, "cannot read '%s': %s", path, cause);
}

/* Reads to the end rather than asking for the size, so that pipes work. Stops soon after the limit. */
static named_text read_text(const module_set *set, const char *path, int file, const source_origin *import)
{
    text contents = {.memory = set->memory};
    char chunk[READ_BYTES];
    for (ssize_t got; contents.length <= set->bytes_left && (got = read(file, chunk, sizeof chunk));) {
        if (got > 0)
            text_append(&contents, chunk, (size_t)got);
        else if (errno != EINTR)
            refuse_file(path, strerror(errno), import);
    }
    return (named_text){path, text_string(&contents), contents.length};
}

/* A file is known by its inode, whatever path leads to it. NULL if an import finds nothing at `path`. */
static module *from_file(module_set *set, const char *path, const source_origin *import)
{
    arena *while_open = arena_new(set->memory);
    int file = file_close_with(while_open, open(path, O_RDONLY | O_CLOEXEC | (import ? O_NONBLOCK : 0)));
    module *found = NULL;
    struct stat status;
    if (file >= 0 && fstat(file, &status) == 0) {
        if (import && !S_ISREG(status.st_mode))
            refuse_file(path, "it is not a regular file", import);
        const uint64_t identity[] = {status.st_dev, status.st_ino};
        void **known = table_place(&set->by_identity, identity, sizeof identity);
        found = *known ? *known : (*known = add_module(set, read_text(set, path, file, import), import));
        found->is_file = true;
    } else if (!import || (errno != ENOENT && errno != ENOTDIR)) {
        refuse_file(path, strerror(errno), import);
    }
    arena_free(while_open);
    return found;
}

static module *from_memory(module_set *set, const char *path, const source_origin *import)
{
    const char *name = path_normal(set->memory, path);
    for (int i = set->options->modules.count - 1; i >= 0; i--) {
        const named_text *given = &set->options->modules.at[i];
        if (strcmp(given->name, name) != 0)
            continue;
        void **known = table_place(&set->by_identity, &i, sizeof i);
        return *known ? *known : (*known = add_module(set, *given, import));
    }
    return NULL;
}

module_set *modules_start(arena *memory, const scan_parse_options *options, named_text own)
{
    module_set *set = NEW(memory, module_set);
    *set = (module_set){memory, options ? options : NEW(memory, scan_parse_options), .by_identity.memory = memory,
                        .short_names.memory = memory, .bytes_left = (size_t)limit_value(LIMIT_TEXT)};
    if (own.text)
        add_module(set, own, NULL);
    else
        from_file(set, own.name, NULL);
    return set;
}

static void close_folder(void *folder)
{
    closedir(folder);
}

/* Offers what `path` would be with each file that is beside `tried`. */
static void offer_neighbours(arena *memory, suggestion *nearest, const char *tried, const char *path)
{
    DIR *folder = opendir(beside(memory, tried, "."));
    if (!folder)
        return;
    arena_defer(memory, close_folder, folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *offered = beside(memory, path, entry->d_name);
        if (strcmp(offered, arena_format(memory, "%s.scan", path)) == 0)
            *nearest = (suggestion){path, .best = offered};
        if (*entry->d_name != '.')
            suggestion_offer(nearest, offered);
    }
}

module *modules_find(module_set *set, module *importer, place at, const char *path)
{
    arena *memory = set->memory;
    const source_origin import = {&importer->file, at, NULL};
    const char *near = beside(memory, importer->file.name, path), *normal = path_normal(memory, path);
    bool leaves_folder = *path == '/' || strcmp(normal, "..") == 0 || strncmp(normal, "../", 3) == 0;
    VEC(const char *) tried = {0};
    module *found = from_memory(set, near, &import);
    if (!found && importer->is_file) {
        vec_push(memory, tried, near);
        found = from_file(set, near, &import);
    }
    found = found ? found : from_memory(set, path, &import);
    vec_each (folder, set->options->folders) {
        if (found || *path == '/' || (leaves_folder && !importer->is_file))
            break;
        vec_push(memory, tried, arena_format(memory, "%s/%s", *folder, importer->is_file ? path : normal));
        found = from_file(set, vec_last(tried), &import);
    }
    if (found)
        return found;

    suggestion nearest = {.wanted = path};
    text places = {.memory = memory};
    vec_each (each, tried) {
        text_printf(&places, "%s'%s'", each > tried.at ? " or " : ": there is no ", *each);
        offer_neighbours(memory, &nearest, *each, path);
    }
    vec_each (given, set->options->modules)
        suggestion_offer(&nearest, given->name);
    source_fail(&importer->file, at, SCAN_ERROR_IO, "cannot find the module '%s'%s%s", path,
                tried.count ? text_string(&places)
                            : ": text that is not from a file can import only the modules that its parse options "
                              "hold, and files within their folders",
                suggestion_phrase(&nearest));
}

const char *module_standalone_text(arena *memory, const module *of)
{
    text out = {.memory = memory};
    const char *done = of->file.text;
    vec_each (each, of->spans) {
        const text_span *span = *each;
        if (!span->replacement)
            continue;
        text_append(&out, done, (size_t)(span->start - done));
        for (done = span->start; done < span->end; done++)
            if (*done == '\n' || *done == '\r')
                text_append(&out, done, 1);
        text_printf(&out, "%s", span->replacement);
    }
    text_append(&out, done, (size_t)(of->file.text + of->file.length - done));
    return text_string(&out);
}
