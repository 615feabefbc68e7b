// What two objects both define. The linker must keep one of each.
#include <typeinfo>

int counted();
inline int initialised_once = counted();
inline thread_local int per_thread = counted();

inline int next_number() {
    static int number = counted();
    return number++;
}

template <class T> struct Shape {
    static T made;
    Shape() { made++; }
    virtual ~Shape() { made--; }
    __attribute__((noinline)) virtual T sides(int kind) const {
        switch (kind) {
        case 0: return next_number();
        case 1: return made;
        case 2: return initialised_once;
        case 3: return per_thread;
        case 4: return counted();
        default: return -1;
        }
    }
};
template <class T> T Shape<T>::made;
struct Square : Shape<int> {};

struct Seen {
    int (*function)();
    const std::type_info *type;
    int *variable;
    Shape<int> *object;
};
inline Seen look() { return {next_number, &typeid(Square), &per_thread, new Square}; }
Seen seen_by_peer();
