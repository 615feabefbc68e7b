// Virtual calls, thunks, pointers to members, templates and the order of initialisation, with no C++ library.
// flags: -fno-exceptions -fno-rtti -fno-threadsafe-statics
// targets: x86_64 aarch64 hexagon
// levels: O0 Og O2
#include <stdarg.h>
#include <stdio.h>

struct Noisy {
    const char *name;
    Noisy(const char *name) : name(name) { printf("make %s\n", name); }
    ~Noisy() { printf("drop %s\n", name); }
};
Noisy second("second");
Noisy first __attribute__((init_priority(200))) ("first");
inline Noisy shared("shared");
template <int N> struct Holder { static Noisy member; };
template <int N> Noisy Holder<N>::member("member");

struct Big { long words[6]; };
struct Root {
    int root = 1;
    virtual int weight() const { return root; }
};
struct Left : virtual Root {
    int left = 20;
    Left() { printf("while made, %d\n", weight()); }
    int weight() const override { return left + root; }
};
struct Right : virtual Root {
    int right = 300;
    virtual Right *self() { return this; }
    virtual Big grown(Big from, double by) { return from; }
    virtual double dot(int pairs, ...) { return 0; }
    virtual long double last(int, int, int, int, int, int, int, short, long double) { return 0; }
};
struct Both : Left, Right {
    int weight() const override { return left + right + root; }
    Both *self() override { return this; }
    Big grown(Big from, double by) override {
        from.words[5] += right * by;
        return from;
    }
    double dot(int pairs, ...) override {
        va_list list;
        va_start(list, pairs);
        double total = left;
        while (pairs--) {
            int times = va_arg(list, int);
            total += times * va_arg(list, double);
        }
        va_end(list);
        return total;
    }
    long double last(int a, int, int, int, int, int, int b, short c, long double d) override { return left + a + b + c + d; }
};

template <class T, class... More> T sum(T one, More... more) { return (one + ... + more); }

int next_ticket() {
    static Noisy once("static");
    static int ticket = Holder<1>::member.name[0];
    return ticket++;
}

int main() {
    Both both;
    Right *volatile right = &both;
    Root *volatile root = &both;
    printf("%d %d %ld\n", root->weight(), right->self() == right, right->grown({{1, 2, 3, 4, 5, 6}}, 1.5).words[5]);
    printf("%g\n", right->dot(9, 1, .1, 2, .2, 3, .3, 4, .4, 5, .5, 6, .6, 7, .7, 8, .8, 9, .9));
    printf("%g\n", double(right->last(1, 2, 3, 4, 5, 6, 7, -8, 0.5)));

    int (Both::*volatile method)() const = &Both::weight;
    int Both::*volatile field = &Right::right;
    printf("%d %d\n", (both.*method)(), both.*field);

    int total = 0;
    auto add = [&total, step = 2](auto by) { total += step * by; };
    int numbers[] = {1, 2, 3};
    for (int each : numbers) add(each);
    add(0.5);
    next_ticket();
    printf("%d %g %d\n", total, sum(1.5, 2, 3L), next_ticket());
}
