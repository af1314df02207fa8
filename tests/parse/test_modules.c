/* Imports, defines and parameters. */
#include "checks.h"

#include "base/memory.h"
#include "support/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static scan_parse_options *options;

/* Each test is a process, and works in a folder of its own. */
static void start(void)
{
    folder_create();
    cr_assert(chdir(folder_path()) == 0 && mkdir("lib", 0700) == 0 && mkdir("other", 0700) == 0);
    ASSERT_OK(scan_parse_options_new(&options));
}

static void finish(void)
{
    scan_parse_options_free(options);
    folder_remove();
}

TestSuite(modules, .init = start, .fini = finish, .timeout = SUITE_SECONDS);

static void save(const char *path, const char *text)
{
    file_write(path, text, strlen(text));
}

static void supply(const char *name, const char *text)
{
    ASSERT_OK(scan_parse_options_add_module(options, name, text, strlen(text)));
}

static scan_program *from_file(const char *text)
{
    scan_program *program;
    save("main.scan", text);
    ASSERT_OK(scan_program_parse_file_with("main.scan", options, &program));
    return program;
}

static void expect_message(scan_status got, scan_status wanted, const char *phrase)
{
    cr_expect(got == wanted && strstr(scan_last_error(), phrase), "wanted status %d and \"%s\", but got %d: %s", wanted,
              phrase, got, got ? scan_last_error() : "");
}

static void file_refused(const char *text, scan_status status, const char *phrase)
{
    scan_program *program;
    save("main.scan", text);
    expect_message(scan_program_parse_file_with("main.scan", options, &program), status, phrase);
    scan_program_free(program);
}

static scan_status parse_text(const char *text, scan_program **out)
{
    return scan_program_parse_with(NULL, text, strlen(text), options, out);
}

Test(modules, a_plain_import_passes_on_and_one_with_as_does_not)
{
    save("lib/base.scan", "const g = 10.0\ntype real = f32");
    save("lib/hidden.scan", "const g = 1000.0\nfn twice(a) { 2 * a }");
    save("lib/top.scan", "import \"base.scan\"; import \"hidden.scan\" as h\nfn weigh(a) { h.twice(g * a) + h.g }");
    expect_program_value(from_file("import \"lib/top.scan\"\n" PROGRAM("y = weigh(x[1]) + f64(real(g))")), 1050);
    expect_program_value(from_file("import \"lib/top.scan\" as t; const g = 1\n" PROGRAM("y = t.g + g + t.weigh(0)")),
                         1011);
    file_refused("import \"lib/top.scan\"\n" PROGRAM("y = twice(1)"), SCAN_ERROR_TYPE, "unknown function 'twice'");
    file_refused("import \"lib/top.scan\"\n" PROGRAM("y = h.g"), SCAN_ERROR_TYPE, "'h'");
}

Test(modules, a_prefix_reaches_types_sizes_and_operators)
{
    save("m.scan", "type real = f64; type row = real[n]; const two = 2\nfn larger(a, b) { max(a, b) }");
    expect_program_value(from_file("import \"m.scan\" as m\nprogram p(x: m.row) -> (y: m.real) {\n"
                                   "y = reduce(m.larger, 0.0) v in x { v } + m.real(n * m.two) }"),
                         12);
}

Test(modules, a_module_is_read_once_by_any_path)
{
    save("lib/base.scan", "const g = 10.0");
    cr_assert_eq(symlink("lib/base.scan", "link.scan"), 0);
    scan_program *program = from_file("import \"lib/base.scan\"; import \"other/../lib/./base.scan\"\n"
                                      "import \"link.scan\"\n" PROGRAM("y = g"));
    cr_expect(scan_program_source(program, 1) && !scan_program_source(program, 2));
    expect_program_value(program, 10);
}

Test(modules, the_search_goes_from_the_importer_to_memory_to_the_folders)
{
    static const char text[] = "import \"m.scan\"\n" PROGRAM("y = from");
    save("other/m.scan", "const from = 1");
    ASSERT_OK(scan_parse_options_add_import_path(options, "lib"));
    ASSERT_OK(scan_parse_options_add_import_path(options, "other"));
    expect_program_value(from_file(text), 1);
    save("lib/m.scan", "const from = 2");
    expect_program_value(from_file(text), 2);
    supply("./m.scan", "const from = 3");
    save("other/main.scan", text);
    scan_program *program;
    ASSERT_OK(scan_program_parse_file_with("other/main.scan", options, &program));
    expect_program_value(program, 1);
    cr_assert_eq(unlink("other/m.scan"), 0);
    ASSERT_OK(scan_program_parse_file_with("other/main.scan", options, &program));
    expect_program_value(program, 3);
}

