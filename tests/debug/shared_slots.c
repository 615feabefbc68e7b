// levels: O2 Os
// `late` is in scope while `early` has their slot, and must not show its bytes.
volatile int sink;

__attribute__((noinline)) static void fill(int *numbers, int value) {
  for (int index = 0; index < 16; index++) numbers[index] = value;
}

__attribute__((noinline)) static void look(void) {
  sink = 0; //= always caller early[3] is 7, 7; gdb: caller late[3] is 0, 9
}

int main(void) {
  for (int round = 0; round < 2 + sink; round++) {
    {
      int early[16];
      fill(early, 7);
      look();
    }
    int late[16];
    fill(late, 9);
    sink = 0; //= always late[3] is 9, 9
  }
}
