// Each case reads the element of four that the second argument names.
#include <stdlib.h>
#include <string.h>

int table[4];
volatile int sink;

static void local(int at) {
  int items[4] = {1, 2, 3, 4};
  sink = items[at];
}

static void global(int at) { sink = table[at]; }

static void heap(int at) {
  int *items = calloc(4, sizeof *items);
  sink = items[at];
  free(items);
}

__attribute__((no_sanitize("local-bounds"))) static void exempt(int at) { sink = table[at]; }

int main(int count, char **words) {
#define CASE(name) if (!strcmp(words[1], #name)) name(atoi(words[2]));
  CASE(local) CASE(global) CASE(heap) CASE(exempt)
}
