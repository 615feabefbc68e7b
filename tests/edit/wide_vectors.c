// The upper lanes of vectors of 256 and 512 bits. The processor picks the clone.
// targets: x86_64
// flags: -mavx2
typedef float floats8 __attribute__((vector_size(32)));
typedef int ints16 __attribute__((vector_size(64)));

floats8 doubled(floats8 given);

__attribute__((target_clones("avx512f", "avx2", "default"))) int sum(void) {
  floats8 half = {1, 2, 3, 4, 5, 6, 7, 8};
  ints16 total = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
  total += 2; //> shows total[15] == 1; total[15] = 30
  half = doubled(half); //> shows total[15] == 32; half[5] = 10
  return total[15] + total[14] + half[7] + half[5];
}

__attribute__((noinline)) floats8 doubled(floats8 given) {
  return given + given; //> shows given[6] == 7; given[7] = 50; caller total[14] = 9
}

int main(void) { return sum() != 32 + 9 + 100 + 20; }
