// `step` stays out of library code that was inlined, and still finds the user's code that it calls.
// gdb: tbreak total => breakpoint
// gdb: run => int sum = 0
// gdb: step => for (unsigned at
// gdb: step => sum += std::max
// gdb: step => for (unsigned at
// gdb: print sum => = 4
// gdb: print prices.size() => = 3
// gdb: print prices[2] => 9
// gdb: print prices[1] = 100 => 100
// gdb: print least = 50 => = 50
// gdb: advance 28 => std::invoke
// gdb: print sum => = 154
// gdb: step => operator()
// gdb: backtrace => #1  total ( | in total (
// gdb: continue => exited normally
// targets: x86_64
#include <algorithm>
#include <functional>
#include <vector>

__attribute__((noinline)) int total(std::vector<int> &prices, int least) {
  int sum = 0;
  for (unsigned at = 0; at < prices.size(); at++)
    sum += std::max(prices[at], least);
  auto taxed = [](int net) { return net * 2; };
  // The edits make this 308.
  return std::invoke(taxed, sum);
}

int main() {
  std::vector<int> prices{3, 6, 9};
  return total(prices, 4) != 308;
}
