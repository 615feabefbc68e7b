// A crash in library code that was inlined shows the user's line, and every variable there.
// gdb: run => SIGSEGV
// gdb: generate-core-file FOLDER/core => Saved
// gdb: kill => killed
// gdb: core-file FOLDER/core =>  record (
// gdb: frame => history->push_back
// gdb: print dead => = 18
// gdb: print scaled => = 60
// gdb: print amount => = 6
// gdb: frame function main => record(
// gdb: print seed => = 6
// targets: x86_64
#include <vector>

volatile int input = 6;
std::vector<int> *volatile nowhere;

__attribute__((noinline)) void record(std::vector<int> *history, int amount) {
  int dead = amount * 3;
  int scaled = amount * 10;
  history->push_back(scaled + 1);
}

int main() {
  int seed = input;
  record(nowhere, seed);
}
