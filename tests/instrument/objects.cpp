// Each case but `clean` makes a report of AddressSanitizer's or of the check of dynamic types.
#include <stdio.h>
#include <string.h>

extern __attribute__((weak)) int late;
int early = &late ? late : 0;
volatile int sink;
char *volatile escaped;

struct Shape {
  virtual ~Shape() {}
  virtual int sides() const { return 0; }
};

struct Square : Shape {
  int side = 4;
  int sides() const override { return side; }
};

struct Guard {
  char marks[40];
  Guard() { escaped = marks; }
  ~Guard() { sink = marks[0] = 1; }
};

template <class T> const T &smaller(const T &first, const T &second) { return first < second ? first : second; }

static void temporary(int one) {
  const int &least = smaller(one + 1, 5);
  sink = least;
}

static void deleted(int one) {
  Square *square = new Square;
  delete square;
  sink = *&square->side;
}

static void downcast(int one) {
  Shape shapes[2];
  sink = static_cast<Square *>(shapes) != nullptr;
}

static void descend(int depth) {
  Guard guard;
  if (depth == 0) throw 7;
  descend(depth - 1);
}

static void unwound(int one) {
  try {
    descend(one);
  } catch (int) {
    sink = *escaped;
  }
}

static void clean(int one) {
  int total = 0;
  for (int round = 0; round < 3; round++) {
    try {
      Guard guard;
      total += smaller(round, one) + Square().sides();
      descend(round);
    } catch (int caught) {
      total += caught;
    }
  }
  printf("%d\n", total);
}

int main(int count, char **words) {
#define CASE(name) if (!strcmp(words[1], #name)) name(count - 1);
  CASE(temporary) CASE(deleted) CASE(downcast) CASE(unwound) CASE(clean)
  return 0;
}
