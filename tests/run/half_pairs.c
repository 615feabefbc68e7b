// Two `_Float16`s travel together in a vector register.
// targets: x86_64
// peer: peers/half_pairs.c
#include <stdio.h>

struct pair { _Float16 low, high; };
struct mixed { double wide; _Float16 rest[2]; };
struct pair peer_swapped(int n, struct pair pair, double scale);
double peer_total(struct mixed mixed, long n);

int main(void) {
    struct pair pair = peer_swapped(4, (struct pair){1, 2}, 1.5);
    printf("%g %g %g\n", (double)pair.low, (double)pair.high, peer_total((struct mixed){0.5, {2, 3}}, 1000));
}
