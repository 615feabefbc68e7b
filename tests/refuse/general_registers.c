// targets: aarch64
// flags: -mgeneral-regs-only
// error: general_registers.c:5
// error: only the general registers
void scale(float *x) { *x *= 3; }
