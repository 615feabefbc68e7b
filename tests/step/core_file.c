// A crash in inlined code leaves a core file with every frame's variables.
// gdb: run
// gdb: generate-core-file FOLDER/core
// gdb: kill
// gdb: core-file FOLDER/core
// gdb: backtrace -full
// shows: Core was generated
// shows: poke (cell=0x0, amount=23)
// shows: doubled = 46
// shows: visit (index=3, base=20)
// shows: sum = 23
// shows: spent = 60
// shows: walk (count=4)
// shows: index = 3
// shows: base = 20
// shows: main ()
// shows: count = 4
// shows: unused = 28
volatile int four = 4;
int cell, *cells[4] = {&cell, &cell, &cell, 0};

static void poke(int *cell, int amount) {
  int doubled = amount * 2;
  *cell = doubled;
}

static void visit(int index, int base) {
  int sum = base + index;
  int spent = base * index;
  poke(cells[index], sum);
}

__attribute__((noinline)) void walk(int count) {
  int base = count * 5;
  for (int index = 0; index < count; index++)
    visit(index, base);
}

int main(void) {
  int count = four;
  int unused = count * 7;
  walk(count);
}
