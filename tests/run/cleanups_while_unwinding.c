// With `-fexceptions`, a thread's exit runs the clean-ups of C.
// flags: -fexceptions -pthread
// targets: x86_64 aarch64
#include <pthread.h>
#include <stdio.h>

static void report(int *number) { printf("%d\n", *number); }
static void announce(void *text) { puts(text); }

static void descend(int depth) {
  __attribute__((cleanup(report))) int level = depth * 10;
  if (depth == 3) pthread_exit(0);
  level++;
  descend(depth + 1);
}

static void *run(void *text) {
  pthread_cleanup_push(announce, text);
  descend(0);
  pthread_cleanup_pop(0);
  return 0;
}

int main(void) {
  pthread_t thread;
  return pthread_create(&thread, 0, run, "last") || pthread_join(thread, 0);
}
