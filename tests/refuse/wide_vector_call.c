// targets: x86_64
// error: wide_vector_call.c:7
// error: over 128 bits
typedef float Wide __attribute__((vector_size(32)));
__attribute__((target("avx"))) Wide make(void);

__attribute__((target("avx"))) float first(void) { return make()[0]; }
