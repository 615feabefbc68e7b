// targets: x86_64
// error: missing_intrinsic.c:7
// error: aesenc
#include <wmmintrin.h>

__attribute__((target("aes"))) __m128i encrypt(__m128i block, __m128i key) {
  return _mm_aesenc_si128(block, key);
}
