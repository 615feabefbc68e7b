// Structs that live in registers, wide scalars, and pointers to variables that were promoted.
// The casts avoid a crash of gdb 13 on comparing a field of a struct that is in pieces, as at -O2.
#include "../run/wide.h"
struct span { long start; int length; char kind; };
volatile int five = 5, sink;

static inline __attribute__((always_inline)) void grow(struct span *span, int by) {
  span->length += by;
  sink = span->length; //= span->length is 12; span->start is 5; by is 2
}

__attribute__((noinline)) long by_value(struct span span) {
  sink = span.length; //= (int)span.start is 5; (long)span.length is 12; (int)span.kind is 'k'
  return span.start;
}

int main(void) {
  struct span span = {five, 2 * five, 'k'};
  __int128 wide = (__int128)five << 70;
  long double half = five / 2.0L;
  double quarter = five / 4.0;
  grow(&span, 2);
  sink = span.kind; //= (long)span.length is 12; always quarter is 1.25; (double)half is 2.5
  sink = by_value(span) + (wide >> 69) + half + quarter;
}
