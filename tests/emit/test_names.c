/* Whatever a program calls things, the source builds and means the same. */
#include "emitted.h"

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
    test_call twin = random_call(call.program, "size_t=9", test_layouts[0], 0, 9);
    emitted code = emitted_new(how, &call, "mapPar", NULL);
    cr_assert_eq(expect_as_interpreted(&code, &call, &twin), SCAN_OK, "%s", code.message);
    array_set(&call.args[0], 4, 99);
    array_set(&twin.args[0], 4, 99);
    cr_assert_eq(expect_as_interpreted(&code, &call, &twin), SCAN_ERROR_RUN);
    emitted_free(&code);
    call_drop(&twin);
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
