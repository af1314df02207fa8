#include "kernels.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *folder;
    double tolerance;
    unsigned traits;
} suites[] = {
    [SUITE_CORE] = {"core", "kernels", 1e-13, 0},
    [SUITE_PHYSICS] = {"physics", "physics", 1e-10, KERNEL_FAST_MATH},
    [SUITE_ASIDE] = {"aside", "aside", 1e-10, KERNEL_FAST_MATH},
    [SUITE_FILE] = {"file", NULL, 1e-10, 0},
};

const char *suite_name(bench_suite suite)
{
    return suites[suite].name;
}

const char *file_text(arena *memory, const char *path)
{
    int file = file_close_with(memory, open(path, O_RDONLY | O_CLOEXEC));
    if (file < 0)
        fail(SCAN_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    return file_read_all(memory, file).data;
}

static bool read_share(const char *word, double *share)
{
    char *end;
    *share = strtod(word, &end);
    return end != word && !*end && *share >= 0 && *share < 1;
}

static bool read_fact(arena *memory, bench_kernel *kernel, char *line)
{
    /* In the order of the traits' bits. */
    static const char *const traits[] = {"scenarios", "row-major", "pointwise", "fastMath", "compile"};
    const char *key = strsep(&line, " ");
    if (!line) {
        for (int bit = 0; bit < COUNT_OF(traits); bit++)
            if (strcmp(key, traits[bit]) == 0) {
                kernel->traits |= 1U << bit;
                return true;
            }
        return false;
    }
    if (strncmp(line, "= ", 2) == 0) {
        vec_push(memory, kernel->settings, (setting){key, line + 2});
        return true;
    }
    if (strcmp(key, "peer") == 0) {
        kernel->peer = line;
        return true;
    }
    if (strcmp(key, "data") == 0) {
        kernel->data = strsep(&line, " ");
        kernel->data_recipe = line;
        return line != NULL;
    }
    return (strcmp(key, "tolerance") == 0 && read_share(line, &kernel->tolerance)) ||
           (strcmp(key, "flips") == 0 && read_share(line, &kernel->flips));
}

static bench_kernel read_kernel(arena *memory, const char *path, const char *name, bench_suite suite)
{
    bench_kernel kernel = {.name = name,
                           .path = path,
                           .source = file_text(memory, path),
                           .peer = name,
                           .suite = suite,
                           .traits = suites[suite].traits,
                           .tolerance = suites[suite].tolerance};
    text recipe = {.memory = memory};
    char *rest = arena_string(memory, kernel.source);
    for (int number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        if (strncmp(line, "#> ", 3) == 0)
            text_printf(&recipe, "%s\n", line + 3);
        else if (strncmp(line, "#: ", 3) == 0 && !read_fact(memory, &kernel, arena_string(memory, line + 3)))
            fail(SCAN_ERROR_SYNTAX, "%s:%d: '%s' is none of the lines in docs/benchmarking.md", path, number, line);
    }
    kernel.recipe = text_string(&recipe);
    return kernel;
}

/* The kernel that times compiling has small arrays, which only serve to check what was compiled. */
static void add_kernel(arena *memory, kernel_list *kernels, bench_kernel kernel)
{
    static const setting small[] = {{"nx", "64"}, {"ny", "32"}, {"nz", "80"}};
    vec_push(memory, *kernels, kernel);
    if (!(kernel.traits & KERNEL_COMPILE))
        return;
    vec_last(*kernels).traits &= ~KERNEL_COMPILE;
    kernel.name = "compile";
    kernel.traits = KERNEL_COMPILE;
    for (int i = 0; i < COUNT_OF(small); i++)
        vec_push(memory, kernel.settings, small[i]);
    vec_push(memory, *kernels, kernel);
}

kernel_list kernels_find(arena *memory, const bench_options *options)
{
    kernel_list kernels = {0};
    if (options->file) {
        bench_kernel kernel = read_kernel(memory, options->file, "file", SUITE_FILE);
        kernel.traits &= ~(KERNEL_COMPILE | KERNEL_SCENARIOS);
        for (int i = 0; i < options->setting_count; i++)
            vec_push(memory, kernel.settings, options->settings[i]);
        vec_push(memory, kernels, kernel);
        return kernels;
    }
    for (bench_suite suite = 0; suite < SUITE_FILE; suite++) {
        const char *pattern = arena_format(memory, "%s/%s/*.scan", BENCH_SOURCE_DIR, suites[suite].folder);
        glob_t found;
        if (glob(pattern, 0, NULL, &found) != 0)
            fail(SCAN_ERROR_IO, "no file matches %s", pattern);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *path = arena_string(memory, found.gl_pathv[i]), *file = strrchr(path, '/') + 1;
            const char *name = arena_substring(memory, file, strlen(file) - strlen(".scan"));
            add_kernel(memory, &kernels, read_kernel(memory, path, name, suite));
        }
        globfree(&found);
    }
    return kernels;
}
