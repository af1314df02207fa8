/* Whatever a program calls things, the source builds and means the same. */
#include "emit/load.h"
#include "emitted.h"

#include <unistd.h>

/* The builder takes any text as a name. */
static scan_program *oddly_named(const char *name, const char *const *names, int count)
{
    scan_builder *b = scan_builder_new(name);
    scan_value n = scan_size(b, "size_t"), inputs[CALL_MOST_ARGUMENTS];
    for (int i = 0; i < count; i++)
        inputs[i] = scan_input(b, names[i], SCAN_F64, SCAN_LIST(n));
    scan_value output = scan_output(b, "y\n#error injected\n", SCAN_F64, SCAN_LIST(n));
    scan_value index = scan_map(b, "while (1) /*", scan_upto(n)), sum = SCAN_AT(inputs[0], index);
    for (int i = 1; i < count; i++)
        sum =
            scan_apply(SCAN_OP_SUB, SCAN_LIST(SCAN_AT(inputs[i], scan_cast(SCAN_AT(inputs[0], index), SCAN_I64)), sum));
    scan_yield(b, sum);
    scan_bind(output, scan_end(b));
    return program_from_builder(b);
}

static void expect_harmless(runner how, const char *name, const char *const *names, int count)
{
    test_call call = random_call(oddly_named(name, names, count), "size_t=9", test_layouts[0], 0, 9);
    test_call reference = random_call(call.program, "size_t=9", test_layouts[0], 0, 9);
    emitted code = emitted_new(how, &call, "mapPar", NULL);
    cr_assert_eq(expect_as_interpreted(&code, &call, &reference), SCAN_OK, "%s", code.message);
    array_set(&call.args[0], 4, 99);
    array_set(&reference.args[0], 4, 99);
    cr_assert_eq(expect_as_interpreted(&code, &call, &reference), SCAN_ERROR_RUN);
    emitted_free(&code);
    call_drop(&reference);
    call_free(&call);
}

Test(emitted_names, text_is_not_injected)
{
    static const char *const names[] = {
        "a b", "a_b", "\"); abort(); //", "*/ #error /*", "%s%n\\", "?\?/", "\xCE\xB8", "\xCF\x81", "_", "9", "turn_"};
    for (runner how = AS_C; how <= AS_CUDA; how++)
        expect_harmless(how, "*/ \"\\\n%n", names, COUNT_OF(names));
}

Test(emitted_names, keywords_and_the_supports_names_are_avoided)
{
    static const char *const names[] = {"double", "kernel",    "class",  "threadIdx",          "float4", "errno", "f64",
                                        "wrap",   "scan_fail", "f64x3y", "v_scan_over_while_1"};
    for (runner how = AS_C; how <= AS_CUDA; how++)
        expect_harmless(how, "scan", names, COUNT_OF(names));
}

static void link_and_run(arena *memory, void *context)
{
    static const char main_text[] =
        "scan_status other_run(scan_array x);\n"
        "int main(void)\n{\n"
        "    double x[] = {1, 2, 3, 4, 5, 6};\n"
        "    const scan_array whole = {x, SCAN_F64, 2, (int64_t[]){3, 2}, (int64_t[]){1, 3}};\n"
        "    const scan_array cut = {x, SCAN_F64, 2, (int64_t[]){2, 2}, whole.strides};\n"
        "    return one_run(whole) || other_run(cut) || x[4] != 70 || x[5] != 9;\n"
        "}\n";
    char *const *sources = context;
    const char *printed;
    bytes object = tool_build(memory, "cc -fopenmp -c", "", ".c", sources[1], &printed);
    cr_assert_not_null(object.data, "%s", printed);
    const char *libraries = arena_format(memory, "/proc/%d/fd/%d -lm", (int)getpid(), tool_memory_file(object));
    bytes program = tool_build(memory, "cc -fopenmp", libraries, ".c",
                               arena_format(memory, "%s%s", sources[0], main_text), &printed);
    cr_assert_not_null(program.data, "%s", printed);
    char *path = arena_format(memory, "/proc/self/fd/%d", tool_memory_file(program));
    cr_assert_eq(tool_run((const char *[]){path, NULL}, -1, STDERR_FILENO), 0);
}

/* Neither needs SLEEF, and the second is called on a short block. */
Test(emitted_names, two_sources_link_into_one_program)
{
    static const char *const texts[] = {
        "program one(x: f64[n, m]) -> (x: f64[n, m]) { x = map i in n { scan k in m with (s = 0.0) { s = s + x[i, k] } "
        "} }",
        "program other(x: f64[n, m]) -> (x: f64[n, m]) { x = map i in n, k in m { x[i, k] * 10.0 } }"};
    char *sources[COUNT_OF(texts)];
    for (int i = 0; i < COUNT_OF(texts); i++) {
        scan_program *program = program_from_text(texts[i]);
        sources[i] = program_emitted(program, "c", SCAN_ORDER_FORTRAN, "mapPar", NULL);
        scan_program_free(program);
    }
    cr_assert_eq(arena_guard(link_and_run, sources), SCAN_OK, "%s", scan_last_error());
    for (int i = 0; i < COUNT_OF(texts); i++)
        scan_text_free(sources[i]);
}
