// Frames of every kind: aligned at run time, dynamic, both, variadic, and left by a jump.
#include "digest.h"
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>

struct large { long words[40]; };
struct odd { char bytes[23]; };
struct aligned { _Alignas(64) long word; };

NOINLINE static void fill(void *memory, unsigned size, unsigned align) {
    note((uintptr_t)memory % align);
    memset(memory, size, size);
}

NOINLINE static long many(long a, long b, long c, long d, long e, long f, char g, long h, short i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}

NOINLINE static long by_value(struct odd odd, struct aligned aligned, struct large large) {
    note((uintptr_t)&aligned % 64);
    return odd.bytes[22] + aligned.word + large.words[39];
}

NOINLINE static void realigned(long a, long b, long c, long d, long e, long f, long on_stack) {
    _Alignas(128) char buffer[40];
    fill(buffer, sizeof buffer, 128);
    note(many(a, b, c, d, e, f, 1, on_stack, 2) + buffer[39]);
}

NOINLINE static void dynamic(unsigned size) {
    _Alignas(64) char fixed[8];
    char *first = alloca(size), *second = __builtin_alloca_with_align(size + 1, 256 * 8);
    fill(fixed, sizeof fixed, 64); fill(first, size, 8); fill(second, size + 1, 256);
    for (unsigned round = 1; round < 50; round++) {
        char array[size * round];
        fill(array, sizeof array, 1);
        note(many(1, 2, 3, 4, 5, 6, array[0], first[size - 1], second[size]) + array[sizeof array - 1] + fixed[7]);
    }
}

NOINLINE static unsigned leaf(unsigned n) {
    volatile unsigned char small[100];
    for (unsigned i = 0; i < sizeof small; i++) small[i] = i * n;
    return small[n];
}

NOINLINE static void variadic(double first, const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    for (; *kinds; kinds++)
        switch (*kinds) {
        case 'i': note(va_arg(copy, int)); break;
        case 'd': note(va_arg(copy, double) * first); break;
        case 'L': note(va_arg(copy, long double)); break;
        case 'o': note(va_arg(copy, struct odd).bytes[22]); break;
        }
    va_end(copy);
    va_end(list);
}

static jmp_buf escape;
NOINLINE static void dive(int depth) { if (depth == 0) longjmp(escape, 7); dive(depth - 1); note(depth); }

// Deeper than the stack, except where clang makes no such tail calls.
#ifdef __hexagon__
#define DEEP 500
#else
#define DEEP 5000000
#endif

NOINLINE static int is_odd(unsigned n);
NOINLINE static int is_even(unsigned n) { if (n == 0) return 1; __attribute__((musttail)) return is_odd(n - 1); }
NOINLINE static int is_odd(unsigned n) { if (n == 0) return 0; __attribute__((musttail)) return is_even(n - 1); }

NOINLINE static long rotate(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    if (a == 0) return many(b, c, d, e, f, g, h, i, j);
    __attribute__((musttail)) return rotate(a - 1, j, b, c, d, e, f, g, h, i);
}

NOINLINE static int interpret(const unsigned char *program) {
    static void *const handlers[] = {&&halt, &&add, &&twice};
    int total = 0;
    goto *handlers[*program++];
add: total += 3; goto *handlers[*program++];
twice: total *= 2; goto *handlers[*program++];
halt: return total;
}

NOINLINE static void *caller(void) { return __builtin_return_address(0); }

int main(void) {
    realigned(1, 2, 3, 4, 5, 6, 7); dynamic(5); dynamic(64); note(leaf(9));
    report("frames");
    struct odd odd = {.bytes[22] = 5};
    note(by_value(odd, (struct aligned){60}, (struct large){.words[39] = 700}));
    variadic(2, "idLoiiiiiidddddddddi", 1, 2.5, 3.0L, odd, 4, 5, 6, 7, 8, 9, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10);
    report("arguments");
    volatile int visits = 0;
    if (setjmp(escape) != 7 || visits < 3) { visits++; dive(visits); }
    note(visits); note(is_even(DEEP + 1)); note(rotate(DEEP + 3, 1, 2, 3, 4, 5, 6, 7, 8, 9));
    note(interpret((const unsigned char[]){1, 2, 1, 2, 2, 0}));
    void *first = caller(), *second = caller();
    note(first != second); note(__builtin_frame_address(0) != 0);
    report("jumps");
}
