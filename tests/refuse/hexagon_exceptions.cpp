// targets: hexagon
// error: hexagon_exceptions.cpp:
// error: exceptions are not supported on Hexagon: compile with `-fno-exceptions`
void work();

int attempt() {
  try { work(); } catch (int number) { return number; }
  return 0;
}
