// The load shares a packet with the call that clobbers its result.
// targets: hexagon
// explains: 9 loaded unavailable later bundle
// explains: 10 loaded unavailable overwritten allocate
int use(int);

int relay(int *from, volatile int *out) {
  int loaded = *from;
  int result = use(loaded);
  *out = result;
  return result;
}
