// Each case but `clean` makes one of ThreadSanitizer's reports.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct pair { long first, second; } shared, other;
static _Atomic int turn;
static _Atomic double level;
static _Atomic char small;
static memory_order order = memory_order_relaxed;

static void set(long *place, long value) {
  *place = value;
}

static void *first(void *place) {
  set(place, 1);
  atomic_store_explicit(&turn, 1, order == memory_order_relaxed ? order : memory_order_release);
  return 0;
}

// Returns once the other thread has written.
static pthread_t start(long *place) {
  pthread_t thread;
  pthread_create(&thread, 0, first, place);
  while (!atomic_load_explicit(&turn, order)) sched_yield();
  return thread;
}

static void global(void) {
  pthread_t thread = start(&shared.first);
  shared.first++;
  pthread_join(thread, 0);
}

static void local(void) {
  long mine;
  pthread_t thread = start(&mine);
  other.first = mine;
  pthread_join(thread, 0);
}

static void copy(void) {
  pthread_t thread = start(&shared.second);
  other = shared;
  pthread_join(thread, 0);
}

static void clean(void) {
  order = memory_order_acquire;
  global();
  char expected = 0;
  level = 1.5;
  int swapped = atomic_compare_exchange_strong(&small, &expected, -3);
  atomic_thread_fence(memory_order_seq_cst);
  printf("%ld %g %d %d\n", shared.first, atomic_exchange(&level, 2), swapped, atomic_fetch_xor(&small, 1));
}

int main(int count, char **words) {
#define CASE(name) if (!strcmp(words[1], #name)) name();
  CASE(global) CASE(local) CASE(copy) CASE(clean)
  return 0;
}
