// Control flow of many kinds, whose lines run different numbers of times.
#include <stdio.h>

static int never(int n) {
  return n + 1;
}

static inline int unused(int n) { return n; }

static int classify(int n) {
  switch (n % 5) {
  case 0:
  case 1:
    n *= 2;
  case 2:
    return n;
  default:
    if (n > 10 && n % 2 == 0 || n == 3)
      return -1;
  }
  return n > 100 ? never(n) : n > 200 ? 1 : 0;
}

static int interpret(const char *code) {
  static void *const actions[] = {&&add, &&end};
  int total = 0;
  goto *actions[*code];
add:
  total++;
  goto *actions[*++code];
end:
  return total;
}

int main(void) {
  int total = 0;
  for (int i = 0; i < 20; i++) {
    if (i == 4)
      continue;
    int k = i;
    do
      total += classify(k);
    while ((k /= 3) > 0);
  }
  for (int i = 0; i < 3; i++) total += interpret("\0\0\1");
  printf("%d\n", total);
  return 0;
}
