/* Tests that run unchanged on a group of threads and on MPI ranks. A failed expectation does not end one, so the ranks
 * stay in step. */
#ifndef SCAN_TESTS_SCENARIO_H
#define SCAN_TESTS_SCENARIO_H

#include <scanjit/group.h>

enum { MOST_MEMBERS = 8 };

typedef struct member_data {
    scan_array args[2];
    int64_t value, result, pair[2], pairs[2], inbox[MOST_MEMBERS], outbox[MOST_MEMBERS];
    double real, real_result;
} member_data;

/* This process has the members from `first` on, and `data` is theirs. */
typedef struct world {
    scan_group *group;
    int64_t size, first, local;
    member_data *data;
    int failures;
} world;

typedef struct scenario {
    const char *name;
    void (*run)(world *w);
} scenario;

#define SCENARIO(function) {#function, function}

/* Each list ends with a null name. */
extern const scenario group_scenarios[], split_scenarios[];

/* `each` points at the data of each member in this process, whose rank is `rank`. */
#define for_members(w)                                                      \
    for (int64_t rank = (w)->first; rank < (w)->first + (w)->local; rank++) \
        for (member_data *each = &(w)->data[rank - (w)->first]; each; each = NULL)

#define EXPECT(w, condition) world_expect(w, condition, #condition, __FILE__, __LINE__)
#define EXPECT_OK(w, call) EXPECT(w, (call) == SCAN_OK)
#define EXPECT_ERROR(w, call, status, words) EXPECT(w, (call) == (status) && last_error_has(words))

bool world_expect(world *w, bool holds, const char *condition, const char *file, int line);
bool last_error_has(const char *words);

/* Member r starts with r + 1 as its value, and -1 as its result. Returns whether all went as expected here. */
bool scenario_run(const scenario *test, world w);

/* Runs a list on threads, and gives the name of the first that fails, or NULL. */
const char *scenarios_run_on_threads(const scenario *list, int64_t members);

#endif
