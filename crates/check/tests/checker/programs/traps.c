/* Everything here differs between two correct builds, or could upset a debugger. */

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct padded { char tag; long value; unsigned ready : 1, spare : 3; };
union word { void (*code)(void); void *data; unsigned char low; };

int before[2] = {1, 2}, table[4] = {3, 4, 5, 6}, after[2] = {7, 8};
volatile long sink;
static jmp_buf escape;

/* Leaves different litter on the stack in every build. */
static void litter(void) {
    volatile long junk[64];
    for (int i = 0; i < 64; i++)
        junk[i] = (long)&litter * (i + 1) + (long)&junk;
}

static void uninitialised(int rounds) {
    int never, *nowhere;
    struct padded partly;
    partly.tag = 'p';
    for (int i = 0; i < rounds; i++) {
        sink = i;
        int late =
            rounds +
            abs(i);
        sink = late;
    }
    goto inside;
    {
        int skipped = 5;
    inside:
        sink = 0;
    }
}

static void addresses(void) {
    char *block = malloc(40), local[3] = "ab";
    uintptr_t heap = (uintptr_t)block, stack = (uintptr_t)local, code = (uintptr_t)&litter;
    int bucket = heap % 7, slot = (uintptr_t)table % 5, page = code >> 4 & 3, high = code >> 32 != 0;
    union word function = {.code = litter}, object = {.data = table};
    int parity = stack >> 4 & 1;
    free(block);
    sink = 2;
}

static int *leak(void) {
    int gone = 41, *address = &gone;
    return address;
}

static void reuse(int *dangling) {
    int other = 42;
    sink = other;
}

static void strays(void) {
    int first[2] = {1, 2}, second[2] = {3, 4};
    int *past_local = second + 2, *past_global = table + 4;
    long *fresh = malloc(8), *freed = malloc(8);
    *freed = 9;
    free(freed);
    reuse(leak());
    sink = first[0];
}

static int sum(int count, ...) {
    va_list rest;
    int total = 0, lengths[count];
    va_start(rest, count);
    while (count--)
        total += va_arg(rest, int);
    va_end(rest);
    return total;
}

static void handle(int signal) {
    sink = signal;
}

static void leave(int code) {
    longjmp(escape, code);
}

int main(void) {
    litter();
    uninitialised(3);
    litter();
    addresses();
    strays();
    sink = sum(2, 10, 20);
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    if (!setjmp(escape))
        leave(3);
#ifdef FORK
    int status = 0;
    if (!fork())
        _exit(sum(1, 6));
    wait(&status);
    return WEXITSTATUS(status) != 6;
#endif
}
