// levels: O2
// without clang: its unoptimised build would make 2^48 calls
// Each level has twice the calls of the one below. They inline to nothing, and must leave nothing that doubles.
#define LEVEL(outer, inner) static inline int outer(int value) { return inner(inner(value)); }
#define FOUR(name, inner) LEVEL(name##1, inner) LEVEL(name##2, name##1) LEVEL(name##3, name##2) LEVEL(name, name##3)
#define SIXTEEN(name, inner) FOUR(name##a, inner) FOUR(name##b, name##a) FOUR(name##c, name##b) FOUR(name, name##c)

static inline int same(int value) { return value; }
SIXTEEN(low, same)
SIXTEEN(middle, low)
SIXTEEN(high, middle)

int main(int count, char **words) { return high(count) - 1; }
