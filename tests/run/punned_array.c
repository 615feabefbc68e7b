// A local array is filled as one type and read as another. C forbids that, but programs do it and clang lets it work.
// targets: x86_64
// levels: O2
#include <stdio.h>

short samples[64];

static void magnitudes(const short *from, int *result) {
    short *halves = (short *)result;
    for (int i = 0; i < 8; i++)
        if (from[i] < 0)
            halves[i] = -from[i];
        else
            halves[i] = from[i];
}

__attribute__((noinline)) unsigned total(void) {
    int words[4];
    unsigned sum = 0;
    for (int i = 0; i < 64; i += 8) {
        magnitudes(&samples[i], words);
        sum = sum * 31 + words[0] + words[3];
    }
    return sum;
}

int main(void) {
    for (int i = 0; i < 64; i++) samples[i] = 100 - 7 * i;
    printf("%u\n", total());
}
