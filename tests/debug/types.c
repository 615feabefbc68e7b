// Every kind of C type and storage.
#include <stdbool.h>

enum colour { RED = -1, GREEN = 4 };
struct node {
  struct node *next;
  unsigned low : 3;
  signed high : 5;
  union {
    short halves[2];
    int whole;
  };
};
typedef int pair __attribute__((vector_size(8)));

struct node ring = {&ring, 5, -3, {.halves = {1, 2}}};
const volatile double ratio = 0.5;
static const int never_read[2] = {8, 9};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
pair lanes = {6, 7};
volatile int sink;

__attribute__((noinline)) int count(int step) {
  static int total = 10;
  struct local { char letter; } here = {'x'};
  sink = total; //= always total is 10, 12; step is 2, 3; here.letter is 'x'; sizeof(struct local) is 1
  return total += step;
}

int main(void) {
  enum colour colour = RED;
  bool yes = true;
  int (*function)(int) = count;
  struct node *first = &ring;
  sink = function(2); //= colour is -1; yes is 1; first->next->high is -3; first is &ring
  sink = count(3);    //= always ring.low is 5; always ring.halves[1] is 2; always grid[1][2] is 6
  sink = never_read[1]; //= always ratio is 0.5; always ((int *)&lanes)[1] is 7; always never_read[1] is 9
}
