// An edit in a callee that throws, or in a destructor on the way, reaches the handler.
volatile int sink;

__attribute__((noinline)) void fail() {
  sink = 1; //> caller first = 10
  throw 3;
}

struct Guard {
  __attribute__((noinline)) ~Guard() {
    sink = 2; //> caller second = 20
  }
};

int main() {
  int first = 1, second = 2, third = 3;
  try {
    Guard guard;
    fail();
  } catch (int code) {
    third += code; //> shows first == 10; code = 27
  }
  return !(first == 10 && second == 20 && third == 30);
}
