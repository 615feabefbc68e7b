// Throwing and catching within one object: which handler is chosen, what is destroyed on the way, and what survives in
// registers. Most callees are small, so that they are inlined into invokes.
// flags: -std=c++14
extern "C" int printf(const char *, ...);
volatile int one = 1;

struct Noisy {
  int id;
  ~Noisy() { printf("~%d ", id); }
};
struct Base { int code; };
struct Other { long padding = 7; };
struct Derived : Other, virtual Base { Derived(int given) { code = given; } ~Derived() { printf("~Derived "); } };

__attribute__((noinline)) static int fail(int how) {
  switch (how) {
  case 1: throw 11;
  case 2: throw Derived(22);
  case 3: throw 3.5;
  case 4: throw "text";
  }
  return how + 100;
}

static int cleans(int how) {
  Noisy first{1};
  int got = fail(how & 8);
  Noisy second{2};
  return got + fail(how);
}

static int catches_some(int how) {
  try {
    return cleans(how);
  } catch (int number) {
    return -number;
  }
}

static int rethrows(int how) {
  Noisy outer{3};
  try {
    return catches_some(how);
  } catch (Base &base) {
    base.code++;
    throw;
  }
}

static void chooses(int how) {
  try {
    printf("%d", rethrows(how));
  } catch (const Base &base) {
    printf("base %d ", base.code);
  } catch (double real) {
    printf("real %g", real);
  } catch (...) {
    printf("something");
  }
  printf("\n");
}

// More values than there are callee-saved registers are live into the handler, and change between the invokes.
__attribute__((noinline)) static void pressure(int when) {
  long a = one, b = a * 3, c = b * 5, d = c * 7, e = d + 1, f = e ^ 9, g = f * 2, h = g - 3, i = h * h, j = i + a;
  long k = j | 64, l = k * 11;
  double x = a * 0.5, y = x * x;
  for (int round = 0; round < 4; round++) {
    try {
      a += fail(when == 3 * round);
      b += a, c ^= b, x += y, k += j;
      d += fail(when == 3 * round + 1);
      e += d, f -= e, g += f, y *= 3, l -= k;
      h += fail(when == 3 * round + 2);
      i ^= h, j += i;
    } catch (int number) {
      printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %g %g\n", a, b, c, d, e, f, g, h, i, j, k, l, x, y);
      a = number;
    }
  }
  printf("%ld %g\n", a + b + c + d + e + f + g + h + i + j + k + l, x + y);
}

// Results that take two registers, the x87's stack or memory share their places with the exception.
struct Pair { long low, high; };
struct Large { long words[5]; };
template <class T> __attribute__((noinline)) T give(T value, int how) { return fail(how), value; }
template <class T> T either(T value, T otherwise, int how) {
  try {
    return give(value, how);
  } catch (int) {
    return otherwise;
  }
}

static void results(int how) {
  Pair pair = either(Pair{1, 2}, Pair{3, 4}, how);
  printf("%ld %ld %ld ", pair.low, pair.high, either(Large{{1, 2, 3, 4, 5}}, Large{}, how).words[4]);
  printf("%Lg %d %d\n", either(1.5L, 2.5L, how), (int)(either<__int128>(5, -1, how) >> 100), either(true, false, how));
}

static int allows_int(int how) throw(int, Base) { return cleans(how); }

// An exception is thrown and caught while another unwinds.
struct Careful {
  ~Careful() {
    try { fail(3); } catch (double) { printf("inner "); }
  }
};

// The stack pointer moves, and the frame is aligned at run time.
__attribute__((noinline)) static int odd_frame(int length) {
  alignas(64) volatile int aligned = length;
  char *bytes = (char *)__builtin_alloca(length);
  bytes[length - 1] = 9;
  try {
    Careful careful;
    allows_int(one);
  } catch (int number) {
    return number + aligned + bytes[length - 1];
  }
  return 0;
}

struct Member {
  Noisy noisy{4};
  int value;
  Member(int how) try : value(fail(how)) {
  } catch (int) {
    throw 'c';
  }
};

int main() {
  for (int how = 0; how < 5; how++) chooses(how);
  for (int when = 0; when < 13; when += one) pressure(when);
  results(0);
  results(one);
  printf("%d\n", odd_frame(100 * one));
  try {
    delete new Member(one);
  } catch (char letter) {
    printf("%c\n", letter);
  }
}
