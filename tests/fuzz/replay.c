/* Stands in for libFuzzer in an ordinary build: gives a target each file that the patterns match. */
#include "target.h"

#include <glob.h>
#include <stdbool.h>
#include <stdio.h>

static bool replay(const char *path)
{
    static uint8_t bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return false;
    }
    size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    printf("%s\n", path);
    fflush(stdout);
    return LLVMFuzzerTestOneInput(bytes, length) == 0;
}

int main(int argc, char **argv)
{
    int passed = 0, failed = 0;
    for (int i = 1; i < argc; i++) {
        glob_t found = {0};
        glob(argv[i], GLOB_NOCHECK, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            *(replay(found.gl_pathv[j]) ? &passed : &failed) += 1;
        globfree(&found);
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed || !passed;
}
