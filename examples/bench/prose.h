// Compressible input for the workloads: made-up words, of which a few are common.
#include <stdlib.h>

static unsigned next_random(unsigned *state) {
  *state = *state * 1664525 + 1013904223;
  return *state >> 12;
}

static char *make_prose(int size) {
  char *prose = malloc(size);
  unsigned state = 1;
  for (int at = 0; at < size;) {
    unsigned rarity = next_random(&state) % 12;
    unsigned word = next_random(&state) % (2u << rarity);
    for (unsigned left = 2 + word % 7; left > 0 && at < size; left--)
      prose[at++] = 'a' + next_random(&word) % 26;
    if (at < size)
      prose[at++] = rarity == 0 ? '\n' : ' ';
  }
  return prose;
}
