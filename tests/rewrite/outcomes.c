#include "outcomes.h"

#include <stdio.h>
#include <string.h>

scan_program *subject_parse(subject program)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", CASES_DIR, program.case_file ? program.case_file : "");
    scan_program *parsed = NULL;
    EXPECT_OK(program.text ? scan_program_parse(program.text, &parsed) : scan_program_parse_file(path, &parsed));
    return parsed;
}

scan_options *options_forcing(const char *strategy)
{
    scan_options *options = NULL;
    EXPECT_OK(scan_options_new(&options));
    EXPECT_OK(scan_options_force_strategy(options, strategy));
    return options;
}

const char *section_of(const char *explanation, const char *heading)
{
    static char section[1 << 16];
    char title[80];
    snprintf(title, sizeof title, "\n%s:\n", heading);
    const char *start = strstr(explanation, title);
    cr_assert_not_null(start, "no '%s' in\n%s", heading, explanation);
    size_t length = 0;
    for (const char *line = start ? start + strlen(title) : ""; *line == ' '; line += strcspn(line, "\n") + 1) {
        size_t width = strcspn(line, "\n") - 1;
        cr_assert_lt(length + width, sizeof section);
        const char *place = memmem(line, width, ", line ", strlen(", line "));
        width = place ? (size_t)(place - line) - 1 : width;
        memcpy(section + length, line + 2, width);
        section[length + width - 1] = '\n';
        length += width;
    }
    section[length ? length - 1 : 0] = '\0';
    return section;
}

const char *explained(subject program, const char *strategy, const char *heading)
{
    scan_program *parsed = subject_parse(program);
    scan_options *options = options_forcing(strategy);
    char *explanation = NULL;
    EXPECT_OK(scan_explain(parsed, options, &explanation));
    const char *section = section_of(explanation, heading);
    scan_text_free(explanation);
    scan_options_free(options);
    scan_program_free(parsed);
    return section;
}

int count_in_code(subject program, const char *strategy, const char *stage, const char *phrase)
{
    scan_program *parsed = subject_parse(program);
    scan_options *options = options_forcing(strategy);
    char *code = NULL;
    EXPECT_OK(scan_emit(parsed, options, stage, &code));
    int count = 0;
    for (const char *at = strstr(code, phrase); at; at = strstr(at + 1, phrase))
        count++;
    scan_text_free(code);
    scan_options_free(options);
    scan_program_free(parsed);
    return count;
}

void expect_phrase(const char *text, const char *phrase)
{
    cr_expect_not_null(strstr(text, phrase), "expected \"%s\" in:\n%s", phrase, text);
}

void expect_reproduced(const scan_program *program, const char *strategy, scan_order order)
{
    scan_options *options = options_forcing(strategy);
    char *explanation = NULL, *code = NULL, *again = NULL;
    EXPECT_OK(scan_options_set_order(options, order));
    EXPECT_OK(scan_explain(program, options, &explanation));
    EXPECT_OK(scan_emit(program, options, "lanes", &code));
    const char *steps = section_of(explanation, "strategy that reproduces this");
    cr_expect(strncmp(steps, "auto", 4) != 0 && !strstr(steps, " auto"), "auto is not spelt out in %s", steps);
    EXPECT_OK(scan_options_force_strategy(options, steps));
    EXPECT_OK(scan_emit(program, options, "lanes", &again));
    cr_expect(strcmp(code, again) == 0, "on %s, '%s' does not repeat '%s'", scan_program_name(program), steps,
              strategy);
    scan_text_free(again);
    scan_text_free(code);
    scan_text_free(explanation);
    scan_options_free(options);
}

static void expect_section(subject program, const char *strategy, const char *heading, const char *expected)
{
    const char *found = explained(program, strategy, heading);
    cr_expect(strcmp(found, expected) == 0, "'%s' gives\n%s\ninstead of\n%s", strategy, found, expected);
}

void expect_steps(subject program, const char *strategy, const char *steps)
{
    expect_section(program, strategy, "strategy that reproduces this", steps);
}

void expect_loops(subject program, const char *strategy, const char *loops)
{
    expect_section(program, strategy, "loops", loops);
    scan_program *parsed = subject_parse(program);
    expect_reproduced(parsed, strategy, SCAN_ORDER_C);
    EXPECT_SAME(.program = parsed, .sizes = program.sizes, .strategy = strategy, .threads = 2);
    EXPECT_SAME(.program = parsed, .sizes = program.sizes, .strategy = strategy, .layout.order = ORDER_FORTRAN);
    scan_program_free(parsed);
}

void expect_same_bits(subject program, const char *strategy)
{
    for (int order = ORDER_C; order <= ORDER_FORTRAN; order++)
        EXPECT_SAME(.text = program.text, .case_file = program.case_file, .sizes = program.sizes, .strategy = strategy,
                    .layout.order = order);
}

void expect_stopped(subject program, const char *strategy, scan_status status, const char *phrase)
{
    scan_program *parsed = subject_parse(program);
    scan_options *options = options_forcing(strategy);
    scan_kernel *kernel = NULL;
    scan_status found = scan_jit_compile(parsed, options, &kernel);
    cr_expect_eq(found, status, "'%.200s' ends with status %d: %s", strategy, found, scan_last_error());
    cr_expect_null(kernel);
    expect_phrase(scan_last_error(), phrase);
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(parsed);
}

void expect_declined(subject program, const char *strategy, const char *phrase)
{
    expect_stopped(program, strategy, SCAN_ERROR_STRATEGY, phrase);
}

guarded_array *output_for(const char *text, const scan_options *options, const guarded_array *input, test_layout layout)
{
    scan_program *program = subject_parse((subject){.text = text});
    guarded_array *output = guarded_new(input->view.dtype, input->view.rank, input->shape, layout);
    scan_kernel *kernel = NULL;
    EXPECT_OK(scan_jit_compile(program, options, &kernel));
    EXPECT_OK(scan_kernel_run(kernel, (scan_array[]){input->view, output->view}, 2));
    scan_kernel_free(kernel);
    scan_program_free(program);
    return output;
}
