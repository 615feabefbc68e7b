// Masked accesses on a target with no instruction for them. A lane that is left out may lie on a page that is not there.
// targets: x86_64 aarch64
// levels: Og O2
#include "digest.h"
#include <sys/mman.h>

typedef int Ints __attribute__((ext_vector_type(4)));
typedef _Bool Mask __attribute__((ext_vector_type(4)));

NOINLINE static void note_lanes(Ints lanes, Mask mask) {
    for (int i = 0; i < 4; i++)
        note(mask[i] ? lanes[i] : 0);
}

int main(void) {
    enum { PAGE = 1 << 16 };
    char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *last = (int *)(pages + PAGE) - 3;
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    for (int bits = 0; bits < 8; bits++) {
        Mask mask = {bits & 1, bits & 2, bits & 4, 0};
        Ints values = (Ints){1, 2, 3, 4} * (bits + 1), places = {2, 0, 1, 3};
        __builtin_masked_store(mask, values, last);
        note_lanes(__builtin_masked_expand_load(mask, last), mask);
        __builtin_masked_compress_store(mask, -values, last);
        note_lanes(__builtin_masked_gather(mask, places, last), mask);
        __builtin_masked_scatter(mask, places, ~values, last);
        note_lanes(__builtin_masked_load(mask, last), mask);
        note(last[0]), note(last[1]), note(last[2]);
        report("lanes");
    }
}
