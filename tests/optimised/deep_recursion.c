// Each caller only passes the parameter on. gdb gives up with an error on so long a chain of entry values.
// gdb: break reach_floor => Breakpoint
// gdb: run => reach_floor
// gdb: up => descend (
// gdb: print key => = 13 | = <optimized out>
// targets: x86_64
volatile int sink, input = 13, floors = 600;

__attribute__((noinline)) void reach_floor(void) { sink = 0; }

__attribute__((noinline)) void descend(int left, int key) {
  if (left)
    descend(left - 1, key);
  else
    reach_floor();
  sink = 1;
}

int main(void) {
  descend(floors, input);
  return 0;
}
