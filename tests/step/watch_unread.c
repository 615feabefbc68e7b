// A watchpoint lasts through an assignment that no code reads back.
// gdb: break 15
// gdb: run
// gdb: watch small
// gdb: continue
// gdb: continue
// shows: New value = 17
// shows: New value = -5
volatile unsigned input = 76;
unsigned table[5] = {0, 13}, sum;

__attribute__((noinline)) int cancel(long long wide) {
  // The last assignment comes to `-wide`, whatever the one before it gave.
  signed char small = input / 19;
  small += table[input % 5];
  small -= (unsigned)((unsigned long long)wide + (unsigned)small);
  sum = sum * 31 + ((unsigned)wide + (unsigned)small);
  return wide | small;
}

int main(void) { return cancel(5) != -1; }
