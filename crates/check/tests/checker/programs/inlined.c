/* The IR's name for `copy` in `other` is that of a pointer in `sum`. */

volatile int sink;

__attribute__((always_inline)) static inline void note(int value) {
    int copy = value;
    sink = copy;
}

int sum(void) {
    volatile int *one = &sink, *two = &sink, *three = &sink;
    note(0);
    return *one + *two + *three;
}

void other(int first, int second) {
    note(first + second);
}

int main(void) {
    other(1, 2);
    return sum();
}
