// The scheduler keeps the flags, memory and the frame in order.
// targets: aarch64
// levels: O2
// flags: -fschedule-insns2
#include "integers.c"
