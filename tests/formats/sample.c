// The source of the files beside it. It has one of each kind of type, call and instruction that the text forms spell.
#include <stdarg.h>
#if defined __x86_64__
#include <emmintrin.h>
#elif defined __aarch64__
#include <arm_neon.h>
#endif

int printf(const char *, ...);

#define NOINLINE __attribute__((noinline))

enum colour { RED = -1, GREEN, PINK, GREY, BLUE = 7 };
typedef struct node {
    const struct node *next;
    enum colour colour : 4;
    union { float real; unsigned char bytes[4]; };
    long long grid[2][2];
    int (*visit)(int, ...);
} node;

_Thread_local volatile int calls;
static _Atomic int total = 5;

static int twice(int number) { return 2 * number; }

NOINLINE static int sum(int count, ...) {
    va_list rest;
    va_start(rest, count);
    int result = 0;
    while (count--) result += twice(va_arg(rest, int));
    va_end(rest);
    return result;
}

NOINLINE double weigh(node copy, double scale) {
    switch (copy.colour) {
    case RED: scale += copy.real; break;
    case GREEN: scale /= 3; break;
    case PINK: calls++; break;
    case GREY: goto done;
    case BLUE: scale *= copy.grid[1][0] / copy.bytes[3]; break;
    }
    __asm__ volatile("" ::: "memory");
done:
    return scale + (total += 2);
}

#ifndef __hexagon__
typedef short shorts __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));

NOINLINE int mix(shorts a, floats b) {
    shorts turned = __builtin_shufflevector(a, a >> 2, 1, 0, 9, 8, 3, 2, 15, 7) + (a > 3);
#ifdef __x86_64__
    turned = (shorts)_mm_madd_epi16(_mm_adds_epi16((__m128i)turned, (__m128i)a), (__m128i)a);
    b = _mm_max_ps(b * b, b) + (float)_mm_movemask_epi8((__m128i)turned);
#else
    turned = vqrdmulhq_s16(vqaddq_s16(turned, a), vrshrq_n_s16(a, 1));
    b = vmaxq_f32(b * b, b) + (float)vaddlvq_s16(turned);
#endif
    return turned[2] + turned[7] + (int)b[1];
}
#endif

int main(void) {
    node first = {0, BLUE, {1.5f}, {{1, 2}, {3000000000000, 4}}, sum}, second = {&first, RED, {0.25f}};
    for (const node *at = &second; at; at = at->next) printf("%.2f\n", weigh(*at, 2.0));
    printf("%d\n", first.visit(3, 4, 5, total));
#ifndef __hexagon__
    printf("%d\n", mix((shorts){1, -200, 30000, 4, 5, -6, 700, total}, (floats){0.5f, -3, total, 1}));
#endif
}
