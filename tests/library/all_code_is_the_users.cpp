// With the flag, a system header's lines stop and its variables show.
// flags: -fdebug-library
// gdb: break all_code_is_the_users.cpp:13 => Breakpoint
// gdb: run => std::max
// gdb: step => std::max<int> (
// gdb: print __b => : 8
// targets: x86_64
#include <algorithm>

int low = 3, high = 8;

int main() {
  int larger = std::max(low, high);
  return larger != 8;
}
