#define MS __attribute__((ms_abi))
struct big { long first, second, third; };

MS struct big mixed(char a, double b, struct big c, float d, long e, double f);
MS double total(int count, ...);

MS double peer_mixed(double a, long b, float c, short d, double e, int f) { return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f; }

MS double peer_total(int count, ...) {
    __builtin_ms_va_list list;
    __builtin_ms_va_start(list, count);
    double sum = 0;
    while (count--) sum = 2 * sum + __builtin_va_arg(list, double);
    return sum;
}

// What lives across these calls is in the registers that only this convention keeps.
MS double peer_calls(long i, long j, double x, double y) {
    struct big got = mixed(1, x, (struct big){i, j, 3}, y, 5, 6);
    return total(5, 1.0, x, 3.0, y, 5.0) * x + got.first * i + got.second * j + got.third * y;
}
