#define INLINE static inline __attribute__((always_inline))

int total;

INLINE void count(void) {
    total++;
}

INLINE int next(void) {
    return total + 1;
}

INLINE int clamp(int value) {
    if (value > 9)
        return 9;
    return value;
}

int run(int value) {
    count();
    int first = next();
    value = clamp(value);
    return first + value;
}
