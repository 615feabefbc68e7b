// Within one expression, a product and a sum round once if the target can do that, as in clang's build.
#include <math.h>
#include <stdio.h>

__attribute__((noinline)) static void sums(double a, double b, double c) {
    double product = a * b;
    float x = a, y = b, z = c;
    printf("%a %a %a %a %a\n", a * b + c, -c - a * b, a * b - -c, -(a * b) + -c, product + c);
    printf("%a %a %a\n", x * y + z, -x * -y - z, fma(a, -b, -c));
}

int main(void) {
    sums(0.1, 10, -1);
    double third = 1.0 / 3;
    printf("%a\n", third * 3 - 1);
}