Test(modules, text_imports_only_what_the_caller_allows)
{
    scan_program *program;
    char text[2000];
    save("near.scan", "const g = 1");
    save("lib/inside.scan", "const g = 2");
    expect_message(parse_text("import \"near.scan\"\n" PROGRAM("y = g"), &program), SCAN_ERROR_IO, "can import only");
    ASSERT_OK(scan_parse_options_add_import_path(options, "lib"));
    expect_message(parse_text("import \"../near.scan\"\n" PROGRAM("y = g"), &program), SCAN_ERROR_IO,
                   "can import only");
    snprintf(text, sizeof text, "import \"%s\"\n" PROGRAM("y = g"), folder_below("near.scan"));
    expect_message(parse_text(text, &program), SCAN_ERROR_IO, "can import only");
    expect_program_value(from_file(text), 1);
    supply("a/first.scan", "import \"second.scan\"");
    supply("a/second.scan", "import \"inside.scan\"");
    ASSERT_OK(parse_text("import \"a/first.scan\"\n" PROGRAM("y = g"), &program));
    expect_program_value(program, 2);
}

Test(modules, bad_imports_name_the_cause)
{
    save("lib/thermo.scan", "const g = 1\nfn qsat(t) { t }");
    save("lib/again.scan", "\nconst g = 2");
    save("a.scan", "import \"b.scan\"");
    save("b.scan", "import \"a.scan\"");
    save("whole.scan", PROGRAM("y = 1"));
    cr_assert_eq(mkfifo("pipe.scan", 0600), 0);
    file_refused("import \"lib/therm.scan\"", SCAN_ERROR_IO, "did you mean 'lib/thermo.scan'?");
    file_refused("import \"lib/thermo\"", SCAN_ERROR_IO, "did you mean 'lib/thermo.scan'?");
    file_refused("import \"pipe.scan\"", SCAN_ERROR_IO, "not a regular file");
    file_refused("import \"a.scan\"", SCAN_ERROR_TYPE, "cycle: a.scan -> b.scan -> a.scan");
    file_refused("import \"main.scan\"", SCAN_ERROR_TYPE, "cycle: main.scan -> main.scan");
    file_refused("import \"whole.scan\"", SCAN_ERROR_TYPE, "main.scan:1:8: 'whole.scan' has a program");
    file_refused("import thermo", SCAN_ERROR_SYNTAX, "a path in double quotes");
    file_refused("import \"lib\\thermo.scan\"", SCAN_ERROR_SYNTAX, "a path has '/'");
    file_refused("import \"a.scan\n", SCAN_ERROR_SYNTAX, "needs a closing");
    file_refused("import \"lib/thermo.scan\"\nimport \"lib/again.scan\"", SCAN_ERROR_TYPE,
                 "'g' is defined both at lib/thermo.scan:1 and at lib/again.scan:2");
    file_refused("import \"lib/thermo.scan\"\nfn qsat() { 1 }", SCAN_ERROR_TYPE, "imported from lib/thermo.scan:2");
    file_refused("import \"lib/thermo.scan\" as t\n" PROGRAM("y = t.qsta(1)"), SCAN_ERROR_TYPE, "did you mean 'qsat'?");
    file_refused("import \"lib/thermo.scan\" as t\n" PROGRAM("y = t.G"), SCAN_ERROR_TYPE, "did you mean 'g'?");
    file_refused("import \"lib/thermo.scan\" as thermo\n" PROGRAM("y = therm.qsat(1)"), SCAN_ERROR_TYPE,
                 "did you mean 'thermo'?");
}

Test(modules, an_error_names_its_file_with_the_imports_and_calls)
{
    save("lib/inner.scan", "fn mix(a) { a + f32(a) }");
    save("lib/outer.scan", "\nimport \"inner.scan\"\nfn wrap(a) { mix(a) }");
    file_refused("import \"lib/outer.scan\"\n" PROGRAM("y = wrap(x[0])"), SCAN_ERROR_TYPE,
                 "^\n  in a module imported at lib/outer.scan:2\n  in a module imported at main.scan:1\n"
                 "  in the call of 'mix' at lib/outer.scan:3\n  in the call of 'wrap' at main.scan:3");
    cr_expect_eq(strncmp(scan_last_error(), "lib/inner.scan:1:15: ", 21), 0);
    save("lib/inner.scan", "fn mix(a) { a + }");
    file_refused("import \"lib/outer.scan\"", SCAN_ERROR_SYNTAX, "imported at lib/outer.scan:2");
}

