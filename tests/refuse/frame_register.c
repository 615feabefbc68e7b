// targets: x86_64
// flags: -fno-omit-frame-pointer -g
// error: frame_register.c:6
// error: `rbp`, which addresses the frame
void overwrite(void) {
  __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
}
