// The swap and its truncation sink into the one branch that needs them.
// targets: x86_64
// explains: 8 narrow unavailable later sink
void use(int);

void sunk(long *wide, int wanted, volatile int *out) {
  int narrow = __builtin_bswap64(*wide);
  *out = 1;
  if (wanted)
    use(narrow);
}
