// `__builtin_longjmp` keeps no register, so the frame that it returns to must have kept them all.
// targets: x86_64
#include <stdio.h>

static void *buffer[5];

__attribute__((noinline)) static void leave(int depth) {
    if (depth == 0) __builtin_longjmp(buffer, 1);
    __asm__ volatile("xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r15d, %%r15d" ::: "rbx", "r12", "r15");
    leave(depth - 1);
    puts("unreachable");
}

static int attempt(int size, double scale) {
    volatile int tries = 0;
    char dynamic[size];
    dynamic[size - 1] = 9;
    if (__builtin_setjmp(buffer)) tries += 10;
    if (++tries < 30) leave(tries);
    return tries + dynamic[size - 1] + size * scale;
}

int main(int count, char **words) {
    int sum = 0;
    for (int i = count; i < 4; i++) sum += i * attempt(i, 2.5);
    printf("%d\n", sum);
}
