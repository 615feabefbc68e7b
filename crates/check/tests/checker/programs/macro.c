/* At the argument's line `second` is in scope, and holds only what the last iteration left. That differs by `OFF`. */

#ifndef OFF
#define OFF 0
#endif
#define STORE(place, value) { int first = (value); int second = first + OFF; place = second - OFF; }

volatile int sink;

int main(void) {
    for (int i = 0; i < 3; i++) {
        STORE(sink,
              sink + i); // argument
    }
}
