// With `-masm=intel`, inline and file-scope assembly is in Intel's syntax, and each kind of operand is spelled for it.
// targets: x86_64
// levels: Og O2
// flags: -masm=intel
#include <cpuid.h>
#include <stdio.h>

__asm__(".text\nseven:\nmov eax, 7\nret");
int seven(void);

static long table[2] = {3, 4};

int main(int count, char **arguments) {
    int a = 10, b = count + 2, high;
    long second, *address;
    long double root = 16;
    unsigned leaves, unused;
    __asm__("sub %0, %1" : "+r"(a) : "r"(b));
    __asm__("{addl %1, %0|add %0, %1}" : "+r"(a) : "i"(100));
    __asm__("add qword ptr %0, %q1" : "+m"(table[0]) : "r"((long)b));
    __asm__("mov %0, %1" : "=r"(second) : "m"(table[1]));
    __asm__("lea %0, [rip + %c1]" : "=r"(address) : "i"(table));
    __asm__("movzx %0, %h1" : "=Q"(high) : "Q"(0x1234));
    __asm__("fsqrt; fadd %0, %2" : "=t"(root) : "0"(root), "u"(1.0L));
    __asm__(".att_syntax\nincl %%eax" : "+a"(b));
    __cpuid(0, leaves, unused, unused, unused);
    printf("%d %d %ld %ld %d %x %Lg %d %d\n", a, b, table[0], second, address == table, high, root, seven(), leaves > 0);
    __asm__ goto("test %0, %0; jnz %l1" : : "r"(count) : "cc" : taken);
    return 1;
taken:
    return 0;
}