Test(modules, the_limits_count_all_texts_together)
{
    char name[32], text[64];
    for (int i = 0; i < 20; i++) {
        snprintf(name, sizeof name, "m%d.scan", i);
        snprintf(text, sizeof text, i < 19 ? "import \"m%d.scan\"" : "const g = (((%d)))", i + 1);
        save(name, text);
    }
    static const char main_text[] = "import \"m0.scan\"\n" PROGRAM("y = g");
    expect_program_value(from_file(main_text), 20);
    setenv("SCAN_MAX_NESTING", "22", 1);
    file_refused(main_text, SCAN_ERROR_LIMIT, "SCAN_MAX_NESTING");
    unsetenv("SCAN_MAX_NESTING");
    setenv("SCAN_MAX_TEXT", "200", 1);
    file_refused(main_text, SCAN_ERROR_LIMIT, "SCAN_MAX_TEXT");
}

Test(modules, a_changed_module_is_compiled_again)
{
    for (int round = 1; round <= 2; round++) {
        save("m.scan", round == 1 ? "fn f(a) { a + 1 }" : "fn f(a) { a + 2 }");
        scan_program *program = from_file("import \"m.scan\"\nprogram p(x: f64[n]) -> (y: f64[n]) { y = f(x) }");
        scan_kernel *kernel;
        ASSERT_OK(scan_jit_compile(program, NULL, &kernel));
        double x = 0, y = 0;
        const int64_t one[] = {1};
        ASSERT_OK(scan_kernel_run(
            kernel, (scan_array[]){scan_array_f64(&x, 1, one, NULL), scan_array_f64(&y, 1, one, NULL)}, 2));
        cr_expect_eq(y, round);
        scan_kernel_free(kernel);
        scan_program_free(program);
    }
}

Test(modules, a_define_replaces_any_constant)
{
    static const char text[] = "import \"a.scan\" as a; import \"b.scan\" as b\nconst own = 1\n" PROGRAM(
        "y = own + a.both + b.both + a.derived");
    save("a.scan", "const both = 10; const only = 1; const derived = 1000 * only");
    save("b.scan", "const both = 100");
    ASSERT_OK(scan_parse_options_define(options, "own", "5"));
    ASSERT_OK(scan_parse_options_define(options, "own", "2"));
    ASSERT_OK(scan_parse_options_define(options, "only", "both / 5"));
    ASSERT_OK(scan_parse_options_define(options, "b.both", " 200 # twice\n"));
    expect_program_value(from_file(text), 2212);
    ASSERT_OK(scan_parse_options_define(options, "both", "0"));
    file_refused(text, SCAN_ERROR_TYPE, "both a.scan and b.scan have one");
}

Test(modules, bad_defines_name_the_cause)
{
    static const char *const bad[][3] = {{"ise", "true", "did you mean 'ice'?"},
                                         {"ice", "1 2", "<define ice>:1:3: expected the end of the value"},
                                         {"ice", "", "<define ice>:1:1: expected an expression"},
                                         {"ice", "unknown", "<define ice>:1:1: unknown name"},
                                         {"rate", "2", "it is a parameter"}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        scan_program *program;
        scan_parse_options_free(options);
        ASSERT_OK(scan_parse_options_new(&options));
        ASSERT_OK(scan_parse_options_define(options, bad[i][0], bad[i][1]));
        cr_expect(parse_text("const ice = true; param rate: f64 = 1\n" PROGRAM("y = rate"), &program) != SCAN_OK &&
                      strstr(scan_last_error(), bad[i][2]),
                  "%s", scan_last_error());
    }
    cr_expect_eq(scan_parse_options_define(options, "ice", NULL), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_parse_options_add_import_path(NULL, "lib"), SCAN_ERROR_USAGE);
}

