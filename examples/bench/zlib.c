// Compresses at three levels, and checks that the text comes back.
#include "prose.h"
#include <stdio.h>
#include <string.h>
#include <zlib.h>

int main(int count, char **arguments) {
  int size = 40000 * atoi(arguments[1]);
  Bytef *text = (Bytef *)make_prose(size), *packed = malloc(compressBound(size)), *unpacked = malloc(size);
  for (int level = 1; level <= 9; level += 4) {
    uLongf packed_size = compressBound(size), unpacked_size = size;
    if (compress2(packed, &packed_size, text, size, level) != Z_OK ||
        uncompress(unpacked, &unpacked_size, packed, packed_size) != Z_OK || memcmp(text, unpacked, size) != 0)
      return 1;
    printf("%lu bytes, CRC %08lx\n", packed_size, crc32(0, packed, packed_size));
  }
}
