/* An optimiser deletes a store that nothing reads, and the debugger then shows what the slot held before. */

volatile int input = 5, sink;

__attribute__((noinline)) void look(int *at) {
    sink = *at;
}

int main(void) {
    int cell = input, spare = input;
    look(&cell);
    cell = 70;
    sink = 1;
    sink = 2; // stale
    cell = 0;
    look(&cell);
}
