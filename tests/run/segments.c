// `__seg_fs` and `__seg_gs`, and a function that realigns the stack for a caller that did not align it.
// targets: x86_64
// levels: Og O2
#include "digest.h"
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct block { char byte; short half; float real; double wide; struct block *self; } block = {1, 2, 3, 4, &block};

__attribute__((force_align_arg_pointer, noinline)) long misalignment(long a, long b, long c, long d, long e, long f, long g) {
    _Alignas(16) volatile char local[16];
    volatile uintptr_t address = (uintptr_t)local;
    printf("%g %ld\n", 0.5, g);
    return address % 16;
}

__attribute__((naked)) static long call_unaligned(void) {
    __asm__("push $0; push $7; call misalignment; add $16, %rsp; ret");
}

int main(void) {
    struct block __seg_gs *volatile first = 0;
    syscall(SYS_arch_prctl, ARCH_SET_GS, &block);
    first->byte += 10, first->half *= -3, first->real /= 2, first->wide += first->byte;
    printf("%d %d %g %g %d\n", block.byte, block.half, block.real, block.wide, first->self == &block);
    printf("%d %ld\n", *(void *__seg_fs *)0 == __builtin_thread_pointer(), call_unaligned());
}
