// targets: x86_64
// error: assembly_text.c:5
// error: no such instruction
void mistaken(int n) {
    __asm__ volatile("frobnicate %0" : : "r"(n));
}
