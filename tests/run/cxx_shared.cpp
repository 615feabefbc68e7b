// Inline functions and variables, templates, vtables and type information are shared with an object of g++'s.
// flags: -fno-exceptions -pthread
// peer: peers/cxx_shared.cpp
// levels: O0 Og O2
#include "peers/cxx_shared.h"
#include <pthread.h>
#include <stdio.h>

int counted() {
    static int count;
    return ++count * 100;
}

struct Farewell {
    int number = per_thread;
    ~Farewell() { printf("thread %d ends\n", number); }
};

void *in_thread(void *) {
    thread_local Farewell farewell;
    return nullptr;
}

int main() {
    Seen ours = look(), theirs = seen_by_peer();
    printf("%d %d %d\n", ours.function == theirs.function, ours.type == theirs.type, ours.variable == theirs.variable);
    printf("%d %s\n", dynamic_cast<Square *>(theirs.object) != nullptr, typeid(*ours.object).name());
    for (int kind = 0; kind < 6; kind++) printf("%d\n", theirs.object->sides(kind));
    delete theirs.object;
    delete ours.object;
    pthread_t thread;
    pthread_create(&thread, nullptr, in_thread, nullptr);
    pthread_join(thread, nullptr);
    return Shape<int>::made;
}
