// A function whose unwind table the assembler writes still catches exceptions.
// levels: O2
#include <cstdio>

[[gnu::noinline]] static void fail(int code) { throw code; }

int main(int count, char **) {
    asm volatile(".cfi_remember_state; .cfi_restore_state");
    try {
        fail(count);
    } catch (int code) {
        std::printf("caught %d\n", code);
    }
}
