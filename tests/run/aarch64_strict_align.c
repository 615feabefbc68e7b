// Packed members and copies, cut into aligned accesses.
// targets: aarch64
// flags: -mstrict-align
#include <stdio.h>

typedef float Lanes __attribute__((vector_size(16)));
struct __attribute__((packed)) Packed { char tag; long count; double real; long double wide; Lanes lanes; short last; };

__attribute__((noinline)) void advance(struct Packed *to, const struct Packed *from) {
    *to = *from;
    to->count += 3, to->real *= 2, to->wide -= 1, to->lanes += from->lanes, to->last++;
}

int main(void) {
    struct Packed all[2] = {{1, 0x0102030405060708, 1.25, 7, {1, 2, 3, 4}, 255}};
    advance(&all[1], &all[0]);
    printf("%d %lx %g %Lg %g %d\n", all[1].tag, all[1].count, all[1].real, all[1].wide, all[1].lanes[3], all[1].last);
}
