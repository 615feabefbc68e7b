// Exceptions pass to and from another compiler's code, a thread's exit runs destructors, and `noexcept` ends the program.
// flags: -pthread -fPIC
// peer: peers/throwing.cpp
#include "peers/throwing.h"
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <pthread.h>

static void throws() { guarded([] { throw Failure("ours"); }); }

static void *exits(void *) {
  Guard guard{"thread"};
  try {
    pthread_exit(nullptr);
  } catch (int) {
    std::puts("wrong handler");
  } catch (...) {
    std::puts("forced");
    throw;
  }
}

static void promises() noexcept { peer_throws(); }

int main() {
  try {
    guarded(peer_throws);
  } catch (const std::exception &error) {
    std::puts(error.what());
  }
  peer_catches(throws);

  pthread_t thread;
  pthread_create(&thread, nullptr, exits, nullptr);
  pthread_join(thread, nullptr);

  std::set_terminate([] { std::puts("terminated"), std::exit(0); });
  try {
    promises();
  } catch (...) {
  }
  return 1;
}
