// The builtins that read and set the processor's state.
// targets: x86_64 aarch64
// levels: Og O2
// flags: -frounding-math
#include "digest.h"
#include <fenv.h>
#include <float.h>

#ifdef __x86_64__
register uintptr_t stack __asm__("rsp");
#else
register uintptr_t stack __asm__("sp");
#endif

NOINLINE static int frame(void) {
    __builtin_unwind_init();
    return stack < (uintptr_t)__builtin_dwarf_cfa() + 1 && (uintptr_t)__builtin_dwarf_cfa() - stack < 512;
}

int main(void) {
    static const int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
    volatile double one = 1;
    for (int mode = 0; mode < 4; mode++) {
        fesetround(modes[mode]);
        int read = FLT_ROUNDS;
        __builtin_set_flt_rounds(3 - mode);
        printf("%d %d %a %a\n", read, fegetround() == modes[3 - mode], one / 10, -one / 10);
    }
#ifdef __aarch64__
    if (__builtin_arm_rsr64("tpidr_el0") != (uintptr_t)__builtin_thread_pointer() || !__builtin_arm_rsr64("3:3:13:0:2"))
        return 1;
#endif
    uint64_t before = __builtin_readcyclecounter();
    return !frame() || !before || __builtin_readcyclecounter() < before;
}
