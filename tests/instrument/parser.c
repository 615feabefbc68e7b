// Parses records of a tag, a length and that many bytes. One kind of record is copied without a look at its length.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

volatile char sink;

static void take_name(const uint8_t *bytes, size_t length) {
  char name[8];
  for (size_t at = 0; at < length; at++)
    name[at] = bytes[at];
  sink = name[0];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t magic;
  if (size < 4) return 0;
  memcpy(&magic, data, 4);
  if (magic != 0x52434453) return 0;
  for (size_t at = 4; at + 2 <= size && at + 2 + data[at + 1] <= size; at += 2 + data[at + 1]) {
    switch (data[at]) {
    case 'N':
      take_name(data + at + 2, data[at + 1]);
      break;
    case 'P':
      break;
    default:
      return 0;
    }
  }
  return 0;
}
