#include "cli/request.h"

#include <stdio.h>

#define WITH(name) (1U << FLAG_##name)
#define WITH_FILE_FLAGS (WITH(INPUT) | WITH(JOIN) | WITH(DIM) | WITH(SELECT) | WITH(IGNORE) | WITH(SLAB))
#define WITH_PARSER_FLAGS (WITH(DEFINE) | WITH(FOLDER) | WITH(STRICT) | WITH(AXIS) | WITH(TANGENT) | WITH(ADJOINT))
#define WITH_COMPILER_FLAGS \
    (WITH_PARSER_FLAGS | WITH_FILE_FLAGS | WITH(STRATEGY) | WITH(ORDER) | WITH(TARGET) | WITH(SLEEF_MATH))

const flag_about flags[FLAG_COUNT] = {
    [FLAG_INPUT] = {"input", 'i', "FILE", "take inputs by name from FILE.nc, FILE.json or a folder; may be repeated"},
    [FLAG_JOIN] = {"join", 0, NULL, "join the input files, and those that follow, along their record dimension"},
    [FLAG_DIM] = {"dim", 0, "SIZE=DIM[,DIM]", "the dimensions of the files that a size stands for; may be repeated"},
    [FLAG_SELECT] = {"select", 0, "DIM=I[:J[:STEP]]", "take these indices of a dimension, from 0 and without J"},
    [FLAG_IGNORE] = {"ignore-coordinate", 0, "DIM", "pair this dimension by index, whatever its coordinates say"},
    [FLAG_SLAB] = {"slab", 0, "MB", "how much of the arguments to hold at a time (default 16)"},
    [FLAG_OUTPUT] = {"output", 'o', "OUT", "the file to write; for 'run', FILE.nc, FILE.json, FILE.npy or a folder"},
    [FLAG_DEFINE] = {"define", 'D', "NAME=VALUE", "replace the value of a constant; may be repeated"},
    [FLAG_FOLDER] = {"import-path", 'I', "FOLDER", "look there too for imported modules; may be repeated"},
    [FLAG_STRICT] = {"strict", 0, NULL, "fail if there is any warning"},
    [FLAG_AXIS] = {"add-axis", 0, "SIZE[=NAME,...]",
                   "map the program over another axis of these inputs, or of all arrays"},
    [FLAG_TANGENT] = {"tangent", 0, "NAME,...", "also take NAME_tl, and give y_tl for each float output y"},
    [FLAG_ADJOINT] = {"adjoint", 0, "NAME,...", "also take y_ad for each float output y, and give NAME_ad"},
    [FLAG_DEPFILE] = {"depfile", 0, "FILE", "write a Make rule with the files that -o depends on"},
    [FLAG_JSON] = {"json", 0, NULL, "print one object of outputs, with floats that read back exactly"},
    [FLAG_CHECK] = {"check", 0, NULL, "stop where a NaN or an infinity is first made, and show print statements"},
    [FLAG_LANG] = {"lang", 0,
                   "scan|fortran|c|opencl|cuda|c-header|opencl-header|cuda-header|ir|rewritten|loops|lanes|llvm|asm",
                   "the source, header or stage to print"},
    [FLAG_SECONDS] = {"seconds", 0, "S", "how long to search (default 10)"},
    [FLAG_STRATEGY] = {"strategy", 's', "S", "the strategy (default auto); it wins over SCAN_STRATEGY"},
    [FLAG_ORDER] = {"order", 0, "c|f", "lay every array out in C or Fortran order (default: as given)"},
    [FLAG_THREADS] = {"threads", 0, "N", "the most threads to use (default: as OpenMP says)"},
    [FLAG_BACKEND] = {"backend", 0, "jit|interp|c|opencl",
                      "compiled code (default), the reference interpreter, or emitted source"},
    [FLAG_TARGET] = {"target", 0, "host|x86-64|avx2|avx512|zen3|zen4|aarch64|opencl|cuda",
                     "the instruction set or kind of GPU (default host)"},
    [FLAG_SLEEF_MATH] = {"sleef-math", 0, NULL, "take exp, log and pow from SLEEF, for the bits of version 0.1"},
    [FLAG_HELP] = {"help", 'h', NULL, "print this text"},
};

