// Atomic updates at every width, thread-local storage in every model, and inline assembly with no text.
#include "digest.h"

#define UPDATE(op) cell = a; note(__atomic_fetch_##op(&cell, b, __ATOMIC_SEQ_CST)); note(cell);

#define ATOMIC(name, T) \
    NOINLINE static void name(T a, T b) { \
        static T cell; \
        UPDATE(add) UPDATE(sub) UPDATE(and) UPDATE(or) UPDATE(xor) UPDATE(nand) UPDATE(min) UPDATE(max) \
        __atomic_store_n(&cell, a, __ATOMIC_SEQ_CST); \
        note(__atomic_compare_exchange_n(&cell, &b, 5, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); note(b); \
        note(__atomic_exchange_n(&cell, 9, __ATOMIC_ACQ_REL)); \
        __atomic_thread_fence(__ATOMIC_SEQ_CST); \
        note(__atomic_load_n(&cell, __ATOMIC_ACQUIRE)); \
    }

ATOMIC(i8, int8_t) ATOMIC(u16, uint16_t) ATOMIC(i32, int32_t) ATOMIC(u64, uint64_t)

__thread int general = 1;
static __thread long local[4] = {2, 3, 4, 5};
__thread short initial __attribute__((tls_model("initial-exec"))) = 6;
__thread char zeroed;

NOINLINE static void thread_locals(int index) {
    general += local[index]; local[index] *= initial++; zeroed += index;
    note(general); note(local[index]); note(initial); note(zeroed);
}

NOINLINE static void opaque(long value, double real) {
    long copy, kept = value + 1;
    __asm__ volatile("" : "+r"(value) : "i"(4), "m"(real) : "memory");
    __asm__("" : "=r"(copy) : "0"(value * 3));
    __asm__("" : "+g"(kept), "+m"(real));
    note(value); note(copy); note(kept); note(real);
}

int main(void) {
    for (unsigned i = 0; i < COUNT(samples); i++)
        for (unsigned j = 0; j < COUNT(samples); j++) {
            uint64_t a = samples[i], b = samples[j];
            i8(a, b); u16(a, b); i32(a, b); u64(a, b);
        }
    report("atomics");
    for (int i = 0; i < 8; i++) thread_locals(i % 4);
    report("thread locals");
    opaque(11, 12.5);
    report("assembly");
}
