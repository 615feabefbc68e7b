// In a core file, the user's frames on both sides of `std::sort` are complete.
// gdb: run => SIGSEGV
// gdb: generate-core-file FOLDER/core => Saved
// gdb: kill => killed
// gdb: core-file FOLDER/core => left.rank
// gdb: info locals => gap = 4 | gap = -4
// gdb: print bias => = 7
// gdb: frame function arrange => std::sort
// gdb: info args => bias = 7
// gdb: print count => = 2
// gdb: print unused => = 14
// gdb: up => arrange(entries
// gdb: print seed => = 6
// targets: x86_64
#include <algorithm>
#include <vector>

struct Entry {
  int key, *rank;
};
volatile int input = 6;

void arrange(std::vector<Entry> &entries, int bias) {
  int count = entries.size(), unused = bias * 2;
  std::sort(entries.begin(), entries.begin() + count, [bias](const Entry &left, const Entry &right) {
    int gap = left.key - right.key;
    return gap + bias < *left.rank;
  });
}

int main() {
  int seed = input;
  std::vector<Entry> entries{{5, nullptr}, {1, nullptr}};
  arrange(entries, seed + 1);
}
