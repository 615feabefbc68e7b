/* With -DOFF=1, one part of each kind of variable is off by one. */

#ifndef OFF
#define OFF 0
#endif

struct record { char tag; int rows[2][3]; struct { int low : 3, high : 9; } bits; };

int counter, cells[4];
_Thread_local int per_thread;

static int add(int a, int b) { return a + b; }
static int subtract(int a, int b) { return a - b; }

static void inner(void) {
    return; // two calls down
}

static void outer(void) {
    inner();
}

int main(void) {
    static int calls;
    struct record nested = {'n', {{0}, {4, 5, 6 + OFF}}}, packed = {.bits = {-2, -100 - OFF}};
    struct record *pointer = &nested;
    float single = 0.5f + OFF;
    double twice = 2.25 + OFF;
    long double extended = 1.0L + OFF;
    __int128 huge = (__int128)(1 + OFF) << 64;
    int (*operation)(int, int) = OFF ? subtract : add;
    int *cursor = cells + 1 + OFF, *absent = OFF ? &calls : 0;
    const char *text = OFF ? "b" : "a";
    int steady = 12;
    calls = counter = per_thread = 1 + OFF;
    outer(); // all set
    return 0;
}
