// What does not fit an instruction's field: far branches, large frames and offsets. Also what only a library needs.
// targets: aarch64
// flags: -fPIC
// without clang: its branches do not reach this far
#include <assert.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define FILL(words) __asm__ volatile(".fill " #words ", 4, 0xd503201f")

// A test of a bit reaches 32 KB, and the other conditional branches 1 MB.
NOINLINE static int far_branches(unsigned bits, long count) {
    int result = 0;
    do {
        if (bits & 4) {
            FILL(9000);
            result += 1;
        }
        if (bits > 6) {
            FILL(270000);
            result += 10;
        }
    } while (--count);
    return result;
}

NOINLINE static void touch(char *memory, long size) { memory[0] = 1, memory[size - 1] = 2; }

NOINLINE static long large_frame(int a, int b, int c, int d, int e, int f, int g, int h, short stacked, long more) {
    char small[300], medium[40001], large[5 << 20];
    _Alignas(128) char aligned[70001];
    touch(small, sizeof small), touch(medium, sizeof medium), touch(large, sizeof large), touch(aligned, sizeof aligned);
    assert((unsigned long)aligned % 128 == 0);
    return small[299] + medium[40000] + large[sizeof large - 1] + aligned[70000] + stacked * more;
}

struct __attribute__((packed)) spread {
    char start[4099];
    long odd;
    char gap[1 << 24];
    double far;
} spread;

NOINLINE static double far_fields(struct spread *s) { return s->odd + s->far; }

_Thread_local long general = 3;
_Thread_local long initial __attribute__((tls_model("initial-exec"))) = 4;
_Thread_local long local __attribute__((tls_model("local-exec"))) = 5;

// A leaf, but for the resolver.
NOINLINE long thread_locals(long a, long b) { return a * ++general + b * initial + local; }

NOINLINE static long assembly(long a, double x) {
    long sum;
    int is_below;
    __asm__("add %0, %1, %2" : "=r"(sum) : "r"(a), "I"(12) : "x0", "x19", "v8");
    __asm__("fadd %d0, %d0, %d0" : "+w"(x));
    __asm__("cmp %w1, %w2" : "=@cclo"(is_below) : "r"(3), "r"((int)a));
    __asm__("ldr x9, %1\n\tadd %0, %0, x9" : "+r"(sum) : "Q"(a) : "x9");
    return sum + x + is_below;
}

int main(void) {
    assert(far_branches(0, 2) == 0 && far_branches(4, 2) == 2 && far_branches(7, 3) == 33 && far_branches(8, 1) == 10);
    assert(large_frame(0, 0, 0, 0, 0, 0, 0, 0, -3, 100) == -292);
    spread.odd = 7, spread.far = 0.5;
    assert(far_fields(&spread) == 7.5);
    assert(thread_locals(10, 100) == 445);
    assert(assembly(5, 50) == 123);
}
