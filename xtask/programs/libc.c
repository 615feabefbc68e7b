// Works a C library, and prints a digest for each part. Two builds of one version must print the same.
#define _GNU_SOURCE
#include <complex.h>
#include <fenv.h>
#include <fnmatch.h>
#include <iconv.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static uint64_t digest, state = 1;

static void note(const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *next = text; *next; next++)
        digest = (digest ^ *next) * 0x100000001b3;
}

static void report(const char *part) {
    printf("%s %016llx\n", part, (unsigned long long)digest);
    digest = 0;
}

static unsigned below(unsigned limit) {
    state = state * 6364136223846793005u + 1;
    return (state >> 33) % limit;
}

static double number(void) {
    static const double special[] = {0, 1, 0.5, 2, 1e-310, 1e308, INFINITY};
    double size = below(8) ? ldexp(below(1 << 30), (int)below(40) - 55) : special[below(COUNT(special))];
    return below(3) ? size : -size;
}

// No standard fixes the sign of a NaN.
static void note_real(long double value) { note("%La", isnan(value) ? NAN : value); }

// Rounded in any other way than to nearest, these depend on how a compiler arranges their negations.
#define UNARY(each)                                                                                                    \
    each(acos) each(acosh) each(asin) each(asinh) each(atan) each(atanh) each(cbrt) each(cos) each(cosh) each(erf)     \
    each(erfc) each(exp) each(exp2) each(expm1) each(lgamma) each(log) each(log10) each(log1p) each(log2) each(sin)    \
    each(sinh) each(tan) each(tanh) each(tgamma)
#define BINARY(each) each(atan2) each(hypot) each(pow)
// These have one right result in each mode.
#define EXACT_UNARY(each)                                                                                              \
    each(ceil) each(floor) each(llrint) each(llround) each(logb) each(nearbyint) each(rint) each(round) each(sqrt)     \
    each(trunc)
#define EXACT_BINARY(each) each(fdim) each(fmod) each(nextafter) each(remainder)
#define CALL(name, ...)                                                                                                \
    for (int i = 0; i < 300; i++) {                                                                                    \
        double x = number(), y = number(), z = number();                                                               \
        note_real(name(__VA_ARGS__)), note_real(name##f(__VA_ARGS__)), note_real(name##l(__VA_ARGS__));                \
    }                                                                                                                  \
    report(#name);
#define CALL_UNARY(name) CALL(name, x)
#define CALL_BINARY(name) CALL(name, x, y)

static void maths(int mode) {
    fesetround(mode);
    if (mode == FE_TONEAREST) {
        UNARY(CALL_UNARY) BINARY(CALL_BINARY) CALL(cabs, csqrt(CMPLX(x, y)))
    }
    EXACT_UNARY(CALL_UNARY) EXACT_BINARY(CALL_BINARY) CALL(fma, x, y, z)
    for (int i = 0; i < 3000; i++) {
        char text[400];
        snprintf(text, sizeof text, i % 2 ? "%.*e" : "%.*f", below(30), number());
        note("%s %a %a %La", text, strtof(text, 0), strtod(text, 0), strtold(text, 0));
    }
    report("conversions");
    fesetround(FE_TONEAREST);
}

static int compare(const void *left, const void *right) { return strcmp(*(char **)left, *(char **)right); }

static void strings(void) {
    static char *words[2000];
    regex_t pattern;
    regmatch_t found[3];
    regcomp(&pattern, "(a|bc)+(d?c{2,3})", REG_EXTENDED);
    for (int i = 0; i < COUNT(words); i++) {
        int length = 1 + below(i % 50 ? 60 : 200000);
        words[i] = realloc(calloc(length, 1), length + 1);
        for (int at = 0; at <= length; at++)
            words[i][at] = at < length ? 'a' + below(4) : 0;
    }
    qsort(words, COUNT(words), sizeof *words, compare);
    for (int i = 0; i < COUNT(words); i++) {
        char *word = words[i];
        note("%.20s %zu %zu %d %d", word, strlen(word), strspn(word, "ab"), !strstr(word, "abcab"), fnmatch("*a?[cd]b*", word, 0));
        if (!regexec(&pattern, word, 3, found, 0))
            note("%ld %ld", (long)found[0].rm_so, (long)found[2].rm_eo);
        free(word);
    }
    report("strings");
}

static void characters_and_times(void) {
    iconv_t to_utf16 = iconv_open("UTF-16LE", "UTF-8");
    setlocale(LC_ALL, "C.UTF-8");
    for (wchar_t wide = 1; wide < 0x20000; wide++) {
        char bytes[8] = {0}, *in = bytes, units[8] = {0}, *out = units;
        size_t length = wcrtomb(bytes, wide, 0), room = 6;
        if (length != -1)
            iconv(to_utf16, &in, &length, &out, &room);
        note("%s %s %d %d %d", bytes, units, towupper(wide), iswalpha(wide), wcwidth(wide));
    }
    report("characters");
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    for (int i = 0; i < 3000; i++) {
        time_t when = (time_t)below(1 << 30) * 9 - 3000000000;
        char text[100];
        strftime(text, sizeof text, "%c %G-%V %j %z", localtime(&when));
        note("%s %d", text, mktime(localtime(&when)) == when);
    }
    report("times");
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int own = 5;
static long total;
static sigjmp_buf escape;

static void leave(int signal) { siglongjmp(escape, signal); }

static void *count(void *waits) {
    for (int i = 0; i < 20000; i++)
        pthread_mutex_lock(&lock), total += own++, pthread_mutex_unlock(&lock);
    while (waits)
        pause();
    return 0;
}

static void threads_and_signals(void) {
    pthread_t threads[4];
    void *result;
    for (intptr_t i = 0; i < COUNT(threads); i++)
        pthread_create(threads + i, 0, count, (void *)(i % 2));
    for (int i = 0; i < COUNT(threads); i++) {
        if (i % 2)
            pthread_cancel(threads[i]);
        pthread_join(threads[i], &result), note("%d", result == PTHREAD_CANCELED);
    }
    signal(SIGUSR1, leave);
    if (!sigsetjmp(escape, 1))
        raise(SIGUSR1), abort();
    note("%ld %d", total, own);
    report("threads");
}

int main(void) {
    maths(FE_TONEAREST), maths(FE_UPWARD), maths(FE_DOWNWARD), maths(FE_TOWARDZERO);
    strings(), characters_and_times(), threads_and_signals();
}
