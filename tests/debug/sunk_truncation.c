// A truncation sinks into the block that uses it, past two assignments to one variable. The later one holds in both
// blocks.
volatile long long wide_input = 0x700000015, other_input = 0x300000040;
volatile int wanted = 1, sink;

__attribute__((noinline)) void same_value(long long wide) {
  int low = (int)wide;
  int slot = low;
  slot = low + 2;
  sink = 1; //= always slot is 23; always low is 21
  if (wanted) {
    sink = low; //= always slot is 23; always low is 21
    sink = 2;   //= always slot is 23
  }
}

__attribute__((noinline)) void different_values(long long wide, long long other) {
  int low = (int)wide, high = (int)other;
  int slot = high;
  slot = low;
  sink = 1; //= always slot is 21
  if (wanted) {
    sink = low;  //= always slot is 21
    sink = high; //= slot is 21; always high is 64
  }
}

int main(void) {
  same_value(wide_input);
  different_values(wide_input, other_input);
}
