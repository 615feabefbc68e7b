/* A little of everything that C brings to the reader. It needs no headers, so that it compiles for any target. */

struct point { int x, y; };
struct large { long words[6]; };
struct flags { unsigned low : 3; signed high : 20; };
union either { float real; unsigned bits; };
enum colour { RED = -1, GREEN, BLUE };
typedef int lanes __attribute__((vector_size(16)));

extern int report(const char *format, ...);
extern int optional(void) __attribute__((weak));
_Thread_local int counter = 3;
static struct point origin = { 1, 2 };
int *inside = &origin.y;
const char *const names[] = { "one", "t\"w\\o\n" };
extern int *also_inside __attribute__((alias("inside")));
__attribute__((used, section(".notes"))) static const double ratio = 1.5;

__attribute__((constructor(200))) static void start(void) { counter++; }

struct large fill(struct large seed, struct point step) {
    struct large result = seed;
    for (int i = 0; i < 6; i++)
        result.words[i] += step.x * i +
                           step.y;
    return result;
}

long sum(int count, ...) {
    __builtin_va_list list, copy;
    long total = 0;
    __builtin_va_start(list, count);
    __builtin_va_copy(copy, list);
    while (count--)
        total += __builtin_va_arg(copy, long);
    __builtin_va_end(copy);
    return total;
}

int dispatch(const unsigned char *code) {
    static const void *const table[] = { &&add, &&done };
    int result = 0;
    goto *table[*code++];
add:
    result += 2;
    goto *table[*code++];
done:
    return result;
}

void *never_jumps(void) {
here:
    return &&here;
}

int classify(enum colour colour, struct flags *flags, int n) {
    int scratch[n];
    (void)flags;
    switch (colour) {
    case RED:
    case GREEN:
        scratch[0] = flags->high;
        break;
    default:
        scratch[0] = optional ? optional()
                              : 0;
    }
    do {
        int product;
        if (__builtin_expect(__builtin_mul_overflow(n, scratch[0], &product), 0))
            __builtin_trap();
        if (product > 100 && flags->low)
            continue;
        n = __builtin_popcount(product) + __builtin_clz(n);
    } while (n > 40);
    return report(names[n & 1], n, (union either){ .bits = n }.real);
}

_Complex double numbers(_Complex double z, long double scale, lanes *v, int *shared) {
    int expected = 0;
    *v = __builtin_shufflevector(*v, *v + 1, 0, 5, 2, 7);
    __atomic_fetch_add(shared, (*v)[1], __ATOMIC_RELAXED);
    __atomic_compare_exchange_n(shared, &expected, 1, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    __asm__ volatile("" : "+r"(expected), "=m"(*shared) : : "memory");
    if (__builtin_isinf(scale))
        return z * z;
    return __builtin_powi(scale, expected) + z;
}
