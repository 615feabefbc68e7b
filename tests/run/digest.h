// Each program prints a digest for each group of results, to be compared with what a peer compiler's build prints.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static uint64_t digest;

NOINLINE static void note(uint64_t value) {
    digest = (digest ^ value) * 0x9e3779b97f4a7c15u;
    digest ^= digest >> 29;
}

NOINLINE static void report(const char *group) {
    printf("%s %016llx\n", group, (unsigned long long)digest);
    digest = 0;
}

static const uint64_t samples[] = {
    0, 1, 2, 7, 31, 100, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff,
    0x100000000, 0x123456789abcdef1, 0x7fffffffffffffff, 0x8000000000000000, 0xfedcba9876543210, -129, -2, -1,
};
