// Vectors of 256 and 512 bits, of which a debugger reads only 128 from a register. The processor picks the clone.
// targets: x86_64
// levels: O0 Og O2
// flags: -mavx2
typedef float floats8 __attribute__((vector_size(32)));
typedef float floats16 __attribute__((vector_size(64)));
typedef int ints4 __attribute__((vector_size(16)));
typedef int ints16 __attribute__((vector_size(64)));

volatile int sink;

__attribute__((noinline)) void observe(int value) { sink = value; }

__attribute__((noinline)) floats8 doubled(floats8 given) {
    floats8 twice = given + given;  //= given[7] is 8; given[0] is 1
    sink = 0;  //= twice[7] is 16; twice[4] is 10; caller half[6] is 7
    return twice;
}

__attribute__((target_clones("avx512f", "avx2", "default"))) int accumulate(int count) {
    floats8 half = (floats8){1, 2, 3, 4, 5, 6, 7, 8} * (float)count;
    floats16 total = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 100};
    floats16 step = __builtin_shufflevector(half, -half, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int i = 0; i < 2 * count; i++) {
        total += step;
        sink = i;  //= total[15] is 92, 84; total[4] is 5, 10; step[9] is -2, -2
    }
    ints16 less = total < step, same = {3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3};
    ints4 last = __builtin_shufflevector(less, less, 12, 13, 14, 15);
    half = doubled(half);
    observe(0);  //= less[14] is -1; less[15] is 0; same[13] is 3; half[7] is 16; always last[2] is -1
    return half[count] + total[count] + (less + same)[count] + last[count];
}

int main(int count, char **words) { return accumulate(count) != 10; }