const command_about commands[COMMAND_NONE] = {
    [COMMAND_RUN] =
        {
            "run",
            "FILE",
            true,
            WITH_COMPILER_FLAGS | WITH(OUTPUT) | WITH(JSON) | WITH(CHECK) | WITH(THREADS) | WITH(BACKEND),
            "Compile a program and run it on data",
            "VALUE is a number, a JSON list, FILE.npy, FILE.json or FILE.nc:VARIABLE. A value given for an output is\n"
            "its shape and first contents; otherwise it starts as zeros. The program is mapped over the dimensions\n"
            "of a NetCDF file that it lacks. Without --json or -o, each output's shape, range and mean are printed.\n",
            "scanjit run examples/tridiag.scan a='[[0,1]]' b='[[2,2]]' c='[[1,0]]' d='[[4,5]]' --json",
        },
    [COMMAND_CHECK] =
        {
            "check",
            "FILE",
            false,
            WITH_PARSER_FLAGS,
            "Check a program or a module for errors and likely mistakes, and list its arguments",
            "",
            "scanjit check examples/kessler.scan",
        },
    [COMMAND_EXPLAIN] =
        {
            "explain",
            "FILE",
            true,
            WITH_COMPILER_FLAGS,
            "Show the rules that fire, the loops and temporaries, and a strategy that repeats them",
            "Values, as for 'run', are optional and give the memory layout.\n",
            "scanjit explain examples/tridiag.scan --order f",
        },
    [COMMAND_EMIT] =
        {
            "emit",
            "FILE",
            true,
            WITH_COMPILER_FLAGS | WITH(LANG) | WITH(OUTPUT) | WITH(DEPFILE),
            "Print a program as text, a Fortran module, C, OpenCL or CUDA, or at a stage of compilation",
            "--lang is required. Values, as for 'run', are optional and give the memory layout.\n",
            "scanjit emit examples/tridiag.scan --lang asm --target avx512 --order f",
        },
    [COMMAND_RULES] = {"rules", NULL, false, 0, "List the rules and named strategies", "", "scanjit rules"},
    [COMMAND_TUNE] =
        {
            "tune",
            "FILE",
            true,
            WITH_PARSER_FLAGS | WITH_FILE_FLAGS | WITH(ORDER) | WITH(TARGET) | WITH(SLEEF_MATH) | WITH(THREADS) |
                WITH(SECONDS),
            "Search for the fastest strategy for given sizes and layout",
            "Give sizes as NAME=N, or values as for 'run'. Inputs without a value are made up: floats between 0.5 and\n"
            "1.5, and ones in integer arrays. Give real values where the work depends on the data.\n",
            "scanjit tune examples/tridiag.scan n=4096 nz=80 --order f --seconds 2",
        },
    [COMMAND_VERIFY] =
        {
            "verify",
            "FILE",
            true,
            WITH_COMPILER_FLAGS | WITH(THREADS) | WITH(BACKEND),
            "Run the Taylor and symmetry tests of a program's derivatives on data",
            "Give values as for 'run'. The last --tangent or --adjoint names the inputs to perturb, and both\n"
            "derivatives are tested. Without either, every float input is perturbed.\n"
            "The exit status is 1 if a column fails.\n",
            "scanjit verify examples/tridiag.scan a='[[0,1]]' b='[[2,2]]' c='[[1,0]]' d='[[4,5]]' --adjoint b,d",
        },
    [COMMAND_CACHE] =
        {
            "cache",
            "info|clear",
            false,
            0,
            "Describe or empty the disk cache of compiled kernels",
            "SCAN_CACHE_DIR names its folder; 'off' disables it.\n",
            "scanjit cache info",
        },
};

bool command_takes(command which, flag option)
{
    return option == FLAG_HELP || (commands[which].flags >> option & 1);
}

void print_overview(void)
{
    printf("scanjit compiles column scans to threaded vector code.\n\n"
           "Usage: scanjit COMMAND [ARGUMENT]...\n"
           "       scanjit --version\n\n");
    for (int i = 0; i < COMMAND_NONE; i++)
        printf("  %-8s %s\n", commands[i].name, commands[i].summary);
    printf(
        "\n'scanjit COMMAND --help' has the details. The exit status is 0, 1 for an error in a program or its data,\n"
        "or 2 for one in the command line.\n\nExample:\n  %s\n",
        commands[COMMAND_RUN].example);
}

static void print_flag(const flag_about *about)
{
    enum { SUMMARY_COLUMN = 28 };
    int width = about->letter ? printf("  -%c, ", about->letter) : printf("      ");
    width += printf("--%s %s", about->name, about->value ? about->value : "");
    if (width >= SUMMARY_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", SUMMARY_COLUMN - width, "", about->summary);
}

void print_help(command which)
{
    const command_about *about = &commands[which];
    printf("Usage: scanjit %s%s%s%s%s\n\n%s.\n%s\n", about->name, about->operand ? " " : "",
           about->operand ? about->operand : "", about->takes_values ? " [NAME=VALUE]..." : "",
           about->flags ? " [OPTION]..." : "", about->summary, about->details);
    for (int i = 0; i < FLAG_COUNT; i++)
        if (command_takes(which, i))
            print_flag(&flags[i]);
    printf("\nExample:\n  %s\n", about->example);
}
