// The first two stores to `phase` are dead, and may go. The third is not: the load after it can fault.
// gdb: run => SIGSEGV
// gdb: frame => = *source;
// gdb: print phase => = 3
// gdb: print other => = 7
// targets: x86_64 aarch64
int phase, other;
float *volatile nowhere;

__attribute__((noinline)) float advance(float *source) {
  phase = 1;
  other = 7;
  phase = 2;
  phase = 3;
  float result = *source;
  phase = 4;
  return result;
}

int main(void) { return advance(nowhere); }
