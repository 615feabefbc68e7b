// A destructor that only calls that of its base has a breakpoint and a frame of its own.
// gdb: break Derived::~Derived
// gdb: run
// shows: Derived::~Derived (this=
// gdb: print own
// shows: = 7
// gdb: break Base::~Base
// gdb: continue
// gdb: up
// shows: Derived::~Derived (this=
volatile int sink;

struct Base {
    ~Base() { sink = 1; }
};

struct Derived : Base {
    int own = 7;
    ~Derived() {}
};

int main() {
    Derived object;
}
