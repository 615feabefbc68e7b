// Locals and parameters: those that an optimiser would fold, copy or count with, and those of callers.
#define APART __attribute__((noinline))
#define EXPECT(condition) if (!(condition)) failure = __LINE__
volatile int input = 6;
int failure;

APART int fetch(void) { return input; }

APART void copies_and_constants(void) {
  int limit = fetch();
  int saved = limit;
  int retries = 3;
  signed char small = 1;
  int done = 0;
  for (int i = 0; i < retries; i++) //> limit = 10; retries = 4; small = -2; shows saved == 6
    done += limit;
  EXPECT(done == 40 && saved == 6 && small == -2);
}

APART void known_from_a_test(int count) {
  if (count == 6) {
    int twice = count * 2; //> count = 7
    EXPECT(twice == 14);
  }
}

APART void first_read_of_a_line(void) {
  int status = fetch();
  if (status == 6) //> status = 1
    EXPECT(0);
}

APART void counter(void) {
  int rounds = 0;
  for (int i = 0; i < 100; i++)
    rounds++; //> i = 95
  EXPECT(rounds == 5);
}

static int clamp(int value, int most) {
  return value > most ? most : value; //> most = 3; caller offset = 100; caller shows ceiling == 50
}

APART void inlined(void) {
  int ceiling = 50, offset = 1;
  int clamped = clamp(fetch(), ceiling);
  EXPECT(clamped + offset == 103 && ceiling == 50);
}

APART int callee(int same) {
  input = 6; //> caller kept = 9; shows same == 6
  return same;
}

APART void in_a_caller(void) {
  int kept = fetch();
  int result = callee(kept);
  EXPECT(kept == 9 && result == 6);
}

// The innermost frame saves registers that the one between leaves alone.
APART int innermost(void) {
  const int own = fetch(), other = fetch();
  fetch(); //> caller caller far = 100
  return own + other;
}

APART int between(void) { return innermost(); }

APART void two_frames_up(void) {
  int far = fetch();
  int sum = between();
  EXPECT(far == 100 && sum == 12);
}

// More than any target has registers that a call keeps.
#define EACH(f) f(a) f(b) f(c) f(d) f(e) f(g) f(h) f(j) f(k) f(l) f(m) f(n) f(o) f(p)
#define DECLARE(name) int name = fetch();
#define ADD(name) + name
APART void spilled(void) {
  EACH(DECLARE)
  short narrow = fetch();
  fetch(); //> a = 7; h = 16; p = 106; narrow = -1
  EXPECT(0 EACH(ADD) == 14 * 6 + 111 && narrow == -1);
}

APART void shown_when_dead(void) {
  int used_once = fetch();
  const int fixed = used_once;
  input = used_once; //> used_once = 8; shows fixed == 6
  EXPECT(fetch() == 8 && fixed == 6);
  input = 6; //> shows used_once == 8
}

int main(void) {
  copies_and_constants();
  known_from_a_test(fetch());
  first_read_of_a_line();
  counter();
  inlined();
  in_a_caller();
  two_frames_up();
  spilled();
  shown_when_dead();
  return failure;
}
