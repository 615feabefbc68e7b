// Loops that become vector loops, and some that must not, at every length and every overlap of their arrays.
// levels: O2
// targets: x86_64 aarch64
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline)) static
enum { LONGEST = 75, ROOM = 4096 };

static unsigned tally;

APART void add_bytes(uint8_t *to, uint8_t *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = from[i] + 3;
}

APART void average(uint8_t *to, uint8_t *from, int n) {
  for (unsigned i = 0; i < (unsigned)n; i++)
    to[i] = (to[i] * 3 + from[i] + 2) >> 2;
}

APART void widen(int32_t *to, int16_t *from, int n) {
  while (n--)
    *to++ = *from++ >> 3;
}

APART void clip(int16_t *to, int16_t *from, int n) {
  for (int i = 0; i <= n; i++) {
    int level = from[i] * 5;
    to[i] = level < -9000 ? -9000 : level > 7000 ? 7000 : level;
  }
}

APART void number(uint32_t *to, uint32_t *from, int n) {
  for (int i = 2; i < n; i++)
    to[i] = i * 7 ^ from[1];
}

APART void flag(uint32_t *to, uint16_t *from, int n) {
  for (uint16_t *end = from + n; from != end; from++)
    *to++ = *from > 40000 ? 11 : 500000;
}

APART void halve(uint64_t *to, uint64_t *from, int n) {
  for (long i = 0; i < n; i++)
    to[i] = (from[i] >> 1) - from[i + 1];
}

APART void rescale(int32_t *to, int32_t *from, int n) {
  for (int i = 0; i < n; i++) {
    float part = (from[i] >> 9) * 0.375f;
    to[i] = part < 0 ? -part : part + 1;
  }
}

APART void gather(uint32_t *to, uint32_t *from, int n) {
  uint32_t sum = 9, all = -1, mixed = 0;
  for (int i = 0; i < n; i++) {
    sum -= from[i];
    all &= from[i] | 0xfff0fff0;
    mixed ^= from[i] << 3;
  }
  to[0] = sum, to[1] = all, to[2] = mixed;
}

APART void extremes(int32_t *to, int32_t *from, int n) {
  int32_t least = 1 << 30;
  uint32_t most = 1u << 31;
  for (int i = 0; i < n; i++) {
    if (from[i] < least)
      least = from[i];
    most = most >= (uint32_t)from[i] ? most : from[i];
  }
  to[0] = least, to[1] = most;
}

APART void count_records(int32_t *to, int32_t *from, int n) {
  int32_t best = 0, records = 0;
  for (int i = 0; i < n; i++) {
    records += from[i] > best;
    best = from[i] > best ? from[i] : best;
  }
  to[0] = best, to[1] = records;
}

APART void count_in_memory(uint32_t *to, uint16_t *from, int n) {
  for (int i = 0; i < n; i++)
    *to += from[i] < 30000;
}

APART void sum_of_sums(uint32_t *to, uint32_t *from, int n) {
  uint32_t low = 1, high = 0;
  for (int i = 0; i < n; i++) {
    low += from[i];
    high += low;
  }
  to[0] = low, to[1] = high;
}

APART void running_sum(uint32_t *to, uint32_t *from, int n) {
  uint32_t sum = 0;
  for (int i = 0; i < n; i++)
    to[i] = sum += from[i];
}

// The counter wraps round, and so does the index.
APART void wrap(uint8_t *to, uint8_t *from, int n) {
  for (uint8_t i = 230; i != n; i++)
    to[i] = from[i] ^ 0x55;
}

APART void fill_bytes(uint8_t *to, uint8_t *from, int n) {
  uint8_t byte = *from;
  for (int i = 1; i < n; i++)
    to[i] = byte;
}

APART void fill_words(int32_t *to, int32_t *from, int n) {
  while (n--)
    *to++ = -1;
}

// Where `to` runs ahead of `from`, this repeats a pattern.
APART void copy(uint16_t *to, uint16_t *from, int n) {
  for (int i = 0; i <= n; i++)
    to[i] = from[i];
}

APART void slide(uint16_t *to, uint16_t *from, int n) {
  unsigned left = n + 1, window = *from;
  to += left;
  do {
    unsigned entry = *--to;
    *to = entry >= window ? entry - window : 0;
  } while (--left);
}

APART void number_down(uint32_t *to, uint32_t *from, int n) {
  for (int i = n; i >= 0; i--)
    to[i] = from[i] - i * 3;
}

