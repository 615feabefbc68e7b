// Compresses with the fast and the thorough compressor, and checks that the text comes back.
#include "prose.h"
#include <lz4.h>
#include <lz4hc.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

int main(int count, char **arguments) {
  int scale = atoi(arguments[1]), size = 100000, room = LZ4_compressBound(size);
  char *text = make_prose(size), *packed = malloc(room), *unpacked = malloc(size);
  unsigned hash = 0;
  for (int round = 0; round < 8 * scale; round++) {
    int packed_size = round % 8 == 1 ? LZ4_compress_HC(text, packed, size, room, 9)
                                     : LZ4_compress_default(text, packed, size, room);
    if (LZ4_decompress_safe(packed, unpacked, packed_size, size) != size || memcmp(text, unpacked, size) != 0)
      return 1;
    hash = XXH32(packed, packed_size, hash);
  }
  printf("%08x\n", hash);
}
