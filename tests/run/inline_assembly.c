// Inline assembly as programs use it: fixed registers, ties, memory, flags, local labels and alignment.
// targets: x86_64
#include "digest.h"
#include <cpuid.h>

static long counter;
static const int table[] = {3, 5, 7};

NOINLINE static void operands(uint64_t a, uint64_t b) {
    uint64_t low, high, sum;
    uint32_t swapped = a;
    unsigned char second, carry;
    __asm__("mulq %3" : "=a"(low), "=d"(high) : "0"(a), "rm"(b) : "cc");
    __asm__("bswap %0" : "+r"(swapped));
    __asm__("movb %h1, %0" : "=Q"(second) : "Q"(a));
    __asm__("mov %2, %0\n\tadd %3, %0" : "=&r"(sum), "=@ccc"(carry) : "r"(a), "g"(b));
    __asm__("rol{q %1, %0| %0, %1}" : "+g"(b) : "J"(13));
    __asm__ volatile("lock; addq %1, %0" : "+m"(counter) : "er"(a));
    note(low); note(high); note(swapped); note(second); note(sum); note(carry); note(b); note(counter);
}

NOINLINE static long clobbers(long a, long b, long c) {
    __asm__ volatile("xor %%ebx, %%ebx; xor %%edi, %%edi; xor %%esi, %%esi; xor %%r12d, %%r12d; add $1, %k0"
                     : "+r"(a) : : "rbx", "rdi", "rsi", "r12");
    return a + 2 * b + 3 * c;
}

static inline int count_down(int n) {
    int steps = 0;
    __asm__(".p2align 4\n1: add $2, %0\n\tdec %1\n\tjnz 1b\n\tjmp done%=\n\tud2\ndone%=:" : "+r"(steps), "+r"(n));
    return steps;
}

NOINLINE static long system_call(void) {
    long result;
    register long unused __asm__("r10") = 0;
    __asm__ volatile("syscall" : "=a"(result) : "a"(1L), "D"(1L), "S"("written\n"), "d"(8L), "r"(unused) : "rcx", "r11", "memory");
    return result;
}

NOINLINE static int sign(int n) {
    int doubled = 0;
    __asm__ goto("lea (%q1,%q1), %0; test %1, %1; js %l[negative]; jz %l[zero]" : "=&r"(doubled) : "r"(n) : "cc" : zero, negative);
    __asm__ goto("jmp %l0" :::: positive);
    return 99;
positive: return doubled;
zero: return 7;
negative: return -1;
}

int main(void) {
    note(sign(-4)); note(sign(0)); note(sign(6));
    note(system_call());
    for (unsigned i = 1; i < COUNT(samples); i++) {
        operands(samples[i - 1], samples[i]);
        note(clobbers(i, i + 1, i + 2) + i);
        note(count_down(i) + count_down(i + 3));
    }
    unsigned short port;
    __asm__("mov %1, %0" : "=r"(port) : "Nd"((unsigned short)0x3f8));
    __asm__("rol %b1, %0" : "+r"(port) : "Ic"(35));
    note(port);
    double root;
    int entry;
    unsigned highest, ebx, ecx, edx;
    __asm__("sqrtsd %1, %0" : "=x"(root) : "x"(144.0));
    __asm__("movl %1, %0" : "=r"(entry) : "m"(table[1]));
    __asm__ volatile("pause" ::: "memory");
    __cpuid(0, highest, ebx, ecx, edx);
    note(root); note(entry); note(highest); note(ebx); note(ecx); note(edx);
    report("assembly");
}
