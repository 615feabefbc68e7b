// What a debugger can ask of classes, namespaces, templates, lambdas and containers.
// flags: -std=c++17 -fno-exceptions
#include <vector>

namespace geometry {
int version = 2;
enum class Colour : unsigned char { red, green = 200 };
struct Shape {
    static inline int made;
    static constexpr double ratio = 1.5;
    Colour colour = Colour::green;
    Shape() { made++; }
    virtual int area() const = 0;
    int scaled(int by) const { return area() * by; }
    double scaled(double by) const { return area() * by; }
};
struct Named {
    virtual char initial() { return 'b'; }
};
struct Box : Named, virtual Shape {
    int width, height;
    Box(int width, int height) : width(width), height(height) {}
    int area() const override {
        int result = width * height;
        return result;
    }
};
template <class T, int N> struct Row {
    T items[N];
    T last() const { return items[N - 1]; }
};
}
namespace geo = geometry;
thread_local int per_thread = 11;

__attribute__((noinline)) void pause_here() { asm volatile(""); }

int main(int count, char **) {
    using geometry::Box;
    Box box(count + 2, 4);
    geo::Shape &shape = box;
    int Box::*field = &Box::height;
    int (geo::Shape::*method)() const = &geo::Shape::area;
    geo::Row<short, 3> row{{1, 2, 3}};
    std::vector<int> numbers{5, 6, 7};
    int total = shape.scaled(2) + shape.scaled(0.5);
    auto add = [&total, step = count + 1](int by) {
        total += step * by;
        pause_here();
    };
    add(numbers.size() + numbers[1]);
    return total + box.*field + (shape.*method)() + row.last() + per_thread + geo::version == 0;
}

// gdb: break geometry::Box::area
// gdb: run
// shows: geometry::Box::area (this=
// gdb: print width * 10 + this->height
// shows: = 34
// gdb: finish
// shows: Value returned is $2 = 12
// gdb: delete
// gdb: break geometry::Shape::scaled(double) const
// gdb: continue
// shows: by=0.5)
// gdb: break pause_here
// gdb: continue
// gdb: up
// gdb: print total + step
// shows: = 50
// gdb: up
// gdb: delete
// gdb: print numbers
// shows: std::vector of length 3, capacity 3 = {5, 6, 7}
// gdb: print numbers.size() * 10 + numbers[2]
// shows: = 37
// gdb: set print object on
// gdb: print shape
// shows: (geometry::Box &)
// shows: static made = 1, static ratio = 1.5, colour = geometry::Colour::green
// shows: width = 3, height = 4
// gdb: info vtbl box
// shows: <geometry::Named::initial()>
// shows: <virtual thunk to geometry::Box::area() const>
// gdb: print box.scaled(2.5) + box.scaled(2) + row.last()
// shows: = 57
// gdb: print field
// shows: &geometry::Box::height
// gdb: print method
// shows: &virtual geometry::Shape::area() const
// gdb: whatis row
// shows: geometry::Row<short, 3>
// gdb: print geo::version * 100 + per_thread
// shows: = 211

// lldb: breakpoint set -n Box::area -o true
// lldb: run
// lldb shows: geometry::Box::area(
// lldb: expression width * 10 + this->height
// lldb shows: = 34
// lldb: breakpoint set -n pause_here
// lldb: continue
// lldb: up
// lldb: expression total + step
// lldb shows: = 50
// lldb: up
// lldb: frame variable numbers
// lldb shows: size=3
// lldb shows: [2] = 7
// lldb: expression numbers.size() * 10 + numbers[2]
// lldb shows: = 37
// lldb: frame variable -d run-target shape
// lldb shows: geometry::Box &
// lldb shows: colour = green
// lldb: expression box.scaled(2.5) + shape.scaled(2) + row.last() + box.*field
// lldb shows: = 61
// lldb: expression geometry::version * 3 + geometry::Shape::made
// lldb shows: = 7
