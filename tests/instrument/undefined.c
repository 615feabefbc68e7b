// Each case but `clean` makes one of UndefinedBehaviorSanitizer's reports.
#include <limits.h>
#include <stdio.h>
#include <string.h>

volatile long sink;

static int add(int left, int right) {
  int sum = left + right;
  return sum;
}

static void overflow(int one) { sink = add(INT_MAX, one); }

static void product(int one) { sink = LONG_MAX * (one + 1); }

static void shift(int one) { sink = 1 << (31 + one); }

static void bounds(int one) {
  int items[3] = {0};
  sink = &items[3 + one] - items;
}

static void misaligned(int one) {
  long words[2] = {0};
  int *within = (int *)((char *)words + one);
  sink = *within;
}

static void conversion(int one) { sink = (int)(1e30 * one); }

static void boolean(int one) {
  char byte = 1 + one;
  sink = *(_Bool *)&byte;
}

static void function(int one) {
  int (*volatile wrong)(long, long) = (int (*)(long, long))add;
  sink = wrong(one, one);
}

static void unreachable(int one) {
  if (one) __builtin_unreachable();
}

static void clean(int one) {
  int (*volatile right)(int, int) = add;
  printf("%d\n", right(INT_MAX - 1, one));
}

int main(int count, char **words) {
#define CASE(name) if (!strcmp(words[1], #name)) name(count - 1);
  CASE(overflow) CASE(product) CASE(shift) CASE(bounds) CASE(misaligned) CASE(conversion) CASE(boolean)
  CASE(function) CASE(unreachable) CASE(clean)
  return 0;
}
