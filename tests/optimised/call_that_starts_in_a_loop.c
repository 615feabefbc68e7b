// `break FUNCTION` stops at most once in an inlined call, even if only the call's loop has stops.
// gdb: print $hits = 0 => = 0
// gdb: break fill_table if ++$hits > 1 => Breakpoint
// gdb: run => exited normally
// targets: x86_64
int puts(const char *);
unsigned table[256];

static void fill_table(void) {
  for (int i = 0; i < 256; i++) {
    unsigned bits = i;
    for (int j = 8; j > 0; j--)
      bits = bits & 1 ? bits >> 1 ^ 0x5bd1e995 : bits >> 1;
    table[i] = bits;
  }
}

int main(int argc, char **argv) {
  if (argc == 2)
    puts(argv[1]);
  fill_table();
  return table[argc] == 0;
}
