/* At -O2, each marked line needs one feature of DWARF to show the variable that it names. */

struct pair { long first, second; };

volatile long sink, input = 20;
volatile double real = 1.5;

#define APART __attribute__((noinline))

APART void clobber(void) {
    __asm__ volatile("xor %%edi, %%edi" ::: "rdi", "memory");
}

APART void entry_value(long passed) {
    sink = passed;
    clobber();
    sink = 1; // passed
    sink = 2;
}

APART void pieces(struct pair split) {
    sink = split.first; // split
    sink = split.second;
}

APART void vector_register(double scale) {
    real = scale; // scale
    real = scale;
}

APART void typed_stack(double base) {
    double doubled = base * 2;
    real = base; // doubled
    real = base;
}

APART void float_stack(void) {
    long double extended = real;
    __asm__ volatile("" : "+t"(extended));
    sink = 3; // extended
    __asm__ volatile("" : "+t"(extended));
}

static inline void inlined(const long *implicit) {
    sink = *implicit;
    sink = 4; // implicit
    sink = *implicit;
}

APART void caller(long outer) {
    inlined(&outer);
}

int main(void) {
    long kept = input;
    entry_value(kept);
    pieces((struct pair){kept, kept + 1});
    vector_register(real);
    typed_stack(real);
    float_stack();
    caller(kept);
    sink = kept;
    return 0;
}
