// Globals, the heap, and locals that are in memory: nothing that the code knows of them outlasts a stop.
#include <stdlib.h>
#define APART __attribute__((noinline))
#define EXPECT(condition) if (!(condition)) failure = __LINE__
struct pair { int first, second; };
struct large { long items[6]; };
int failure;
static int verbose;
int waiting = 1;

APART void globals(void) {
  long spins = 0;
  while (waiting && spins < 1000)
    spins++; //> waiting = 0; verbose = 2
  EXPECT(spins == 1 && verbose == 2);
}

APART void heap(void) {
  struct pair *pair = malloc(sizeof *pair);
  pair->first = 3;
  EXPECT(pair->first == 9); //> pair->first = 9
  free(pair);
}

APART void aggregates(void) {
  struct pair options = {1, 2};
  int table[2] = {3, 4};
  long long wide = 5;
  EXPECT(options.first + options.second == 9 && table[1] == 40 && wide == 50); //> options.first = 7; table[1] = 40; wide = 50
}

APART int restricted(int *restrict cell) {
  *cell = 1;
  return *cell; //> *cell = 5
}

static void bump(int *cell) {
  *cell += 1; //> *cell = 20
}

static long second_item(struct large copy) {
  return copy.items[1]; //> copy.items[1] = 8
}

static struct large build(void) {
  struct large result = {{1}};
  return result; //> result.items[0] = 30
}

APART int only_reads(void) {
  return 0; //> verbose = 4
}

int main(void) {
  globals();
  heap();
  aggregates();
  int cell = 0;
  EXPECT(restricted(&cell) == 5);
  int count = 1;
  bump(&count);
  EXPECT(count == 21);
  struct large large = {{0}};
  EXPECT(second_item(large) == 8 && large.items[1] == 0);
  EXPECT(build().items[0] == 30);
  EXPECT(verbose == 2 && only_reads() == 0 && verbose == 4);
  return failure;
}
