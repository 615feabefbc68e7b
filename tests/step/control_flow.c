// Loops, switches and gotos.
volatile int limit = 3, sink;

__attribute__((noinline)) int classify(int number) {
  int kind = 0;
  switch (number) {
  case 0:
    kind = 10;
    break;
  case 1:
    kind = 20;
  case 2:
    kind++;
    break;
  default:
    return -1;
  }
  return kind;
}

int main(void) {
  int total = 0;
  for (int i = 0; i <= limit; i++) {
    int kind = classify(i);
    if (kind < 0)
      continue;
    total += kind;
  }
  int unused = total * 2;
  while (total > 20 &&
         limit > 0)
    total -= 9;
  do {
    total--;
    if (total == 12)
      break;
  } while (total > 0);
  for (int i = 0; i < 2; i++)
    sink = i;
again:
  total /= 2;
  if (total > 2)
    goto again;
  if (total)
    unused = 1;
  else
    unused = 2;
  return total - 1;
}
