// Vectors in vector registers: whole, cast, halved, constant, carried round a loop and kept across a call.
// targets: x86_64 aarch64
// levels: O0 Og O2
typedef int ints __attribute__((vector_size(16)));
typedef short shorts __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));
typedef int pair __attribute__((vector_size(8)));

volatile int sink;

__attribute__((noinline)) void observe(int value) { sink = value; }

__attribute__((noinline)) ints accumulate(ints step, floats scale, int rounds) {
    ints total = {1, 2, 3, 4}, fixed = {5, 6, 7, -8};
    for (int i = 0; i < rounds; i++) {
        total += step * fixed;
        observe(i);  //= always total[3] is -316, -636; always step[1] is 20, 20; always fixed[3] is -8, -8
    }
    shorts halves = (shorts)total;
    ints less = total < step;
    pair low = __builtin_shufflevector(total, total, 0, 1), high = __builtin_shufflevector(total, total, 2, 3);
    floats scaled = scale * __builtin_convertvector(total, floats);
    observe(0);  //= always halves[7] is -1; always less[0] is 0; always less[3] is -1; always scaled[2] is 211.5
    total[1] = rounds;
    observe(1);  //= always low[1] is 242; always high[0] is 423; always total[1] is 2; scale[3] is 4
    return total + (ints)(halves >> 1) + less + (ints)scaled + __builtin_shufflevector(high + low, low, 0, 1, 2, 3);
}

int main(int count, char **words) {
    return accumulate((ints){10, 20, 30, 40} * count, (floats){1, 2, 0.5f, 4} * (float)count, 2 * count)[0] == 0;
}
