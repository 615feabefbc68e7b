// `preserve_most`, `preserve_all` and `preserve_none` agree with clang's, whichever compiler built the caller.
// targets: x86_64 aarch64
// levels: O0 Og O2
// clang peer: peers/conventions.c
#define THIS(name) own_##name
#define OTHER(name) peer_##name
#include "peers/conventions.h"

long peer_caller(const volatile long *);

int main(void) {
    static const long values[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43};
    printf("%ld\n", own_caller(values));
    printf("%ld\n", peer_caller(values));
}
