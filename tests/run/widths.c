// Every integer operation on widths that no register has, over seeded operands. Each line is one width's checksum.
// targets: x86_64 aarch64
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef unsigned __int128 u128;

static uint64_t state = 2024, sum;

static uint64_t next(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 29;
}

// Runs of zeros and ones are what carries and counts get wrong.
static u128 operand(void) {
    u128 bits = (u128)next() << 64 | next();
    switch (next() % 6) {
    case 0: return bits >> next() % 128;
    case 1: return bits << next() % 128;
    case 2: return ~(bits >> next() % 128);
    case 3: return ((u128)1 << next() % 128) - next() % 2;
    default: return bits;
    }
}

__attribute__((noinline)) static void mix(u128 value) {
    sum = (sum ^ (uint64_t)value) * 1099511628211u + (uint64_t)(value >> 64) + (sum >> 31);
}

#define WIDTH(N)                                                                                                      \
    typedef unsigned _BitInt(N) u##N##_t;                                                                             \
    typedef _BitInt(N) s##N##_t;                                                                                      \
    __attribute__((noinline)) s##N##_t pass##N(int a, u##N##_t b, s##N##_t c, u##N##_t d, u##N##_t e, s##N##_t f) {   \
        return a & 1 ? (b ^ d) + e : (u##N##_t)c - (u##N##_t)f;                                                       \
    }                                                                                                                 \
    static void width##N(void) {                                                                                      \
        u##N##_t carried = 1, r;                                                                                      \
        s##N##_t t;                                                                                                   \
        for (int round = 0; round < 200; round++) {                                                                   \
            u##N##_t a = operand(), b = operand();                                                                    \
            s##N##_t s = a, z = b;                                                                                    \
            int n = next() % N;                                                                                       \
            mix(a + b), mix(a - b), mix(a * b), mix(a & ~b), mix(a | b), mix(s), mix(-a);                             \
            mix(a << n), mix(a >> n), mix(s >> n), mix(a << (N - 1)), mix(s >> N / 2), mix(a >> 1);                   \
            mix((a < b) + 2 * (a <= b) + 4 * (s < z) + 8 * (s >= z) + 16 * (a == b) + 32 * (s < 0) + 64 * (s > z));   \
            if (b && z != -1) mix(a / b), mix(a % b), mix(s / z), mix(s % z);                                         \
            mix(__builtin_add_overflow(a, b, &r)), mix(__builtin_sub_overflow(a, b, &r));                             \
            mix(__builtin_add_overflow(s, z, &t)), mix(__builtin_sub_overflow(s, z, &t));                             \
            mix(__builtin_mul_overflow(a >> n, b, &r)), mix(r), mix(__builtin_mul_overflow(s >> n, z, &t)), mix(t);   \
            mix(__builtin_popcountg(a)), mix(__builtin_clzg(a, N)), mix(__builtin_ctzg(a, N));                        \
            mix(__builtin_elementwise_bitreverse(a)), mix(__builtin_elementwise_max(s, z));                           \
            mix((u##N##_t)((double)a / 2)), mix((s##N##_t)((float)s / 2)), mix((s##N##_t)((long double)s / 3));       \
            mix(pass##N(round, a, s, b, carried, z));                                                                 \
            switch (s) {                                                                                              \
            case -2 ... -1: carried += 3; break;                                                                      \
            case 0: carried ^= b; break;                                                                              \
            case 1: carried = ~carried; break;                                                                        \
            default: carried = carried * 3 + (n & 1 ? a : b);                                                         \
            }                                                                                                         \
        }                                                                                                             \
        mix(carried);                                                                                                 \
        printf("%d bits: %016llx\n", N, (unsigned long long)sum);                                                     \
    }

WIDTH(5)
WIDTH(16)
WIDTH(24)
WIDTH(47)
WIDTH(65)
WIDTH(128)

// The fields make accesses of 3, 5, 7 and 13 bytes, which must leave their neighbours alone.
struct __attribute__((packed)) fields {
    uint32_t a : 21;
    char first;
    int64_t b : 39;
    char second;
    uint64_t c : 7, d : 45;
    char third;
    __int128 e : 100;
    char last;
};

int main(void) {
    width5(), width16(), width24(), width47(), width65(), width128();
    for (int round = 0; round < 50; round++) {
        volatile struct fields f = {.first = 1, .second = 2, .third = 3, .last = 4};
        f.a = operand(), f.b = operand(), f.c = operand(), f.d = operand(), f.e = operand();
        mix(f.a), mix(f.b), mix(f.c), mix(f.d), mix(f.e), mix(f.first + f.second * f.third - f.last);
        u128 through = operand();
        __asm__("" : "+r"(through));
        mix(through);
    }
    printf("fields: %016llx\n", (unsigned long long)sum);

    unsigned char bytes[300];
#define BLOCK(N)                                                                                                      \
    for (int i = 0; i < 300; i++) bytes[i] = next();                                                                  \
    memmove(bytes + 3, bytes, N), memmove(bytes + 7, bytes + 9, N), memcpy(bytes + 150, bytes + 1, N);                \
    memset(bytes + 141, bytes[0], N / 2), memset(bytes + 20, 0xa5, N / 3), memset(bytes + 70, 0, N / 2);              \
    for (int i = 0; i < 300; i++) mix(bytes[i]);
    BLOCK(1) BLOCK(3) BLOCK(7) BLOCK(15) BLOCK(22) BLOCK(47) BLOCK(100) BLOCK(129)
    printf("blocks: %016llx\n", (unsigned long long)sum);
}
