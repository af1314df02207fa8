/* A program's lifetime, and the public queries about its arguments. */
#include "ir/program.h"

#include "base/text.h"

#include <limits.h>
#include <scanjit/scanjit.h>
#include <string.h>

scan_program *program_share(const scan_program *program)
{
    scan_program *shared = (scan_program *)program;
    atomic_fetch_add(&shared->owners, 1);
    return shared;
}

void scan_program_free(scan_program *program)
{
    if (program && atomic_fetch_sub(&program->owners, 1) == 1)
        arena_free(program->memory);
}

const char *scan_program_name(const scan_program *program)
{
    return program ? program->name : NULL;
}

size_t scan_argument_count(const scan_program *program)
{
    return program ? (size_t)program->arguments.count : 0;
}

const char *scan_argument_name(const scan_program *program, size_t argument)
{
    return argument < scan_argument_count(program) ? program->arguments.at[argument].name : NULL;
}

scan_role scan_argument_role(const scan_program *program, size_t argument)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the header promises 0 past the last argument */
    return argument < scan_argument_count(program) ? program->arguments.at[argument].role : (scan_role)0;
}

scan_dtype scan_argument_dtype(const scan_program *program, size_t argument)
{
    return argument < scan_argument_count(program) ? program->graph->arguments.at[argument]->dtype : SCAN_BOOL;
}

int scan_argument_rank(const scan_program *program, size_t argument)
{
    return argument < scan_argument_count(program) ? program->graph->arguments.at[argument]->rank : -1;
}

const char *scan_argument_extent(const scan_program *program, size_t argument, int axis)
{
    bool exists = axis >= 0 && axis < scan_argument_rank(program, argument);
    return exists ? program->arguments.at[argument].extents[axis] : NULL;
}

const char *const attribute_names[ATTRIBUTE_COUNT] = {"units", "long_name", "standard_name", "positive"};

const char *scan_argument_attribute(const scan_program *program, size_t argument, const char *attribute)
{
    for (int i = 0; attribute && argument < scan_argument_count(program) && i < ATTRIBUTE_COUNT; i++)
        if (strcmp(attribute, attribute_names[i]) == 0)
            return program->arguments.at[argument].attributes[i];
    return NULL;
}

const void *scan_argument_default(const scan_program *program, size_t argument)
{
    bool has_one = argument < scan_argument_count(program) && program->arguments.at[argument].is_parameter;
    return has_one ? &program->arguments.at[argument].fallback : NULL;
}

static scan_array program_default(const scan_program *program, size_t argument)
{
    return (scan_array){(void *)scan_argument_default(program, argument),
                        .dtype = scan_argument_dtype(program, argument)};
}

bool program_lacks_parameters(const scan_program *program, size_t count)
{
    return scan_argument_default(program, count) != NULL;
}

void program_add_defaults(const scan_program *program, const scan_array *args, size_t count, scan_array *all)
{
    for (size_t i = 0; i < scan_argument_count(program); i++)
        all[i] = i < count ? args[i] : program_default(program, i);
}

const scan_source *scan_program_source(const scan_program *program, size_t number)
{
    return program && number < (size_t)program->sources.count ? &program->sources.at[number] : NULL;
}

const char *scan_program_warning(const scan_program *program, size_t number)
{
    return program && number < (size_t)program->warnings.count ? program->warnings.at[number] : NULL;
}

scan_status scan_argument_find(const scan_program *program, const char *name, size_t *argument)
{
    if (!program || !name || !argument)
        return error_set(SCAN_ERROR_USAGE, "scan_argument_find was given a null pointer");
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        if (strcmp(program->arguments.at[i].name, name) == 0) {
            *argument = i;
            return SCAN_OK;
        }
    }
    suggestion nearest = {.wanted = name};
    vec_each (each, program->arguments)
        suggestion_offer(&nearest, each->name);
    return error_set(SCAN_ERROR_ARGUMENT, "'%s' has no argument '%s'%s", program->name, name,
                     suggestion_phrase(&nearest));
}

scan_status scan_arguments_in_order(const scan_program *program, const char *const *names, const scan_array *args,
                                    size_t count, scan_array *ordered)
{
    enum { NOT_GIVEN = INT_MIN };
    if (!program || !ordered || (count && (!names || !args)))
        return error_set(SCAN_ERROR_USAGE, "%s was given a null pointer", __func__);
    size_t wanted = scan_argument_count(program), number;
    for (number = 0; number < wanted; number++)
        ordered[number].rank = NOT_GIVEN;
    for (size_t i = 0; i < count; i++) {
        scan_status status = scan_argument_find(program, names[i], &number);
        if (status != SCAN_OK)
            return status;
        if (ordered[number].rank != NOT_GIVEN)
            return error_set(SCAN_ERROR_ARGUMENT, "argument '%s' is given twice", names[i]);
        ordered[number] = args[i];
    }
    for (number = 0; number < wanted; number++)
        if (ordered[number].rank == NOT_GIVEN && !(ordered[number] = program_default(program, number)).data)
            return error_set(SCAN_ERROR_ARGUMENT, "argument '%s' of '%s' is missing",
                             scan_argument_name(program, number), program->name);
    return SCAN_OK;
}

#define DEFINE_ARRAY_HELPER(suffix, type, dtype)                                                             \
    scan_array scan_array_##suffix(const type *data, int rank, const int64_t *shape, const int64_t *strides) \
    {                                                                                                        \
        return (scan_array){(void *)data, dtype, rank, shape, strides};                                      \
    }

DEFINE_ARRAY_HELPER(bool, bool, SCAN_BOOL)
DEFINE_ARRAY_HELPER(i32, int32_t, SCAN_I32)
DEFINE_ARRAY_HELPER(i64, int64_t, SCAN_I64)
DEFINE_ARRAY_HELPER(f32, float, SCAN_F32)
DEFINE_ARRAY_HELPER(f64, double, SCAN_F64)
