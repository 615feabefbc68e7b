// A coroutine's parameters and locals show after each resumption, even those that it will never use again.
// flags: -std=c++20
#include <coroutine>
volatile int sink;

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

__attribute__((noinline)) static void report(int number) {
  sink = number; //= always caller square is 0, 1, 4; always caller unused is 42, 42, 42
}

struct Counter {
  int step;
  Task count(int limit) {
    int unused = 42;
    limit++;
    for (int index = 0; index < limit; index++) {
      int square = index * index;
      sink = step; //= always index is 0, 1, 2; always limit is 3, 3, 3; always this->step is 7, 7, 7
      co_await std::suspend_always{};
      report(index); //= always square is 0, 1, 4; always unused is 42, 42, 42; always this->step is 7, 7, 7
    }
  }
};

int main() {
  Counter counter{7};
  Task task = counter.count(2);
  while (!task.handle.done()) task.handle.resume();
  task.handle.destroy();
}
