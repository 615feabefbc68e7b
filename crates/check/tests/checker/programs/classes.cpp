// Classes, templates, lambdas, exceptions and library code. With -DOFF=1, some values differ from the reference's.

#include <algorithm>
#include <cstdio>

#ifndef OFF
#define OFF 0
#endif

volatile int input = 3, sink;

namespace shop {
int count = 1;
namespace back {
int count = 20;
}

struct Item {
    int price;
    explicit Item(int price) : price(price) {}
    virtual ~Item() {
        price = -1;
        sink = count;
    }
};

class Crate : public Item {
    static const int limit = 9;
    int size;

public:
    Crate(int price, int size) : Item(price), size(size) {}
    __attribute__((noinline)) int worth() const {
        return size * input; // this
    }
};

template <class T> __attribute__((noinline)) T twice(const T &value) {
    return value + value; // reference
}
}

__attribute__((noinline)) void risk(int round) {
    if (round == 1) throw round;
}

int main() {
    shop::Crate crate(10 + OFF, 2);
    sink = crate.worth();
    shop::back::count += OFF;
    sink = shop::back::count + shop::count; // namespaces
    shop::back::count = 0;
    sink = shop::twice(input + OFF) + shop::twice(1.5);
    int numbers[] = {3, 1, 2}, calls = 0;
    std::sort(numbers, numbers + 3, [&calls](int left, int right) {
        calls++;
        return left < right; // lambda
    });
    for (int round = 0; round < 3; round++) {
        try {
            shop::Item first(round);
            risk(round);
            shop::Item second(round + input);
            int late = second.price * 7;
            sink = late;
        } catch (int thrown) {
            sink = thrown; // handler
        }
    }
    std::printf("%d\n", calls);
}
