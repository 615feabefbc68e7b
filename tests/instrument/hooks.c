// Prints the calls that the hooks see.
#include <stdio.h>

static int leaf(int n) { return n + 1; }

static inline __attribute__((always_inline)) double forced(double x) { return x / 2; }

double outer(int n, double x) {
  if (n > 2) return forced(x);
  return leaf(n) + outer(n + 2, x);
}

#define HOOK(name, sign) \
  __attribute__((no_instrument_function)) void __cyg_profile_func_##name(void *function, void *caller) { \
    printf(sign "%s ", function == leaf ? "leaf" : function == outer ? "outer" : "other"); \
  }
HOOK(enter, "+")
HOOK(exit, "-")

int main(int count, char **words) {
  printf("%g\n", outer(count - 1, 5));
}
