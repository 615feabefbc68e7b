// Functions with `preserve_most`, `preserve_all` and `preserve_none`, and their callers. Each compiler builds one side.
#include <stdio.h>

#define MOST __attribute__((preserve_most, noinline))
#define ALL __attribute__((preserve_all, noinline))
#define NONE __attribute__((preserve_none, noinline))
#define EACH(x) x(a) x(b) x(c) x(d) x(e) x(f) x(g) x(h) x(i) x(j) x(k) x(l) x(m)
#define PARAMETER(name) long name,
#define ARGUMENT(name) name,
#define MIX(name) sum = sum * 3 + name;
#define LOAD(name) long name = *next++;
#define VECTOR(name) Pair pair_##name = *(const volatile Pair *)--next;
#define CHECK(name) name += pair_##name[0] - 2 * pair_##name[1];

typedef long Pair __attribute__((vector_size(16), aligned(8)));
struct large { long words[5]; };
typedef __attribute__((preserve_none)) long Many(EACH(PARAMETER) double real);

ALL void OTHER(print)(double);
MOST void OTHER(log)(int);
MOST long OTHER(twice)(long);
MOST struct large OTHER(fill)(long);
NONE struct large OTHER(spread)(long, __int128);
Many OTHER(many), OTHER(forward);

ALL void THIS(print)(double real) { printf("%g %g\n", real, real * 3); }
MOST void THIS(log)(int number) { printf("log %d\n", number); }
MOST long THIS(twice)(long number) { return number ? printf("%ld\n", number) + 2 * number : 0; }
MOST struct large THIS(fill)(long word) { return (struct large){{word, 1, 2, 3, -word}}; }
NONE struct large THIS(spread)(long word, __int128 wide) { return (struct large){{word, wide, wide >> 64}}; }

NONE long THIS(many)(EACH(PARAMETER) double real) {
    long sum = puts("many") * 0 + real;
    EACH(MIX)
    return sum;
}

// clang has no register left for the address.
#ifdef __CANDOR__
static Many *volatile destination = OTHER(many);
#else
#define destination OTHER(many)
#endif

NONE long THIS(forward)(EACH(PARAMETER) double real) {
    a ^= l;
    __attribute__((musttail)) return destination(EACH(ARGUMENT) real + 1);
}

// The values fill every register that each call leaves alone.
long THIS(caller)(const volatile long *next) {
    EACH(LOAD)
    EACH(VECTOR)
    OTHER(print)(a);
    EACH(CHECK)
    OTHER(log)(a);
    long sum = OTHER(twice)(b);
    sum += OTHER(fill)(c).words[4];
    EACH(MIX)
    sum += OTHER(forward)(EACH(ARGUMENT) 2.5);
    sum += OTHER(spread)(d, (__int128)e << 64).words[2];
    EACH(MIX)
    return sum;
}
