// Switches of each shape, tried on every value near a case: tables, bit tests, ranges and searches.
#include "wide.h"
#include <limits.h>
#include <stdio.h>

#define SWITCH(name, type, cases) \
    __attribute__((noinline)) int name(type value) { int r = 1; switch (value) { cases } return r; }

SWITCH(table, int, case -2: r = 5; case -1: r *= 3; break; case 0: return 9; case 2: case 5: r = 7; break; case 3: r--;)
SWITCH(bits, unsigned char, case 9: case 10: case 13: case 32: case 70: r = 2; break; case 44: case 46: case 59: r = 3;)
SWITCH(wraps, unsigned char, case 126: r++; case 127: r++; case 128: r++; case 129: r++; case 255: r++; case 0: r++;)
SWITCH(ranges, long long, case -900 ... -10: r = 2; break; case 5 ... 60: r = 3; break; case 99: default: r = 4;)
SWITCH(sparse, long long, case LLONG_MIN: r++; case -70000: r++; case -3: r++; case 100: r++;
       case 1LL << 40: r++; case LLONG_MAX: r++;)
SWITCH(clusters, short, case 1: r++; case 2: r++; case 3: r++; case 4: r++; case 500: r++; case 900: r++; case 901: r++;
       case 903: r++; case 904: r++; case -800: r++; case -600: r++;)
SWITCH(wide, __int128, case 1: r++; case 2: r++; case 3: r++; case 5: r++; case ((__int128)1 << 64) + 2: r++;)
SWITCH(total, unsigned, case 0: r++; case 1: r++; case 2: r++; case 4: r++; break; default: __builtin_unreachable();)

int main(void) {
    const long long centres[] = {0, -70000, 1LL << 32, 1LL << 40, LLONG_MAX};
    for (int centre = 0; centre < 5; centre++) {
        unsigned sum = 0;
        for (long long step = -1000; step <= 1000; step++) {
            long long v = (unsigned long long)centres[centre] + step;
            int results[] = {table(v), bits(v), wraps(v), ranges(v), sparse(v), clusters(v), wide(v),
                             wide(v + ((__int128)1 << 64)), total((v & 3) == 3 ? 4 : v & 3)};
            for (int i = 0; i < 9; i++) sum = sum * 31 + results[i];
        }
        printf("%08x\n", sum);
    }
}
