// A pointer to something that the linker drops must not show as null.
// flags: -ffunction-sections -fdata-sections -Wl,--gc-sections -fno-pie -no-pie
int dropped = 1, kept = 2;
volatile int sink;

int main(void) {
  int *unread = &dropped, *read = &kept;
  sink = *read; //= unread != 0 is 1; always *read is 2
}
