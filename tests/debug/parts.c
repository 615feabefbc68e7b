// Variables that no one register holds, and stores that may become one instruction.
// targets: x86_64 aarch64
typedef float floats __attribute__((vector_size(16)));
typedef long halves __attribute__((vector_size(16)));
struct pair { long first, second; };

volatile int sink;
// gdb 13 cannot compute with 128 bits, but it can cast them to this type.
halves cast;

__attribute__((noinline)) void observe(int value) { sink = value; }

__attribute__((noinline)) long wide(__int128 big, _Bool flag, floats lanes) {
    __int128 sum = big + big;
    unsigned _BitInt(24) odd = sum - 1;
    observe(flag);  //= ((halves)sum)[0] is 2; gdb: ((halves)sum)[1] is 7; lldb: (long)(sum >> 64) is 7; flag is 1; lanes[2] is 3
    observe(odd);   //= gdb: always ((halves)sum)[1] is 7; lldb: (long)(sum >> 64) is 7; ((halves)big)[0] is -0x7fffffffffffffff
    return (long)(sum >> 64) + (long)sum + lanes[2];
}

__attribute__((noinline)) void fill(struct pair *p, long a, long b) {
    p->first = a;   //= p->first is 0; p->second is 0
    p->second = b;  //= p->first is 5; p->second is 0
    observe(0);     //= p->first is 5; p->second is 6
}

int main(void) {
    static struct pair p;
    fill(&p, 5, 6);
    return wide(((__int128)7 << 63) + 1, 1, (floats){1, 2, 3, 4}) != 12;
}
