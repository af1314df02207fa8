/* What a libFuzzer target defines. It aborts on a finding, and otherwise returns 0. */
#ifndef SCAN_TESTS_FUZZ_TARGET_H
#define SCAN_TESTS_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#endif
