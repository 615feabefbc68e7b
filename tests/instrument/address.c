// Each case but `clean` makes one of AddressSanitizer's reports.
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair { long first, second; };
struct large { long items[6]; };
struct __attribute__((packed)) odd { char tag; long value; };

int table[10];
static const char *greeting = "hello";
int *volatile escaped;
volatile long sink;
static jmp_buf back;

static int get(const int *items, int at) {
  int found = items[at];
  return found;
}

static void heap(int one) {
  int *items = malloc(10 * sizeof *items);
  sink = get(items, 9 + one);
}

static void partial(int one) {
  char *bytes = malloc(5);
  bytes[3 + one] = 1;
  bytes[4 + one] = 1;
}

static void freed(int one) {
  long *cell = malloc(8);
  *cell = one;
  free(cell);
  sink = *cell;
}

static void unused(int one) {
  int *items = malloc(4);
  int ignored = items[one];
}

static void stack(int one) {
  int before = 7, items[5] = {1, 2, 3, 4, 5};
  struct pair corner = {before, 9};
  escaped = &before;
  sink = get(items, 4 + one) + corner.first;
}

static void under(int one) {
  char letters[3000];
  letters[-one] = 0;
  puts(letters);
}

static void global(int one) { sink = get(table, 9 + one); }

static void literal(int one) { sink = greeting[5 + one]; }

static void array(int one) {
  int items[3 + one];
  items[0] = 1;
  sink = get(items, 3 + one);
}

static void allocated(int one) {
  char *bytes = alloca(9 + one);
  bytes[9 + one] = 0;
}

static void leave_local(int value) {
  int local = value;
  escaped = &local;
}

static void returned(int one) {
  leave_local(one);
  sink = *escaped;
}

static void scope(int one) {
  int *kept;
  {
    int inner = one;
    kept = &inner;
  }
  sink = *kept;
}

static long item(struct large copy, int at) {
  return ((volatile long *)copy.items)[at];
}

static void by_value(int one) { sink = item((struct large){{1}}, 5 + one); }

static void copy(int one) {
  struct pair *pairs = calloc(2, sizeof *pairs);
  pairs[0] = pairs[1 + one];
}

static void fill(int one) {
  char *bytes = malloc(12);
  memset(bytes + one, 0, 12);
}

static void overlap(int one) {
  char *bytes = calloc(40, 1);
  memcpy(bytes + one, bytes, 16);
}

static void atomic(int one) {
  _Atomic int *counts = calloc(1, sizeof *counts);
  counts[one]++;
}

static void library(int one) {
  char *text = strdup("text");
  free(text);
  sink = strlen(text);
}

static void leak(int one) {
  for (int round = 0; round < 10; round++)
    escaped = malloc(40);
}

__attribute__((no_sanitize("address"))) static char unchecked(volatile char *bytes, int at) { return bytes[at]; }

static void jump(int depth) {
  char marks[100] = {0};
  escaped = (int *)marks;
  if (depth == 0) longjmp(back, 1);
  jump(depth - 1);
}

static long sum(int count, ...) {
  va_list rest;
  long total = 0;
  va_start(rest, count);
  while (count--) total += va_arg(rest, long);
  va_end(rest);
  return total;
}

// Touches the stack where earlier frames had their redzones.
__attribute__((no_sanitize("address"))) static void sweep(void) {
  char all[20000];
  escaped = (int *)all;
  memset(escaped, 1, sizeof all - sink % 2);
}

static void clean(int one) {
  char *bytes = calloc(9, 1);
  sink = unchecked(bytes, 8 + one) * 0 + ((struct odd *)bytes)->value;
  free(bytes);
  if (!setjmp(back)) jump(3);
  for (int size = 90; size > 0; size -= 7) {
    char varying[size], fixed[700];
    memset(varying, 1, size);
    if (size == 76) continue;
    sink = sum(9, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, (long)snprintf(fixed, sizeof fixed, "%d", varying[size - 1]));
    if (size == 20) break;
  }
  sweep();
  escaped = 0;
  printf("%ld\n", sink + item((struct large){{1, 2}}, one));
}

int main(int count, char **words) {
#define CASE(name) if (!strcmp(words[1], #name)) name(count - 1);
  CASE(heap) CASE(partial) CASE(freed) CASE(unused) CASE(stack) CASE(under) CASE(global) CASE(literal) CASE(array)
  CASE(allocated) CASE(returned) CASE(scope) CASE(by_value) CASE(copy) CASE(fill) CASE(overlap) CASE(atomic)
  CASE(library) CASE(leak) CASE(clean)
  return 0;
}
