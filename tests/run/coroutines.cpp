// A generator, a long chain of symmetric transfers, exceptions, and a coroutine that is destroyed while suspended.
// flags: -std=c++20
#include <coroutine>
#include <initializer_list>
extern "C" int printf(const char *, ...);

struct Noisy {
  int id;
  Noisy(int given) : id(given) {}
  Noisy(Noisy &&other) : id(other.id + 100) {}
  ~Noisy() { printf("~%d ", id); }
};

struct Task {
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;
  struct Final : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle own) noexcept { return own.promise().waiter; }
  };
  struct promise_type {
    std::coroutine_handle<> waiter = std::noop_coroutine();
    long value = 0;
    Task get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    Final final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(long given) { return value = given, std::suspend_always{}; }
    void return_value(long given) { value = given; }
    void unhandled_exception() { throw; }
  };
  Handle handle;
  ~Task() { handle.destroy(); }
  long next() { return handle.resume(), handle.promise().value; }
  bool await_ready() { return false; }
  Handle await_suspend(std::coroutine_handle<> waiter) { return handle.promise().waiter = waiter, handle; }
  long await_resume() { return handle.promise().value; }
};

struct Wide { long words[4]; };

struct Scale {
  double factor;
  Task squares(int count, Noisy noisy, Wide wide) {
    for (int index = 0; index < count; index++) {
      Noisy inner{index};
      co_yield index * index * factor + wide.words[index];
    }
    co_return -1;
  }
};

static Task identity(long number) { co_return number; }

// Without tail calls, the transfers would take more than the whole stack.
static Task sum(long count) {
  long total = 0;
  for (long index = 0; index < count; index++) total = total * 3 % 1001 + co_await identity(index);
  co_return total;
}

struct Maybe {
  bool suspends;
  bool await_ready() { return false; }
  bool await_suspend(std::coroutine_handle<>) { return suspends; }
  int await_resume() { if (suspends) throw 5; return 1; }
};

static Task fails() {
  Noisy noisy{50};
  int got = co_await Maybe{false};
  try {
    got += co_await Maybe{true};
  } catch (int number) {
    got += number;
  }
  co_yield got;
  throw got * 2;
}

int main() {
  Scale scale{1.5};
  for (int taken : {2, 5}) {
    Task task = scale.squares(4, Noisy{9}, {{10, 20, 30, 40}});
    for (int index = 0; index < taken; index++) printf("%ld ", task.next());
    printf("%d\n", task.handle.done());
  }
  printf("%ld\n", sum(400000).next());
  Task task = fails();
  try {
    for (;;) printf("%ld ", task.next());
  } catch (int number) {
    printf("%d %d\n", number, task.handle.done());
  }
  std::coroutine_handle<> nothing = std::coroutine_handle<>::from_address(__builtin_coro_noop());
  nothing.resume();
  return nothing.done();
}
