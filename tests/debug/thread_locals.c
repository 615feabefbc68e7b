// targets: x86_64
// flags: -pthread
_Thread_local int first = 3, second;
volatile int sink;

int main(void) {
  second = first + 1;
  sink = second; //= always first is 3; always second is 4
}
