/* A program for planting faults in. Values are used again after the marked lines, so that a faulty
   binding finds them still in their registers. */

volatile long sink;
volatile int input = 7;

__attribute__((noinline)) void touch(void) {
    sink = 0;
}

__attribute__((noinline)) void assign(int first, int second, int third) {
    int level = first;
    sink = level;
    level = second;
    sink = level; // second value
    level = third;
    sink = level; // third value
    sink = first ^ second ^ third;
}

__attribute__((noinline)) void accumulate(int rounds) {
    unsigned total = 1;
    do {
        unsigned before = total;
        total = total * 3 + 1;
        sink = total; // in the loop
        sink = before;
    } while (input + rounds-- > 7);
}

__attribute__((noinline)) void widen(short narrow) {
    long wide = narrow;
    sink = wide; // widened
    sink = narrow;
}

__attribute__((noinline)) void hold(int left, int right) {
    touch();
    sink = left; // both held
    sink = right;
}

__attribute__((noinline)) void expire(long brief) {
    sink = brief;
    __asm__ volatile("movq $99, %%rdi" ::: "rdi");
    sink = 1; // after the clobber
    sink = 2;
}

int main(void) {
    assign(input, input * 2, input * 3);
    accumulate(3000);
    widen(-input);
    hold(input, input + 1);
    expire(input * input);
    return 0;
}
