// Statements of assembly share labels and macros, change syntax, and add to their function's unwind table.
// targets: x86_64
// levels: O0 Og O2
#include "digest.h"
#include <unwind.h>

static volatile int counter;

NOINLINE static void labels(void) {
    int skipped = 1, distance;
    __asm__ volatile("1: nop; nop\n2: jmp 3f");
    __asm__ volatile("movl $0, %0" : "+m"(skipped));
    __asm__ volatile("3:");
    __asm__ volatile("movl $(2b - 1b), %0" : "=r"(distance));
    printf("%d %d\n", skipped, distance);
}

NOINLINE static int macros(void) {
    int result;
    __asm__ volatile(".macro give amount\nmov $\\amount, %%eax\n.endm" :);
    __asm__ volatile("give 5\n.intel_syntax\nadd eax, 2" : "=a"(result));
    return result;
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
    *(int *)count += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

NOINLINE int depth(void) {
    int count = 0;
    _Unwind_Backtrace(count_frame, &count);
    return count;
}

// As a thread's first function does.
NOINLINE static int outermost(void) {
    __asm__ volatile(".cfi_undefined rip");
    return depth() + counter;
}

NOINLINE static int remembering(void) {
    __asm__ volatile(".cfi_remember_state; .cfi_undefined rip");
    __asm__ volatile(".cfi_restore_state");
    return depth() + counter;
}

__attribute__((naked)) static int by_hand(int ignored) {
    __asm__("sub $24, %rsp; .cfi_adjust_cfa_offset 24; call depth; add $24, %rsp; .cfi_adjust_cfa_offset -24; ret");
}

int main(void) {
    int here = depth();
    labels();
    printf("%d %d %d %d\n", macros(), outermost(), remembering() - here, by_hand(1) - here);
}
