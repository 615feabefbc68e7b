// targets: x86_64
// error: missing_intrinsic.c:7
// error: extrq
#include <ammintrin.h>

__attribute__((target("sse4a"))) __m128i field(__m128i bits, __m128i place) {
  return _mm_extract_si64(bits, place);
}
