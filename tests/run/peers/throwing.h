#include <cstdio>
#include <stdexcept>

struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Guard {
  const char *name;
  ~Guard() { std::printf("leaving %s\n", name); }
};

// Both objects have a copy, with its exception table, and the linker drops one.
__attribute__((noinline)) inline void guarded(void (*work)()) {
  Guard guard{"guarded"};
  work();
}

void peer_throws();
void peer_catches(void (*work)());
