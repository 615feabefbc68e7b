extern void step(int);

struct Guard {
    int depth;
    virtual ~Guard() { step(depth); }
};

template <typename T> T attempt(T value) {
    Guard guard;
    guard.depth = 1;
    try {
        step(value);
        if (value > 3)
            throw value;
    } catch (int &caught) {
        return caught;
    }
    return 0;
}

int run(int value) { return attempt(value); }