APART void widen_down(int32_t *to, int16_t *from, int n) {
  for (unsigned i = n; i > 0; i--)
    to[i - 1] = from[i - 1] >> 3;
}

APART void scale_down(uint32_t *to, uint32_t *from, int n) {
  while (n--)
    to[n] ^= from[1];
}

APART void reverse(uint32_t *to, uint32_t *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = from[n - i];
}

APART void fill_down(int32_t *to, int32_t *from, int n) {
  for (int i = n; i > 2; i--)
    to[i] = 0;
}

// Where `to` lies below `from`, this repeats a pattern.
APART void copy_down(uint16_t *to, uint16_t *from, int n) {
  for (long i = n; i >= 0; i--)
    to[i] = from[i];
}

APART void differences(uint32_t *to, uint8_t *from, int n) {
  int sum = 0, breaks = 0;
  for (unsigned i = 0; i != (unsigned)n; i++) {
    sum += __builtin_abs(from[i] - (int8_t)from[i + 1]);
    breaks += from[i] < 70;
  }
  to[0] = sum, to[1] = breaks;
}

APART void spread_down(float *to, int8_t *from, int n) {
  while (n--)
    to[n] = from[n] * 0.25f;
}

APART void shift(int32_t *to, uint32_t *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = (to[i] >> n % 32) + (from[i] << n % 7) + (from[i] >> n % 19);
}

APART void either(uint32_t *to, uint32_t *from, int n) {
  for (int i = 0; i < n; i++)
    if (n & 1)
      to[i] += from[i];
    else
      tally ^= i;
}

APART void stir_global(uint32_t *to, uint32_t *from, int n) {
  for (int i = 0; i < n; i++) {
    tally = tally * 5 + i;
    if (tally % 64 == 7)
      return;
  }
  *to = 0;
}

#define TRY(kernel, to_type, from_type)                                                                                \
  for (int n = 0; n <= LONGEST; n += 1 + n / 20)                                                                       \
    for (int gap = -35; gap <= 36; gap++) {                                                                            \
      char *from = fill() + 1024, *to = gap == 36 ? from + 1024 : from + gap * (int)sizeof(to_type);                   \
      kernel((to_type *)to, (from_type *)from, n);                                                                     \
      digest();                                                                                                        \
    }                                                                                                                  \
  printf("%s %08x\n", #kernel, tally);

// flags: -fno-strict-aliasing
static uint64_t pattern[ROOM / 8], memory[ROOM / 8];

APART char *fill(void) { return memcpy(memory, pattern, ROOM); }

APART void digest(void) {
  for (int i = 80; i < 350; i++)
    tally = tally * 31 + (memory[i] ^ memory[i] >> 29);
}

int main(void) {
  uint64_t state = 1;
  for (int i = 0; i < ROOM / 8; i++)
    pattern[i] = state = state * 6364136223846793005 + 1442695040888963407;
  TRY(add_bytes, uint8_t, uint8_t)
  TRY(average, uint8_t, uint8_t)
  TRY(widen, int32_t, int16_t)
  TRY(clip, int16_t, int16_t)
  TRY(number, uint32_t, uint32_t)
  TRY(flag, uint32_t, uint16_t)
  TRY(halve, uint64_t, uint64_t)
  TRY(rescale, int32_t, int32_t)
  TRY(gather, uint32_t, uint32_t)
  TRY(extremes, int32_t, int32_t)
  TRY(count_records, int32_t, int32_t)
  TRY(count_in_memory, uint32_t, uint16_t)
  TRY(sum_of_sums, uint32_t, uint32_t)
  TRY(running_sum, uint32_t, uint32_t)
  TRY(wrap, uint8_t, uint8_t)
  TRY(fill_bytes, uint8_t, uint8_t)
  TRY(fill_words, int32_t, int32_t)
  TRY(copy, uint16_t, uint16_t)
  TRY(slide, uint16_t, uint16_t)
  TRY(number_down, uint32_t, uint32_t)
  TRY(widen_down, int32_t, int16_t)
  TRY(scale_down, uint32_t, uint32_t)
  TRY(reverse, uint32_t, uint32_t)
  TRY(fill_down, int32_t, int32_t)
  TRY(copy_down, uint16_t, uint16_t)
  TRY(differences, uint32_t, uint8_t)
  TRY(spread_down, float, int8_t)
  TRY(shift, int32_t, uint32_t)
  TRY(either, uint32_t, uint32_t)
  TRY(stir_global, uint32_t, uint32_t)
}
