/* Programs that are refused, and what the messages say. */
#include "checks.h"

#include <string.h>

#define BAD_SYNTAX(text, phrase) expect_refused(text, SCAN_ERROR_SYNTAX, phrase)
#define BAD_TYPE(text, phrase) expect_refused(text, SCAN_ERROR_TYPE, phrase)

Test(parse_errors, a_message_shows_the_place_the_line_and_the_nearest_name)
{
    static const char text[] = PROGRAM("  pressure = x[0]\n  y = 2 * presure");
    scan_program *program;
    cr_assert_eq(scan_program_parse_named("column.scan", text, strlen(text), &program), SCAN_ERROR_TYPE);
    cr_expect_str_eq(scan_last_error(), "column.scan:3:11: unknown name 'presure'; did you mean 'pressure'?\n"
                                        "    y = 2 * presure\n"
                                        "            ^");
}

Test(parse_errors, functions_types_and_constants_are_suggested)
{
    BAD_TYPE(PROGRAM("y = sqr(2.0)"), "did you mean 'sqrt'?");
    BAD_TYPE(PROGRAM("y = revers(x)[0]"), "did you mean 'reverse'?");
    BAD_TYPE("fn saturation(t) { t }\n" PROGRAM("y = saturaton(1.0)"), "did you mean 'saturation'?");
    BAD_TYPE("const gravity = 9.8\n" PROGRAM("y = Gravity"), "did you mean 'gravity'?");
    BAD_TYPE("type real = f64\nprogram p() -> (y: rael) {}", "did you mean 'real'?");
    BAD_TYPE("program p() -> (y: double) {}", "write 'f64' or 'f32'");
    BAD_TYPE("program p() -> (y: complex) {}", "the element types are");
    BAD_TYPE(PROGRAM("y = reduce(mux, 0.0) v in x { v }"), "did you mean 'mul'?");
    BAD_TYPE(PROGRAM("y = neg(1.0)"), "unknown function 'neg'");
    BAD_TYPE(PROGRAM("y = x(1)"), "indexed with [ ]");
}

Test(parse_errors, the_builders_errors_point_at_the_operator)
{
    BAD_TYPE(PROGRAM("y = x[0] + f32(x[1])"), ":2:10:");
    BAD_TYPE(PROGRAM("y = select(x[0] and true, 1, 2)"), "'and'");
    BAD_TYPE(PROGRAM("a = 1\ny = x"), ":3:1:");
}

Test(parse_errors, an_error_in_a_function_names_the_calls)
{
    BAD_TYPE("fn inner(a) { a + f32(a) }\nfn outer(a) { inner(a) }\n" PROGRAM("y = outer(x[0])"),
             "^\n  in the call of 'inner' at line 2\n  in the call of 'outer' at line 4");
    cr_expect_not_null(strstr(scan_last_error(), ":1:17:"));
}

Test(parse_errors, functions_are_closed_and_not_recursive)
{
    BAD_TYPE("fn f() { x[0] }\n" PROGRAM("y = f()"), "sees only its parameters");
    BAD_TYPE("fn f(a) { g(a) }\nfn g(a) { f(a) }\n" PROGRAM("y = f(1.0)"), ":2:11: this call of 'f' is recursive");
    BAD_TYPE("const a = b\nconst b = 1\n" PROGRAM("y = a"), "'b' is used before it is defined");
    BAD_TYPE("const a = a\n" PROGRAM("y = a"), "'a' is used before it is defined");
}

Test(parse_errors, a_rebinding_that_would_be_lost)
{
    BAD_TYPE(PROGRAM("y = 0.0; t = map i in n { y = x[i]; y }"), ":2:27: 'y' belongs outside");
    BAD_TYPE(PROGRAM("a = 0.0; y = if n > 0 { a = 1.0; a } else { a }"), "'a' belongs outside");
    BAD_TYPE(PROGRAM("a = 0.0; y = fold k in n with (s = 0.0) { if k > 0 { a = 1.0 } }"), "'a' belongs outside");
    BAD_TYPE(PROGRAM("y = fold k in n with (s = 0.0) { t = fold j in n with (u = 0.0) { s = u } }"),
             "'s' belongs outside");
    BAD_TYPE(PROGRAM("y = fold k in n with (s = 0.0) { x[k] = s }"), "'x' belongs outside");
}

Test(parse_errors, names_end_with_their_braces)
{
    BAD_TYPE(PROGRAM("if n > 0 { a = 1.0 }\ny = a"), "only some branches of the 'if' at line 2");
    BAD_TYPE(PROGRAM("if n > 0 { a = 1.0 } else { if n > 1 { a = 2.0 } }\ny = a"), "only some branches");
    BAD_TYPE(PROGRAM("t = map i in n { a = x[i]; a }; y = a"), "unknown name 'a'");
    BAD_TYPE(PROGRAM("y = fold k in n with (s = x[k]) { s = s }"), "unknown name 'k'");
    BAD_TYPE(PROGRAM("y = fold k in n with (a = 1.0, b = a) { a = b } final (a)"), "unknown name 'a'");
    BAD_TYPE(PROGRAM("_ = 1.0; y = _"), "cannot be read");
}

Test(parse_errors, outputs_must_be_bound)
{
    BAD_TYPE(PROGRAM(""), ":1:26: the output 'y' is never bound");
    BAD_TYPE(PROGRAM("if n > 0 { y = 1.0 }"), "'y' is bound in only some branches");
    BAD_TYPE(PROGRAM("y = y + 1"), "read before it is bound");
}

