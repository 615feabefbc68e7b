// Stepping through constructors, destructors, operators, a thunk, a template and a lambda.
// flags: -fno-exceptions
volatile int input = 3;
int total;

struct Guard {
    int amount;
    Guard(int amount) : amount(amount) {
        total += amount;
    }
    ~Guard() {
        total -= amount;
    }
    int operator*(int by) const {
        return amount * by;
    }
};

struct First {
    virtual void other() {}
};
struct Second {
    virtual int size() = 0;
};
struct Both : First, Second {
    int length = input;
    int size() override {
        return length + 1;
    }
};

template <class T> T twice(T value) {
    return value + value;
}

Both both;

int main() {
    Second *volatile second = &both;
    int size = second->size();
    {
        Guard guard(size);
        size += guard * 2;
    }
    auto add = [&](int more) {
        size += more;
    };
    int whole = twice(input);
    add(whole);
    double real = twice(1.5);
    add(real);
    return size != 21;
}
