// A loop does not become a call of the function that it serves.
// levels: O2
// targets: x86_64
#include <stddef.h>
#include <stdio.h>

__attribute__((noinline)) static void paint(char *bytes, char byte, size_t count) {
  for (size_t i = 0; i < count; i++)
    bytes[i] = byte;
}

__attribute__((noinline)) void *memset(void *bytes, int byte, size_t count) {
  paint(bytes, byte, count);
  return bytes;
}

int main(int argc, char **argv) {
  static char text[200];
  memset(text, 'x', 99 + argc);
  puts(text);
}
