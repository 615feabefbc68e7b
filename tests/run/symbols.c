// Each kind of symbol and section, as the linker and the loader see it.
#include <assert.h>
#include <string.h>

static int order[3], constructed;
__attribute__((constructor)) static void last(void) { order[constructed++] = 3; }
__attribute__((constructor(2000))) static void second(void) { order[constructed++] = 2; }
__attribute__((constructor(300))) static void first(void) { order[constructed++] = 1; }

int original = 7;
extern int other_name __attribute__((alias("original")));
extern int missing __attribute__((weak));
__attribute__((weak)) int replaceable(void) { return 5; }
__attribute__((common)) long tentative;
__attribute__((visibility("hidden"), aligned(256))) char aligned[3];
_Thread_local int counter = 9, zeroed;
static char large[1 << 26];
const char *const names[] = {"alpha", "beta", "alpha" + 2};

__attribute__((section("entries"), used)) static const int one = 1;
__attribute__((section("entries"), used)) static const int two = 2;
extern const int __start_entries[], __stop_entries[];

static int chosen(void) { return 11; }
static void *choose(void) { return chosen; }
#if __has_attribute(ifunc)
int indirect(void) __attribute__((ifunc("choose")));
#else
#define indirect ((int (*)(void))choose())
#endif

static int jump(int index) {
  static const int distances[] = {&&near - &&near, &&far - &&near};
  goto *(&&near + distances[index]);
near:
  return 20;
far:
  return 30;
}

int main(int count, char **arguments) {
  assert(order[0] == 1 && order[1] == 2 && order[2] == 3);
  assert(other_name == 7 && !&missing && replaceable() == 5 && tentative == 0);
  assert((unsigned long)(aligned + count) % 256 == 1);
  assert(++counter == 10 && zeroed == 0 && large[sizeof large - count] == 0);
  assert(!strcmp(names[count], "beta") && !strcmp(names[count + 1], "pha"));
  assert(__stop_entries - __start_entries == 2 && __start_entries[0] + __start_entries[1] == 3);
  assert(indirect() == 11);
  assert(jump(count - 1) == 20 && jump(count) == 30);
}
