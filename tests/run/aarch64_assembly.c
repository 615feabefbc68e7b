// Inline assembly as programs use it on AArch64: modifiers, ties, memory, flags, vectors, local labels and alignment.
// targets: aarch64
#include "digest.h"

typedef uint8_t bytes __attribute__((vector_size(16)));
typedef uint8_t half __attribute__((vector_size(8)));

static long counter;

__asm__(".pushsection .text\n.p2align 2\n.globl thrice\nthrice: add x0, x0, x0, lsl #1; ret\n.popsection");
long thrice(long);

NOINLINE static void operands(uint64_t a, uint64_t b) {
    uint64_t high, sum, old;
    uint32_t swapped = a, failed;
    int carry;
    __asm__("umulh %0, %1, %2" : "=r"(high) : "r"(a), "r"(b));
    __asm__("rev %w0, %w0" : "+r"(swapped));
    __asm__("mov %0, %2\n\tadds %0, %0, %3" : "=&r"(sum), "=@cccs"(carry) : "r"(a), "r"(b));
    __asm__("add %0, %0, %1; and %0, %0, %2; orr %0, %0, %x3" : "+r"(b) : "I"(13), "L"(0xff00ff00ff00ff00), "rZ"(0L));
    __asm__ volatile("1: ldxr %0, %2\n\tadd %0, %0, %3\n\tstxr %w1, %0, %2\n\tcbnz %w1, 1b"
                     : "=&r"(old), "=&r"(failed), "+Q"(counter) : "r"(a));
    __asm__("str %1, %0" : "=m"(counter) : "r"(old ^ b));
    note(high); note(swapped); note(sum); note(carry); note(b); note(old); note(counter);
}

NOINLINE static void lanes(uint64_t a, double real) {
    bytes all = {a, a >> 8, a >> 16, a >> 56};
    half narrow;
    __asm__("cnt %0.16b, %0.16b" : "+w"(all));
    __asm__("xtn %0.8b, %1.8h" : "=w"(narrow) : "x"(all));
    __asm__("fsqrt %d0, %d0" : "+w"(real));
    note(all[3]); note((uint64_t)narrow); note(real);
}

NOINLINE static long clobbers(long a, long b, double c) {
    __asm__ volatile("mov x1, #0; mov x19, #0; mov x30, #0; movi d0, #0; movi d8, #0; add %0, %0, #1"
                     : "+r"(a) : : "x1", "x19", "x30", "v0", "d8");
    return a + 2 * b + 3 * c;
}

static inline int count_down(int n) {
    int steps = 0;
    __asm__(".p2align 4\n1: add %w0, %w0, #2\n\tsubs %w1, %w1, #1\n\tb.ne 1b\n\tb done%=\n\tudf #0\ndone%=:"
            : "+r"(steps), "+r"(n) : : "cc");
    return steps;
}

NOINLINE static long system_call(void) {
    register long number __asm__("x8") = 64, result __asm__("x0") = 1, length __asm__("x2") = 8;
    register const char *text __asm__("x1") = "written\n";
    __asm__ volatile("svc #0" : "+r"(result) : "r"(number), "r"(text), "r"(length) : "memory");
    return result;
}

NOINLINE static int sign(int n) {
    __asm__ goto("tbnz %w0, #31, %l[negative]; cbz %w0, %l[zero]" : : "r"(n) : : zero, negative);
    return 2 * n;
zero: return 7;
negative: return -1;
}

int main(void) {
    note(sign(-4)); note(sign(0)); note(sign(6)); note(system_call()); note(thrice(5));
    for (unsigned i = 1; i < COUNT(samples); i++) {
        operands(samples[i - 1], samples[i]);
        lanes(samples[i], i * i);
        note(clobbers(i, i + 1, i + 2) + i);
        note(count_down(i) + count_down(i + 3));
    }
    void *thread, *address;
    __asm__("mrs %0, tpidr_el0" : "=r"(thread));
    __asm__("adrp %0, %1; add %0, %0, :lo12:%1" : "=r"(address) : "S"(&counter));
    __asm__ volatile("yield; dmb ish" ::: "memory");
    note(thread == __builtin_thread_pointer()); note(address == &counter);
    report("assembly");
}
