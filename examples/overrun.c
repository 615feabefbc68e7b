#include <stdio.h>

static int total(const int *scores, int count) {
  int sum = 0;
  for (int i = 0; i <= count; i++)
    sum += scores[i];
  return sum;
}

int main(void) {
  int scores[] = {3, 1, 4};
  printf("%d\n", total(scores, 3));
}