Test(modules, the_sources_of_a_program_stand_alone)
{
    save("lib/same.scan", "const a = (1 +\n 1)\nimport \"../other/same.scan\"");
    save("other/same.scan", "const b = 10");
    ASSERT_OK(scan_parse_options_add_import_path(options, "lib"));
    ASSERT_OK(scan_parse_options_define(options, "a", "3 # three"));
    scan_program *first = from_file("import \"same.scan\"\n" PROGRAM("y = a * b")), *again;
    cr_expect_str_eq(scan_program_source(first, 1)->path, "lib/same.scan");
    cr_expect_str_eq(scan_program_source(first, 1)->text, "const a = \n3\nimport \"3-same.scan\"");
    scan_parse_options_free(options);
    ASSERT_OK(scan_parse_options_new(&options));
    for (size_t i = 1; scan_program_source(first, i); i++)
        supply(scan_program_source(first, i)->name, scan_program_source(first, i)->text);
    ASSERT_OK(parse_text(scan_program_source(first, 0)->text, &again));
    cr_expect_null(scan_program_source(again, 1)->path);
    expect_program_value(again, 30);
    expect_program_value(first, 30);
}

Test(modules, parameters_come_last_and_may_be_left_out)
{
    save("m.scan", "const base = 2; param scale: f32 = 5 * base\nfn f(a) { f64(scale) * a }");
    scan_program *program = from_file(
        "import \"m.scan\" as m; param at: i32 = 1; param more: f64 = exp(0.0)\n" PROGRAM("y = m.f(x[at]) + more"));
    cr_assert_eq(scan_argument_count(program), 5);
    cr_expect_str_eq(scan_argument_name(program, 2), "scale");
    cr_expect_eq(*(const float *)scan_argument_default(program, 2), 10);
    cr_expect_null(scan_argument_default(program, 0));
    scan_kernel *kernel;
    ASSERT_OK(scan_jit_compile(program, NULL, &kernel));
    double x[] = {1, 2, 3}, y = 0;
    scan_array args[] = {scan_array_f64(x, 1, (int64_t[]){3}, NULL), scan_array_f64(&y, 0, NULL, NULL),
                         scan_array_f32(&(float){100}, 0, NULL, NULL)};
    ASSERT_OK(scan_kernel_run(kernel, args, 2));
    cr_expect_eq(y, 21);
    ASSERT_OK(scan_kernel_run(kernel, args, 3));
    cr_expect_eq(y, 201);
    args[2] = scan_array_i32(&(int32_t){2}, 0, NULL, NULL);
    ASSERT_OK(scan_kernel_run_named(kernel, (const char *[]){"x", "y", "at"}, args, 3));
    cr_expect_eq(y, 31);
    ASSERT_COUNT(COMPILES, 1);
    expect_message(scan_kernel_run(kernel, args, 1), SCAN_ERROR_ARGUMENT, "'y' is missing");
    scan_kernel_free(kernel);
    scan_program_free(program);
}

Test(modules, bad_parameters_name_the_cause)
{
    expect_refused("param a = 1", SCAN_ERROR_SYNTAX, "':' and a type");
    expect_refused("param a: f64\n" PROGRAM("y = a"), SCAN_ERROR_SYNTAX, "the parameter's default");
    expect_refused("param a: f64[2] = 1", SCAN_ERROR_TYPE, "a parameter is a scalar");
    expect_refused("param a: i32 = 0.5\n" PROGRAM("y = 1"), SCAN_ERROR_TYPE, "is i32, but its default is a float");
    expect_refused("param a: f64 = 1; param b: f64 = a\n" PROGRAM("y = b"), SCAN_ERROR_TYPE, "can only be made of");
    expect_refused("param x: f64 = 1\n" PROGRAM("y = 1"), SCAN_ERROR_TYPE, "already a parameter 'x'");
    expect_refused("param y: f64 = 1\n" PROGRAM("y = 1"), SCAN_ERROR_TYPE, "cannot be an output");
}

Test(modules, each_failed_allocation_is_a_status)
{
    save("m.scan", "const g = 1; param rate: f64 = sqrt(2.0)");
    save("main.scan", "import \"m.scan\"\n" PROGRAM("y = g * rate"));
    ASSERT_OK(scan_parse_options_define(options, "g", "2"));
    bool has_failed = true;
    for (long allowed = 0; has_failed; allowed++) {
        scan_program *program;
        memory_fail_after(allowed);
        scan_status status = scan_program_parse_file_with("main.scan", options, &program);
        has_failed = memory_fail_after(-1) < 0;
        cr_assert_eq(status, has_failed ? SCAN_ERROR_MEMORY : SCAN_OK, "%s", scan_last_error());
        scan_program_free(program);
    }
}