Test(parse_errors, a_name_is_declared_once)
{
    BAD_TYPE("const a = 1\nconst a = 2\n" PROGRAM("y = a"), "already a constant");
    BAD_TYPE("fn f() { 1 }\nfn f() { 2 }\n" PROGRAM("y = f()"), "already a function");
    BAD_TYPE("type f64 = f32\n" PROGRAM("y = 1"), "already a type");
    BAD_TYPE("program p(a, a: f64) -> (y: f64) { y = a }", "already an input");
    BAD_TYPE("program p(a: f64) -> (y: f64, y: f32) { y = a }", "already an output");
    BAD_TYPE("fn f(a, a) { a }\n" PROGRAM("y = f(1, 2)"), "'a' is declared twice");
    BAD_TYPE(PROGRAM("t = map i in n, i in n { 1 }"), "'i' is declared twice");
    BAD_TYPE(PROGRAM("y = fold k in n with (k = 0.0) {}"), "'k' is declared twice");
    BAD_TYPE(PROGRAM("y = fold k in n with (s = 0.0) {} then fold k in n with (s = 1.0) {}"), "'s' is declared twice");
}

Test(parse_errors, counts_of_values)
{
    BAD_TYPE(PROGRAM("y, z = 1.0"), "takes 2 values, but the right side gives 1");
    BAD_TYPE(PROGRAM("y = 1 + fold k in n with (a = 0, b = 0) {}"), "gives 2 values where one is needed");
    BAD_TYPE(PROGRAM("y = if n > 0 { 1.0 } else { 1.0, 2.0 }"), "gives 2 values, but the first one gives 1");
    BAD_TYPE(PROGRAM("t = scan k in n with (a = 0, b = 0) { prologue { yield a } body {} }"), "its whole state");
    BAD_TYPE(PROGRAM("t = scan k in n { a = 1 }"), "must yield");
    BAD_TYPE(PROGRAM("t = fold k in n { a = 1 }"), "a fold needs state");
    BAD_TYPE(PROGRAM("y = reduce(add, 0.0) v in x { v, v }"), "one value, not 2");
    BAD_TYPE(PROGRAM("t = scatter(x) v in x { v }"), "two values");
    BAD_TYPE("fn both(a, b) { a, b }\n" PROGRAM("y = reduce(both, 0.0) v in x { v }"), "must combine two into one");
    BAD_TYPE(PROGRAM("y = pow(1.0)"), "'pow' takes 2 arguments, but is given 1");
    BAD_TYPE("fn f(a) { a }\n" PROGRAM("y = f()"), "'f' takes 1 argument, but is given 0");
    BAD_TYPE(PROGRAM("t = transpose([x], n, 0)"), "written as a number");
}

Test(parse_errors, how_blocks_end)
{
    BAD_SYNTAX(PROGRAM("x[0]"), "this value is not used");
    BAD_SYNTAX(PROGRAM("t = map i in n { x[i]; 1.0 }"), "this value is not used");
    BAD_SYNTAX(PROGRAM("t = scan k in n with (s = 0.0) { s + 1 }"), "or yield it");
    BAD_SYNTAX(PROGRAM("t = map i in n { a = 1 }"), "must end in a value");
    BAD_SYNTAX(PROGRAM("y = fold k in n with (s = 0.0) { yield s }"), "'yield' can only");
    BAD_SYNTAX(PROGRAM("t = scan k in n { yield 1; a = 2 }"), "'yield' can only");
    BAD_SYNTAX(PROGRAM("t = scan k in n { if k > 0 { yield 1 } }"), "'yield' can only");
    BAD_SYNTAX(PROGRAM("y = if n > 0 { 1.0 }"), "needs an 'else'");
    BAD_SYNTAX(PROGRAM("if n > 0 { y = 1.0 } else { 2.0 }"), "this branch ends in a value");
    BAD_TYPE(PROGRAM("y = if n > 0 { a = 1.0 } else { a = 2.0 }"), "has no value");
}

Test(parse_errors, malformed_constructs)
{
    BAD_SYNTAX("", ":1:1: the text ends without a 'program'");
    BAD_SYNTAX(PROGRAM("y = 1.0") "const late = 1", "one program comes last");
    BAD_SYNTAX(PROGRAM("y = (1.0 +\n 2.0"), "expected ')' to close the '(' at line 2");
    BAD_SYNTAX(PROGRAM("final = 1.0"), "the reserved word 'final'");
    BAD_SYNTAX(PROGRAM("y + 1 = 2.0"), "can stand before '='");
    BAD_SYNTAX(PROGRAM("x[1:] = 2.0"), "a slice cannot be replaced");
    BAD_SYNTAX(PROGRAM("y = x[]"), "expected an index");
    BAD_SYNTAX(PROGRAM("y = []"), "at least one element");
    BAD_SYNTAX(PROGRAM("t = map (a, b) in zip(x) { a }"), "zip needs one array for each");
    BAD_SYNTAX(PROGRAM("t = map i in n where i > 0 { i }"), "takes no 'where'");
    BAD_SYNTAX(PROGRAM("t = scan k in n { prologue { yield 1 } }"), "expected 'body'");
    BAD_SYNTAX(PROGRAM("t = scan k in n { body { yield 1 } prologue { yield 1 } }"), "listed as they run");
    BAD_SYNTAX(PROGRAM("y = while false with (s = 0.0) {} then fold k in n {}"), "between scans and folds");
}

Test(parse_errors, habits_from_other_languages_get_advice)
{
    BAD_SYNTAX(PROGRAM("y = x[0] ^ 2"), "write '**'");
    BAD_SYNTAX(PROGRAM("t = true && false"), "write 'and'");
    BAD_SYNTAX(PROGRAM("if n = 1 { y = 1.0 }"), "compare with '=='");
    BAD_SYNTAX(PROGRAM("a, b = (1, 2)"), "there are no tuples");
}
