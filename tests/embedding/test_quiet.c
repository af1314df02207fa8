/* The library prints only when a variable asks it to. */
#include "support/children.h"
#include "support/folder.h"
#include "support/sums.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(quiet, .init = folder_create, .fini = folder_remove, .timeout = SUITE_SECONDS);

static bool meet_errors(void)
{
    scan_program *program;
    scan_kernel *kernel = NULL;
    int64_t zero = 0, quotient;
    scan_array args[] = {scan_array_i64(&zero, 0, NULL, NULL), scan_array_i64(&quotient, 0, NULL, NULL)};
    bool as_expected = scan_program_parse("program", &program) == SCAN_ERROR_SYNTAX &&
                       scan_program_parse("program p(d: i64) -> (q: i64) { q = 1 // d }", &program) == SCAN_OK &&
                       scan_jit_compile(program, NULL, &kernel) == SCAN_OK &&
                       scan_kernel_run(kernel, args, 1) != SCAN_OK && scan_kernel_run(kernel, args, 2) != SCAN_OK;
    scan_kernel_free(kernel);
    scan_program_free(program);
    return as_expected;
}

static bool emit_for_each_target(void)
{
    const char *const targets[] = {"host", "x86-64", "avx2", "avx512", "aarch64"};
    scan_program *program = NULL;
    scan_options *options = NULL;
    bool is_right = sums_parse(1, &program) == SCAN_OK && scan_options_new(&options) == SCAN_OK;
    for (int i = 0; is_right && i < 5; i++) {
        char *code = NULL;
        is_right = scan_options_set_target(options, targets[i]) == SCAN_OK &&
                   scan_emit(program, options, "asm", &code) == SCAN_OK;
        scan_text_free(code);
    }
    scan_options_free(options);
    scan_program_free(program);
    return is_right;
}

/* A damaged entry, a hit, a miss, a folder that is not private, errors, and LLVM's other back ends. */
static bool work_with_output_captured(void *context)
{
    (void)context;
    const char *const names[] = {"out", "err"};
    for (int i = 0; i < 2; i++) {
        int file = open(folder_below(names[i]), O_WRONLY | O_CREAT, 0600);
        if (file < 0 || dup2(file, STDOUT_FILENO + i) < 0)
            return false;
    }
    bool is_right = true;
    for (int round = 0; round < 2; round++)
        is_right = is_right && sums_round(1, NULL);
    is_right = is_right && sums_round(2, NULL) && chmod(folder_path(), 0770) == 0 && sums_round(1, NULL);
    return is_right && meet_errors() && (getenv("SCAN_DUMP") || emit_for_each_target()) && fflush(NULL) == 0;
}

/* What the work prints on standard error with that variable set. */
static const char *printed_with(const char *variable, const char *value)
{
    static file_bytes printed;
    cr_assert(sums_round(1, NULL));
    file_write(folder_list("*").last_path, "damaged", 7);
    setenv(variable, value, 1);
    cr_assert(child_succeeded(child_start(work_with_output_captured, NULL)));
    cr_assert_eq(folder_list("out").bytes, 0);
    file_read(folder_below("err"), &printed);
    return (const char *)printed.at;
}

Test(quiet, nothing_is_printed_unasked)
{
    const char *printed = printed_with("SCAN_LOG", "0");
    cr_assert_str_empty(printed, "%s", printed);
}

Test(quiet, the_log_tells_what_the_cache_did)
{
    const char *printed = printed_with("SCAN_LOG", "1");
    const char *const phrases[] = {"is damaged", "disk cache hit", "cache miss", "others can write to it",
                                   "widen took"};
    for (int i = 0; i < 5; i++)
        cr_expect(strstr(printed, phrases[i]), "'%s' is not in the log", phrases[i]);
}

Test(quiet, a_dump_has_only_the_stages_named)
{
    const char *printed = printed_with("SCAN_DUMP", "ir,llvm");
    cr_expect(strstr(printed, "at stage 'ir'") && strstr(printed, "at stage 'llvm'"));
    cr_expect_null(strstr(printed, "at stage 'loops'"));
}
