#include "throwing.h"

void peer_throws() { guarded([] { throw Failure("theirs"); }); }

void peer_catches(void (*work)()) {
  try {
    work();
  } catch (const Failure &failure) {
    std::puts(failure.what());
  }
}
