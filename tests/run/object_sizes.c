// The sizes that `_FORTIFY_SOURCE` checks against: of allocations, and through offsets, selects and loops.
// levels: O2 Os
// without clang: its unoptimised build knows none of these sizes
#include <stdlib.h>

#define MOST(address) __builtin_object_size(address, 0)
#define LEAST(address) __builtin_object_size(address, 2)
#define EXACT(address) __builtin_dynamic_object_size(address, 0)
#define CHECK(holds) if (!(holds)) return __LINE__

__attribute__((alloc_size(2, 3), noinline)) void *table(char unused, unsigned rows, unsigned long width) {
    return calloc(rows, width);
}

volatile int zero, one = 1, twenty = 20;
char *volatile unknown;

int main(void) {
    int n = twenty, yes = one, no = zero;
    char small[10], large[40], variable[n];
    char *fixed = malloc(12), *grown = realloc(malloc(1), n), *grid = table(0, n, 3);
    CHECK(MOST(fixed) == 12 && MOST(fixed + 5) == 7 && LEAST(fixed + 12) == 0);
    CHECK(MOST(grown) == -1ul && LEAST(grown) == 0 && EXACT(grown) == 20);
    CHECK(EXACT(grid) == 60 && EXACT(grid + n) == 40 && EXACT(grid + 4 * n) == 0 && EXACT(grid - yes) == 0);
    CHECK(EXACT(variable + 1) == 19);

    char *either = no ? large : small + 2;
    CHECK(MOST(either) == 40 && LEAST(either) == 8 && EXACT(either) == 8);
    char *moved = fixed + (yes ? 2 : 8);
    CHECK(MOST(moved) == 10 && LEAST(moved) == 4);
    char *mixed = yes ? small : unknown;
    CHECK(MOST(mixed) == -1ul && EXACT(mixed) == -1ul);

    char *cursor = yes ? grid : large;
    for (int left = 60; left > 0; left -= n, cursor += n)
        CHECK(EXACT(cursor) == left);
    return 0;
}
