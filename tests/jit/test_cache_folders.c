/* Which folder is used, and when. A folder that cannot be used costs a compilation and is no error. */
#include "support/children.h"
#include "support/folder.h"
#include "support/sums.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOBODY = 65534 };

TestSuite(folders, .init = folder_create, .fini = folder_remove, .timeout = SUITE_SECONDS);

static unsigned mode_of(const char *path)
{
    struct stat status;
    cr_assert_eq(stat(path, &status), 0, "%s is missing", path);
    return status.st_mode & 0777;
}

static void expect_info(const char *wanted)
{
    char *info;
    ASSERT_OK(scan_cache_info(NULL, &info));
    cr_expect(strstr(info, wanted), "'%s' is not in:\n%s", wanted, info);
    scan_text_free(info);
}

Test(folders, the_counters_tell_where_code_came_from)
{
    setenv("SCAN_MAX_CACHE_MEMORY", "1M", 1);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(COMPILES, 1);
    ASSERT_COUNT(DISK_WRITES, 1);
    ASSERT_COUNT(EVICTIONS, 0);
    setenv("SCAN_MAX_CACHE_MEMORY", "0", 1);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(MEMORY_HITS, 1);
    ASSERT_COUNT(DISK_HITS, 0);
    ASSERT_COUNT(EVICTIONS, 1);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(DISK_HITS, 1);
    ASSERT_COUNT(COMPILES, 1);
    ASSERT_COUNT(DISK_WRITES, 1);
    ASSERT_COUNT(DISK_FAULTS, 0);
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): a counter of a later version */
    cr_assert_eq(scan_cache_count((scan_counter)(SCAN_COUNT_EVICTIONS + 1)), 0);
}

Test(folders, the_variable_wins_over_the_option_and_that_over_the_defaults)
{
    scan_options *options;
    ASSERT_OK(scan_options_new(&options));
    ASSERT_OK(scan_options_set_strategy(options, "id"));
    ASSERT_OK(scan_options_set_cache_dir(options, folder_below("option")));
    setenv("HOME", folder_below("home"), 1);
    setenv("XDG_CACHE_HOME", folder_below("xdg"), 1);
    setenv("SCAN_CACHE_DIR", "off", 1);
    cr_assert(sums_round(1, options));
    cr_assert_eq(folder_list("*").files, 0);
    setenv("SCAN_CACHE_DIR", folder_below("variable"), 1);
    cr_assert(sums_round(1, options));
    unsetenv("SCAN_CACHE_DIR");
    cr_assert(sums_round(1, options) && sums_round(1, NULL));
    unsetenv("XDG_CACHE_HOME");
    cr_assert(sums_round(1, NULL));
    const char *const entries[] = {"variable/*", "option/*", "xdg/scanjit/*", "home/.cache/scanjit/*"};
    for (int i = 0; i < 4; i++)
        cr_expect_eq(folder_list(entries[i]).files, 1, "%s", entries[i]);
    scan_options_free(options);
}

Test(folders, a_missing_folder_is_made_private_whatever_the_umask)
{
    umask(0);
    setenv("SCAN_CACHE_DIR", folder_below("a/b"), 1);
    expect_info("does not exist yet");
    cr_assert(sums_round(1, NULL));
    cr_assert_eq(mode_of(folder_below("a")), 0700);
    cr_assert_eq(mode_of(folder_below("a/b")), 0700);
    cr_assert_eq(mode_of(folder_list("a/b/*").last_path), 0600);
    expect_info("entries: 1\n");
}

Test(folders, a_folder_that_cannot_be_made)
{
    file_write(folder_below("file"), "", 0);
    setenv("SCAN_CACHE_DIR", folder_below("file/cache"), 1);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(DISK_FAULTS, 1);
    expect_info("not in use");
    ASSERT_OK(scan_cache_clear(NULL));
}

Test(folders, a_folder_that_others_can_write_to_is_neither_read_nor_written)
{
    cr_assert(sums_round(1, NULL));
    const mode_t modes[] = {0720, 0702, 01777};
    for (int i = 0; i < 3; i++) {
        cr_assert_eq(chmod(folder_path(), modes[i]), 0);
        cr_assert(sums_round(1, NULL));
        expect_info("others can write to it");
    }
    ASSERT_COUNT(DISK_HITS, 0);
    ASSERT_COUNT(DISK_WRITES, 1);
    cr_assert_eq(chmod(folder_path(), 0755), 0);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(DISK_HITS, 1);
}

Test(folders, an_entry_that_others_can_write_to_is_replaced)
{
    cr_assert(sums_round(1, NULL));
    folder_contents entry = folder_list("*");
    const mode_t modes[] = {0620, 0602};
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(chmod(entry.last_path, modes[i]), 0);
        cr_assert(sums_round(1, NULL));
        cr_assert_eq(mode_of(entry.last_path), 0600);
    }
    ASSERT_COUNT(DISK_HITS, 0);
}

Test(folders, a_link_in_place_of_an_entry_is_not_followed)
{
    cr_assert(sums_round(1, NULL));
    folder_contents entry = folder_list("*");
    cr_assert(link(entry.last_path, folder_below("target")) == 0 && unlink(entry.last_path) == 0);
    cr_assert_eq(symlink("target", entry.last_path), 0);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(DISK_HITS, 0);
}

