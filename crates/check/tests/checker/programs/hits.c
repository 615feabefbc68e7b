/* With -DTESTED, this program does the same, but its lines stop at other times or show other values.
   The line directives give both forms the same line numbers. */

#ifdef TESTED
#define SKEW 1
#else
#define SKEW 0
#endif

static int ticks, rest;

static int tick(void) {
    return ticks++;
}

static void some_hits(void) {
    int now = tick();
#ifdef TESTED
    if (now % 3 != 2)
        return;
#endif
#line 1000
    (void)*(volatile int *)&now;
}

static void lagging(void) {
    int now = tick() - SKEW;
#line 2000
    (void)*(volatile int *)&now;
}

static void leading(void) {
    int now = tick() + SKEW;
#line 3000
    (void)*(volatile int *)&now;
}

static void other_stop(void) {
#line 3990
    int i = -1, sum = 0;
#ifdef TESTED
#line 3995
    for (i = 0; i < 4;
#line 4000
         i++)
#else
#line 4000
    for (i = 0; i < 4; i++)
#endif
#line 4001
        sum += i;
}

static void false_stop(int never) {
#ifndef TESTED
    if (never)
#endif
#line 5000
        rest = never;
}

int main(void) {
    for (int i = 0; i < 30; i++)
        some_hits();
    for (int i = 0; i < 2500; i++)
        lagging();
    for (int i = 0; i < 50; i++)
        leading();
    other_stop();
    false_stop(0);
}
