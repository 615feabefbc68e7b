// peer: peers/definitions.c
// A call that is not inlined reaches the other file's definition, so the body here says nothing of what it does.
extern int calls;

__attribute__((noinline)) inline int inline_here(int value) { return value; }
__attribute__((weak)) int weak_here(int value) { return value; }
__attribute__((weak, always_inline)) int forced_here(int value) { return value; }

#define COUNTED(call) (calls = 0, (call), seen = calls, seen == *(volatile int *)&calls)

int main(int count, char **words) {
    int seen;
    // The types differ, so this one is not inlined.
    long (*forced)(long) = (long (*)(long))forced_here;
    return !(COUNTED(inline_here(count)) && COUNTED(weak_here(count)) && COUNTED(forced(count)));
}
