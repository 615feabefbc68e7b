// ThreadSanitizer must not count the frames that an exception has left among the callers in its report.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

static int turn;

struct Base {
  virtual ~Base() { work(); }
  virtual void work() {}
};

struct Derived : Base {
  int part = 0;
  void work() override {}
};

__attribute__((noinline)) static void descend(int depth) {
  if (depth == 0) throw 7;
  descend(depth - 1);
  turn = turn;
}

static void clean() {
  for (int round = 0; round < 3; round++) {
    try {
      descend(round);
    } catch (int caught) {
      printf("%d\n", caught);
    }
  }
}

static void *use(void *object) {
  static_cast<Base *>(object)->work();
  __atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
  return nullptr;
}

static void destroyed() {
  clean();
  Base *object = new Derived;
  pthread_t thread;
  pthread_create(&thread, nullptr, use, object);
  while (!__atomic_load_n(&turn, __ATOMIC_RELAXED)) sched_yield();
  object->~Base();
  pthread_join(thread, nullptr);
}

int main(int count, char **words) {
#define CASE(name) if (!strcmp(words[1], #name)) name();
  CASE(destroyed) CASE(clean)
  return 0;
}
