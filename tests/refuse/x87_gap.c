// targets: x86_64
// levels: O2
// error: x87_gap.c:6
// error: the x87 operands of inline assembly must fill the top of the stack
void second(double x) {
    __asm__ volatile("fxch" : : "u"(x));
}
