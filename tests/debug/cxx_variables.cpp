// The kinds of variable that C lacks: objects that are passed and returned by address, references, bindings and captures.
// flags: -std=c++20 -fno-exceptions
// targets: x86_64
// levels: O0 Og O2
volatile int input = 5, sink;
__attribute__((noinline)) void pause_here() { sink = sink + 1; }

struct Counted {
    int value, copies = 0;
    Counted(int value) : value(value) {}
    Counted(const Counted &other) : value(other.value), copies(other.copies + 1) {}
    ~Counted() { sink = value; }
};

__attribute__((noinline)) int by_value(Counted given, const int &scale) {
    int result = given.value * scale; //= always given.value is 5; given.copies is 1; scale is 3
    pause_here();
    pause_here(); //= given.value is 5; scale is 3; result is 15
    return result;
}

__attribute__((noinline)) Counted made(int from) {
    Counted result(from);
    result.value += 2;
    pause_here();
    pause_here(); //= result.value is 7; result.copies is 0
    return result;
}

static int inlined(Counted given) {
    Counted copy = given;
    pause_here();
    return input; //= given.value is 9; copy.copies is 1
}

struct Pair {
    int first;
    long second;
};

template <int Factor, class... Items> int scaled_sum(Items... items) {
    int total = (items + ...) * Factor;
    pause_here(); //= total is 22
    return total;
}

int main() {
    Counted local(input);
    auto *volatile function = by_value;
    sink = function(local, 3);
    Counted other = made(input);
    sink = inlined(input + 4);

    Pair pair{input, input + 1};
    auto [first, second] = pair;
    auto &[same_first, same_second] = pair;
    same_first++;
    pause_here(); //= first is 5; second is 6; same_first is 6; same_second is 6; other.value is 7
    Pair pairs[] = {{input, 1}, {input + 2, 3}};
    for (auto &[key, count] : pairs) {
        pause_here();
        pause_here(); //= key is 5, 7; count is 1, 3
    }

    union {
        int whole;
        short half;
    };
    whole = input + 65536;
    int &&temporary = input * 2;
    pause_here(); //= whole is 65541; half is 5; temporary is 10

    int numbers[] = {input, 8};
    for (int &number : numbers)
        sink = number; //= number is 5, 8
    if (int found = input + 1; found > 0)
        pause_here(); //= found is 6

    int captured = input;
    auto lambda = [&captured, copy = captured + 1](int more) {
        captured += copy + more;
        pause_here(); //= captured is 12; copy is 6; more is 1
    };
    lambda(1);
    return scaled_sum<2>(captured - 7, 6) != 22;
}
