// Atomic operations on 16 bytes need no library, and no thread sees half of one.
// targets: x86_64 aarch64
// levels: O0 Og O2
#include "digest.h"
#include <pthread.h>

#pragma clang diagnostic ignored "-Watomic-alignment"
#ifdef __x86_64__
#define WIDE __attribute__((target("cx16")))
#else
#define WIDE
#endif

typedef unsigned __int128 Wide;

static const Wide both = (Wide)1 << 64 | 1;
static Wide shared;

static void note_wide(Wide value) { note(value), note(value >> 64); }

WIDE static void *count(void *is_torn) {
    for (int i = 0; i < 20000; i++) {
        Wide seen = i % 2 ? __sync_fetch_and_add(&shared, both) : __sync_val_compare_and_swap(&shared, 0, 0);
        *(int *)is_torn |= (uint64_t)seen != seen >> 64;
    }
    return 0;
}

WIDE int main(void) {
    pthread_t thread;
    int is_torn[2] = {0};
    pthread_create(&thread, 0, count, is_torn), count(is_torn + 1), pthread_join(thread, 0);
    note(is_torn[0] | is_torn[1]), note_wide(shared);
    report("threads");
    for (unsigned i = 1; i < COUNT(samples); i++) {
        Wide value = (Wide)samples[i] << 64 | samples[i - 1], expected = value + i % 2 * ((Wide)1 << 64);
        __atomic_store_n(&shared, value, __ATOMIC_RELEASE);
        note(__atomic_compare_exchange_n(&shared, &expected, ~value, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
        note_wide(expected), note_wide(__atomic_load_n(&shared, __ATOMIC_ACQUIRE));
        note_wide(__atomic_fetch_nand(&shared, both, __ATOMIC_RELAXED));
        note_wide(__atomic_exchange_n(&shared, value, __ATOMIC_ACQ_REL));
    }
    report("operations");
}