Test(folders, what_another_user_owns_is_not_loaded)
{
    cr_assert(sums_round(1, NULL));
    if (geteuid() != 0 || chown(folder_list("*").last_path, NOBODY, NOBODY) != 0) {
        folder_remove(); /* a skipped test has no fini */
        cr_skip_test("only root can give a file away");
    }
    cr_assert(sums_round(1, NULL));
    cr_assert_eq(chown(folder_path(), NOBODY, NOBODY), 0);
    cr_assert(sums_round(1, NULL));
    ASSERT_COUNT(DISK_HITS, 0);
}

static bool hits_one_and_cannot_store_another(void)
{
    return sums_round(1, NULL) && sums_round(2, NULL) && scan_cache_count(SCAN_COUNT_DISK_HITS) == 1 &&
           scan_cache_count(SCAN_COUNT_DISK_FAULTS) == 1;
}

/* No mode stops root from writing. */
static bool use_as_an_ordinary_user(void *context)
{
    (void)context;
    setenv("SCAN_CACHE_DIR", ".", 1);
    return chdir(folder_path()) == 0 && (geteuid() != 0 || seteuid(NOBODY) == 0) &&
           hits_one_and_cannot_store_another() && scan_cache_clear(NULL) == SCAN_ERROR_IO;
}

Test(folders, a_read_only_folder_still_gives_hits)
{
    cr_assert(sums_round(1, NULL));
    cr_assert(chmod(folder_list("*").last_path, 0444) == 0 && chmod(folder_path(), 0555) == 0);
    cr_assert(child_succeeded(child_start(use_as_an_ordinary_user, NULL)));
    cr_assert_eq(folder_list("*").files, 1);
}

static bool use_with_little_room(void *room)
{
    return setrlimit(RLIMIT_FSIZE, room) == 0 && hits_one_and_cannot_store_another();
}

Test(folders, a_full_folder_still_gives_hits)
{
    cr_assert(sums_round(1, NULL));
    for (rlim_t room = 0; room <= 500; room += 500)
        cr_assert(child_succeeded(child_start(use_with_little_room, &(struct rlimit){room, room})));
    cr_assert_eq(folder_list("*").files, 1);
}

static bool build_source_with_little_room(void *room)
{
    scan_options *options = NULL;
    scan_kernel *kernel = NULL;
    bool refused = setrlimit(RLIMIT_FSIZE, room) == 0 && scan_options_new(&options) == SCAN_OK &&
                   scan_options_set_backend(options, SCAN_BACKEND_C) == SCAN_OK &&
                   sums_compile(1, options, &kernel) == SCAN_ERROR_IO && strstr(scan_last_error(), "program.c");
    scan_options_free(options);
    return refused;
}

Test(folders, source_past_the_limit_on_files_is_an_error_and_leaves_nothing_behind)
{
    setenv("TMPDIR", folder_path(), 1);
    cr_assert(child_succeeded(child_start(build_source_with_little_room, &(struct rlimit){500, 500})));
    cr_assert_eq(folder_list("*").files, 0);
}

Test(folders, clearing_removes_entries_and_nothing_else)
{
    file_write(folder_below("notes.kernel"), "mine", 4);
    cr_assert(sums_round(1, NULL) && sums_round(2, NULL));
    expect_info("entries: 2\n");
    ASSERT_OK(scan_cache_clear(NULL));
    expect_info("entries: 0\n");
    cr_assert_str_eq(folder_list("*").last_path, folder_below("notes.kernel"));
    cr_assert_eq(folder_list("*").files, 1);
}

Test(folders, cache_only_mode_runs_what_is_prepared_and_compiles_nothing)
{
    scan_options *options;
    scan_kernel *kernel;
    cr_assert(sums_round(1, NULL));
    ASSERT_OK(scan_options_new(&options));
    ASSERT_OK(scan_options_set_strategy(options, "mapPar"));
    ASSERT_OK(scan_options_set_cache_only(options, true));
    cr_assert_eq(sums_compile(2, options, &kernel), SCAN_ERROR_NOT_CACHED);
    cr_assert(strstr(scan_last_error(), folder_path()) && strstr(scan_last_error(), "'sums'"));

    ASSERT_OK(sums_compile(1, options, &kernel));
    sums_call *other_layout = sums_call_new(SUMS_FEW_COLUMNS, SCAN_ORDER_FORTRAN);
    cr_assert_eq(scan_kernel_run(kernel, other_layout->args, 2), SCAN_ERROR_NOT_CACHED);
    cr_assert(sums_run(kernel, 1, SUMS_MANY_COLUMNS, SCAN_ORDER_C));
    sums_call_free(other_layout);
    scan_kernel_free(kernel);
    scan_options_free(options);

    setenv("SCAN_CACHE_ONLY", "1", 1);
    cr_assert(sums_round(1, NULL));
    cr_assert_eq(sums_compile(2, NULL, &kernel), SCAN_ERROR_NOT_CACHED);
    ASSERT_COUNT(COMPILES, 1);
}
