/* A program for planting faults in: it has a function with a loop, a tail call, and a crash. */

#include <stdlib.h>

#define APART __attribute__((noinline))
#ifdef FORCED
#define JUMP __attribute__((musttail)) return
#else
#define JUMP
#endif

volatile long sink;
volatile int input = 3;
int *volatile nowhere;

APART void repeat(int rounds, int other) {
    sink = other;
    do
        sink = rounds; // in the loop
    while (input + rounds-- > 4);
}

APART void last(int passed) {
    sink = passed; // after the jump
}

APART void unused(int given) {
    sink = 1;
    last(given);
}

APART void middle(int given) {
    int known = 40;
    sink = given;
    JUMP last(given + 1);
}

APART void crash(int first, int second, int *cursor) {
    int stage = first;
    sink = second;
#ifdef ABORT
    abort();
#endif
    *cursor++ = 1; // faults
    stage = second;
    sink = first ^ second ^ stage ^ (long)cursor;
}

int main(void) {
    repeat(input, input * 5);
    middle(input);
    crash(input, input * 2, nowhere);
    return 1;
}
