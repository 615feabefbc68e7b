// What the code will not read again is a value: an assignment to it is refused, and changes nothing else.
// levels: Og
volatile int input = 6;

static inline __attribute__((always_inline)) int scaled(int number, int factor) {
  return number * factor; //> refuses factor = 9; refuses number = 9; shows factor == 2; caller live = 5
}

int main(void) {
  int live = input;
  int product = scaled(live, 2);
  const int fixed = product;
  int dead = input;
  int heir = dead;
  input = 0; //> refuses fixed = 1; refuses dead = 1; heir = 7; shows dead == 6; shows fixed == 12
  return !(live == 5 && product == 12 && fixed == 12 && heir == 7);
}
