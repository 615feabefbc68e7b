// Assembly with no bytes leaves the next line its stop. A jump to a label that only falls into the next one passes no
// line.
// levels: O0 Og
volatile int input = 4, sink;

__attribute__((noinline)) void dispatch(int kind) {
  if (kind == 1) goto first;
  if (kind == 2) goto second;
  { int copy = input; sink = copy; } return; //= kind is 0, 3
first:
second:
  sink = 5;
}

int main(void) {
  int tripled = input * 3;
  __asm__ volatile("" ::: "memory"); //= tripled is 12
  sink++; //= tripled is 12
#ifndef __hexagon__
  __asm__ volatile(".ifdef absent\n.endif" : : "r"(tripled));
#endif
  sink++; //= tripled is 12
  dispatch(1);
  dispatch(0);
  dispatch(2);
  dispatch(3);
  return 0;
}
