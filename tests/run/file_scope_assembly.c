// Assembly at file scope and C can use each other's symbols.
// targets: x86_64 aarch64
__asm__(".pushsection .data\n.balign 8\nfrom_assembly: .dc.a from_c\n.popsection");

__attribute__((used)) static int from_c = 42;
extern int *from_assembly;

int main(void) { return *from_assembly != 42; }
