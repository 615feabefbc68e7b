// An array's length is a variable of its own instance, inlined or not.
volatile int sink, three = 3;

__attribute__((noinline)) void use(int *cells) { sink = cells[0]; }

static inline __attribute__((always_inline)) void fill(int length) {
  int cells[length];
  for (int i = 0; i < length; i++)
    cells[i] = 10 * length + i;
  use(cells); //= always cells[1] is 31, 41; length is 3, 4
  sink = length;
}

int main(void) {
  for (int extra = 0; extra < 2; extra++)
    fill(three + extra);
}
