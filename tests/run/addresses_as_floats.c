// The bits of an address can end up in a floating-point or vector register.
#include <stdint.h>
#include <stdio.h>

typedef uintptr_t One __attribute__((vector_size(sizeof(uintptr_t))));
typedef uintptr_t Two __attribute__((vector_size(2 * sizeof(uintptr_t))));
#if UINTPTR_MAX > 0xffffffff
typedef double Real;
#else
typedef float Real;
#endif

typedef union {
  uintptr_t bits;
  Real real;
} Pun;

int table[4];

static Real real_of(void *address) { return (Pun){.bits = (uintptr_t)address}.real; }

__attribute__((noinline)) One one_lane(void) { return (One){(uintptr_t)&table[2]}; }
__attribute__((noinline)) Two two_lanes(void) { return (Two){(uintptr_t)table, (uintptr_t)one_lane}; }
__attribute__((noinline)) Real as_real(void) { return real_of(table); }
__attribute__((noinline)) int lane_is(One vector, void *address) { return vector[0] == (uintptr_t)address; }
__attribute__((noinline)) int real_is(Real real, void *address) {
  return (Pun){.real = real}.bits == (uintptr_t)address;
}

int main(void) {
  int local = 0;
  Two both = two_lanes();
  printf("%d %d\n", lane_is(one_lane(), &table[2]), lane_is((One){(uintptr_t)&local}, &local));
  printf("%d %d\n", both[0] == (uintptr_t)table, both[1] == (uintptr_t)one_lane);
  printf("%d %d\n", real_is(as_real(), table), real_is(real_of(&local), &local));
}
