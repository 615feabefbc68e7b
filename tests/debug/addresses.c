// A pointer that only the debug information holds shows where the program was loaded, in a caller too.
int numbers[2] = {1, 2};
volatile int sink;

__attribute__((noinline)) static void report(int number) {
  sink = number; //= always caller second is &numbers[1]; always caller *second is 2
}

int main(void) {
  int *second = &numbers[1];
  report(*second); //= always second is &numbers[1]
  sink = 0;
}
