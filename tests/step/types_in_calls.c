// A debugger passes arguments as the function's type says: promoted without a prototype, or by another convention.
// flags: -std=gnu17 -w
// gdb: break main
// gdb: run
// gdb: print unprototyped(2.5, 3)
// gdb: print prototyped(2.5, 3)
// shows: $1 = 13
// shows: $2 = 13
double unprototyped(scale, step) float scale; char step;
{ return scale * 4 + step; }

double prototyped(float scale, char step) { return scale * 4 + step; }

int main(void) { return 0; }
